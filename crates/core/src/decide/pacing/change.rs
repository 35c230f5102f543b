//! Which members are in the change, when its stages start again, and when it finishes.

use rollout_wire::short_hash;

use super::{Gate, Rollout, Seat};
use crate::{
    assess::{Controls, Tenancy},
    kube::ledger::{Change, Entry, Part},
    render::Allowance,
};

impl Seat {
    /// Whether it is wanted at another revision than the ledger has for it.
    fn is_retargeted(&self) -> bool {
        self.entry
            .goal()
            .zip(self.member.wanted.as_ref())
            .is_some_and(|(goal, wanted)| goal != wanted)
    }

    /// Whether it has a revision that nothing accounts for.
    fn has_strayed(&self) -> bool {
        let (live, entry) = (&self.member.live, &self.entry);
        live.is_some()
            && entry.base.is_some()
            && *live != entry.base
            && *live != entry.target
            && entry.since.is_none()
            && self.member.tenancy != Tenancy::Troubled
            && matches!(entry.part, Part::None | Part::Due)
    }

    /// Makes its wanted revision its target, and forgets how it did with the last one.
    fn retarget(&mut self) {
        let (member, base) = (&self.member, self.entry.base.clone());
        let is_away = base.is_some() && member.live.is_some() && member.live != base;
        self.entry = if member.wanted == base && !is_away {
            Entry { base, ..Entry::default() }
        } else {
            let is_touched =
                self.entry.part.is_touched() || is_away && member.tenancy != Tenancy::Troubled;
            let part = if is_touched { Part::Touched } else { Part::Due };
            Entry { base, target: member.wanted.clone(), part, ..Entry::default() }
        };
    }
}

impl Rollout {
    pub(super) fn follow_targets(&mut self, allowance: &Allowance, controls: &Controls, now: i64) {
        for seat in &mut self.seats {
            if seat.member.is_remarked && !seat.entry.part.is_touched() {
                seat.entry = Entry { base: seat.member.live.clone(), ..Entry::default() };
            }
            // It was written, and the ledger was not. A second update must wait for the ledger.
            self.has_permission &= !(seat.has_strayed() && seat.member.is_outdated());
        }
        let has_new_target = self.seats.iter().any(Seat::is_retargeted);
        if has_new_target {
            self.retarget_members(self.change.is_none() || self.has_gates_ahead(allowance));
        }
        for seat in &mut self.seats {
            let is_adopted = seat.entry.goal().is_none() && seat.member.tenancy != Tenancy::New;
            if is_adopted {
                seat.entry.base.clone_from(&seat.member.live);
            }
            if seat.is_retargeted() || seat.has_strayed() && seat.member.wanted.is_some() {
                seat.retarget();
            }
        }
        self.add_new_members();

        if (has_new_target || self.change.is_none())
            && self.seats.iter().any(|it| it.entry.target.is_some())
        {
            self.start_stages(controls, now);
        }
        let is_open = self.change.is_some();
        self.dropped.retain(|_, entry| is_open && entry.target.is_some());
    }

    fn retarget_members(&mut self, had_gates_ahead: bool) {
        let is_reverted = |seat: &Seat| {
            seat.entry.is_forward()
                && seat.entry.base.is_some()
                && seat.member.wanted == seat.entry.base
        };
        let has_reverted = self.seats.iter().any(is_reverted);
        for seat in &mut self.seats {
            if seat.is_retargeted() {
                seat.retarget();
            } else if matches!(seat.entry.part, Part::Trial | Part::Passed) {
                seat.entry.part = if had_gates_ahead { Part::Carried } else { Part::Aside };
            }
            seat.entry.failure = None;
        }
        self.dropped.clear();
        // The members that have joined during the change go back with the others.
        if has_reverted
            && !self.seats.iter().any(|it| it.entry.base.is_some() && it.entry.is_forward())
        {
            for seat in self
                .seats
                .iter_mut()
                .filter(|it| it.entry.base.is_none() && it.member.wanted.is_some())
            {
                seat.entry.base.clone_from(&seat.member.wanted);
                seat.retarget();
            }
        }
    }

    /// A new member is part of a change that goes forward. Otherwise its revision becomes its base.
    fn add_new_members(&mut self) {
        let entries = self.seats.iter().map(|seat| &seat.entry).chain(self.dropped.values());
        let is_forward = entries.into_iter().any(Entry::is_forward);
        for seat in self
            .seats
            .iter_mut()
            .filter(|it| it.entry.goal().is_none() && it.member.wanted.is_some())
        {
            if is_forward {
                seat.retarget();
                // Crossplane has put a new XR on the target, which therefore tries nothing.
                if seat.has_landed() {
                    seat.entry.part = Part::Excused;
                }
            } else if seat.member.live.is_some() {
                seat.entry.base.clone_from(&seat.member.wanted);
                seat.retarget();
            }
        }
    }

    fn start_stages(&mut self, controls: &Controls, now: i64) {
        self.starts = self.starts.wrapping_add(1);
        let start = format!("{} {now}", self.starts);
        let mut parts = vec![&*controls.salt, &start];
        let mut size = 0;
        for Seat { member, entry, .. } in self.seats.iter().filter(|it| it.entry.target.is_some()) {
            parts.push(&member.key);
            parts.extend([&entry.base, &entry.target].map(|it| it.as_deref().unwrap_or_default()));
            size += usize::from(
                entry.is_forward() && (entry.part.is_due() || entry.part == Part::Trial),
            );
        }
        self.change =
            Some(Change { id: short_hash(&parts, 16), started: now, size, ..Change::default() });
    }

    pub(super) fn try_to_finish(&mut self) {
        let is_through = |seat: &Seat| match seat.entry.part {
            Part::None => true,
            Part::Due | Part::Touched => false,
            Part::Excused => !seat.is_flying(),
            _ => seat.has_settled() || self.tolerates(seat),
        };
        if self.change.is_none()
            || self.seats.is_empty()
            || self.gate != Gate::Passed
            || self.is_paused
            || !self.seats.iter().all(is_through)
        {
            return;
        }
        for Seat { entry, .. } in self.seats.iter_mut().filter(|it| it.entry.target.is_some()) {
            if entry.part == Part::Excused {
                (entry.since, entry.stopped, entry.failure) = (None, None, None);
            }
            (entry.base, entry.part) = (entry.target.take(), Part::None);
        }
        (self.change, self.dropped) = (None, std::collections::BTreeMap::new());
        self.dropped_failures.clear();
    }
}
