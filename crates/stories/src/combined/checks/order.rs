//! Creations and updates wait for what comes before them.

use rollout_simulate::Reconciled;

use super::{Finding, Round};
use crate::combined::{history::Group, oracle::covers, order::Order, status::is_at_gate};

/// Only what is wanted is created: whole, and once all that a rule puts before it is ready.
pub fn check(round: &Round, done: &Reconciled) -> Finding {
    // What the cache still shows is applied as if it were live.
    let mut created = done.created.iter().filter(|key| !round.is_stale(key));
    created.find_map(|key| {
        let (wanted, live) = (round.oracle.body(key, round.seen)?, &round.after[&**key]);
        if !round.oracle.wants(key) || !covers(live, &wanted) {
            return Some(format!("{key} was created as\n  {live}\nand not as\n  {wanted}"));
        }
        let blocker = round.oracle.blocker(key, round.seen)?;
        Some(format!("{key} was created before {blocker} was ready"))
    })
}

pub fn updates(round: &Round) -> Finding {
    let (oracle, order) = (round.oracle, Order::of_updates(round.oracle));
    round.changed().filter(|key| !round.history.members[*key].is_in_doubt).find_map(|key| {
        let (at, _) = oracle.component(key)?;
        let mut earlier = order.before(at).flat_map(|before| oracle.keys_of(before));
        earlier.find_map(|before| {
            let state = match round.history.members.get(&before) {
                _ if round.is_stale(&before) => return None,
                None => "missing",
                Some(member) if member.is_in_doubt => return None,
                Some(member) if member.is_outdated() => "outdated",
                Some(member) if !member.has_settled => "not settled",
                Some(_) => return None,
            };
            Some(format!("{key} was updated while {before} was {state}"))
        })
    })
}

/// A rollback may pass the gates of what it has to wait for.
pub fn gates(round: &Round, done: &Reconciled) -> Finding {
    if done.is_aborted() || round.history.may_roll_back() {
        return None;
    }
    let order = Order::of_updates(round.oracle);
    let created = || round.after.keys().filter(|key| !round.before.contains_key(*key));
    round.groups().filter(|group| says_it_is_at_gate(round, group)).find_map(|group| {
        let follows = |key: &str| {
            round
                .oracle
                .component(key)
                .is_some_and(|(at, _)| order.before(at).any(|it| it == group.at))
        };
        let is_known = |key: &str| round.history.members.get(key).is_none_or(|it| !it.is_in_doubt);
        let mut started =
            created().map(String::as_str).chain(round.changed()).filter(|key| !round.is_stale(key));
        let key = started.find(|key| follows(key) && is_known(key))?;
        Some(format!("{key} went ahead of a soak or an approval of {}", group.component.name))
    })
}

/// A condition's reason names no group, so this knows only of a condition's sole group with gates.
fn says_it_is_at_gate(round: &Round, group: &Group) -> bool {
    let step = group.component.our_step();
    let components = round.oracle.composition.components.iter();
    let prefix = round.oracle.prefix(step);
    let is_reported = |other| other <= step || round.oracle.prefix(other) == prefix;
    let gated = components
        .filter(|it| is_reported(it.our_step()) && it.pacing.is_some_and(|it| it.has_gates()));
    gated.eq([group.component])
        && !group.members.is_empty()
        && is_at_gate(&round.cluster.xr, prefix)
}
