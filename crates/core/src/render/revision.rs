//! A member's revision: a hash of its final desired body. It is a stored format
//! (docs/formats.md), since any change to it would roll every fleet.

pub mod secret;

use rollout_base::fault::Fault;
use rollout_wire::{Document, Malformed, Text, Unreadable, Value, WriteError, digest, hex};

use crate::{
    call::Call,
    kube::{earlier_revisions, names},
    render::{Composed, Tracker, XrMarks},
};

const DIGITS: usize = 16;

/// Tracks the resource's updates. A whole body is annotated with its revision.
pub fn track(resource: &mut Composed, call: &Call) -> Result<(), Fault> {
    if resource.tracker != Tracker::Nobody || !resource.stays() {
        return Ok(());
    }
    let mut tracker = Tracker::ThisStep;
    // A step that has only kept the resource sends the live revision, and has given it none.
    let stamped = call.request.desired.get(&resource.key);
    let stamped = stamped.filter(|_| !call.handover.has_only_kept(&resource.key));
    let stamped = stamped.and_then(|earlier| earlier.body().annotation(names::REVISION));
    let (key, live) = (resource.key.clone(), resource.live);
    if let Some((stamped, body)) = stamped.zip(resource.whole_body()) {
        if has_revision(body, &stamped, |body| wanted(call, &key, body, live)) {
            resource.is_as_applied = is_as_applied(call, body, live, &stamped);
            (resource.tracker, resource.revision) = (Tracker::EarlierStep, Some(stamped));
            return Ok(());
        }
        let is_own = body.annotation(names::REVISION).as_ref() == Some(&stamped);
        if is_own && call.handover.has_stamped(&key) {
            let earlier = earlier_revisions::annotation(body, call.position());
            body.set(&["metadata", "annotations", names::EARLIER_REVISIONS], earlier)
                .map_err(|error| Fault::resource(&key, error))?;
            tracker = Tracker::TakenOver;
        }
    }
    resource.tracker = tracker;
    stamp(resource, call).or_else(|fault| resource.refuse(fault, call.budget))
}

/// Our labels may have taken the place of empty ones, which the hash had seen.
fn has_revision(
    body: &Document,
    revision: &Text,
    of: impl Fn(&Document) -> Result<Text, Unreadable>,
) -> bool {
    let with_labels = |labels: Value| {
        let mut body = body.clone();
        body.set(&["metadata", "labels"], labels).is_ok() && of(&body).as_ref() == Ok(revision)
    };
    let labels =
        body.map(&["metadata", "labels"]).unwrap_or_default().entries().unwrap_or_default();
    of(body).as_ref() == Ok(revision)
        || labels.iter().all(|(key, _)| names::is_mark(key))
            && [Document::default().into(), Value::Null].into_iter().any(with_labels)
}

fn stamp(resource: &mut Composed, call: &Call) -> Result<(), Fault> {
    let (key, live) = (resource.key.clone(), resource.live);
    let Some(body) = resource.whole_body() else { return Ok(()) };
    // A step that repeats the live object sends its last record and progress too.
    strip_marks(body, |label| label == names::PROGRESS)
        .map_err(|error| Fault::resource(&key, error))?;
    let revision = wanted(call, &key, body, live)
        .map_err(|error| Fault::resource(&key, format!("it is {error}")))?;
    let is_as_applied = is_as_applied(call, body, live, &revision);
    body.set(&["metadata", "annotations", names::REVISION], &revision)
        .map_err(|error| Fault::resource(&key, error))?;
    call.budget.emit(names::REVISION.len() + DIGITS)?;
    call.bound_memory(body);
    (resource.revision, resource.is_as_applied) = (Some(revision), is_as_applied);
    Ok(())
}

fn wanted(
    call: &Call,
    key: &str,
    body: &Document,
    live: Option<&Document>,
) -> Result<Text, Unreadable> {
    let first = call.memory.notes.get(key).and_then(|note| note.with_first_labels(body).ok());
    let body = first.as_ref().unwrap_or(body);
    match secret::path_in(body) {
        Some(path) => secret::revision(call, key, body, path, live),
        None => of(body),
    }
}

/// Whether the live object has this very body under another revision: one that covers marks which
/// were copied from the XR, or a Secret's.
fn is_as_applied(call: &Call, body: &Document, live: Option<&Document>, revision: &Text) -> bool {
    let Some(live) = live else { return false };
    let Some(applied) = live.annotation(names::REVISION).filter(|it| it != revision) else {
        return false;
    };
    let restored = XrMarks::of(&call.xr).restored(body, live);
    restored.is_some_and(|former| of(&former) == Ok(applied))
        || secret::path_in(body).is_some() && secret::is_as_applied(call, body, live)
}

/// Removes the record, and the labels that `is_removed` picks.
fn strip_marks(body: &mut Document, is_removed: fn(&str) -> bool) -> Result<(), WriteError> {
    body.remove(&["metadata", "annotations", names::RECORD])?;
    body.remove(&["metadata", "annotations", names::FIELDS])?;
    if !body.may_have_key_prefix(&["metadata", "labels"], names::PREFIX) {
        return Ok(());
    }
    let labels = body.map(&["metadata", "labels"]).unwrap_or_default().entries()?;
    if labels.iter().any(|(key, _)| is_removed(key)) {
        let others: Document = labels.iter().filter(|(key, _)| !is_removed(key)).cloned().collect();
        if others.is_empty() {
            body.remove(&["metadata", "labels"])?;
        } else {
            body.set(&["metadata", "labels"], others)?;
        }
    }
    Ok(())
}

/// Pins are left out: what they hold is in the body already, and their UIDs change in a restore. So
/// are the controls and a fleet's mark, which are no change.
pub fn of(body: &Document) -> Result<Text, Unreadable> {
    let mut body = body.clone();
    strip_marks(&mut body, names::is_mark).map_err(|_| Malformed)?;
    if body.may_have_key_prefix(&["metadata", "annotations"], names::PREFIX) {
        for annotation in [
            names::REVISION,
            names::EARLIER_REVISIONS,
            names::MOVED,
            names::REPLACE,
            names::PINS,
            names::FORMER_PINS,
            names::APPROVE,
            names::SUSPEND,
            names::FLEET_MEMBER,
        ] {
            body.remove(&["metadata", "annotations", annotation])?;
        }
    }
    for path in [&["metadata", "annotations"][..], &["metadata"]] {
        if body.map(path).is_some_and(|map| map.is_empty()) {
            body.remove(path)?;
        }
    }
    Ok(hex(&digest(&body)?, DIGITS).into())
}
