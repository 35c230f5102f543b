//! A member's revision: a hash of its final desired body. It is a stored format
//! (docs/formats.md), since any change to it would roll every fleet.

use crate::{
    call::Call,
    fault::Fault,
    kube::names,
    render::Composed,
    wire::{Document, Text, Unreadable, digest, hex},
};

const DIGITS: usize = 16;

/// Annotates a whole body with its revision, once.
pub fn stamp(resource: &mut Composed, call: &Call) -> Result<(), Fault> {
    if resource.revision.is_some() {
        return Ok(());
    }
    let key = resource.key.clone();
    let Some(body) = resource.whole_body() else { return Ok(()) };
    let revision = of(body).map_err(|error| Fault::resource(&key, format!("it is {error}")))?;

    body.set(&["metadata", "annotations", names::REVISION], &revision)
        .map_err(|error| Fault::resource(&key, error))?;
    call.budget.emit(names::REVISION.len() + DIGITS)?;
    call.bound_memory(body);
    resource.revision = Some(revision);
    Ok(())
}

/// Pins are left out: what they hold is in the body already, and their UIDs change in a restore.
pub fn of(body: &Document) -> Result<Text, Unreadable> {
    let mut body = body.clone();
    for annotation in [names::REVISION, names::PINS] {
        body.remove(&["metadata", "annotations", annotation])?;
    }
    for path in [&["metadata", "annotations"][..], &["metadata"]] {
        if body.map(path).is_some_and(|map| map.is_empty()) {
            body.remove(path)?;
        }
    }
    Ok(hex(&digest(&body)?, DIGITS).into())
}
