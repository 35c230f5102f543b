//! Judges one XR: how it is doing, and whether that says anything of the fleet's moves.

use rollout_base::{fault::Fault, limits::FLEET_BATCH};
use rollout_wire::{Resource, Text, short_hash};

use crate::{
    assess,
    assess::{Health, Memory, NamedChange, Tests, Tracked},
    call::Call,
    fleet::{
        fetch,
        fetch::Found,
        member::{Member, Pin},
    },
    kube::{
        fleet_mark::{FleetMark, Trouble},
        health::{by_ready_condition, require},
        names,
        record::{Progress, Record},
        reports::Reports,
    },
    render::{Allowance, Composed},
};

const NOT_LANDED: &str = "has not got its claim's revision";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It has yet to move. It is settled, or the fleet's last move may be why it is not.
    Due,
    /// It has yet to move, and is unsettled for reasons of its own.
    Troubled,
    /// It has yet to move, and its owner has suspended its updates, so it can't try a revision.
    Suspended,
    /// The fleet has moved it to the target, and watches it there.
    Moved,
    /// It was troubled or suspended before its move, and reports nothing worse on the target.
    NoWorse,
    /// It was excused as no worse, and reports a failure before it has settled on the target.
    Worse,
    /// It is on the target, and counts toward nothing. A new XR is such a one.
    Uncounted,
    /// Someone has paused it or changed its pin, while its move was in doubt.
    Withdrawn,
}

pub struct Judged<'m> {
    pub member: &'m Member<'m>,
    pub role: Role,
    pub tracked: Tracked,
}

impl Judged<'_> {
    /// The trouble of its own that it takes into its next move, or has had since its last.
    pub fn trouble(&self) -> Option<Trouble> {
        match self.role {
            Role::Troubled | Role::Suspended if self.tracked.failures.is_empty() => {
                Some(Trouble::Unsettled)
            }
            Role::Troubled | Role::Suspended => Some(Trouble::Failing),
            _ => self.member.mark.was.filter(|_| self.tracked.health != Health::Settled),
        }
    }
}

pub struct Judge<'m> {
    pub target: Text,
    pub change: NamedChange,
    pub allowance: Allowance,
    tests: Tests<'m>,
}

impl<'m> Judge<'m> {
    pub fn new<'a: 'm>(call: &Call<'a>, members: &[Member], found: &Found) -> Result<Self, Fault> {
        let pacing = call.input.groups.first().and_then(|group| group.pacing.as_ref());
        let pacing = pacing.ok_or_else(|| Fault::new("pacing", "is missing"))?;
        let allowance = Allowance::new(pacing, call)?.at_most(FLEET_BATCH);
        let target = found.target.meta("name");
        let admissions = members.iter().filter_map(|member| member.mark.admission.as_ref());
        let numbers = admissions.filter(|it| it.scope.is_some()).map(|it| it.change);
        let change = NamedChange {
            name: short_hash(&[&target, &fetch::number(found.target).to_string()], 10).into(),
            last_number: numbers.max().unwrap_or(0),
        };
        let tests =
            Tests { pacings: vec![pacing], deadline: allowance.deadline, ..Tests::default() };
        Ok(Self { target, change, allowance, tests })
    }

    /// Pausing a canary, or pinning it back, is what one does to a bad revision. That must not give
    /// the revision to the next XR.
    pub fn is_withdrawn(&self, member: &Member) -> bool {
        let mark = &member.mark;
        !matches!(member.pin, Pin::Ours | Pin::Deleted)
            && mark.was_moved_by(&self.change.name)
            && mark.is_in_doubt()
    }

