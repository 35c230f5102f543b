//! The health check for Flux, computed by our own CEL.

use rollout_testkit::yaml;
use serde_json::json;

use crate::{
    plan::{ours, plan_json, scenario},
    read,
};

/// The first of Flux's expressions that holds, in the order in which it tries them.
fn verdict(seen: u8, reason: &str, is_failing: bool) -> &'static str {
    let conditions = json!([
        {"type": "Synced", "status": "True", "observedGeneration": 2},
        {"type": "RolloutObserved", "status": "True", "message": seen.to_string()},
        {"type": "Ready", "status": "True"},
        {"type": "Sequenced", "status": if reason == "Released" { "True" } else { "False" }, "reason": reason},
        {"type": "ResourcesHealthy", "status": if is_failing { "False" } else { "True" }},
    ]);
    let context =
        format!("--context-values=xr={}", json!({"generation": 2, "conditions": conditions}));
    let check = yaml(&read("deploy/gitops/flux-health.yaml"))["healthCheckExprs"][0].take();
    let holds = |name: &&str| {
        let source = check[name]
            .as_str()
            .unwrap()
            .replace("status.", "context.xr.")
            .replace("metadata.", "context.xr.");
        let entry = json!({"name": "a", "condition": source, "resource": {"apiVersion": "x/v1", "kind": "K"}});
        plan_json(&scenario(&ours(&format!("resources: [{entry}]")), &[]), &[&context])["summary"]["create"]
            == 1
    };
    ["inProgress", "failed", "current"].into_iter().find(holds).unwrap_or("inProgress")
}

#[test]
fn flux_waits_for_the_rollout_and_fails_on_a_pause() {
    assert_eq!(
        [
            verdict(2, "Released", false),
            verdict(2, "Released", true),
            verdict(1, "Released", false),
            verdict(2, "Soaking", false),
            verdict(2, "Paused", true)
        ],
        ["current", "inProgress", "inProgress", "inProgress", "failed"]
    );
}
