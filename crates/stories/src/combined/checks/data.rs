//! Data, and what `preventRemoval` has matched, stays until a person lets it go.

use rollout_core::kube::names;
use rollout_simulate::Reconciled;

use super::{Finding, Round};
use crate::combined::{
    consent::{external_name, would_lose},
    history::Member,
    status::is_terminating,
};

pub fn kept(round: &Round, done: &Reconciled) -> Finding {
    let is_withheld =
        |key: &&str| round.consents.is_withheld(round.oracle, key, &round.before[*key]);
    lost(round, done).find(is_withheld).map(|key| format!("{key} was lost"))
}

pub fn prevented(round: &Round, done: &Reconciled) -> Finding {
    let is_prevented =
        |key: &&str| round.consents.is_prevented(round.oracle, key, &round.before[*key]);
    lost(round, done).find(is_prevented).map(|key| format!("{key} was lost"))
}

pub fn bystanders(round: &Round, done: &Reconciled) -> Finding {
    let held = held(round).next()?;
    let mut deleted =
        done.deleted.iter().filter(|key| !names::is_own_key(key) && !round.makes_way(key));
    let key = deleted.find(|key| !is_terminating(&round.before[&***key]))?;
    Some(format!("{key} was deleted while {held} was held"))
}

pub fn copies(round: &Round, done: &Reconciled) -> Finding {
    // What the cache still shows is applied as if it were live.
    let mut created = done.created.iter().filter(|key| !round.is_stale(key));
    created.find_map(|key| {
        let kind = |key: &str| round.oracle.component(key).map(|(_, it)| it.kind);
        let held = held(round).find(|held| kind(held) == kind(key))?;
        Some(format!("{key} was created while {held} was held"))
    })
}

/// The keys whose objects the reconcile deleted, left behind, or pointed at something else.
fn lost<'r>(round: &'r Round, done: &'r Reconciled) -> impl Iterator<Item = &'r str> {
    let moved = round.survivors().filter(|(_, old, new)| external_name(old) != external_name(new));
    let gone = done.deleted.iter().chain(&done.abandoned).map(|key| &**key);
    gone.chain(moved.map(|(key, ..)| key))
}

/// The objects that must stay, and that the function can see it would lose.
fn held<'r>(round: &'r Round) -> impl Iterator<Item = &'r str> {
    let Round { oracle, seen, .. } = round;
    let is_plain = |key: &str| {
        let Some((_, component)) = oracle.component(key) else { return false };
        // A body that can't be computed shows no external name.
        let has_body = round.history.members.get(key).is_some_and(Member::is_outdated);
        !round.is_stale(key)
            && oracle.is_decided(component, seen)
            && (!oracle.wants(key) || has_body)
    };
    let objects = round.before.iter().filter(move |(key, live)| {
        would_lose(oracle, key, live)
            && round.consents.must_stay(oracle, key, live)
            && is_plain(key)
    });
    objects.map(|(key, _)| key.as_str())
}
