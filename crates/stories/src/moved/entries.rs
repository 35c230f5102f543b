//! Entries that are refused.

use super::*;
use crate::harness::Case;

fn moved(list: &str) -> Case {
    Case::native(&format!("{{moved: {list}}}"))
}

fatal! {
    a_cycle: moved("[{from: x, to: z}, {from: a, to: b}, {from: b, to: a}]") => "moved[1]: the entries lead from \"a\" back to it",
    a_move_to_the_same_key: moved("[{from: a, to: a}]") => "moved[0]: the entries lead from \"a\" back",
    two_entries_with_one_target: moved("[{from: a, to: c}, {from: b, to: c}]") => "moved[1].to: moved[0] has \"c\" too",
    two_entries_with_one_source: moved("[{from: a, to: b}, {from: a, to: c}]") => "moved[1].from: moved[0] has \"a\" too",
    a_missing_field: moved("[{from: a}]") => "moved[0].to: is required",
    a_misspelt_field: moved("[{form: a, to: b}]") => "moved[0].form: unknown field",
    the_ledgers_key: moved("[{from: rollout.fn.crossplane.io/ledger, to: b}]") => "moved[0].from: want a resource's key",
    a_computed_cycle: moved("\"${['a'].map(k, {'from': k, 'to': k})}\"") => "moved[0]: the entries lead",
    a_computed_text: moved("\"${'a'}\"") => "moved: the expression must give a list",
    a_computed_entry_with_another_field: moved("\"${[{'key': 'a'}]}\"") => "moved[0]: want a map with no field but from and to",
}

#[test]
fn another_kind_is_fatal_and_deletes_nothing() {
    let mut world = shop("{}");
    world.rename_database();
    *world.wanted("db") = thing("db");
    let fatal = world.try_reconcile().map(drop).unwrap_err();
    assert_has(
        &fatal,
        &["moved[0]: \"database\" is live as a DatabaseInstance", "can't change its kind"],
    );
    assert_eq!(world.keys(), "app database policy");
}

#[test]
fn a_note_of_a_newer_release_is_fatal() {
    let mut world = shop("{}");
    world.edit("app", &["metadata", "annotations", names::MOVED], &r#"{"v":2}"#.into());
    assert_has(
        &world.try_reconcile().map(drop).unwrap_err(),
        &["has version 2, from a newer release"],
    );
}

#[test]
fn a_body_cannot_bring_a_note_of_its_own() {
    let mut world = shop("{}");
    world.wanted("app")["metadata"] =
        json!({"annotations": {names::MOVED: r#"{"v":1,"from":["a"]}"#}});
    world.converge();
    assert_eq!(world.cluster.get("app").unwrap().annotation(names::MOVED), None);
}
