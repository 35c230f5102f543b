//! Whatever happens to a canary, nothing gets past its soak and its approval.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use super::{
    paced::{group, settled, web},
    stages::{NONE, awaiting, last_gate, staged},
};

const GATE: &str = "{count: 1, soak: 10m, approval: true}";

#[test]
fn a_fix_for_a_canary_that_is_down_is_tried_like_any_change() {
    let mut world = last_gate(GATE);
    world.after(Act::Degrade, "canary-1");
    world.set_spec("image", "v3");
    assert_eq!(world.roll(), ["canary-1"]);
    assert_has(&world.sequenced(), &["soaking"]);
    assert_eq!(world.wait(601), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_canary_that_is_deleted_is_tried_again() {
    let mut world = last_gate(GATE);
    world.cluster.now += 500;
    world.cluster.remove("canary-1");
    assert_eq!(world.roll(), ["canary-1"]);
    assert_eq!(world.wait(500), "");
    assert_has(&world.sequenced(), &["soaking"]);
    assert_eq!(world.wait(101), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_member_that_is_made_again_does_not_turn_a_finished_change_into_one_to_roll_back() {
    let mut world = awaiting();
    world.approve();
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    world.set_spec("image", "v1");
    world.cluster.remove("web-1");
    assert_eq!(world.roll(), ["web-1", "web-2"]);
    assert_has(&world.sequenced(), &["approv"]);
}

#[test]
fn deleting_a_failed_canary_costs_no_healthy_member() {
    let mut world = staged(&format!("[{GATE}]"));
    world.release("bad");
    world.after(Act::Fail, "web-1");
    world.cluster.remove("web-1");
    assert_eq!(world.started(), "web-1");
    assert_eq!(world.started(), "");
    assert_eq!(world.after(Act::Fail, "web-1"), "");
    assert_has(&world.sequenced(), &["Paused"]);
    assert_eq!(world.after(Act::Finish, "web-1"), "web-2");
}

#[test]
fn undoing_one_member_leaves_another_on_trial() {
    let canary = group("canary", 2, "pacing: {stages: [{percent: 100, approval: true}]}");
    let mut world = settled(&format!(
        "groups: [{canary}, {}], rules: [{{sequence: [group/canary, group/prod]}}]",
        group("prod", 1, "pacing: {}")
    ));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["canary-1 canary-2"]);
    world.input["groups"][0]["template"]["spec"]["forProvider"]["image"] =
        "${index == 2 ? 'v1' : xr.spec.image}".into();
    assert_eq!(world.roll(), ["canary-2"]);
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_change_that_a_canary_causes_waits_for_that_canarys_gate() {
    let db = "{name: db, resource: {apiVersion: x/v1, kind: Db, spec: {forProvider: {image: '${xr.spec.image}'}}}}";
    let app = "{name: app, replicas: 2, template: {apiVersion: x/v1, kind: App,
        spec: {db: '${observed.resources.db.resource.status.atProvider.image}'}}}";
    let all = "{name: all, members: [db, app-.*], pacing: {stages: [{count: 1, soak: 10m}]}}";
    let mut world =
        settled(&format!("orderUpdates: true, resources: [{db}], groups: [{app}, {all}]"));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["db"]);
    assert_eq!(world.wait(601), "app-1");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.wait(601), "app-2");
}

#[test]
fn a_rollback_of_a_later_group_waits_for_no_gate() {
    for act in [Act::Degrade, Act::Start] {
        let mut world = last_gate(GATE);
        world.wait(601);
        assert_eq!(world.approve(), "prod-1");
        world.after(act, "prod-1");
        assert_eq!(world.release("v1"), "canary-1");
        assert_eq!(world.after(Act::Finish, "canary-1"), "prod-1");
    }
}

#[test]
fn a_member_that_still_serves_keeps_to_the_stages() {
    let mut world = awaiting();
    assert_eq!(world.after(Act::LoseStamp, "web-3"), "");
    world.cluster.restore("web-4");
    assert_eq!(world.started(), "");
    world.cluster.act("web-4", Act::Finish);
    assert_eq!(world.approve(), "web-3", "its failure does not keep its own cure out");
}

