//! What a failing or unready resource holds back, whatever an earlier step has marked.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{thing, yaml};
use rollout_wire::proto::Ready;
use serde_json::{Value as Json, json};

use crate::{
    harness::{Case, World},
    paced::{group, settled, web},
};

const RULE: &str = "rules: [{sequence: [a, b]}]";

#[test]
fn a_check_beats_an_earlier_steps_ready() {
    let input = format!(
        "{{{RULE}, readiness: {{checks: [{{match: [a], expression: object.status.nodeCount >= 3}}]}}}}"
    );
    for (nodes, keys, ready) in [(1, "a", Ready::False), (3, "a b", Ready::True)] {
        let mut live = thing("a");
        live["status"] = json!({"nodeCount": nodes});
        let outcome = Case::native(&input).desired("a+ b").live("a", live).run();
        assert_eq!((&*outcome.keys(), outcome.ready("a")), (keys, ready));
    }
}

fn wrapping_a_job(condition: &str) -> Json {
    let job = |status: Json| json!({"apiVersion": "batch/v1", "kind": "Job", "status": status});
    json!({"apiVersion": "kubernetes.crossplane.io/v1alpha2", "kind": "Object",
        "spec": {"forProvider": {"manifest": job(Json::Null)}},
        "status": {"conditions": [{"type": "Ready", "status": "True"}],
            "atProvider": {"manifest": job(json!({"conditions": [{"type": condition, "status": "True"}]}))}}})
}

#[test]
fn an_object_is_ready_only_if_its_manifest_is() {
    for (condition, keys) in [("Failed", "a"), ("Suspended", "a"), ("Complete", "a b")] {
        for desired in ["a b", "a+ b"] {
            let live = wrapping_a_job(condition);
            let mut wanted = live.clone();
            wanted["status"].take();
            let case = Case::native(RULE).desired(desired).wants("a", wanted).live("a", live);
            assert_eq!(case.keys(), keys, "{condition} {desired}");
        }
    }
}

#[test]
fn a_ready_resource_that_reports_a_failure_releases_no_creation_and_leaves_the_xr_ready() {
    let mut live = thing("a");
    live["status"] = yaml(
        "conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', reason: ReconcileError, message: hunter2}]",
    );
    for switch in ["true", "false"] {
        let input = format!("{{orderUpdates: {switch}, {RULE}}}");
        let outcome = Case::native(&input).desired("a+ b").live("a", live.clone()).run();
        assert_eq!((&*outcome.keys(), outcome.ready("a")), ("a", Ready::True));
        assert_eq!(
            outcome.condition("ResourcesHealthy"),
            "Failing: failing: a (Synced=False: ReconcileError)"
        );
    }
}

#[test]
fn resources_healthy_follows_a_resource_that_nothing_waits_for() {
    let mut world = settled(&format!("groups: [{}]", group("web", 2, "")));
    world.release("v2");
    world.after(Act::Fail, "web-2");
    assert!(world.condition(names::RESOURCES_HEALTHY).starts_with("Failing: failing: web-2 ("));
    world.release("v3");
    world.converge();
    assert_eq!(
        world.condition(names::RESOURCES_HEALTHY),
        "NoFailures: no resource reports a failure"
    );
}

#[test]
fn a_member_that_is_an_xr_fails_by_its_resources() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    assert_eq!(world.release("v2"), "web-1");
    world.cluster.act("web-1", Act::Finish);
    world.set_conditions(
        "web-1",
        "[{type: Ready, status: 'True'}, {type: ResourcesHealthy, status: 'False'}]",
    );
    assert_eq!((world.started(), world.state()), (String::new(), "Paused".into()));
}

#[test]
fn a_later_steps_check_decides_on_an_object_and_an_inputs_own_condition_stands() {
    let own = "composite: {conditions: [{type: ResourcesHealthy, when: 'false', reason: Mine}]}";
    let mut world =
        World::new(own, "{}").then("readiness: {checks: [{match: [a], expression: 'true'}]}");
    let mut object = wrapping_a_job("Suspended");
    object["status"].take();
    world.earlier.insert("a".into(), object);
    world.reconcile();
    world.reconcile();
    assert!(world.is_ready());
    assert!(world.cluster.xr.condition(names::RESOURCES_HEALTHY).unwrap().is_false());
}

#[test]
fn a_wrapped_release_that_has_failed_is_a_failure() {
    let release = "{apiVersion: helm.crossplane.io/v1beta1, kind: Release, status: {atProvider: {state: failed}}}";
    let object = "apiVersion: kubernetes.crossplane.io/v1alpha2, kind: Object";
    let live = rollout_testkit::yaml(&format!(
        "{{{object}, status: {{atProvider: {{manifest: {release}}}}}}}"
    ));
    assert_eq!(rollout_core::kube::reports::Reports::read(&(&live).into()).failures.len(), 1);
}
