//! How much room one paced group has, as its members start.
//!
//! Take a cap of 2, with one member in flight and one that is down. A healthy member must wait, since
//! both count against it. The one that is down may start, since only the first counts against that.

use std::collections::BTreeSet;

use rollout_base::fault::Fault;
use rollout_wire::Text;

use super::{Gate, Rollout, Seat};
use crate::{
    assess::Tenancy,
    common::id::ResourceId,
    decide::{Decision, Reason},
    kube::ledger::Part,
};

/// Whether the rules put one resource before another.
pub type Precedes<'a> = &'a dyn Fn(ResourceId, ResourceId) -> Result<bool, Fault>;

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Slots {
    cap: usize,
    /// They count against every start. So does a failure that is not tolerated.
    flying: BTreeSet<ResourceId>,
    /// Those of them whose update the API server refuses. They don't count against a creation.
    refused: BTreeSet<ResourceId>,
    /// They are on their way to an earlier target, and count against all but each other.
    lingering: BTreeSet<ResourceId>,
    /// They count against a healthy member.
    down: BTreeSet<ResourceId>,
    /// They use up the error budget.
    failed: BTreeSet<ResourceId>,
    /// The change has taken them down, so the stage keeps room for them.
    reserved: BTreeSet<ResourceId>,
    room: usize,
    /// Where the change is at work.
    locations: BTreeSet<Text>,
    /// Where it goes on, between two batches.
    begun: Option<Text>,
    /// The target has worked for some member, and none but troubled XRs wait.
    takes_troubled: bool,
    /// Some member is in flight, with its deadline running. Its end may free a slot.
    is_at_work: bool,
    is_full: bool,
    lacks_room: bool,
    lacks_proof: bool,
}

impl Seat {
    pub(super) fn is_down(&self) -> bool {
        self.member.health.is_down() || self.member.live.is_none() && self.entry.base.is_some()
    }

    /// Whether it keeps its place in the cap. A missing member asks for that in each call, since
    /// another may have taken it while it was being deleted.
    pub(super) fn has_slot(&self) -> bool {
        self.has_failed()
            || self.is_flying() && self.member.live.is_some()
            || self.is_half_replaced()
    }

    /// Whether its health tells if the target works.
    pub(super) fn is_witness(&self) -> bool {
        matches!(self.entry.part, Part::Trial | Part::Passed | Part::Carried) && !self.is_accepted
    }

    /// Whether the change has touched it, and it has not been healthy since.
    pub(super) fn is_hurt(&self) -> bool {
        self.entry.part == Part::Touched && (self.is_down() || self.member.live.is_none())
    }
}

impl Slots {
    pub fn new(rollout: &Rollout, cap: usize, decisions: &[Decision], has_refusals: bool) -> Self {
        let can_start =
            |seat: &&Seat| seat.needs_room() && decisions[seat.member.id].reason().is_none();
        let mut slots = Self {
            cap,
            room: match rollout.gate {
                Gate::Open { room, .. } => room,
                Gate::Passed => usize::MAX,
                _ => 0,
            },
            failed: rollout.counted_failures().map(|seat| seat.member.id).collect(),
            takes_troubled: rollout.gate == Gate::Passed
                && rollout.seats.iter().any(|seat| seat.is_witness() && seat.has_settled())
                && !rollout.seats.iter().any(|seat| can_start(&seat)),
            lacks_proof: rollout.gate == Gate::Unproven,
            ..Self::default()
        };
        for seat in rollout.seats.iter().filter(|seat| !rollout.tolerates(seat)) {
            let Seat { member, entry, .. } = seat;
            slots.is_at_work |= seat.is_flying() && entry.stopped.is_none();
            slots.reserved.extend((seat.is_hurt() && seat.needs_room()).then_some(member.id));
            let is_uncounted = entry.since.is_none()
                && (seat.is_hurt()
                    || member.is_reconcile_paused
                    || member.tenancy == Tenancy::Troubled);
            if member.is_terminating || is_uncounted {
                continue;
            }
            if entry.since.is_some() {
                slots.flying.extend(seat.has_slot().then_some(member.id));
                slots.refused.extend((has_refusals && member.is_outdated()).then_some(member.id));
                slots.locations.extend(member.location.clone().filter(|_| entry.is_forward()));
            } else if member.health.is_in_flight() {
                slots.lingering.insert(member.id);
            } else if member.health.is_down() {
                slots.down.insert(member.id);
            }
        }
        if slots.locations.is_empty() {
            let begun = rollout.seats.iter().filter(|seat| seat.entry.part.is_staged());
            let begun: BTreeSet<_> = begun.filter_map(|it| it.member.location.as_ref()).collect();
            let left =
                rollout.seats.iter().filter(can_start).filter_map(|it| it.member.location.as_ref());
            slots.begun = left.filter(|location| begun.contains(location)).min().cloned();
        }
        slots
    }

