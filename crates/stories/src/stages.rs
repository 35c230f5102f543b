//! Canaries, soaks, approvals and locations.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use super::paced::{group, settled, web};
use crate::harness::{Case, World};

pub const NONE: [&str; 0] = [];

pub fn staged(stages: &str) -> World {
    web(&format!("pacing: {{stages: {stages}}}, errorBudget: {{}}"))
}

/// `web-1` has the image `v2`, and the others wait for an approval.
pub fn awaiting() -> World {
    let mut world = staged("[{count: 1, approval: true}]");
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    world
}

/// A canary group of one member, before `prod-1`. The canary has just settled at `v2`.
pub fn last_gate(stage: &str) -> World {
    let (canary, prod) = (
        group("canary", 1, &format!("pacing: {{stages: [{stage}]}}")),
        group("prod", 1, "pacing: {}"),
    );
    let mut world = settled(&format!(
        "groups: [{canary}, {prod}], rules: [{{sequence: [group/canary, group/prod]}}]"
    ));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["canary-1"]);
    world
}

#[test]
fn stages_are_cumulative_round_up_and_keep_the_cap() {
    let mut world = web("pacing: {maxConcurrent: 3, stages: [{count: 1}, {percent: 50}]}");
    world.set_spec("replicas", 9);
    assert_eq!(world.roll(), ["web-5 web-6 web-7", "web-8 web-9"]);
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1", "web-2 web-3 web-4", "web-5", "web-6 web-7 web-8", "web-9"]);
}

#[test]
fn stages_count_only_the_members_that_the_change_touches() {
    let mut world = staged("[{percent: 50}]");
    world.input["groups"][0]["template"]["spec"]["big"] =
        "${index > 2 ? optional.of(true) : optional.none()}".into();
    assert_eq!(world.roll(), ["web-3", "web-4"]);
}

#[test]
fn a_soak_runs_from_the_last_settling_and_its_message_stays_the_same() {
    let mut world = staged("[{count: 2, soak: 10m}]");
    world.release("v2");
    world.after(Act::Finish, "web-1");
    world.cluster.now += 60;
    world.after(Act::Finish, "web-2");
    assert_has(
        &world.sequenced(),
        &["Waiting", "stage 1 of 1 is soaking until 2026-01-01T00:11:01Z"],
    );
    world.cluster.now += 600;
    assert!(world.reconcile().changed_nothing());
    assert_eq!(world.wait(1), "web-3 web-4");
}

#[test]
fn the_ttl_ends_no_later_than_a_soak_or_a_deadline() {
    let ttl = |world: &World, seconds: i64| {
        let case = Case(
            json!({"input": world.input, "observed": {"composite": {"resource": world.cluster.xr.to_json().unwrap()}}}),
        );
        let case = world.cluster.keys().fold(case, |case, key| case.live(key, world.get(key)));
        case.run_at(world.cluster.now + seconds, 0).ttl()
    };
    let mut world = web("pacing: {deadline: 5m, stages: [{count: 1, soak: 10m}]}");
    world.release("v2");
    assert_eq!([ttl(&world, 0), ttl(&world, 297)], [15, 3]);
    world.after(Act::Finish, "web-1");
    assert_eq!([ttl(&world, 0), ttl(&world, 598)], [15, 3]);
    world.input["cacheTTL"] = "0s".into();
    assert_eq!(ttl(&world, 0), 601);
}

#[test]
fn a_failure_during_the_soak_is_one_of_the_new_revision_also_after_its_end() {
    let mut world = last_gate("{count: 1, soak: 10m}");
    world.after(Act::Fail, "canary-1");
    assert_eq!(world.wait(3600), "");
    assert_eq!(world.after(Act::Finish, "canary-1"), "prod-1");
}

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
fn a_further_change_to_a_waiting_member_alone_starts_the_stages_again() {
    let mut world = awaiting();
    world.annotate(names::APPROVE, &world.token());
    world.input["groups"][0]["template"]["spec"]["big"] =
        "${index == 4 ? optional.of(true) : optional.none()}".into();
    assert_eq!(world.roll(), NONE, "web-1 has yet to pass its gate");
    assert_eq!(world.approve(), "web-2");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.approve(), "web-3 web-4");
}

