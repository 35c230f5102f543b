//! Holds a resource back without harming it.
//!
//! Crossplane has no "leave it alone": a live resource that is left out is deleted, and a field
//! that is left out is removed. So a live one is sent again as it was last applied.

pub use crate::kube::managed_fields::{field_manager, has_record, last_applied};

use crate::{
    call::Call,
    fault::{Fault, quote},
    render::roster::{Body, Hold, Roster, Slot},
    wire::{Document, Malformed, Resource, Text},
};

/// Withholds a new resource, or sends a live one as last applied. False, with nothing changed, if
/// a live one has no record of that.
pub fn hold(call: &Call, slot: &mut Slot) -> Result<bool, Fault> {
    let Some(live) = slot.observed else {
        slot.hold = Some(Hold::Withheld);
        return Ok(true);
    };
    let body = last_applied(live, &call.xr)
        .map_err(|error| slot.fault(format!("its managedFields are {error}")))?;
    Ok(body.map(|body| resend(slot, body)).is_some())
}

fn resend(slot: &mut Slot, body: Document) {
    *slot.desired.get_or_insert_with(Resource::default).body_mut() = body;
    slot.hold = Some(Hold::Resent);
}

/// Holds back every resource that is still without a whole body.
pub fn hold_unfinished(call: &mut Call, roster: &mut Roster) -> Result<(), Fault> {
    for slot in &mut roster.slots {
        if !slot.is_desired()
            || slot.hold.is_some()
            || matches!(slot.body, Body::Whole)
            || hold(call, slot)?
        {
            continue;
        }
        // Only an apply brings the record back, so a Fatal result here would never end.
        let copy = slot.observed.map(whole_copy).transpose().map_err(|error| slot.fault(error))?;
        resend(slot, copy.unwrap_or_default());
        if matches!(slot.body, Body::Retiring(_)) {
            call.warnings.insert(format!(
                "{} has no managedFields entry of Crossplane's, so it is kept with all of its live fields \
                 until its successor is ready",
                quote(&slot.key)
            ));
        }
    }
    Ok(())
}

/// Everything of a live object that a client may set.
pub fn whole_copy(live: &Document) -> Result<Document, Malformed> {
    const SETTABLE: [&str; 4] = ["name", "namespace", "labels", "annotations"];
    let metadata = live.map(&["metadata"]).unwrap_or_default().pick(SETTABLE);
    let metadata = Document::of_present(SETTABLE.into_iter().zip(metadata));
    let entries = live.entries()?;
    let rest = entries.iter().filter(|(key, _)| key != "status").cloned();
    Ok(rest.chain([(Text::from_static("metadata"), metadata.into())]).collect())
}
