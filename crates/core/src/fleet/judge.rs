//! Judges the XRs, as the members of the Fleet's group.

use std::collections::BTreeSet;

use rollout_base::{fault::Fault, limits::FLEET_BATCH};
use rollout_wire::{Resource, Text};

use super::{
    course::Course,
    fetch::Found,
    inspect::Inspection,
    tenant::{Pin, Tenant},
};
use crate::{
    assess::{self, Assessment, Health, LastUpdate, Tenancy, Tests, Tracked, seed},
    call::Call,
    input::Fleet,
    kube::{
        health::{by_ready_condition, require},
        ledger::{Entry, Part},
        names,
        record::Progress,
        sight::Sight,
    },
    render::{Allowance, Body, Composed, Roster},
};

const WITHDRAWN: &str = "paused, or pinned by someone else, before its move had proved good";
const UNSEEN: &str = "its resources have yet to be looked at";

pub fn assess<'a, 't>(
    call: &mut Call<'a>,
    fleet: &Fleet,
    members: &[(&'t Tenant, Entry)],
    (found, course): (&Found, &Course),
    inspection: &Inspection,
) -> Result<(Roster<'t>, Assessment<'a>), Fault> {
    let pacing = call.input.groups.first().and_then(|group| group.pacing.as_ref());
    let pacing = pacing.ok_or_else(|| Fault::new("pacing", "is missing"))?;
    let page = call.memory.ledger.groups.get(&fleet.composition);
    let started = page.map(|it| it.change.as_ref().map_or(0, |it| it.started));
    let entries = page.iter().flat_map(|it| it.members.values()).filter(|it| it.is_forward());
    let tried: BTreeSet<Text> = entries.filter_map(|it| it.target.clone()).collect();
    let (mut resources, mut judged, mut tenancies) = (Vec::new(), Vec::new(), Vec::new());
    for (tenant, entry) in members {
        let goal = course.goal(fleet, tenant, entry);
        let is_usable = course.name_of(&goal).is_some()
            && !(goal == course.target && found.is_target_invalid());
        let is_movable = matches!(tenant.pin, Pin::Ours) && is_usable;
        let resource = Composed {
            live: Some(tenant.xr.object),
            revision: Some(goal),
            waits_its_turn: true,
            body: if is_movable { Body::Whole } else { Body::Unfetched },
            ..Composed::new(tenant.key.clone(), Some(Resource::default()))
        };
        let revision = tenant.revision().map(|name| fleet.short_name(&name));
        let is_touched = entry.part.is_touched() || has_moved_unrecorded(entry, revision.as_ref());
        let tests = Tests { pacings: vec![pacing], is_touched, ..Tests::default() };
        let sight = inspection.sights.get(&tenant.key);
        let mut tracked = judge(call, fleet, (tenant, entry), &resource, sight, &tests)?;
        tracked.is_no_evidence =
            sight.is_some_and(|it| it.overruled.is_some() && it.overruled >= started);
        let is_suspended =
            assess::is_suspension(tenant.xr.object.annotation(names::SUSPEND).as_deref());
        // A new XR's enrolment may have landed without the ledger.
        let looks_new = matches!(tenant.pin, Pin::Automatic(_))
            || revision.is_some_and(|it| tried.contains(&it));
        tenancies.push(if looks_new && entry.goal().is_none() && started.is_some() {
            Tenancy::New
        } else if !is_touched && (is_suspended || tracked.health != Health::Settled) {
            Tenancy::Troubled
        } else {
            Tenancy::Ordinary
        });
        resources.push(resource);
        judged.push(tracked);
    }

    let roster = Roster::of_one_group(resources);
    let allowance = Allowance::new(pacing, call)?.at_most(FLEET_BATCH);
    let mut assessment = assess::of_one_group(call, &roster, judged, allowance)?;
    for group in &mut assessment.groups {
        group.members.iter_mut().zip(&tenancies).for_each(|(member, it)| member.tenancy = *it);
        group.seen_since = started.map_or(0, |_| inspection.seen_since);
        if started.is_none() {
            let formers: Vec<_> =
                members.iter().map(|(it, _)| seed::Former::of(&it.mark, fleet)).collect();
            group.seed = Some(seed::of_group(group, &call.memory.ledger, &formers, false));
        }
    }
    Ok((roster, assessment))
}

/// An Operation may stop after it has written a pin, and before it has written the ledger.
fn has_moved_unrecorded(entry: &Entry, revision: Option<&Text>) -> bool {
    match entry.part {
        Part::None => entry.base.is_some() && entry.base.as_ref() != revision,
        Part::Due => entry.target.as_ref() == revision,
        _ => false,
    }
}

fn judge(
    call: &mut Call,
    fleet: &Fleet,
    (tenant, entry): (&Tenant, &Entry),
    resource: &Composed,
    sight: Option<&Sight>,
    tests: &Tests,
) -> Result<Tracked, Fault> {
    let xr = tenant.xr.object;
    let revision = tenant.revision().map(|name| fleet.short_name(&name)).or(entry.target.clone());
    // A claim's XR gets the revision at a generation that can't be foreseen, so it must report on
    // its latest.
    let progress = entry.since.map(|landed| Progress {
        generation: u32::MAX,
        landed,
        settled: None,
        passed: false,
    });
    let last = LastUpdate { revision, record: None, progress };
    let readiness = require(tenant.has_landed(), "").and_then(|()| by_ready_condition(xr));
    let mut tracked = assess::judge_since(call, resource, last, readiness, tests)?;
    let awaits_look = entry.since.is_some() && entry.is_forward() && sight.is_none();
    let (failed, pending) =
        sight.map_or((None, None), |it| (it.failed.as_ref(), it.pending.as_ref()));
    let (health, why) = match (failed, pending) {
        _ if tenant.revision().is_none() => (Health::Failed, WITHDRAWN.into()),
        _ if entry.since.is_none() && !entry.part.is_touched() => return Ok(tracked),
        // A failure is of the revision that it is leaving.
        _ if !tenant.has_landed() => (Health::Starting, "has not got its claim's revision".into()),
        _ if entry.part == Part::Excused && tenant.is_reconciled() => (Health::Settled, "".into()),
        _ if entry.part == Part::Excused => (Health::Arriving, "is not reconciled yet".into()),
        // Its own gates must not keep the other XRs on a bad revision.
        _ if !entry.is_forward() && tracked.is_at_own_gate && tenant.is_reconciled() => {
            (Health::Settled, "".into())
        }
        (Some(failed), _) => (Health::Failed, format!("its {failed} reports a failure").into()),
        _ if tracked.health != Health::Settled => return Ok(tracked),
        (_, Some(pending)) => (Health::Arriving, format!("its {pending} has not settled").into()),
        _ if awaits_look && entry.failure.is_some() => (Health::Failed, UNSEEN.into()),
        _ if awaits_look => (Health::Arriving, UNSEEN.into()),
        _ => return Ok(tracked),
    };
    (tracked.health, tracked.why) = (health, Some(why));
    Ok(tracked)
}
