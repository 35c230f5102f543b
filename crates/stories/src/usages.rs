use rollout_testkit::{assert_has, thing, yaml};
use rollout_wire::proto::{Ready, Severity};
use serde_json::{Value as Json, json};

use crate::harness::{Case, Outcome, World};

fn rules(rules: &str) -> Case {
    Case::sequencer(&format!("{{enableDeletionSequencing: true, rules: {rules}}}"))
}

fn object(api_version: &str, name: &str, namespace: &str) -> Json {
    json!({"apiVersion": api_version, "kind": "Thing", "metadata": {"name": name, "namespace": namespace}})
}

/// `b` uses `a`, in these namespaces.
fn pair(of: &str, by: &str) -> Case {
    let case = rules("[{sequence: [a, b]}]").desired("a b");
    case.live("a", object("x/v1", "a", of)).live("b", object("x/v1", "b", by))
}

/// The next call, with the response's Usages live.
fn with_live_usages(case: Case, outcome: &Outcome) -> Case {
    let keys = outcome.keys();
    keys.split(' ')
        .filter(|key| key.ends_with("-usage"))
        .fold(case, |case, key| case.live(key, outcome.body(key)))
}

#[test]
fn a_usage_joins_each_observed_pair_of_adjacent_steps_ready_or_not() {
    let outcome =
        rules("[{sequence: [a, b-.*, c]}]").desired("a b-1 b-2 c").observed("a b-1 c").run();
    assert_eq!(outcome.keys(), "a b-1 b-1-a-usage c c-b-1-usage");
    assert_eq!(outcome.ready("c-b-1-usage"), Ready::True);
    assert_eq!(
        rules("[{sequence: [a, b], createOnly: true}]").desired("a b").observed("a b").keys(),
        "a b"
    );
    assert_eq!(
        rules("[{sequence: [a, b], condition: 'false'}]").desired("a b").observed("a b").keys(),
        "a b b-a-usage"
    );
}

#[test]
fn a_usage_outlasts_its_user_but_not_what_it_protects() {
    let case = rules("[{sequence: [a, b]}]").observed("a b");
    assert_eq!(case.clone().desired("a").keys(), "a b-a-usage");
    assert_eq!(case.desired("b").keys(), "b");
}

#[test]
fn no_pattern_matches_a_usage_made_here() {
    let case = rules("[{sequence: [role, attach-.*]}]")
        .desired("role+ attach-1")
        .observed("role attach-1");
    let first = case.run();
    assert_eq!(with_live_usages(case.clone(), &first).run(), first);
    // Nor one that an earlier step of this function made.
    assert_eq!(case.wants("attach-1-role-usage", first.body("attach-1-role-usage")).run(), first);
}

