//! What every other crate shares: the limits of a call, its errors, and Go's durations and patterns.

pub mod duration;
pub mod fault;
pub mod limits;
pub mod pattern;
