//! Requests as a GCP Composition makes them: about 2.4 kB desired and 4 kB observed for each
//! resource, `managedFields` included.

use std::fmt;

use bytes::Bytes;
use clap::ValueEnum;
use serde_json::{Value as Json, json};

use crate::support::{API_VERSION, encode::encode_request};

const TIERS: [&str; 4] = ["network", "db", "cache", "app"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Scenario {
    /// Four patterns in the sequencer dialect. Half of the resources are observed.
    Sequencing,
    /// The same in the native dialect, with a template, default labels and readiness on each.
    Full,
    /// One rule of literal names.
    Chain,
    /// Every resource uses the first, and all are observed, with their Usages.
    Usages,
    /// A paced group whose members are all outdated, so nearly all are sent as last applied.
    Paced,
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().unwrap().get_name())
    }
}

impl Scenario {
    pub fn sizes(self) -> &'static [usize] {
        match self {
            Self::Sequencing | Self::Full => &[10, 100, 1_000, 10_000],
            Self::Chain | Self::Usages => &[100],
            Self::Paced => &[1_000],
        }
    }

    pub fn suits_peers(self, size: usize) -> bool {
        size <= 1_000 && !matches!(self, Self::Full | Self::Paced)
    }

    /// One request in several map orders.
    pub fn requests(self, size: usize) -> Vec<Bytes> {
        let live = if matches!(self, Self::Usages | Self::Paced) { size } else { size / 2 };
        let keys: Vec<String> =
            (0..size).map(|n| format!("{}-{n}", TIERS[n * TIERS.len() / size])).collect();
        let (mut desired, mut observed) = (json!({}), json!({}));
        for (n, key) in keys.iter().enumerate() {
            let is_marked = n < live && !matches!(self, Self::Full | Self::Paced);
            desired[key] = json!({"resource": instance(key), "ready": is_marked.then_some(true)});
            if n < live {
                observed[key] = json!({"resource": as_live(instance(key), key)});
            }
            if self == Self::Usages && n > 0 {
                observed[format!("{key}-{}-usage", keys[0])] =
                    json!({"resource": usage(key, &keys[0])});
            }
        }
        let xr = json!({"apiVersion": "example.org/v1", "kind": "Platform", "metadata": {"name": "shop"}, "spec": {"team": "Retail"}});
        let request = json!({
            "tag": "0".repeat(64),
            "input": self.input(&keys),
            "observed": {"composite": {"resource": as_live(xr, "shop")}, "resources": observed},
            "desired": {"composite": {"resource": {}}, "resources": desired},
        });
        (0..if size > 1_000 { 3 } else { 8 }).map(|seed| encode_request(&request, seed)).collect()
    }

    fn input(self, keys: &[String]) -> Json {
        let tiers = json!([{"sequence": TIERS.map(|tier| format!("{tier}-.*"))}]);
        let mut input = match self {
            Self::Sequencing => json!({"rules": tiers}),
            Self::Chain => json!({"rules": [{"sequence": keys}]}),
            Self::Usages => {
                json!({"enableDeletionSequencing": true, "rules": [{"sequence": [keys[0], ".*-[1-9][0-9]*"]}]})
            }
            Self::Paced => {
                json!({"groups": [{"name": "all", "members": [".*"], "pacing": {"maxConcurrentPercent": 1}}]})
            }
            Self::Full => json!({
                "rules": tiers,
                "labels": {"defaults": {"Team": "${xr.spec.team}", "env": "prod"}},
                "templates": {
                    "apply": [{"match": [".*"], "names": ["baseline"]}],
                    "inline": {"baseline": {"spec": {
                        "providerConfigRef": {"name": "gcp"},
                        "forProvider": {"deletionProtection": true, "shieldedInstanceConfig": {"enableSecureBoot": true}},
                    }}},
                },
            }),
        };
        let is_native = matches!(self, Self::Full | Self::Paced);
        input["apiVersion"] =
            if is_native { API_VERSION } else { "sequencer.fn.crossplane.io/v1beta1" }.into();
        input["kind"] = "Input".into();
        input
    }
}

fn instance(key: &str) -> Json {
    let project = "https://www.googleapis.com/compute/v1/projects/acme-prod";
    let disks: Vec<Json> = (0..3)
        .map(|n| json!({"deviceName": format!("data-{n}"), "mode": "READ_WRITE", "source": format!("{project}/zones/europe-west1-b/disks/{key}-{n}")}))
        .collect();
    json!({
        "apiVersion": "compute.gcp.upbound.io/v1beta2",
        "kind": "Instance",
        "metadata": {"labels": {"app.kubernetes.io/part-of": "shop", "example.org/role": key}, "annotations": {"crossplane.io/external-name": key}},
        "spec": {"deletionPolicy": "Delete", "forProvider": {
            "project": "acme-prod", "zone": "europe-west1-b", "machineType": "e2-standard-2", "allowStoppingForUpdate": true,
            "labels": {"role": key, "cost-center": "cc-1042"},
            "tags": ["http-server", "https-server", "allow-health-checks"],
            "bootDisk": {"autoDelete": true, "initializeParams": {"image": "debian-cloud/debian-12", "size": 20, "type": "pd-balanced"}},
            "attachedDisk": disks,
            "networkInterface": [{"network": format!("{project}/global/networks/shop"), "subnetwork": format!("{project}/regions/europe-west1/subnetworks/apps"), "stackType": "IPV4_ONLY"}],
            "serviceAccount": {"email": "shop@acme-prod.iam.gserviceaccount.com", "scopes": ["cloud-platform"]},
            "scheduling": {"automaticRestart": true, "onHostMaintenance": "MIGRATE", "preemptible": false},
            "metadata": {"enable-oslogin": "TRUE", "startup-script": "systemctl enable --now shop.service\n".repeat(17)},
        }},
    })
}

fn usage(by: &str, of: &str) -> Json {
    let end = |key: &str| json!({"apiVersion": "compute.gcp.upbound.io/v1beta2", "kind": "Instance", "resourceRef": {"name": format!("shop-{key}")}});
    let spec =
        json!({"by": end(by), "of": end(of), "reason": "dependency", "replayDeletion": false});
    let mut usage = as_live(
        json!({"apiVersion": "protection.crossplane.io/v1beta1", "kind": "ClusterUsage", "spec": spec}),
        by,
    );
    usage["metadata"]["name"] = format!("instance-shop-{by}-000000-dependency").into();
    usage
}

fn as_live(mut object: Json, key: &str) -> Json {
    let manager = format!("apiextensions.crossplane.io/composed/{}", "0".repeat(64));
    let fields =
        json!({"f:metadata": owned(&object["metadata"]), "f:spec": owned(&object["spec"])});
    let condition = |kind, reason| json!({"type": kind, "status": "True", "reason": reason, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    object["metadata"]["managedFields"] = json!([{"manager": manager, "operation": "Apply", "apiVersion": object["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields}]);
    object["metadata"]["name"] = format!("shop-{key}").into();
    object["metadata"]["uid"] = "3f0b6a52-7c1e-4d8a-9b64-2f5c8e7d1a90".into();
    object["metadata"]["generation"] = 3.into();
    object["status"] = json!({
        "atProvider": {"id": format!("projects/acme-prod/zones/europe-west1-b/instances/{key}"), "currentStatus": "RUNNING"},
        "conditions": [condition("Synced", "ReconcileSuccess"), condition("Ready", "Available")],
    });
    object
}

fn owned(value: &Json) -> Json {
    Json::Object(
        value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, child)| (format!("f:{key}"), owned(child)))
            .collect(),
    )
}
