//! What a replacement waits for, besides all that an update and a creation do.

use std::collections::BTreeSet;

use super::{Action, Decision, Reason};
use crate::{
    assess::{Assessment, Controls, Facts, Obstacle, Replacement, Tracked, Want, removal::Removal},
    common::id::ResourceId,
};

pub fn propose(facts: &Facts, replacement: &Replacement, controls: &Controls) -> Decision {
    let is_accepted = controls.accepted.get(&facts.key) == Some(&facts.live_revision());
    match replacement {
        Replacement { is_paused: true, .. } => {
            Decision::Wait(Action::Replace, Reason::ReconcilePaused)
        }
        Replacement { runs_until: Some(_), .. } if !is_accepted => {
            Decision::Wait(Action::Replace, Reason::Running)
        }
        _ => Decision::Go(Action::Replace),
    }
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

/// Once its turn has come its Usages go, and it follows when they are gone. It keeps its slot.
pub fn release_usages(resources: &[Facts], decisions: &mut [Decision]) {
    for (id, facts) in ResourceId::each(resources) {
        let Some(replacement) = &facts.replacement else { continue };
        let has_turn = decisions[id] == Decision::Go(Action::Replace);
        for (usage, replays) in replacement.usages.iter().copied() {
            if has_turn && replays {
                decisions[usage] =
                    Decision::Wait(Action::Remove, Reason::Obstructed(Obstacle::Replay));
            } else if has_turn || !resources[usage].is_live {
                decisions[usage] = Decision::Go(Action::Remove);
            }
        }
        if has_turn && !replacement.unapplied.is_empty() {
            decisions[id].hold(Reason::Obstructed(Obstacle::Unapplied));
        } else if replacement.is_used {
            decisions[id].hold(Reason::Obstructed(Obstacle::Usages));
        }
    }
}
