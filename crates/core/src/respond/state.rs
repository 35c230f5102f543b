//! The reason of `Sequenced`, derived from the decisions.

use super::Outcome;
use crate::{
    assess::{
        Obstacle, Tracked,
        moves::{Cause, Stuck},
        protection::Need,
    },
    common::id::ResourceId,
    decide::{Action, Decision, Gate, Reason, Rollout, Seat, Stop},
    kube::ledger::RolloutState,
};

pub fn of_step(outcome: &Outcome) -> RolloutState {
    let Outcome { assessment, decisions, .. } = outcome;
    let of_resources =
        ResourceId::each(&decisions.resources).map(|(id, decision)| match decision {
            Decision::Wait(_, reason) => of_wait(*reason),
            Decision::Go(Action::Remove) if is_ordered_out(outcome, id) => RolloutState::Waiting,
            Decision::Go(Action::Move | Action::Replace | Action::Orphan) => RolloutState::Waiting,
            Decision::Go(_) | Decision::InSync => RolloutState::Released,
        });
    let is_asking = assessment.protection.losses.iter().any(|loss| match loss.need {
        Need::Token => decisions.consent.as_ref().is_some_and(|it| !it.is_given),
        Need::Annotation | Need::Unprotecting => true,
        Need::Nothing | Need::Confirmation | Need::EarlierStep | Need::Undoing => false,
    });
    let is_stuck = |it: &Stuck| {
        matches!(it.cause, Cause::Taken { .. } | Cause::Unwanted(_) | Cause::Spared(_))
    };
    let is_asking = is_asking || assessment.moves.stuck.iter().any(is_stuck);
    let of_losses = if is_asking { RolloutState::AwaitingApproval } else { RolloutState::Released };
    of_resources.fold(of_losses.max(of_progress(outcome)), Ord::max)
}

/// The state, if later steps want all that this one takes for leaving.
pub fn apart_from_removals(outcome: &Outcome) -> RolloutState {
    let of_resources = outcome.decisions.resources.iter().map(|decision| match decision {
        Decision::Wait(Action::Create | Action::Update | Action::Replace, reason) => {
            of_wait(*reason)
        }
        Decision::Go(Action::Move | Action::Replace) => RolloutState::Waiting,
        _ => RolloutState::Released,
    });
    of_resources.fold(of_progress(outcome), Ord::max)
}

/// Whether it leaves in an order, or at a pace.
pub fn is_ordered_out(outcome: &Outcome, id: ResourceId) -> bool {
    outcome.assessment.removal.as_ref().is_some_and(|removal| removal.nodes[id].role.leaves())
}

/// What is on its way, or stopped on it.
fn of_progress(Outcome { assessment, decisions, .. }: &Outcome) -> RolloutState {
    let removal = assessment.removal.as_ref();
    let is_on_its_way = |(id, tracked): (ResourceId, &Tracked)| {
        let facts = &assessment.resources[id];
        facts.is_live
            && !tracked.has_arrived()
            && !assessment.controls.accepts(facts)
            && decisions.resources[id].reason().is_none()
    };
    let is_busy = assessment.unpaced().any(is_on_its_way)
        || removal.is_some_and(|it| !it.leftovers.is_empty());
    let of_order = match &decisions.stop {
        Some(stop) if stop.is_pause() => RolloutState::Paused,
        _ if is_busy => RolloutState::Waiting,
        _ => RolloutState::Released,
    };
    decisions.rollouts.iter().map(of_group).fold(of_order, Ord::max)
}

pub fn of_group(rollout: &Rollout) -> RolloutState {
    let is_at_work = |seat: &Seat| seat.entry.since.is_some() && !rollout.tolerates(seat);
    match &rollout.gate {
        _ if rollout.stop.as_ref().is_some_and(Stop::is_pause) => RolloutState::Paused,
        Gate::CheckFailed(_) => RolloutState::Paused,
        _ if rollout.seats.is_empty() => RolloutState::Released,
        Gate::AwaitingApproval(_) => RolloutState::AwaitingApproval,
        Gate::Soaking(_) | Gate::Checking => RolloutState::Soaking,
        _ if rollout.change.is_some() || rollout.seats.iter().any(is_at_work) => {
            RolloutState::Waiting
        }
        _ => RolloutState::Released,
    }
}

/// A wait for a group is only `Waiting`, since the group itself tells the rest.
fn of_wait(reason: Reason) -> RolloutState {
    match reason {
        Reason::Suspended | Reason::Postponed => RolloutState::Suspended,
        // Another step reports these, or nothing waits for them.
        Reason::EarlierStep | Reason::Obstructed(Obstacle::EarlierStep | Obstacle::Replay) => {
            RolloutState::Released
        }
        Reason::After(_)
        | Reason::UsedBy(_)
        | Reason::OldObject(_)
        | Reason::Unanswered
        | Reason::Unnoted
        | Reason::Protected
        | Reason::BesideProtected
        | Reason::BesideReplacement
        | Reason::LostGroup
        | Reason::Uncomputed
        | Reason::Obstructed(
            Obstacle::Usages | Obstacle::ForeignUsage | Obstacle::Unadopted | Obstacle::Unapplied,
        )
        | Reason::Unfetched
        | Reason::Replacement
        | Reason::Capacity(_)
        | Reason::Paused(_)
        | Reason::Stage(_)
        | Reason::Location(_)
        | Reason::Unrecorded
        | Reason::Unowned
        | Reason::Moving
        | Reason::Unmoved
        | Reason::NameTaken(_)
        | Reason::Running
        | Reason::Unorphanable
        | Reason::ReconcilePaused => RolloutState::Waiting,
    }
}
