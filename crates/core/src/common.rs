//! Algorithms that know nothing of Crossplane.

pub mod graph;
pub mod id;
pub mod key_shape;
pub mod natural;
pub mod sorted_lines;
pub mod window;
