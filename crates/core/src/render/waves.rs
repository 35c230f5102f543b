//! Reads each resource's wave annotation.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Value};

use super::{Body, Roster};
use crate::{call::Call, kube::names};

pub fn read(call: &Call, roster: &mut Roster) -> Result<(), Fault> {
    if !call.is_native() {
        return Ok(());
    }
    let annotation = |of: &Document| of.at(&["metadata", "annotations", names::WAVE]);
    let number = |value: &Value| value.as_str()?.parse().ok();
    for resource in roster.resources.iter_mut().filter(|resource| resource.is_wanted()) {
        let written = resource.wanted_body().and_then(annotation).filter(|value| !value.is_null());
        resource.wave = written.as_ref().and_then(number).or(resource.wave);
        if let (Some(_), None, Body::Whole) = (&written, resource.wave, &resource.body) {
            // The value may have been computed from a secret.
            let message =
                format!("annotation {} must be an integer in quotes, such as \"1\"", names::WAVE);
            resource.refuse(resource.fault(message), call.budget)?;
        }
        if resource.wave.is_none() && !matches!(resource.body, Body::Whole) {
            resource.wave = resource.live.and_then(annotation).as_ref().and_then(number);
        }
    }
    Ok(())
}
