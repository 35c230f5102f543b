//! A failure stops a rollout until a recovery, another target or a token.

use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use rollout_wire::Document;
use serde_json::json;

use super::{FAILED, GATE, ONE_AT_A_TIME, PAUSED, failed_canary, plain, staged};
use crate::{
    harness::World,
    paced::{group, web},
};

#[test]
fn a_rollout_pauses_over_its_budget_and_a_rollback_resumes_it() {
    let mut world = plain(
        10,
        "pacing: {maxConcurrent: 1}, errorBudget: {allowedCount: 1, allowedPercentage: 25}",
    );
    world.set_spec("image", "bad");
    for key in ["web-1", "web-2", "web-3"] {
        assert_eq!(world.started(), key);
        world.set_conditions(key, FAILED);
    }
    assert_eq!(world.started(), "");
    assert_has(
        &world.condition("Sequenced"),
        &["Paused: web: 0 of 10 updated, 0 in flight, 3 failed"],
    );

    world.set_spec("image", "v1");
    let mut rolled_back = Vec::new();
    for _ in 0..4 {
        let key = world.started();
        world.cluster.settle(&key).unwrap();
        rolled_back.push(key);
    }
    assert_eq!(rolled_back, ["web-1", "web-2", "web-3", ""]);
    assert_eq!(world.condition("Sequenced"), "Released: nothing waits");
}

#[test]
fn a_failure_within_the_budget_lets_the_next_stage_start() {
    let mut world = web("pacing: {stages: [{count: 2}]}, errorBudget: {allowedCount: 1}");
    world.release("v2");
    assert_eq!(world.after(Act::Fail, "web-1"), "");
    assert_eq!(world.after(Act::Finish, "web-2"), "web-3 web-4");
}

#[test]
fn late_initialization_does_not_lift_a_pause() {
    let mut world = web("pacing: {maxConcurrent: 3}, errorBudget: {}");
    world.release("bad");
    world.after(Act::Fail, "web-1");
    world.after(Act::Finish, "web-2 web-3");
    world.cluster.late_initialize("web-1", &["spec", "forProvider", "zone"], &json!("a"));
    assert_eq!(world.started(), "");
    assert_has(&world.sequenced(), &["Paused"]);
}

#[test]
fn a_retry_or_a_lost_stamp_does_not_lift_a_pause() {
    let mut world = web("pacing: {maxConcurrent: 2}, errorBudget: {}");
    world.release("bad");
    world.after(Act::Fail, "web-1");
    world.after(Act::Finish, "web-2");
    for act in [Act::Start, Act::Fail, Act::LoseStamp, Act::Start] {
        assert_eq!(world.after(act, "web-1"), "");
        assert_has(&world.sequenced(), &["Paused"]);
    }
    assert_eq!(world.after(Act::Finish, "web-1"), "web-3 web-4");
}

