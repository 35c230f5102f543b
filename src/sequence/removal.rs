//! `preventRemoval`.

use crate::{
    call::Call,
    fault::{Fault, quote, some_of},
    kube::names,
    render::roster::{Body, Roster},
};

pub fn guard(call: &Call, roster: &Roster) -> Result<(), Fault> {
    let protected = roster.select(&call.input.prevent_removal, call.budget)?;
    let doomed: Vec<String> = protected
        .into_iter()
        .map(|at| &roster.slots[at])
        .filter(|slot| {
            !slot.is_desired()
                || matches!(slot.body, Body::Retiring(_))
                || slot.rollout_kind().is_some_and(|entry| entry.destroys_live)
        })
        .filter(|slot| {
            slot.observed.is_some_and(|live| {
                live.annotation(names::ALLOW_DELETION).is_none_or(|v| v != "true")
            })
        })
        .map(|slot| quote(&slot.key))
        .collect();
    if doomed.is_empty() {
        return Ok(());
    }
    let message = format!(
        "{} would be deleted or replaced; undo the change, or annotate each live object with {}: \"true\"",
        some_of(doomed, 10),
        names::ALLOW_DELETION
    );
    Err(Fault::new("preventRemoval", message))
}
