//! How much room one paced group has, as operations start.
//!
//! Take a cap of 2, with one member in flight and one that is unhealthy at its old revision. A
//! healthy member must wait, since both count against it. A repair may start, since only the first
//! counts against that.

use std::collections::BTreeSet;

use rollout_base::{fault::Fault, limits::Budget};

use crate::{
    assess::{Assessment, Health, PacedGroup, removal::Role},
    common::id::{GroupId, ResourceId},
    decide::{
        Decision, Gate, Reason,
        rollout::{Rollout, State},
    },
};

pub struct Operation<'a> {
    pub id: ResourceId,
    pub state: State,
    pub is_repair: bool,
    /// A missing or down resource, of any group, waits for it.
    pub is_awaited: bool,
    pub location: Option<&'a str>,
}

pub struct Slots<'a> {
    assessment: &'a Assessment<'a>,
    group: GroupId,
    cap: usize,
    /// The cap on removals. A percentage is of the members that are leaving too.
    removal_cap: usize,
    /// The members that are on their way out. They count toward the cap against every operation.
    terminating: usize,
    /// How many more ready members may leave. One stays for each new member that does not serve yet.
    spare: usize,
    tolerated: Option<usize>,
    /// How many more members the stage takes.
    stage_room: usize,
    /// The first stage has yet to start, and a soak or an approval is to come.
    wants_canary: bool,
    /// A member that is down is out of service, so it may be updated in any location.
    repairs_skip_stages: bool,
    /// The members that count toward the cap against every operation.
    in_flight: Vec<ResourceId>,
    /// Those that are in flight to an earlier revision. Each may use its own slot for the new one.
    superseded: BTreeSet<ResourceId>,
    /// Those that count toward it only against a change to a healthy member.
    out_of_service: BTreeSet<ResourceId>,
    /// The members that count toward the error budget against every operation.
    failed: Vec<ResourceId>,
    /// Those that count toward it only against a change to a healthy member.
    unhealthy: Vec<ResourceId>,
    /// Where updates are in flight.
    locations: BTreeSet<&'a str>,
}

impl<'a> Slots<'a> {
    pub fn new(
        assessment: &'a Assessment,
        group: &'a PacedGroup,
        rollout: &Rollout,
        decisions: &[Decision],
    ) -> Self {
        let nodes = || assessment.removal.iter().flat_map(|removal| &removal.nodes);
        let leaving = || nodes().filter(|node| node.groups.contains(&group.id));
        let cap = |members| group.allowance.as_ref().map_or(0, |allowance| allowance.cap(members));
        let serving = leaving().filter(|node| node.role == Role::Leaving && node.still_serves);
        let mut slots = Self {
            assessment,
            group: group.id,
            cap: cap(group.members.len()),
            removal_cap: cap(group.members.len() + leaving().count()),
            terminating: leaving().filter(|node| node.role != Role::Leaving).count(),
            spare: serving
                .count()
                .saturating_sub(rollout.members.iter().filter(|it| it.is_new).count()),
            tolerated: rollout.tolerated,
            stage_room: match rollout.gate {
                Gate::Open(room) => room,
                Gate::Passed => usize::MAX,
                Gate::Settling | Gate::Soaking(_) | Gate::AwaitingApproval(_) => 0,
            },
            wants_canary: rollout.is_gated && !rollout.members.iter().any(|it| it.is_of_change),
            repairs_skip_stages: group.repairs_skip_stages,
            in_flight: Vec::new(),
            superseded: BTreeSet::new(),
            out_of_service: BTreeSet::new(),
            failed: Vec::new(),
            unhealthy: Vec::new(),
            locations: BTreeSet::new(),
        };
        let tracked = |id: ResourceId| assessment.resources[id].tracked.as_ref();
        // An earlier release left no records. Its operations are told by status alone, which must
        // not keep a repair out, unless all there is to do is to go on with its creations.
        let is_unrecorded =
            group.members.iter().all(|it| tracked(it.id).is_some_and(|it| it.record.is_none()));
        let has_state = |is_in: fn(State) -> bool| rollout.members.iter().any(|it| is_in(it.state));
        let trusts_status = is_unrecorded && !has_state(|state| state == State::Down);
        let is_updating = has_state(State::is_outdated);
        for (member, it) in group.members.iter().zip(&rollout.members) {
            let id = member.id;
            let Some(tracked) = tracked(id).filter(|it| !it.is_reconcile_paused) else {
                continue;
            };
            let state = match it.state {
                State::Failed if tracked.record.is_none() && !(trusts_status && is_updating) => {
                    State::Failing
                }
                State::InFlight if tracked.record.is_none() && !trusts_status => State::Unready,
                state => state,
            };
            if state == State::InFlight || state == State::Failed && slots.tolerated.is_none() {
                slots.in_flight.push(id);
                let is_update = tracked.record.is_none() || it.is_of_change;
                slots.locations.extend(member.location.as_deref().filter(|_| is_update));
            }
            // A member that can't be sent takes no slot.
            let can_be_sent = decisions[id].reason().is_none();
            if matches!(state, State::Failing | State::Unready | State::Down | State::Busy)
                && can_be_sent
            {
                let is_in_flight = state.is_outdated()
                    && tracked.record.is_some()
                    && matches!(tracked.health, Health::InFlight { .. });
                if is_in_flight { &mut slots.superseded } else { &mut slots.out_of_service }
                    .insert(id);
            }
            match state {
                State::Failed => slots.failed.push(id),
                State::Failing | State::Unready | State::Down => slots.unhealthy.push(id),
                State::InFlight if !tracked.failures.is_empty() => slots.unhealthy.push(id),
                _ => {}
            }
        }
        slots
    }

