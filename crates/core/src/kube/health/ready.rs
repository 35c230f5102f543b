//! The rule for a kind without one of its own: `Ready=True`, with the caveats that kstatus has.

use rollout_wire::{Document, ObjectCondition, Value};

use super::{UNSEEN, Verdict, conditions::is_stale, require};

pub const NO_READY_CONDITION: &str =
    "reports no Ready condition; if it never will, add a readiness check";

/// How deep in `spec.forProvider` to look for references.
const REFERENCE_DEPTH: usize = 12;

pub fn by_ready_condition(live: &Document) -> Verdict {
    let status = live.map(&["status"]).unwrap_or_default();
    let (mut ready, mut synced, mut activity) = (None, None, Ok(()));
    for condition in status.list(&["conditions"]).maps().map(ObjectCondition) {
        match condition.field("type") {
            "Ready" => ready = ready.or(Some(condition)),
            "Synced" if condition.is_true() => synced = condition.0.observed_generation(),
            "Stalled" if condition.is_true() => activity = Err("has stalled"),
            "Reconciling" if condition.is_true() => {
                activity = activity.and(Err("is still reconciling"));
            }
            _ => {}
        }
    }
    let ready = ready.ok_or(NO_READY_CONDITION)?;
    require(ready.is_true(), "is not ready")?;
    activity?;
    if ready.0.observed_generation().is_none() && status.observed_generation().is_none() {
        return Ok(());
    }
    let generation = live.generation();
    let is_behind = is_stale(&ready.0, generation) || is_stale(&status, generation);
    // crossplane-runtime renews only the stamp of `Synced`. A stamp that `Ready` once got stays
    // for good while the provider repeats the condition without one.
    let has_caught_up = synced.is_some_and(|stamp| stamp >= generation);
    require(!is_behind || has_caught_up || has_restless_generation(live), UNSEEN)
}

/// Crossplane and a provider's reference resolver take a list with a reference in it from each
/// other without end. Each turn is a new generation, so going by stamps would flap the XR for ever.
fn has_restless_generation(live: &Document) -> bool {
    live.at(&["spec", "forProvider"])
        .is_some_and(|spec| has_listed_reference(&spec, false, REFERENCE_DEPTH))
}

fn has_listed_reference(value: &Value, is_in_list: bool, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return false };
    match value {
        Value::List(list) => {
            list.clone().maps().any(|item| has_listed_reference(&item.into(), true, depth))
        }
        Value::Map(map) => map.entries().unwrap_or_default().iter().any(|(field, inner)| {
            is_in_list && is_reference(field) || has_listed_reference(inner, is_in_list, depth)
        }),
        _ => false,
    }
}

/// A provider reads a `…SecretRef` itself, and writes nothing back.
fn is_reference(field: &str) -> bool {
    ["Selector", "Ref", "Refs"].iter().any(|suffix| field.ends_with(suffix))
        && !field.ends_with("SecretRef")
}
