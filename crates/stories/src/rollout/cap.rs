//! How many members may be in flight, and which of them count.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::json;

use super::{ONE_AT_A_TIME, PAUSED, READY, STRICT, db_and_app, plain, staged};
use crate::{
    harness::{Case, World},
    paced::{group, settled, web},
};

#[test]
fn creations_and_updates_go_in_natural_order_within_the_smaller_cap() {
    let mut world = plain(0, "pacing: {maxConcurrent: 5, maxConcurrentPercent: 39}");
    world.set_spec("replicas", 11);
    let expected = ["web-1 web-2 web-3 web-4", "web-5 web-6 web-7 web-8", "web-10 web-11 web-9"];
    assert_eq!(world.batches(), expected);
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), expected);
    assert_eq!(
        world.status()["groups"]["web"],
        yaml("{replicas: 11, allocated: 11, ready: 11, updated: 11, failed: 0}")
    );

    let mut small = plain(2, "pacing: {maxConcurrentPercent: 1}");
    small.set_spec("image", "v2");
    assert_eq!(small.batches(), ["web-1", "web-2"]);
}

#[test]
fn it_paces_what_another_function_composes_and_the_step_waits_for_it() {
    let mut world = World::new(
        "{groups: [{name: g, members: [m-.*], pacing: {maxConcurrent: 1}}], rules: [{sequence: [group/g, after]}]}",
        "{}",
    );
    world.earlier.extend(["m-1", "m-2"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    world.earlier.values_mut().for_each(|body| body["spec"] = json!({"size": 2}));
    world.earlier.insert("after".into(), thing("after"));
    assert_eq!(world.batches(), ["m-1", "m-2", "after"]);
}

#[test]
fn waiting_updates_leave_the_xr_ready_and_the_condition_counts_them() {
    let mut world = plain(4, "pacing: {maxConcurrent: 2}");
    world.set_spec("image", "v2");
    world.reconcile();
    assert!(world.is_ready());
    assert_eq!(
        world.condition("Sequenced"),
        "Waiting: web: 0 of 4 updated, 2 in flight, 0 failed [sent, but not landed yet: web-1, web-2]"
    );
}

#[test]
fn a_member_of_two_paced_groups_needs_a_slot_in_both() {
    let mut world = plain(3, "pacing: {maxConcurrent: 3}");
    world.input["groups"]
        .as_array_mut()
        .unwrap()
        .push(yaml("{name: all, members: [group/web], pacing: {maxConcurrent: 2}}"));
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), ["web-1 web-2", "web-3"]);
}

#[test]
fn a_cap_may_come_from_a_predecessor() {
    let case = Case::native(
        "{groups: [{name: g, members: [b], pacing: {maxConcurrent: '${observed.resources.a.resource.cap}'}}],
          rules: [{sequence: [a, group/g]}]}",
    );
    assert_eq!(case.clone().desired("a b").keys(), "a");
    assert_has(
        &case.desired("a b").observed("a+").run().condition("Sequenced"),
        &["groups[0].pacing.maxConcurrent"],
    );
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
fn a_rollback_reaches_a_failed_member_although_another_is_unready() {
    for settings in ["pacing: {maxConcurrent: 1}", STRICT] {
        let mut world = web(settings);
        world.release("bad");
        world.after(Act::Fail, "web-1");
        world.after(Act::Degrade, "web-4");
        assert_eq!(world.release("v1"), "web-1", "{settings}");
    }
}

#[test]
fn a_fix_to_a_predecessor_gets_past_the_member_that_failed_for_want_of_it() {
    let mut world = db_and_app("[{sequence: [db, app]}]");
    world.input["resources"][1]["resource"]["spec"]["size"] = 2.into();
    world.started();
    world.after(Act::Fail, "app");
    world.input["resources"][0]["resource"]["spec"]["size"] = 2.into();
    assert_eq!(world.started(), "db");
}

#[test]
fn a_member_whose_reconciling_is_paused_is_held_without_a_slot() {
    let mut world = web(ONE_AT_A_TIME);
    world.set_conditions(
        "web-1",
        &format!("[{READY}, {{type: Synced, status: 'False', reason: ReconcilePaused}}]"),
    );
    assert_eq!(world.release("v2"), "web-2");
    assert_has(&world.sequenced(), &["Waiting", "0 failed", "reconciling is paused: web-1"]);
}

#[test]
fn an_unhealthy_member_stops_changes_to_healthy_ones() {
    let mut world = db_and_app("[]");
    world.cluster.act("other", Act::Degrade);
    world.input["resources"][0]["resource"]["spec"]["size"] = 2.into();
    assert_eq!(world.started(), "");
    assert_has(&world.sequenced(), &["Waiting", "in spite of other, run: "]);
    assert_eq!(world.after(Act::Finish, "other"), "db");
}

#[test]
fn two_groups_whose_down_members_wait_for_each_other_go_on_by_a_token() {
    let (a, b) = (group("a", 2, STRICT), group("b", 2, STRICT));
    let mut world = settled(&format!(
        "groups: [{a}, {b}], rules: [{{sequence: [a-1, b-2]}}, {{sequence: [b-1, a-2]}}]"
    ));
    world.cluster.act("a-2", Act::Degrade);
    world.cluster.act("b-2", Act::Degrade);
    assert_eq!(world.release("v2"), "");
    assert_eq!(world.approve(), "a-1");
}

#[test]
fn a_hold_does_not_keep_a_member_paused_that_the_template_resumes() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    let members = ["web-1", "web-2", "web-3", "web-4"];
    world.input["groups"][0]["template"]["metadata"] =
        json!({"annotations": {names::PAUSED: "true"}});
    for key in members {
        assert_eq!(world.started(), key);
        world.set_conditions(key, PAUSED);
    }
    assert_eq!((world.started(), world.state()), (String::new(), "Released".into()));
    world.input["groups"][0]["template"]["metadata"] = json!({});
    for key in members {
        assert_eq!((world.started(), world.started()), (key.into(), String::new()));
        world.cluster.act(key, Act::Finish);
    }
}

#[test]
fn a_member_that_the_template_pauses_is_no_canary() {
    let mut world = staged("[{count: 1, soak: 10m}]");
    world.input["groups"][0]["template"]["metadata"] =
        json!({"annotations": {names::PAUSED: "${string(index == 1)}"}});
    assert_eq!(world.release("v2"), "web-1");
    world.set_conditions("web-1", PAUSED);
    assert_eq!((world.started(), world.wait(601)), ("web-2".into(), String::new()));
}

#[test]
fn members_that_were_deleted_in_flight_come_back_within_the_cap() {
    let mut world = web(ONE_AT_A_TIME);
    assert_eq!(world.release("v2"), "web-1");
    world.edit("web-1", &["metadata", "deletionTimestamp"], &json!("2026-01-01T00:00:00Z"));
    assert_eq!(world.started(), "web-2");
    world.cluster.remove("web-1");
    assert_eq!(world.started(), "");
    assert_eq!(world.after(Act::Finish, "web-2"), "web-1");
}
