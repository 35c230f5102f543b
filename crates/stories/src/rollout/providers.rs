//! The habits of particular providers, which must neither stall a rollout nor let it run on.

use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use super::{
    ONE_AT_A_TIME, READY,
    evidence::{report, updating},
};
use crate::{
    harness::World,
    paced::{VM, settled, web},
};

const RELEASE: &str = "{apiVersion: helm.m.crossplane.io/v1beta1, kind: Release,
    spec: {forProvider: {chart: {name: shop}, values: {image: '${xr.spec.image}'}}}}";

fn deployed(revision: u32) -> String {
    format!(
        "{{conditions: [{READY}, {{type: Synced, status: 'True'}}], atProvider: {{state: deployed, revision: {revision}}}}}"
    )
}

#[test]
fn a_release_is_in_flight_until_its_revision_rises() {
    let mut world = updating(RELEASE, &deployed(1));
    assert_eq!(world.wait(600), "");
    assert_has(&world.sequenced(), &["still shows the old status.atProvider.revision"]);
    assert_eq!(report(&mut world, &deployed(2)), "web-2");
}

#[test]
fn a_release_awaits_no_revision_that_will_not_come() {
    let mut world = updating(RELEASE, &deployed(1));
    assert_eq!(world.release("v1"), "web-1");
    world.started();
    assert_eq!(world.sequenced(), "Released: nothing waits");

    world.input["groups"][0]["template"]["spec"]["forProvider"]["waitTimeout"] = "9m".into();
    assert_eq!([world.started(), world.started()], ["web-1", "web-2"]);
}

/// The cloud reports `v1` in another form.
fn respelling() -> World {
    let mut world = web(ONE_AT_A_TIME);
    world.edit("web-1", &["status", "atProvider", "image"], &json!("v1.5-gke.1"));
    world
}

#[test]
fn a_respelt_value_is_awaited_until_its_report_changes() {
    let mut world = respelling();
    world.release("v2");
    assert_eq!(world.after(Act::Start, "web-1"), "");
    world.edit("web-1", &["status", "atProvider", "image"], &json!("v2.0-gke.7"));
    assert_eq!(world.started(), "web-2");
}

