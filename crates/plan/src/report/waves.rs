//! The changes in their order, with the pauses between them.

use std::collections::HashMap;

use rollout_base::fault::some_of;

use super::{
    fields,
    lines::{Line, Mark, Section, one_line},
};
use crate::plan::{Action, Plan, ResourceChange, check_selector, in_natural_order};

const WIDEST_COLUMN: usize = 60;

pub fn all(plan: &Plan) -> Vec<Section> {
    let width = |text: fn(&ResourceChange) -> &str| {
        let widths = plan.changes.iter().map(|change| text(change).chars().count());
        widths.max().unwrap_or(0).min(WIDEST_COLUMN)
    };
    let (key_width, kind_width) = (width(|change| &change.key), width(|change| &change.kind));
    let mut sections = vec![Section::new("First", Mark::None, pauses(plan, 0))];
    let mut first_with: HashMap<String, &str> = HashMap::new();
    for wave in plan.changes.chunk_by(|a, b| a.order == b.order) {
        let mut lines = Vec::new();
        for change in wave {
            let mut remarks = remarks(plan, change);
            let mut fields =
                if plan.is_change { fields::lines(&change.fields) } else { Vec::new() };
            let text: Vec<&str> = fields.iter().map(|line| &*line.text).collect();
            let marks: Vec<u8> = fields.iter().map(|line| line.mark as u8).collect();
            let first = *first_with.entry(format!("{marks:?}{text:?}")).or_insert(&change.key);
            // Two masked values may differ.
            if first != change.key
                && !fields.is_empty()
                && !change.fields.iter().any(|it| it.sensitive)
            {
                remarks.push(format!("as {first}"));
                fields.clear();
            }
            let (key, kind, remarks) = (&change.key, &change.kind, remarks.join("; "));
            let row = format!("{key:key_width$}  {kind:kind_width$}  {remarks}");
            lines.push(mark(change.action).line(one_line(&row)));
            lines.extend(fields);
        }
        let order = wave.first().map_or(0, |change| change.order);
        lines.extend(
            pauses(plan, order).map(|pause| -> Line { Mark::None.line(format!("then {pause}")) }),
        );
        sections.push(Section { title: format!("Wave {order}"), lines });
    }
    sections
}

fn mark(action: Action) -> Mark {
    match action {
        Action::Create => Mark::Added,
        Action::Change | Action::Move => Mark::Changed,
        Action::Remove | Action::Orphan => Mark::Removed,
        Action::Abandon | Action::Replace => Mark::Caution,
    }
}

fn remarks(plan: &Plan, change: &ResourceChange) -> Vec<String> {
    let mut remarks = Vec::new();
    match change.action {
        Action::Create => {
            let planned = plan.resources.get(&change.key);
            let before = planned.map(|it| in_natural_order(&it.waits_for)).unwrap_or_default();
            remarks.extend((!before.is_empty()).then(|| format!("after {}", some_of(before, 4))));
        }
        Action::Move => {
            remarks.extend(change.moved_from.iter().map(|it| format!("moved from {it}")));
        }
        Action::Change | Action::Replace => {
            let stage = match change.stage {
                Some(_) if change.is_after_stages => ", the rest".to_owned(),
                Some(stage) => format!(", stage {stage}"),
                None => String::new(),
            };
            remarks.extend(change.group.iter().map(|group| format!("group {group}{stage}")));
        }
        Action::Remove | Action::Orphan | Action::Abandon => {
            let namespace =
                change.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
            remarks.push(format!("{namespace}{}", change.name));
        }
    }
    let has_failed = change.action != Action::Abandon && plan.assumed_failed.contains(&change.key);
    let flags = [
        (change.action == Action::Abandon, "is left behind"),
        (
            change.action == Action::Replace,
            if change.is_job { "runs again" } else { "is replaced" },
        ),
        (change.orphans, "its external resource stays"),
        (has_failed, "FAILS, as assumed"),
    ];
    remarks
        .extend(flags.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words.to_owned()));
    remarks
}

fn pauses(plan: &Plan, after_order: usize) -> impl Iterator<Item = String> {
    plan.pauses.iter().filter(move |pause| pause.after_order == after_order).map(|pause| {
        let soak = pause.soak_seconds.map(|seconds| format!("soak for {}", duration(seconds)));
        let check = pause.check.as_ref().map(|name| {
            let fails = plan.assumed_failed.contains(&check_selector(name));
            format!("run check {name}{}", if fails { ", which FAILS, as assumed" } else { "" })
        });
        let windows = pause.windows.as_ref().map(|it| format!("wait for a window ({it})"));
        let suspended = pause.suspended.as_ref().map(|why| format!("wait while suspended ({why})"));
        let what =
            soak.or(check).or(windows).or(suspended).unwrap_or("wait for approval".to_owned());
        one_line(&match pause.group.as_ref().zip(pause.stage) {
            Some((group, stage)) => format!("{what} (group {group}, stage {stage})"),
            None if pause.data.is_empty() => what,
            None => format!(
                "{what} (to lose the data of {})",
                some_of(in_natural_order(&pause.data), 6)
            ),
        })
    })
}

/// Such as `1h30m`.
fn duration(seconds: i64) -> String {
    let parts = [(seconds / 3600, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0);
    parts.map(|(count, unit)| format!("{count}{unit}")).collect::<Vec<_>>().concat()
}