#[test]
fn dropping_a_stage_that_is_over_skips_no_gate() {
    let mut world = staged("[{count: 1}, {count: 2, approval: true}, {count: 3}]");
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1", "web-2"]);
    world.input["groups"][0]["pacing"]["stages"] = yaml("[{count: 2, approval: true}, {count: 3}]");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.approve(), "web-3");
}

#[test]
fn a_soak_starts_again_when_a_member_turns_ready_again() {
    let mut world = last_gate("{count: 1, soak: 10m}");
    world.after(Act::Degrade, "canary-1");
    assert_eq!(world.wait(3600), "");
    assert_eq!(world.after(Act::Finish, "canary-1"), "");
    assert_eq!(world.wait(601), "prod-1");
}

#[test]
fn an_approval_takes_none_back_from_another_group() {
    let pacing = json!({"stages": [{"count": 1, "approval": true}]});
    let mut world = staged(&pacing["stages"].to_string());
    let all = json!({"name": "all", "members": ["web-.*"], "pacing": pacing});
    world.input["groups"].as_array_mut().unwrap().push(all);
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    assert_eq!(world.approve(), "");
    assert_eq!(world.approve(), "web-2 web-3 web-4");
}

#[test]
fn a_canary_that_turns_unready_in_its_soak_fails_at_its_deadline() {
    let mut world = web("pacing: {deadline: 5m, stages: [{count: 1, soak: 1h}]}, errorBudget: {}");
    world.set_spec("image", "v2");
    world.roll();
    world.cluster.now += 1000;
    world.after(Act::Degrade, "web-1");
    world.wait(299);
    assert_has(&world.sequenced(), &["Waiting", "1 in flight"]);
    world.wait(1);
    assert_has(&world.sequenced(), &["Paused", "past its deadline"]);
}

#[test]
fn a_member_that_copies_the_xrs_annotations_can_be_approved() {
    let mut world = awaiting();
    world.input["groups"][0]["template"]["metadata"] =
        json!({"annotations": "${xr.metadata.?annotations.orValue({})}"});
    assert_eq!(world.approve(), "web-2 web-3 web-4");
    assert!(world.get("web-1")["metadata"]["annotations"][names::APPROVE].is_string());
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_member_that_a_restore_has_left_without_reports_keeps_to_the_stages() {
    let mut world = awaiting();
    world.edit("web-2", &["status"], &json!({}));
    assert_eq!(world.started(), "");
}

#[test]
fn a_member_that_is_catching_up_takes_a_slot() {
    let template = "{apiVersion: apps/v1, kind: Deployment, spec: {image: '${xr.spec.image}'}}";
    let mut world = settled(&format!(
        "groups: [{{name: web, replicas: 2, template: {template}, pacing: {{maxConcurrent: 1}}}}]"
    ));
    world.cluster.update_as("autoscaler", "web-2", &["spec", "replicas"], &json!(2));
    assert_eq!(world.release("v2"), "web-2");
}

#[test]
fn renaming_a_group_keeps_its_gate() {
    for (count, rest) in [(1, "canary-2"), (2, "prod-1")] {
        let paced = format!(
            "{{name: first, members: [canary-.*], pacing: {{stages: [{{count: {count}, approval: true}}]}}}}"
        );
        let (canary, prod) = (group("canary", 2, ""), group("prod", 1, "pacing: {}"));
        let mut world = settled(&format!(
            "groups: [{canary}, {prod}, {paced}], rules: [{{sequence: [canary-.*, prod-.*]}}]"
        ));
        world.set_spec("image", "v2");
        world.roll();
        world.input["groups"][2]["name"] = "renamed".into();
        assert_eq!(world.roll(), NONE);
        assert_eq!(world.approve(), rest);
        world.roll();
        assert_eq!(world.sequenced(), "Released: nothing waits");
    }
}

#[test]
fn an_approval_that_is_copied_into_a_spec_gets_a_warning() {
    let mut world = awaiting();
    world.input["groups"][0]["template"]["spec"]["notes"] =
        "${xr.metadata.?annotations.orValue({})}".into();
    world.roll();
    world.approve();
    assert_has(&world.condition("Configured"), &["web-1", "each approval is a new change"]);
}