#[test]
fn but_not_if_the_report_fits_the_new_value_too_or_the_change_is_reverted() {
    let mut world = respelling();
    world.release("v1.5");
    assert_eq!(world.after(Act::Start, "web-1"), "web-2");

    let mut world = web(ONE_AT_A_TIME);
    world.edit("web-1", &["status", "atProvider", "image"], &json!("ami-0abc"));
    world.release("v2");
    assert_eq!(world.after(Act::Start, "web-1"), "");
    world.release("v1");
    world.after(Act::Start, "web-1");
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_quantity_that_is_only_respelt_is_not_awaited() {
    let manifest = |size: &str| {
        format!(
            "{{manifest: {{apiVersion: v1, kind: ResourceQuota, spec: {{hard: {{memory: \"{size}\"}}}}}}}}"
        )
    };
    let status = format!("{{conditions: [{READY}], atProvider: {}}}", manifest("1Gi"));
    for (size, started) in [("1024Mi", "web-2"), ("1025Mi", "")] {
        let spec = manifest(&format!("${{xr.spec.image == 'v1' ? '1Gi' : '{size}'}}"));
        let template = format!(
            "{{apiVersion: kubernetes.m.crossplane.io/v1alpha1, kind: Object, spec: {{forProvider: {spec}}}}}"
        );
        assert_eq!(updating(&template, &status).started(), started, "{size}");
    }
}

#[test]
fn a_difference_that_the_provider_drops_ends_in_a_token_after_the_deadline() {
    let mut world = settled(&format!(
        "resources: [{{name: database, resource: {VM}}}, {{name: web, resource: {VM}}}], rules: [{{sequence: [database, web]}}]"
    ));
    assert_eq!(world.release("v0"), "database");
    world.after(Act::Start, "database");
    assert_eq!((world.wait(3599), world.state()), (String::new(), "Waiting".into()));
    assert_eq!((world.wait(1), world.state()), (String::new(), "Paused".into()));
    assert_eq!(world.approve(), "web");
}

#[test]
fn an_old_config_stays_until_the_job_that_a_cron_job_started_with_it_has_ended() {
    let mut world = World::new("rules: [{sequence: [config-.*, cron]}]", "{}");
    let cron_job = |config: &str| json!({"apiVersion": "batch/v1", "kind": "CronJob", "spec": {"config": config}});
    world.want("config-1");
    world.earlier.insert("cron".into(), cron_job("config-1"));
    world.converge();
    let minute = world.cluster.now / 60;
    let run = |world: &mut World, minute: i64| {
        world.edit("cron", &["status", "active"], &yaml(&format!("[{{name: cron-{minute}}}]")));
    };
    run(&mut world, minute - 5);

    world.unwant("config-1");
    world.want("config-2");
    world.earlier.insert("cron".into(), cron_job("config-2"));
    world.converge();
    assert_eq!(world.keys(), "config-1 config-2 cron");
    assert_has(&world.sequenced(), &["keeping config-1 for cron, which still runs a Job"]);
    run(&mut world, minute + 5);
    assert_eq!(world.removed(), "config-1");
}

#[test]
fn a_failed_helm_upgrade_stays_paused_through_the_providers_retries() {
    let failed = |revision: u32| {
        format!(
            "{{conditions: [{{type: Ready, status: 'False'}}, {{type: Synced, status: 'True'}}], atProvider: {{state: failed, revision: {revision}}}}}"
        )
    };
    let mut world = updating(RELEASE, &deployed(1));
    for revision in 2..5 {
        assert_eq!(report(&mut world, &failed(revision)), "");
        assert_has(&world.sequenced(), &["Paused"]);
    }
}

fn after_a_refusal(reason: &str, synced: &str) -> String {
    format!(
        "[{READY}, {{type: LastAsyncOperation, status: 'False', reason: {reason}}}, {{type: Synced, {synced}}}]"
    )
}

#[test]
fn a_rollback_finishes_although_the_old_operation_stays_failed() {
    let mut world = web(ONE_AT_A_TIME);
    world.release("bad");
    world.set_conditions("web-1", &after_a_refusal("ApplyFailure", "status: 'True'"));
    assert_eq!((world.started(), world.state()), (String::new(), "Paused".into()));
    assert_eq!(world.release("v1"), "web-1");
    world.started();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    assert!(world.condition("ResourcesHealthy").starts_with("NoFailures"));

    assert_eq!(world.release("v2"), "web-1");
    assert_eq!((world.started(), world.state()), (String::new(), "Waiting".into()));
}

#[test]
fn a_fix_is_in_flight_while_the_provider_repeats_its_cached_error() {
    let mut world = web(&format!("{ONE_AT_A_TIME}, errorBudget: {{allowedCount: 1}}"));
    world.release("bad");
    let refused = |generation| {
        after_a_refusal(
            "AsyncUpdateFailure",
            &format!("status: 'False', observedGeneration: {generation}"),
        )
    };
    world.set_conditions("web-1", &refused(2));
    assert_eq!(world.release("v2"), "web-1");
    for conditions in [refused(3), after_a_refusal("AsyncUpdateFailure", "status: 'True'")] {
        world.set_conditions("web-1", &conditions);
        assert_eq!(world.started(), "");
        assert_has(&world.sequenced(), &["1 in flight, 0 failed"]);
    }
    assert_eq!(world.after(Act::Finish, "web-1"), "web-2");
}

#[test]
fn a_revert_in_mid_update_gives_the_cloud_time_to_show_that_it_has_begun() {
    let mut world = web(ONE_AT_A_TIME);
    world.input["settleTime"] = "1m".into();
    world.release("v2");
    world.after(Act::Start, "web-1");
    world.release("v1");
    world.after(Act::Start, "web-1");
    assert_eq!(world.state(), "Waiting");
    world.edit("web-1", &["status", "atProvider", "image"], &json!("v2"));
    assert_eq!((world.wait(600), world.state()), (String::new(), "Waiting".into()));
    world.after(Act::Finish, "web-1");
    assert_eq!(world.state(), "Released");
}
