//! The pins that a paced member had at its base, so that a revert returns it there even if the
//! templates have changed in the cluster since. It is a stored format (docs/formats.md).

use rollout_base::limits;
use rollout_wire::{Document, Text, WriteError};

use crate::{call::Call, kube::names};

const FORMER_PINS: [&str; 3] = ["metadata", "annotations", names::FORMER_PINS];

fn base<'c>(call: &'c Call, key: &str) -> Option<&'c Text> {
    call.memory.ledger.groups.values().find_map(|group| group.members.get(key)?.base.as_ref())
}

/// The pins of its base, if it has switched templates since.
pub fn read(call: &Call, key: &str, live: &Document) -> Option<Text> {
    let annotation = live.annotation(names::FORMER_PINS)?;
    let (of, pins) = annotation.split_once(' ')?;
    (base(call, key)? == of).then(|| annotation.slice_ref(pins))
}

/// Keeps the live pins at the first switch after the base. A note of an earlier base stays until
/// then, since removing it would cost a write.
pub fn keep(
    call: &Call,
    key: &str,
    live: Option<&Document>,
    body: &mut Document,
) -> Result<(), WriteError> {
    let Some((live, base)) = live.zip(base(call, key)) else { return Ok(()) };
    let (old, new) = (live.annotation(names::PINS), body.annotation(names::PINS));
    let switched = old.filter(|old| Some(old) != new.as_ref() && read(call, key, live).is_none());
    let note = switched
        .map(|old| Text::from(format!("{base} {old}")))
        .or(live.annotation(names::FORMER_PINS));
    // Kubernetes allows 256 KiB of annotations on an object.
    let fits =
        |note: &Text| note.len() + new.as_deref().map_or(0, str::len) <= limits::PIN_BYTES * 3 / 2;
    note.filter(fits).map_or(Ok(()), |note| body.set(&FORMER_PINS, note))
}
