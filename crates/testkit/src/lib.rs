//! What the tests, benchmarks and fuzzers of every crate share. It uses none of the product's code.

#![allow(clippy::unwrap_used, clippy::missing_panics_doc, reason = "only tests use it")]

mod encode;
mod structs;

pub use encode::{encode_request, shuffled_wire};
use serde_json::{Value as Json, json};
pub use structs::{from_struct, json_objects, seeded, to_struct};

pub fn yaml(text: &str) -> Json {
    serde_saphyr::from_str(text).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

pub fn xr(spec: &str) -> Json {
    json!({"apiVersion": "example.org/v1", "kind": "XR", "metadata": {"name": "shop"}, "spec": yaml(spec)})
}

/// A resource that is named after its key.
pub fn thing(key: &str) -> Json {
    json!({"apiVersion": "example.org/v1", "kind": "Thing", "metadata": {"name": key}})
}
