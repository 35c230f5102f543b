//! A Fleet judges an XR by its composed resources too.

use rollout_base::limits::FLEET_LOOKUPS;
use rollout_core::kube::names;
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::cluster::{Cluster, NOTHING};

const SOAKED: &str = "pacing: {stages: [{count: 1, soak: 1h}]}";

/// Each XR has a resource of its own name, of each of the kinds `K0`, `K1` and so on.
fn with_resources(settings: &str, xrs: usize, kinds: usize) -> Cluster {
    let mut cluster = Cluster::enrolled(settings, xrs);
    for name in cluster.xr_names() {
        let mut references = Vec::new();
        for kind in (0..kinds).map(|number| format!("K{number}")) {
            let owner = json!({"uid": cluster.get("App", &name)["metadata"]["uid"]});
            let metadata = json!({"name": name, "labels": {names::COMPOSITE: name}, "ownerReferences": [owner]});
            cluster.create(json!({"apiVersion": "x/v1", "kind": kind, "metadata": metadata}));
            references.push(json!({"apiVersion": "x/v1", "kind": kind, "name": name}));
        }
        cluster.edit("App", &name, &json!({"spec": {"crossplane": {"resourceRefs": references}}}));
    }
    cluster.reconcile();
    cluster
}

fn synced(status: &str) -> Json {
    yaml(&format!(
        "status: {{conditions: [{{type: Ready, status: 'True'}}, {{type: Synced, status: '{status}'}}]}}"
    ))
}

fn lookups(cluster: &Cluster) -> usize {
    let required = cluster.call().0.requirements.unwrap().resources;
    required.values().filter(|selector| selector.api_version == "x/v1").count()
}

#[test]
fn a_resource_that_is_ready_and_not_synced_pauses_it() {
    let mut cluster = with_resources(SOAKED, 3, 2);
    cluster.roll_to("v2");
    cluster.edit("K1", "x1", &synced("False"));
    cluster.now += 7_200;
    assert_eq!(cluster.roll(), NOTHING);
    assert_has(&cluster.state(), &["Paused", "ns/x1 (its K1 x1 reports a failure)"]);
    cluster.edit("K1", "x1", &synced("True"));
    assert_eq!(cluster.roll(), NOTHING);
    cluster.now += 3_600;
    assert_eq!(cluster.roll(), ["x2 x3"]);
}

#[test]
fn an_xr_is_in_flight_while_a_resource_is_missing_or_behind() {
    let delete: fn(&mut Cluster) = |it| it.delete("K0", "x1");
    let lag: fn(&mut Cluster) =
        |it| it.edit("K0", "x1", &yaml("{spec: {a: b}, status: {observedGeneration: 1}}"));
    for mishap in [delete, lag] {
        let mut cluster = with_resources("", 2, 1);
        mishap(&mut cluster);
        assert_eq!(cluster.roll_to("v2"), ["x1"]);
        assert_has(&cluster.state(), &["its K0 x1 has not settled"]);
    }
}

#[test]
fn nothing_is_looked_up_at_rest_for_an_xr_that_is_not_synced_or_during_a_rollback() {
    let mut cluster = with_resources(SOAKED, 2, 1);
    assert_eq!(lookups(&cluster), 0);
    cluster.roll_to("v2-bad");
    assert_eq!(lookups(&cluster), 0);
    cluster.roll_to("v3");
    assert_eq!(lookups(&cluster), 1);
    cluster.publish("v1");
    for _ in 0..3 {
        assert_eq!(lookups(&cluster), 0);
        cluster.run();
        cluster.reconcile();
    }
}

#[test]
fn a_gate_passes_only_once_every_xr_has_been_seen_in_its_turn() {
    let mut cluster =
        with_resources("pacing: {stages: [{count: 3, soak: 1h}]}", 4, FLEET_LOOKUPS / 2);
    cluster.publish("v2");
    for _ in 0..4 {
        cluster.run();
        cluster.reconcile();
    }
    cluster.assert_state("Soaking");
    for failing in ["x1", "x3"] {
        let mut cluster = cluster.clone();
        cluster.now += 3_600;
        cluster.edit("K0", failing, &synced("False"));
        assert!(lookups(&cluster) <= FLEET_LOOKUPS);
        cluster.run();
        cluster.assert_state("Paused");
    }
    cluster.now += 3_600;
    assert_eq!(cluster.roll(), ["x4"]);
}

#[test]
fn an_xr_that_got_through_by_a_token_of_its_own_is_no_canary() {
    let mut cluster = with_resources(SOAKED, 3, 1);
    cluster.roll_to("v2");
    let ledger = json!({"v": 1, "overruled": cluster.now}).to_string();
    cluster.edit(
        "K0",
        "x1",
        &json!({"metadata": {"labels": {names::LEDGER: "v1"}}, "data": {"ledger": ledger}}),
    );
    cluster.now += 3_600;
    assert_eq!(cluster.roll(), ["x2"]);
    cluster.assert_state("Soaking");
}

/// Gives `owner` a failed resource that has the label of `x1`, and returns the reference to it.
fn add_failed(cluster: &mut Cluster, owner: &Json, namespace: &str) -> Json {
    let mut resource = synced("False");
    (resource["apiVersion"], resource["kind"]) = ("x/v1".into(), "Inner".into());
    resource["metadata"] = json!({"name": "inner", "namespace": namespace, "labels": {names::COMPOSITE: "x1"},
        "ownerReferences": [{"uid": owner["metadata"]["uid"]}]});
    cluster.create(resource);
    json!({"apiVersion": "x/v1", "kind": "Inner", "name": "inner"})
}

#[test]
fn a_resource_of_a_nested_xr_pauses_it_too() {
    let mut cluster = with_resources(SOAKED, 3, 1);
    cluster.roll_to("v2");
    let nested = cluster.get("K0", "x1").clone();
    let reference = add_failed(&mut cluster, &nested, "ns");
    cluster.edit("K0", "x1", &json!({"spec": {"crossplane": {"compositionRef": {"name": "inner"}, "resourceRefs": [reference]}}}));
    cluster.edit("K0", "x1", &synced("True"));
    cluster.now += 7_200;
    assert_eq!(cluster.roll(), NOTHING);
    assert_has(&cluster.state(), &["Paused", "its Inner inner reports a failure"]);
}
