//! The functions, by library. docs/expressions.md describes each.
//!
//! A function pays for its work before it does it, and puts no operand into an error.

mod digests;
mod documents;
mod format;
mod lists;
mod maps;
mod math;
mod network;
mod optionals;
mod ordering;
mod quantities;
mod regexes;
mod sets;
mod standard;
mod strings;
mod time;
mod versions;

pub use maps::pay_for_entry;
pub use ordering::sorted_by_keys;
pub use regexes::searches;

use super::functions::Definition;

const LIBRARIES: &[&[Definition]] = &[
    standard::FUNCTIONS,
    optionals::FUNCTIONS,
    strings::FUNCTIONS,
    regexes::FUNCTIONS,
    math::FUNCTIONS,
    lists::FUNCTIONS,
    ordering::FUNCTIONS,
    sets::FUNCTIONS,
    maps::FUNCTIONS,
    time::FUNCTIONS,
    network::FUNCTIONS,
    quantities::FUNCTIONS,
    versions::FUNCTIONS,
    documents::FUNCTIONS,
    digests::FUNCTIONS,
];

pub fn definitions() -> impl Iterator<Item = &'static Definition> {
    LIBRARIES.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Definition> {
    definitions().find(|definition| definition.name == name)
}

#[cfg(test)]
mod tests;
