//! A creation, a rollback or the update of a member that is down starts as soon as it has a slot.
//! No stage holds it back, and no member that is merely unhealthy.

use rollout_simulate::Reconciled;

use super::{Finding, Round};
use crate::combined::{
    composition::Template,
    history::{Group, Live},
    oracle::TEMPLATE_KEY,
    order::Order,
    status::{is_down, is_healthy, is_terminating},
};

pub fn check(round: &Round, done: &Reconciled) -> Finding {
    let is_blind = round.oracle.composition.orders_removals && !round.oracle.has_answers;
    if done.is_aborted() || is_blind || round.seen.keys().any(|key| round.is_stale(key)) {
        return None;
    }
    round.groups().find_map(|group| {
        let is_own = |key: &str| group.component.owns(key);
        let has_tried = done.deleted.iter().chain(&done.refused).any(|key| is_own(key));
        if has_tried || !round.started_in(&group).is_empty() {
            return None;
        }
        let key = due_creation(round, &group).or_else(|| due_update(round, &group))?;
        Some(format!("{key} needs a repair, and nothing is in its way"))
    })
}

fn due_creation(round: &Round, group: &Group) -> Option<String> {
    let oracle = round.oracle;
    let is_missing =
        |key: &String| !round.before.contains_key(key) && !round.leftovers.contains_key(key);
    let key = oracle.keys_of(group.at).into_iter().find(is_missing)?;
    let is_complete = |key: &str| round.before.get(key).is_some_and(is_healthy);
    let needs_template = matches!(group.component.template, Some((Template::Composed, _)));
    let can_be_sent =
        !group.component.reads_live_state() && (!needs_template || is_complete(TEMPLATE_KEY));
    (can_be_sent && is_in_order(round, group, is_complete) && has_room(round, group, |_| false))
        .then_some(key)
}

fn due_update(round: &Round, group: &Group) -> Option<String> {
    let is_elsewhere = |it: &Live| it.past.is_current() && group.may_be_on_its_way(it);
    let may_wait_for_location =
        group.pacing.has_locations && group.members.iter().any(is_elsewhere);
    let is_due =
        |it: &Live| group.surely_needs_repair(it) && (is_down(it.object) || !may_wait_for_location);
    let key = *group.keys(is_due).first()?;
    let is_lasting = |key: &str| round.before.get(key).is_some_and(|it| !is_terminating(it));
    let needs_template = matches!(group.component.template, Some((Template::Composed, _)));
    (!round.oracle.is_suspended
        && (!needs_template || is_lasting(TEMPLATE_KEY))
        && is_in_order(round, group, is_lasting)
        && has_room(round, group, is_due))
    .then(|| key.to_owned())
}

/// Whether all that may come before the group has arrived, and passes the test.
fn is_in_order(round: &Round, group: &Group, test: impl Fn(&str) -> bool) -> bool {
    let order = Order::of_any_wait(round.oracle);
    order.before(group.at).all(|at| {
        let component = &round.oracle.composition.components[at];
        let has_gates = component.pacing.is_some_and(|it| it.has_gates());
        let has_finished =
            || round.groups().any(|it| it.at == at && it.rollout.has_surely_finished);
        let has_arrived = |key: &String| {
            let member = round.history.members.get(key);
            member.is_some_and(|it| it.is_current() && it.has_surely_settled && !it.is_in_doubt)
        };
        // What a later step adds to a body is no part of its edition.
        component.our_step() == round.oracle.composition.last_step
            && (!has_gates || has_finished())
            && round.oracle.keys_of(at).iter().all(|key| has_arrived(key) && test(key))
    })
}

/// A member that is due for a repair can use the slot that it has.
fn has_room(round: &Round, group: &Group, is_due: impl Fn(&Live) -> bool) -> bool {
    let has_budget = group.pacing.allowed_failures.is_some();
    let has_freed_slot =
        |it: &Live| has_budget && group.has_surely_failed(it) && it.past.noted_at.is_some();
    let busy = group.keys(|it| group.may_be_on_its_way(it) && !is_due(it) && !has_freed_slot(it));
    let failed = group.keys(|it| !it.past.is_outdated() && group.may_have_failed(it));
    let leaving = super::pace::terminating(round, group);
    busy.len() + leaving.len() < group.pacing.cap
        && group.pacing.allowed_failures.is_none_or(|allowed| failed.len() <= allowed)
}
