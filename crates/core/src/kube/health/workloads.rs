//! Pods, and what runs, scales and guards them. Rollouts are judged as `kubectl rollout status` does.

use rollout_wire::Document;

use super::{UNSEEN, Verdict, require};

const ROLLING: &str = "has not finished rolling out";

/// Kubernetes leaves out a count of zero.
fn status(live: &Document, field: &str) -> f64 {
    live.number(&["status", field]).unwrap_or(0.0)
}

fn wanted_replicas(live: &Document) -> f64 {
    live.number(&["spec", "replicas"]).unwrap_or(1.0)
}

fn is_current(live: &Document) -> Verdict {
    let generation = live.generation();
    require(status(live, "observedGeneration") >= generation, UNSEEN)
}

fn updates_on_delete(live: &Document) -> bool {
    live.text(&["spec", "updateStrategy", "type"]).is_some_and(|strategy| strategy == "OnDelete")
}

pub fn deployment(live: &Document) -> Verdict {
    is_current(live)?;
    let progress = live.condition("Progressing");
    require(
        progress.is_none_or(|it| it.field("reason") != "ProgressDeadlineExceeded"),
        "is past its progress deadline",
    )?;
    let updated = status(live, "updatedReplicas");
    let only_new_pods = updated >= wanted_replicas(live) && status(live, "replicas") <= updated;
    require(only_new_pods && status(live, "availableReplicas") >= updated, ROLLING)
}

pub fn stateful_set(live: &Document) -> Verdict {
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

pub fn daemon_set(live: &Document) -> Verdict {
    is_current(live)?;
    let wanted = live.number(&["status", "desiredNumberScheduled"]).ok_or(ROLLING)?;
    let is_updated = updates_on_delete(live) || status(live, "updatedNumberScheduled") >= wanted;
    require(is_updated && status(live, "numberAvailable") >= wanted, ROLLING)
}

pub fn replica_set(live: &Document) -> Verdict {
    is_current(live)?;
    require(!live.condition_is_true("ReplicaFailure"), "can't create its pods")?;
    require(status(live, "availableReplicas") >= wanted_replicas(live), ROLLING)
}

pub fn autoscaler(live: &Document) -> Verdict {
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

pub fn pod(live: &Document) -> Verdict {
    match live.text(&["status", "phase"]).as_deref() {
        Some("Succeeded") => Ok(()),
        Some("Failed") => Err("has failed"),
        _ => require(live.condition_is_true("Ready"), "is not ready"),
    }
}

/// A budget need not be met: it may come before its pods, or allow no disruption on purpose.
pub fn disruption_budget(live: &Document) -> Verdict {
    is_current(live)?;
    let allowed = live.condition("DisruptionAllowed");
    require(allowed.is_none_or(|it| it.field("reason") != "SyncFailed"), "can't count its pods")
}
