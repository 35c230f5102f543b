//! Objects as a GCP Composition makes them: about 2.4 kB desired and 4 kB observed,
//! `managedFields` included.

use serde_json::{Value as Json, json};

pub fn xr(spec: &Json) -> Json {
    let xr = json!({"apiVersion": "example.org/v1", "kind": "Platform", "metadata": {"name": "shop"}, "spec": spec});
    as_live(xr, "shop")
}

pub fn instance(key: &str) -> Json {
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

pub fn usage(by: &str, of: &str) -> Json {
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

pub fn as_live(mut object: Json, key: &str) -> Json {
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
