//! Takes a plan past its soaks and approvals, without waiting for either.

use rollout_core::{kube::names, respond::Pause};
use rollout_simulate::Cluster;
use rollout_wire::WriteError;

use crate::plan::{Plan, PlannedPause};

/// Gives every approval, or if none is due, moves the clock to the end of the first soak. Returns
/// whether there was anything to pass.
pub fn pass(plan: &mut Plan, cluster: &mut Cluster, pauses: &[&Pause]) -> Result<bool, WriteError> {
    let tokens: Vec<&str> = pauses.iter().filter_map(|pause| pause.token.as_deref()).collect();
    let end = |pause: &Pause| pause.soak.map(|(_, end)| end);
    let first_end =
        pauses.iter().filter_map(|pause| end(pause)).min().filter(|_| tokens.is_empty());
    for pause in pauses.iter().filter(|pause| end(pause) == first_end) {
        plan.pauses.push(PlannedPause {
            group: pause.group.to_string(),
            stage: pause.stage,
            after_batch: plan.updates.len(),
            soak_seconds: pause.soak.map(|(seconds, _)| seconds),
            approval: pause.soak.is_none(),
            after_order: plan.last_order(),
        });
    }
    if !tokens.is_empty() {
        cluster.xr.set(&["metadata", "annotations", names::APPROVE], tokens.join(","))?;
    }
    cluster.now = first_end.unwrap_or(cluster.now);
    Ok(!pauses.is_empty())
}
