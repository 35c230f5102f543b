//! Keeps docs/expressions.md true and complete.

use std::collections::BTreeSet;

use super::compare;
use crate::{Numbers, functions};

const PAGE: &str = include_str!("../../../../../docs/expressions.md");

/// Each example and its result.
fn examples() -> Vec<(&'static str, &'static str)> {
    let tables = PAGE.split("\n\n").filter(|block| block.starts_with("| Example | Result |"));
    let example = |row: &'static str| {
        let (example, rest) = row.strip_prefix("| `")?.split_once("` | `")?;
        Some((example, rest.split_once('`')?.0))
    };
    let rows = tables.flat_map(|table| table.lines().skip(2));
    rows.map(|row| example(row).unwrap_or_else(|| panic!("not an example: {row}"))).collect()
}

#[test]
fn every_example_gives_its_result() {
    let failure = |(example, result)| {
        compare(example, result, Numbers::WholeAreInts).err().map(|why| format!("{example}: {why}"))
    };
    assert_eq!(examples().into_iter().filter_map(failure).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_function_has_an_example() {
    let examples = examples();
    let is_called = |name: &str, example: &str| {
        let starts_a_name = |before: &str| !before.ends_with(char::is_alphanumeric);
        let is_in_library = |before: &str| before.ends_with("math.") || before.ends_with("regex.");
        let call = format!("{name}(");
        let mut befores = example.match_indices(&call).map(|(at, _)| &example[..at]);
        befores.any(|before| starts_a_name(before) && !is_in_library(before))
    };
    let lacks_one = |name: &&str| !examples.iter().any(|(example, _)| is_called(name, example));
    assert_eq!(functions::names().filter(lacks_one).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_name_is_defined_twice() {
    let mut seen = BTreeSet::new();
    assert_eq!(functions::names().filter(|name| !seen.insert(*name)).collect::<Vec<_>>(), [""; 0]);
}
