//! A Crossplane composition function that orders resources, stamps out replica groups, merges
//! templates, normalizes labels and tags, and paces rollouts.
//!
//! The product is the `function-rollout` binary. This library exists for its tests, benchmarks
//! and fuzzers.

mod assess;
mod call;
mod cli;
mod common;
mod decide;
mod expr;
mod fault;
mod fleet;
mod function;
mod input;
mod kube;
mod limits;
mod pipeline;
mod render;
mod respond;
mod server;
mod simulate;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod wire;

pub use cli::main;
pub use function::Function;
