//! What one run does to each XR.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{fault::Fault, limits::FLEET_BATCH};
use rollout_expr::Bindings;
use rollout_wire::Text;

use super::{
    course::{self, Course},
    fetch::Found,
    inspect, judge,
    tenant::{Pin, Tenant},
};
use crate::{
    assess::{Member, Tenancy},
    call::Call,
    common::id::ResourceId,
    decide::{self, Action, Decision, Seat, retreat},
    input::Fleet,
    kube::{
        ledger::{Entry, Ledger, Part, Retreat, RolloutState},
        offer::{Offer, Purpose},
        reports::Reports,
    },
    render::Summary,
    respond::{self, Outcome, Tally},
};

#[derive(Default)]
pub struct Moves<'t> {
    /// Each XR to write, with the revision to pin it at. Without one, it is released.
    pub writes: BTreeMap<&'t str, (&'t Tenant<'t>, Option<Text>)>,
    /// `None` leaves the live one as it is.
    pub ledger: Option<Ledger>,
    pub state: RolloutState,
    pub stage: Option<usize>,
    /// The keys of the XRs of the change in their order, each with the stage that has room for it.
    pub queue: Vec<(Text, Option<usize>)>,
    pub offers: Vec<Offer>,
    pub updated: usize,
    pub in_flight: usize,
    pub failed: usize,
    /// The keys of the XRs that are left alone, by the reason.
    pub skipped: BTreeMap<&'static str, Vec<&'t str>>,
    /// The same for other XRs that are worth naming.
    pub remarks: BTreeMap<&'static str, Vec<&'t str>>,
    /// Where the stages stand, and who has failed or is on the way.
    pub details: Vec<String>,
}

impl<'t> Moves<'t> {
    pub fn release(tenants: &'t [Tenant], found: &Found) -> Self {
        let (mut moves, newest) = (Self::default(), found.target.meta("name"));
        for tenant in tenants {
            match &tenant.pin {
                Pin::Automatic(_) | Pin::Dormant(_) => moves.updated += 1,
                Pin::Ours if tenant.mark.revision == *newest => {
                    moves.updated += 1;
                    moves.write(tenant, None, "being released");
                }
                Pin::Ours => {
                    moves.wait(tenant, "still pinned, since they are not on this revision");
                }
                Pin::Frozen(why) => {
                    moves.skip(tenant, why);
                    moves.wait(tenant, "still pinned, since they are skipped");
                }
                Pin::Skipped(why) => moves.skip(tenant, why),
                Pin::Left => moves.write(tenant, None, LEFT),
            }
        }
        moves.ledger = (moves.state == RolloutState::Released).then(Ledger::default);
        moves
    }

    /// `None` until Crossplane has fetched the resources of the XRs that have moved.
    pub fn roll_out(
        call: &mut Call,
        fleet: &Fleet,
        tenants: &'t [Tenant],
        found: &Found,
    ) -> Result<Option<Self>, Fault> {
        let mut moves = Self::default();
        let course = Course::new(call, fleet, found);
        let members = moves.sort_out(call, fleet, tenants, (found, &course))?;
        let target = found.target.meta("name");
        let is_watched = |(tenant, entry): &&(&Tenant, Entry)| {
            course.retreat.is_none()
                && entry.is_watched()
                && tenant.revision().as_ref() == Some(&target)
        };
        let watched: Vec<_> = members.iter().filter(is_watched).cloned().collect();
        let Some(inspection) = inspect::run(call, &watched)? else { return Ok(None) };

        let (roster, assessment) =
            judge::assess(call, fleet, &members, (found, &course), &inspection)?;
        let decisions = decide::run(&assessment, &call.memory.ledger, call.now, call.budget)?;
        let mut outcome = Outcome { roster, summary: Summary::default(), assessment, decisions };
        for (id, decision) in ResourceId::each(&outcome.decisions.resources) {
            let tenant = members[id].0;
            let goal = outcome.roster[id].revision.as_ref().and_then(|it| course.name_of(it));
            if let (Decision::Go(Action::Update), Some(goal)) = (decision, goal) {
                moves.writes.insert(&tenant.key, (tenant, Some(goal.clone())));
            }
        }
        moves.describe(call, &outcome, &members, (found, &course));
        let retreat = course.record(call, fleet, tenants, &mut outcome);
        if course.retreat.is_some() || retreat.is_some() {
            moves.describe_retreat(call, fleet, &members, &course, retreat.as_ref());
        }
        outcome.decisions.ledger.rotation = inspection.rotation;
        let (offers, revision) = (moves.offers.clone(), Some(target));
        moves.ledger = Some(Ledger { offers, revision, ..outcome.decisions.ledger });
        Ok(Some(moves))
    }

