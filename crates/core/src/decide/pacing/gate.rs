//! Which stage a change is in, and what keeps it from the next.
//!
//! With stages of 1 and 50%, and 5 members, the first stage admits one, the second two more, and the
//! other two follow once the gate is [`Gate::Passed`].

use super::{Rollout, Seat};
use crate::{
    assess::{Controls, PacedGroup, Tenancy},
    common::natural::natural_order,
    decide::stops::token,
    kube::ledger::{Change, Part, PassedGate},
    render::Allowance,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Gate {
    /// The stage takes `room` more members. While others are carried, it takes only touched ones.
    Open { room: usize, only_touched: bool },
    /// Not every member on trial is healthy or tolerated, or has been looked at.
    Settling,
    /// Every member on trial has failed within the budget.
    Unproven,
    /// Until this time.
    Soaking(i64),
    /// The annotation lacks this token.
    AwaitingApproval(String),
    /// It has just been passed, and opens once the ledger shows that.
    Recording,
    /// The stages are over, or there are none.
    Passed,
}

/// The stages that no passed gate covers, each with its position and what it asks for.
fn ahead<'a>(
    allowance: &'a Allowance,
    change: &'a Change,
) -> impl Iterator<Item = (usize, PassedGate)> + 'a {
    let covers = |passed: &PassedGate, asked: &PassedGate| {
        passed.members >= asked.members
            && passed.soak >= asked.soak
            && passed.approval >= asked.approval
    };
    let asked = allowance.stages.iter().map(|stage| PassedGate {
        members: stage.target(change.size),
        soak: stage.soak,
        approval: stage.approval,
    });
    asked.enumerate().filter(move |(_, asked)| {
        !change.forced && !change.passed.iter().any(|it| covers(it, asked))
    })
}

impl Seat {
    fn takes_room(&self) -> bool {
        matches!(self.entry.part, Part::Trial | Part::Passed) && !self.is_accepted
    }

    /// Whether it waits for room in a stage. A troubled XR waits for the end of the stages instead.
    pub(super) fn needs_room(&self) -> bool {
        self.entry.part.is_due()
            && self.entry.is_forward()
            && self.member.tenancy != Tenancy::Troubled
    }
}

impl Rollout {
    pub(super) fn has_gates_ahead(&self, allowance: &Allowance) -> bool {
        self.change.as_ref().is_some_and(|change| ahead(allowance, change).next().is_some())
    }

    /// The token that lets the change past all its remaining gates.
    pub fn emergency_token(&self, group: &PacedGroup) -> Option<String> {
        self.change.as_ref().map(|change| token(&group.name, "all", &[&change.id]))
    }

    pub(super) fn find_gate(
        &mut self,
        group: &PacedGroup,
        allowance: &Allowance,
        controls: &Controls,
        now: i64,
    ) {
        self.choose_stand_in();
        let is_forced = self.emergency_token(group).is_some_and(|token| controls.has(&token));
        let Some(mut change) = self.change.take() else {
            self.gate = Gate::Passed;
            return;
        };
        let next = ahead(allowance, &change).min_by_key(|(_, asked)| asked.members);
        (self.stage, self.gate) = match next
            .filter(|_| self.seats.iter().any(|it| it.entry.is_forward()))
        {
            None => (allowance.stages.len(), Gate::Passed),
            Some((stage, _)) if is_forced => {
                change.forced = true;
                (stage, Gate::Recording)
            }
            Some((stage, asked)) => {
                (stage, self.try_gate(group, allowance, &mut change, (stage, asked), controls, now))
            }
        };
        if matches!(self.gate, Gate::Open { .. } | Gate::Passed) {
            change.steady_since = None;
        }
        self.change = Some(change);
    }

    /// If no healthy XR can try the target, the first troubled one is treated like a healthy one.
    fn choose_stand_in(&mut self) {
        if self.seats.iter().any(|seat| seat.needs_room() || seat.is_witness()) {
            return;
        }
        let waiting =
            self.seats.iter_mut().filter(|it| it.entry.part.is_due() && it.entry.is_forward());
        if let Some(first) = waiting.min_by(|a, b| natural_order(&a.member.key, &b.member.key)) {
            first.member.tenancy = Tenancy::Ordinary;
        }
    }

    fn try_gate(
        &mut self,
        group: &PacedGroup,
        allowance: &Allowance,
        change: &mut Change,
        (stage, mut asked): (usize, PassedGate),
        controls: &Controls,
        now: i64,
    ) -> Gate {
        let is_carrying = self.seats.iter().any(|seat| seat.entry.part == Part::Carried);
        let is_staged = |key: &&_| matches!(self.dropped[*key].part, Part::Trial | Part::Passed);
        let admitted = self.seats.iter().filter(|it| it.takes_room()).count()
            + self.dropped_failures.iter().filter(is_staged).count();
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
                if waiting().next().is_some() { admitted } else { usize::from(u16::MAX) };
        }

        let soaked = match self.steady_since(change, now) {
            // Times are rounded down, and a soak must never be short.
            Ok(since) => since.saturating_add(asked.soak).saturating_add((asked.soak > 0).into()),
            Err(gate) => return gate,
        };
        if now < soaked {
            return Gate::Soaking(soaked);
        }
        if group.seen_since < soaked {
            return Gate::Settling;
        }
        let next = ahead(allowance, change)
            .map(|(_, it)| it.members)
            .filter(|it| *it > asked.members)
            .min();
        let lets_through = format!("{} {next:?} {}", asked.members, change.passed.len());
        let token = token(&group.name, &(stage + 1).to_string(), &[&change.id, &lets_through]);
        if asked.approval && !controls.has(&token) {
            return Gate::AwaitingApproval(token);
        }
        change.passed.push(asked);
        for entry in
            self.seats.iter_mut().map(|seat| &mut seat.entry).chain(self.dropped.values_mut())
        {
            entry.part = match entry.part {
                Part::Trial => Part::Passed,
                Part::Carried => Part::Aside,
                other => other,
            };
        }
        Gate::Recording
    }

    /// Since when the members on trial have been sound, or else what is wrong.
    fn steady_since(&self, change: &mut Change, now: i64) -> Result<i64, Gate> {
        let noted = change.steady_since.take().unwrap_or(now);
        let watched = || {
            self.seats.iter().filter(|it| {
                it.entry.part.is_touched() && it.entry.part.is_admitted() && it.entry.is_forward()
            })
        };
        if self.is_paused || !watched().all(|seat| seat.has_settled() || self.tolerates(seat)) {
            return Err(Gate::Settling);
        }
        let is_on_trial = |part| matches!(part, Part::Trial | Part::Carried);
        let on_trial =
            || watched().filter(|seat| is_on_trial(seat.entry.part) && !seat.is_accepted);
        let has_lost_one =
            self.dropped_failures.iter().any(|key| is_on_trial(self.dropped[key].part));
        if (has_lost_one || on_trial().next().is_some()) && !on_trial().any(Seat::has_settled) {
            return Err(Gate::Unproven);
        }
        // A condition's own time shows a lapse that no call has seen.
        let reported = on_trial()
            .filter(|seat| seat.has_settled())
            .filter_map(|seat| seat.member.steady_since);
        Ok(*change.steady_since.insert(reported.fold(noted, i64::max).min(now)))
    }
}
