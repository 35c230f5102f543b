//! The members that count toward the cap, the stages and the budget, as one paced group.
//!
//! Those are the XRs that are settled and have yet to move, and the ones that were settled when
//! they moved. A failure of any other says nothing of the revision, and must not stop the rest.

use super::{Moves, State};
use crate::{
    assess::{self, Health, Memory, Tests, Tracked},
    call::Call,
    common::id::{GroupId, ResourceId},
    decide::{self, Gate, Rollout},
    fault::Fault,
    fleet::{
        fetch::{self, Found},
        member::Member,
    },
    kube::{
        fleet_mark::FleetMark,
        health::{by_ready_condition, require},
        names,
        record::{Admission, Progress, Record},
    },
    limits::FLEET_BATCH,
    render::{Allowance, Composed, Roster, Summary},
    respond::{self, Outcome},
    wire::{Resource, Text, short_hash},
};

pub struct Paced<'m> {
    target: Text,
    /// Tells this change from any other, whichever XRs come and go.
    change: Text,
    /// Crossplane knows already that no XR could work on the target.
    is_invalid: bool,
    allowance: Allowance,
    tests: Tests<'m>,
    members: Vec<(&'m Member<'m>, &'m FleetMark)>,
    judged: Vec<(Composed<'m>, Tracked)>,
}

/// What the group's decisions mean for the members outside it.
pub struct Rolled {
    /// Why nothing at all may move, if it may not.
    pub stop: Option<State>,
    /// The group is through its stages, and within its budget.
    pub is_over: bool,
    /// How many may move in one run.
    pub cap: usize,
    /// For an XR that starts on the target in the middle of the change.
    pub newcomer: Option<Admission>,
}

impl<'m> Paced<'m> {
    pub fn new<'a: 'm>(call: &Call<'a>, found: &Found) -> Result<Self, Fault> {
        let pacing = call.input.groups.first().and_then(|group| group.pacing.as_ref());
        let pacing = pacing.ok_or_else(|| Fault::new("pacing", "is missing"))?;
        let allowance = Allowance::new(pacing, call)?.at_most(FLEET_BATCH);
        let target = found.target.meta("name");
        Ok(Self {
            change: short_hash(&[&target, &fetch::number(found.target).to_string()], 10).into(),
            target,
            is_invalid: found.target.condition("ValidPipeline").is_some_and(|it| it.is_false()),
            tests: Tests {
                pacings: vec![pacing],
                deadline: allowance.deadline,
                ..Tests::default()
            },
            allowance,
            members: Vec::new(),
            judged: Vec::new(),
        })
    }

    /// Adds a member that the stages have moved to the target.
    pub fn add_moved(
        &mut self,
        call: &mut Call,
        member: &'m Member,
        mark: &'m FleetMark,
    ) -> Result<(), Fault> {
        let judged = self.judge(call, member, mark, memory(call, mark), &self.tests)?;
        self.members.push((member, mark));
        self.judged.push(judged);
        Ok(())
    }

    /// Adds a member that has yet to move, unless it is unsettled or suspended.
    pub fn add_if_settled(
        &mut self,
        call: &mut Call,
        member: &'m Member,
        mark: &'m FleetMark,
    ) -> Result<bool, Fault> {
        let Some((resource, mut tracked)) = self.if_settled(call, member, mark)? else {
            return Ok(false);
        };
        let Memory { record, progress, .. } = memory(call, mark);
        (tracked.record, tracked.progress) = (record, progress);
        self.members.push((member, mark));
        self.judged.push((resource, tracked));
        Ok(true)
    }

    /// Whether the target has worked for any XR, or need not before a soak or an approval.
    pub fn is_tried(
        &self,
        call: &mut Call,
        arrived: &[(&'m Member, &FleetMark)],
    ) -> Result<bool, Fault> {
        let has_moved = |(_, mark): &(_, &FleetMark)| mark.revision == *self.target;
        if self.members.iter().any(has_moved)
            || !self.allowance.stages.iter().any(|it| it.is_gated())
        {
            return Ok(true);
        }
        for (member, mark) in arrived {
            if self.if_settled(call, member, mark)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// It goes by the XR's present status, whatever its mark says of the past.
    fn if_settled(
        &self,
        call: &mut Call,
        member: &'m Member,
        mark: &FleetMark,
    ) -> Result<Option<(Composed<'m>, Tracked)>, Fault> {
        let memory = Memory { revision: Some(mark.revision.as_str().into()), ..Memory::default() };
        let tests = Tests { is_before_update: true, ..self.tests.clone() };
        let (resource, tracked) = self.judge(call, member, mark, memory, &tests)?;
        let is_suspended =
            assess::is_suspension(member.xr.object.annotation(names::SUSPEND).as_deref());
        Ok((tracked.health == Health::Settled && !is_suspended).then_some((resource, tracked)))
    }

    fn judge(
        &self,
        call: &mut Call,
        member: &'m Member,
        mark: &FleetMark,
        memory: Memory,
        tests: &Tests,
    ) -> Result<(Composed<'m>, Tracked), Fault> {
        let resource = Composed {
            live: Some(member.xr.object),
            revision: Some(self.target.clone()),
            waits_its_turn: true,
            ..Composed::new(member.key.clone(), Some(Resource::default()))
        };
        let readiness = require(member.has_landed(mark), "has not got its claim's revision")
            .and_then(|()| by_ready_condition(member.xr.object));
        let tracked = assess::judge_by_memory(call, &resource, memory, readiness, tests)?;
        Ok((resource, tracked))
    }

    /// Adds the group's moves, counts and state to `moves`.
    pub fn decide(self, call: &mut Call, moves: &mut Moves<'m>) -> Result<Rolled, Fault> {
        let cap = self.allowance.cap(self.members.len());
        let (resources, tracked) = self.judged.into_iter().unzip();
        let roster = Roster::of_one_group(resources);
        let mut assessment =
            assess::of_one_group(call, &roster, tracked, self.allowance, &self.change)?;
        let hold = (self.is_invalid.then_some(State::Paused))
            .or(assessment.controls.is_suspended.then_some(State::Suspended));
        assessment.controls.is_suspended |= self.is_invalid;
        let decisions = decide::run(&assessment, call.now, call.budget)?;
        let outcome = Outcome { roster, summary: Summary::default(), assessment, decisions };
        let rollout = &outcome.decisions.rollouts[GroupId(0)];

        let marked = |(id, admission): &(ResourceId, Admission)| {
            let admission = Some(admission.clone());
            let mark =
                FleetMark { admission, moved: Some(call.now), ..FleetMark::at(&self.target) };
            (self.members[*id].0, mark)
        };
        moves.writes.extend(rollout.sent.iter().map(marked));
        moves.add_batch(notes(&self.members, &outcome, rollout, &self.target), FLEET_BATCH);

        let settling = rollout.in_states(&[decide::State::InFlight]).count();
        moves.in_flight = settling + rollout.sent.len();
        moves.failed = rollout.failed().len();
        moves.updated +=
            rollout.in_states(&[decide::State::Updated, decide::State::Unready]).count();

        let has_outdated = rollout.members.iter().any(|member| member.state.is_outdated());
        let is_at_work = has_outdated || settling > 0 || rollout.gate != Gate::Passed;
        // What fails long after the last move is its owner's business.
        let state = match (hold, &rollout.gate) {
            _ if rollout.is_bad() || rollout.is_paused && is_at_work => State::Paused,
            (Some(hold), _) if has_outdated => hold,
            (_, Gate::AwaitingApproval(_)) => State::AwaitingApproval,
            _ if is_at_work => State::Waiting,
            _ => State::Released,
        };
        moves.state = moves.state.max(state);
        if self.is_invalid {
            moves.details.push("Crossplane finds the revision's pipeline invalid".to_owned());
        }
        if state != State::Released || moves.failed > 0 {
            moves.details.extend(respond::rollout_details(call, &outcome));
        }
        Ok(Rolled {
            stop: rollout.is_bad().then_some(State::Paused).or(hold),
            is_over: state == State::Released,
            cap,
            newcomer: rollout.newcomer(),
        })
    }
}

fn memory(call: &Call, mark: &FleetMark) -> Memory {
    let groups = call.input.groups.iter().map(|group| group.name.to_string());
    let record = mark.admission.clone().map(|admission| {
        let mut record = Record::new(&mark.revision);
        record.groups = groups.zip([admission]).collect();
        record
    });
    // A claim's XR gets the revision at a generation that can't be foreseen. But no provider raises
    // an XR's generation, so it can be asked to report on its latest.
    let progress = mark.moved.map(|landed| Progress {
        generation: u32::MAX,
        landed,
        settled: mark.settled,
        passed: mark.passed,
    });
    Memory { revision: Some(mark.revision.as_str().into()), record, progress }
}

/// The marks of the moved members that have settled, or have passed their last gate, since.
fn notes<'m>(
    members: &[(&'m Member<'m>, &FleetMark)],
    outcome: &Outcome,
    rollout: &Rollout,
    target: &str,
) -> Vec<(&'m Member<'m>, FleetMark)> {
    let moved = members
        .iter()
        .zip(&outcome.assessment.resources)
        .filter(|((_, it), _)| it.revision == target);
    let mut notes: Vec<_> = moved
        .filter_map(|(&(member, mark), facts)| {
            let settled = facts.tracked.as_ref()?.progress?.settled;
            let is_gated = mark.admission.as_ref().is_some_and(|admission| admission.gated);
            let passed = mark.passed || is_gated && rollout.gate == Gate::Passed;
            let is_news = (settled, passed) != (mark.settled, mark.passed);
            is_news.then(|| {
                (settled == mark.settled, member, FleetMark { settled, passed, ..mark.clone() })
            })
        })
        .collect();
    // A soak counts from the settling, so those go first.
    notes.sort_by_key(|(is_only_passed, ..)| *is_only_passed);
    notes.into_iter().map(|(_, member, mark)| (member, mark)).collect()
}
