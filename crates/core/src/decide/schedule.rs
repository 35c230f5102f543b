//! The gate of `windows` and `suspendWhen`. It stops what a suspension stops, but for a rollback.

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::Text;

use super::{Decision, Reason, Rollout, stops::token};
use crate::{
    assess::{Assessment, Pending},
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

/// Returns the token, and what the next ledger is to note as let through. `skips_gates` has the
/// rollbacks, and all that a rule makes them wait for.
pub fn gate(
    assessment: &Assessment,
    ledger: &Ledger,
    rollouts: &[Rollout],
    skips_gates: &[bool],
    decisions: &mut [Decision],
) -> (Option<Waiver>, BTreeSet<Text>) {
    let changes = rollouts.iter().filter_map(|it| Some((it, it.change.as_ref()?.id.as_str())));
    let is_waived = |name: &str| ledger.waived.contains(name);
    let mut passing: BTreeSet<Text> =
        changes.clone().map(|(_, id)| id).filter(|id| is_waived(id)).map(Text::from).collect();
    if assessment.pending.is_empty() {
        return (None, passing);
    }
    // The change that each member is in. One that goes back to its base has none.
    let mut change_of: BTreeMap<ResourceId, Option<&str>> = BTreeMap::new();
    for (rollout, id) in changes {
        for seat in rollout.seats.iter().filter(|seat| seat.entry.target.is_some()) {
            change_of.entry(seat.member.id).or_insert(seat.entry.is_forward().then_some(id));
        }
    }
    let mut postponed = BTreeSet::new();
    for Pending { id, occasion, closure } in &assessment.pending {
        let name = match change_of.get(id) {
            Some(Some(change)) => *change,
            None if assessment.resources[*id].is_live => occasion,
            Some(None) | None => continue,
        };
        let would_go = matches!(decisions[*id], Decision::Go(_));
        if is_waived(name) {
            passing.insert(name.into());
        } else if would_go && closure.is_some() && skips_gates.get(id.0) != Some(&true) {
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
