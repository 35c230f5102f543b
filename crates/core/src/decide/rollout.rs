//! Where each paced group stands, before anything is admitted.

use std::collections::BTreeSet;

use rollout_base::{fault::Fault, limits::Budget};

use super::{
    change::{GroupChange, Recorded},
    stages::{Gate, Position, Staging},
};
use crate::{
    assess::{Assessment, Health, Member, PacedGroup, Standing},
    common::{
        graph::Graph,
        id::{GroupId, ResourceId},
    },
    kube::record::Admission,
};

/// What a member needs, or how it is doing at its revision. The first five are admitted in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Missing,
    /// Outdated, and unready or failing.
    Down,
    /// Outdated and not down, but still on its way to an earlier revision, or catching up.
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
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct MemberState {
    pub id: ResourceId,
    pub state: State,
    /// Its operation needs no stage.
    pub is_repair: bool,
    /// Its update returns it to its base.
    pub is_rollback: bool,
    /// The present change has updated it.
    pub is_of_change: bool,
    /// It is missing, or has not come into service at its revision.
    pub is_new: bool,
}

pub struct Rollout {
    pub group: GroupId,
    /// In the order of the group's members.
    pub members: Vec<MemberState>,
    /// From 0. The members that no stage covers come last, as if in one more.
    pub stage: usize,
    pub gate: Gate,
    /// The XR's tokens that it rests on.
    pub approvals: Vec<String>,
    /// Failures exceed the error budget.
    pub is_paused: bool,
    /// The members whose revision goes out in this response, and has not been observed yet.
    pub sent: Vec<(ResourceId, Admission)>,
    /// A soak or an approval is still to come.
    pub(super) is_gated: bool,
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

    /// What to record on a member that appears at the wanted revision unasked, so that it goes back
    /// with the others in a rollback.
    pub fn newcomer(&self) -> Option<Admission> {
        self.change.newcomer()
    }

    /// Whether more members have failed on their way than the error budget allows, if there is one.
    /// Without one, a single failure is too many.
    pub fn has_too_many_failed(&self) -> bool {
        self.in_states(&[State::Failed]).count() > self.tolerated.unwrap_or(0)
    }

    /// Whether failures on the way to the present revision show that it is bad.
    pub fn is_bad(&self) -> bool {
        self.tolerated.is_some() && self.has_too_many_failed()
    }
}

pub fn recorded<'a>(assessment: &'a Assessment, group: &PacedGroup) -> Vec<Recorded<'a>> {
    let of = |id: ResourceId| {
        let facts = &assessment.resources[id];
        let tracked = facts.tracked.as_deref()?;
        let admission = tracked.record.as_ref().and_then(|record| record.groups.get(&*group.name));
        Some(Recorded { key: &facts.key, tracked, admission, is_on_trial: false })
    };
    let mut members: Vec<_> = group.members.iter().filter_map(|member| of(member.id)).collect();
    // One member's word will do, since a held one can't be told.
    let passed = members.iter().filter(|member| member.has_passed() && !member.was_created());
    let passed: BTreeSet<u32> = passed.filter_map(|it| Some(it.admission?.change)).collect();
    for member in &mut members {
        member.is_on_trial = !member.has_passed()
            && member.admission.is_some_and(|it| it.gated && !passed.contains(&it.change));
    }
    members
}

