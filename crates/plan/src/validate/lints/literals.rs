//! What other functions give a meaning to, but this one sends out as it is written.

use rollout_base::fault::{Fault, Place};
use rollout_expr::holds_expression;
use serde_json::Value as Json;

use super::{Surroundings, bodies};

const GO_TEMPLATING: &str = "meta.gotemplating.fn.crossplane.io/";

pub fn warnings(json: &Json, around: &Surroundings) -> Vec<Fault> {
    let mut found = Vec::new();
    for (_, place, body) in bodies(json) {
        find_unevaluated(body, Place::top(&place), None, &mut found);
        let message = special_kind(body, around);
        found.extend(message.map(|message| Fault::new(format!("{place}.kind"), message)));
    }
    let message = "a template is data, so this ${…} goes out as it is; compute the value in the \
                   resource, which overrides its templates";
    let inline = Place::top("templates.inline");
    find_unevaluated(&json["templates"]["inline"], inline, Some(message), &mut found);
    found
}

/// Finds expressions in keys, and in values too if there is something to say of those.
fn find_unevaluated(json: &Json, place: Place, of_values: Option<&str>, found: &mut Vec<Fault>) {
    const OF_KEYS: &str = "a key is not evaluated, so this ${…} goes out as it is; compute the \
                           whole map, as in ${{xr.spec.key: 'value'}}";
    match json {
        Json::String(text) if holds_expression(text) => {
            found.extend(of_values.map(|message| Fault::new(place, message)));
        }
        Json::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                find_unevaluated(item, place.item(at), of_values, found);
            }
        }
        Json::Object(map) => {
            for (key, value) in map {
                if holds_expression(key) {
                    found.push(Fault::new(place.field(key), of_values.unwrap_or(OF_KEYS)));
                }
                find_unevaluated(value, place.field(key), of_values, found);
            }
        }
        _ => {}
    }
}

fn special_kind(body: &Json, around: &Surroundings) -> Option<String> {
    fn group(api_version: &str) -> &str {
        api_version.split('/').next().unwrap_or_default()
    }
    let (api_version, kind) = (body["apiVersion"].as_str()?, body["kind"].as_str()?);
    let is_own = around.xr_type.is_some_and(|xr| (group(xr.0), xr.1) == (group(api_version), kind));
    // With another Composition, an XR of the same kind is how a wrapper is made.
    let spec = [&body["spec"], &body["spec"]["crossplane"]];
    let is_wrapper = spec
        .iter()
        .any(|it| !it["compositionRef"].is_null() || !it["compositionSelector"].is_null());
    if is_own && !is_wrapper {
        let message = "this composes another XR of the same kind, which does so again without end; to \
                       write the XR's own status, use composite.status";
        return Some(message.to_owned());
    }
    let advice = match kind {
        "CompositeConnectionDetails" => "use composite.connectionDetails, or compose a Secret",
        _ if !api_version.starts_with(GO_TEMPLATING) => return None,
        "ClaimConditions" => "use composite.conditions",
        "ExtraResources" => "use lookups",
        _ => "keep it in a step of function-go-templating",
    };
    Some(format!("{kind} is no kind of the cluster's, but goes out like any resource; {advice}"))
}
