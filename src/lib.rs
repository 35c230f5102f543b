//! A Crossplane composition function.
#![allow(dead_code, unused_imports)]
mod expr;
mod fault;
mod graph;
mod input;
mod limits;
mod names;
mod pattern;
#[cfg(test)]
mod testing;
mod wire;
