//! The OpenAPI schemas in XRDs and CRDs.

use serde_json::Value as Json;

use crate::files::{steps, yaml::Node};

pub fn is_xrd(object: &Node) -> bool {
    steps::group(object) == "apiextensions.crossplane.io"
        && object.text("kind") == "CompositeResourceDefinition"
}

/// The schema that an XRD or a CRD gives a kind, if it defines that version of it.
pub fn of_version<'d>(definition: &'d Json, api_version: &str, kind: &str) -> Option<&'d Json> {
    let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
    let spec = &definition["spec"];
    let fits = spec["names"]["kind"] == kind && spec.get("group").is_none_or(|it| it == group);
    let versions = spec["versions"].as_array().filter(|_| fits)?;
    let entry = versions.iter().find(|entry| entry["name"] == version)?;
    Some(&entry["schema"]["openAPIV3Schema"])
}

/// The schema of a map's field; null if there is none.
pub fn field<'s>(schema: &'s Json, name: &str) -> &'s Json {
    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"])
}

/// Whether a map of this schema may have fields that it doesn't declare.
pub fn is_open(schema: &Json) -> bool {
    let flags = ["x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource"];
    flags.iter().any(|flag| schema[flag] == true)
        || schema.get("additionalProperties").is_some_and(|it| it != false)
}

/// Fills in what the API server would.
pub fn apply_defaults(value: &mut Json, schema: &Json) {
    match value {
        Json::Array(items) => {
            for item in items {
                apply_defaults(item, &schema["items"]);
            }
        }
        Json::Object(map) if schema.is_object() => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) =
                    property.get("default").filter(|_| map.get(name).is_none_or(Json::is_null))
                {
                    map.insert(name.clone(), default.clone());
                }
            }
            for (name, child) in map {
                apply_defaults(child, field(schema, name));
            }
        }
        _ => {}
    }
}
