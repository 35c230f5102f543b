use rollout_testkit::assert_has;
use rollout_wire::proto::{Ready, Severity};
use serde_json::{Value as Json, json};

use crate::harness::Case;

fn rules(rules: &str) -> Case {
    Case::sequencer(&format!("rules: {rules}"))
}

#[test]
fn a_step_waits_for_every_earlier_one_in_function_sequencers_words() {
    let outcome =
        rules("[{sequence: [a-.*, b, c]}, {sequence: [gone, d]}]").desired("a-1+ a-2 b+ c d").run();
    assert_eq!(outcome.keys(), "a-1 a-2");
    assert_eq!(
        outcome.messages(Severity::Normal),
        [
            r#"Delaying creation of resource(s) matching "b" because "a-.*" is not fully ready (1 of 2)"#,
            r#"Delaying creation of resource(s) matching "c" because "a-.*" is not fully ready (1 of 2)"#,
            r#"Delaying creation of resource(s) matching "d" because "gone" does not exist yet"#,
        ]
    );
    assert_eq!(
        (outcome.xr_ready(), outcome.ttl(), outcome.0.conditions.len()),
        (Ready::Unspecified, 60, 0)
    );
}

#[test]
fn only_an_earlier_steps_mark_counts_as_ready() {
    let case = rules("[{sequence: [a, b]}]");
    assert_eq!(case.clone().desired("a b").observed("a+").keys(), "a");
    assert_eq!(case.desired("a+ b").keys(), "a b");
}

#[test]
fn a_false_condition_or_delete_only_lifts_the_order() {
    let outcome = rules(r#"[{sequence: [a, b], condition: 'has(context.x) || "é" == ""'}]"#)
        .desired("a b")
        .run();
    assert_eq!(outcome.keys(), "a b");
    assert_eq!(
        outcome.messages(Severity::Normal),
        [
            r#"Skipping sequence [a b]: condition "has(context.x) || \"é\" == \"\"" evaluated to false"#
        ]
    );
    assert_eq!(rules("[{sequence: [a, b], deleteOnly: true}]").desired("a b").keys(), "a b");
    assert_has(
        &rules("[{sequence: [a], condition: observed}]").desired("a").fatal(),
        &["rules[0].condition", "true or false"],
    );
}

#[test]
fn a_request_without_desired_or_input_is_answered() {
    assert_eq!(rules("[{sequence: [a, b]}]").keys(), "");
    assert_eq!(Case(json!({})).keys(), "");
    assert_eq!(rules("[]").set(&["input"], Json::Null).desired("a b").keys(), "a b");
}

#[test]
fn a_missing_composite_is_created_not_ready() {
    let case = Case::sequencer(
        "{resetCompositeReadiness: true, cacheTTL: 5m, rules: [{sequence: [a, b]}]}",
    );
    let outcome = case.clone().desired("a b").run();
    assert_eq!((outcome.xr_ready(), outcome.ttl()), (Ready::False, 300));
    assert_eq!(case.desired("a+ b").run().desired().composite, None);
}

#[test]
fn waiting_spreads_in_any_rule_order() {
    for both in
        ["[{sequence: [b, c]}, {sequence: [a, b]}]", "[{sequence: [a, b]}, {sequence: [b, c]}]"]
    {
        assert_eq!(rules(both).desired("a b+ c").keys(), "a");
    }
}

#[test]
fn a_withheld_resource_counts_in_its_step_as_not_ready() {
    let outcome =
        rules("[{sequence: [a, b-2]}, {sequence: [b-.*, c]}]").desired("a b-1+ b-2+ c").run();
    assert_eq!(outcome.keys(), "a b-1");
    assert_has(&outcome.messages(Severity::Normal)[1], &["(1 of 2)"]);
}

#[test]
fn a_resource_has_one_step_in_a_rule() {
    assert_eq!(rules("[{sequence: [db, .*]}]").desired("db app").keys(), "db");
    assert_eq!(rules("[{sequence: [db, .*]}]").desired("db+ app").keys(), "app db");
    assert_eq!(rules("[{sequence: [.*, db.main]}]").desired("db.main app").keys(), "app");
    assert_eq!(rules("[{sequence: [db, d.*, app]}]").desired("db+ app").keys(), "app db");
}

#[test]
fn a_live_resource_stays_when_its_predecessor_turns_unready() {
    assert_eq!(
        rules("[{sequence: [a-.*, b-.*]}]").desired("a-0 b-0 b-1").observed("a-0 b-0").keys(),
        "a-0 b-0"
    );
}

#[test]
fn connection_details_and_the_context_pass_through() {
    let outcome = rules("[{sequence: [a, b]}]")
        .desired("a b")
        .set(&["desired", "resources", "a", "connectionDetails"], json!({"user": "root"}))
        .set(&["context"], json!({"k": 1}))
        .set(&["tag"], json!("t"))
        .run();
    assert_eq!(outcome.desired().resources["a"].connection_details["user"], b"root");
    assert_eq!(outcome.0.context.unwrap().fields.len(), 1);
    assert_eq!(outcome.0.meta.unwrap().tag, "t");
}

#[test]
fn a_bad_pattern_is_fatal_even_if_all_is_observed() {
    assert_has(
        &rules("[{sequence: [a, 'b(']}]").desired("a+ b(").observed("a b(").fatal(),
        &["rules[0].sequence[1]"],
    );
}

#[test]
fn a_cycle_is_a_warning_that_spells_it_out() {
    let outcome = rules("[{sequence: [b, a]}, {sequence: [a, b]}]").desired("a b c").run();
    assert_eq!(outcome.keys(), "c");
    assert_has(&outcome.messages(Severity::Warning)[0], &["a -> b -> a"]);
}
