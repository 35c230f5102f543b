//! The bodies of checks. They are made after `decide`, which alone knows who is on trial.

use std::collections::BTreeMap;

use rollout_base::fault::Fault;
use rollout_expr::{Absent, Bindings};
use rollout_wire::{Document, Text, Value, WriteError};

use super::Roster;
use crate::{
    call::Call,
    common::id::ResourceId,
    input::Check,
    kube::{
        check::{REQUEST_TRIES, is_disposable_request, name_in},
        hold, names,
    },
};

/// A run of a check whose object is to stay, or to be created.
pub struct OpenCheck {
    pub name: Text,
    pub key: Text,
    /// The members that it tests, while they are still those on trial.
    pub members: Option<Vec<ResourceId>>,
    /// Otherwise it is only kept if it exists.
    pub may_create: bool,
}

/// By key, each body, or why it can't be computed.
pub type CheckBodies = BTreeMap<Text, Result<Document, Fault>>;

/// Keeps every run as it is, for a call that leaves the ledger so.
pub fn all_live(call: &Call) -> Vec<OpenCheck> {
    let keep = |key: &Text| {
        Some(OpenCheck {
            name: name_in(key)?.into(),
            key: key.clone(),
            members: None,
            may_create: false,
        })
    };
    call.memory.live_checks.keys().filter_map(keep).collect()
}

pub fn run(call: &Call, roster: &Roster, open: Vec<OpenCheck>) -> Result<CheckBodies, Fault> {
    let mut bodies = CheckBodies::new();
    for OpenCheck { name, key, members, may_create } in open {
        let wanted = call.input.checks.get(&name).zip(members).map(|(check, members)| {
            let members = members.iter().filter_map(|id| roster[*id].live.cloned()).collect();
            render(call, &name, check, members)
        });
        // What a Job or a request does can't be changed, and its members' statuses may have.
        let body = match (call.memory.live_checks.get(&key), wanted) {
            (Some(live), wanted) => {
                let wanted = wanted.and_then(Result::ok).unwrap_or_default();
                Ok(hold::body(live, &wanted, &call.xr).map_err(|it| Fault::resource(&key, it))?)
            }
            (None, Some(wanted)) if may_create || wanted.is_err() => wanted,
            (None, _) => continue,
        };
        // This also finds a budget that an expression has used up.
        call.budget.spend(100)?;
        call.budget.emit(body.as_ref().map_or(0, Document::wire_len))?;
        bodies.insert(key, body);
    }
    Ok(bodies)
}

fn render(
    call: &Call,
    name: &Text,
    check: &Check,
    members: Vec<Document>,
) -> Result<Document, Fault> {
    call.budget.spend(20 * members.len())?;
    let bindings = Bindings::members(&call.evaluator, members);
    let value = check.body.render(&call.evaluator, &bindings, Absent::LeaveOut)?;
    let mut body = value.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
    if body.strs(["apiVersion", "kind"]).contains(&"") {
        let message = "the resource must come out as a map with apiVersion and kind";
        return Err(Fault::new(&check.place, message));
    }
    prepare(&mut body, name).map_err(|error| Fault::new(&check.place, error))?;
    Ok(body)
}

/// Makes it an object that runs once, and whose result is its controller's and stays to be read.
fn prepare(body: &mut Document, name: &Text) -> Result<(), WriteError> {
    // An AnalysisRun has no status subresource, so the API server would store this one.
    body.remove(&["status"])?;
    body.remove(&["metadata", "name"])?;
    match body.group_and_kind() {
        ("batch", "Job") => body.remove(&["spec", "ttlSecondsAfterFinished"])?,
        ("argoproj.io", "AnalysisRun" | "Workflow") => body.remove(&["spec", "ttlStrategy"])?,
        _ => {}
    }
    // Without a limit, provider-http asks again until it likes the answer.
    if is_disposable_request(body) && body.at(&REQUEST_TRIES).is_none() {
        body.set(&REQUEST_TRIES, 1)?;
    }
    // A check has no use for any of these, and they may be copies of the XR's.
    for map in ["annotations", "labels"] {
        let entries = body.map(&["metadata", map]).unwrap_or_default().entries()?;
        for (mark, _) in entries.iter().filter(|(mark, _)| mark.starts_with(names::PREFIX)) {
            body.remove(&["metadata", map, mark])?;
        }
    }
    body.set(&["metadata", "labels", names::CHECK], name)
}
