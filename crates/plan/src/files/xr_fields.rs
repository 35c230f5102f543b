//! Which fields an XR can have.

use rollout_wire::{FieldPath, Segment};
use serde_json::{Value as Json, json};

use crate::files::schemas;

/// What Crossplane adds to an XRD's schema, for either kind of XR.
pub const ADDED_TO_SPEC: [&str; 11] = [
    "claimRef",
    "compositionRef",
    "compositionRevisionRef",
    "compositionRevisionSelector",
    "compositionSelector",
    "compositionUpdatePolicy",
    "crossplane",
    "environmentConfigRefs",
    "publishConnectionDetailsTo",
    "resourceRefs",
    "writeConnectionSecretToRef",
];
pub const ADDED_TO_STATUS: [&str; 4] =
    ["claimConditionTypes", "conditions", "connectionDetails", "crossplane"];

/// An XRD's schema with the fields that Crossplane adds, which may hold anything.
pub fn with_crossplanes(mut schema: Json) -> Json {
    for (top, added) in [("spec", &ADDED_TO_SPEC[..]), ("status", &ADDED_TO_STATUS)] {
        let declared = schema.pointer_mut(&format!("/properties/{top}/properties"));
        if let Some(Json::Object(declared)) = declared {
            for name in added {
                declared.entry(*name).or_insert(json!({}));
            }
        }
    }
    schema
}

/// The fields that are declared beside the path's last one, if that is not. `None` also where the
/// schema allows any field, or where the path has gone astray before.
pub fn siblings<'s>(xrd: &'s Json, path: &[Segment]) -> Option<Vec<&'s str>> {
    let [Segment::Field(top), between @ .., Segment::Field(last)] = path else { return None };
    let added: &[&str] = match &**top {
        "spec" => &ADDED_TO_SPEC,
        "status" => &ADDED_TO_STATUS,
        _ => return None,
    };
    if matches!(&path[1], Segment::Field(first) if added.contains(&&**first)) {
        return None;
    }
    let mut schema = &xrd["properties"][&**top];
    for segment in between {
        schema = match segment {
            Segment::Field(name) => schemas::field(schema, name),
            Segment::Wildcard if schema["items"].is_null() => &schema["additionalProperties"],
            Segment::Wildcard | Segment::Index(_) => &schema["items"],
        };
    }
    // Crossplane takes only the properties from an XRD's `status`.
    let is_status = between.is_empty() && top == "status";
    let is_open = schemas::is_open(schema);
    let is_map =
        between.is_empty() || schema["type"] == "object" || schema["properties"].is_object();
    let declared = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| &**name);
    let declared: Vec<&str> = declared.collect();
    (is_map && (is_status || !is_open) && !declared.contains(&&**last)).then_some(declared)
}

/// Takes from the XR's spec what the API server would, and returns the paths of that.
pub fn prune(xr: &mut Json, xrd: &Json) -> Vec<String> {
    let mut pruned = Vec::new();
    if let Some(spec) = xr.get_mut("spec").filter(|_| xrd.is_object()) {
        prune_under(spec, &mut vec![Segment::Field("spec".into())], xrd, &mut pruned);
    }
    pruned
}

fn prune_under(value: &mut Json, path: &mut Vec<Segment>, xrd: &Json, pruned: &mut Vec<String>) {
    let mut keeps = |segment, child: &mut Json| {
        path.push(segment);
        let is_declared = siblings(xrd, path).is_none();
        if is_declared {
            prune_under(child, path, xrd, pruned);
        } else {
            pruned.push(FieldPath::from(path.clone()).to_string());
        }
        path.pop();
        is_declared
    };
    match value {
        Json::Object(map) => map.retain(|name, it| keeps(Segment::Field(name.as_str().into()), it)),
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                keeps(Segment::Index(index), item);
            }
        }
        _ => {}
    }
}