#[test]
fn the_scopes_decide_the_kind_and_the_namespace() {
    let usage = |case: Case| case.run().body("b-a-usage");
    assert_eq!(usage(pair("", ""))["kind"], "ClusterUsage");
    assert_eq!(usage(pair("one", ""))["metadata"]["namespace"], "one");
    assert_eq!(usage(pair("one", "one"))["spec"]["of"]["resourceRef"], json!({"name": "a"}));
    let across = usage(pair("one", "two"));
    assert_eq!(across["metadata"]["namespace"], "two");
    assert_eq!(across["spec"]["of"]["resourceRef"], json!({"name": "a", "namespace": "one"}));

    let v1 = |case: Case| case.set(&["input", "usageVersion"], json!("v1"));
    assert_eq!(usage(v1(pair("", "")))["apiVersion"], "apiextensions.crossplane.io/v1beta1");
    for impossible in [pair("", "one"), v1(pair("one", "one")), v1(pair("one", ""))] {
        let outcome = impossible.run();
        assert_eq!(outcome.keys(), "a b");
        assert_has(&outcome.messages(Severity::Warning)[0], &[r#"no Usage of "a" by "b""#]);
    }
}

#[test]
fn a_live_usage_in_the_wrong_namespace_is_replaced_under_a_new_key() {
    let mut broken = pair("one", "one").run().body("b-a-usage");
    broken["metadata"]["namespace"] = "one".into();
    assert_eq!(pair("one", "two").live("b-a-usage", broken).keys(), "a b b-a-a4344e-usage");
}

#[test]
fn a_live_usage_or_the_users_resource_keeps_a_contested_key() {
    let both = rules("[{sequence: [b-c, a]}, {sequence: [c, a-b]}]").desired("a a-b b-c c");
    let owner = |outcome: &Outcome| {
        outcome.body("a-b-c-usage")["spec"]["by"]["resourceRef"]["name"].clone()
    };
    for (first, expected) in [("a b-c", "a"), ("a-b c", "a-b")] {
        let case = with_live_usages(
            both.clone().observed("a a-b b-c c"),
            &both.clone().observed(first).run(),
        );
        let second = case.run();
        assert_eq!((owner(&second), second.keys().matches("-usage").count()), (json!(expected), 2));
        assert_eq!(with_live_usages(case, &second).run(), second);
    }
    let outcome = pair("", "").desired("b-a-usage").run();
    assert_eq!(outcome.body("b-a-usage"), thing("b-a-usage"));
    assert_eq!(outcome.keys().matches("-usage").count(), 2);
}

#[test]
fn pairs_that_differ_only_in_group_get_distinct_names_and_the_live_one_keeps_its_own() {
    let one = rules("[{sequence: [a, b-.*]}]")
        .desired("a b-1 b-2")
        .observed("a")
        .live("b-2", object("two/v1", "b", ""));
    let name = |outcome: &Outcome, key| outcome.body(key)["metadata"]["name"].clone();
    let first = one.run();
    let second = with_live_usages(one, &first).live("b-1", object("one/v1", "b", "")).run();
    assert_eq!(name(&second, "b-2-a-usage"), name(&first, "b-2-a-usage"));
    assert_ne!(name(&second, "b-1-a-usage"), name(&second, "b-2-a-usage"));
}

#[test]
fn keys_and_names_are_frozen() {
    for frozen in yaml(include_str!("../../../tests/fixtures/usages-v1.yaml")).as_array().unwrap() {
        let mut case = pair("", "").live("a", frozen["of"].clone()).live("b", frozen["by"].clone());
        if frozen["keyIsTaken"] == true {
            case = case.desired("b-a-usage");
        }
        assert_eq!(
            case.run().body(frozen["key"].as_str().unwrap())["metadata"]["name"],
            frozen["name"]
        );
    }
}

#[test]
fn a_live_native_usage_stays_while_its_ends_are_desired_and_ordered() {
    let mut world = World::new(
        "{enableDeletionSequencing: true, rules: [{sequence: [a, {match: [b], optional: true}, c]}]}",
        "{}",
    );
    world.earlier.extend(["a", "c"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    assert_eq!(world.keys(), "a c c-a-usage");

    world.earlier.insert("b".into(), thing("b"));
    assert!(world.converge().iter().all(|round| round.deleted.is_empty()));
    assert_eq!(world.keys(), "a b b-a-usage c c-a-usage c-b-usage");

    world.cluster.remove("c");
    assert!(world.converge().iter().all(|round| round.deleted.is_empty()));

    world.input["rules"] = yaml("[{sequence: [a, b]}, {sequence: [b, c]}]");
    assert!(world.converge().iter().all(|round| round.deleted.is_empty()));
    world.input["rules"] = yaml("[{sequence: [a, b]}]");
    world.converge();
    assert_eq!(world.keys(), "a b b-a-usage c");
}

/// Its XR has the layout of Crossplane 1.
fn of_older_xr() -> Case {
    pair("", "").xr("spec", "{resourceRefs: []}")
}

#[test]
fn crossplane_1_is_refused_the_usages_of_crossplane_2() {
    let name = of_older_xr().run().0.requirements.unwrap().resources.into_keys().next().unwrap();
    let answered = |case: Case, field| case.set(&[field, &name], json!([]));
    let first = answered(of_older_xr(), "extraResources");
    assert_has(&first.fatal(), &["usageVersion: this is Crossplane 1"]);
    assert_eq!(answered(first, "requiredResources").keys(), "a b b-a-usage");
}

#[test]
fn crossplanes_version_is_asked_only_while_it_matters_and_is_in_doubt() {
    let outcome = of_older_xr().run();
    for (why, case) in [
        ("a Usage is live", with_live_usages(of_older_xr(), &outcome)),
        ("v1 is set", of_older_xr().set(&["input", "usageVersion"], json!("v1"))),
        ("it has capabilities", of_older_xr().set(&["capabilities"], json!([1]))),
        ("the XR is of Crossplane 2", pair("", "")),
    ] {
        assert_eq!(case.run().0.requirements, None, "{why}");
    }
}
