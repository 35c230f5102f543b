//! The rules of a rollout (docs/pacing.md), for a paced group and for a Fleet alike.
//!
//! [`survey`] brings each group's page of the ledger up to date with its members. After the gates of
//! the order, [`admit`] lets as many members start as the groups have room for.

mod change;
mod checks;
mod departures;
mod flight;
mod gate;
mod queue;
mod slots;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::Text;

pub use self::{gate::Gate, queue::admit};
use super::stops::Stop;
use crate::{
    assess::{Controls, Health, Member, PacedGroup},
    common::id::{GroupId, ResourceId},
    kube::ledger::{Change, Entry, GroupLedger, Ledger, Part},
    render::Allowance,
};

/// What a group's rules are applied under.
struct Terms<'a> {
    group: &'a PacedGroup,
    allowance: &'a Allowance,
    controls: &'a Controls,
    now: i64,
}

/// A member, with what the ledger says of it.
pub struct Seat {
    pub member: Member,
    pub entry: Entry,
    pub is_accepted: bool,
    /// Its target has landed, and the ledger that was read doesn't show its admission.
    pub is_unrecorded: bool,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Rollout {
    pub group: GroupId,
    /// In the order of the group's members.
    pub seats: Vec<Seat>,
    /// The members that have been dropped from the unfinished change.
    pub dropped: BTreeMap<Text, Entry>,
    /// Those of them that had failed, and have not been accepted.
    pub dropped_failures: Vec<Text>,
    pub change: Option<Change>,
    starts: u32,
    /// From 0. The members that no stage covers come last, as if in one more.
    pub stage: usize,
    pub gate: Gate,
    /// More members have failed than the error budget allows.
    pub is_paused: bool,
    has_written_budget: bool,
    /// The ledger that was read accounts for every member, so live ones may change.
    pub has_permission: bool,
    /// The members that this call admits.
    pub started: Vec<ResourceId>,
    /// The members that keep the rollout from going on until a person accepts them.
    pub stop: Option<Stop>,
    /// When the next deadline ends.
    pub next_deadline: Option<i64>,
    /// The runs of checks that have yet to pass, by the ledger that was read.
    open_runs: BTreeSet<String>,
    /// This call has taken the token for a failed check.
    accepts_check: bool,
}

impl Seat {
    pub fn has_landed(&self) -> bool {
        self.member.live.is_some() && self.member.live.as_ref() == self.entry.goal()
    }

    pub fn is_healthy(&self) -> bool {
        self.has_landed() && self.member.health == Health::Settled
    }

    /// Whether it is healthy at its goal, and the ledger has noted that.
    pub fn has_settled(&self) -> bool {
        self.is_healthy() && self.entry.since.is_none()
    }

    pub fn is_flying(&self) -> bool {
        self.entry.since.is_some() && self.entry.failure.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.entry.failure.is_some()
    }

    /// Whether a replacement has deleted its object, and has yet to create the new one.
    pub fn is_half_replaced(&self) -> bool {
        self.entry.replacing && self.member.live.is_none()
    }

    /// Whether it has yet to be returned to its base.
    pub fn awaits_rollback(&self) -> bool {
        self.entry.part.is_due() && !self.entry.is_forward()
    }

    /// Whether it is being returned to its base, and has not landed there.
    pub fn is_going_back(&self) -> bool {
        let is_restored = self.is_half_replaced() && self.entry.target.is_none();
        (self.entry.target.is_some() || is_restored)
            && !self.entry.is_forward()
            && !self.has_landed()
    }

    /// The revision at which a person would accept it: the one that it was last sent.
    pub fn tried_revision(&self) -> Text {
        let live = self.member.live.as_ref().filter(|_| self.entry.since.is_none());
        live.or(self.entry.goal()).cloned().unwrap_or_default()
    }
}

pub fn survey(group: &PacedGroup, ledger: &Ledger, controls: &Controls, now: i64) -> Rollout {
    let read = ledger.groups.get(&group.ledger_name);
    let GroupLedger { starts, change, members: mut dropped, .. } =
        read.or(group.seed.as_ref()).cloned().unwrap_or_default();
    let seat = |member: &Member| Seat {
        entry: Entry { dropped: false, ..dropped.remove(&member.key).unwrap_or_default() },
        member: member.clone(),
        is_accepted: false,
        is_unrecorded: false,
    };
    // A member that is neither live nor computed stands for those whose keys are not known.
    let seats = group
        .members
        .iter()
        .filter(|it| it.live.is_some() || it.wanted.is_some())
        .map(seat)
        .collect();
    let has_permission = controls.is_ledger_sound && read.is_some();
    let mut rollout = Rollout {
        group: group.id,
        seats,
        dropped,
        change,
        starts,
        has_permission,
        open_runs: checks::open_runs(read),
        ..Rollout::default()
    };
    // Without its limits nothing can be judged, so the group stays as it was.
    if let Some(allowance) = &group.allowance {
        let terms = &Terms { group, allowance, controls, now };
        rollout.follow_targets(terms);
        rollout.follow_flights(terms);
        rollout.find_gate(terms);
        rollout.try_to_finish();
    }
    rollout
}

impl Rollout {
    /// Whether its failure stops nothing: it is accepted, or within the error budget.
    pub fn tolerates(&self, seat: &Seat) -> bool {
        seat.is_accepted
            || seat.has_failed()
                && (seat.entry.part == Part::Excused
                    || !self.is_paused && self.has_budget_for(seat))
    }

    /// A member outside a change keeps only to a budget that is written.
    fn has_budget_for(&self, seat: &Seat) -> bool {
        self.has_written_budget || seat.entry.part != Part::None
    }

    /// Whether it holds what comes after any of its members.
    pub fn holds_successors(&self) -> bool {
        self.change.is_some()
            && (self.is_paused || !matches!(self.gate, Gate::Open { .. } | Gate::Passed))
    }

    /// Whether this call has taken the emergency token, or that for a failed check.
    pub fn is_being_overruled(&self) -> bool {
        self.accepts_check
            || self.gate == Gate::Recording
                && self.change.as_ref().is_some_and(|change| change.forced)
    }

    /// The token that it waits for.
    pub fn token(&self) -> Option<&str> {
        match (&self.stop, &self.gate) {
            (Some(stop), _) => stop.pending_token(),
            (None, Gate::AwaitingApproval(token) | Gate::CheckFailed(token)) => Some(token),
            (None, _) => None,
        }
    }

    /// From 1, while the stages are not over.
    pub fn stage_number(&self) -> Option<usize> {
        (self.change.is_some() && self.gate != Gate::Passed).then_some(self.stage + 1)
    }

    pub fn to_ledger(&self) -> GroupLedger {
        let known = self.seats.iter().filter(|seat| seat.entry.goal().is_some());
        let present = known.map(|seat| (seat.member.key.clone(), seat.entry.clone()));
        GroupLedger {
            starts: self.starts,
            change: self.change.clone(),
            stage: self.stage_number(),
            members: present.chain(self.dropped.clone()).collect(),
        }
    }
}
