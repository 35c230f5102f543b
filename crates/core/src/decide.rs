//! The third stage: proposes an action for each resource, and passes it through the gates.
//!
//! It reads facts and the ledger, and never a document.

mod decision;
mod moves;
mod order;
mod pacing;
mod protection;
mod removal;
mod replacement;
pub mod retreat;
mod schedule;
mod stops;

pub use decision::{Action, Blocker, Decision, Reason};
pub use pacing::{Gate, Rollout, Seat};
pub use protection::Consent;
use rollout_base::{fault::Fault, limits::Budget};
pub use schedule::Waiver;
pub use stops::Stop;

use crate::{
    assess::{Assessment, Controls, Facts, Orphaning, Standing, Want, removal::Role},
    common::id::ResourceId,
    kube::{ledger::Ledger, query::Query},
};

pub struct Decisions {
    /// For each resource of the roster.
    pub resources: Vec<Decision>,
    /// For each paced group.
    pub rollouts: Vec<Rollout>,
    /// The failed resources that a rule makes others wait for.
    pub stop: Option<Stop>,
    pub consent: Option<Consent>,
    pub waiver: Option<Waiver>,
    /// The rollbacks, and what a rule makes them wait for.
    pub returning: Vec<ResourceId>,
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
    if assessment.is_moving() {
        return Ok(moves::only(assessment));
    }
    let controls = &assessment.controls;
    let mut resources: Vec<Decision> =
        assessment.resources.iter().map(|facts| propose(facts, controls)).collect();
    moves::gate(&assessment.moves, &mut resources);
    let survey = |group| pacing::survey(group, ledger, controls, now);
    let mut rollouts: Vec<Rollout> = assessment.groups.iter().map(survey).collect();
    let half_replaced = replacement::unfinished(assessment, ledger, &rollouts);
    let consent = protection::gate(assessment, &half_replaced, &mut resources)?;
    hold_without_permission(assessment, &rollouts, &mut resources);

    let skips_gates = order::rollbacks_and_predecessors(assessment, &rollouts, &resources, budget)?;
    let returning = schedule::returning(assessment, &rollouts, &resources, budget)?;
    let (waiver, passing) =
        schedule::gate(assessment, ledger, &rollouts, &returning, &mut resources);
    replacement::hold_early_runs(assessment, &returning, &mut resources, budget)?;
    let unordered = if half_replaced.is_empty() { Vec::new() } else { resources.clone() };
    order::gate(assessment, &rollouts, &skips_gates, &mut resources, budget)?;
    order::let_replacements_end(assessment, &rollouts, &half_replaced, unordered, &mut resources);
    let mut queries = Vec::new();
    if let Some(removal) = &assessment.removal {
        removal::gate(removal, &mut resources, budget)?;
        replacement::gate(removal, &mut resources);
        replacement::keep_bystanders(assessment, &mut resources);
        queries = removal::gate_creations(removal, &mut resources);
    }
    pacing::admit(assessment, &mut rollouts, &skips_gates, &mut resources, now, budget)?;
    replacement::release_usages(&assessment.resources, &mut resources);

    let next = Ledger {
        groups: assessment
            .groups
            .iter()
            .zip(&rollouts)
            .map(|(group, it)| (group.ledger_name.clone(), it.to_ledger()))
            .collect(),
        accepted: controls.accepted.clone(),
        refused: stops::refusals(assessment, ledger, &resources, now),
        replacing: replacement::to_note(
            &assessment.resources,
            &rollouts,
            &half_replaced,
            &resources,
        ),
        overruled: ledger.overruled,
        waived: passing,
        ..Ledger::default()
    };
    let stop = stops::of_order(assessment, &rollouts, &resources, now);
    let mut decisions =
        Decisions { resources, rollouts, stop, consent, waiver, returning, ledger: next, queries };
    let accepted: Vec<_> =
        decisions.stops().filter(|it| it.is_overruled).flat_map(|it| it.members.clone()).collect();
    if !accepted.is_empty() || decisions.rollouts.iter().any(Rollout::is_being_overruled) {
        decisions.ledger.accepted.extend(accepted);
        decisions.ledger.overruled = Some(now);
    }
    Ok(decisions)
}

/// What would happen to the resource if there were no other.
fn propose(facts: &Facts, controls: &Controls) -> Decision {
    if let Some(replacement) = &facts.replacement {
        return replacement::propose(facts, replacement, controls);
    }
    match (facts.orphaning, facts.namesake) {
        (Some(Orphaning::Due), _) => return Decision::Go(Action::Orphan),
        (Some(Orphaning::Impossible), _) => {
            return Decision::Wait(Action::Remove, Reason::Unorphanable);
        }
        (_, Some(holder)) => return Decision::Wait(Action::Create, Reason::NameTaken(holder)),
        (Some(Orphaning::Done) | None, None) => {}
    }
    let action = Action::toward_wanted(facts);
    match facts.want {
        Want::Nothing => Decision::Go(Action::Remove),
        Want::Body if facts.is_live => {
            match facts.tracked.as_ref().filter(|it| it.standing == Standing::Outdated) {
                None => Decision::InSync,
                Some(outdated) if outdated.waits_its_turn && outdated.is_reconcile_paused => {
                    Decision::Wait(action, Reason::ReconcilePaused)
                }
                Some(outdated) if outdated.is_unowned => Decision::Wait(action, Reason::Unowned),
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
    let reason = if is_suspended { Reason::Suspended } else { Reason::Unrecorded };
    let groups = assessment.groups.iter().zip(rollouts);
    for (group, rollout) in groups.filter(|(_, it)| is_suspended || !it.has_permission) {
        let is_held = |it: &&Seat| {
            it.member.live.is_some()
                || is_suspended && it.entry.target.is_some() && !it.is_half_replaced()
        };
        let members = rollout.seats.iter().filter(is_held).map(|seat| &seat.member.id);
        members.chain(&group.leaving).for_each(|id| decisions[*id].hold(reason));
    }
}

impl Decisions {
    pub fn stops(&self) -> impl Iterator<Item = &Stop> {
        self.rollouts.iter().flat_map(|rollout| &rollout.stop).chain(&self.stop)
    }
}
