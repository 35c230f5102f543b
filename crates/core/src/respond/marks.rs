//! Writes on each tracked resource what later calls need to know of it.
//!
//! After the write that brings its revision, a resource gets one more, which notes that it has settled.

use std::collections::BTreeMap;

use rollout_base::{fault::Fault, limits::Exhausted};
use rollout_wire::{Document, Text, WriteError};

use super::Outcome;
use crate::{
    assess::{Tracked, protection::Need},
    call::Call,
    common::id::ResourceId,
    decide::{Action, Decision},
    kube::{
        applied::Paths,
        guard::Guard,
        mirror, names,
        order_marks::OrderMarks,
        record::{Progress, Record},
    },
    render::{Body, Composed, Tracker},
};

/// About what one of our labels takes.
const LABEL_BYTES: usize = 80;

struct Marks {
    record: Option<Text>,
    progress: Option<Progress>,
}

pub fn write(call: &Call, outcome: &mut Outcome) -> Result<(), Fault> {
    let mut guards = guards(outcome);
    let Outcome { roster, assessment, decisions, .. } = outcome;
    for (id, facts) in ResourceId::each(&assessment.resources) {
        let (resource, decision) = (&mut roster.resources[id], decisions.resources[id]);
        if let Some(tracked) = &facts.tracked {
            write_progress(call, resource, tracked, decision)?;
        }
        let order = assessment.removal.as_ref().map(|removal| &removal.nodes[id].marks);
        let (order, guard) = (order.filter(|it| !it.places.is_empty()), guards.remove(&id));
        if decision.is_sent() && (order.is_some() || guard.is_some()) {
            let written = write_labels(call, marked_body(resource), order, guard)?;
            // A body that has no room for labels is one that is held, and keeps those that it has.
            if decision.reason().is_none() {
                written.map_err(|error| resource.fault(error))?;
            }
        }
        resource.wanted.iter_mut().flat_map(|it| &mut it.body).for_each(|it| call.bound_memory(it));
    }
    Ok(())
}

fn write_progress(
    call: &Call,
    resource: &mut Composed,
    tracked: &Tracked,
    decision: Decision,
) -> Result<(), Fault> {
    let Some(revision) = resource.revision.clone() else { return Ok(()) };
    let marks = match decision {
        Decision::Wait(..) | Decision::Go(Action::Replace) => return Ok(()),
        Decision::InSync => at_revision(call, resource, tracked),
        Decision::Go(_) => admitted(call, resource, tracked, &revision),
    };
    let marks = marks.map_err(|message| resource.fault(message))?;
    let label = marks.progress.map(|progress| progress.to_label(&revision).into());
    for (map, name, value) in [
        ("annotations", names::FIELDS, fields(resource, &revision)),
        ("annotations", names::RECORD, marks.record),
        ("labels", names::PROGRESS, label),
    ] {
        let (Some(value), Some(wanted)) = (value, &mut resource.wanted) else { continue };
        call.budget.emit(name.len() + value.len())?;
        let written = wanted.body_mut().set(&["metadata", map, name], value);
        written.map_err(|error| Fault::resource(&resource.key, error))?;
    }
    Ok(())
}

/// Gives the body its place in the order of removal, and its protection. A hold takes both from it.
fn write_labels(
    call: &Call,
    body: &mut Document,
    order: Option<&OrderMarks>,
    guard: Option<Guard>,
) -> Result<Result<(), WriteError>, Exhausted> {
    let labels = order.map_or(0, |it| 2 + it.places.len() + 2 * it.kinds.len());
    call.budget.emit(LABEL_BYTES * (labels + usize::from(guard.is_some())))?;
    let ordered = order.map_or(Ok(()), |it| it.write(body, &call.step_id, call.position()));
    let path = ["metadata", "labels", names::GUARD];
    Ok(ordered.and(guard.map_or(Ok(()), |guard| body.set(&path, guard.to_string()))))
}

