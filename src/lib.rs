//! A Crossplane composition function.
#![allow(dead_code, unused_imports)]
mod limits;
#[cfg(test)]
mod testing;
mod wire;
