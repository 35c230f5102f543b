//! The health of the kinds that have no `Ready` condition. The workloads' rules are those of
//! `kubectl rollout status`; the rest follow each kind's API reference.

use crate::wire::Document;

/// Ready, or why not, in words that complete "which …".
pub type Verdict = Result<(), &'static str>;

pub fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

const ROLLING: &str = "has not finished rolling out";

/// `None` for a kind without a rule of its own.
pub fn judge(live: &Document) -> Option<Verdict> {
    let kind = live.group_kind();
    Some(match (&*kind.group, &*kind.kind) {
        ("apps", "Deployment") => deployment(live),
        ("apps", "StatefulSet") => stateful_set(live),
        ("apps", "DaemonSet") => daemon_set(live),
        ("apps", "ReplicaSet") => replica_set(live),
        ("batch", "Job") if live.condition_is_true("Failed") => Err("has failed"),
        ("batch", "Job") => require(live.condition_is_true("Complete"), "has not completed"),
        ("", "Pod") => match live.text(&["status", "phase"]).as_deref() {
            Some("Succeeded") => Ok(()),
            Some("Failed") => Err("has failed"),
            _ => require(live.condition_is_true("Ready"), "is not ready"),
        },
        ("", "Service") if live.text(&["spec", "type"]).is_some_and(|t| t == "LoadBalancer") => {
            has_address(live)
        }
        ("networking.k8s.io", "Ingress") => has_address(live),
        ("", "PersistentVolumeClaim") => require(
            live.text(&["status", "phase"]).is_some_and(|phase| phase == "Bound"),
            "is not bound",
        ),
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler(live),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            require(live.condition_is_true("Established"), "is not established")
        }
        // A CronJob has no health of its own, and may not run for months.
        ("batch", "CronJob")
        | (
            "",
            "ConfigMap" | "LimitRange" | "Namespace" | "ResourceQuota" | "Secret" | "Service"
            | "ServiceAccount",
        )
        | ("rbac.authorization.k8s.io", _)
        | ("networking.k8s.io", "NetworkPolicy")
        | ("storage.k8s.io", "StorageClass")
        | ("apiextensions.crossplane.io", "EnvironmentConfig")
        | (_, "ProviderConfig" | "ClusterProviderConfig") => Ok(()),
        _ => return None,
    })
}

/// Kubernetes leaves out a count of zero.
fn status(live: &Document, field: &str) -> f64 {
    live.number(&["status", field]).unwrap_or(0.0)
}

fn wanted_replicas(live: &Document) -> f64 {
    live.number(&["spec", "replicas"]).unwrap_or(1.0)
}

fn is_current(live: &Document) -> Verdict {
    let generation = live.number(&["metadata", "generation"]).unwrap_or(0.0);
    require(
        status(live, "observedGeneration") >= generation,
        "has a spec that its controller has not seen yet",
    )
}

fn updates_on_delete(live: &Document) -> bool {
    live.text(&["spec", "updateStrategy", "type"]).is_some_and(|strategy| strategy == "OnDelete")
}

fn deployment(live: &Document) -> Verdict {
    is_current(live)?;
    let progress = live.condition("Progressing").map(|condition| condition.field("reason"));
    require(
        progress.is_none_or(|reason| reason != "ProgressDeadlineExceeded"),
        "is past its progress deadline",
    )?;
    let updated = status(live, "updatedReplicas");
    let only_new_pods = updated >= wanted_replicas(live) && status(live, "replicas") <= updated;
    require(only_new_pods && status(live, "availableReplicas") >= updated, ROLLING)
}

fn stateful_set(live: &Document) -> Verdict {
    is_current(live)?;
    let wanted = wanted_replicas(live);
    let revision = |field| live.text(&["status", field]);
    let is_updated = match live.number(&["spec", "updateStrategy", "rollingUpdate", "partition"]) {
        _ if updates_on_delete(live) || wanted == 0.0 => true,
        Some(partition) => status(live, "updatedReplicas") >= wanted - partition,
        None => revision("updateRevision") == revision("currentRevision"),
    };
    require(is_updated && status(live, "readyReplicas") >= wanted, ROLLING)
}

fn daemon_set(live: &Document) -> Verdict {
    is_current(live)?;
    let wanted = live.number(&["status", "desiredNumberScheduled"]).ok_or(ROLLING)?;
    let is_updated = updates_on_delete(live) || status(live, "updatedNumberScheduled") >= wanted;
    require(is_updated && status(live, "numberAvailable") >= wanted, ROLLING)
}

fn replica_set(live: &Document) -> Verdict {
    is_current(live)?;
    require(!live.condition_is_true("ReplicaFailure"), "can't create its pods")?;
    require(status(live, "availableReplicas") >= wanted_replicas(live), ROLLING)
}

fn has_address(live: &Document) -> Verdict {
    require(live.list(&["status", "loadBalancer", "ingress"]).len() > 0, "has no address yet")
}

fn autoscaler(live: &Document) -> Verdict {
    require(
        live.condition("AbleToScale").is_none_or(|able| !able.is_false()),
        "can't scale its target",
    )?;
    let is_active = match live.condition("ScalingActive") {
        // A target of zero replicas turns scaling off on purpose.
        Some(active) => active.is_true() || active.field("reason") == "ScalingDisabled",
        // autoscaling/v1 has no conditions.
        None => {
            live.type_meta().0 == "autoscaling/v1"
                && live.number(&["status", "currentReplicas"]) > Some(0.0)
        }
    };
    require(is_active, "is not scaling yet")
}
