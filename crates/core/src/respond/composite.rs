//! Puts the values of `composite` into the desired XR, over what earlier steps put there.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Response, Value, WriteError, proto::Ready};

use crate::{call::Call, input::RESERVED_FIELDS, render::XrValues};

pub fn write(call: &Call, values: &XrValues, response: &mut Response) -> Result<(), Fault> {
    for (field, value) in &values.status {
        let xr = response.desired.composite.get_or_insert_default().body_mut();
        let path: Vec<&str> = field.path.iter().map(String::as_str).collect();
        merge(xr, &path, value, call)
            .map_err(|error| Fault::new(&field.place, format!("in the desired XR, {error}")))?;
    }
    if !values.connection_details.is_empty() {
        let xr = response.desired.composite.get_or_insert_default();
        xr.set_connection_details(&values.connection_details)
            .map_err(|error| Fault::new("composite.connectionDetails", error))?;
    }
    Ok(())
}

/// Keeps the XR's status, readiness, conditions and connection details as they are observed.
pub fn keep(call: &Call, values: &mut XrValues, response: &mut Response) -> Result<(), Fault> {
    // Crossplane leaves a condition standing that is not sent.
    values.conditions.clear();
    let xr = response.desired.composite.get_or_insert_default();
    xr.set_ready(if call.xr.condition_is_true("Ready") { Ready::True } else { Ready::False });
    let mut copy = || -> Result<(), WriteError> {
        let fields = call.xr.map(&["status"]).unwrap_or_default().entries()?;
        let own = fields.iter().filter(|(field, _)| !RESERVED_FIELDS.contains(&&**field));
        xr.body_mut().set(&["status"], own.cloned().collect::<Document>())?;
        let published = call.request.observed.composite.as_ref().map(Resource::connection_details);
        Ok(xr.set_connection_details(&published.transpose()?.unwrap_or_default())?)
    };
    copy().map_err(|error| Fault::new("moved", format!("in the desired XR, {error}")))
}

/// Maps merge, and anything else replaces.
fn merge(xr: &mut Document, path: &[&str], value: &Value, call: &Call) -> Result<(), WriteError> {
    match (xr.at(path), value) {
        (Some(Value::Map(_)), Value::Map(ours)) if path.len() < rollout_base::limits::NESTING => {
            // Overspending shows at the next step.
            let _ = call.budget.spend(path.len() * ours.len());
            let entries = ours.entries()?;
            entries
                .iter()
                .try_for_each(|(key, value)| merge(xr, &[path, &[key]].concat(), value, call))
        }
        _ => xr.set(path, value.clone()),
    }
}
