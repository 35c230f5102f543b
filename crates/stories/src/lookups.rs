//! `lookups`, on each generation of Crossplane.

mod namespaces;

use rollout_simulate::Release;
use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use crate::harness::{Case, World};

const THING: &str = "apiVersion: example.org/v1, kind: Thing";
const RELEASES: [Release; 3] = [Release::First, Release::EarlySecond, Release::Latest];

fn input(lookup: &str, expression: &str, rest: &str) -> String {
    format!(
        "{{lookups: [{{name: env, apiVersion: v1, kind: ConfigMap, {lookup}}}], \
          resources: [{{name: app, resource: {{{THING}, spec: {{value: \"${{{expression}}}\"}}}}}}], {rest}}}"
    )
}

fn config(metadata: &str) -> Json {
    let metadata = yaml(&format!("{{{metadata}}}"));
    json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"of": metadata["name"]}, "metadata": metadata})
}

fn world(input: &str, others: &[&str]) -> World {
    let mut world = World::new(input, "{env: b, team: red}");
    world.cluster.others = others.iter().map(|metadata| (&config(metadata)).into()).collect();
    world
}

/// What `app` gets on each generation; null if it waits.
fn read(lookup: &str, expression: &str, others: &[&str]) -> [Json; 3] {
    RELEASES.map(|release| {
        let mut world = world(&input(lookup, expression, ""), others);
        world.cluster.release = release;
        world.cluster.xr.set(&["metadata", "namespace"], "own").unwrap();
        world.reconcile();
        if world.keys().is_empty() { Json::Null } else { world.get("app")["spec"]["value"].take() }
    })
}

macro_rules! reads {
    ($($name:ident: $lookup:expr, $expression:expr, $others:expr => $value:expr,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(read($lookup, $expression, &$others), [(); 3].map(|()| yaml($value)));
        }
    )*};
}

const OF: &str = "lookups.env.data.of";
const OPTIONAL: &str = "lookups.?env.data.of.orValue('none')";
const ALL: &str = "lookups.env.map(it, it.data.of)";

reads! {
    a_name_gives_the_object: "matchName: a", OF, ["name: a", "name: b"] => "a",
    a_computed_name_does_too: "matchName: '${xr.spec.env}', matchLabels: {}", OF, ["name: a", "name: b"] => "b",
    a_missing_object_makes_its_reader_wait: "matchName: a", OF, [] => "null",
    a_missing_object_may_be_optional: "matchName: a", OPTIONAL, [] => "none",
    has_tells_whether_there_is_one: "matchName: a", "has(lookups.env)", [] => "false",
    labels_filter_a_name: "matchName: a, matchLabels: {open: 'yes'}", OPTIONAL, ["name: a"] => "none",
    labels_alone_give_a_sorted_list: "matchLabels: {open: 'yes', team: '${xr.spec.team}'}", ALL,
        ["name: c, labels: {open: 'yes', team: red}", "name: b, labels: {open: 'yes'}", "name: a, labels: {open: 'yes', team: red}"] => "[a, c]",
    labels_that_match_nothing_give_an_empty_list: "matchLabels: {open: 'yes'}", ALL, ["name: a"] => "[]",
    a_list_keeps_to_its_namespace: "matchLabels: {}, namespace: '${xr.metadata.namespace}'", ALL,
        ["name: a, namespace: own", "name: b, namespace: other"] => "[a]",
    a_name_in_a_namespace_is_found_by_its_labels: "matchName: b, namespace: own, matchLabels: {open: 'yes'}", "lookups.env.metadata.namespace",
        ["name: b, namespace: own, labels: {open: 'yes'}", "name: c, namespace: own, labels: {open: 'yes'}", "name: b, namespace: z, labels: {open: 'yes'}"] => "own",
    an_absent_name_gives_an_absent_object: "matchName: '${xr.spec.?none}', matchLabels: {}", OPTIONAL, ["name: a"] => "none",
    a_name_that_waits_is_not_taken_for_absent: "matchName: '${context.none}', matchLabels: {}", OPTIONAL, [] => "null",
}

#[test]
fn crossplane_1_never_takes_an_object_in_a_namespace_for_absent() {
    let values = read("matchName: a, namespace: own", OPTIONAL, &["name: a, namespace: own"]);
    assert_eq!(values, [Json::Null, "a".into(), "a".into()]);
}

#[test]
fn until_crossplane_answers_even_an_optional_read_waits() {
    let outcome = Case::native(&input("matchName: a", OPTIONAL, "")).run();
    assert_eq!(outcome.keys(), "");
    assert!(outcome.condition("Sequenced").contains("lookup \"env\": Crossplane has not answered"));
}

#[test]
fn a_name_that_would_fail_the_reconcile_is_neither_asked_for_nor_shown() {
    let case = Case::native(&input("matchName: '${context.env}', matchLabels: {}", OF, ""));
    let outcome = case.set(&["context"], json!({"env": "hunter/2"})).run();
    assert_eq!(outcome.0.requirements, None);
    assert!(outcome.condition("Sequenced").contains("must give an object's name"));
    assert!(!outcome.condition("Sequenced").contains("hunter"));
}

