//! Algorithms that know nothing of Crossplane.

pub mod graph;
pub mod id;
pub mod natural;
pub mod pattern;
