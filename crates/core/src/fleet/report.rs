//! Says where the fleet stands: in the Operation's output, and on the target revision.

use std::collections::BTreeMap;

use rollout_base::fault::{Fault, clip, for_status, some_of};
use rollout_wire::{Document, Response, Value, proto::Severity};

use super::{fetch::Found, moves::Moves, write};
use crate::{
    call::Call,
    common::natural::natural_order,
    input::Fleet,
    kube::{ledger::RolloutState, names, offer::first_token},
};

const NAMES_SHOWN: usize = 5;
const WARNINGS_SHOWN: usize = 3;
const SUPERSEDED: &str = "Superseded: the fleet moves to another revision";
const GIVEN_UP: &str = "RolledBack: this revision is given up, and the fleet moves to another";

pub fn write(
    call: &Call,
    fleet: &Fleet,
    moves: &Moves,
    found: &Found,
    response: &mut Response,
) -> Result<(), Fault> {
    let (state, message) = (<&str>::from(moves.state), message(call, moves, found));
    let summary = format!("{state}: {message}");
    if annotate(found.target, &summary, response)? {
        let severity = if moves.state >= RolloutState::RolledBack {
            Severity::Warning
        } else {
            Severity::Normal
        };
        response.add_result(severity, Some(state), message.clone());
    }
    let target = found.target.meta("name");
    for revision in &found.revisions {
        if revision.meta("name") != target && revision.annotation(names::FLEET).is_some() {
            let name = fleet.short_name(&revision.meta("name"));
            let is_given_up = moves.ledger.iter().any(|it| it.rolled_back.contains_key(&name));
            annotate(revision, if is_given_up { GIVEN_UP } else { SUPERSEDED }, response)?;
        }
    }
    let pending = [
        ("stage", moves.stage.map(Value::from)),
        ("token", first_token(&moves.offers).map(Value::from)),
    ];
    let fields: [(_, Value); 8] = [
        ("revision", target.into()),
        ("total", total(found).into()),
        ("updated", moves.updated.into()),
        ("inFlight", moves.in_flight.into()),
        ("failed", moves.failed.into()),
        ("skipped", moves.skipped.values().map(Vec::len).sum::<usize>().into()),
        ("state", state.into()),
        ("message", message.into()),
    ];
    response.output = Some(Document::of_present(
        fields.map(|(name, it)| (name, Some(it))).into_iter().chain(pending),
    ));
    Ok(())
}

fn total(found: &Found) -> usize {
    found.xrs.iter().filter(|xr| !xr.has_left).count()
}

/// Returns whether the revision said something else.
fn annotate(revision: &Document, summary: &str, response: &mut Response) -> Result<bool, Fault> {
    if revision.annotation(names::FLEET).is_some_and(|said| said == summary) {
        return Ok(false);
    }
    let mut patch = write::patch_of(revision);
    patch
        .set(&["metadata", "annotations", names::FLEET], summary.to_owned())
        .map_err(|error| Fault::resource(&revision.meta("name"), error))?;
    write::add(response, patch);
    Ok(true)
}

/// It reads the same from run to run, or the revision would be written in each.
fn message(call: &Call, moves: &Moves, found: &Found) -> String {
    let counts = format!(
        "{} of {} updated, {} in flight, {} failed",
        moves.updated,
        total(found),
        moves.in_flight,
        moves.failed
    );
    let named = |lists: &BTreeMap<&str, Vec<&str>>, lead: &str| -> Vec<String> {
        let list = |(what, keys): (&&str, &Vec<&str>)| {
            let mut keys = keys.clone();
            keys.sort_by(|a, b| natural_order(a, b));
            format!("{lead}{what}: {}", some_of(keys.iter().map(|key| clip(key, 120)), NAMES_SHOWN))
        };
        lists.iter().map(list).collect()
    };
    let warnings = call.warnings.iter().take(WARNINGS_SHOWN).map(|it| format!("warning: {it}"));
    let parts: Vec<String> = ([counts].into_iter().chain(moves.details.iter().cloned()))
        .chain(named(&moves.remarks, ""))
        .chain(named(&moves.skipped, "skipped, "))
        .chain(warnings)
        .collect();
    for_status(&parts.join("; "))
}
