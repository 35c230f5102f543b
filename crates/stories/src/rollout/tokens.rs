//! Every stop prints a token, which lets through just what it names.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use super::{NONE, awaiting, failed_canary, staged};
use crate::{
    harness::World,
    paced::{VM, settled, web},
};

#[test]
fn an_approval_needs_the_token_from_the_command() {
    let mut world = awaiting();
    world.cluster.xr.set(&["metadata", "namespace"], "shop").unwrap();
    world.reconcile();
    let command = format!(
        "kubectl annotate xr.example.org shop -n shop {}={} --overwrite",
        names::APPROVE,
        world.token()
    );
    assert_has(&world.sequenced(), &["AwaitingApproval: ", &command]);
    world.annotate(names::APPROVE, &format!("other-1-0123456789, {}", world.token()));
    assert_eq!(world.started(), "web-2 web-3 web-4");
    assert_eq!(world.condition("Configured"), "Valid: there are no warnings");
}

#[test]
fn a_bad_token_is_named_and_changes_nothing() {
    let mut world = awaiting();
    world.annotate(names::APPROVE, "true");
    assert_eq!(world.started(), "");
    assert_has(&world.condition("Configured"), &[names::APPROVE, "no token"]);
    assert_has(&world.sequenced(), &["AwaitingApproval", "has no token for it"]);
}

#[test]
fn a_token_approves_no_other_stage() {
    let mut world = staged("[{count: 1, approval: true}, {count: 2, approval: true}]");
    world.set_spec("image", "v2");
    world.roll();
    assert_eq!(world.approve(), "web-2");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.approve(), "web-3 web-4");
}

#[test]
fn a_token_approves_no_other_change_nor_the_same_one_again() {
    for images in [&["v3"][..], &["v1", "v2"]] {
        let mut world = awaiting();
        world.annotate(names::APPROVE, &world.token());
        for image in images {
            world.set_spec("image", *image);
            assert_eq!(world.roll(), ["web-1"], "{images:?}");
        }
        assert_has(&world.sequenced(), &["AwaitingApproval"]);
    }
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
fn a_member_that_copies_the_xrs_annotations_can_be_approved() {
    let mut world = awaiting();
    world.input["groups"][0]["template"]["metadata"] =
        json!({"annotations": "${xr.metadata.?annotations.orValue({})}"});
    assert_eq!(world.approve(), "web-2 web-3 web-4");
    assert!(world.get("web-1")["metadata"]["annotations"][names::APPROVE].is_null());
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_member_that_copies_them_into_its_spec_can_be_approved_too() {
    let mut world = awaiting();
    world.input["groups"][0]["template"]["spec"]["notes"] =
        "${xr.metadata.?annotations.orValue({})}".into();
    world.roll();
    assert_eq!(world.approve(), "web-2 web-3 web-4");
    assert_eq!(world.get("web-2")["spec"]["notes"], json!({}));
}

#[test]
fn deleting_an_approved_stage_does_not_move_its_token_to_the_next() {
    let mut world = staged("[{count: 1, approval: true}, {count: 2, approval: true}]");
    world.set_spec("image", "v2");
    world.roll();
    assert_eq!(world.approve(), "web-2");
    world.input["groups"][0]["pacing"]["stages"] = yaml("[{count: 2, approval: true}]");
    assert_eq!((world.roll(), world.state()), (vec![], "AwaitingApproval".into()));
}

#[test]
fn the_status_has_the_state_the_stage_and_the_token() {
    let world = awaiting();
    let expected = json!([1, world.token()]);
    for status in [&world.status(), &world.status()["groups"]["web"]] {
        assert_eq!(json!([status["stage"], status["token"]]), expected);
    }
    assert_eq!(world.state(), "AwaitingApproval");
}

#[test]
fn the_emergency_token_skips_every_gate_and_keeps_the_cap_and_the_budget() {
    let mut world = web(
        "pacing: {maxConcurrent: 1, stages: [{count: 1, soak: 1h}, {count: 2, approval: true}]}",
    );
    world.set_spec("image", "v2");
    world.roll();
    assert!(world.status()["token"].is_null());
    assert_eq!(
        (world.approve(), world.after(Act::Finish, "web-2")),
        ("web-2".into(), "web-3".into())
    );
    assert_eq!((world.after(Act::Fail, "web-3"), world.state()), (String::new(), "Paused".into()));
    world.set_spec("image", "v3");
    assert_eq!(world.started(), "web-3");
    assert_eq!((world.roll(), world.state()), (vec![], "Soaking".into()));
}

#[test]
fn an_accepted_canary_gives_its_room_to_the_next_and_no_more() {
    let mut world = failed_canary();
    assert_eq!(world.approve(), "web-2");
    assert_eq!((world.after(Act::Fail, "web-2"), world.state()), (String::new(), "Paused".into()));
    world.after(Act::Finish, "web-2");
    world.wait(601);
    assert_eq!(world.approve(), "web-3 web-4");
    world.after(Act::Finish, "web-3 web-4");
    assert_eq!(world.state(), "Released");
}

#[test]
fn an_ordered_resource_that_fails_or_is_late_pauses_what_follows_until_a_token() {
    let fail: fn(&mut World) = |world| drop(world.after(Act::Fail, "db"));
    let linger: fn(&mut World) = |world| drop(world.wait(3600));
    for (is_refused, mishap) in [(false, fail), (false, linger), (true, linger)] {
        let mut world = settled(&format!(
            "orderUpdates: true, resources: [{{name: db, resource: {VM}}}, {{name: app, resource: {VM}}}], rules: [{{sequence: [db, app]}}]"
        ));
        world.cluster.refusing.extend(is_refused.then(|| "db".into()));
        world.release("v2");
        world.started();
        assert_eq!(
            (world.cluster.get(names::LEDGER).is_some(), world.state()),
            (is_refused, "Waiting".into())
        );
        mishap(&mut world);
        assert_eq!((world.state(), world.approve()), ("Paused".into(), "app".into()));
        world.cluster.refusing.clear();
        world.roll();
        assert!(world.cluster.get(names::LEDGER).is_none());
    }
}

#[test]
fn an_acceptance_ends_although_another_step_paces_too() {
    let mut world = failed_canary()
        .then("{conditionPrefix: Later, groups: [{name: db, members: [db], pacing: {}}]}");
    assert_eq!(world.approve(), "web-2");
    world.set_spec("image", "v1");
    world.roll();
    assert_eq!(world.release("bad"), "web-1");
    assert_eq!((world.after(Act::Fail, "web-1"), world.state()), (String::new(), "Paused".into()));
}

#[test]
fn a_token_accepts_one_failure_and_not_the_next() {
    let mut world = failed_canary();
    world.approve();
    world.roll();
    world.wait(5);
    world.after(Act::Fail, "web-1");
    world.started();
    assert_eq!(world.state(), "Paused");
}

#[test]
fn a_member_that_waits_at_a_gate_of_its_own_can_be_passed() {
    let mut world = web(super::ONE_AT_A_TIME);
    assert_eq!(world.release("v2"), "web-1");
    world.set_conditions(
        "web-1",
        &format!("[{}, {{type: Sequenced, status: 'False', reason: Suspended}}]", super::READY),
    );
    assert_eq!((world.wait(7_200), world.state()), (String::new(), "Waiting".into()));
    assert_eq!(world.approve(), "web-2");
}
