//! The revisions that earlier steps of ours gave a body which a later one then changed. It is a
//! stored format (docs/formats.md).
//!
//! The last step owns the revision. The others read here whether their own body has landed.

use rollout_wire::{Document, Text};

use super::names;

/// The revision that the step at this position gave the object, unless the object's own is that.
pub fn of_step(object: &Document, position: usize) -> Option<Text> {
    let all = object.annotation(names::EARLIER_REVISIONS)?;
    let own = all.split(',').nth(position).filter(|revision| !revision.is_empty())?;
    Some(all.slice_ref(own))
}

/// The annotation for the step at `position`, which takes over the `earlier` body from the others.
pub fn annotation(earlier: &Document, position: usize) -> String {
    let last = earlier.annotation(names::REVISION).unwrap_or_default();
    let revisions = (0..position).map(|step| of_step(earlier, step).unwrap_or(last.clone()));
    revisions.map(String::from).collect::<Vec<_>>().join(",")
}