pub fn survey(assessment: &Assessment, now: i64, budget: &Budget) -> Result<Vec<Rollout>, Fault> {
    let groups = &assessment.groups;
    let recorded: Vec<_> = groups.iter().map(|group| recorded(assessment, group)).collect();
    let mut rollouts: Vec<_> =
        groups.iter().zip(&recorded).map(|(group, members)| sort_out(group, members)).collect();
    let members = || rollouts.iter().flat_map(|rollout| &rollout.members);
    let restoring: Vec<usize> = members()
        .filter(|it| it.state == State::Down && it.is_rollback)
        .map(|it| it.id.0)
        .collect();

    let graph = &assessment.order.of_updates().graph;
    let mut backward: Option<Graph> = None;
    for ((group, recorded), rollout) in groups.iter().zip(&recorded).zip(&mut rollouts) {
        let Some(allowance) = &group.allowance else { continue };
        let members = &mut rollout.members;
        let down = members.iter().filter(|it| it.state == State::Down && it.is_repair);
        let down: Vec<usize> = down.map(|it| it.id.0).chain(restoring.iter().copied()).collect();
        if !allowance.stages.is_empty() && !down.is_empty() {
            budget.spend(graph.len())?;
            let is_awaited = backward.get_or_insert_with(|| graph.reversed()).reach(down);
            for member in members.iter_mut() {
                member.is_repair |= is_awaited[member.id];
            }
        }
        let outdated = || members.iter().filter(|member| member.state.is_outdated());
        let mut has_untried_repair = outdated().any(|it| it.is_repair && !it.is_rollback);
        // A group that is created whole in the middle of a change still guards what follows it.
        if !allowance.stages.is_empty() && members.iter().all(|it| it.state == State::Missing) {
            budget.spend(graph.len())?;
            let is_after = graph.reach(members.iter().map(|member| member.id.0));
            has_untried_repair = ResourceId::each(&assessment.resources).any(|(id, facts)| {
                is_after[id] && facts.in_turn().is_some_and(|it| it.standing == Standing::Outdated)
            });
        }
        let staging = Staging {
            group,
            members: recorded,
            change: &rollout.change,
            controls: &assessment.controls,
            waiting: outdated().filter(|member| !member.is_repair).count(),
            has_untried_repair,
            is_paused: rollout.is_paused,
            now,
        };
        let Position { stage, gate, approvals } = staging.position(&allowance.stages);
        (rollout.stage, rollout.gate, rollout.approvals) = (stage, gate, approvals);
        rollout.is_gated = allowance.stages.iter().skip(stage).any(|it| it.is_gated());
    }
    Ok(rollouts)
}

/// What the group's own members tell. Its gate is closed, until its stages have been looked at.
fn sort_out(group: &PacedGroup, recorded: &[Recorded]) -> Rollout {
    let tolerated = group.allowance.as_ref().and_then(|it| it.failures(recorded.len()));
    let change = GroupChange::of(recorded, tolerated.unwrap_or(0), group.change.as_ref());
    let of = |(member, recorded): (&Member, &Recorded)| {
        let (state, tracked) = (state(recorded, change.number), recorded.tracked);
        let is_rollback = state.is_outdated() && change.rolls_back(recorded);
        // One failed poll of a member that still serves must not take it past an approval.
        let is_out = state == State::Missing || state == State::Down && !tracked.still_serves();
        MemberState {
            id: member.id,
            state,
            is_repair: is_out && group.repairs_skip_stages || is_rollback,
            is_rollback,
            is_new: state == State::Missing || tracked.has_never_served(),
            is_of_change: recorded.was_updated_by(change.number),
        }
    };
    let members: Vec<MemberState> = group.members.iter().zip(recorded).map(of).collect();
    let failures =
        members.iter().filter(|it| matches!(it.state, State::Failed | State::Failing)).count();
    Rollout {
        group: group.id,
        members,
        stage: 0,
        gate: Gate::Settling,
        approvals: Vec::new(),
        is_paused: tolerated.is_some_and(|tolerated| failures > tolerated),
        sent: Vec::new(),
        is_gated: false,
        tolerated,
        change,
    }
}

fn state(member: &Recorded, change: u32) -> State {
    let (tracked, is_on_trial) = (member.tracked, member.is_on_trial);
    let is_of_change = member.was_updated_by(change) || is_on_trial;
    let is_failing = !tracked.failures.is_empty();
    match (tracked.standing, &tracked.health) {
        (Standing::Missing, _) => State::Missing,
        (Standing::Outdated, _) if tracked.is_down() => State::Down,
        (Standing::Outdated, Health::InFlight { .. } | Health::Degraded) => State::Busy,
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
