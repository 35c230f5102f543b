//! The input's JSON Schema and CRD, generated from the types.

use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value as Json, json};

use super::{
    Dialect,
    fleet::{self, FleetSpec},
    native::NativeSpec,
    sequencer::SequencerSpec,
};
use crate::kube::names;

pub fn of(dialect: Dialect) -> &'static Json {
    static NATIVE: LazyLock<Json> = LazyLock::new(generate::<NativeSpec>);
    static SEQUENCER: LazyLock<Json> = LazyLock::new(generate::<SequencerSpec>);
    static FLEET: LazyLock<Json> = LazyLock::new(generate::<FleetSpec>);
    match dialect {
        Dialect::Fleet => &FLEET,
        Dialect::Native => &NATIVE,
        Dialect::Sequencer => &SEQUENCER,
    }
}

fn generate<T: JsonSchema>() -> Json {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(tidy)).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// Null means unset everywhere, and Rust's zero values are not the documented defaults.
fn tidy(schema: &mut Schema) {
    schema.remove("default");
    schema.remove("format");
    if let Some(Json::Array(types)) = schema.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
        schema.insert("type".to_owned(), only);
    }
    if let Some(Json::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Json::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// The alternatives of a schema; itself if it has none. Never empty.
pub fn branches(schema: &Json) -> Vec<&Json> {
    match schema["anyOf"].as_array() {
        Some(alternatives) if !alternatives.is_empty() => {
            alternatives.iter().flat_map(branches).collect()
        }
        _ => vec![schema],
    }
}

/// Whether this is the alternative that stands for `${…}`.
pub fn is_expression(branch: &Json) -> bool {
    branch["pattern"] == r"\$\{"
}

pub fn required(schema: &Json) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str)
}

/// The CRD of `Fleet`, or else of `Input`.
pub fn crd(dialect: Dialect) -> Json {
    let kind = if dialect == Dialect::Fleet { fleet::KIND } else { "Input" };
    let singular = kind.to_lowercase();
    let mut schema = structural(of(dialect));
    schema["properties"]["metadata"] = json!({"type": "object"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{singular}s.{}", names::API_GROUP)},
        "spec": {
            "group": names::API_GROUP,
            "names": {
                "categories": ["crossplane"],
                "kind": kind,
                "listKind": format!("{kind}List"),
                "plural": format!("{singular}s"),
                "singular": singular,
            },
            "scope": "Namespaced",
            "versions": [{
                "name": "v1beta1",
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

/// The subset of JSON Schema that the API server takes. It has no unions, so those lose their type.
fn structural(schema: &Json) -> Json {
    let branches = branches(schema);
    let main = branches.iter().find(|b| b.get("properties").is_some()).unwrap_or(&branches[0]);
    let is_union = branches.iter().any(|branch| branch["type"] != main["type"]);
    let mut out = json!({});
    if let Some(description) = schema.get("description") {
        out["description"] = description.clone();
    }
    if !is_union {
        for key in ["type", "enum", "required"] {
            if let Some(value) = main.get(key).filter(|_| key == "type" || branches.len() == 1) {
                out[key] = value.clone();
            }
        }
        for key in ["items", "additionalProperties"] {
            if main[key].is_object() {
                out[key] = structural(&main[key]);
            }
        }
    }
    if let Some(properties) = main["properties"].as_object() {
        let properties = properties.iter().map(|(name, schema)| (name.clone(), structural(schema)));
        out["properties"] = Json::Object(properties.collect());
    }
    if is_union || main["additionalProperties"] == true {
        out["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    out
}
