//! Checks that never run, and windows that never open.

use rollout_base::fault::{Fault, quote};
use rollout_core::input::{Input, WindowEntry};
use serde_json::Value as Json;

use super::items;

pub fn warnings(json: &Json, input: &Input) -> Vec<Fault> {
    // The compiled input lacks a stage that has another mistake.
    let groups = items(&json["groups"], "");
    let stages = groups.flat_map(|(_, group)| items(&group["pacing"]["stages"], ""));
    let named: Vec<&str> = stages
        .flat_map(|(_, stage)| items(&stage["checks"], ""))
        .filter_map(|(_, name)| name.as_str())
        .collect();
    let unused = input.checks.iter().filter(|(name, _)| !named.contains(&&***name));
    let unused = unused.map(|(name, check)| {
        let message = format!(
            "no stage names {}, so it never runs; add checks: [{name}] to a stage",
            quote(name)
        );
        Fault::new(format!("{}.name", check.place), message)
    });
    let windows = input.schedule.iter().flat_map(|schedule| &schedule.windows);
    unused.chain(windows.filter_map(never_opens)).collect()
}

fn never_opens(window: &WindowEntry) -> Option<Fault> {
    let message = if window.days.fixed().is_some_and(|days| !days.contains(&true)) {
        "it never opens, since it has no days; name some, or leave days out for all"
    } else if window.from.fixed().is_some() && window.from.fixed() == window.to.fixed() {
        "it never opens, since from and to are the same; for whole days, leave both out"
    } else {
        return None;
    };
    Some(Fault::new(&window.place, message))
}
