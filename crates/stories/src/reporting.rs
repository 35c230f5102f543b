use rollout_testkit::{assert_has, thing, yaml};
use rollout_wire::proto::Severity;
use serde_json::json;

use crate::harness::{Case, World};

#[test]
fn the_condition_names_the_root_blocker_and_its_reason() {
    let mut network = thing("network");
    network["status"] = yaml(
        "conditions: [{type: Ready, status: 'False', reason: Creating},
                      {type: Synced, status: 'False', reason: ReconcileError, message: hunter2}]",
    );
    let outcome = Case::native(
        "{orderUpdates: false, rules: [{sequence: [network, db]}, {sequence: [db, web-.*]}]}",
    )
    .desired("network db web-10 web-2")
    .live("network", network)
    .run();
    assert_eq!(
        outcome.condition("Sequenced"),
        "Waiting: db, web-2, web-10 wait for network, which is not ready (Ready=False: Creating, Synced=False: ReconcileError)"
    );
}

#[test]
fn the_condition_says_that_a_step_matches_nothing() {
    let outcome =
        Case::native("rules: [{sequence: [a, typo, c]}]").desired("a c").observed("a+").run();
    assert_has(&outcome.condition("Sequenced"), &[r#"c waits for "typo", which matches nothing"#]);
}

#[test]
fn the_message_is_bounded() {
    let rules: Vec<_> =
        (0..300).map(|n| json!({"sequence": [format!("a{n}"), format!("b{n}")]})).collect();
    let keys: Vec<_> = (0..300).map(|n| format!("a{n} b{n}")).collect();
    let message = Case::native("{}")
        .set(&["input", "rules"], rules.into())
        .desired(&keys.join(" "))
        .run()
        .condition("Sequenced");
    assert!(message.len() < 400 && message.ends_with("and 295 more"), "{message}");
}

#[test]
fn rules_over_nothing_are_silent() {
    let outcome = Case::native("rules: [{sequence: [a, b]}]").run();
    assert_eq!(outcome.0.results, []);
    assert_eq!(outcome.condition("Sequenced"), "Released: nothing waits");
    assert_eq!(outcome.condition("Configured"), "Valid: there are no warnings");
    assert_eq!(outcome.0.requirements, None);
}

#[test]
fn a_result_goes_out_only_on_a_change() {
    let mut world = World::new("{conditionPrefix: Db, rules: [{sequence: [a, b]}]}", "{}");
    world.earlier.extend(["a", "b"].map(|key| (key.to_owned(), thing(key))));
    let mut results = Vec::new();
    for round in 0..8 {
        if round == 4 || round == 6 {
            world.settle_all();
        }
        results.push(world.reconcile().results.len());
    }
    // Waiting for `a` to exist, then for it to be ready, the same for `b`, and then released.
    assert_eq!(results, [1, 1, 0, 0, 1, 1, 1, 0]);
    assert_eq!(world.condition("DbSequenced"), "Released: nothing waits");
    assert_eq!(world.condition("DbConfigured"), "Valid: there are no warnings");
}

#[test]
fn warnings_turn_configured_false_once() {
    let mut world = World::new(
        "groups: [{name: g, replicas: 2, capacity: 0, template: {apiVersion: v1, kind: Pod}}]",
        "{}",
    );
    let first = world.reconcile();
    assert_eq!(
        first.results.iter().map(|result| result.severity).collect::<Vec<_>>(),
        [Severity::Warning as i32]
    );
    assert_has(&world.condition("Configured"), &["Warnings: group g wants 2"]);
    assert_eq!(world.reconcile().results, []);
}

#[test]
fn the_waiting_ttl_replaces_only_a_longer_one() {
    let ttl = |settings: &str, keys| {
        Case::native(&format!("{{rules: [{{sequence: [a, b]}}], {settings}}}"))
            .desired(keys)
            .run()
            .ttl()
    };
    assert_eq!(
        [ttl("", "a"), ttl("", "a b"), ttl("cacheTTL: 5s", "a b"), ttl("waitingTTL: 2s", "a b")],
        [60, 15, 5, 2]
    );
}

#[test]
fn the_status_field_joins_what_earlier_steps_wrote() {
    let outcome = Case::native("{statusField: rollout, groups: [{name: all, members: [.*]}], rules: [{sequence: [a, b, c]}]}")
        .desired("a b c")
        .observed("a+")
        .set(&["desired", "composite", "resource"], yaml("status: {url: x, rollout: {note: kept}}"))
        .run();
    let expected = "{url: x, rollout: {note: kept, state: Waiting, waiting: [c], removing: [], templates: {}, rolloutKinds: {},
                     groups: {all: {replicas: 3, allocated: 2, ready: 1}}}}";
    assert_eq!(outcome.status(), yaml(expected));
}

#[test]
fn a_control_character_in_a_resources_reason_stays_out_of_the_xrs_status() {
    let thing = "{apiVersion: x/v1, kind: K}";
    let input = format!(
        "{{resources: [{{name: a, resource: {thing}}}, {{name: b, resource: {thing}}}], rules: [{{sequence: [a, b]}}]}}"
    );
    let mut world = World::new(&input, "{}");
    world.reconcile();
    world.set_conditions("a", r#"[{type: Synced, status: 'False', reason: "R\x9bx"}]"#);
    world.reconcile();
    for condition in ["Sequenced", "ResourcesHealthy"] {
        assert_has(&world.condition(condition), &["R x"]);
    }
}

#[test]
fn the_xr_is_told_which_generation_its_conditions_are_of() {
    let mut world = crate::paced::web("pacing: {}");
    world.cluster.xr.set(&["metadata", "generation"], 7).unwrap();
    world.reconcile();
    assert_eq!(world.condition("RolloutObserved"), "Generation: 7");
}
