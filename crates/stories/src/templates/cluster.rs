use proptest::prelude::*;
use rollout_core::kube::names;
use rollout_simulate::Release;
use rollout_testkit::{assert_has, json_objects, seeded, thing, yaml};
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use crate::harness::{Case, World};

const PINS: [&str; 3] = ["metadata", "annotations", names::PINS];

fn config(name: &str, data: &Json) -> Document {
    let metadata = json!({"name": name, "uid": format!("uid-{name}")});
    (&json!({"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig", "metadata": metadata, "data": data})).into()
}

fn sized(size: u32) -> Vec<Document> {
    vec![config("base", &json!({"spec": {"size": size}}))]
}

/// `old` is live, with the template `base` at size 1.
fn world(strategies: &str) -> World {
    let input = format!(
        "{{statusField: rollout, templates: {{apply: [{{match: [.*], names: [base], {strategies}}}]}}}}"
    );
    let mut world = World::new(&input, "{}");
    world.cluster.others = sized(1);
    world.earlier.insert("old".into(), thing("old"));
    world.converge();
    world
}

fn size(world: &World, key: &str) -> Json {
    world.get(key)["spec"]["size"].take()
}

#[test]
fn every_release_of_crossplane_fetches_a_template() {
    for release in [Release::First, Release::EarlySecond, Release::Latest] {
        let mut world = world("updateStrategy: always");
        world.cluster.release = release;
        world.cluster.others = sized(2);
        world.converge();
        assert_eq!(size(&world, "old"), 2, "{release:?}");
        assert_eq!(world.status()["templates"], yaml("old: [{name: base, uid: uid-base}]"));
    }
}

#[test]
fn a_template_changes_under_two_resources_of_different_ages() {
    let mut world = world("");
    world.cluster.others = sized(2);
    world.earlier.insert("new".into(), thing("new"));
    world.converge();
    assert_eq!([size(&world, "old"), size(&world, "new")], [1, 2]);

    world.cluster.others.clear();
    assert!(world.reconcile().changed_nothing());

    // A restore loses the status, the UIDs and the managed fields.
    world.cluster.xr.remove(&["status"]).unwrap();
    world.edit("old", &["metadata", "managedFields"], &json!([]));
    world.cluster.others = sized(3);
    assert!(world.reconcile().updated.is_empty());

    world.edit("old", &["metadata", "annotations"], &json!({}));
    world.converge();
    assert_eq!([size(&world, "old"), size(&world, "new")], [3, 2]);
}

#[test]
fn not_fetched_yet_is_no_error_and_gives_no_resource_without_its_template() {
    let live =
        json!({"apiVersion": "x/v1", "kind": "K", "metadata": {"name": "b"}, "spec": {"size": 1}});
    let case = Case::native("templates: {apply: [{match: [a, b], names: [z, base, m]}]}")
        .desired("a b c")
        .wants("b", json!({"apiVersion": "x/v1", "kind": "K", "spec": {"size": 2}}))
        .live("b", live.clone());
    let outcome = case.run();
    assert_eq!((outcome.keys(), outcome.body("b")), ("b c".into(), live));

    let wanted = outcome.0.requirements.unwrap();
    assert_eq!((wanted.resources.len(), &wanted.resources), (3, &wanted.extra_resources));
    let modern = case.clone().set(&["capabilities"], json!([1, 2])).run().0.requirements.unwrap();
    assert_eq!((modern.resources, modern.extra_resources.len()), (wanted.resources.clone(), 0));
    let elsewhere = case
        .set(&["input", "templates", "source", "namespace"], json!("team"))
        .run()
        .0
        .requirements
        .unwrap();
    assert!(elsewhere.resources.keys().all(|name| !wanted.resources.contains_key(name)));
}

