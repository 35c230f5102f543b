//! When a creation takes room in a stage.

use rollout_simulate::Act;
use rollout_testkit::yaml;

use super::{FAILED, GATE, STRICT, plain, staged};
use crate::{harness::join, paced::web};

#[test]
fn a_rollback_skips_the_stages_and_takes_new_members_along() {
    let mut world = staged("[{count: 2, soak: 1h}]");
    world.set_images("index > 1 && index < 5 ? 'v1' : xr.spec.image");
    world.set_spec("image", "v2");
    world.set_spec("replicas", 5);
    world.roll();
    assert_eq!(world.release("v1"), "web-1 web-5");
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_deleted_member_comes_back_although_its_dependent_holds_the_slot() {
    for budget in ["null", "{allowedCount: 0}"] {
        let mut world = plain(3, &format!("pacing: {{maxConcurrent: 1}}, errorBudget: {budget}"));
        world.input["rules"] = yaml("[{sequence: [web-1, web-2]}]");
        world.cluster.remove("web-1");
        world.cluster.remove("web-3");
        world.set_conditions("web-2", FAILED);
        assert_eq!(join(&world.reconcile().created), "web-1");
        assert_eq!(join(&world.reconcile().created), "");
    }
}

#[test]
fn a_deleted_member_returns_although_another_is_unsynced_at_rest() {
    let mut world = web(STRICT);
    world.after(Act::Fail, "web-1");
    world.cluster.remove("web-3");
    assert_eq!(world.started(), "web-3");
}

#[test]
fn a_deleted_member_returns_although_the_api_server_refuses_an_update() {
    let mut world = web(STRICT);
    world.cluster.refusing.insert("web-1".into());
    assert_eq!(world.release("v2"), "");
    world.cluster.remove("web-3");
    assert_eq!(world.started(), "web-3");
}

#[test]
fn a_bad_revision_reaches_no_member_that_is_missing_or_down() {
    let mut world = web(STRICT);
    world.release("bad");
    world.after(Act::Fail, "web-1");
    world.cluster.remove("web-3");
    assert_eq!(world.after(Act::Degrade, "web-4"), "");
}

#[test]
fn a_scale_up_behind_a_crashed_canary_creates_nothing() {
    let mut world = staged("[{count: 1, approval: true}]");
    world.release("bad");
    world.set_spec("replicas", 8);
    assert_eq!(world.after(Act::Degrade, "web-1"), "");
    assert_eq!(world.release("v1"), "web-1 web-5 web-6 web-7 web-8");
}

#[test]
fn a_member_that_is_no_part_of_the_change_comes_back_at_once() {
    let mut world = staged("[{count: 1, approval: true}]");
    world.set_images("index < 3 ? 'v2' : 'v1'");
    world.roll();
    world.cluster.remove("web-4");
    assert_eq!(world.started(), "web-4");
}

#[test]
fn a_creation_that_fails_at_rest_keeps_its_slot_and_pauses_only_by_a_written_budget() {
    for (budget, next) in [("null", "web-7"), ("{}", "")] {
        let mut world =
            web(&format!("pacing: {{maxConcurrent: 2, stages: [{GATE}]}}, errorBudget: {budget}"));
        world.set_spec("replicas", 8);
        assert_eq!(world.started(), "web-5 web-6");
        assert_eq!(world.after(Act::Fail, "web-5"), "");
        assert_eq!(world.after(Act::Finish, "web-6"), next, "{budget}");
    }
}

#[test]
fn a_dropped_canary_needs_new_room_when_it_comes_back() {
    let mut world = super::staged("[{count: 1, approval: true}]");
    world.after(Act::Fail, "web-4");
    assert_eq!(world.release("v2"), "web-4");
    world.set_spec("replicas", 3);
    world.roll();
    world.cluster.remove("web-4");
    world.set_spec("replicas", 4);
    world.roll();
    assert_eq!((world.on("v2"), world.state()), ("web-1".into(), "AwaitingApproval".into()));
}

#[test]
fn a_failed_creation_can_be_accepted_although_nothing_waits_for_it() {
    let mut world = web("pacing: {}");
    world.set_spec("replicas", 5);
    assert_eq!(world.started(), "web-5");
    world.after(Act::Fail, "web-5");
    assert_eq!(world.state(), "Paused");
    world.approve();
    assert_eq!(world.state(), "Released");
}

#[test]
fn old_members_stay_while_a_change_keeps_their_replacements_back() {
    let mut world = crate::paced::settled(&format!(
        "groups: [{{name: web, forEach: \"${{xr.spec.image == 'v1' ? ['a', 'b', 'c'] : ['a', 'x', 'y']}}\", template: {},
          pacing: {{stages: [{{count: 1, approval: true}}]}}}}]", crate::paced::VM));
    world.set_spec("image", "v2");
    world.roll();
    assert_eq!((world.on("v1"), world.on("v2")), ("web-b web-c".into(), "web-a".into()));
    world.approve();
    world.roll();
    assert_eq!(world.keys(), "web-a web-x web-y");
}

#[test]
fn a_body_that_only_gains_its_live_name_is_still_a_creation() {
    let named = |key: &str| {
        let name = format!("'${{observed.resources.?{key}.resource.metadata.name}}'");
        format!(
            "{{name: {key}, resource: {{apiVersion: x.upbound.io/v1, kind: K, metadata: {{name: {name}}}, spec: {{forProvider: {{}}}}}}}}"
        )
    };
    for pacing in [
        "",
        "groups: [{name: all, members: [a, b], pacing: {stages: [{count: 1, approval: true}]}}],",
    ] {
        let input = format!(
            "{{settleTime: 1m, resources: [{}, {}], {pacing} rules: [{{sequence: [a, b]}}]}}",
            named("a"),
            named("b")
        );
        let mut world = crate::harness::World::new(&input, "{}");
        for _ in 0..4 {
            world.reconcile();
        }
        assert_eq!(world.keys(), "a");
        world.roll();
        assert_eq!(
            (world.keys(), world.sequenced()),
            ("a b".into(), "Released: nothing waits".into())
        );
    }
}
