//! The reason of `Sequenced`, derived from the decisions.

use super::Outcome;
use crate::{
    assess::{Obstacle, Tracked},
    common::id::ResourceId,
    decide::{Action, Decision, Gate, Reason, Rollout, Seat, Stop},
    kube::ledger::RolloutState,
};

pub fn of_step(Outcome { assessment, decisions, .. }: &Outcome) -> RolloutState {
    let removal = assessment.removal.as_ref();
    let is_leaving = |id: ResourceId| removal.is_some_and(|it| it.nodes[id].role.leaves());
    let of_resources =
        ResourceId::each(&decisions.resources).map(|(id, decision)| match decision {
            Decision::Wait(_, reason) => of_wait(*reason),
            Decision::Go(Action::Remove) if is_leaving(id) => RolloutState::Waiting,
            Decision::Go(_) | Decision::InSync => RolloutState::Released,
        });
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
    of_resources.chain(decisions.rollouts.iter().map(of_group)).fold(of_order, Ord::max)
}

pub fn of_group(rollout: &Rollout) -> RolloutState {
    let is_at_work = |seat: &Seat| seat.entry.since.is_some() && !rollout.tolerates(seat);
    match &rollout.gate {
        _ if rollout.stop.as_ref().is_some_and(Stop::is_pause) => RolloutState::Paused,
        _ if rollout.seats.is_empty() => RolloutState::Released,
        Gate::AwaitingApproval(_) => RolloutState::AwaitingApproval,
        Gate::Soaking(_) => RolloutState::Soaking,
        _ if rollout.change.is_some() || rollout.seats.iter().any(is_at_work) => {
            RolloutState::Waiting
        }
        _ => RolloutState::Released,
    }
}

/// A wait for a group is only `Waiting`, since the group itself tells the rest.
fn of_wait(reason: Reason) -> RolloutState {
    match reason {
        Reason::Suspended => RolloutState::Suspended,
        // Another step reports these, or nothing waits for them.
        Reason::EarlierStep | Reason::Obstructed(Obstacle::EarlierStep | Obstacle::Replay) => {
            RolloutState::Released
        }
        Reason::After(_)
        | Reason::UsedBy(_)
        | Reason::OldObject(_)
        | Reason::Unanswered
        | Reason::Unnoted
        | Reason::Uncomputed
        | Reason::Obstructed(Obstacle::Usages | Obstacle::Unadopted)
        | Reason::Unfetched
        | Reason::Replacement
        | Reason::Capacity(_)
        | Reason::Paused(_)
        | Reason::Stage(_)
        | Reason::Location(_)
        | Reason::Unrecorded
        | Reason::Unowned
        | Reason::ReconcilePaused => RolloutState::Waiting,
    }
}

/// The first token that anything waits for.
pub fn token<'o>(Outcome { decisions, .. }: &'o Outcome) -> Option<&'o str> {
    let of_stops = decisions.stops().filter_map(Stop::pending_token);
    of_stops.chain(decisions.rollouts.iter().filter_map(Rollout::token)).next()
}
