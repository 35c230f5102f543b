//! What only the end of a plan can tell.

use rollout_base::fault::{FaultKind, quote, some_of};
use rollout_core::kube::names::{COMPOSITE, MOVED};
use rollout_simulate::{ApplyError, Cluster};
use rollout_wire::{Resource, State, proto::Ready};

use crate::{
    plan::{Action, Plan, Summary},
    play::{
        pipeline::{Pipeline, Told},
        renames,
        timeline::names,
    },
};

/// How function-patch-and-transform's warning about a resource that it withholds begins.
const NOT_ADDING: &str = "not adding new composed resource \"";

/// Reads the last reconcile, in which nothing changed.
pub fn conclude(plan: &mut Plan, cluster: &Cluster, pipeline: &Pipeline, told: Told) {
    for (lack, is_unknown) in pipeline.lacks(&told) {
        if is_unknown {
            plan.unknowns.insert(lack);
        } else {
            plan.notes.push(lack);
        }
    }
    plan.required = told.required;
    for (position, warnings) in told.warnings {
        let step = &pipeline.steps[position].name;
        for warning in warnings {
            let withheld = warning.strip_prefix(NOT_ADDING).and_then(|rest| rest.split_once('"'));
            if let Some((key, _)) = withheld {
                plan.resources.entry(key.to_owned()).or_default();
                plan.never_created.insert(key.to_owned(), format!("step {step}: {warning}"));
            } else {
                plan.warnings.insert(format!("step {step}: {warning}"));
            }
        }
    }
    for insight in told.insights.into_values() {
        // Every provider has reported, so no waiting will cure it.
        let uncomputed = insight.uncomputed.filter(|_| plan.assumed_failed.is_empty());
        match uncomputed {
            Some(fault) if fault.kind == FaultKind::Unreported => {
                plan.unknowns.insert(format!("{fault}."));
            }
            fault => plan.fatal = plan.fatal.take().or(fault.map(|it| it.to_string())),
        }
        plan.guesses.extend(insight.guesses);
        for (before, after) in &insight.links {
            for key in after {
                plan.resources.entry(key.to_string()).or_default().waits_for.extend(names(before));
            }
        }
        for (key, group) in insight.groups {
            plan.resources.entry(key.to_string()).or_default().group = Some(group.to_string());
        }
        let missing = insight.withheld.into_iter().filter(|(key, _)| cluster.get(key).is_none());
        plan.never_created.extend(missing.map(|(key, why)| (key.to_string(), why)));
        plan.never_changed.extend(names(&insight.outdated));
        plan.never_removed.extend(names(&insight.leaving));
    }
    let unfinished =
        cluster.xr.conditions().filter(|c| c.field("type").ends_with("Sequenced") && c.is_false());
    plan.unfinished = unfinished.map(|condition| condition.field("message").to_string()).collect();
}

/// Adds what follows from all the reconciles, of which the last wanted `desired`.
pub fn sum_up(plan: &mut Plan, cluster: &Cluster, desired: &State) -> Result<(), ApplyError> {
    // Usages go from the list, as do removed resources, and withheld ones that are no longer wanted.
    plan.resources.retain(|key, planned| {
        let is_live = cluster.get(key).is_some() && !plan.usages.contains(key);
        is_live || planned.created.is_some() || plan.never_created.contains_key(key)
    });
    plan.never_removed.retain(|key| !plan.usages.contains(key));
    plan.final_objects = final_objects(cluster, desired)?;
    renames::find(&mut plan.changes);
    count_changes(plan);
    let details = desired.composite.iter().flat_map(Resource::connection_details);
    plan.connection_details = details.flatten().collect();
    plan.incomplete = plan.is_incomplete();
    if !plan.incomplete && plan.assumed_failed.is_empty() && !cluster.xr.condition_is_true("Ready")
    {
        note_unready(plan, desired);
    }
    warn_of_ignored_names(plan, cluster, desired);
    Ok(())
}

pub fn count_changes(plan: &mut Plan) {
    let count = |action| plan.keys_with(|change| change.action == action).len();
    plan.summary = Summary {
        create: count(Action::Create),
        change: count(Action::Change),
        remove: count(Action::Remove),
        abandon: count(Action::Abandon),
        r#move: count(Action::Move),
        orphan: count(Action::Orphan),
        replace: count(Action::Replace),
    };
}

fn note_unready(plan: &mut Plan, desired: &State) {
    let unready = desired.resources.iter().filter(|(_, resource)| resource.ready() != Ready::True);
    let unready = some_of(unready.map(|(key, _)| key), 6);
    if !unready.is_empty() {
        plan.notes
            .push(format!("The XR never turns Ready, since no step marks these ready: {unready}."));
    }
}

fn warn_of_ignored_names(plan: &mut Plan, cluster: &Cluster, desired: &State) {
    let ignored = desired.resources.iter().filter_map(|(key, resource)| {
        let (live, wanted) = (cluster.get(key)?, resource.body().meta("name"));
        let is_ignored =
            !wanted.is_empty() && wanted != live.meta("name") && live.annotation(MOVED).is_none();
        is_ignored.then(|| (key, live.meta("name"), wanted))
    });
    let [(key, kept, wanted), others @ ..] = &ignored.collect::<Vec<_>>()[..] else { return };
    let others = some_of(others.iter().map(|it| it.0), 6);
    plan.warnings.insert(format!(
        "{key} keeps the name {}, since Crossplane renames nothing; for an object named {}, give it a new key{}",
        quote(kept),
        quote(wanted),
        if others.is_empty() { others } else { format!("; the same goes for {others}") }
    ));
}

/// The XR, and each resource as it was last applied.
fn final_objects(cluster: &Cluster, desired: &State) -> Result<Vec<serde_json::Value>, ApplyError> {
    let mut objects = vec![cluster.xr.to_json()?];
    for (key, resource) in desired.resources.iter().filter(|(key, _)| cluster.get(key).is_some()) {
        let mut applied = cluster.with_identity(key, resource.body())?;
        applied.remove(&["metadata", "finalizers"])?;
        applied.remove(&["metadata", "ownerReferences"])?;
        if let Some(owner) = cluster.get(key).and_then(|live| live.label(COMPOSITE)) {
            applied.set(&["metadata", "labels", COMPOSITE], owner)?;
        }
        objects.push(applied.to_json()?);
    }
    Ok(objects)
}
