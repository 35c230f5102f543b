//! What only the two sides of a change can tell together.

use std::collections::BTreeSet;

use rollout_base::fault::some_of;
use rollout_core::respond::Guessed;
use rollout_wire::{Document, Text};
use serde_json::Value as Json;

use crate::{Failure, diff, plan::Plan};

/// `baseline` is the plan that led to the state before the change.
pub fn with_baseline(
    plan: &mut Plan,
    baseline: Plan,
    [old_xr, new_xr]: [&Document; 2],
) -> Result<(), Failure> {
    plan.is_change = true;
    let changed = diff::between(diff::status(old_xr)?, diff::status(new_xr)?, &Json::Null);
    let changed = some_of(changed.iter().map(|field| diff::spell(&field.path)), 8);
    plan.notes
        .extend((!changed.is_empty()).then(|| format!("The XR's status changes in {changed}.")));
    let keys = baseline.connection_details.keys().chain(plan.connection_details.keys());
    let differs =
        |key: &&Text| baseline.connection_details.get(*key) != plan.connection_details.get(*key);
    let changed = some_of(keys.filter(differs).collect::<BTreeSet<_>>(), 8);
    plan.notes.extend(
        (!changed.is_empty()).then(|| format!("The XR's connection details change in {changed}.")),
    );

    add_unknowns(baseline, plan);
    Ok(())
}

/// Adds what is unknown about the state before the change, and so about the change.
fn add_unknowns(before: Plan, plan: &mut Plan) {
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
    plan.unknowns.extend(unknowns);
    plan.incomplete = plan.is_incomplete();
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
