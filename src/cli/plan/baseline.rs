//! Brings the cluster to where it stands before the change, and plays the change from there.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{
    crds::Crds,
    diff,
    functions::Functions,
    load::{self, Scenario},
    pipeline::Pipeline,
    play::Player,
    rollout::Rollout,
    secrets::Secrets,
    usages::Selections,
};
use crate::{
    cli::Failure,
    expr::Placeholders,
    fault::some_of,
    kube::{health, names, recognize::is_generated_usage, reports::Reports},
    respond::Guessed,
    simulate::Cluster,
    wire::{Document, Text},
};

/// Reconciles to work out a status in which one field comes from another.
const STATUS_ROUNDS: usize = 3;

pub(in crate::cli) fn play(
    old: Option<Scenario>,
    mut new: Scenario,
    functions: &Functions,
    crds: &Crds,
    secrets: &mut Secrets,
) -> Result<Rollout, Failure> {
    let placeholders = if old.is_some() { Placeholders::Distinct } else { Placeholders::Alike };
    let mut player =
        Player { functions, crds, secrets, placeholders, selections: Selections::default() };
    let Some(mut old) = old else { return player.play(&mut new) };
    let (was, is) = (describe(&old.cluster.xr), describe(&new.cluster.xr));
    if was != is {
        return Err(Failure::Failed(format!(
            "--from has the XR {was}, and {is} is another one, with resources of its own; plan it \
             without --from"
        )));
    }
    let before = player.play(&mut old)?;
    if let Some(fatal) = &before.fatal {
        return Err(Failure::Failed(format!(
            "the state before the change (--from) fails: {fatal}\nThose files can't tell what the \
             cluster has. Name an older version with --from, or plan with --observed-resources."
        )));
    }
    let Cluster { mut xr, others, .. } = std::mem::replace(&mut new.cluster, old.cluster);
    load::inherit(&mut xr, &new.cluster.xr).map_err(Failure::failed)?;
    (new.cluster.xr, new.cluster.others) = (xr, others);

    let old_status = status(&new.cluster.xr)?;
    let mut rollout = player.play(&mut new)?;
    rollout.is_change = true;
    let changed = diff::between(old_status, status(&new.cluster.xr)?, &Json::Null);
    let changed = some_of(changed.iter().map(|field| diff::spell(&field.path)), 8);
    rollout
        .notes
        .extend((!changed.is_empty()).then(|| format!("The XR's status changes in {changed}.")));
    compare(before, &mut rollout);
    Ok(rollout)
}

/// Adds what is unknown about the state before the change, and so about the change.
fn compare(before: Rollout, rollout: &mut Rollout) {
    let keys = before.connection_details.keys().chain(rollout.connection_details.keys());
    let differs =
        |key: &&Text| before.connection_details.get(*key) != rollout.connection_details.get(*key);
    let changed = some_of(keys.filter(differs).collect::<BTreeSet<_>>(), 8);
    rollout.notes.extend(
        (!changed.is_empty()).then(|| format!("The XR's connection details change in {changed}.")),
    );

    for skipped in before.skipped_steps {
        if !rollout.skipped_steps.contains(&skipped) {
            rollout.skipped_steps.push(skipped);
        }
    }
    let mut unknowns: Vec<String> = (before.unknowns.difference(&rollout.unknowns))
        .map(|unknown| format!("Before the change: {unknown}"))
        .collect();
    let dropped = before.never_created.keys().filter(|key| !rollout.resources.contains_key(*key));
    let dropped = some_of(dropped, 6);
    unknowns.extend((!dropped.is_empty()).then(|| {
        format!(
            "The old files never get to create {dropped}. What a cluster has of that is removed."
        )
    }));
    let guessed: BTreeSet<&Guessed> = before.guesses.keys().chain(rollout.guesses.keys()).collect();
    let differing =
        guessed.into_iter().filter(|it| before.guesses.get(it) != rollout.guesses.get(it));
    unknowns.extend(differing.filter_map(|guessed| risk(guessed, rollout)).map(|risk| {
        format!(
            "The change may remove {risk}, depending on a status that only a provider can give. \
             Plan with --observed-resources."
        )
    }));
    rollout.unknowns.extend(unknowns);
    rollout.incomplete = rollout.is_incomplete();
}

/// What the plan keeps only because of a guess.
fn risk(guessed: &Guessed, rollout: &Rollout) -> Option<String> {
    let mut kept = rollout.resources.iter().filter(|(_, planned)| planned.exists);
    match guessed {
        Guessed::Condition(key) => (rollout.guesses.contains_key(guessed)
            && kept.any(|(kept, _)| *key == **kept))
        .then(|| key.to_string()),
        Guessed::Members(group) => kept
            .any(|(_, planned)| planned.group.as_deref() == Some(group))
            .then(|| format!("members of {group}")),
    }
}

/// But for the conditions.
fn status(xr: &Document) -> Result<Json, Failure> {
    let mut status = xr.map(&["status"]).unwrap_or_default();
    status.remove(&["conditions"]).map_err(Failure::failed)?;
    status.to_json().map_err(Failure::failed)
}

/// `Kind namespace/name`.
pub fn describe(xr: &Document) -> String {
    let namespace = xr.meta("namespace");
    let slash = if namespace.is_empty() { "" } else { "/" };
    format!("{} {namespace}{slash}{}", xr.type_meta().1, xr.meta("name"))
}

/// Notes what exists, and gives it what its files leave out.
pub(in crate::cli) fn survey(
    rollout: &mut Rollout,
    cluster: &mut Cluster,
    pipeline: &Pipeline,
) -> Result<(), Failure> {
    let has_others = pipeline.steps.iter().any(|step| step.ours().is_none() && !step.is_skipped());
    for key in cluster.keys().cloned().collect::<Vec<Text>>() {
        let Some(live) = cluster.get(&key) else { continue };
        let planned = rollout.resources.entry(key.to_string()).or_default();
        let (api_version, kind) = live.type_meta();
        (planned.exists, planned.api_version, planned.kind) =
            (true, api_version.into(), kind.into());
        if is_generated_usage(live) {
            rollout.usages.insert(key.to_string());
        } else if let Some(state) = ailment(live) {
            rollout.assumed_recovered.insert(key.to_string(), state.to_owned());
        }
        // A plan's own output has no status. Its members would look down, and skip every stage.
        let is_judged = has_others || live.annotation(names::REVISION).is_some();
        if is_judged && live.get("status").is_none() && live.meta("resourceVersion").is_empty() {
            cluster.settle(&key).map_err(|error| Failure::Failed(format!("{key}: {error}")))?;
        }
    }
    rollout.is_change = !rollout.resources.is_empty();
    let lacking = some_of(pipeline.stand_ins.lacking_details(cluster), 4);
    rollout.warnings.extend((!lacking.is_empty()).then(|| {
        format!(
            "the connection details of {lacking} are placeholders, so what reads them shows as \
             changed; pass their Secrets with --required-resources"
        )
    }));
    if rollout.is_change && cluster.xr.get("status").is_none() {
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
        let status = status(&reconciled.desired.xr())?;
        if status == known {
            break;
        }
        cluster.xr.set(&["status"], &status).map_err(Failure::failed)?;
        known = status;
    }
    Ok(())
}
