//! The third stage: proposes an action for each resource, and passes it through the gates.
//!
//! It reads facts and the ledger, and never a document.

mod decision;
mod order;
mod pacing;
mod protection;
mod removal;
mod stops;

pub use decision::{Action, Blocker, Decision, Reason};
pub use pacing::{Gate, Rollout, Seat};
use rollout_base::{fault::Fault, limits::Budget};
pub use stops::{Deadlines, Stop};

use crate::{
    assess::{Assessment, Facts, Standing, Tracked, Want, removal::Role},
    common::id::ResourceId,
    kube::{
        ledger::{Ledger, RolloutState},
        query::Query,
    },
};

pub struct Decisions {
    /// For each resource of the roster.
    pub resources: Vec<Decision>,
    /// For each paced group.
    pub rollouts: Vec<Rollout>,
    pub deadlines: Deadlines,
    /// The failed resources that a rule makes others wait for.
    pub stop: Option<Stop>,
    pub state: RolloutState,
    /// The next ledger, as far as this step knows it.
    pub ledger: Ledger,
    /// The look-ups that creations wait for, or have waited for.
    pub queries: Vec<Query>,
}

pub fn run(
    assessment: &Assessment,
    ledger: &Ledger,
    now: i64,
    budget: &Budget,
) -> Result<Decisions, Fault> {
    protection::guard(&assessment.resources)?;
    let controls = &assessment.controls;
    let mut resources: Vec<Decision> = assessment.resources.iter().map(propose).collect();
    let survey = |group| pacing::survey(group, ledger, controls, now);
    let mut rollouts: Vec<Rollout> = assessment.groups.iter().map(survey).collect();
    hold_without_permission(assessment, &rollouts, &mut resources);

    let skips_gates = order::rollbacks_and_predecessors(assessment, &rollouts, &resources, budget)?;
    order::gate(assessment, &rollouts, ledger, &skips_gates, &mut resources, budget)?;
    let mut queries = Vec::new();
    if let Some(removal) = &assessment.removal {
        removal::gate(removal, &mut resources, budget)?;
        queries = removal::gate_creations(removal, &mut resources);
    }
    pacing::admit(assessment, &mut rollouts, &skips_gates, &mut resources, now, budget)?;

    let deadlines = Deadlines::find(assessment, ledger, &resources, now);
    let stop = stops::of_order(assessment, &rollouts, &deadlines, &resources, now);
    let (state, next) = (RolloutState::Released, Ledger::default());
    let mut decisions =
        Decisions { resources, rollouts, deadlines, stop, state, ledger: next, queries };
    decisions.ledger = decisions.next_ledger(assessment, ledger, now);
    decisions.state = decisions.sum_up(assessment, ledger);
    Ok(decisions)
}

/// What would happen to the resource if there were no other.
fn propose(facts: &Facts) -> Decision {
    let action = Action::toward_wanted(facts);
    match facts.want {
        Want::Nothing => Decision::Go(Action::Remove),
        Want::Body if facts.is_live => {
            match facts.tracked.as_ref().filter(|it| it.standing == Standing::Outdated) {
                None => Decision::InSync,
                Some(outdated) if outdated.waits_its_turn && outdated.is_reconcile_paused => {
                    Decision::Wait(action, Reason::ReconcilePaused)
                }
                Some(_) => Decision::Go(action),
            }
        }
        Want::Body => Decision::Go(action),
        Want::NothingYet(obstacle) => Decision::Wait(Action::Remove, Reason::Obstructed(obstacle)),
        Want::Failed(_) => Decision::Wait(action, Reason::Uncomputed),
        Want::WaitsInEarlierStep => Decision::Wait(action, Reason::EarlierStep),
        Want::Unfetched => Decision::Wait(action, Reason::Unfetched),
        Want::Replacement => Decision::Wait(Action::Remove, Reason::Replacement),
    }
}

