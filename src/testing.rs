//! Helpers that the unit tests share.

mod structs;

pub use structs::*;

pub fn yaml(text: &str) -> serde_json::Value {
    serde_saphyr::from_str(text).unwrap()
}
