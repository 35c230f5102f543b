//! Takes a plan past its soaks and approvals, without waiting for either.

use std::collections::BTreeSet;

use rollout_core::{kube::names, respond::Pause};
use rollout_simulate::Cluster;
use rollout_wire::WriteError;

use crate::{
    plan::{Plan, PlannedPause},
    play::{pipeline::Told, timeline},
};

/// Gives every approval, or if none is due, moves the clock to the end of the first soak. Returns
/// whether there was anything to pass.
pub fn pass(plan: &mut Plan, cluster: &mut Cluster, told: &Told) -> Result<bool, WriteError> {
    let pauses: Vec<&Pause> = told.insights.values().flat_map(|insight| &insight.pauses).collect();
    let mut tokens: Vec<&str> = pauses.iter().filter_map(|pause| pause.token.as_deref()).collect();
    for held in told.insights.values().filter_map(|insight| insight.held_data.as_ref()) {
        tokens.push(&held.token);
        plan.pauses.push(PlannedPause {
            group: None,
            stage: None,
            data: timeline::names(&held.keys),
            after_batch: plan.updates.len(),
            soak_seconds: None,
            approval: true,
            after_order: plan.last_order(),
        });
    }
    let end = |pause: &Pause| pause.soak.map(|(_, end)| end);
    let first_end =
        pauses.iter().filter_map(|pause| end(pause)).min().filter(|_| tokens.is_empty());
    for pause in pauses.iter().filter(|pause| end(pause) == first_end) {
        plan.pauses.push(PlannedPause {
            group: Some(pause.group.to_string()),
            stage: Some(pause.stage),
            data: BTreeSet::new(),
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
    Ok(!pauses.is_empty() || !tokens.is_empty())
}
