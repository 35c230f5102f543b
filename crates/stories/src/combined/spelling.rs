//! A move only spells a component's keys another way: `za-1` for `a-1`. The oracle and the checks
//! know the plain keys alone, so all that they say must hold across a move too.

use rollout_core::kube::names;
use rollout_simulate::{Cluster, Reconciled};
use rollout_wire::Text;
use serde_json::{Value as Json, json};

use super::oracle::Oracle;

pub const PREFIX: &str = "z";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Spelling {
    /// At first, and after a revert.
    #[default]
    Plain,
    Moved,
    /// By entries, since only an object that has been moved knows a key to go back to.
    MovedBack,
}

impl Spelling {
    pub fn reverted(cluster: &Cluster, keys: &[String]) -> Self {
        let is_new = |key: &Text| {
            let note = cluster.get(key).and_then(|live| live.annotation(names::MOVED));
            key.starts_with(PREFIX) && !note.is_some_and(|it| it.contains("from"))
        };
        let is_missing = |key: &String| cluster.get(&live(cluster, key)).is_none();
        if cluster.keys().any(is_new) || keys.iter().any(is_missing) {
            Self::MovedBack
        } else {
            Self::Plain
        }
    }
}

pub fn plain(key: &str) -> String {
    key.replace(PREFIX, "")
}

/// As the pipeline spells it now.
pub fn wanted(oracle: &Oracle, at: usize, key: &str) -> String {
    let prefix = if oracle.spellings[at] == Spelling::Moved { PREFIX } else { "" };
    format!("{prefix}{key}")
}

/// As the live object has it.
pub fn live(cluster: &Cluster, key: &str) -> String {
    cluster.keys().find(|it| plain(it) == key).map_or(key.to_owned(), Text::to_string)
}

/// For every key that the component could have.
pub fn entries(oracle: &Oracle, at: usize) -> Vec<Json> {
    let component = &oracle.composition.components[at];
    let keys = [false, true].into_iter().flat_map(|it| component.keys(usize::MAX, it));
    let entry = |key: String| match oracle.spellings[at] {
        Spelling::Plain => None,
        Spelling::Moved => Some(json!({"from": key, "to": format!("{PREFIX}{key}")})),
        Spelling::MovedBack => Some(json!({"from": format!("{PREFIX}{key}"), "to": key})),
    };
    keys.filter_map(entry).collect()
}

/// Respells what a reconcile did. Returns whether it sent some object under two keys.
pub fn make_plain(done: &mut Reconciled) -> bool {
    let lists = [&mut done.created, &mut done.updated, &mut done.deleted, &mut done.refused];
    let sent = done.desired.resources.iter_mut().map(|(key, _)| key);
    for key in lists.into_iter().flatten().chain(&mut done.blocked_by).chain(sent) {
        *key = plain(key).into();
    }
    let resources = &mut done.desired.resources;
    let count = resources.len();
    resources.sort_by(|a, b| a.0.cmp(&b.0));
    resources.dedup_by(|a, b| a.0 == b.0);
    resources.len() < count
}
