//! A member's revision: a hash of its final desired body. It is a stored format
//! (docs/formats.md), since any change to it would roll every fleet.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Malformed, Text, Unreadable, Value, WriteError, digest, hex};

use crate::{
    call::Call,
    kube::names,
    render::{Composed, Tracker},
};

const DIGITS: usize = 16;

/// Tracks the resource's updates. A whole body is annotated with its revision.
pub fn track(resource: &mut Composed, call: &Call) -> Result<(), Fault> {
    if resource.tracker != Tracker::Nobody || !resource.stays() {
        return Ok(());
    }
    let stamped = call.request.desired.get(&resource.key);
    let stamped = stamped.and_then(|earlier| earlier.body().annotation(names::REVISION));
    if let Some((stamped, body)) = stamped.zip(resource.whole_body()) {
        if has_revision(body, &stamped) {
            (resource.tracker, resource.revision) = (Tracker::EarlierStep, Some(stamped));
            return Ok(());
        }
        // A body may also have copied it from an XR that is a member itself.
        let is_own = body.annotation(names::REVISION).as_ref() == Some(&stamped)
            && call.xr.annotation(names::REVISION).as_ref() != Some(&stamped);
        if is_own && call.handover.has_stamped(&resource.key) {
            return Err(resource.fault(
                "an earlier step paces or orders it too, and it has changed since, so the two would \
                 never agree on its revision; keep pacing, orderUpdates and orderRemovals for it in \
                 the last step that changes it",
            ));
        }
    }
    resource.tracker = Tracker::ThisStep;
    stamp(resource, call).or_else(|fault| resource.refuse(fault, call.budget))
}

/// Our labels may have taken the place of empty ones, which the hash had seen.
fn has_revision(body: &Document, revision: &Text) -> bool {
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
    let key = resource.key.clone();
    let Some(body) = resource.whole_body() else { return Ok(()) };
    // A body may have copied these from its XR, and once live they would be trusted.
    strip_marks(body, |label| label == names::PROGRESS)
        .map_err(|error| Fault::resource(&key, error))?;
    let revision = of(body).map_err(|error| Fault::resource(&key, format!("it is {error}")))?;
    body.set(&["metadata", "annotations", names::REVISION], &revision)
        .map_err(|error| Fault::resource(&key, error))?;
    call.budget.emit(names::REVISION.len() + DIGITS)?;
    call.bound_memory(body);
    resource.revision = Some(revision);
    Ok(())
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
/// are the controls and a fleet's mark, which a body may copy from its XR, and which are no change.
pub fn of(body: &Document) -> Result<Text, Unreadable> {
    let mut body = body.clone();
    strip_marks(&mut body, names::is_mark).map_err(|_| Malformed)?;
    if body.may_have_key_prefix(&["metadata", "annotations"], names::PREFIX) {
        for annotation in [
            names::REVISION,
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
