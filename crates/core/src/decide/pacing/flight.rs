//! Which members are in flight, which have failed, and whether that is over the error budget.

use rollout_wire::Text;

use super::{Rollout, Seat, Terms};
use crate::{
    assess::Health,
    kube::ledger::{Entry, FailureCause, Part},
};

impl Rollout {
    pub(super) fn follow_flights(&mut self, &Terms { allowance, controls, now, .. }: &Terms) {
        let accepted = &controls.accepted;
        self.has_written_budget = allowance.has_written_budget();
        let mut deadlines = Vec::new();
        for seat in &mut self.seats {
            seat.follow_health(now);

            seat.is_accepted = !seat.is_healthy()
                && accepted.get(&seat.member.key).is_some_and(|it| *it == seat.tried_revision());
            if !seat.is_accepted {
                deadlines.extend(seat.follow_clock(allowance.deadline, now));
            }
        }
        self.next_deadline = deadlines.into_iter().min();

        let stands = |(key, entry): &(&Text, &Entry)| {
            entry.failure.is_some()
                && entry.part != Part::Excused
                && accepted.get(*key) != entry.goal()
        };
        self.dropped_failures =
            self.dropped.iter().filter(stands).map(|(key, _)| key.clone()).collect();
        let failures = self.counted_failures().count() + self.dropped_failures.len();
        let size = self.seats.len();
        self.is_paused = failures > if size == 0 { 0 } else { allowance.failures(size) };
    }

    /// The members that use up the error budget.
    pub(super) fn counted_failures(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| {
            seat.has_failed()
                && !seat.is_accepted
                && seat.entry.part != Part::Excused
                && self.has_budget_for(seat)
        })
    }
}

impl Seat {
    fn follow_health(&mut self, now: i64) {
        // It keeps its slot even if its target has changed since.
        if self.is_half_replaced() {
            self.admit(true, now);
        }
        if !self.has_landed() {
            return;
        }
        // Crossplane applies in a random order, and may stop before it gets to the ledger.
        if self.entry.part.is_due() {
            self.admit(true, now);
            self.is_unrecorded = true;
        }
        let (health, entry) = (self.member.health, &mut self.entry);
        if self.member.is_no_evidence && entry.part.is_on_trial() {
            entry.part = Part::Aside;
        }
        if health == Health::Settled && !self.is_unrecorded {
            entry.land();
        } else if entry.part.is_touched() || !health.has_arrived() {
            entry.since.get_or_insert(now);
        }
        if entry.since.is_some() && health.is_failure() {
            entry.failure.get_or_insert(FailureCause::Reported);
        }
    }

    /// Returns the end of its deadline, if that is still to come.
    fn follow_clock(&mut self, deadline: i64, now: i64) -> Option<i64> {
        let is_stopped = self.member.is_at_own_gate && self.has_landed();
        let entry = &mut self.entry;
        let since = entry.since.as_mut().filter(|_| entry.failure.is_none())?;
        if is_stopped {
            entry.stopped.get_or_insert(now);
            return None;
        }
        if let Some(stopped) = entry.stopped.take() {
            *since = since.saturating_add(now.saturating_sub(stopped));
        }
        let end = Some(since.saturating_add(deadline)).filter(|end| *end > now);
        entry.failure = end.is_none().then_some(FailureCause::Deadline);
        end
    }
}
