//! A rollout starts nothing beyond its cap or its error budget.

use super::{Finding, Round};
use crate::combined::{
    history::{Group, Live},
    order::Order,
    status::{failures, is_down, is_healthy, is_terminating},
};

pub fn cap(round: &Round) -> Finding {
    round.groups().find_map(|group| {
        let (started, cap) = (round.started_in(&group), group.pacing.cap);
        let counts_the_unwell = disturbs_health(round, &group);
        let is_unwell = |it: &Live| it.past.settled_at.is_none() || !is_healthy(it.object);
        let mut busy = group.keys(|it| {
            let has_freed_its_slot = it.past.is_current() && group.may_have_freed_slot(it);
            !started.contains(&it.key)
                && (group.is_surely_in_flight(it)
                    || counts_the_unwell && is_unwell(it) && !has_freed_its_slot)
        });
        busy.extend(terminating(round, &group));
        (!started.is_empty() && started.len() + busy.len() > cap)
            .then(|| format!("{started:?} started beside {busy:?}, with a cap of {cap}"))
    })
}

pub fn budget(round: &Round) -> Finding {
    round.groups().find_map(|group| {
        let (started, allowed) = (round.started_in(&group), group.pacing.allowed_failures?);
        let counts_the_unwell = disturbs_health(round, &group);
        let is_unwell = |it: &Live| {
            let may_be_in_flight = it.past.is_current() && group.may_be_on_its_way(it);
            !failures(it.object).is_empty() || is_down(it.object) && !may_be_in_flight
        };
        let failed =
            group.keys(|it| group.has_surely_failed(it) || counts_the_unwell && is_unwell(it));
        (!started.is_empty() && failed.len() > allowed)
            .then(|| format!("{started:?} started beside {failed:?}, with a budget of {allowed}"))
    })
}

/// The members that are on their way out, if `orderRemovals` counts them.
pub fn terminating<'a>(round: &'a Round, group: &Group) -> Vec<&'a str> {
    let deleted =
        round.before.iter().filter(|(key, it)| is_terminating(it) && !round.oracle.wants(key));
    let keys = round.leftovers.keys().chain(deleted.map(|(key, _)| key)).map(String::as_str);
    keys.filter(|key| round.oracle.composition.orders_removals && group.component.owns(key))
        .collect()
}

/// Whether a member that was well got an update that can't have been a repair.
fn disturbs_health(round: &Round, group: &Group) -> bool {
    let order = Order::of_any_wait(round.oracle);
    let mut followers = order.after(group.at).flat_map(|at| round.oracle.keys_of(at));
    let may_be_awaited = followers.any(|key| {
        round.history.members.get(&key).is_none_or(|it| {
            it.is_in_doubt || !it.has_surely_settled || !is_healthy(&round.before[&key])
        })
    });
    let mut updated = round.updated.iter().filter_map(|key| group.member(key));
    !may_be_awaited
        && updated.any(|it| {
            it.past.has_surely_settled && is_healthy(it.object) && !group.may_need_repair(it)
        })
}
