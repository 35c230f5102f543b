//! Shows each run of a check as a pause, since it leaves nothing behind.

use std::collections::BTreeSet;

use rollout_core::kube::check;
use rollout_wire::Text;

use crate::{
    plan::{Plan, PlannedPause, check_selector},
    play::pipeline::Told,
};

/// Notes the runs that a reconcile has created.
pub fn record(plan: &mut Plan, created: &[Text], told: &Told, failing: &BTreeSet<Text>) {
    let running = told.insights.values().flat_map(|insight| &insight.checks);
    for run in running.filter(|run| created.contains(&run.key)) {
        plan.pauses.push(PlannedPause {
            group: Some(run.group.to_string()),
            stage: Some(run.stage),
            check: Some(run.name.to_string()),
            ..PlannedPause::after(plan)
        });
        plan.assumed_failed
            .extend(Some(check_selector(&run.name)).filter(|it| failing.contains(&**it)));
    }
}

/// Whether the resource or the check under this key is assumed to fail.
pub fn fails(plan: &Plan, key: &str) -> bool {
    plan.assumed_failed
        .contains(&check::name_in(key).map_or_else(|| key.to_owned(), check_selector))
}