    /// Enrols and releases, and returns the members of the group, each with its entry in the ledger.
    fn sort_out(
        &mut self,
        call: &mut Call,
        fleet: &Fleet,
        tenants: &'t [Tenant],
        (found, course): (&Found, &Course),
    ) -> Result<Vec<(&'t Tenant<'t>, Entry)>, Fault> {
        let revisions: BTreeSet<Text> = found.revisions.iter().map(|it| it.meta("name")).collect();
        let mut members = Vec::with_capacity(tenants.len());
        for tenant in tenants {
            let group = call.memory.ledger.groups.get(&fleet.composition);
            let entry =
                group.and_then(|it| it.members.get(&tenant.key)).cloned().unwrap_or_default();
            match &tenant.pin {
                Pin::Skipped(why) | Pin::Frozen(why) => self.skip(tenant, why),
                Pin::Left => self.write(tenant, None, LEFT),
                Pin::Automatic(None) => self.wait(tenant, "being enrolled"),
                Pin::Automatic(revision) => self.write(tenant, revision.clone(), "being enrolled"),
                Pin::Dormant(revision) => {
                    self.write(tenant, Some(revision.clone()), "being enrolled");
                }
                Pin::Ours if !revisions.contains(tenant.mark.revision.as_str()) => {
                    self.remark(tenant, "pinned to a revision that no longer exists");
                }
                // The ledger has taken over what the mark said, and it must not be read again.
                Pin::Ours if group.is_some() && tenant.mark.admission.is_some() => {
                    self.write(tenant, tenant.revision(), "having their marks renewed");
                }
                Pin::Ours => {}
            }
            // Pausing a canary, or pinning it back, is what one does to a bad revision. That must not
            // give the revision to the next XR.
            let is_unproved =
                entry.since.is_some() || !matches!(entry.part, Part::Passed | Part::Aside);
            let is_withdrawn = entry.is_forward()
                && course.retreat.is_none()
                && entry.target.as_ref() == Some(&course.target)
                && entry.part.is_touched()
                && is_unproved
                && !call.memory.ledger.accepted.contains_key(&tenant.key)
                && !tenant.xr.object.is_being_deleted();
            if tenant.revision().is_none() && !is_withdrawn {
                continue;
            }
            if is_selected(call, fleet, tenant)? {
                members.push((tenant, entry));
            } else if tenant.revision() == Some(found.target.meta("name")) {
                self.updated += 1;
            } else {
                self.remark(tenant, "outside the filter");
            }
        }
        Ok(members)
    }

    fn describe(
        &mut self,
        call: &Call,
        outcome: &Outcome,
        members: &[(&'t Tenant<'t>, Entry)],
        (found, course): (&Found, &Course),
    ) {
        self.state = self.state.max(state(outcome));
        let is_forward = course.retreat.is_none();
        for (group, rollout) in outcome.assessment.groups.iter().zip(&outcome.decisions.rollouts) {
            let tally = Tally::of(rollout);
            (self.in_flight, self.failed) =
                (tally.in_flight(), tally.failed.len() + rollout.dropped_failures.len());
            self.updated += if is_forward { tally.updated } else { 0 };
            (self.stage, self.offers) = (rollout.stage_number(), respond::offers(outcome));
            if is_forward
                && found.is_target_invalid()
                && group.members.iter().any(Member::is_outdated)
            {
                self.state = RolloutState::Paused;
                self.details.push("Crossplane finds the revision's pipeline invalid".to_owned());
            }
            self.queue = group.allowance.as_ref().map(|it| rollout.queue(it)).unwrap_or_default();
            self.details.extend(respond::rollout_details(call, outcome, group, rollout));
            for seat in rollout
                .seats
                .iter()
                .filter(|it| is_forward && it.member.tenancy == Tenancy::Troubled)
            {
                let remark = if seat.has_landed() { UNCOUNTED } else { LAST };
                self.remark(members[seat.member.id].0, remark);
            }
        }
        let has_moved = |(_, entry): &&(&Tenant, Entry)| entry.part.is_touched();
        for (tenant, entry) in members.iter().filter(has_moved) {
            if self.state == RolloutState::Paused && course.cannot_return(entry) {
                self.remark(tenant, NO_WAY_BACK);
            }
        }
        self.details.extend(respond::schedule::describe(call, outcome));
        self.details.extend(respond::describe_ledger(call, outcome));
        if let (Some(fleet), true) = (&call.input.fleet, outcome.assessment.controls.is_suspended) {
            let name = &fleet.composition;
            self.details.push(format!(
                "suspended; to go on, run: function-rollout resume composition/{name} "
            ));
        }
    }

