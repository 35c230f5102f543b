//! The gate of `windows` and `suspendWhen`. It stops what a suspension stops, but for a rollback.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{fault::Fault, limits::Budget};
use rollout_wire::Text;

use super::{Decision, Reason, Rollout, order, stops::token};
use crate::{
    assess::{Assessment, Facts, Pending},
    common::id::ResourceId,
    kube::ledger::Ledger,
};

/// The token that lets through all that is postponed now.
pub struct Waiver {
    pub token: String,
    /// The annotation has it. It takes effect once the ledger shows that, since the first updates
    /// would leave less to be named by the token.
    pub is_given: bool,
}

/// Returns the token, and what the next ledger is to note as waived.
pub fn gate(
    assessment: &Assessment,
    ledger: &Ledger,
    rollouts: &[Rollout],
    returning: &[ResourceId],
    decisions: &mut [Decision],
) -> (Option<Waiver>, BTreeSet<Text>) {
    let changes = rollouts.iter().filter_map(|it| Some((it, it.change.as_ref()?.id.as_str())));
    let is_waived = |name: &str| ledger.waived.contains(name);
    let mut passing: BTreeSet<Text> =
        changes.clone().map(|(_, id)| id).filter(|id| is_waived(id)).map(Text::from).collect();
    if assessment.pending.is_empty() {
        return (None, passing);
    }
    let mut change_of: BTreeMap<ResourceId, &str> = BTreeMap::new();
    for (rollout, id) in changes {
        let seats =
            rollout.seats.iter().filter(|it| it.entry.is_forward() && !it.is_half_replaced());
        change_of.extend(seats.map(|seat| (seat.member.id, id)));
    }
    let mut postponed = BTreeSet::new();
    for Pending { id, occasion, closure, .. } in &assessment.pending {
        let facts = &assessment.resources[*id];
        // A creation waits only as part of a group's change.
        let Some(name) = change_of.get(id).copied().or(facts.is_live.then_some(occasion)) else {
            continue;
        };
        let may_go = returning.binary_search(id).is_ok();
        if is_waived(name) {
            passing.insert(name.into());
        } else if closure.is_some() && !may_go && matches!(decisions[*id], Decision::Go(_)) {
            decisions[*id].hold(Reason::Postponed);
            postponed.insert(name);
        }
    }
    let waiver = (!postponed.is_empty()).then(|| {
        let token = token("window", "skip", &postponed.iter().copied().collect::<Vec<_>>());
        Waiver { is_given: assessment.controls.has(&token), token }
    });
    if waiver.as_ref().is_some_and(|it| it.is_given) {
        passing.extend(postponed.into_iter().map(Text::from));
    }
    (waiver, passing)
}

/// The rollbacks and their predecessors, sorted. Here a rollback lasts until it has landed. A resource
/// in no group has one too, from an update that never settled.
pub fn returning(
    assessment: &Assessment,
    rollouts: &[Rollout],
    decisions: &[Decision],
    budget: &Budget,
) -> Result<Vec<ResourceId>, Fault> {
    let is_reverted = |facts: &Facts| facts.tracked.as_ref().is_some_and(|it| it.is_reverted());
    let mut goes_back: Vec<bool> = assessment.resources.iter().map(is_reverted).collect();
    for seat in rollouts.iter().flat_map(|rollout| &rollout.seats) {
        goes_back[seat.member.id] = seat.is_going_back();
    }
    for pending in &assessment.pending {
        goes_back[pending.id] |= pending.returns_in_another_step;
    }
    let rollbacks = ResourceId::each(&assessment.resources).filter(|(id, facts)| {
        goes_back[*id] && !facts.is_rerun && matches!(decisions[*id], Decision::Go(_))
    });
    let found = order::with_predecessors(assessment, rollbacks.map(|(id, _)| id), budget)?;
    let found = ResourceId::each(&found).take(decisions.len());
    Ok(found.filter(|(_, is_found)| **is_found).map(|(id, _)| id).collect())
}
