//! A Crossplane composition function that orders resources, stamps out replica groups, merges
//! templates, normalizes GCP labels and paces rollouts.
//!
//! The product is the `function-rollout` binary. This library exists for its tests, benchmarks
//! and fuzzers.

mod call;
mod cli;
mod compose;
mod expr;
mod fault;
mod function;
mod graph;
mod input;
mod labels;
mod limits;
mod model;
mod names;
mod natural;
mod pacing;
mod pattern;
mod pipeline;
mod readiness;
mod recognize;
mod report;
mod resend;
mod roster;
mod sequence;
mod server;
mod templates;
#[cfg(test)]
mod testing;
mod wire;

pub use cli::main;
pub use function::Function;