#[test]
fn a_soak_and_an_approval_hold_the_next_group_when_no_member_remains() {
    let mut world = last_gate("{count: 1, soak: 10m, approval: true}");
    assert_has(&world.sequenced(), &["prod-1 waits for group canary, which is soaking"]);
    assert_eq!(world.wait(601), "");
    assert_eq!(world.approve(), "prod-1");
    world.annotate(names::APPROVE, "");
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn the_gates_of_a_stage_that_adds_no_member_still_count() {
    let mut world = last_gate("{count: 1, approval: true}, {count: 5, approval: true}");
    assert_eq!(world.approve(), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_down_member_of_a_later_group_does_not_skip_the_canarys_gates() {
    let mut world = last_gate("{count: 1, approval: true}");
    world.cluster.act("prod-1", Act::Degrade);
    assert_eq!(world.release("v3"), "canary-1");
    assert_eq!(world.after(Act::Finish, "canary-1"), "");
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn repairs_neither_wait_for_a_stage_nor_advance_one() {
    let mut world = awaiting();
    let token = world.token();
    world.set_spec("replicas", 5);
    assert_eq!(world.roll(), ["web-5"]);
    assert_eq!(
        (world.get("web-5")["spec"]["forProvider"]["image"].take(), world.token()),
        (json!("v2"), token)
    );
    assert_eq!(world.after(Act::Degrade, "web-3"), "web-3");
    world.cluster.remove("web-4");
    assert_eq!(world.roll(), ["web-4"]);
    assert_eq!(world.approve(), "web-2");
}

#[test]
fn a_scale_down_neither_opens_a_gate_nor_closes_a_passed_one() {
    let mut world = awaiting();
    world.set_spec("replicas", 3);
    assert_eq!(world.roll(), NONE);
    world.approve();
    world.roll();
    world.set_spec("replicas", 1);
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_rollback_skips_the_stages_and_takes_new_members_along() {
    let mut world = staged("[{count: 2, soak: 1h}]");
    world.set_spec("image", "v2");
    world.roll();
    world.set_spec("replicas", 5);
    world.roll();
    assert_eq!(world.release("v1"), "web-1 web-2 web-5");
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn only_a_return_to_the_base_is_a_rollback() {
    let mut world = awaiting();
    for image in ["v3", "v2"] {
        world.set_spec("image", image);
        assert_eq!(world.roll(), ["web-1"]);
        assert_has(&world.sequenced(), &["AwaitingApproval"]);
    }
    world.approve();
    world.roll();
    // The group has finished at v2, so that is its base now.
    world.set_spec("image", "v1");
    assert_eq!(world.roll(), ["web-1"]);
    assert_has(&world.sequenced(), &["AwaitingApproval"]);
}

#[test]
fn a_failure_within_the_budget_lets_the_next_stage_start() {
    let mut world = web("pacing: {stages: [{count: 2}]}, errorBudget: {allowedCount: 1}");
    world.release("v2");
    assert_eq!(world.after(Act::Fail, "web-1"), "");
    assert_eq!(world.after(Act::Finish, "web-2"), "web-3 web-4");
}

#[test]
fn members_are_updated_one_location_at_a_time_and_those_without_one_last() {
    let mut world = web("pacing: {maxConcurrent: 3, oneLocationAtATime: object.spec.zone}");
    world.set_spec("replicas", 5);
    world.set_spec("zones", yaml("{web-2: z10, web-3: z2, web-4: z10, web-5: z2}"));
    world.input["groups"][0]["template"]["spec"]["zone"] = "${xr.spec.zones[?key]}".into();
    world.roll();
    assert_eq!(world.release("v2"), "web-3 web-5");
    assert_has(&world.condition("Configured"), &["oneLocationAtATime", "last"]);
    assert_eq!(world.after(Act::Finish, "web-3"), "");
    assert_eq!(world.roll(), ["web-2 web-4", "web-1"]);
}

#[test]
fn a_bad_stage_or_duration_is_fatal_and_names_its_place() {
    for (pacing, place, why) in [
        ("stages: [{soak: 1m}]", "stages[0]", "count or percent"),
        ("stages: [{count: 1, percent: 5}]", "stages[0]", "count or percent"),
        ("stages: [{count: 0}]", "stages[0].count", "from 1"),
        ("stages: [{percent: 101}]", "stages[0].percent", "at most 100"),
        ("stages: [{count: 2}, {count: 2}]", "stages[1]", "includes those before"),
        (
            "stages: [{percent: 50}, {count: 1}, {percent: 25}]",
            "stages[2]",
            "includes those before",
        ),
        ("stages: [{count: 1, soak: 1d}]", "stages[0].soak", "duration"),
        ("stages: [{count: 1, soak: -1s}]", "stages[0].soak", "negative"),
        ("stages: [{count: 1, soak: '${xr.kind}'}]", "stages[0].soak", "duration"),
        ("stages: [{count: 1, aproval: true}]", "stages[0].aproval", "approval"),
        ("deadline: 0s", "deadline", "above zero"),
        ("oneLocationAtATime: objekt.zone", "oneLocationAtATime", "object"),
    ] {
        let case =
            Case::native(&format!("groups: [{{name: g, members: [a], pacing: {{{pacing}}}}}]"));
        assert_has(&case.desired("a").fatal(), &[&format!("groups[0].pacing.{place}: "), why]);
    }
}

#[test]
fn a_member_whose_report_is_late_does_not_skip_the_stages_as_a_repair() {
    let mut world = awaiting();
    let seen = &world.get("web-3")["metadata"]["generation"];
    world.set_conditions(
        "web-3",
        &format!("[{{type: Ready, status: 'True', observedGeneration: {seen}}}]"),
    );
    world.cluster.late_initialize("web-3", &["spec", "forProvider", "zone"], &json!("a"));
    assert_eq!(world.started(), "");
    assert_eq!(world.after(Act::Degrade, "web-3"), "web-3");
}

#[test]
fn a_deployment_that_is_scaling_up_does_not_skip_the_stages_as_a_repair() {
    let template = "{apiVersion: apps/v1, kind: Deployment, spec: {image: '${xr.spec.image}'}}";
    let pacing = "{stages: [{count: 1, approval: true}]}";
    let mut world = settled(&format!(
        "groups: [{{name: web, replicas: 2, template: {template}, pacing: {pacing}}}]"
    ));
    world.release("v2");
    world.roll();
    world.cluster.update_as("autoscaler", "web-2", &["spec", "replicas"], &json!(2));
    assert_eq!(world.started(), "");
    assert_eq!(world.after(Act::Start, "web-2"), "");
    assert_eq!(world.after(Act::Degrade, "web-2"), "web-2");
}
