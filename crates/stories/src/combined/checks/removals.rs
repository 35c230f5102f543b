//! What leaves goes in the reverse of its order, and within its cap.

use rollout_simulate::Reconciled;

use super::{Finding, Round, ends};
use crate::combined::{
    history::{Group, Live},
    order::is_placed,
    status::{is_down, is_healthy, is_ready, is_terminating},
};

/// Nothing is deleted until all after it has really gone, or has settled at its wanted edition.
pub fn order(round: &Round, done: &Reconciled) -> Finding {
    deleted(round, done).find_map(|key| {
        let followers = round.history.followers(key, |key| exists(round, key));
        let (user, state) = followers.into_iter().find_map(|it| Some((it, need(round, it)?)))?;
        Some(format!("{key} was deleted while {user} was {state}"))
    })
}

pub fn usages(round: &Round, done: &Reconciled) -> Finding {
    let is_held = |key: &str| round.before.get(key).is_some_and(|it| !is_terminating(it));
    deleted(round, done).filter(|_| round.oracle.has_usages).find_map(|key| {
        let [of, by] =
            ends(&round.before[key]).filter(|[of, _]| is_held(of) && !round.is_stale(of))?;
        let is_ordered = round.history.followers(of, |key| exists(round, key)).contains(by);
        let state = need(round, by).filter(|_| is_ordered)?;
        Some(format!("the Usage of {of} was deleted while {by} was {state}"))
    })
}

/// Members leave within the cap, the last in natural order first.
pub fn pace(round: &Round, done: &Reconciled) -> Finding {
    round.groups().find_map(|group| {
        let going: Vec<&str> =
            deleted(round, done).filter(|key| group.component.owns(key)).collect();
        let first = going.iter().map(|key| rank(round, key)).min()?;
        // A member that has failed stops no removal.
        let mut busy = group.keys(|it| group.is_surely_in_flight(it) && !group.may_have_failed(it));
        busy.extend(terminating(round, &group));
        busy.extend(round.started_in(&group));
        if going.len() + busy.len() > group.pacing.cap {
            return Some(format!(
                "{going:?} left beside {busy:?}, with a cap of {}",
                group.pacing.cap
            ));
        }
        let is_plain = round.before.values().all(|it| ends(it).is_none())
            && round.leftovers.values().all(|it| ends(it).is_none())
            && round.oracle.deleted_rules.is_empty()
            && !done.is_aborted()
            && going.iter().all(|key| is_ready(&round.before[*key]));
        let mut kept = round.after.iter().filter(|(key, it)| {
            // One that is let go gets its policy first.
            let is_free = !is_terminating(it) && !round.oracle.orphans(key);
            group.component.owns(key) && !round.oracle.wants(key) && is_free
        });
        let (later, _) = kept.find(|(key, _)| is_plain && rank(round, key) > first)?;
        Some(format!("{going:?} left before {later}"))
    })
}

/// A ready member stays for each wanted one that is missing, or has yet to come up.
pub fn replacements(round: &Round, done: &Reconciled) -> Finding {
    round.groups().find_map(|group| {
        let is_old = |key: &str| group.component.owns(key) && !round.oracle.wants(key);
        let key =
            deleted(round, done).find(|key| is_old(key) && is_healthy(&round.before[*key]))?;
        let kept =
            round.after.keys().filter(|key| is_old(key) && !is_down(&round.before[*key])).count();
        let is_new = |it: &Live| {
            it.past.is_current()
                && !it.past.was_updated
                && !it.past.has_settled
                && !is_ready(it.object)
        };
        let missing = round.oracle.counts[group.at] - group.keys(|it| !is_new(it)).len();
        (kept < missing).then(|| format!("{key} left {kept} to serve for {missing} that don't"))
    })
}

/// An apply would land on the old object, and be lost with it.
pub fn reuse(round: &Round) -> Finding {
    let oracle = round.oracle;
    let has_place = |key: &str| oracle.component(key).is_some_and(|(at, _)| is_placed(oracle, at));
    let mut old =
        round.leftovers.keys().filter(|key| has_place(key) && round.history.was_placed(key));
    let key = old.find(|key| round.after.contains_key(*key) && !round.is_stale(key))?;
    Some(format!("{key} was applied while its old object was terminating"))
}

/// The group's members that are on their way out.
fn terminating<'a>(round: &'a Round, group: &Group) -> Vec<&'a str> {
    let deleted =
        round.before.iter().filter(|(key, it)| is_terminating(it) && !round.oracle.wants(key));
    let keys = round.leftovers.keys().chain(deleted.map(|(key, _)| key)).map(String::as_str);
    keys.filter(|key| group.component.owns(key)).collect()
}

/// Those that Crossplane deleted for good, and that were intact until then.
fn deleted<'a>(round: &Round, done: &'a Reconciled) -> impl Iterator<Item = &'a str> {
    let keys = done.deleted.iter().map(|key| &**key);
    keys.filter(|key| !is_terminating(&round.before[*key]) && !round.makes_way(key))
}

fn exists(round: &Round, key: &str) -> bool {
    round.before.contains_key(key) || round.leftovers.contains_key(key)
}

/// Why the object may still need what comes before it.
fn need(round: &Round, key: &str) -> Option<&'static str> {
    let Some(member) = round.history.members.get(key) else {
        return round.leftovers.contains_key(key).then_some("terminating");
    };
    if !round.oracle.wants(key) {
        Some("still there")
    } else if member.is_in_doubt {
        None
    } else if member.is_outdated() {
        Some("outdated")
    } else {
        (!member.has_settled).then_some("not settled")
    }
}

/// Natural order goes by the key as it is spelled, and half a group may have been moved.
fn rank(round: &Round, key: &str) -> (bool, u8) {
    let is_moved = !round.live_keys.iter().any(|it| it == key);
    (is_moved, key.rsplit('-').next().unwrap().parse().unwrap())
}
