//! Helpers that the unit tests share.

mod case;
mod encode;
mod structs;
mod world;

pub use case::*;
pub use encode::*;
pub use structs::*;
pub use world::*;

pub fn yaml(text: &str) -> serde_json::Value {
    serde_saphyr::from_str(text).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}
