//! A member's revision: a hash of its final desired body. It is a stored format
//! (docs/formats.md), since any change to it would roll every fleet.

use crate::{
    call::Call,
    fault::Fault,
    kube::names,
    render::roster::Slot,
    wire::{Document, Text, Unreadable, digest, hex},
};

const DIGITS: usize = 16;

/// Annotates the body with its revision. `None` if the body is not whole.
pub fn stamp(slot: &mut Slot, call: &Call) -> Result<Option<Text>, Fault> {
    let key = slot.key.clone();
    let Some(body) = slot.whole_body() else { return Ok(None) };
    let revision = of(body).map_err(|error| Fault::resource(&key, format!("it is {error}")))?;

    body.set(&["metadata", "annotations", names::REVISION], &revision)
        .map_err(|error| Fault::resource(&key, error))?;
    call.budget.emit(names::REVISION.len() + DIGITS)?;
    call.bound_memory(body);
    Ok(Some(revision))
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
