use rollout_core::kube::names;
use rollout_testkit::{assert_has, thing};
use rollout_wire::proto::Ready;
use serde_json::json;

use crate::harness::Case;

fn rules(rules: &str) -> Case {
    Case::native(&format!("rules: {rules}"))
}

fn annotated(key: &str, annotation: &str, value: serde_json::Value) -> serde_json::Value {
    let mut body = thing(key);
    body["metadata"]["annotations"][annotation] = value;
    body
}

#[test]
fn a_step_is_complete_when_ready_observed_and_not_being_deleted() {
    let case = rules("[{sequence: [a, b]}]");
    assert_eq!(case.clone().desired("a b").observed("a+").keys(), "a b");
    assert_eq!(case.clone().desired("a+ b").keys(), "a");
    let deleting = ["observed", "resources", "a", "resource", "metadata", "deletionTimestamp"];
    assert_eq!(
        case.desired("a+ b").observed("a+").set(&deleting, json!("2026-01-01T00:00:00Z")).keys(),
        "a"
    );
}

#[test]
fn the_xr_is_not_ready_between_waves() {
    let case = rules("[{sequence: [a, b]}, {sequence: [x, b]}]").desired("a b").observed("a+");
    assert_eq!(case.run().xr_ready(), Ready::False);
    assert_eq!(
        case.set(&["input", "resetCompositeReadiness"], json!(false)).run().xr_ready(),
        Ready::Unspecified
    );
}

#[test]
fn an_optional_step_or_an_empty_group_is_passed_over() {
    let optional = rules("[{sequence: [a, {match: [opt], optional: true}, c]}]");
    assert_eq!(optional.clone().desired("a c").observed("a-").keys(), "a");
    assert_eq!(optional.clone().desired("a c").observed("a+").keys(), "a c");
    assert_eq!(optional.desired("a opt c").observed("a+").keys(), "a opt");
    let group =
        Case::native("{groups: [{name: g, members: [x-.*]}], rules: [{sequence: [group/g, c]}]}");
    assert_eq!(group.desired("c").keys(), "c");
}

#[test]
fn a_step_takes_several_selectors_and_exceptions() {
    let case = rules("[{sequence: [{match: [a|b, c-.*], except: [c-2]}, z]}]");
    assert_eq!(case.clone().desired("a ab c-1 c-2 z").observed("a+ c-1+").keys(), "a ab c-1 c-2 z");
    assert_eq!(case.desired("a c-1 z").observed("a+").keys(), "a c-1");
}

#[test]
fn per_applies_a_rule_once_for_each_value() {
    let case = rules("[{per: env, sequence: [base, 'ns-(?P<env>.*)', 'quota-(?P<env>.*)', done]}]");
    let all = case.clone().desired("base ns-dev ns-prod quota-dev quota-prod done");
    assert_eq!(
        all.clone().observed("base+ ns-dev- ns-prod+").keys(),
        "base ns-dev ns-prod quota-prod"
    );
    assert!(!all.clone().observed("base+ ns-dev+ ns-prod+ quota-prod+").keys().contains("done"));
    assert!(all.observed("base+ ns-dev+ ns-prod+ quota-dev+ quota-prod+").keys().contains("done"));

    let orphan = case.clone().desired("base quota-qa").observed("base+").run();
    assert_has(&orphan.condition("Sequenced"), &[r#"matches nothing for "qa""#]);
    assert_eq!(case.desired("base done").observed("base+").keys(), "base");
}

#[test]
fn a_live_shared_step_keeps_the_applications_apart() {
    let case = rules("[{per: env, sequence: ['ns-(?P<env>.*)', shared, 'app-(?P<env>.*)']}]");
    let keys = case.desired("ns-a ns-b shared app-a app-b").observed("ns-a+ ns-b- shared+").keys();
    assert_eq!(keys, "app-a ns-a ns-b shared");
}

#[test]
fn waves_form_a_rule_in_numeric_order() {
    let wave = |case: Case, (key, wave): (&str, &str)| {
        case.wants(key, annotated(key, names::WAVE, json!(wave)))
    };
    let case = [("a", "-1"), ("b", "2"), ("c", "10")]
        .into_iter()
        .fold(Case::native("{}").desired("free"), wave);
    assert_eq!(case.keys(), "a free");
    assert_eq!(case.clone().observed("a+").keys(), "a b free");
    assert_has(&wave(case, ("c", "last")).fatal(), &[r#"resource "c""#, "integer"]);
}

#[test]
fn a_cycle_is_fatal_and_spelled_out() {
    let case = rules("[{sequence: [c, a]}, {sequence: [a, b-.*]}, {sequence: [b-1, c]}]")
        .desired("a b-1 b-2 c");
    assert_has(&case.fatal(), &["a -> b-1 -> c -> a"]);
    let usages = Case::native(
        "{enableDeletionSequencing: true, rules: [{sequence: [a, b]}, {sequence: [b, a], deleteOnly: true}]}",
    );
    assert_has(&usages.desired("a b").fatal(), &["deleted", "a -> b -> a"]);
}

#[test]
fn a_long_chain_needs_no_stack() {
    let keys: Vec<String> = (0..5_000).map(|n| format!("r{n}")).collect();
    let rules: Vec<_> = keys.windows(2).map(|pair| json!({"sequence": pair})).collect();
    let outcome =
        Case::native("{}").set(&["input", "rules"], rules.into()).desired(&keys.join(" ")).run();
    assert_eq!(outcome.keys(), "r0");
    assert_has(&outcome.condition("Sequenced"), &["r1, r2, r3, r4, r5 and 4994 more wait for r0"]);
}

#[test]
fn a_condition_does_arithmetic_on_whole_numbers() {
    let case = rules("[{sequence: [a, b], condition: xr.spec.count + 1 > 2}]").desired("a b");
    assert_eq!(case.clone().xr("spec", "count: 2").keys(), "a");
    assert_eq!(case.xr("spec", "count: 1").keys(), "a b");
}

#[test]
fn prevent_removal_stops_a_deletion_until_it_is_allowed() {
    let case = Case::native("preventRemoval: [db-.*]").desired("db-1").observed("db-1 db-2 cache");
    assert_has(&case.fatal(), &[r#"preventRemoval: "db-2" would"#, names::ALLOW_DELETION]);
    assert_eq!(
        case.live("db-2", annotated("db-2", names::ALLOW_DELETION, json!("true"))).keys(),
        "db-1"
    );
}
