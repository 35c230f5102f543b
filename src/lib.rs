//! A Crossplane composition function.
#![allow(dead_code, unused_imports)]
mod expr;
mod fault;
mod limits;
mod pattern;
#[cfg(test)]
mod testing;
mod wire;
