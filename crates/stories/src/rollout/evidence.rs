//! When a member has settled, under each kind of controller, and when a soak counts.

use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::Value as Json;

use super::{ONE_AT_A_TIME, READY, plain};
use crate::{
    harness::World,
    paced::{settled, web},
};

/// Two members with this template, of which `web-1` has just got the image `v2`.
pub fn updating(template: &str, status: &str) -> World {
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

pub fn report(world: &mut World, status: &str) -> String {
    world.edit("web-1", &["status"], &yaml(status));
    world.started()
}

#[test]
fn a_member_is_in_flight_until_everything_it_reports_has_caught_up() {
    let mut world = plain(2, "pacing: {maxConcurrent: 1, updatedWhen: '!has(object.status.lag)'}");
    world.set_spec("image", "v2");
    world.reconcile();
    let ready = "{type: Ready, status: 'True'}";
    for status in [
        "conditions: [{type: Ready, status: 'False'}]".to_owned(),
        format!("{{observedGeneration: 1, conditions: [{ready}]}}"),
        format!("conditions: [{ready}, {{type: Synced, status: 'False', observedGeneration: 1}}]"),
        format!(
            "conditions: [{ready}, {{type: AsyncOperation, status: 'False', reason: Ongoing}}]"
        ),
        format!("{{lag: true, conditions: [{ready}]}}"),
    ] {
        world.edit("web-1", &["status"], &yaml(&status));
        assert_eq!(world.started(), "", "{status}");
        assert_has(&world.condition("Sequenced"), &["1 in flight, 0 failed"]);
    }
    world.edit("web-1", &["status"], &yaml(&format!("conditions: [{ready}]")));
    assert_eq!(world.started(), "web-2");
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
fn a_field_that_is_removed_is_not_waited_for() {
    let mut world = web(ONE_AT_A_TIME);
    world.input["groups"][0]["template"]["spec"]["forProvider"] = yaml("{otherRef: {name: a}}");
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

#[test]
fn without_evidence_a_member_must_stay_healthy_for_a_minute() {
    let stamped = |stamp: &str| format!("{{observedGeneration: {stamp}, conditions: [{READY}]}}");
    let vm = "{apiVersion: x/v1, kind: Vm, spec: {image: '${xr.spec.image}'}}";
    let upjet = "{apiVersion: x.upbound.io/v1, kind: Vm, spec: {image: '${xr.spec.image}'}}";
    let xr = "{apiVersion: x/v1, kind: Cell, spec: {image: '${xr.spec.image}', crossplane: {compositionRef: {name: c}}}}";
    let map = "{apiVersion: v1, kind: ConfigMap, data: {image: '${xr.spec.image}'}}";
    for (template, status, seconds) in [
        (vm, stamped("2"), 0),
        (vm, stamped("'2'"), 0),
        (map, "{}".into(), 0),
        (vm, stamped("0"), 60),
        (vm, format!("conditions: [{READY}]"), 60),
        (upjet, stamped("2"), 60),
        (xr, stamped("2"), 60),
    ] {
        let mut world = updating(template, &format!("conditions: [{READY}]"));
        world.input["settleTime"] = Json::Null;
        world.edit("web-1", &["status"], &yaml(&status));
        assert!(seconds == 0 || world.wait(seconds - 1).is_empty(), "{template} {status}");
        assert_eq!(world.wait(seconds.min(1)), "web-2", "{template} {status}");
    }
}

#[test]
fn the_deadline_does_not_run_while_a_nested_xr_waits_at_a_gate() {
    let status = |reason| {
        format!("conditions: [{READY}, {{type: Sequenced, status: 'False', reason: {reason}}}]")
    };
    let template = "{apiVersion: example.org/v1, kind: Cell, spec: {image: '${xr.spec.image}'}}";
    let mut world = updating(template, &format!("conditions: [{READY}]"));
    for (reason, seconds) in [
        ("Waiting", 3000),
        ("Soaking", 9000),
        ("AwaitingApproval", 9000),
        ("Suspended", 9000),
        ("Waiting", 599),
    ] {
        report(&mut world, &status(reason));
        world.wait(seconds);
        assert_has(&world.sequenced(), &["Waiting: "]);
    }
    world.wait(1);
    assert_has(&world.sequenced(), &["Paused: "]);
}

#[test]
fn an_added_field_must_show_however_long_that_takes() {
    for added in ["{version: '2'}", "{labels: {a: b}}", "{zones: [a]}", "{disks: [{size: 1}]}"] {
        let mut world = web(ONE_AT_A_TIME);
        let spec =
            world.input["groups"][0]["template"]["spec"]["forProvider"].as_object_mut().unwrap();
        spec.extend(yaml(added).as_object().cloned().unwrap());
        assert_eq!(world.started(), "web-1");
        assert_eq!(
            (world.after(Act::Start, "web-1"), world.wait(600)),
            (String::new(), String::new())
        );
        assert_has(&world.sequenced(), &["does not show the new status.atProvider."]);
        assert_eq!(world.after(Act::Finish, "web-1"), "web-2", "{added}");
    }
}

#[test]
fn an_added_reference_is_never_reported_and_takes_settle_time() {
    let mut world = web(ONE_AT_A_TIME);
    world.input["settleTime"] = "1m".into();
    world.input["groups"][0]["template"]["spec"]["forProvider"]["keySecretRef"] = yaml("{name: a}");
    assert_eq!(world.started(), "web-1");
    assert_eq!((world.after(Act::Start, "web-1"), world.wait(61)), (String::new(), "web-2".into()));
}

#[test]
fn the_end_of_one_update_is_no_evidence_of_the_next() {
    let mut world = web(ONE_AT_A_TIME);
    world.input["settleTime"] = "1m".into();
    assert_eq!(world.release("v2"), "web-1");
    world.input["groups"][0]["template"]["spec"]["forProvider"]["keySecretRef"] = yaml("{name: a}");
    assert_eq!(world.started(), "web-1");
    assert_eq!(
        (world.after(Act::Finish, "web-1"), world.wait(61)),
        (String::new(), "web-2".into())
    );
}
