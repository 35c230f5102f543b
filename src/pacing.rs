//! Creates and updates a group's members a few at a time.
//!
//! Nothing is remembered between calls. A member's revision annotation says what it was last sent,
//! and the same observed state always picks the same members.

mod allowance;
mod progress;

use std::collections::BTreeMap;

use self::{allowance::Allowance, progress::Progress};
use crate::{
    call::Call,
    common::natural::natural_order,
    fault::{Fault, quote, some_of},
    render::{
        revision,
        roster::{Body, Roster},
    },
    resend,
    sequence::Order,
    wire::{Document, Text},
};

/// Where one paced group stands.
#[derive(Default)]
pub struct Rollout {
    /// The group's position in the input.
    pub group: usize,
    pub total: usize,
    pub updated: usize,
    /// The slots that are at their revision, but not settled.
    pub settling: Vec<usize>,
    /// The slots whose revision goes out in this response, and has not been observed yet.
    pub sent: Vec<usize>,
    pub failed: Vec<usize>,
    /// The slots that wait for their turn.
    pub queued: Vec<usize>,
    /// Failures exceed the error budget.
    pub is_paused: bool,
    /// There is an error budget, so a failed member frees its slot.
    pub tolerates_failures: bool,
    free_slots: usize,
    /// The outdated members that have used up a slot.
    out_of_service: Vec<usize>,
}

impl Rollout {
    pub fn in_flight(&self) -> usize {
        self.settling.len() + self.sent.len()
    }

    /// Whether all that use up its slots come after this missing member, and so may need it to
    /// recover. It must then be created in any case, or they would wait for each other.
    fn is_stuck_behind(&self, missing: usize, order: &Order, call: &Call) -> Result<bool, Fault> {
        let mut holders =
            self.settling.iter().chain(&self.failed).chain(&self.out_of_service).peekable();
        let is_held = holders.peek().is_some();
        for holder in holders {
            if !order.creation.precedes(missing, *holder, call.budget)? {
                return Ok(false);
            }
        }
        Ok(is_held)
    }

    pub fn is_done(&self) -> bool {
        let tolerated = if self.tolerates_failures { self.failed.len() } else { 0 };
        !self.is_paused && self.updated + tolerated == self.total
    }
}

/// The rollouts before any operation is admitted.
pub struct Assessed {
    rollouts: Vec<Rollout>,
    /// For each slot that needs an operation, how urgently, and the rollouts that it is in.
    pending: BTreeMap<usize, (Progress, Vec<usize>)>,
}

/// Stamps each member with its revision, and finds out how far it is.
pub fn assess(call: &Call, roster: &mut Roster) -> Result<Assessed, Fault> {
    let mut assessed = Assessed { rollouts: Vec::new(), pending: BTreeMap::new() };
    let mut revisions: BTreeMap<usize, Option<Text>> = BTreeMap::new();
    for (position, group) in call.input.groups.iter().enumerate() {
        let Some(pacing) = &group.pacing else { continue };
        let allowance = Allowance::new(pacing, call);
        let mut rollout = Rollout {
            group: position,
            tolerates_failures: pacing.error_budget.is_some(),
            ..Rollout::default()
        };
        for &at in &roster.groups[position] {
            let slot = &mut roster.slots[at];
            if !slot.is_desired() || matches!(slot.body, Body::Retiring(_)) {
                continue;
            }
            call.budget.spend(100 + slot.observed.map_or(0, Document::wire_len) / 64)?;
            if let Err(fault) = &allowance {
                slot.fail(fault.clone(), false, call.budget)?;
            }
            let revision = match revisions.get(&at) {
                Some(known) => known.clone(),
                None => revision::stamp(slot, call)?,
            };
            let progress = progress::judge(slot, revision.as_ref(), pacing, call)
                .map_err(|fault| slot.fault(fault))?;
            revisions.insert(at, revision);
            rollout.total += 1;
            slot.rolling |= !matches!(progress, Progress::Updated | Progress::Failed);
            match progress {
                Progress::Updated => rollout.updated += 1,
                Progress::Settling => rollout.settling.push(at),
                Progress::Failed => rollout.failed.push(at),
                Progress::Down | Progress::Unsettled | Progress::Due => {
                    let (urgency, rollouts) =
                        assessed.pending.entry(at).or_insert((progress, Vec::new()));
                    *urgency = progress.min(*urgency);
                    rollouts.push(assessed.rollouts.len());
                }
            }
        }
        if let Ok(allowance) = allowance {
            allowance.apply(&mut rollout);
        }
        if rollout.is_paused || !rollout.tolerates_failures {
            rollout.failed.iter().for_each(|at| roster.slots[*at].rolling = true);
        }
        assessed.rollouts.push(rollout);
    }
    Ok(assessed)
}

/// Lets as many operations start as there are free slots, and holds back the rest.
pub fn admit(
    call: &mut Call,
    roster: &mut Roster,
    assessed: Assessed,
    order: &Order,
) -> Result<Vec<Rollout>, Fault> {
    let Assessed { mut rollouts, pending } = assessed;
    let mut queue = Vec::with_capacity(pending.len());
    for (at, (urgency, groups)) in pending {
        let slot = &roster.slots[at];
        let is_sendable = slot.hold.is_none() && matches!(slot.body, Body::Whole);
        // One that can't be held goes out in any case, so it must take its slot first.
        let is_holdable =
            !is_sendable || slot.observed.is_none_or(|live| resend::has_record(live, &call.xr));
        queue.push((is_holdable, urgency, at, is_sendable, groups));
    }
    queue.sort_by(|a, b| {
        (a.0, a.1)
            .cmp(&(b.0, b.1))
            .then_with(|| natural_order(&roster.slots[a.2].key, &roster.slots[b.2].key))
    });

    let mut unpaced = Vec::new();
    for (is_holdable, urgency, at, is_sendable, groups) in queue {
        let slot = &mut roster.slots[at];
        let is_missing = is_sendable && slot.observed.is_none();
        let mut has_room = true;
        for rollout in groups.iter().map(|group| &rollouts[*group]) {
            has_room &=
                rollout.free_slots > 0 || is_missing && rollout.is_stuck_behind(at, order, call)?;
        }
        let starts = is_sendable && (has_room || !resend::hold(call, slot)?);
        if !is_holdable && !has_room {
            unpaced.push(quote(&slot.key));
        }
        for group in groups {
            let rollout = &mut rollouts[group];
            // A member that is out of service uses up a slot, even if it is not updated now.
            if starts || urgency != Progress::Due {
                rollout.out_of_service.push(at);
                rollout.free_slots = rollout.free_slots.saturating_sub(1);
            }
            if starts { rollout.sent.push(at) } else { rollout.queued.push(at) }
        }
    }
    if !unpaced.is_empty() {
        call.warnings.insert(format!(
            "{} could not be held back and went out unpaced, having no managedFields entry of Crossplane's, \
             as after a restore or under render",
            some_of(unpaced, 5)
        ));
    }
    Ok(rollouts)
}
