//! Which stage a change is in, and what keeps it from the next.
//!
//! With stages of 1 and 50%, and 5 members, the first stage admits one, the second two more, and the
//! other two follow once the gate is [`Gate::Passed`].

use rollout_base::limits;

use super::{Rollout, Seat, Terms};
use crate::{
    assess::{PacedGroup, Tenancy},
    common::natural::natural_order,
    decide::stops::token,
    kube::ledger::{Change, Part, PassedGate},
    render::Allowance,
};

#[derive(Debug, Default, PartialEq, Eq)]
pub enum Gate {
    /// The stage takes `room` more members. While others are carried, it takes only touched ones.
    Open { room: usize, only_touched: bool },
    /// Not every member on trial is healthy or tolerated, or has been looked at.
    #[default]
    Settling,
    /// Every member on trial has failed within the budget.
    Unproven,
    /// Until this time.
    Soaking(i64),
    /// Its checks have yet to pass.
    Checking,
    /// A check has failed, and the annotation lacks this token.
    CheckFailed(String),
    /// The annotation lacks this token.
    AwaitingApproval(String),
    /// It has just been passed, and opens once the ledger shows that.
    Recording,
    /// The stages are over, or there are none.
    Passed,
}

/// The stages that no passed gate covers, each with its position and what it asks for.
fn ahead(allowance: &Allowance, change: &Change) -> Vec<(usize, PassedGate)> {
    let asked = allowance.stages.iter().map(|stage| stage.gate(change.size)).enumerate();
    asked
        .filter(|(_, asked)| !change.forced && !change.passed.iter().any(|it| it.covers(asked)))
        .collect()
}

impl Seat {
    /// Whether it waits for room in a stage. A troubled XR waits for the end of the stages instead.
    pub(super) fn needs_room(&self) -> bool {
        self.entry.awaits_stage() && self.member.tenancy != Tenancy::Troubled
    }
}

impl Rollout {
    pub(super) fn has_gates_ahead(&self, allowance: &Allowance) -> bool {
        self.change.as_ref().is_none_or(|change| !ahead(allowance, change).is_empty())
    }

    /// The token that lets the change past all its remaining gates.
    pub fn emergency_token(&self, group: &PacedGroup) -> Option<String> {
        self.change.as_ref().map(|change| token(&group.name, "all", &[&change.id]))
    }

    pub(super) fn find_gate(&mut self, terms: &Terms) {
        self.choose_stand_in();
        (self.stage, self.gate) = (terms.allowance.stages.len(), Gate::Passed);
        let is_forced = self.emergency_token(terms.group).is_some_and(|it| terms.controls.has(&it));
        let Some(mut change) = self.change.take() else { return };
        let next = ahead(terms.allowance, &change).into_iter().min_by_key(|(_, it)| it.members);
        if let Some((stage, mut asked)) = next {
            if self.parts().any(|part| part == Part::Carried) {
                asked.checks = terms.allowance.timeouts.keys().cloned().collect();
            }
            let failure = self.follow_checks(terms, &mut change, &asked.checks);
            if failure.is_some() || self.seats.iter().any(|seat| seat.entry.is_forward()) {
                (self.stage, change.forced) = (stage, is_forced);
                self.gate = if is_forced {
                    Gate::Recording
                } else {
                    // A failed check stands even if the stage has room again. The soak goes on.
                    let gate = self.try_gate(terms, &mut change, asked);
                    failure.map_or(gate, Gate::CheckFailed)
                };
            }
        }
        if matches!(self.gate, Gate::Recording | Gate::Passed) {
            change.checks.clear();
        }
        self.change = Some(change);
    }