#[test]
fn deleting_the_object_holds_its_readers_and_the_members_that_it_gave() {
    let groups =
        format!("groups: [{{name: web, forEach: '${{lookups.env.data}}', template: {{{THING}}}}}]");
    let mut world = world(&input("matchName: a", OF, &groups), &["name: a"]);
    world.converge();
    let before = world.get("app");
    world.cluster.others.clear();
    world.converge();
    assert_eq!(world.keys(), "app web-of");
    assert_eq!(world.get("app"), before);
    assert!(world.condition("Sequenced").contains("there is no ConfigMap \"a\""));
}

fn gated(step: &str, rest: &str, others: &[&str]) -> World {
    let rules = format!("rules: [{{sequence: [{step}, app]}}], {rest}");
    let mut world = world(&input("matchName: a", "1", &rules), others);
    world.converge();
    world
}

#[test]
fn a_step_waits_for_its_look_up_to_exist() {
    let waiting = gated("lookup/env", "", &[]);
    assert_eq!(
        waiting.condition("Sequenced"),
        "Waiting: app waits for lookup/env, which finds nothing"
    );
    assert_eq!(gated("lookup/env", "", &["name: a"]).keys(), "app");
}

#[test]
fn a_step_waits_for_its_look_up_beside_resources_that_are_ready() {
    let db = format!("groups: [{{name: db, template: {{{THING}}}}}]");
    assert_eq!(gated("{match: [group/db, lookup/env]}", &db, &[]).keys(), "db-1");
}

#[test]
fn an_optional_step_passes_over_an_absent_object_but_not_an_unready_one() {
    let step = "{match: [lookup/env], optional: true}";
    let check =
        "readiness: {checks: [{match: [lookup/env], expression: \"object.data.of == 'b'\"}]}";
    assert_eq!(gated(step, check, &[]).keys(), "app");
    assert!(
        gated(step, check, &["name: a"])
            .condition("Sequenced")
            .contains("does not pass its readiness check")
    );
}

#[test]
fn without_look_ups_the_selector_is_a_pattern() {
    let case = Case::native("rules: [{sequence: [lookup/a, b]}]")
        .desired("lookup/a+ b")
        .observed("lookup/a+");
    assert_eq!(case.keys(), "b lookup/a");
}

fn declaring(lookup: &str, rest: &str) -> Case {
    Case::native(&input(lookup, "1", rest))
}

fatal! {
    another_computed_namespace_is_never_read:
        Case::native(&input("matchLabels: {}, namespace: '${xr.metadata.name}'", ALL, "")) => "a computed namespace must be the XR's own",
    a_mistake_that_the_xr_alone_gives_is_fatal_to_its_reader:
        Case::native(&input("matchName: '${xr.spec.nope}', matchLabels: {}", OPTIONAL, "")) => "lookups[0].matchName: cannot evaluate",
    it_needs_a_name_or_labels: declaring("namespace: a", "") => "lookups[0]: give matchName, or matchLabels",
    a_computed_name_needs_labels: declaring("matchName: '${xr.spec.env}'", "") => "lookups[0].matchName: a computed name lets",
    a_computed_label_needs_a_written_one: declaring("matchLabels: {a: '${xr.spec.env}'}", "") => "lookups[0].matchLabels: computed labels alone",
    labels_are_not_computed_as_a_whole: declaring("matchLabels: '${xr.spec}'", "") => "lookups[0].matchLabels: got",
    it_can_not_read_itself: declaring("matchName: '${vars.a}', matchLabels: {}", "variables: {a: '${lookups.env.data.of}'}") => "vars.a needs lookups.env needs vars.a",
    a_step_names_a_known_one: declaring("matchName: a", "rules: [{sequence: [lookup/enw, app]}]") => "no look-up is named \"enw\"; did you mean \"env\"?",
    it_is_no_member: declaring("matchName: a", "preventRemoval: [lookup/env]") => "only a rule's step and a readiness check",
    it_can_not_read_another_through_a_group: declaring("matchName: a}, {name: b, apiVersion: v1, kind: Pod, matchLabels: {}, matchName: '${groups.web[0].metadata.name}'", "groups: [{name: web, forEach: '${lookups.env.data}', template: {apiVersion: v1, kind: Pod}}]") => "lookups[1]: it reads lookups.env",
}

#[test]
fn too_many_look_ups_are_fatal() {
    let lookup = |at: usize| json!({"name": at.to_string(), "apiVersion": "v1", "kind": "Pod", "matchName": "a"});
    let case = Case::native("{}").set(&["input", "lookups"], (0..65).map(lookup).collect());
    assert!(case.fatal().contains("lookups: has 65 entries, over the limit of 64"));
}
