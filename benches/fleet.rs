//! The server's CPU and memory for one Operation over a large fleet.
//!
//! `cargo bench --bench fleet`

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark stops at its first surprise"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use bytes::Bytes;
use rollout_testkit::{encode_request, from_struct};
use rollout_wire::proto::{ResourceSelector, RunFunctionResponse, resource_selector::Match};
use serde_json::{Value as Json, json};
use support::{
    API_VERSION,
    grpc::{V1, call, connect, decode, fatal},
    process::{Process, command, cpu_time, memory_mib},
};
use tonic::transport::Channel;

const RUNS: u32 = 5;
const STATE: &str = "rollout.fn.crossplane.io/fleet";
const MARK: &str = "rollout.fn.crossplane.io/fleet.member";

/// As Crossplane leaves an XR with ten composed resources.
fn xr(number: usize) -> Json {
    let name = format!("tenant-{number}");
    let reference = |at| json!({"apiVersion": "ec2.aws.m.upbound.io/v1beta1", "kind": "Subnet", "name": format!("{name}-0123456789a{at}")});
    let condition = |kind, reason| json!({"type": kind, "status": "True", "reason": reason, "observedGeneration": 4, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let owned = json!({"f:spec": {"f:crossplane": {"f:compositionRef": {"f:name": {}}, "f:resourceRefs": {}}, "f:region": {}, "f:size": {}}});
    let entry = |at| json!({"manager": format!("apiextensions.crossplane.io/composite-{at}"), "operation": "Apply", "apiVersion": "example.org/v1", "time": "2026-01-01T00:00:00Z", "fieldsType": "FieldsV1", "fieldsV1": owned});
    json!({
        "apiVersion": "example.org/v1", "kind": "Tenant",
        "metadata": {
            "name": name, "namespace": format!("team-{}", number % 100), "uid": format!("{number:036}"),
            "resourceVersion": "1", "generation": 4, "labels": {"crossplane.io/composite": name, "tier": "standard"},
            "finalizers": ["composite.apiextensions.crossplane.io"], "managedFields": (0..7).map(entry).collect::<Json>(),
        },
        "spec": {
            "region": format!("region-{}", number % 5), "size": "large",
            "crossplane": {
                "compositionRef": {"name": "platform"}, "compositionRevisionRef": {"name": "platform-1"},
                "compositionUpdatePolicy": "Automatic", "resourceRefs": (0..10).map(reference).collect::<Json>(),
            },
        },
        "status": {"conditions": [
            condition("Responsive", "WatchCircuitClosed"), condition("Synced", "ReconcileSuccess"), condition("Ready", "Available"),
            condition("Sequenced", "Released"), condition("Configured", "Valid"),
        ]},
    })
}

fn pin(xr: &mut Json, revision: &Json) {
    xr["spec"]["crossplane"]["compositionRevisionRef"]["name"] = revision.clone();
    xr["spec"]["crossplane"]["compositionUpdatePolicy"] = "Manual".into();
    xr["metadata"]["annotations"] =
        json!({MARK: json!({"v": 1, "revision": revision}).to_string()});
}

/// The XR's composed resources, all healthy.
fn subnets(xr: &Json) -> Json {
    let owner = json!({"uid": xr["metadata"]["uid"], "controller": true});
    let subnet = |reference: &Json| {
        json!({
        "apiVersion": reference["apiVersion"], "kind": reference["kind"],
        "metadata": {"name": reference["name"], "generation": 4, "ownerReferences": [owner], "managedFields": xr["metadata"]["managedFields"]},
        "status": xr["status"],
        })
    };
    xr["spec"]["crossplane"]["resourceRefs"].as_array().unwrap().iter().map(subnet).collect()
}

struct Cluster {
    xrs: Vec<Json>,
    revisions: usize,
    ledger: Option<Json>,
}

fn objects(query: &ResourceSelector, Cluster { xrs, revisions, ledger }: &Cluster) -> Json {
    // The first revision says what an earlier run has left there, or a fleet at rest would write that.
    let released = format!("Released: {0} of {0} updated, 0 in flight, 0 failed", xrs.len());
    let revision = |number| {
        let annotations = if number == 1 { json!({STATE: released}) } else { json!({}) };
        json!({"metadata": {"name": format!("platform-{number}"), "annotations": annotations, "ownerReferences": [{"uid": "a"}]}, "spec": {"revision": number}})
    };
    match (&*query.kind, &query.r#match) {
        ("Composition", _) => {
            json!([{"metadata": {"uid": "a"}, "spec": {"compositeTypeRef": {"apiVersion": "example.org/v1", "kind": "Tenant"}}}])
        }
        ("CompositionRevision", _) => (1..=*revisions).map(revision).collect(),
        ("EnvironmentConfig", _) => ledger.iter().cloned().collect(),
        ("Subnet", Some(Match::MatchLabels(it))) => {
            let name = it.labels.values().next().unwrap();
            subnets(xrs.iter().find(|xr| xr["metadata"]["name"] == *name).unwrap())
        }
        _ => xrs.as_slice().into(),
    }
}

/// The requests of one Operation, and its last response.
async fn operation(channel: &Channel, cluster: &Cluster) -> (Vec<Bytes>, RunFunctionResponse) {
    let stages = json!([{"percent": 25, "soak": "1h"}, {"percent": 50, "approval": true}]);
    let mut request = json!({"input": {
        "apiVersion": API_VERSION, "kind": "Fleet", "composition": "platform",
        "filter": "object.metadata.?labels.tier.orValue('') != 'frozen'", "errorBudget": {"allowedCount": 1},
        "pacing": {"maxConcurrentPercent": 10, "stages": stages, "oneLocationAtATime": "object.spec.region"},
    }});
    let (mut requests, mut required) = (Vec::new(), None);
    loop {
        let encoded = encode_request(&request, 1);
        requests.push(encoded.clone());
        let response = decode(call(channel, V1, encoded).await.unwrap());
        assert_eq!(fatal(&response), None);
        if response.requirements == required {
            return (requests, response);
        }
        required = response.requirements;
        let wanted = required.iter().flat_map(|it| &it.resources);
        request["requiredResources"] =
            wanted.map(|(name, it)| (name, objects(it, cluster))).collect();
    }
}

/// Measures one Operation, and applies its writes.
async fn measure(case: &str, cluster: &mut Cluster) {
    let (server, address) = Process::serve(command().arg("--insecure"));
    let channel = connect(&address);
    let (requests, response) = operation(&channel, cluster).await;
    let writes = response.desired.unwrap().resources;
    let before = cpu_time(server.id());
    for request in (0..RUNS).flat_map(|_| &requests) {
        call(&channel, V1, request.clone()).await.unwrap();
    }
    let cpu = cpu_time(server.id())
        .zip(before)
        .map_or(Duration::ZERO, |(after, it)| after.saturating_sub(it));
    println!(
        "| {case} | {} | {} MB | {} | {} ms | {:.0} MiB |",
        cluster.xrs.len(),
        requests.last().unwrap().len() / 1_000_000,
        writes.len(),
        (cpu / RUNS).as_millis(),
        memory_mib(server.id(), "VmHWM").unwrap_or_default(),
    );
    for write in writes.into_values().map(|it| from_struct(&it.resource.unwrap())) {
        let is_written = |xr: &&mut Json| xr["metadata"]["name"] == write["metadata"]["name"];
        if let Some(xr) = cluster.xrs.iter_mut().find(is_written) {
            let mark: Json =
                serde_json::from_str(write["metadata"]["annotations"][MARK].as_str().unwrap())
                    .unwrap();
            pin(xr, &mark["revision"]);
        } else if write["kind"] == "EnvironmentConfig" {
            cluster.ledger = Some(write);
        }
    }
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    println!("| Fleet | XRs | Request | Writes | CPU | Peak |\n|---|--:|--:|--:|--:|--:|");
    for size in [5_000, 10_000] {
        let cluster = &mut Cluster { xrs: (0..size).map(xr).collect(), revisions: 1, ledger: None };
        runtime.block_on(measure("To enrol", cluster));
        cluster.xrs.iter_mut().for_each(|xr| pin(xr, &json!("platform-1")));
        runtime.block_on(measure("Just enrolled", cluster));
        runtime.block_on(measure("At rest", cluster));
        cluster.revisions = 2;
        runtime.block_on(measure("To move", cluster));
        runtime.block_on(measure("In flight", cluster));
    }
}
