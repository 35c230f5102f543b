//! What only the two sides of a change can tell together.

use std::collections::BTreeSet;

use rollout_base::fault::some_of;
use rollout_core::respond::Guessed;
use rollout_wire::Document;
use serde_json::Value as Json;

use crate::{Failure, diff, diff::Segment, load::Scenario, plan::Plan};

/// `baseline` is the plan that led to the state before the change.
pub fn with_baseline(
    plan: &mut Plan,
    mut baseline: Plan,
    old_xr: &Document,
    new: &Scenario,
) -> Result<(), Failure> {
    plan.is_change = true;
    let was_complete = !baseline.incomplete;
    let old_details = std::mem::take(&mut baseline.connection_details);
    add_unknowns(baseline, plan);
    with_live_xr(plan, old_xr, new)?;

    let is_ready = |xr: &Document| xr.condition_is_true("Ready");
    let turns_ready = was_complete && !is_ready(old_xr) && is_ready(&new.cluster.xr);
    plan.notes.extend(turns_ready.then(|| "The XR now turns Ready.".to_owned()));
    let changed = status_changes(old_xr, new)?;
    let changed = changed.iter().filter(|field| !is_loss(field));
    let changed = some_of(changed.map(|field| diff::spell(&field.path)), 8);
    plan.notes
        .extend((!changed.is_empty()).then(|| format!("The XR's status changes in {changed}.")));
    let details = &plan.connection_details;
    let changed =
        some_of(details.keys().filter(|key| old_details.get(*key) != details.get(*key)), 8);
    plan.notes.extend(
        (!changed.is_empty()).then(|| format!("The XR's connection details change in {changed}.")),
    );
    let lost = old_details.keys().filter(|key| plan.fatal.is_none() && !details.contains_key(*key));
    plan.lost_outputs.extend(lost.map(|key| format!("connectionDetails.{key}")));
    Ok(())
}

/// Notes what the XR gave before the plan, and no longer does.
pub fn with_live_xr(plan: &mut Plan, old_xr: &Document, new: &Scenario) -> Result<(), Failure> {
    if plan.fatal.is_some() || !plan.is_change {
        return Ok(());
    }
    let lost = status_changes(old_xr, new)?.into_iter().filter(is_loss);
    plan.lost_outputs.extend(lost.map(|field| format!("status.{}", diff::spell(&field.path))));
    // A rollout that stops, or a step that was not run, is told as that.
    let is_final = !plan.incomplete && plan.assumed_failed.is_empty();
    if is_final && old_xr.condition_is_true("Ready") && !new.cluster.xr.condition_is_true("Ready") {
        plan.lost_outputs.insert("Ready".to_owned());
    }
    Ok(())
}

/// Our own report comes and goes with a rollout, so it is left out.
fn status_changes(old_xr: &Document, new: &Scenario) -> Result<Vec<diff::Field>, Failure> {
    let reports = new.steps.iter().filter_map(|step| step.ours()?.status_field.as_ref()?.keys());
    let reports: Vec<Vec<Segment>> = reports
        .map(|keys| keys.into_iter().map(|key| Segment::Field(key.into())).collect())
        .collect();
    let mut fields =
        diff::between(diff::status(old_xr)?, diff::status(&new.cluster.xr)?, &Json::Null);
    fields.retain(|field| !reports.iter().any(|report| field.path.starts_with(report)));
    Ok(fields)
}

/// A list that only gets shorter is still there.
fn is_loss(field: &diff::Field) -> bool {
    field.new.is_none() && field.path.iter().all(|step| matches!(step, Segment::Field(_)))
}

/// Adds what is unknown about the state before the change, and so about the change.
pub fn add_unknowns(before: Plan, plan: &mut Plan) {
    for skipped in before.skipped_steps {
        if !plan.skipped_steps.contains(&skipped) {
            plan.skipped_steps.push(skipped);
        }
    }
    let mut unknowns: Vec<String> = (before.unknowns.difference(&plan.unknowns))
        .map(|unknown| format!("Before the change: {unknown}"))
        .collect();
    let dropped = before.never_created.keys().filter(|key| !plan.resources.contains_key(*key));
    let dropped = some_of(dropped, 6);
    unknowns.extend((!dropped.is_empty()).then(|| {
        format!(
            "The old files never get to create {dropped}. What a cluster has of that is removed."
        )
    }));
    let guessed: BTreeSet<&Guessed> = before.guesses.keys().chain(plan.guesses.keys()).collect();
    let differing = guessed.into_iter().filter(|it| before.guesses.get(it) != plan.guesses.get(it));
    unknowns.extend(differing.filter_map(|guessed| risk(guessed, plan)).map(|risk| {
        format!(
            "The change may remove {risk}, depending on a status that only a provider can give. \
             Plan with --observed-resources."
        )
    }));
    plan.add_unknowns(unknowns);
}

/// What the plan keeps only because of a guess.
fn risk(guessed: &Guessed, plan: &Plan) -> Option<String> {
    let mut kept = plan.resources.iter().filter(|(_, planned)| planned.exists);
    match guessed {
        Guessed::Condition(key) => (plan.guesses.contains_key(guessed)
            && kept.any(|(kept, _)| *key == **kept))
        .then(|| key.to_string()),
        Guessed::Members(group) => kept
            .any(|(_, planned)| planned.group.as_deref() == Some(group))
            .then(|| format!("members of {group}")),
    }
}
