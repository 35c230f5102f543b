//! Lets members start, most urgent first, while all their groups have room. The same facts always
//! pick the same members.

use std::{cmp::Ordering, collections::BTreeMap};

use rollout_base::{fault::Fault, limits::Budget};
use rollout_wire::Text;

use super::{
    Gate, Rollout, Seat,
    slots::{Precedes, Slots},
};
use crate::{
    assess::{Assessment, Tenancy},
    common::{id::ResourceId, natural::natural_order},
    decide::{Action, Decision, Reason, stops::Stop},
    kube::ledger::Part,
    render::Allowance,
};

/// The earlier ones get room first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// It is admitted, and missing.
    Admitted,
    /// A creation that takes no room in a stage.
    Creation,
    Hurt,
    Down,
    Touched,
    Healthy,
    Troubled,
}

impl Seat {
    fn urgency(&self) -> Urgency {
        match self.entry.part {
            _ if self.is_flying() => Urgency::Admitted,
            _ if self.member.tenancy == Tenancy::Troubled => Urgency::Troubled,
            part if self.member.live.is_none() && !part.is_due() => Urgency::Creation,
            _ if self.is_hurt() => Urgency::Hurt,
            _ if self.is_down() => Urgency::Down,
            Part::Touched => Urgency::Touched,
            _ => Urgency::Healthy,
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        let [here, there] =
            [self, other].map(|it| it.member.location.as_deref().unwrap_or_default());
        (self.urgency().cmp(&other.urgency()))
            .then_with(|| natural_order(here, there))
            .then_with(|| natural_order(&self.member.key, &other.member.key))
    }

    pub(super) fn admit(&mut self, has_gate_ahead: bool, now: i64) {
        let entry = &mut self.entry;
        entry.part = match entry.part {
            Part::Due | Part::Touched if self.member.tenancy == Tenancy::Troubled => Part::Excused,
            Part::Due | Part::Touched if !entry.is_forward() => Part::Aside,
            Part::Due | Part::Touched if has_gate_ahead => Part::Trial,
            Part::Due | Part::Touched => Part::Passed,
            other => other,
        };
        if entry.goal().is_none() {
            entry.base.clone_from(&self.member.wanted);
        }
        entry.since.get_or_insert(now);
    }

    /// Takes back an admission whose write has not landed, and is no longer sent.
    fn withdraw(&mut self) {
        self.entry.land();
        if self.entry.target.is_some() {
            self.entry.part =
                if self.member.live == self.entry.base { Part::Due } else { Part::Touched };
        }
    }
}

/// `skips_gates` has the rollbacks, and all that a rule makes them wait for.
pub fn admit(
    assessment: &Assessment,
    rollouts: &mut [Rollout],
    skips_gates: &[bool],
    decisions: &mut [Decision],
    now: i64,
    budget: &Budget,
) -> Result<(), Fault> {
    let order = assessment.order.of_updates();
    let precedes: Precedes = &|first, later| Ok(order.precedes(first, later, budget)?);
    let mut slots = Vec::with_capacity(rollouts.len());
    // For each member that may start, its seat in each of its groups.
    let mut candidates: BTreeMap<ResourceId, Vec<(usize, usize)>> = BTreeMap::new();
    for (at, (group, rollout)) in assessment.groups.iter().zip(rollouts.iter()).enumerate() {
        let cap = group.allowance.as_ref().map_or(0, |it| it.cap(rollout.seats.len()));
        let cap = cap.saturating_mul(assessment.stride);
        slots.push(Slots::new(rollout, cap, decisions, assessment.controls.has_refusals));
        for (position, seat) in rollout.seats.iter().enumerate() {
            let is_there = seat.member.live.is_some() || seat.is_half_replaced();
            let has_slot = seat.has_slot() && (is_there || !rollout.tolerates(seat));
            if matches!(decisions[seat.member.id], Decision::Go(_)) && !has_slot {
                candidates.entry(seat.member.id).or_default().push((at, position));
            }
        }
    }
    let seat = |&(at, position): &(usize, usize)| &rollouts[at].seats[position];
    let mut queue: Vec<&(usize, usize)> = candidates.values().flatten().collect();
    queue.sort_by(|a, b| seat(a).order(seat(b)));

    let (mut admitted, mut is_tried) = (Vec::new(), vec![false; decisions.len()]);
    for id in queue.into_iter().map(|place| seat(place).member.id) {
        if std::mem::replace(&mut is_tried[id], true) {
            continue;
        }
        let (places, skips_gates) = (&candidates[&id], skips_gates.get(id.0) == Some(&true));
        let chooser = places.iter().find(|place| seat(place).member.location.is_some());
        for place @ (at, _) in places {
            let terms = (skips_gates, chooser == Some(place));
            if let Some(reason) =
                slots[*at].refusal(&rollouts[*at], seat(place), terms, precedes)?
            {
                decisions[id].hold(reason);
            }
        }
        if decisions[id].reason().is_none() {
            for place in places {
                slots[place.0].take(seat(place));
            }
            admitted.extend_from_slice(places);
        }
    }
    for (at, position) in admitted {
        let Rollout { seats, started, gate, .. } = &mut rollouts[at];
        let seat = &mut seats[position];
        started.extend((!seat.is_flying()).then_some(seat.member.id));
        seat.admit(*gate != Gate::Passed, now);
    }
    if let Some(removal) = &assessment.removal {
        super::departures::pace(assessment, removal, rollouts, decisions);
    }
    for ((group, rollout), slots) in assessment.groups.iter().zip(&mut *rollouts).zip(slots) {
        let is_unsent = |seat: &&mut Seat| {
            let is_held = decisions[seat.member.id].reason().is_some();
            is_held && seat.is_flying() && !seat.has_landed() && !seat.is_half_replaced()
        };
        rollout.seats.iter_mut().filter(is_unsent).for_each(Seat::withdraw);
        rollout.stop = rollout.find_stop(&group.name, &slots, assessment);
    }
    note_replacements(rollouts, decisions);
    Ok(())
}

/// Crossplane deletes before it applies, and may stop in between. So an object goes only once the
/// ledger shows that its slot is taken.
fn note_replacements(rollouts: &mut [Rollout], decisions: &mut [Decision]) {
    let mut unrecorded = Vec::new();
    for seat in rollouts.iter_mut().flat_map(|rollout| &mut rollout.seats) {
        let goes = decisions[seat.member.id] == Decision::Go(Action::Replace);
        unrecorded.extend((goes && !seat.entry.replacing).then_some(seat.member.id));
        seat.entry.replacing = goes || seat.is_half_replaced();
    }
    for id in unrecorded {
        decisions[id].hold(Reason::Unrecorded);
    }
}

impl Rollout {
    /// The members of a change that has just started, in their order, each with its stage from 1.
    pub fn queue(&self, allowance: &Allowance) -> Vec<(Text, Option<usize>)> {
        let size = self.change.as_ref().map_or(0, |change| change.size);
        let mut seats: Vec<&Seat> = self.seats.iter().filter(|it| it.entry.is_forward()).collect();
        seats.sort_by(|a, b| a.order(b));
        let place = |(position, seat): (usize, &Seat)| {
            let stage = allowance.stages.iter().position(|it| it.target(size) > position);
            let stage = stage.filter(|_| seat.member.tenancy != Tenancy::Troubled);
            (seat.member.key.clone(), stage.map(|stage| stage + 1))
        };
        seats.into_iter().enumerate().map(place).collect()
    }

    fn find_stop(&self, name: &str, slots: &Slots, assessment: &Assessment) -> Option<Stop> {
        let (mut members, mut has_failure, mut since) = (Vec::new(), false, None);
        for seat in self.seats.iter().filter(|seat| slots.is_in_the_way(self, seat)) {
            members.push((seat.member.key.clone(), seat.tried_revision()));
            has_failure |= seat.has_failed() || seat.member.health.is_failure();
            since = since.max(seat.entry.since);
        }
        let stops_all = self.is_paused || self.gate == Gate::Unproven;
        for key in self.dropped_failures.iter().filter(|_| stops_all) {
            members.push((key.clone(), self.dropped[key].goal().cloned().unwrap_or_default()));
            has_failure = true;
        }
        let occasion = self.change.as_ref().map_or(self.starts.to_string(), |it| it.id.clone());
        Stop::new(
            name,
            &format!("{occasion} {since:?}"),
            members,
            has_failure,
            &assessment.controls,
        )
    }
}