/// The label of each protected resource. One that waits keeps the label of its live object, which
/// notes the hold, and the consent once that is given.
fn guards(Outcome { assessment, decisions, .. }: &Outcome) -> BTreeMap<ResourceId, Guard> {
    let mut guards: BTreeMap<ResourceId, Guard> =
        assessment.protection.guards.iter().cloned().collect();
    let is_given = decisions.consent.as_ref().is_some_and(|consent| consent.is_given);
    for loss in &assessment.protection.losses {
        let mut guard = loss.guard.clone();
        if is_given && loss.need == Need::Token {
            guard.consent = Some(loss.name.clone());
        }
        if decisions.resources[loss.id].reason().is_some() {
            guards.insert(loss.id, guard);
        }
    }
    guards
}

/// The note of the body's fields. It is written with the revision, and only repeated afterwards.
fn fields(resource: &Composed, revision: &Text) -> Option<Text> {
    match resource.live.filter(|live| live.annotation(names::REVISION).as_ref() == Some(revision)) {
        Some(live) => live.annotation(names::FIELDS),
        None => Paths::of(resource.wanted_body()?).ok()?.to_note(revision).map(Text::from),
    }
}

/// The body that is sent, or that a hold takes our labels from.
fn marked_body<'r>(resource: &'r mut Composed) -> &'r mut Document {
    match &mut resource.body {
        Body::KeptByEarlierStep(kept) => kept.body_mut(),
        _ => resource.wanted.get_or_insert_default().body_mut(),
    }
}

/// What an earlier step that tracks the resource too has written, with the revision that it gave.
fn marked_earlier<'r>(call: &Call<'r>, resource: &Composed) -> Option<(&'r Document, Text)> {
    let is_shared = matches!(resource.tracker, Tracker::EarlierStep | Tracker::TakenOver);
    let body = call.request.desired.get(&resource.key).filter(|_| is_shared)?.body();
    Some((body, body.annotation(names::REVISION)?))
}

fn at_revision(call: &Call, resource: &Composed, tracked: &Tracked) -> Result<Marks, String> {
    let mut progress = tracked.progress;
    if let Some((body, revision)) =
        marked_earlier(call, resource).filter(|_| tracked.has_just_settled)
    {
        // Two steps share the label, so it says that the resource has settled only if both agree.
        let earlier = Progress::read(body, &revision)?;
        let is_disputed = earlier.is_some_and(|it| it.settled.is_none());
        progress =
            progress.map(|own| Progress { settled: own.settled.filter(|_| !is_disputed), ..own });
    }
    let record = match (&tracked.record, &resource.revision) {
        (Some(record), Some(revision)) if tracked.is_remarked => {
            Some(record.for_revision(revision).to_annotation().into())
        }
        (Some(_), _) => resource.live.and_then(|live| live.annotation(names::RECORD)),
        (None, _) => None,
    };
    Ok(Marks { record, progress })
}

fn admitted(
    call: &Call,
    resource: &Composed,
    tracked: &Tracked,
    revision: &str,
) -> Result<Marks, String> {
    let earlier = marked_earlier(call, resource).map(|(body, its)| Record::read(body, &its));
    let mut record = Record::new(revision);
    record.failures = earlier.transpose()?.flatten().map(|it| it.failures).unwrap_or_default();
    if let Some((live, wanted)) = resource.live.zip(resource.wanted_body()) {
        call.budget.spend(wanted.wire_len() / 2).map_err(rollout_base::fault::text)?;
        let pending = tracked
            .record
            .as_ref()
            .filter(|_| tracked.progress.is_some_and(|it| it.settled.is_none()));
        record.mirrored =
            mirror::changed_fields(live, wanted, pending.map_or(&[], |it| &it.mirrored));
        if !call.input.replace.is_empty() || call.input.schedule.is_some() {
            let settled = tracked.live_revision.as_ref().filter(|_| tracked.health.has_arrived());
            let earlier = || tracked.record.as_ref()?.base.clone();
            record.base = settled.map(Text::to_string).or_else(earlier);
        }
        record.failures.extend(tracked.failures.iter().chain(&tracked.stale_failure).cloned());
        record.failures.sort();
        record.failures.dedup();
    }
    Ok(Marks {
        record: Some(record.to_annotation().into()),
        progress: Some(Progress::ahead(resource.live, call.now)),
    })
}
