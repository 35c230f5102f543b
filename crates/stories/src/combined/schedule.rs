//! Gives a story checks, and a step with windows or `suspendWhen`.

use fastrand::Rng;
use rollout_core::kube::check;
use rollout_simulate::Act;
use serde_json::{Value as Json, json};

use super::{
    composition::{Composition, StepNumber},
    events::Event,
    oracle::Oracle,
};

/// Members are healthy at this version, and their checks fail.
const SUBTLY_BAD_VERSION: u8 = 2;

/// How a step is kept from changing anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    Windows,
    SuspendWhen,
}

pub fn add(rng: &mut Rng, composition: &mut Composition, events: &mut Vec<Event>) {
    let mut insert = |rng: &mut Rng, latest: usize, event| {
        events.insert(rng.usize(..=events.len().min(latest)), event);
    };
    composition.has_checks = rng.bool();
    for _ in (0..4).filter(|_| composition.has_checks) {
        let event = rng.choice([Event::BefallChecks(Act::Fail), Event::DeleteChecks]).unwrap();
        insert(rng, usize::MAX, event);
    }
    if rng.u8(..3) == 0 {
        let schedule = rng.choice([Schedule::Windows, Schedule::SuspendWhen]).unwrap();
        composition.schedule = Some((schedule, rng.usize(1..=composition.last_step)));
        insert(rng, usize::MAX, Event::Shut(false));
        insert(rng, 12, Event::Shut(true));
    }
}

/// Whether the key is that of a check which fails. Each check is named after its group.
pub fn fails(oracle: &Oracle, key: &str) -> bool {
    let mut components = oracle.composition.components.iter();
    let group = components.position(|it| Some(&*it.name) == check::name_in(key));
    group.is_some_and(|at| oracle.versions[at] == SUBTLY_BAD_VERSION)
}

pub fn write(input: &mut Json, oracle: &Oracle, step: StepNumber) {
    match oracle.composition.schedule.filter(|(_, at)| *at == step) {
        // A story starts on a Thursday, and is over in three days.
        Some((Schedule::Windows, _)) => {
            let days = "${xr.spec.isShut ? ['Tue'] : ['Thu', 'Fri', 'Sat', 'Sun']}";
            input["windows"] = json!([{"days": days, "timeZone": "Europe/Berlin"}]);
        }
        Some((Schedule::SuspendWhen, _)) => input["suspendWhen"] = "xr.spec.isShut".into(),
        None => {}
    }
    if !oracle.composition.has_checks {
        return;
    }
    let mut checks = Vec::new();
    for group in input.get_mut("groups").and_then(Json::as_array_mut).into_iter().flatten() {
        let name = group["name"].clone();
        for stage in
            group.pointer_mut("/pacing/stages").and_then(Json::as_array_mut).into_iter().flatten()
        {
            stage["checks"] = json!([name]);
        }
        let spec = json!({"forProvider": {"tests": "${members.map(it, it.metadata.name)}"}});
        let probe = json!({"apiVersion": "example.org/v1", "kind": "Probe", "spec": spec});
        checks.push(json!({"name": name, "resource": probe}));
    }
    input["checks"] = checks.into();
}
