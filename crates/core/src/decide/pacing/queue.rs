//! Lets members start, most urgent first, while all their groups have room. The same facts always
//! pick the same members.

use std::{cmp::Ordering, collections::BTreeMap};

use rollout_base::{fault::Fault, limits::Budget};

use super::{
    Gate, Rollout, Seat,
    slots::{Precedes, Slots},
};
use crate::{
    assess::{
        Assessment, Tenancy,
        removal::{Removal, Role},
    },
    common::{id::ResourceId, natural::natural_order},
    decide::{Action, Decision, Reason, stops::Stop},
    kube::ledger::{Entry, Part},
};

/// The earlier ones get room first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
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

    fn admit(&mut self, has_gate_ahead: bool, now: i64) {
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
        let (base, target) = (self.entry.base.clone(), self.entry.target.clone());
        let part = match target {
            None => Part::None,
            Some(_) if self.member.live == base => Part::Due,
            Some(_) => Part::Touched,
        };
        self.entry = Entry { base, target, part, ..Entry::default() };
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
        slots.push(Slots::new(rollout, cap, decisions, assessment.controls.has_refusals));
        for (position, seat) in rollout.seats.iter().enumerate() {
            // A write that has its slot is sent until it lands.
            let has_slot = seat.entry.since.is_some()
                && (seat.member.live.is_some() || !rollout.tolerates(seat));
            if matches!(decisions[seat.member.id], Decision::Go(_)) && !has_slot {
                candidates.entry(seat.member.id).or_default().push((at, position));
            }
        }
    }
    let most_urgent = |seats: &[(usize, usize)]| {
        seats
            .iter()
            .map(|(at, position)| &rollouts[*at].seats[*position])
            .min_by_key(|seat| seat.urgency())
    };
    let mut queue: Vec<_> = candidates
        .iter()
        .filter_map(|(id, seats)| Some((*id, seats, most_urgent(seats)?)))
        .collect();
    queue.sort_by(|a, b| a.2.order(b.2));

    let mut admitted = Vec::new();
    for (id, seats, _) in queue {
        let mut refusal = None;
        for &(at, position) in seats {
            let skips_gates = skips_gates.get(id.0) == Some(&true);
            refusal = refusal.or(slots[at].refusal(
                &rollouts[at],
                &rollouts[at].seats[position],
                skips_gates,
                precedes,
            )?);
        }
        if let Some(reason) = refusal {
            decisions[id].hold(reason);
        } else {
            seats.iter().for_each(|&(at, position)| slots[at].take(&rollouts[at].seats[position]));
            admitted.extend(seats);
        }
    }
    for (at, position) in admitted {
        let rollout: &mut Rollout = &mut rollouts[at];
        let seat: &mut Seat = &mut rollout.seats[position];
        seat.admit(rollout.gate != Gate::Passed, now);
        rollout.started.push(seat.member.id);
    }
    if let Some(removal) = &assessment.removal {
        pace_removals(assessment, removal, rollouts, &slots, decisions);
    }
    for ((group, rollout), slots) in assessment.groups.iter().zip(rollouts).zip(slots) {
        let is_unsent = |seat: &&mut Seat| {
            seat.is_flying() && !seat.has_landed() && decisions[seat.member.id].reason().is_some()
        };
        rollout.seats.iter_mut().filter(is_unsent).for_each(Seat::withdraw);
        rollout.stop = rollout.find_stop(&group.name, &slots, assessment);
    }
    Ok(())
}

/// Members leave within the cap, the last in natural order first. A ready one stays for each new
/// member that does not serve yet.
fn pace_removals(
    assessment: &Assessment,
    removal: &Removal,
    rollouts: &[Rollout],
    slots: &[Slots],
    decisions: &mut [Decision],
) {
    let mut room = BTreeMap::new();
    for ((group, rollout), slots) in assessment.groups.iter().zip(rollouts).zip(slots) {
        let leaving = || removal.nodes.iter().filter(|node| node.groups.contains(&group.id));
        let cap = group
            .allowance
            .as_ref()
            .map_or(0, |it| it.cap(rollout.seats.len() + leaving().count()));
        // A failed member stops no removal, which may be the very cure.
        let is_busy = |seat: &&Seat| {
            seat.member.is_terminating
                || seat.is_flying()
                || slots.lingering.contains(&seat.member.id)
        };
        let busy = rollout.seats.iter().filter(is_busy).count()
            + leaving().filter(|it| it.role != Role::Leaving).count();
        let is_new = |seat: &&Seat| {
            seat.member.live.is_none() || seat.is_down() && !seat.member.health.has_arrived()
        };
        let serving =
            leaving().filter(|node| node.role == Role::Leaving && node.still_serves).count();
        let spare = serving.saturating_sub(rollout.seats.iter().filter(is_new).count());
        room.insert(group.id, (cap.saturating_sub(busy), spare));
    }
    let going = ResourceId::each(&removal.nodes).filter(|(id, node)| {
        node.role == Role::Leaving && decisions[*id] == Decision::Go(Action::Remove)
    });
    let mut going: Vec<_> = going.collect();
    going.sort_by(|a, b| {
        natural_order(&assessment.resources[b.0].key, &assessment.resources[a.0].key)
    });
    for (id, node) in going {
        let refusal = node.groups.iter().find_map(|group| match room.get(group)? {
            (_, 0) if node.still_serves => Some(Reason::Replacement),
            (0, _) => Some(Reason::Capacity(*group)),
            _ => None,
        });
        match refusal {
            Some(reason) => decisions[id].hold(reason),
            None => {
                for group in &node.groups {
                    room.entry(*group).and_modify(|(slots, spare)| {
                        (*slots, *spare) = (*slots - 1, *spare - usize::from(node.still_serves))
                    });
                }
            }
        }
    }
}

impl Rollout {
    fn find_stop(&self, name: &str, slots: &Slots, assessment: &Assessment) -> Option<Stop> {
        let present = self.seats.iter().filter(|seat| slots.is_in_the_way(self, seat));
        let has_failure =
            present.clone().any(|seat| seat.has_failed() || seat.member.health.is_failure());
        let dropped =
            self.dropped_failures.iter().filter(|_| self.is_paused || self.gate == Gate::Unproven);
        let dropped: Vec<_> = dropped
            .map(|key| (key.clone(), self.dropped[key].goal().cloned().unwrap_or_default()))
            .collect();
        let has_failure = has_failure || !dropped.is_empty();
        let members = present
            .map(|seat| (seat.member.key.clone(), seat.tried_revision()))
            .chain(dropped)
            .collect();
        let occasion =
            self.change.as_ref().map_or(self.starts.to_string(), |change| change.id.clone());
        Stop::new(name, &occasion, members, has_failure, &assessment.controls)
            .filter(|_| !self.seats.is_empty())
    }
}
