//! Takes a plan past its soaks, approvals and windows, without waiting for any.

use rollout_core::{
    kube::names,
    respond::{Closure, Pause},
};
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
            data: timeline::names(&held.keys),
            approval: true,
            ..PlannedPause::after(plan)
        });
    }
    for postponed in told.insights.values().filter_map(|insight| insight.postponement.as_ref()) {
        tokens.push(&postponed.token);
        note_closure(plan, &postponed.closure);
    }
    let end = |pause: &Pause| pause.soak.map(|(_, end)| end);
    let first_end =
        pauses.iter().filter_map(|pause| end(pause)).min().filter(|_| tokens.is_empty());
    for pause in pauses.iter().filter(|pause| end(pause) == first_end) {
        plan.pauses.push(PlannedPause {
            group: Some(pause.group.to_string()),
            stage: Some(pause.stage),
            soak_seconds: pause.soak.map(|(seconds, _)| seconds),
            approval: pause.soak.is_none(),
            ..PlannedPause::after(plan)
        });
    }
    if !tokens.is_empty() {
        cluster.xr.set(&["metadata", "annotations", names::APPROVE], tokens.join(","))?;
    }
    cluster.now = first_end.unwrap_or(cluster.now);
    Ok(!pauses.is_empty() || !tokens.is_empty())
}

/// It holds for all that follows, so it is shown once.
fn note_closure(plan: &mut Plan, closure: &Closure) {
    let (windows, suspended) = match closure {
        Closure::Outside { opens: Some(_), windows } => (Some(windows.to_string()), None),
        Closure::Outside { opens: None, .. } => (None, Some("no window ever opens".to_owned())),
        Closure::SuspendWhen => (None, Some("suspendWhen is true".to_owned())),
        Closure::Uncomputed(fault) => (None, Some(fault.to_string())),
    };
    if !plan.pauses.iter().any(|it| it.windows == windows && it.suspended == suspended) {
        plan.pauses.push(PlannedPause { windows, suspended, ..PlannedPause::after(plan) });
    }
}
