//! What a replacement waits for, besides all that an update and a creation do.

use std::collections::BTreeSet;

use rollout_base::{fault::Fault, limits::Budget};
use rollout_wire::Text;

use super::{Action, Decision, Reason, Rollout};
use crate::{
    assess::{Assessment, Controls, Facts, Obstacle, Replacement, Tracked, Want, removal::Removal},
    common::id::ResourceId,
    kube::ledger::Ledger,
};

pub fn propose(facts: &Facts, replacement: &Replacement, controls: &Controls) -> Decision {
    let is_accepted = controls.accepted.get(&facts.key) == Some(&facts.live_revision());
    match replacement {
        Replacement { is_paused: true, .. } => {
            Decision::Wait(Action::Replace, Reason::ReconcilePaused)
        }
        Replacement { is_used_by_others: true, .. } => {
            Decision::Wait(Action::Replace, Reason::Obstructed(Obstacle::ForeignUsage))
        }
        Replacement { runs_until: Some(_), .. } if !is_accepted => {
            Decision::Wait(Action::Replace, Reason::Running)
        }
        _ => Decision::Go(Action::Replace),
    }
}

/// The missing resources that a replacement has deleted. Each is an outage, which nothing may prolong
/// that waits for a person. A Job is none.
pub fn unfinished(
    assessment: &Assessment,
    ledger: &Ledger,
    rollouts: &[Rollout],
) -> Vec<ResourceId> {
    let seats = rollouts.iter().flat_map(|it| &it.seats).filter(|seat| seat.is_half_replaced());
    let paced: BTreeSet<ResourceId> = seats.map(|seat| seat.member.id).collect();
    let is_unfinished = |(id, facts): &(ResourceId, &Facts)| {
        (paced.contains(id) || ledger.replacing.contains(&facts.key))
            && facts.is_wanted()
            && !facts.is_live
            && !facts.is_rerun
    };
    ResourceId::each(&assessment.resources).filter(is_unfinished).map(|(id, _)| id).collect()
}

/// What the next ledger must note of those outside the paced groups.
pub fn to_note(
    resources: &[Facts],
    rollouts: &[Rollout],
    unfinished: &[ResourceId],
    decisions: &[Decision],
) -> BTreeSet<Text> {
    let going = ResourceId::each(decisions).filter(|(_, it)| **it == Decision::Go(Action::Replace));
    let mut ids: BTreeSet<ResourceId> =
        going.map(|(id, _)| id).chain(unfinished.to_vec()).collect();
    for seat in rollouts.iter().flat_map(|it| &it.seats) {
        ids.remove(&seat.member.id);
    }
    let noted = ids.into_iter().map(|id| &resources[id]).filter(|facts| !facts.is_rerun);
    noted.map(|facts| facts.key.clone()).collect()
}

/// A missing Job is part of the release that comes after it, and so waits while that is suspended.
pub fn hold_early_runs(
    assessment: &Assessment,
    returning: &[ResourceId],
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let is_missing_job = |facts: &Facts| facts.is_rerun && !facts.is_live;
    if !assessment.resources.iter().any(is_missing_job) {
        return Ok(());
    }
    let backward = assessment.order.of_updates().graph.reversed();
    for reason in [Reason::Suspended, Reason::Postponed] {
        budget.spend(backward.len())?;
        let is_held = |it: &Decision| it.reason() == Some(reason) && it.action() != Action::Remove;
        let held = decisions.iter().enumerate().filter(|(_, it)| is_held(it));
        let is_before = backward.reach(held.map(|(at, _)| at).collect::<Vec<_>>());
        for (id, facts) in ResourceId::each(&assessment.resources) {
            if is_missing_job(facts) && is_before[id] && returning.binary_search(&id).is_err() {
                decisions[id].hold(reason);
            }
        }
    }
    Ok(())
}

/// Without our labels nothing would see the old object terminate, and without its owner
/// Crossplane would not delete it.
pub fn gate(removal: &Removal, decisions: &mut [Decision]) {
    let going = decisions.iter_mut().zip(&removal.nodes);
    for (decision, node) in going.filter(|(it, _)| **it == Decision::Go(Action::Replace)) {
        if node.is_unadopted {
            decision.hold(Reason::Obstructed(Obstacle::Unadopted));
        } else if node.is_unnoted {
            decision.hold(Reason::Unnoted);
        }
    }
}

/// A pipeline may compose a resource only while another is live or ready. So nothing leaves until
/// each object that `replace` matches has settled once, but for what stands in the way of a new one.
pub fn keep_bystanders(assessment: &Assessment, decisions: &mut [Decision]) {
    let Assessment { resources, controls, .. } = assessment;
    let is_new = |it: &Tracked| {
        !it.health.has_arrived() && it.record.as_ref().is_some_and(|it| it.base.is_none())
    };
    let is_awaited = |facts: &Facts| {
        facts.is_replaceable
            && matches!(facts.want, Want::Body)
            && (!facts.is_live || facts.tracked.as_deref().is_some_and(is_new))
            && !controls.accepts(facts)
    };
    if !resources.iter().any(is_awaited) {
        return;
    }
    let namesakes: BTreeSet<ResourceId> = resources.iter().filter_map(|it| it.namesake).collect();
    for (id, facts) in ResourceId::each(resources) {
        if facts.is_bystander
            && decisions[id].action() == Action::Remove
            && !namesakes.contains(&id)
        {
            decisions[id].hold(Reason::BesideReplacement);
        }
    }
}

/// Its Usages are away while it has its turn, and it follows when they are gone. It keeps its slot.
pub fn release_usages(resources: &[Facts], decisions: &mut [Decision]) {
    for (id, facts) in ResourceId::each(resources) {
        let Some(replacement) = &facts.replacement else { continue };
        if !replacement.unapplied.is_empty() {
            decisions[id].hold(Reason::Obstructed(Obstacle::Unapplied));
        }
        if decisions[id] != Decision::Go(Action::Replace) {
            continue;
        }
        for (usage, replays) in replacement.usages.iter().copied() {
            decisions[usage] = if replays {
                Decision::Wait(Action::Remove, Reason::Obstructed(Obstacle::Replay))
            } else {
                Decision::Go(Action::Remove)
            };
        }
        if replacement.is_used {
            decisions[id].hold(Reason::Obstructed(Obstacle::Usages));
        }
    }
}