    pub fn withdrawn(&self, call: &mut Call, member: &'m Member) -> Result<Judged<'m>, Fault> {
        let mut tracked = self.since_its_move(call, member)?;
        tracked.health = Health::Failed;
        (tracked.is_reconcile_paused, tracked.deadline) = (false, None);
        Ok(Judged { member, role: Role::Withdrawn, tracked })
    }

    /// For an XR that has the fleet's pin.
    pub fn pinned(&self, call: &mut Call, member: &'m Member) -> Result<Judged<'m>, Fault> {
        let (mark, judged) = (&member.mark, |role, tracked| Ok(Judged { member, role, tracked }));
        if mark.revision == *self.target {
            if mark.moved.is_none() {
                let tracked = self.at_present(call, member)?;
                let is_worse = mark.was.is_some() && tracked.health == Health::Failed;
                return judged(if is_worse { Role::Worse } else { Role::Uncounted }, tracked);
            }
            let tracked = self.since_its_move(call, member)?;
            let role = if is_no_worse(member, &tracked) { Role::NoWorse } else { Role::Moved };
            return judged(role, tracked);
        }
        if assess::is_suspension(member.xr.object.annotation(names::SUSPEND).as_deref()) {
            return judged(Role::Suspended, self.at_present(call, member)?);
        }
        if mark.is_in_doubt() {
            let tracked = self.since_its_move(call, member)?;
            let role = if is_no_worse(member, &tracked) { Role::Troubled } else { Role::Due };
            return judged(role, tracked);
        }
        let tracked = self.at_present(call, member)?;
        judged(if tracked.health == Health::Settled { Role::Due } else { Role::Troubled }, tracked)
    }

    /// The XR as a member of a group.
    pub fn resource(&self, member: &'m Member) -> Composed<'m> {
        Composed {
            live: Some(member.xr.object),
            revision: Some(self.target.clone()),
            waits_its_turn: true,
            ..Composed::new(member.key.clone(), Some(Resource::default()))
        }
    }

    /// It goes by the XR's status alone, whatever its mark says of the past.
    fn at_present(&self, call: &mut Call, member: &'m Member) -> Result<Tracked, Fault> {
        let Memory { revision, record, progress } = memory(call, &member.mark);
        let tests = Tests { is_before_update: true, ..self.tests.clone() };
        let mut tracked =
            self.track(call, member, Memory { revision, ..Memory::default() }, &tests)?;
        (tracked.record, tracked.progress) = (record, progress);
        Ok(tracked)
    }

    fn since_its_move(&self, call: &mut Call, member: &'m Member) -> Result<Tracked, Fault> {
        let mut tracked = self.track(call, member, memory(call, &member.mark), &self.tests)?;
        let is_late = tracked.deadline.is_some_and(|deadline| deadline <= call.now);
        match (&tracked.health, &mut tracked.progress) {
            // That failure is of the revision that it is leaving.
            (Health::Failed, _) if !member.has_landed() && !is_late => {
                tracked.health = Health::InFlight { is_ready: false, why: NOT_LANDED.to_owned() };
            }
            // An XR can fail and stay Ready, so that condition's clock would not restart the soak.
            (Health::Settled, Some(progress)) if member.mark.relapsed => {
                progress.settled = Some(call.now);
            }
            // It went down during the rollout, so its failure counts beyond the last move.
            (Health::Degraded, _) if member.mark.relapsed && !tracked.failures.is_empty() => {
                tracked.health = Health::Failed;
            }
            _ => {}
        }
        Ok(tracked)
    }

    fn track(
        &self,
        call: &mut Call,
        member: &'m Member,
        memory: Memory,
        tests: &Tests,
    ) -> Result<Tracked, Fault> {
        let readiness = require(member.has_landed() && member.is_manual(), NOT_LANDED)
            .and_then(|()| by_ready_condition(member.xr.object));
        assess::judge_by_memory(call, &self.resource(member), memory, readiness, tests)
    }
}

/// Whether an XR that had troubles before its move has reported on that, with no new kind of trouble.
fn is_no_worse(member: &Member, tracked: &Tracked) -> bool {
    member.mark.was.is_some_and(|was| {
        let reports = Reports::read(member.xr.object);
        tracked.health != Health::Settled
            && member.has_landed()
            && reports.synced_generation >= reports.generation
            && (was == Trouble::Failing || tracked.failures.is_empty())
    })
}

/// The mark, as a group's member would have it.
pub fn memory(call: &Call, mark: &FleetMark) -> Memory {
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
