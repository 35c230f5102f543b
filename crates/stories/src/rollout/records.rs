//! What members remember of their last write.

use rollout_core::{kube::names, render::revision};
use rollout_simulate::Act;
use rollout_testkit::{assert_has, shuffled_wire, thing, yaml};
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use crate::{
    harness::{Case, World, join},
    paced::{settled, web},
};

const RECORD: [&str; 3] = ["metadata", "annotations", names::RECORD];
const PROGRESS: [&str; 3] = ["metadata", "labels", names::PROGRESS];

fn mark(world: &World, key: &str, path: [&str; 3]) -> Json {
    world.get(key)[path[0]][path[1]][path[2]].take()
}

#[test]
fn revisions_are_frozen() {
    for frozen in
        yaml(include_str!("../../../../tests/fixtures/revisions-v1.yaml")).as_array().unwrap()
    {
        for seed in 0..4 {
            let body = Document::from_wire(shuffled_wire(&frozen["body"], seed));
            assert_eq!(*revision::of(&body).unwrap(), frozen["revision"]);
        }
        let case = Case::native("groups: [{name: g, members: [a], pacing: {}}]")
            .wants("a", frozen["body"].clone());
        assert_eq!(
            case.run().body("a")["metadata"]["annotations"][names::REVISION],
            frozen["revision"]
        );
    }
}

#[test]
fn the_label_of_a_step_is_frozen() {
    let frozen = yaml(include_str!("../../../../tests/fixtures/records-v1.yaml"));
    let case = Case::native(
        "{enableDeletionSequencing: true, conditionPrefix: Db, rules: [{sequence: [a, b]}]}",
    );
    let usage = case.desired("a b").observed("a b").run().body("b-a-usage");
    assert_eq!(usage["metadata"]["labels"][names::STEP], frozen["step"]);
}

#[test]
fn recording_leaves_a_deployments_generation_alone() {
    let template = "{apiVersion: apps/v1, kind: Deployment, spec: {image: '${xr.spec.image}'}}";
    let mut world =
        settled(&format!("groups: [{{name: web, template: {template}, pacing: {{}}}}]"));
    world.release("v2");
    world.after(Act::Start, "web-1");
    world.roll();
    world.reconcile();
    assert_eq!(
        (world.get("web-1")["metadata"]["generation"].take(), world.is_ready()),
        (json!(2), true)
    );
}

#[test]
fn a_restore_lowers_the_generation_and_the_rollout_goes_on() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    world.release("v2");
    world.after(Act::Start, "web-1");
    world.cluster.restore("web-1");
    assert_eq!(world.roll(), ["web-2", "web-3", "web-4"]);
}

#[test]
fn a_corrupt_or_newer_mark_is_fatal_and_says_the_way_out() {
    for (path, value, why) in [
        (RECORD, "{", "corrupt"),
        (RECORD, r#"{"v":2}"#, "newer release"),
        (PROGRESS, "v1.0.x", "corrupt"),
        (PROGRESS, "v2.other", "newer release"),
    ] {
        let mut world = web("pacing: {}");
        world.cluster.update_as("kubectl", "web-2", &path, &value.into());
        assert_has(&world.try_reconcile().err().unwrap(), &["web-2", path[2], why, "remove it"]);
        world.cluster.update_as("kubectl", "web-2", &path, &Json::Null);
        assert_eq!(world.started(), "");
    }
}

#[test]
fn marks_that_a_body_has_copied_count_for_nothing() {
    let case = Case::native("groups: [{name: g, members: [a], pacing: {}}]");
    let mut copied = thing("a");
    copied["metadata"]["annotations"] = json!({names::RECORD: "{}", names::REVISION: "0"});
    copied["metadata"]["labels"] = json!({names::PROGRESS: "v1.0.1.1.1.1"});
    assert_eq!(case.clone().wants("a", copied).run(), case.wants("a", thing("a")).run());
}

#[test]
fn no_value_of_a_spec_is_stored() {
    let mut world = web("pacing: {}");
    for image in ["first-secret", "second-secret"] {
        world.release(image);
        world.roll();
    }
    let record = mark(&world, "web-1", RECORD).to_string();
    assert!(record.contains("image") && !record.contains("secret"), "{record}");
}

#[test]
fn a_member_is_written_twice_in_a_rollout_and_nothing_at_rest() {
    for pacing in
        ["{maxConcurrent: 2}", "{stages: [{count: 1, soak: 1m}, {percent: 100, soak: 1m}]}"]
    {
        let mut world = web(&format!("pacing: {pacing}"));
        world.set_spec("image", "v2");
        let mut written = Vec::new();
        for round in 0..40 {
            world.cluster.now += 10;
            written.extend(world.reconcile().updated);
            for key in ["web-1", "web-2", "web-3", "web-4"] {
                world.cluster.act(key, if round % 3 == 2 { Act::Finish } else { Act::Start });
            }
        }
        written.sort();
        assert_eq!(join(&written), "web-1 web-1 web-2 web-2 web-3 web-3 web-4 web-4");
        world.cluster.now += 86_400;
        assert!(world.state() == "Released" && world.reconcile().changed_nothing());
    }
}
