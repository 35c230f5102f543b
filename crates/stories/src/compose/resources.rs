use rollout_testkit::assert_has;
use serde_json::json;

use crate::harness::{Case, World, join};

const STACK: &str = "
resources:
- {name: db, resource: {apiVersion: x/v1, kind: Db}}
- {name: proxy, resource: {apiVersion: x/v1, kind: Proxy}}
- name: app
  resource: {apiVersion: x/v1, kind: App, spec: {size: 1, host: '${observed.resources.db.resource.status.host}'}}
rules: [{sequence: [db, proxy]}, {sequence: [proxy, app]}]
";

fn running_stack() -> World {
    let mut world = World::new(STACK, "{}");
    assert_eq!(join(&world.reconcile().created), "db");
    world.edit("db", &["status", "host"], &json!("10.0.0.1"));
    world.converge();
    world
}

#[test]
fn a_condition_decides_whether_a_resource_is_composed() {
    let case = Case::native(
        "resources: [{name: a, condition: xr.spec.wanted, resource: {apiVersion: v1, kind: Pod}}]",
    );
    assert_eq!(case.clone().xr("spec", "wanted: true").keys(), "a");
    assert_eq!(case.clone().xr("spec", "wanted: false").keys(), "");
    assert_has(&case.observed("a").fatal(), &["resources[0].condition", r#""wanted""#]);
}

#[test]
fn a_key_or_a_name_that_is_taken_is_fatal() {
    let pod = "resource: {apiVersion: v1, kind: Pod, metadata: {name: p}}";
    assert_has(
        &Case::native(&format!("resources: [{{name: a, {pod}}}]")).desired("a").fatal(),
        &["resources[0]", "an earlier step"],
    );
    assert_has(
        &Case::native(&format!("resources: [{{name: a, {pod}}}, {{name: b, {pod}}}]")).fatal(),
        &["metadata.name"],
    );
}

#[test]
fn a_body_from_an_expression_must_be_a_resource() {
    let case = Case::native("resources: [{name: a, resource: '${xr.spec.?body}'}]");
    assert_eq!(case.clone().xr("spec", "body: {apiVersion: v1, kind: Pod}").keys(), "a");
    assert_has(&case.observed("a").fatal(), &["resources[0]", "apiVersion and kind"]);
}

#[test]
fn a_resource_reads_its_predecessors_status() {
    assert_eq!(running_stack().get("app")["spec"]["host"], "10.0.0.1");
}

#[test]
fn a_mistake_is_fatal_once_the_resources_turn_has_come() {
    let case = Case::native(&STACK.replace("size: 1", "size: '${xr.spec.sise}'"));
    assert_eq!(case.keys(), "db");
    assert_has(
        &case.observed("db+ proxy+").fatal(),
        &["resources[2].resource.spec.size", r#"no such field "sise""#],
    );
}

#[test]
fn a_deleted_predecessor_comes_back_while_its_dependents_stay_as_they_are() {
    let mut world = running_stack();
    let before = world.get("app");
    world.cluster.remove("db");
    let round = world.reconcile();
    assert_eq!(
        (join(&round.created), round.updated.len(), round.deleted.len()),
        ("db".into(), 0, 0)
    );
    assert_eq!(world.get("app")["spec"], before["spec"]);
    assert_has(&world.condition("Sequenced"), &["app waits for db"]);

    world.edit("db", &["status", "host"], &json!("10.0.0.2"));
    world.converge();
    assert_eq!(world.get("app")["spec"], json!({"size": 1, "host": "10.0.0.2"}));
}

#[test]
fn an_undecided_resource_is_incomplete() {
    let case = Case::native(
        "{resources: [{name: b, condition: observed.resources.a.resource.status.wanted, resource: {apiVersion: v1, kind: Pod}}],
          rules: [{sequence: [a, b]}, {sequence: [{match: [b], optional: true}, c]}]}",
    );
    assert_eq!(case.desired("a c").keys(), "a");
}
