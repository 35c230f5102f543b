//! When a member has settled, and when it has failed, under each kind of controller.

use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use super::paced::{settled, web};
use crate::harness::World;

const ONE_AT_A_TIME: &str = "pacing: {maxConcurrent: 1}, errorBudget: {}";
const READY: &str = "{type: Ready, status: 'True'}";

/// Two members with this template, of which `web-1` has just got the image `v2`.
fn updating(template: &str, status: &str) -> World {
    let input =
        format!("groups: [{{name: web, replicas: 2, template: {template}, {ONE_AT_A_TIME}}}]");
    let mut world = World::new(&input, "image: v1");
    for key in ["web-1", "web-2"] {
        world.reconcile();
        world.edit(key, &["status"], &yaml(status));
    }
    world.reconcile();
    assert_eq!(world.release("v2"), "web-1");
    world
}

fn report(world: &mut World, status: &str) -> String {
    world.edit("web-1", &["status"], &yaml(status));
    world.started()
}

#[test]
fn an_asynchronous_update_is_in_flight_until_the_cloud_shows_it() {
    let mut world = web(ONE_AT_A_TIME);
    assert_eq!(world.release("v2"), "web-1");
    for _ in 0..4 {
        assert_eq!(world.after(Act::Start, "web-1"), "");
    }
    assert_has(&world.sequenced(), &["web-1 (still shows the old status.atProvider.image)"]);
    assert_eq!(world.after(Act::Finish, "web-1"), "web-2");
}

#[test]
fn that_outlasts_a_further_change() {
    let mut world = web(ONE_AT_A_TIME);
    world.release("v2");
    world.after(Act::Start, "web-1");
    assert_eq!(world.release("v3"), "web-1");
    assert_eq!(world.after(Act::Start, "web-1"), "");
}

#[test]
fn a_field_that_is_removed_or_not_mirrored_exactly_is_not_waited_for() {
    let mut world = web(ONE_AT_A_TIME);
    world.edit("web-1", &["status", "atProvider", "image"], &json!("https://images/v1"));
    world.release("v2");
    assert_eq!(world.after(Act::Start, "web-1"), "web-2");

    let mut world = web(ONE_AT_A_TIME);
    world.input["groups"][0]["template"]["spec"]["forProvider"] = json!({"other": 1});
    world.started();
    assert_eq!(world.after(Act::Start, "web-1"), "web-2");
}

#[test]
fn a_field_inside_a_list_of_blocks_is_waited_for() {
    let template =
        "{apiVersion: x/v1, kind: Vm, spec: {forProvider: {disk: [{image: '${xr.spec.image}'}]}}}";
    let status = |image| {
        format!("{{conditions: [{READY}], atProvider: {{disk: [{{id: 7, image: {image}}}]}}}}")
    };
    let mut world = updating(template, &status("v1"));
    assert_eq!(world.started(), "");
    assert_eq!(report(&mut world, &status("V2")), "web-2");
}

#[test]
fn updated_when_replaces_the_test_of_at_provider() {
    let mut world = web("pacing: {maxConcurrent: 1, updatedWhen: 'true'}");
    world.release("v2");
    assert_eq!(world.after(Act::Start, "web-1"), "web-2");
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
fn a_rollout_ends_although_the_reference_resolver_keeps_raising_the_generation() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    world.input["groups"][0]["template"]["spec"]["forProvider"]["nic"] =
        yaml("[{networkSelector: {matchControllerRef: true}}]");
    for _ in 0..16 {
        world.reconcile();
        for key in ["web-1", "web-2", "web-3", "web-4"] {
            world.cluster.act(key, Act::Finish);
            world.cluster.resolve_references(key);
        }
    }
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn only_ready_synced_and_the_status_count_as_reports() {
    let template = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {chart: '${xr.spec.image}'}}";
    let status = |generation, more| {
        format!(
            "{{observedGeneration: {generation}, conditions: [{{type: Released, status: 'True', observedGeneration: 1}},
               {{type: Ready, status: 'True', observedGeneration: {generation}}}, {more}]}}"
        )
    };
    let mut world = updating(template, &status(1, ""));
    assert_eq!(report(&mut world, &status(2, "{type: Stalled, status: 'True'}")), "");
    assert_has(&world.sequenced(), &["Paused"]);
    assert_eq!(report(&mut world, &status(2, "")), "web-2");
}