#[test]
fn a_failure_from_before_the_revision_keeps_the_member_in_flight_until_it_is_reported_anew() {
    let mut world = web(ONE_AT_A_TIME);
    world.release("bad");
    world.after(Act::Fail, "web-1");
    assert_eq!(world.release("v3"), "web-1");
    assert_eq!(world.after(Act::Start, "web-1"), "");
    assert_has(&world.sequenced(), &["Waiting", "1 in flight, 0 failed"]);
    world.after(Act::Fail, "web-1");
    assert_has(&world.sequenced(), &["Paused", "1 failed"]);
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
fn a_member_in_flight_past_its_deadline_has_failed_until_it_settles() {
    let mut world = web("pacing: {maxConcurrent: 1, deadline: 30m}, errorBudget: {}");
    world.release("v2");
    world.after(Act::Start, "web-1");
    world.wait(1799);
    assert_has(&world.sequenced(), &["Waiting"]);
    world.wait(1);
    let late = "web-1 (past its deadline, and still shows the old status.atProvider.image)";
    assert_has(&world.sequenced(), &["Paused", late]);
    assert_eq!(world.after(Act::Finish, "web-1"), "web-2");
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
    assert_eq!((world.roll(), world.state()), (vec![], "Soaking".into()));
}

#[test]
fn pausing_or_dropping_a_failed_canary_clears_nothing() {
    let pause: fn(&mut World) = |world| world.set_conditions("web-1", PAUSED);
    let drop: fn(&mut World) = |world| world.input["groups"][0]["namePattern"] = "other-{0}".into();
    for edit in [pause, drop] {
        let mut world = failed_canary();
        edit(&mut world);
        assert_eq!((world.wait(3600), world.state()), (String::new(), "Paused".into()));
        assert_eq!(world.approve().split(' ').count(), 1);
        assert_eq!(world.state(), "Waiting");
    }
}

#[test]
fn a_failed_canary_passes_no_stage_whatever_the_budget() {
    let mut world = web("pacing: {stages: [{count: 1}]}, errorBudget: {allowedPercentage: 75}");
    world.release("bad");
    assert_eq!((world.after(Act::Fail, "web-1"), world.state()), (String::new(), "Paused".into()));
    assert_eq!(world.approve(), "web-2");
}

#[test]
fn failed_when_adds_to_the_built_in_tests() {
    for (conditions, crashes) in [(FAILED, 0), ("[{type: Ready, status: 'True'}]", 3)] {
        let mut world = web("pacing: {maxConcurrent: 1}, failedWhen: object.status.crashes > 2");
        world.release("bad");
        world.set_conditions("web-1", conditions);
        world.edit("web-1", &["status", "crashes"], &json!(crashes));
        assert_eq!((world.started(), world.state()), (String::new(), "Paused".into()));
    }
}

#[test]
fn a_failed_when_that_cannot_be_computed_moves_nothing() {
    let metric = |data: &str| {
        vec![Document::from(&yaml(&format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: m}}, data: {data}}}"
        )))]
    };
    let web = group("web", 2, "pacing: {stages: [{count: 1}]}");
    for broken in [Vec::new(), metric("{}")] {
        let lookups = "[{name: m, apiVersion: v1, kind: ConfigMap, matchName: m}]";
        let mut world = World::new(
            &format!("{{statusField: rollout, lookups: {lookups}, groups: [{web}]}}"),
            "image: v1",
        );
        world.input["groups"][0]["failedWhen"] =
            "lookups.m.data.errors == object.spec.forProvider.image && !has(object.status.fine)"
                .into();
        world.cluster.others = metric("{errors: bad}");
        world.roll();
        world.set_spec("image", "bad");
        assert_eq!((world.roll(), world.state()), (vec!["web-1".into()], "Paused".into()));
        world.cluster.others = broken;
        assert_eq!((world.roll(), world.state()), (vec![], "Paused".into()));
        assert_has(&world.condition("Configured"), &["failedWhen", "not healthy"]);
    }
}

#[test]
fn a_refused_write_fails_at_its_deadline_and_the_others_go_on_within_the_budget() {
    let mut world = web("pacing: {maxConcurrent: 1, deadline: 5s}, errorBudget: {allowedCount: 1}");
    world.cluster.refusing.insert("web-1".into());
    assert_eq!(
        (world.release("v2"), world.wait(4), world.wait(1)),
        (String::new(), String::new(), "web-2".into())
    );
    assert_eq!(world.roll(), ["web-3", "web-4"]);
    assert_has(&world.sequenced(), &["Released"]);
    world.cluster.now += 3600;
    assert!(world.reconcile().changed_nothing());
    world.cluster.refusing.clear();
    assert_eq!(world.roll(), ["web-1"]);
}

#[test]
fn the_deadline_is_an_hour_by_default() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    world.release("v2");
    world.wait(3599);
    assert_eq!(world.state(), "Waiting");
    world.wait(1);
    assert_eq!(world.state(), "Paused");
}

#[test]
fn a_failed_canary_holds_the_next_group_even_if_its_own_is_scaled_to_zero() {
    let mut world = super::last_gate("{count: 1, approval: true}");
    world.after(Act::Fail, "canary-1");
    world.input["groups"][0]["replicas"] = json!(0);
    assert_eq!((world.roll(), world.roll(), world.state()), (vec![], vec![], "Paused".into()));
    assert_eq!(world.approve(), "prod-1");
}