    /// Why the operation can't start now, if it can't.
    pub fn refusal(&self, operation: &Operation, budget: &Budget) -> Result<Option<Reason>, Fault> {
        if operation.state == State::Leaving {
            if self.spare == 0 && self.still_serves(operation) {
                return Ok(Some(Reason::Replacement));
            }
            // A failed member stops no removal, which may be the very cure.
            let failed = if self.tolerated.is_none() { self.failed.len() } else { 0 };
            let busy = self.in_flight.len() - failed + self.superseded.len() + self.terminating;
            return Ok((busy >= self.removal_cap).then_some(Reason::Capacity(self.group)));
        }
        // Members that still terminate take slots, and only a look-up shows them.
        if self.assessment.removal.as_ref().is_some_and(|removal| !removal.is_answered) {
            return Ok(Some(Reason::Unanswered));
        }
        let disturbs_health =
            !operation.is_repair && !operation.is_awaited && operation.state != State::Down;
        let unhealthy = if disturbs_health { &self.unhealthy[..] } else { &[] };
        // A busy member is out of service already, so updating it takes no other one out.
        let has_own_slot =
            self.superseded.contains(&operation.id) || operation.state == State::Busy;
        let superseded = Some(&self.superseded).filter(|_| !has_own_slot);
        let out_of_service =
            Some(&self.out_of_service).filter(|_| disturbs_health && !has_own_slot);
        let others = || superseded.into_iter().chain(out_of_service);
        let is_paused =
            self.tolerated.is_some_and(|most| self.failed.len() + unhealthy.len() > most);
        let is_full =
            self.in_flight.len() + self.terminating + others().map(BTreeSet::len).sum::<usize>()
                >= self.cap;
        if is_paused || is_full {
            let failed = self.failed.iter().chain(unhealthy).filter(|_| is_paused);
            let in_the_way = self.in_flight.iter().chain(failed).chain(others().flatten());
            if self.terminating > 0 && is_full
                || !self.all_come_after(operation.id, in_the_way, budget)?
            {
                return Ok(Some(if is_paused {
                    Reason::Paused(self.group)
                } else {
                    Reason::Capacity(self.group)
                }));
            }
        }
        let is_elsewhere = |here| self.locations.iter().any(|there| *there != here);
        let keeps_to_location =
            operation.state > State::Down || !self.repairs_skip_stages && !operation.is_repair;
        Ok(if !operation.is_repair && self.stage_room == 0 {
            Some(Reason::Stage(self.group))
        } else if keeps_to_location && operation.location.is_some_and(is_elsewhere) {
            Some(Reason::Location(self.group))
        } else {
            None
        })
    }

    fn still_serves(&self, leaving: &Operation) -> bool {
        self.assessment.removal.as_ref().is_some_and(|it| it.nodes[leaving.id].still_serves)
    }

    /// Members that come after `first` may need its operation to recover. If only such members are
    /// in its way, it must start all the same, or they would wait for each other.
    fn all_come_after<'m>(
        &self,
        first: ResourceId,
        members: impl Iterator<Item = &'m ResourceId>,
        budget: &Budget,
    ) -> Result<bool, Fault> {
        let mut members = members.peekable();
        let has_any = members.peek().is_some();
        for member in members {
            if !self.assessment.order.of_updates().precedes(first, *member, budget)? {
                return Ok(false);
            }
        }
        Ok(has_any)
    }

    pub fn take(&mut self, operation: &Operation<'a>) {
        if operation.state == State::Leaving {
            self.terminating += 1;
            self.spare = self.spare.saturating_sub(usize::from(self.still_serves(operation)));
            return;
        }
        self.in_flight.push(operation.id);
        self.superseded.remove(&operation.id);
        self.out_of_service.remove(&operation.id);
        self.locations.extend(operation.location);
        self.stage_room = self.stage_room.saturating_sub(usize::from(!operation.is_repair));
        if operation.state == State::Missing && self.wants_canary {
            self.stage_room = 0;
        }
    }
}