#[test]
fn a_missing_template_is_fatal_unless_optional_and_unused() {
    let mut enforced = world("updateStrategy: always");
    enforced.cluster.others.clear();
    assert_has(
        &enforced.try_reconcile().err().unwrap(),
        &[r#"resource "old""#, r#"template "base""#, "EnvironmentConfig"],
    );

    let mut optional = world("updateStrategy: always, applyStrategy: optional");
    optional.cluster.others.clear();
    assert!(optional.reconcile().updated.is_empty());
    assert_has(&optional.condition("Sequenced"), &["would lose its fields"]);
    optional.cluster.remove("old");
    optional.converge();
    assert_eq!(size(&optional, "old"), Json::Null);
}

#[test]
fn an_xr_reaches_only_the_templates_that_are_opened_to_it() {
    let mut world =
        World::new("templates: {apply: [{match: [a], names: ['${xr.spec.name}']}]}", "name: base");
    world.cluster.others = sized(1);
    world.earlier.insert("a".into(), thing("a"));
    assert_has(&world.try_reconcile().err().unwrap(), &["templates.source.matchLabels"]);
    world.input["templates"]["source"] = yaml("matchLabels: {open: 'yes'}");
    assert_has(&world.try_reconcile().err().unwrap(), &["with the labels"]);
    world.cluster.others[0].set(&["metadata", "labels", "open"], "yes").unwrap();
    world.converge();
    assert_eq!(size(&world, "a"), 1);
}

#[test]
fn pins_in_the_desired_state_are_not_trusted() {
    let forged =
        json!(r#"{"v":1,"templates":[{"name":"base","uid":"x","body":{"spec":{"size":9}}}]}"#);
    let mut world = world("");
    let body = json!({"apiVersion": "x/v1", "kind": "K", "metadata": {"annotations": {names::PINS: forged}}});
    world.earlier.insert("new".into(), body.clone());
    world.converge();
    assert_eq!(size(&world, "new"), 1);
    // A step with no template for the resource leaves them alone.
    assert_eq!(Case::native("templates: {}").wants("a", body.clone()).run().body("a"), body);
}

#[test]
fn pins_that_cannot_be_read_or_kept_secret_are_fatal() {
    for (pins, why) in [
        ("{", "corrupt"),
        (r#"{"v":1}"#, "corrupt"),
        (r#"{"v":1,"templates":[{"name":"base","uid":"","body":1}]}"#, "corrupt"),
        (r#"{"v":2}"#, "newer"),
    ] {
        let mut world = world("");
        world.edit("old", &PINS, &json!(pins));
        assert_has(&world.try_reconcile().err().unwrap(), &[r#"resource "old""#, why]);
    }
    let mut world = world("");
    world.earlier.insert("key".into(), yaml("{apiVersion: v1, kind: Secret}"));
    assert_has(&world.try_reconcile().err().unwrap(), &["Secret", "always"]);
}

#[test]
fn the_pin_format_is_frozen() {
    let frozen = include_str!("../../../../tests/fixtures/pins-v1.json").trim_end();
    let input = "templates: {apply: [{match: [a], names: [base]}, {match: [a], names: [live], updateStrategy: always}]}";
    let mut world = World::new(input, "{}");
    let base = yaml(
        r#"{kind: Ignored, metadata: {labels: {tier: 'é "x"'}}, spec: {size: 10, ratio: 0.1, zones: [a], gone: null}}"#,
    );
    world.cluster.others = vec![config("live", &json!({})), config("base", &base)];
    world.earlier.insert("a".into(), thing("a"));
    world.converge();
    assert_eq!(world.get("a")["metadata"]["annotations"][names::PINS], frozen);

    world.cluster.others.pop();
    world.edit("a", &PINS, &json!(frozen));
    assert!(world.reconcile().updated.is_empty());
    assert_eq!(world.get("a")["spec"], yaml("{size: 10, ratio: 0.1, zones: [a], gone: null}"));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_result_is_the_same_on_every_reconcile(template in json_objects(), own in json_objects(), number in any::<f64>()) {
        let mut world = World::new("templates: {apply: [{match: [a], names: [base]}], lists: [{path: 'spec.*', strategy: append}]}", "{}");
        world.cluster.others = vec![config("base", &json!({"spec": template, "number": number}))];
        world.earlier.insert("a".into(), json!({"apiVersion": "x/v1", "kind": "K", "spec": own}));
        world.reconcile();
        world.cluster.others.clear();
        prop_assert!(world.converge().iter().all(|round| round.updated.is_empty()));
    }
}

#[test]
fn an_xr_cannot_plant_pins_for_a_later_call() {
    let annotations = json!({"annotations": {names::PINS: "forged"}});
    let composed = Case::native(
        "resources: [{name: a, resource: {apiVersion: v1, kind: K, metadata: '${xr.spec}'}}]",
    );
    let opened = Case::native("templates: {apply: [{match: [a], fromComposite: true}]}");
    for case in [
        composed.xr("spec", &annotations.to_string()),
        opened.wants("a", json!({"metadata": annotations})),
    ] {
        assert_eq!(case.run().body("a")["metadata"]["annotations"], json!({}));
    }
}
