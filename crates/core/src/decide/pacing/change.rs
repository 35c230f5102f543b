//! Which members are in the change, when its stages start again, and when it finishes.

use rollout_wire::short_hash;

use super::{Gate, Rollout, Seat, Terms};
use crate::{
    assess::Tenancy,
    kube::ledger::{Change, Entry, Part},
};

impl Seat {
    /// Whether it is wanted at another revision than the ledger has for it.
    fn is_retargeted(&self) -> bool {
        let (goal, wanted) = (self.entry.goal(), self.member.wanted.as_ref());
        goal.is_some() && wanted.is_some() && goal != wanted
    }

    fn is_away_from_base(&self) -> bool {
        self.entry.base.is_some()
            && self.member.live.is_some()
            && self.member.live != self.entry.base
    }

    /// Whether it has a revision that nothing accounts for.
    fn has_strayed(&self) -> bool {
        let is_idle =
            matches!(self.entry.part, Part::None | Part::Due) && self.entry.since.is_none();
        let is_troubled = self.member.tenancy == Tenancy::Troubled;
        is_idle && !is_troubled && self.is_away_from_base() && self.member.live != self.entry.target
    }

    /// Makes its wanted revision its target, and forgets how it did with the last one.
    fn retarget(&mut self) {
        let (member, base) = (&self.member, self.entry.base.clone());
        let (is_away, replacing) = (self.is_away_from_base(), self.is_half_replaced());
        self.entry = if member.wanted == base && !is_away {
            Entry { base, replacing, ..Entry::default() }
        } else {
            let is_touched =
                self.entry.part.is_touched() || is_away && member.tenancy != Tenancy::Troubled;
            let part = if is_touched { Part::Touched } else { Part::Due };
            Entry { base, target: member.wanted.clone(), part, replacing, ..Entry::default() }
        };
    }

    fn rebase(&mut self) {
        if self.member.wanted.is_some() {
            self.entry.base.clone_from(&self.member.wanted);
            self.retarget();
        }
    }
}

impl Rollout {
    pub(super) fn follow_targets(&mut self, terms: &Terms) {
        for seat in &mut self.seats {
            // New marks can land in a reconcile that fails before it has written the ledger.
            let was_remarked = seat.member.has_no_record && seat.has_strayed();
            if was_remarked || seat.member.is_remarked && !seat.entry.part.is_touched() {
                seat.entry = Entry { base: seat.member.live.clone(), ..Entry::default() };
            }
            // It was written, and the ledger was not. A second update must wait for the ledger.
            self.has_permission &= !(seat.has_strayed() && seat.member.is_outdated());
        }
        let has_new_target = self.seats.iter().any(Seat::is_retargeted);
        if has_new_target {
            self.finish_without_shut_out(terms);
            self.retarget_members(self.has_gates_ahead(terms.allowance));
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
            self.start_stages(terms);
        }
        let is_open = self.change.is_some();
        self.dropped.retain(|_, entry| is_open && entry.target.is_some());
        // A dropped member has given its room to the next, and needs new room if it comes back.
        for entry in self.dropped.values_mut().filter(|it| it.failure.is_none()) {
            entry.land();
            (entry.part, entry.dropped) = (Part::Due, true);
        }
    }

    /// A change that waits for nothing but some XRs' windows has finished for the others by the time
    /// the next one comes. Otherwise one XR could keep every base, and so every rollback, years old.
    fn finish_without_shut_out(&mut self, terms: &Terms) {
        let is_left = |seat: &Seat| seat.entry.part.is_due() && seat.member.is_shut_out;
        let is_through = |seat: &Seat| !seat.entry.part.is_due() && seat.entry.since.is_none();
        let is_reverted = |it: &Seat| it.entry.is_forward() && it.member.wanted == it.entry.base;
        if self.seats.iter().any(is_left)
            && self.seats.iter().all(|it| (is_left(it) || is_through(it)) && !is_reverted(it))
            && !self.has_gates_ahead(terms.allowance)
        {
            for seat in self.seats.iter_mut().filter(|it| is_through(it)) {
                seat.entry = Entry { base: seat.entry.goal().cloned(), ..Entry::default() };
            }
        }
    }

    fn retarget_members(&mut self, had_gates_ahead: bool) {
        let leaves_base = |seat: &Seat| seat.entry.base.is_some() && seat.entry.is_forward();
        let has_reverted =
            self.seats.iter().any(|it| leaves_base(it) && it.member.wanted == it.entry.base);
        for seat in &mut self.seats {
            if seat.is_retargeted() {
                seat.retarget();
            } else if seat.entry.part.is_staged() {
                seat.entry.part = if had_gates_ahead { Part::Carried } else { Part::Aside };
            }
            seat.entry.failure = None;
        }
        self.dropped.clear();
        self.change.iter_mut().for_each(|change| change.checks.clear());
        // The members that have joined during the change go back with the others.
        if has_reverted && !self.seats.iter().any(leaves_base) {
            self.seats.iter_mut().filter(|it| it.entry.base.is_none()).for_each(Seat::rebase);
        }
    }

    /// A new member is part of a change that goes forward. Otherwise its revision becomes its base.
    fn add_new_members(&mut self) {
        let mut entries = self.seats.iter().map(|seat| &seat.entry).chain(self.dropped.values());
        let is_forward = entries.any(Entry::is_forward);
        for seat in self.seats.iter_mut().filter(|it| it.entry.goal().is_none()) {
            if is_forward {
                seat.retarget();
                // Crossplane has put a new XR on the target, which therefore tries nothing.
                if seat.has_landed() {
                    seat.entry.part = Part::Excused;
                }
            } else if seat.member.live.is_some() {
                seat.rebase();
            }
        }
    }

    fn start_stages(&mut self, &Terms { controls, now, .. }: &Terms) {
        self.starts = self.starts.wrapping_add(1);
        let start = format!("{} {now}", self.starts);
        let mut parts = vec![&*controls.salt, &start];
        let mut size = 0;
        for Seat { member, entry, .. } in self.seats.iter().filter(|it| it.entry.target.is_some()) {
            parts.push(&member.key);
            parts.extend([&entry.base, &entry.target].map(|it| it.as_deref().unwrap_or_default()));
            size += usize::from(entry.awaits_stage() || entry.part == Part::Trial);
        }
        self.change =
            Some(Change { id: short_hash(&parts, 16), started: now, size, ..Change::default() });
    }

    pub(super) fn try_to_finish(&mut self) {
        // An XR that nothing will let in keeps the change open for itself alone. Otherwise a failure
        // months later would roll all the others back.
        let is_left = |seat: &Seat| seat.entry.awaits_stage() && seat.member.has_no_opening;
        let is_through = |seat: &Seat| match seat.entry.part {
            Part::None => true,
            Part::Due | Part::Touched => is_left(seat),
            Part::Excused => !seat.is_flying(),
            _ => seat.has_settled() || self.tolerates(seat),
        };
        let is_over = self.gate == Gate::Passed && !self.is_paused && !self.seats.is_empty();
        if !is_over || !self.seats.iter().all(is_through) {
            return;
        }
        let finished = self.seats.iter_mut().filter(|it| it.entry.target.is_some() && !is_left(it));
        for Seat { entry, .. } in finished {
            if entry.part == Part::Excused {
                entry.land();
            }
            (entry.base, entry.part) = (entry.target.take(), Part::None);
        }
        if !self.seats.iter().any(is_left) {
            self.change = None;
        }
        self.dropped.clear();
        self.dropped_failures.clear();
    }
}
