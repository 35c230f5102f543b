//! Kubernetes' own kinds, and volume snapshots.

use rollout_wire::Document;

use super::FAILED;
use crate::kube::health::{
    Reasons::Only,
    Sign::{Condition, Field, Present},
    Verdict, require,
    rule::{Rule, kinds},
    sign::{is_true, phase},
    workloads,
};

pub const CORE: &[Rule] = &[
    kinds(&["ConfigMap", "Endpoints", "Secret", "ServiceAccount"]),
    kinds(&["LimitRange", "Namespace", "ResourceQuota"]),
    kinds(&["Pod"]).pass(workloads::pod).fail_on(&[(phase(&["Failed"]), FAILED)]),
    kinds(&["Service"]).pass(service),
    kinds(&["PersistentVolume"]).pass(volume).fail_on(&[(phase(&["Failed"]), FAILED)]),
    kinds(&["PersistentVolumeClaim"]).need(&[(phase(&["Bound"]), "is not bound")]),
];

pub const APPS: &[Rule] = &[
    kinds(&["Deployment"]).pass(workloads::deployment).fail_on(&[
        (
            Condition("Progressing", "False", Only(&["ProgressDeadlineExceeded"])),
            "is past its progress deadline",
        ),
        (is_true("ReplicaFailure"), "can't create its pods"),
    ]),
    kinds(&["StatefulSet"]).pass(workloads::stateful_set),
    kinds(&["DaemonSet"]).pass(workloads::daemon_set),
    kinds(&["ReplicaSet"]).pass(workloads::replica_set),
];

pub const BATCH: &[Rule] = &[
    kinds(&["Job"])
        .need(&[(is_true("Complete"), "has not completed")])
        .fail_on(&[(is_true("Failed"), FAILED)]),
    // A CronJob has no health of its own, and may not run for months.
    kinds(&["CronJob"]),
];

pub const AUTOSCALING: &[Rule] = &[kinds(&["HorizontalPodAutoscaler"]).pass(workloads::autoscaler)];

pub const POLICY: &[Rule] = &[kinds(&["PodDisruptionBudget"]).pass(workloads::disruption_budget)];

pub const NETWORKING: &[Rule] =
    &[kinds(&["Ingress"]).pass(has_address), kinds(&["IngressClass", "NetworkPolicy"])];

pub const EXTENSIONS: &[Rule] =
    &[kinds(&["CustomResourceDefinition"]).need(&[(is_true("Established"), "is not established")])];

pub const REGISTRATION: &[Rule] =
    &[kinds(&["APIService"]).need(&[(is_true("Available"), "is not available")])];

pub const SNAPSHOTS: &[Rule] = &[
    kinds(&["VolumeSnapshot"])
        .need(&[(Field(&["readyToUse"], &["true"]), "is not ready to use")])
        .fail_on(&[(Present(&["error"]), FAILED)]),
    kinds(&["VolumeSnapshotClass"]),
];

fn service(live: &Document) -> Verdict {
    let is_balanced = live.text(&["spec", "type"]).is_some_and(|it| it == "LoadBalancer");
    if is_balanced { has_address(live) } else { Ok(()) }
}

fn has_address(live: &Document) -> Verdict {
    require(live.list(&["status", "loadBalancer", "ingress"]).len() > 0, "has no address yet")
}

/// It need not be bound, since its claim may come after it.
fn volume(live: &Document) -> Verdict {
    match live.text(&["status", "phase"]).as_deref() {
        Some("Available" | "Bound") => Ok(()),
        Some("Released") => Err("has lost its claim, and has not been reclaimed"),
        _ => Err("is not available"),
    }
}
