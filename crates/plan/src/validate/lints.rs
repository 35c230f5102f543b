//! What compiles, but is unlikely to be meant.

mod composing;
mod fields;
pub mod gates;
mod literals;
mod order;
mod sections;
mod selectors;

use rollout_base::fault::Fault;
use rollout_core::{input::Input, kube::names};
use serde_json::Value as Json;

use super::{keys, keys::Earlier};
use crate::{conform::Types, files::manifests::Severity};

/// What is known of the Composition that an input is in.
pub struct Surroundings<'a> {
    /// The XR's `apiVersion` and `kind`.
    pub xr_type: Option<(&'a str, &'a str)>,
    /// The XR's schema.
    pub xrd: Option<&'a Json>,
    /// What all of its steps compose.
    pub pipeline: Option<&'a Earlier>,
    pub types: Types,
}

pub fn all(
    json: &Json,
    input: Input,
    earlier: &Earlier,
    around: &Surroundings,
) -> Vec<(Severity, Fault)> {
    let mut warnings = selectors::all(json, input.dialect, earlier);
    warnings.extend(selectors::moves(&input, earlier));
    warnings.extend(sections::warnings(&input));
    warnings.extend(composing::warnings(&input));
    warnings.extend(fields::warnings(json, &input, around));
    warnings.extend(literals::warnings(json, around));
    let waits = input.rules.iter().any(|rule| rule.orders_creation && rule.steps.len() > 1);
    if waits && !earlier.may_mark_ready {
        let message = format!(
            "no earlier step can mark a resource ready, so only the first step of each rule is ever \
             created; put function-auto-ready before this step, or use apiVersion: {}",
            names::API_VERSION
        );
        warnings.push(Fault::new("rules", message));
    }
    let errors = sections::errors(json, &input);
    let errors = errors.into_iter().map(|fault| (Severity::Error, fault));
    let warnings = warnings.into_iter().map(|fault| (Severity::Warning, fault));
    errors.chain(warnings).chain(order::all(input, earlier)).collect()
}

/// Each item of a list, with its place.
fn items<'j>(list: &'j Json, place: &str) -> impl Iterator<Item = (String, &'j Json)> + use<'j> {
    let place = place.to_owned();
    list.as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(move |(at, item)| (format!("{place}[{at}]"), item))
}

/// Each resource and replicated group, with the place of its body, and that body.
fn bodies(input: &Json) -> impl Iterator<Item = (&Json, String, &Json)> {
    [("resources", "resource"), ("groups", "template")].into_iter().flat_map(|(list, field)| {
        items(&input[list], list)
            .map(move |(place, entry)| (entry, format!("{place}.{field}"), &entry[field]))
    })
}
