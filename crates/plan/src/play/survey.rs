//! Takes stock of the cluster before the first reconcile.

use rollout_base::fault::some_of;
use rollout_core::kube::{health, names, recognize::is_generated_usage, reports::Reports};
use rollout_simulate::Cluster;
use rollout_wire::{Document, Text};
use serde_json::json;

use crate::{Failure, diff, plan::Plan, play::pipeline::Pipeline};

/// Reconciles to work out a status in which one field comes from another.
const STATUS_ROUNDS: usize = 3;

/// Notes what exists, and gives it what its files leave out.
pub fn run(plan: &mut Plan, cluster: &mut Cluster, pipeline: &Pipeline) -> Result<(), Failure> {
    let has_others = pipeline.steps.iter().any(|step| step.ours().is_none() && !step.is_skipped());
    for key in cluster.keys().filter(|key| !names::is_own_key(key)).cloned().collect::<Vec<Text>>()
    {
        let Some(live) = cluster.get(&key) else { continue };
        let planned = plan.resources.entry(key.to_string()).or_default();
        let (api_version, kind) = live.type_meta();
        (planned.exists, planned.api_version, planned.kind) =
            (true, api_version.into(), kind.into());
        if is_generated_usage(live) {
            plan.usages.insert(key.to_string());
        } else if let Some(state) = ailment(live) {
            plan.assumed_recovered.insert(key.to_string(), state.to_owned());
        }
        // A plan's own output has no status. Its members would look down, and skip every stage.
        let is_judged = has_others || live.annotation(names::REVISION).is_some();
        if is_judged && live.get("status").is_none() && live.meta("resourceVersion").is_empty() {
            cluster.settle(&key).map_err(|error| Failure::Failed(format!("{key}: {error}")))?;
        }
    }
    plan.is_change = !plan.resources.is_empty();
    let lacking = some_of(pipeline.stand_ins.lacking_details(cluster), 4);
    plan.warnings.extend((!lacking.is_empty()).then(|| {
        format!(
            "the connection details of {lacking} are placeholders, so what reads them shows as \
             changed; pass their Secrets with --required-resources"
        )
    }));
    if plan.is_change && cluster.xr.get("status").is_none() {
        restore_status(cluster, pipeline)?;
    }
    Ok(())
}

/// What is wrong with a live object, in words that complete "it …".
fn ailment(live: &Document) -> Option<&'static str> {
    let reports = Reports::read(live);
    if !reports.failures.is_empty() {
        Some("has failed")
    } else if reports.is_reconcile_paused {
        Some("is paused")
    } else if reports.is_silent || live.is_being_deleted() {
        None
    } else {
        let is_unready = live.condition("Ready").is_some_and(|ready| !ready.is_true());
        health::judge(live).map_or(is_unready.then_some("is not ready"), Result::err)
    }
}

/// A live XR has the status that its pipeline gave it. Without that, all that is patched from the
/// status would seem to be removed, and to come back a reconcile later.
fn restore_status(cluster: &mut Cluster, pipeline: &Pipeline) -> Result<(), Failure> {
    let mut known = json!({});
    for _ in 0..STATUS_ROUNDS {
        let mut trial = cluster.clone();
        // The first real reconcile fails in the same way, and says so.
        let (Ok(reconciled), _) = pipeline.reconcile(&mut trial)? else { break };
        let status = diff::status(&reconciled.desired.xr())?;
        if status == known {
            break;
        }
        cluster.xr.set(&["status"], &status).map_err(Failure::failed)?;
        known = status;
    }
    Ok(())
}