#[test]
fn an_xr_has_settled_only_when_its_own_rollout_has() {
    let status = |state, reason| {
        format!("conditions: [{READY}, {{type: DbSequenced, status: '{state}', reason: {reason}}}]")
    };
    let template = "{apiVersion: example.org/v1, kind: Cell, spec: {image: '${xr.spec.image}'}}";
    let mut world = updating(template, &status("True", "Released"));
    assert_eq!(report(&mut world, &status("False", "Waiting")), "");
    assert_has(&world.sequenced(), &["Waiting", "1 in flight"]);
    assert_eq!(report(&mut world, &status("False", "Paused")), "");
    assert_has(&world.sequenced(), &["Paused", "1 failed"]);
    assert_eq!(report(&mut world, &status("True", "Released")), "web-2");
}

#[test]
fn an_object_has_settled_only_when_its_manifest_shows_the_change_and_is_ready() {
    let manifest = |image: &str, status: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, spec: {{replicas: 3, image: '{image}'}}, {status}}}"
        )
    };
    let status = |image, pods| {
        let pods =
            format!("status: {{replicas: 3, updatedReplicas: 3, availableReplicas: {pods}}}");
        format!("{{conditions: [{READY}], atProvider: {{manifest: {}}}}}", manifest(image, &pods))
    };
    let template = format!(
        "{{apiVersion: kubernetes.m.crossplane.io/v1alpha1, kind: Object, spec: {{forProvider: {{manifest: {}}}}}}}",
        manifest("${xr.spec.image}", "")
    );
    let mut world = updating(&template, &status("v1", 3));
    assert_eq!(world.started(), "");
    assert_eq!(report(&mut world, &status("v2", 0)), "");
    assert_eq!(report(&mut world, &status("v2", 3)), "web-2");
}

#[test]
fn a_deployment_or_a_job_reports_its_own_failure() {
    let deployment = "{apiVersion: apps/v1, kind: Deployment, spec: {image: '${xr.spec.image}'}}";
    let mut world = settled(&format!(
        "groups: [{{name: web, replicas: 2, template: {deployment}, {ONE_AT_A_TIME}}}]"
    ));
    world.release("bad");
    world.after(Act::Fail, "web-1");
    assert_has(&world.sequenced(), &["Paused"]);

    let job = "{apiVersion: batch/v1, kind: Job, spec: {image: '${xr.spec.image}'}}";
    let mut world = updating(job, "conditions: [{type: Complete, status: 'True'}]");
    report(&mut world, "conditions: [{type: Failed, status: 'True'}]");
    assert_has(&world.sequenced(), &["Paused"]);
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
fn a_member_in_flight_past_its_deadline_has_failed_until_it_settles() {
    let mut world = web("pacing: {maxConcurrent: 1, deadline: 30m}, errorBudget: {}");
    world.release("v2");
    world.after(Act::Start, "web-1");
    world.wait(1799);
    assert_has(&world.sequenced(), &["Waiting"]);
    world.wait(1);
    assert_has(
        &world.sequenced(),
        &["Paused", "web-1 (past its deadline of 2026-01-01T00:30:00Z)"],
    );
    assert_eq!(world.after(Act::Finish, "web-1"), "web-2");
}

#[test]
fn a_second_edit_waits_for_the_cloud_to_get_past_the_first() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    for image in ["v2", "v3", "v4"] {
        assert_eq!(world.release(image), "web-1");
        world.after(Act::Start, "web-1");
    }
    for (image, started) in [("v2", ""), ("v3", ""), ("v4", "web-2")] {
        world.edit("web-1", &["status", "atProvider", "image"], &image.into());
        assert_eq!(world.started(), started, "{image}");
    }
}

#[test]
fn blocks_may_be_reported_in_the_providers_own_order() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    let set_flags = |world: &mut World, flags| {
        world.input["groups"][0]["template"]["spec"]["forProvider"]["flags"] = yaml(flags);
    };
    set_flags(&mut world, "[{name: a}]");
    world.roll();
    set_flags(&mut world, "[{name: z}, {name: a}]");
    assert_eq!(world.started(), "web-1");
    world.edit("web-1", &["status", "atProvider", "flags"], &yaml("[{name: a}, {name: z}]"));
    assert_eq!(world.after(Act::Start, "web-1"), "web-2");
}

#[test]
fn a_block_is_awaited_although_another_keeps_its_old_value() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    let disks = |first| yaml(&format!("[{{name: a, type: {first}}}, {{name: b, type: slow}}]"));
    world.input["groups"][0]["template"]["spec"]["forProvider"]["disks"] = disks("slow");
    world.roll();
    world.input["groups"][0]["template"]["spec"]["forProvider"]["disks"] = disks("fast");
    assert_eq!(world.started(), "web-1");
    assert_eq!(world.after(Act::Start, "web-1"), "");
    let reordered = yaml("[{name: b, type: slow}, {name: a, type: fast}]");
    world.edit("web-1", &["status", "atProvider", "disks"], &reordered);
    assert_eq!(world.started(), "web-2");
}
