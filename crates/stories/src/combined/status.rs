//! What an object's status says, by the docs and without the function.

use rollout_simulate::LEDGER_KEY;
use rollout_wire::Document;
use serde_json::Value as Json;

fn conditions(live: &Json) -> impl Iterator<Item = &Json> {
    live["status"]["conditions"].as_array().into_iter().flatten()
}

pub fn is_terminating(live: &Json) -> bool {
    !live["metadata"]["deletionTimestamp"].is_null()
}

pub fn generation(live: &Json) -> f64 {
    live["metadata"]["generation"].as_f64().unwrap()
}

/// The generation that its controller last spoke of, if it says.
pub fn reported_generation(live: &Json) -> Option<f64> {
    let synced = conditions(live).find(|it| it["type"] == "Synced");
    synced.unwrap_or(&live["status"])["observedGeneration"].as_f64()
}

pub fn is_ready(live: &Json) -> bool {
    let status = &live["status"];
    !is_terminating(live)
        && match live["kind"].as_str().unwrap() {
            "ConfigMap" | "EnvironmentConfig" => true,
            "Deployment" => {
                status["observedGeneration"] == live["metadata"]["generation"]
                    && status["updatedReplicas"] == 1
                    && status["availableReplicas"] == 1
                    && failures(live).is_empty()
            }
            _ => conditions(live).any(|it| it["type"] == "Ready" && it["status"] == "True"),
        }
}

/// The conditions that report one.
pub fn failures(live: &Json) -> Vec<&Json> {
    let can_fail = |it: &&Json| {
        matches!(it["type"].as_str(), Some("Synced" | "LastAsyncOperation" | "Progressing"))
    };
    conditions(live).filter(can_fail).filter(|it| it["status"] == "False").collect()
}

pub fn is_healthy(live: &Json) -> bool {
    is_ready(live) && failures(live).is_empty()
}

/// Nothing is down while its controller has yet to see it, nor is a Deployment that serves.
pub fn is_down(live: &Json) -> bool {
    let is_catching_up = !is_terminating(live)
        && (live["status"].is_null()
            || live["kind"] == "Deployment"
                && (live["status"]["availableReplicas"] == 1
                    || reported_generation(live) < Some(generation(live))));
    !failures(live).is_empty() || !is_ready(live) && !is_catching_up
}

/// Whether every step of ours says that nothing waits.
pub fn is_sequenced(xr: &Document) -> bool {
    xr.conditions().all(|it| it.is_true() || !it.field("type").ends_with("Sequenced"))
}

/// Whether the steps with this prefix say that a stage soaks, or awaits an approval.
pub fn is_at_gate(xr: &Document, prefix: &str) -> bool {
    xr.condition(&format!("{prefix}Sequenced")).is_some_and(|it| match it.field("reason") {
        // Data that is held has this reason too.
        "AwaitingApproval" => it.field("message").contains("awaits approval"),
        reason => reason == "Soaking",
    })
}

pub fn is_ledger(key: &str) -> bool {
    key.starts_with(LEDGER_KEY)
}
