//! Tells a removal and a creation that are one resource under a new key.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use rollout_core::kube::names::EXTERNAL_NAME;

use crate::{
    diff,
    plan::{Action, ResourceChange},
};

/// Beyond this many pairs of one kind, only those that are equal are looked for.
const MOST_COMPARISONS: usize = 40_000;
const LEAST_LIKENESS: usize = 60;

struct Candidate {
    /// Indexes the changes.
    at: usize,
    /// Each field with its value.
    fields: BTreeSet<String>,
    /// A hash of `fields`.
    hash: u64,
}

pub fn find(changes: &mut [ResourceChange]) {
    let mut by_kind: BTreeMap<(&str, &str), [Vec<usize>; 2]> = BTreeMap::new();
    let keys = |action| changes.iter().filter(move |it| it.action == action).map(|it| &it.key);
    let removed: BTreeSet<&String> = keys(Action::Remove).collect();
    let recreated: BTreeSet<&String> =
        keys(Action::Create).filter(|it| removed.contains(it)).collect();
    for (at, change) in changes.iter().enumerate().filter(|(_, it)| !recreated.contains(&it.key)) {
        let group = change.api_version.split_once('/').map_or("", |(group, _)| group);
        let [removed, created] = by_kind.entry((group, &change.kind)).or_default();
        match change.action {
            Action::Remove => removed.push(at),
            Action::Create => created.push(at),
            Action::Change | Action::Abandon | Action::Move | Action::Orphan | Action::Replace => {}
        }
    }
    let both = by_kind.into_values().filter(|sides| sides.iter().all(|side| !side.is_empty()));
    let pairs: Vec<(usize, usize)> = both.flat_map(|sides| pair_up(changes, sides)).collect();
    for (removed, created) in pairs {
        changes[removed].renamed_to = Some(changes[created].key.clone());
    }
}

fn pair_up(changes: &[ResourceChange], sides: [Vec<usize>; 2]) -> Vec<(usize, usize)> {
    let candidate = |at: usize| {
        let fields = diff::all_new(&changes[at].content).into_iter();
        let spell =
            |it: diff::Field| format!("{}={}", diff::spell(&it.path), it.new.unwrap_or_default());
        let fields: BTreeSet<String> = fields.map(spell).collect();
        Candidate { at, hash: BuildHasherDefault::<DefaultHasher>::new().hash_one(&fields), fields }
    };
    let [removed, created] = sides.map(|side| side.into_iter().map(candidate).collect::<Vec<_>>());
    let is_small = removed.len() * created.len() <= MOST_COMPARISONS;
    let mut scored = Vec::new();
    for old in &removed {
        for new in &created {
            let score = match () {
                () if changes[old.at].name == changes[new.at].name => 101,
                () if cloud_name(&changes[old.at]) == cloud_name(&changes[new.at]) => 101,
                () if old.hash == new.hash => 100,
                () if is_small => likeness(old, new),
                () => 0,
            };
            scored.extend((score >= LEAST_LIKENESS).then_some((
                std::cmp::Reverse(score),
                old.at,
                new.at,
            )));
        }
    }
    scored.sort_unstable();
    let (mut pairs, mut taken) = (Vec::new(), BTreeSet::new());
    for (_, old, new) in scored {
        if !taken.contains(&old) && !taken.contains(&new) {
            taken.extend([old, new]);
            pairs.push((old, new));
        }
    }
    pairs
}

/// Without an external name, a provider takes the object's own.
fn cloud_name(change: &ResourceChange) -> &str {
    change.content["metadata"]["annotations"][EXTERNAL_NAME].as_str().unwrap_or(&change.name)
}

/// The percentage of their fields that agree.
fn likeness(old: &Candidate, new: &Candidate) -> usize {
    200 * old.fields.intersection(&new.fields).count()
        / (old.fields.len() + new.fields.len()).max(1)
}