/// Holds what a suspension stops, and the live members of a group that the ledger can't vouch for.
fn hold_without_permission(
    assessment: &Assessment,
    rollouts: &[Rollout],
    decisions: &mut [Decision],
) {
    let is_suspended = assessment.controls.is_suspended;
    let nodes = assessment.removal.as_ref().map_or(&[][..], |removal| &removal.nodes);
    for (id, facts) in ResourceId::each(&assessment.resources).filter(|_| is_suspended) {
        let is_leaving = nodes.get(id.0).is_some_and(|node| node.role == Role::Leaving);
        if is_leaving || facts.is_live && facts.in_turn().is_some() {
            decisions[id].hold(Reason::Suspended);
        }
    }
    for (group, rollout) in assessment.groups.iter().zip(rollouts) {
        for seat in rollout.seats.iter().filter(|seat| is_suspended && seat.entry.target.is_some())
        {
            decisions[seat.member.id].hold(Reason::Suspended);
        }
        let reason = if is_suspended { Reason::Suspended } else { Reason::Unrecorded };
        if is_suspended || !rollout.has_permission {
            let live = rollout.seats.iter().map(|seat| &seat.member).filter(|it| it.live.is_some());
            let marked = ResourceId::each(nodes)
                .filter(|(_, it)| it.role == Role::Leaving && it.groups.contains(&group.id));
            let held = live
                .map(|it| it.id)
                .chain(marked.map(|it| it.0))
                .chain(group.leaving.iter().copied());
            held.for_each(|id| decisions[id].hold(reason));
        }
    }
}

impl Decisions {
    fn stops(&self) -> impl Iterator<Item = &Stop> {
        self.rollouts.iter().flat_map(|rollout| &rollout.stop).chain(&self.stop)
    }

    /// The first token that anything waits for.
    pub fn token(&self) -> Option<&str> {
        let of_stops = self.stops().filter_map(Stop::pending_token);
        of_stops.chain(self.rollouts.iter().filter_map(Rollout::token)).next()
    }

    fn next_ledger(&self, assessment: &Assessment, ledger: &Ledger, now: i64) -> Ledger {
        let names = assessment.groups.iter().map(|group| group.ledger_name.clone());
        let mut next = Ledger {
            groups: names.zip(self.rollouts.iter().map(Rollout::to_ledger)).collect(),
            accepted: stops::still_accepted(assessment, &self.rollouts, ledger),
            refused: self.deadlines.refused.clone(),
            overruled: ledger.overruled,
            rotation: None,
        };
        for stop in self.stops().filter(|stop| stop.is_overruled) {
            next.accepted.extend(stop.members.iter().cloned());
            next.overruled = Some(now);
        }
        let is_forced = |it: &Rollout| {
            it.gate == Gate::Recording && it.change.as_ref().is_some_and(|it| it.forced)
        };
        if self.rollouts.iter().any(is_forced) {
            next.overruled = Some(now);
        }
        next
    }

    fn sum_up(&self, assessment: &Assessment, ledger: &Ledger) -> RolloutState {
        let of_resources = ResourceId::each(&self.resources).map(|(id, decision)| match decision {
            Decision::Wait(_, reason) => reason.state(),
            Decision::Go(Action::Remove)
                if assessment.removal.as_ref().is_some_and(|it| it.nodes[id].role.leaves()) =>
            {
                RolloutState::Waiting
            }
            Decision::Go(_) | Decision::InSync => RolloutState::Released,
        });
        let is_on_its_way = |(id, tracked): (ResourceId, &Tracked)| {
            let facts = &assessment.resources[id];
            facts.is_live
                && !tracked.has_arrived()
                && !order::is_accepted(facts, ledger)
                && self.resources[id].reason().is_none()
        };
        let is_busy = assessment.unpaced().any(is_on_its_way)
            || assessment.removal.as_ref().is_some_and(|removal| !removal.leftovers.is_empty());
        let of_order = match &self.stop {
            Some(stop) if stop.is_pause() => RolloutState::Paused,
            _ if is_busy => RolloutState::Waiting,
            _ => RolloutState::Released,
        };
        of_resources.chain(self.rollouts.iter().map(Rollout::state)).fold(of_order, Ord::max)
    }
}
