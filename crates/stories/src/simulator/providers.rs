use rollout_core::kube::health;
use rollout_simulate::Act;
use serde_json::{Value as Json, json};

use super::{wanted, world_with, world_with_db};
use crate::harness::World;

fn condition(world: &World, kind: &str) -> Json {
    world.cluster.get("db").unwrap().condition(kind).unwrap().0.to_json().unwrap()
}

/// The provider has started on a change from size 1 to size 2.
fn updating(api_version: &str) -> World {
    let mut world = world_with(api_version, "Thing", "forProvider: {size: 1}");
    world.cluster.act("db", Act::Finish);
    wanted(&mut world)["spec"]["forProvider"]["size"] = 2.into();
    world.reconcile();
    world.cluster.act("db", Act::Start);
    world
}

#[test]
fn during_an_upjet_update_only_at_provider_lags() {
    let world = updating("sql.gcp.upbound.io/v1");
    assert_eq!(condition(&world, "Ready")["status"], "True");
    assert_eq!(condition(&world, "Ready")["observedGeneration"], Json::Null);
    assert_eq!(condition(&world, "Synced")["observedGeneration"], 2);
    assert_eq!(world.get("db")["status"]["atProvider"]["size"], 1);
}

#[test]
fn an_upjet_retry_is_synced_while_the_last_operation_stays_failed() {
    let mut world = updating("sql.gcp.upbound.io/v1");
    world.cluster.act("db", Act::Fail);
    world.cluster.act("db", Act::Start);
    assert_eq!(condition(&world, "Synced")["status"], "True");
    assert_eq!(condition(&world, "LastAsyncOperation")["status"], "False");
}

#[test]
fn a_helm_release_is_not_ready_while_it_is_out_of_date() {
    assert_eq!(condition(&updating("helm.crossplane.io/v1"), "Ready")["status"], "False");
}

#[test]
fn a_transition_time_moves_only_with_its_condition() {
    let mut world = updating("sql.gcp.upbound.io/v1");
    world.cluster.now += 60;
    world.cluster.act("db", Act::Finish);
    assert_eq!(condition(&world, "Ready")["lastTransitionTime"], "2026-01-01T00:00:00Z");
    world.cluster.act("db", Act::Degrade);
    assert_eq!(condition(&world, "Ready")["lastTransitionTime"], "2026-01-01T00:01:00Z");
}

#[test]
fn the_resolver_and_crossplane_take_an_atomic_list_from_each_other() {
    let mut world = world_with_db("backend: [{groupSelector: {}}]");
    world.cluster.resolve_references("db");
    assert_eq!(world.get("db")["spec"]["backend"][0]["group"], "resolved");
    world.reconcile();
    assert_eq!(world.get("db")["spec"]["backend"], json!([{"groupSelector": {}}]));
    assert_eq!(world.get("db")["metadata"]["generation"], 3);
}

#[test]
fn the_succeeding_provider_reports_the_spec_and_keeps_its_own_fields() {
    let mut world = world_with_db("forProvider: {size: 2, zone: a}");
    world.edit("db", &["status", "atProvider"], &json!({"size": 1, "id": "x"}));
    world.settle_all();
    assert_eq!(world.get("db")["status"]["atProvider"], json!({"size": 2, "zone": "a", "id": "x"}));
}

#[test]
fn the_succeeding_provider_makes_each_kind_healthy_by_its_own_rule() {
    for (api_version, kind) in [
        ("apps/v1", "DaemonSet"),
        ("apps/v1", "Deployment"),
        ("apps/v1", "ReplicaSet"),
        ("apps/v1", "StatefulSet"),
        ("batch/v1", "Job"),
        ("v1", "PersistentVolumeClaim"),
        ("v1", "Pod"),
        ("v1", "Service"),
        ("networking.k8s.io/v1", "Ingress"),
        ("autoscaling/v2", "HorizontalPodAutoscaler"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ] {
        let world = world_with(api_version, kind, "{replicas: 3, type: LoadBalancer}");
        assert_eq!(health::judge(world.cluster.get("db").unwrap()), Some(Ok(())), "{kind}");
    }
}
