//! The plan for people.

use std::{collections::BTreeSet, fmt::Write};

use anstyle::{AnsiColor, Style};

use super::rollout::{Rollout, in_natural_order};
use crate::{cli::counted, fault::some_of};

const HEADING: Style = Style::new().bold();
const CREATED: Style = AnsiColor::Green.on_default();
const CHANGED: Style = AnsiColor::Yellow.on_default();
const LOST: Style = AnsiColor::Red.on_default();

pub fn render(rollout: &Rollout) -> String {
    let created = rollout.waves.iter().map(BTreeSet::len).sum();
    let mut out = format!(
        "{HEADING}{}{HEADING:#}: {} to create in {}\n",
        rollout.xr,
        counted(created, "resource"),
        counted(rollout.waves.len(), "wave")
    );
    let key_width =
        rollout.resources.keys().map(|key| key.chars().count()).max().unwrap_or(0).min(60);
    let kind_width =
        rollout.resources.values().map(|planned| planned.kind.len()).max().unwrap_or(0).min(60);
    let row = |style: Style, mark: char, key: &str, remark: &str| {
        let kind = rollout.resources.get(key).map_or("", |planned| &planned.kind);
        format!("{style}{mark}{style:#} {key:key_width$}  {kind:kind_width$}  {remark}")
            .trim_end()
            .to_owned()
    };
    let mut section = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            let _ = writeln!(out, "\n{HEADING}{title}{HEADING:#}\n  {}", lines.join("\n  "));
        }
    };

    let is_existing = |key: &&String| rollout.resources[*key].exists;
    let existing = in_natural_order(rollout.resources.keys().filter(is_existing));
    section(
        "Exists already",
        (!existing.is_empty()).then(|| some_of(existing, 12)).into_iter().collect(),
    );
    for (number, wave) in rollout.waves.iter().enumerate() {
        let rows = in_natural_order(wave).into_iter().map(|key| {
            let before = rollout
                .resources
                .get(key)
                .map(|planned| in_natural_order(&planned.waits_for))
                .unwrap_or_default();
            let remark = if before.is_empty() {
                String::new()
            } else {
                format!("after {}", some_of(before, 4))
            };
            row(CREATED, '+', key, &remark)
        });
        section(&format!("Wave {}", number + 1), rows.collect());
    }
    section("Updates", updates(rollout));
    let removed =
        |keys| in_natural_order(keys).into_iter().map(|key| row(LOST, '-', key, "")).collect();
    if rollout.removal_waves.len() > 1 {
        for (number, wave) in rollout.removal_waves.iter().enumerate() {
            section(&format!("Removed, wave {}", number + 1), removed(wave));
        }
    } else {
        section("Removed", removed(&rollout.removed));
    }
    let never = in_natural_order(rollout.never_created.keys()).into_iter();
    section(
        "Never created",
        never.map(|key| row(LOST, '!', key, &rollout.never_created[key])).collect(),
    );
    if rollout.never_created.is_empty() {
        section("Never finishes", rollout.unfinished.clone());
    }
    if rollout.fatal.is_none() {
        section("Teardown", teardown(rollout));
    }
    section("Notes", notes(rollout));
    out
}

/// The batches, with the soaks and approvals between them.
fn updates(rollout: &Rollout) -> Vec<String> {
    let mut lines = Vec::new();
    for done in 0..=rollout.updates.len() {
        for pause in rollout.pauses.iter().filter(|pause| pause.after_batch == done) {
            let what = pause
                .soak_seconds
                .map_or("wait for approval".to_owned(), |it| format!("soak for {}", duration(it)));
            lines.push(format!("  {what} ({}, stage {})", pause.group, pause.stage));
        }
        let Some(batch) = rollout.updates.get(done) else { break };
        let stage = batch.stage.map(|stage| format!(", stage {stage}")).unwrap_or_default();
        let group =
            batch.group.as_ref().map(|group| format!(" ({group}{stage})")).unwrap_or_default();
        let members = in_natural_order(&batch.members).join(", ");
        lines.push(format!("{CHANGED}~{CHANGED:#} batch {}{group}: {members}", done + 1));
    }
    lines
}

/// Such as `1h30m`.
fn duration(seconds: i64) -> String {
    let parts = [(seconds / 3600, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    parts.map(|(count, unit)| format!("{count}{unit}")).collect::<Vec<_>>().concat()
}

fn teardown(rollout: &Rollout) -> Vec<String> {
    match &rollout.teardown[..] {
        [] => Vec::new(),
        [_] => vec![
            "All at once, in no order. enableDeletionSequencing orders it by the rules.".to_owned(),
        ],
        stages => stages
            .iter()
            .enumerate()
            .map(|(at, keys)| format!("{}. {}", at + 1, some_of(in_natural_order(keys), 12)))
            .collect(),
    }
}

pub fn notes(rollout: &Rollout) -> Vec<String> {
    let skipped = rollout.skipped_steps.iter().map(|skipped| {
        format!(
            "Step {} ({}) was not run. It is taken to mark ready what is; what it composes counts only if --desired gives it.",
            skipped.step, skipped.function
        )
    });
    let assumed = rollout.assumptions.iter().map(|assumed| {
        format!(
            "{} needs a status that only a provider can give:\n    {}",
            assumed.field,
            assumed.expression.trim()
        )
    });
    skipped
        .chain(assumed)
        .chain(rollout.warnings.iter().map(|warning| format!("Warning: {warning}")))
        .collect()
}
