//! Helpers that the unit tests share.

mod structs;

pub use structs::*;
