//! Puts the values of `composite` into the desired XR, over what earlier steps put there.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Response, Value, WriteError};

use crate::{call::Call, render::XrValues};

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