    /// `retreat` is the one that the next ledger has, and `course` has that of the last.
    fn describe_retreat(
        &mut self,
        call: &Call,
        fleet: &Fleet,
        members: &[(&'t Tenant<'t>, Entry)],
        course: &Course,
        retreat: Option<&Retreat>,
    ) {
        let Some(retreat) = retreat else {
            self.state = self.state.max(RolloutState::Waiting);
            self.details.push("noting that a token lets this revision be tried again".to_owned());
            return;
        };
        let token = retreat::retry_token(&fleet.composition, retreat);
        let offer = Offer::new(&token, Purpose::RetryRevision, &retreat.failed);
        let description = course::describe(call, retreat, &token);
        if course.retreat.is_none() {
            // A token that accepts the failure would come too late.
            (self.state, self.offers) = (RolloutState::RolledBack, vec![offer]);
            self.details = vec![description];
            return;
        }
        self.state = self.state.max(RolloutState::RolledBack);
        self.offers.push(offer);
        self.details.push(description);
        for (tenant, entry) in members {
            let goal = course.goal(fleet, tenant, entry);
            if Reports::read(tenant.xr.object).is_at_gate {
                self.remark(tenant, "waiting at gates of their own");
            }
            if tenant.revision().as_ref() == course.name_of(&course.target) {
                self.updated += 1;
                if goal == course.target || course.name_of(&goal).is_none() {
                    self.remark(tenant, "staying on it, since they have no other base");
                }
            }
        }
    }

    fn write(&mut self, tenant: &'t Tenant, revision: Option<Text>, remark: &'static str) {
        self.wait(tenant, remark);
        if self.writes.len() < FLEET_BATCH {
            self.writes.insert(&tenant.key, (tenant, revision));
        }
    }

    fn skip(&mut self, tenant: &'t Tenant, why: &'static str) {
        self.skipped.entry(why).or_default().push(&tenant.key);
    }

    fn remark(&mut self, tenant: &'t Tenant, remark: &'static str) {
        self.remarks.entry(remark).or_default().push(&tenant.key);
    }

    fn wait(&mut self, tenant: &'t Tenant, remark: &'static str) {
        self.remark(tenant, remark);
        self.state = self.state.max(RolloutState::Waiting);
    }
}

/// Some XRs may always be outside their windows, which must not hide what the others do.
fn state(outcome: &Outcome) -> RolloutState {
    let Some(rollout) = outcome.decisions.rollouts.first() else { return RolloutState::Released };
    let of_group = respond::state::of_group(rollout);
    let is_busy = of_group > RolloutState::Waiting || rollout.seats.iter().any(Seat::is_flying);
    if is_busy && outcome.decisions.waiver.is_some() {
        of_group
    } else {
        respond::state::of_step(outcome)
    }
}

const UNCOUNTED: &str = "on this revision, and unhealthy or suspended for reasons of their own";
const LAST: &str = "unhealthy or suspended, and so to be moved last";
const NO_WAY_BACK: &str =
    "not to be rolled back, since their base has no step of ours and would delete what has moved";
const LEFT: &str = "being released, since they have picked another Composition";

/// An XR that the filter can't judge stays where it is. Its author must not be able to fail the run.
fn is_selected(call: &mut Call, fleet: &Fleet, tenant: &Tenant) -> Result<bool, Fault> {
    let Some(filter) = &fleet.filter else { return Ok(true) };
    let holds = filter.test(&call.evaluator, &Bindings::object(tenant.xr.object));
    call.or_warn(holds, false)
}
