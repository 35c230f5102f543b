//! Lists the tokens that would have an effect now.

use super::Outcome;
use crate::{
    assess::{PacedGroup, protection::Need},
    common::id::ResourceId,
    decide::{Gate, Reason, Rollout, Stop},
    kube::offer::{Offer, Purpose},
};

/// The most urgent comes first.
pub fn all(Outcome { roster, assessment, decisions, .. }: &Outcome) -> Vec<Offer> {
    let consent = decisions.consent.iter().filter(|it| !it.is_given).map(|consent| {
        let losses = assessment.protection.losses.iter().filter(|loss| loss.need == Need::Token);
        Offer::new(&consent.token, Purpose::LoseData, losses.map(|loss| &roster[loss.id].key))
    });
    let waiver = decisions.waiver.iter().filter(|it| !it.is_given).map(|waiver| {
        let held = ResourceId::each(&decisions.resources)
            .filter(|(_, it)| it.reason() == Some(Reason::Postponed));
        Offer::new(&waiver.token, Purpose::SkipWindows, held.map(|(id, _)| &roster[id].key))
    });
    let of_groups = |offer: fn(&PacedGroup, &Rollout) -> Option<Offer>| {
        assessment.groups.iter().zip(&decisions.rollouts).filter_map(move |(group, rollout)| {
            Some(Offer { group: Some(group.ledger_name.clone()), ..offer(group, rollout)? })
        })
    };
    consent
        .chain(of_groups(|_, rollout| of_stop(rollout.stop.as_ref()?)))
        .chain(decisions.stop.iter().filter_map(of_stop))
        .chain(of_groups(|_, rollout| of_gate(rollout)))
        .chain(of_groups(of_unstarted_checks))
        .chain(waiver)
        .chain(of_groups(for_an_emergency))
        .collect()
}

fn of_stop(stop: &Stop) -> Option<Offer> {
    let keys = stop.members.iter().map(|(key, _)| key);
    Some(Offer::new(stop.pending_token()?, Purpose::AcceptFailures, keys))
}

fn of_gate(rollout: &Rollout) -> Option<Offer> {
    match &rollout.gate {
        _ if rollout.stop.is_some() => None,
        Gate::AwaitingApproval(token) => {
            let tried = rollout.seats.iter().filter(|seat| seat.entry.part.is_on_trial());
            Some(Offer::new(token, Purpose::ApproveStage, tried.map(|seat| &seat.member.key)))
        }
        Gate::CheckFailed(token) => {
            let failed =
                rollout.change.iter().flat_map(|it| &it.checks).filter(|(_, run)| run.has_failed());
            Some(Offer::new(token, Purpose::AcceptChecks, failed.map(|(name, _)| name)))
        }
        _ => None,
    }
}

fn of_unstarted_checks(group: &PacedGroup, rollout: &Rollout) -> Option<Offer> {
    let runs = rollout.change.iter().flat_map(|it| &it.checks);
    let names = runs.filter(|(_, run)| run.never_started()).map(|(name, _)| name);
    Some(Offer::new(&rollout.retry_token(group)?, Purpose::RetryChecks, names))
}

fn for_an_emergency(group: &PacedGroup, rollout: &Rollout) -> Option<Offer> {
    let token = rollout.emergency_token(group).filter(|_| rollout.stage_number().is_some())?;
    Some(Offer::new(&token, Purpose::SkipGates, []))
}
