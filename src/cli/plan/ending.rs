//! What only the end of a plan can tell.

use std::collections::BTreeSet;

use super::{
    pipeline::{Pipeline, Told},
    renames,
    rollout::{Action, Rollout, Summary},
    timeline::names,
};
use crate::{
    expr::UNREPORTED,
    fault::{quote, some_of},
    simulate::{ApplyError, Cluster},
    wire::{Resource, State, proto::Ready},
};

/// How function-patch-and-transform's warning about a resource that it withholds begins.
const NOT_ADDING: &str = "not adding new composed resource \"";

/// Reads the last reconcile, in which nothing changed.
pub fn conclude(rollout: &mut Rollout, cluster: &Cluster, pipeline: &Pipeline, told: Told) {
    for (lack, is_unknown) in pipeline.lacks(&told) {
        if is_unknown {
            rollout.unknowns.insert(lack);
        } else {
            rollout.notes.push(lack);
        }
    }
    for (position, warnings) in told.warnings {
        let step = &pipeline.steps[position].name;
        for warning in warnings {
            let withheld = warning.strip_prefix(NOT_ADDING).and_then(|rest| rest.split_once('"'));
            if let Some((key, _)) = withheld {
                rollout.resources.entry(key.to_owned()).or_default();
                rollout.never_created.insert(key.to_owned(), format!("step {step}: {warning}"));
            } else {
                rollout.warnings.insert(format!("step {step}: {warning}"));
            }
        }
    }
    for insight in told.insights.into_values() {
        // Every provider has reported, so no waiting will cure it.
        let uncomputed = insight.uncomputed.filter(|_| rollout.assumed_failed.is_empty());
        match uncomputed {
            Some(why) if why.ends_with(UNREPORTED) => drop(rollout.unknowns.insert(why + ".")),
            fatal => rollout.fatal = rollout.fatal.take().or(fatal),
        }
        rollout.guesses.extend(insight.guesses);
        for (before, after) in &insight.links {
            for key in after {
                rollout
                    .resources
                    .entry(key.to_string())
                    .or_default()
                    .waits_for
                    .extend(names(before));
            }
        }
        for (key, group) in insight.groups {
            rollout.resources.entry(key.to_string()).or_default().group = Some(group.to_string());
        }
        let missing = insight.withheld.into_iter().filter(|(key, _)| cluster.get(key).is_none());
        rollout.never_created.extend(missing.map(|(key, why)| (key.to_string(), why)));
        rollout.never_changed.extend(names(&insight.outdated));
        rollout.never_removed.extend(names(&insight.leaving));
    }
    let unfinished =
        cluster.xr.conditions().filter(|c| c.field("type").ends_with("Sequenced") && c.is_false());
    rollout.unfinished =
        unfinished.map(|condition| condition.field("message").to_string()).collect();
}

/// Adds what follows from all the reconciles, of which the last wanted `desired`.
pub fn sum_up(rollout: &mut Rollout, cluster: &Cluster, desired: &State) -> Result<(), ApplyError> {
    // That leaves out Usages, and what was removed, or withheld for a while and then not wanted.
    rollout.resources.retain(|key, planned| {
        let is_live = cluster.get(key).is_some() && !rollout.usages.contains(key);
        is_live || planned.wave.is_some() || rollout.never_created.contains_key(key)
    });
    rollout.never_removed.retain(|key| !rollout.usages.contains(key));
    rollout.final_objects = final_objects(cluster, desired)?;
    renames::find(&mut rollout.changes);
    let count = |action| {
        let changes = rollout.changes.iter().filter(|change| change.action == action);
        changes.map(|change| &change.key).collect::<BTreeSet<_>>().len()
    };
    rollout.summary = Summary {
        create: count(Action::Create),
        change: count(Action::Change),
        remove: count(Action::Remove),
        abandon: count(Action::Abandon),
    };
    let details = desired.composite.iter().flat_map(Resource::connection_details);
    rollout.connection_details = details.flatten().collect();
    rollout.incomplete = rollout.is_incomplete();
    if !rollout.incomplete
        && rollout.assumed_failed.is_empty()
        && !cluster.xr.condition_is_true("Ready")
    {
        note_unready(rollout, desired);
    }
    warn_of_ignored_names(rollout, cluster, desired);
    Ok(())
}

fn note_unready(rollout: &mut Rollout, desired: &State) {
    let unready = desired.resources.iter().filter(|(_, resource)| resource.ready() != Ready::True);
    let unready = some_of(unready.map(|(key, _)| key), 6);
    if !unready.is_empty() {
        rollout
            .notes
            .push(format!("The XR never turns Ready, since no step marks these ready: {unready}."));
    }
}

fn warn_of_ignored_names(rollout: &mut Rollout, cluster: &Cluster, desired: &State) {
    for (key, resource) in &desired.resources {
        let (Some(live), wanted) = (cluster.get(key), resource.body().meta("name")) else {
            continue;
        };
        if !wanted.is_empty() && wanted != live.meta("name") {
            rollout.warnings.insert(format!(
                "{key} keeps the name {}, since Crossplane renames nothing; for an object named {}, give it a new key",
                quote(&live.meta("name")),
                quote(&wanted)
            ));
        }
    }
}

/// The XR, and each resource as it was last applied.
fn final_objects(cluster: &Cluster, desired: &State) -> Result<Vec<serde_json::Value>, ApplyError> {
    let mut objects = vec![cluster.xr.to_json()?];
    for (key, resource) in desired.resources.iter().filter(|(key, _)| cluster.get(key).is_some()) {
        let mut applied = cluster.with_identity(key, resource.body())?;
        applied.remove(&["metadata", "finalizers"])?;
        applied.remove(&["metadata", "ownerReferences"])?;
        objects.push(applied.to_json()?);
    }
    Ok(objects)
}
