//! Writes on each tracked resource what later calls need to know of it.
//!
//! After the write that brings its revision, a resource gets one more, which notes that it has settled.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Text};

use super::Outcome;
use crate::{
    assess::Tracked,
    call::Call,
    common::id::ResourceId,
    decide::Decision,
    kube::{
        applied::Paths,
        mirror, names,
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
    let Outcome { roster, assessment, decisions, .. } = outcome;
    for (id, facts) in ResourceId::each(&assessment.resources) {
        let resource = &mut roster.resources[id];
        let (Some(tracked), Some(revision)) = (&facts.tracked, resource.revision.clone()) else {
            continue;
        };
        let marks = match decisions.resources[id] {
            Decision::Wait(..) => continue,
            Decision::InSync => at_revision(resource, tracked, &revision),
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
            let body = wanted.body_mut();
            body.set(&["metadata", map, name], value)
                .map_err(|error| Fault::resource(&facts.key, error))?;
            call.bound_memory(body);
        }
    }
    Ok(())
}

/// Gives each resource its place in the order of removal. A held one gets it too, from this body.
pub fn write_order(call: &Call, outcome: &mut Outcome) -> Result<(), Fault> {
    let Some(removal) = &outcome.assessment.removal else { return Ok(()) };
    let step = call.step_id();
    let resources = outcome.roster.resources.iter_mut().zip(&outcome.decisions.resources);
    for ((resource, decision), node) in resources.zip(&removal.nodes) {
        if !decision.is_sent() || node.marks.places.is_empty() {
            continue;
        }
        let body = match &mut resource.body {
            Body::KeptByEarlierStep(kept) => kept.body_mut(),
            _ => resource.wanted.get_or_insert_default().body_mut(),
        };
        // A body that has no room for labels is one that is held, and keeps those that it has.
        let written = node.marks.write(body, &step);
        call.bound_memory(body);
        if decision.reason().is_none() {
            written.map_err(|error| resource.fault(error))?;
        }
        call.budget
            .emit(LABEL_BYTES * (1 + node.marks.places.len() + 2 * node.marks.kinds.len()))?;
    }
    Ok(())
}

/// The note of the body's fields. It is written with the revision, and only repeated afterwards.
fn fields(resource: &Composed, revision: &Text) -> Option<Text> {
    match resource.live.filter(|live| live.annotation(names::REVISION).as_ref() == Some(revision)) {
        Some(live) => live.annotation(names::FIELDS),
        None => Paths::of(resource.wanted_body()?).ok()?.to_note(revision).map(Text::from),
    }
}

/// The body, if an earlier step has marked it.
fn marked_earlier<'r>(resource: &'r Composed) -> Option<&'r Document> {
    resource.wanted_body().filter(|_| resource.tracker == Tracker::EarlierStep)
}

fn at_revision(resource: &Composed, tracked: &Tracked, revision: &str) -> Result<Marks, String> {
    let mut progress = tracked.progress;
    if let Some(body) = marked_earlier(resource) {
        // Two steps share the label, so it says that the resource has settled only if both agree.
        let earlier = Progress::read(body, revision)?;
        progress = progress.map(|own| Progress {
            settled: earlier.and_then(|it| it.settled).and(own.settled),
            ..own
        });
    }
    Ok(Marks {
        record: resource
            .live
            .filter(|_| tracked.record.is_some())
            .and_then(|live| live.annotation(names::RECORD)),
        progress,
    })
}

fn admitted(
    call: &Call,
    resource: &Composed,
    tracked: &Tracked,
    revision: &str,
) -> Result<Marks, String> {
    let earlier = marked_earlier(resource).map(|body| Record::read(body, revision)).transpose()?;
    let mut record = earlier.flatten().unwrap_or_else(|| Record::new(revision));
    if let Some((live, wanted)) = resource.live.zip(resource.wanted_body()) {
        call.budget.spend(wanted.wire_len() / 2).map_err(rollout_base::fault::text)?;
        let pending = tracked
            .record
            .as_ref()
            .filter(|_| tracked.progress.is_some_and(|it| it.settled.is_none()));
        record.mirrored =
            mirror::changed_fields(live, wanted, pending.map_or(&[], |it| &it.mirrored));
        record.failures.extend(tracked.failures.iter().cloned());
        record.failures.sort();
        record.failures.dedup();
    }
    Ok(Marks {
        record: Some(record.to_annotation().into()),
        progress: Some(Progress::ahead(resource.live, call.now)),
    })
}
