//! The gate of paced groups: creates and updates their members a few at a time.
//!
//! The same facts always pick the same members.

use std::collections::BTreeMap;

use super::{Change, Decision, Reason};
use crate::{
    assess::{Assessment, PacedGroup, Progress},
    common::{
        id::{GroupId, ResourceId},
        natural::natural_order,
    },
    fault::Fault,
    limits::Budget,
};

/// Where one paced group stands.
pub struct Rollout {
    pub group: GroupId,
    pub total: usize,
    pub updated: usize,
    /// The members that are at their revision, but not settled.
    pub settling: Vec<ResourceId>,
    /// The members whose revision goes out in this response, and has not been observed yet.
    pub sent: Vec<ResourceId>,
    pub failed: Vec<ResourceId>,
    /// The members that wait for their turn.
    pub queued: Vec<ResourceId>,
    /// Failures exceed the error budget.
    pub is_paused: bool,
    /// There is an error budget, so a failed member frees its slot.
    tolerates_failures: bool,
    free_slots: usize,
    /// The outdated members that have used up a slot.
    out_of_service: Vec<ResourceId>,
}

impl Rollout {
    pub fn new(group: &PacedGroup) -> Self {
        let at = |progress: Progress| -> Vec<ResourceId> {
            group.members.iter().filter(|member| member.1 == progress).map(|m| m.0).collect()
        };
        let (total, settling, failed) =
            (group.members.len(), at(Progress::Settling), at(Progress::Failed));
        let allowed = group.allowance.and_then(|allowance| allowance.failures(total));
        let is_paused = allowed.is_some_and(|allowed| failed.len() > allowed);
        let taken = settling.len() + if group.has_error_budget { 0 } else { failed.len() };
        let cap =
            group.allowance.filter(|_| !is_paused).map_or(0, |allowance| allowance.cap(total));
        Self {
            group: group.id,
            total,
            updated: at(Progress::Updated).len(),
            settling,
            sent: Vec::new(),
            failed,
            queued: Vec::new(),
            is_paused,
            tolerates_failures: group.has_error_budget,
            free_slots: cap.saturating_sub(taken),
            out_of_service: Vec::new(),
        }
    }

    pub fn in_flight(&self) -> usize {
        self.settling.len() + self.sent.len()
    }

    pub fn is_done(&self) -> bool {
        let tolerated = if self.tolerates_failures { self.failed.len() } else { 0 };
        !self.is_paused && self.updated + tolerated == self.total
    }

    /// Whether every member that uses a slot comes after `missing`, and so may need it to recover.
    /// `missing` must then be created over the cap, or they would wait for each other.
    fn is_stuck_behind(
        &self,
        missing: ResourceId,
        assessment: &Assessment,
        budget: &Budget,
    ) -> Result<bool, Fault> {
        let mut holders =
            self.settling.iter().chain(&self.failed).chain(&self.out_of_service).peekable();
        let is_held = holders.peek().is_some();
        for holder in holders {
            if !assessment.order.creation.precedes(missing, *holder, budget)? {
                return Ok(false);
            }
        }
        Ok(is_held)
    }
}

/// For each resource, whether a rollout has yet to finish with it.
pub fn rolling(assessment: &Assessment, rollouts: &[Rollout]) -> Vec<bool> {
    let mut rolling = vec![false; assessment.resources.len()];
    for (group, rollout) in assessment.groups.iter().zip(rollouts) {
        for &(id, progress) in &group.members {
            rolling[id] |= match progress {
                Progress::Updated => false,
                Progress::Failed => rollout.is_paused || !rollout.tolerates_failures,
                _ => true,
            };
        }
    }
    rolling
}

/// A member that needs an operation.
struct Candidate {
    id: ResourceId,
    urgency: Progress,
    /// Positions in the list of rollouts.
    rollouts: Vec<usize>,
}

/// Lets as many operations start as there are free slots, and holds back the rest.
pub fn gate(
    assessment: &Assessment,
    rollouts: &mut [Rollout],
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let resources = &assessment.resources;
    let mut candidates = BTreeMap::new();
    for (position, group) in assessment.groups.iter().enumerate() {
        for &(id, urgency) in group.members.iter().filter(|member| member.1 <= Progress::Due) {
            let candidate =
                candidates.entry(id).or_insert(Candidate { id, urgency, rollouts: Vec::new() });
            candidate.urgency = urgency.min(candidate.urgency);
            candidate.rollouts.push(position);
        }
    }
    let mut queue: Vec<Candidate> = candidates.into_values().collect();
    queue.sort_by(|a, b| {
        a.urgency
            .cmp(&b.urgency)
            .then_with(|| natural_order(&resources[a.id].key, &resources[b.id].key))
    });

    for Candidate { id, urgency, rollouts: own } in queue {
        let (facts, decision) = (&resources[id], &mut decisions[id]);
        if decision.reason().is_none() {
            let mut full = None;
            for &position in &own {
                let rollout = &rollouts[position];
                let has_room = rollout.free_slots > 0
                    || !facts.is_live && rollout.is_stuck_behind(id, assessment, budget)?;
                full = full.or((!has_room).then_some(position));
            }
            let change = Change::toward_wanted(facts);
            *decision = match full {
                Some(full) => Decision::Wait(change, Reason::Capacity(rollouts[full].group)),
                None => Decision::Go(change),
            };
        }
        let starts = decision.reason().is_none();
        for position in own {
            let rollout = &mut rollouts[position];
            // A member that is out of service uses up a slot, even if it is not updated now.
            if starts || urgency != Progress::Due {
                rollout.out_of_service.push(id);
                rollout.free_slots = rollout.free_slots.saturating_sub(1);
            }
            if starts { rollout.sent.push(id) } else { rollout.queued.push(id) }
        }
    }
    Ok(())
}
