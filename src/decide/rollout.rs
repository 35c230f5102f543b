//! Where each paced group stands, before anything is admitted.

use super::{
    change::{GroupChange, Recorded},
    stages::{Gate, Staging},
};
use crate::{
    assess::{Assessment, Health, PacedGroup, Standing},
    common::{
        graph::Graph,
        id::{GroupId, ResourceId},
    },
    fault::Fault,
    kube::record::Admission,
    limits::Budget,
};

/// What a member needs, or how it is doing at its revision. The first five are admitted in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Missing,
    /// Outdated, and unready or failing.
    Down,
    /// Outdated and ready, but still on its way to an earlier revision.
    Busy,
    /// No longer wanted. Only an operation has this, and no member.
    Leaving,
    /// Outdated and healthy.
    Due,
    /// Its wanted body is not known.
    Unknown,
    InFlight,
    /// It failed on its way to its revision, or before the soak was over.
    Failed,
    /// It had settled at its revision, and reports a failure now.
    Failing,
    /// It had settled at its revision, and is unready now.
    Unready,
    Updated,
}

impl State {
    pub fn is_outdated(self) -> bool {
        matches!(self, Self::Down | Self::Busy | Self::Due)
    }
}

#[derive(Clone, Copy)]
pub struct MemberState {
    pub id: ResourceId,
    pub state: State,
    /// Its operation needs no stage.
    pub is_repair: bool,
}

pub struct Rollout {
    pub group: GroupId,
    /// In the order of the group's members.
    pub members: Vec<MemberState>,
    /// From 0. The members that no stage covers come last, as if in one more.
    pub stage: usize,
    pub gate: Gate,
    /// Failures exceed the error budget.
    pub is_paused: bool,
    /// The members whose revision goes out in this response, and has not been observed yet.
    pub sent: Vec<(ResourceId, Admission)>,
    /// The members that the present change has updated.
    pub updated_by_change: Vec<ResourceId>,
    /// The most failures before it pauses; `None` without an error budget.
    pub(super) tolerated: Option<usize>,
    pub(super) change: GroupChange,
}

impl Rollout {
    pub fn in_states<'r>(&'r self, states: &'r [State]) -> impl Iterator<Item = ResourceId> + 'r {
        self.members.iter().filter(|member| states.contains(&member.state)).map(|member| member.id)
    }

    pub fn updated(&self) -> usize {
        self.in_states(&[State::Updated]).count()
    }

    pub fn failed(&self) -> Vec<ResourceId> {
        self.in_states(&[State::Failed, State::Failing]).collect()
    }

    pub fn settling(&self) -> Vec<ResourceId> {
        self.in_states(&[State::InFlight, State::Unready]).collect()
    }

    /// Whether a member in this state is as far as the rollout will take it.
    pub fn is_done_with(&self, state: State) -> bool {
        let is_tolerated = self.tolerated.is_some() && !self.is_paused;
        state == State::Updated || is_tolerated && matches!(state, State::Failed | State::Failing)
    }

    pub fn is_done(&self) -> bool {
        self.gate == Gate::Passed
            && self.members.iter().all(|member| self.is_done_with(member.state))
    }

    /// Whether failures on the way to the present revision show that it is bad.
    pub fn is_bad(&self) -> bool {
        self.tolerated.is_some_and(|tolerated| self.in_states(&[State::Failed]).count() > tolerated)
    }
}

pub fn recorded<'a>(assessment: &'a Assessment, group: &PacedGroup) -> Vec<Recorded<'a>> {
    let of = |id: ResourceId| {
        let facts = &assessment.resources[id];
        let tracked = facts.tracked.as_deref()?;
        let admission = tracked.record.as_ref().and_then(|record| record.groups.get(&*group.name));
        Some(Recorded { key: &facts.key, tracked, admission })
    };
    group.members.iter().filter_map(|member| of(member.id)).collect()
}

pub fn survey(assessment: &Assessment, now: i64, budget: &Budget) -> Result<Vec<Rollout>, Fault> {
    let mut backward: Option<Graph> = None;
    let mut rollouts = Vec::new();
    for group in &assessment.groups {
        budget.spend(20 * group.members.len())?;
        let recorded = recorded(assessment, group);
        let tolerated = group.allowance.as_ref().and_then(|it| it.failures(recorded.len()));
        let change = GroupChange::of(&recorded, tolerated.unwrap_or(0));
        let updated = || {
            group.members.iter().zip(&recorded).filter(|(_, it)| it.was_updated_by(change.number))
        };
        let has_passed = updated().any(|(_, member)| member.has_passed());
        let mut members = Vec::with_capacity(recorded.len());
        for (member, recorded) in group.members.iter().zip(&recorded) {
            let state = state(recorded, change.number, has_passed);
            let is_repair =
                state <= State::Down || state.is_outdated() && change.rolls_back(recorded);
            members.push(MemberState { id: member.id, state, is_repair });
        }

        let stages = group.allowance.as_ref().map_or(&[][..], |allowance| &allowance.stages);
        let down: Vec<usize> =
            members.iter().filter(|it| it.state == State::Down).map(|it| it.id.0).collect();
        if !stages.is_empty() && !down.is_empty() {
            let backward =
                backward.get_or_insert_with(|| assessment.order.of_updates().graph.reversed());
            budget.spend(backward.len())?;
            let is_awaited = backward.reach(down);
            for member in &mut members {
                member.is_repair |= is_awaited[member.id];
            }
        }

        let failures =
            members.iter().filter(|it| matches!(it.state, State::Failed | State::Failing)).count();
        let is_paused = tolerated.is_some_and(|tolerated| failures > tolerated);
        let waiting = members.iter().filter(|it| it.state.is_outdated() && !it.is_repair).count();
        let staging =
            Staging { group, members: &recorded, change: &change, controls: &assessment.controls };
        let (stage, gate) = match group.allowance {
            Some(_) => staging.position(stages, waiting, is_paused, now),
            None => (0, Gate::Settling),
        };
        let updated_by_change = updated().map(|(member, _)| member.id).collect();
        rollouts.push(Rollout {
            group: group.id,
            members,
            stage,
            gate,
            is_paused,
            sent: Vec::new(),
            updated_by_change,
            tolerated,
            change,
        });
    }
    Ok(rollouts)
}

fn state(member: &Recorded, change: u32, has_passed: bool) -> State {
    let tracked = member.tracked;
    let is_of_change = member.was_updated_by(change);
    let is_on_trial = is_of_change && !has_passed && member.admission.is_some_and(|it| it.gated);
    let is_failing = !tracked.failures.is_empty();
    match (tracked.standing, &tracked.health) {
        (Standing::Missing, _) => State::Missing,
        (Standing::Outdated, _) if tracked.is_down() => State::Down,
        (Standing::Outdated, Health::InFlight { .. }) => State::Busy,
        (Standing::Outdated, _) => State::Due,
        // A failure counts until the member recovers, or gets another revision.
        (Standing::Unknown, Health::Failed) if is_of_change => State::Failed,
        (Standing::Unknown, _) => State::Unknown,
        (Standing::Current, Health::Settled) => State::Updated,
        (Standing::Current, Health::InFlight { .. }) => State::InFlight,
        (Standing::Current, Health::Failed) => State::Failed,
        (Standing::Current, Health::Degraded) => match (is_on_trial, is_failing) {
            (true, true) => State::Failed,
            (true, false) => State::InFlight,
            (false, true) => State::Failing,
            (false, false) => State::Unready,
        },
    }
}