    /// If no healthy XR can try the target, the first troubled one is treated like a healthy one.
    fn choose_stand_in(&mut self) {
        if self.seats.iter().any(|seat| seat.needs_room() || seat.is_witness()) {
            return;
        }
        let waiting = self.seats.iter_mut().filter(|it| it.entry.awaits_stage());
        if let Some(first) = waiting.min_by(|a, b| natural_order(&a.member.key, &b.member.key)) {
            first.member.tenancy = Tenancy::Ordinary;
        }
    }

    fn try_gate(&mut self, terms: &Terms, change: &mut Change, mut asked: PassedGate) -> Gate {
        let Terms { group, allowance, controls, now } = *terms;
        let noted = change.steady_since.take().unwrap_or(now);
        let is_carrying = self.parts().any(|part| part == Part::Carried);
        let admitted = self.parts().filter(|part| part.is_staged()).count();
        let waiting = || self.seats.iter().filter(|seat| seat.needs_room());
        let room = asked.members.saturating_sub(admitted);
        if room > 0 && waiting().any(|seat| !is_carrying || seat.entry.part == Part::Touched) {
            return Gate::Open { room, only_touched: is_carrying };
        }
        asked.members = asked.members.max(admitted);
        // The carried members may have stood at any gate, so they pass the sum of them all.
        if is_carrying {
            asked.soak = allowance.stages.iter().map(|it| it.soak).max().unwrap_or(0);
            asked.approval = allowance.stages.iter().any(|it| it.approval);
            asked.members =
                if waiting().next().is_some() { admitted } else { limits::FLEET_MEMBERS };
        }

        if self.is_paused || !self.watched().all(|seat| seat.has_settled() || self.tolerates(seat))
        {
            return Gate::Settling;
        }
        let proof = || self.watched().filter(|it| it.entry.part.is_on_trial() && it.has_settled());
        // Carried members have an earlier target, so they and the others prove nothing for each other.
        let is_proven = |part: Part| proof().any(|seat| seat.entry.part == part);
        let is_unproven = |part: Part| self.parts().any(|it| it == part) && !is_proven(part);
        if is_unproven(Part::Trial) || is_unproven(Part::Carried) {
            return Gate::Unproven;
        }
        // A condition's own time shows a lapse that no call has seen.
        let since =
            proof().filter_map(|seat| seat.member.steady_since).fold(noted, i64::max).min(now);
        change.steady_since = Some(since);
        // Times are rounded down, and a soak must never be short.
        let soaked = since.saturating_add(asked.soak).saturating_add((asked.soak > 0).into());
        if now < soaked {
            return Gate::Soaking(soaked);
        }
        if group.seen_since < soaked {
            return Gate::Settling;
        }
        if !self.run_checks(terms, change, &asked.checks) {
            return Gate::Checking;
        }
        let sizes = ahead(allowance, change).into_iter().map(|(_, it)| it.members);
        let next = sizes.filter(|size| *size > asked.members).min();
        let lets_through = format!("{} {next:?} {}", asked.members, change.passed.len());
        let tried = proof().map(|seat| &*seat.member.key);
        let parts: Vec<&str> = [&*change.id, &lets_through].into_iter().chain(tried).collect();
        let token = token(&group.name, &(self.stage + 1).to_string(), &parts);
        if asked.approval && !controls.has(&token) {
            return Gate::AwaitingApproval(token);
        }
        change.passed.push(asked);
        let present = self.seats.iter_mut().map(|seat| &mut seat.entry);
        for entry in present.chain(self.dropped.values_mut()).filter(|it| it.part.is_on_trial()) {
            entry.part = if entry.part == Part::Trial { Part::Passed } else { Part::Aside };
        }
        Gate::Recording
    }

    fn watched(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.entry.is_watched())
    }

    /// An accepted member has no part in a stage any more. A failed one keeps it, even if dropped.
    fn parts(&self) -> impl Iterator<Item = Part> {
        let present = self.watched().filter(|seat| !seat.is_accepted).map(|seat| seat.entry.part);
        present.chain(self.dropped_failures.iter().map(|key| self.dropped[key].part))
    }
}