    /// Why the member can't start now, if it can't. With `skips_gates`, a rollback waits for it.
    /// Two groups could each insist on another location to go on in, so only one `chooses` that.
    pub fn refusal(
        &mut self,
        rollout: &Rollout,
        seat: &Seat,
        (skips_gates, chooses): (bool, bool),
        precedes: Precedes,
    ) -> Result<Option<Reason>, Fault> {
        let (Seat { member, entry, .. }, group) = (seat, rollout.group);
        let is_staged = entry.awaits_stage() && !skips_gates;
        let is_paused = rollout.is_paused && rollout.has_budget_for(seat);
        let is_creation = member.live.is_none();
        let is_lingering = self.lingering.contains(&member.id);
        let is_healthy = !is_creation && !is_lingering && !member.health.is_down();
        let counted =
            [(&self.flying, true), (&self.lingering, !is_lingering), (&self.down, is_healthy)];
        let counted = || counted.iter().filter(|(_, counts)| *counts).map(|(members, _)| *members);
        let taken = counted().map(BTreeSet::len).sum::<usize>()
            - if is_creation { self.refused.len() } else { 0 };
        let is_full = taken >= self.cap;
        if is_paused || is_full {
            // Members that come after this one may need its update to recover.
            let failed = self.failed.iter().filter(|_| is_paused);
            let in_the_way = counted().flatten().filter(|_| is_full).chain(failed);
            let first_other =
                in_the_way.map(|it| precedes(member.id, *it)).find(|it| *it != Ok(true));
            let is_before_all = first_other.transpose()?.is_none();
            if !is_before_all || is_paused && !rollout.dropped_failures.is_empty() {
                self.is_full |= is_full;
                let reason = if is_paused { Reason::Paused } else { Reason::Capacity };
                return Ok(Some(reason(group)));
            }
        }
        if !is_staged {
            return Ok(None);
        }
        if member.tenancy == Tenancy::Troubled && !self.takes_troubled {
            self.lacks_proof = true;
            return Ok(Some(Reason::Stage(group)));
        }
        let only_touched = matches!(rollout.gate, Gate::Open { only_touched: true, .. });
        if self.room == 0 || only_touched && entry.part != Part::Touched {
            return Ok(Some(Reason::Stage(group)));
        }
        if !seat.is_hurt() && self.room <= self.reserved.len() {
            let mut kept = 0;
            for other in &self.reserved {
                kept += usize::from(!precedes(member.id, *other)?);
            }
            if self.room <= kept {
                self.lacks_room = true;
                return Ok(Some(Reason::Stage(group)));
            }
        }
        let mut at_work = self.locations.iter().chain(self.begun.as_ref().filter(|_| chooses));
        let is_elsewhere = |here: &Text| at_work.any(|there| there != here);
        Ok(member.location.as_ref().is_some_and(is_elsewhere).then_some(Reason::Location(group)))
    }

    pub fn take(&mut self, seat: &Seat) {
        let id = seat.member.id;
        for members in [&mut self.lingering, &mut self.down, &mut self.reserved] {
            members.remove(&id);
        }
        self.flying.insert(id);
        self.is_at_work = true;
        if seat.entry.awaits_stage() {
            self.room = self.room.saturating_sub(1);
            self.locations.extend(seat.member.location.clone());
            self.begun = None;
        }
    }

    /// Whether the member is one of those that nothing but a person or a recovery will get past.
    pub fn is_in_the_way(&self, rollout: &Rollout, seat: &Seat) -> bool {
        let id = &seat.member.id;
        let fills_cap =
            || [&self.flying, &self.lingering, &self.down].iter().any(|it| it.contains(id));
        let is_unfinished = (seat.entry.stopped.is_some()
            || rollout.change.is_none() && seat.has_failed())
            && !rollout.tolerates(seat);
        (rollout.is_paused || self.lacks_proof && !self.is_at_work) && self.failed.contains(id)
            || !self.is_at_work
                && (is_unfinished
                    || self.is_full && fills_cap()
                    || self.lacks_room && self.reserved.contains(id))
    }
}
