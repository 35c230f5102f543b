//! Names resources in messages.
//!
//! It quotes the reasons of conditions, but never their messages, which may hold secrets and
//! change from call to call.

use rollout_base::fault::{clip, for_status, some_of};
use rollout_wire::Document;

use crate::{
    common::{id::ResourceId, natural::natural_order},
    render::{Composed, Roster},
};

const NAMES_SHOWN: usize = 5;

/// The first few in natural order, and then the rest in none.
fn sorted(roster: &Roster, ids: &[ResourceId]) -> Vec<ResourceId> {
    let mut ids = ids.to_vec();
    let by_key = |a: &ResourceId, b: &ResourceId| natural_order(&roster[*a].key, &roster[*b].key);
    if ids.len() > NAMES_SHOWN {
        ids.select_nth_unstable_by(NAMES_SHOWN, by_key);
    }
    let shown = ids.len().min(NAMES_SHOWN);
    ids[..shown].sort_by(by_key);
    ids
}

pub fn keys(roster: &Roster, ids: &[ResourceId]) -> String {
    some_of(sorted(roster, ids).iter().map(|id| clip(&roster[*id].key, 80)), NAMES_SHOWN)
}

/// The first few keys, each with a remark and its controller's reasons.
pub fn keys_with(
    roster: &Roster,
    ids: &[ResourceId],
    remark: impl Fn(ResourceId) -> Option<String>,
) -> String {
    const SHOWN: usize = 3;
    let describe = |(at, id): (usize, ResourceId)| {
        // The rest are only counted.
        if at < SHOWN {
            format!("{}{}", clip(&roster[id].key, 80), reasons(&roster[id], remark(id)))
        } else {
            String::new()
        }
    };
    some_of(sorted(roster, ids).into_iter().enumerate().map(describe), SHOWN)
}

/// What the resource's own controller says, after a remark of ours.
pub fn reasons(resource: &Composed, remark: Option<String>) -> String {
    reasons_of(resource.live, remark)
}

pub fn reasons_of(live: Option<&Document>, remark: Option<String>) -> String {
    let reasons = ["Ready", "Synced", "LastAsyncOperation"].into_iter().filter_map(|kind| {
        let condition = live?.condition(kind).filter(|condition| !condition.is_true())?;
        let status = if condition.is_false() { "False" } else { "Unknown" };
        let reason = condition.field("reason");
        Some(format!(
            "{kind}={status}{}{}",
            if reason.is_empty() { "" } else { ": " },
            for_status(&clip(reason, 64))
        ))
    });
    let reasons: Vec<String> = remark.into_iter().chain(reasons).collect();
    if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) }
}

/// The command that deletes the object.
pub fn delete(object: &Document) -> String {
    format!("kubectl delete {}", address(object))
}

/// The command that sets an annotation.
pub fn annotate(object: &Document, name: &str, value: &str) -> String {
    format!("kubectl annotate {} {name}={value} --overwrite", address(object))
}

/// The object, as kubectl takes it.
fn address(object: &Document) -> String {
    let namespace = object.meta("namespace");
    format!(
        "{} {}{}{namespace}",
        object.group_kind().to_string().to_lowercase(),
        object.meta("name"),
        if namespace.is_empty() { "" } else { " -n " },
    )
}

/// A pattern that matches this key alone.
pub fn literal_selector(key: &str) -> String {
    if key.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)) {
        return key.into();
    }
    // The anchor also keeps `group/…` from naming a group.
    format!("^{}$", regex::escape(key).replace(r"\-", "-"))
}
