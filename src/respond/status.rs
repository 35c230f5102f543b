//! What the XR's status, and its events, say about groups, templates and RolloutKinds.

use super::Findings;
use crate::{
    call::Call,
    common::natural::natural_order,
    fault::Fault,
    input::{Form, Group},
    render::roster::{Body, Roster, Slot},
    wire::{Document, FieldPath, Response, Text, Value, proto::Severity},
};

/// Writes `statusField`, beside whatever earlier steps put in the status.
pub fn write(
    call: &Call,
    roster: &Roster,
    findings: &Findings,
    response: &mut Response,
) -> Result<(), Fault> {
    let Some(field) = call.input.status_field.as_ref().and_then(FieldPath::keys) else {
        return Ok(());
    };
    let is_waiting = |slot: &&Slot| slot.hold.is_some() && !matches!(slot.body, Body::Retiring(_));
    let mut waiting: Vec<&Text> =
        roster.slots.iter().filter(is_waiting).map(|slot| &slot.key).collect();
    waiting.sort_by(|a, b| natural_order(a, b));
    let map = |entries: &[(Text, Value)]| Value::Map(entries.iter().cloned().collect());
    let parts = [
        ("waiting", waiting.into_iter().map(Value::from).collect::<Vec<_>>().into()),
        ("groups", groups(call, roster, findings).into()),
        ("templates", map(&findings.templates)),
        ("rolloutKinds", map(&findings.composition.rollout_kinds)),
    ];
    let xr = response.desired.composite.get_or_insert_default().body_mut();
    for (name, value) in parts {
        call.budget.emit(value.wire_len())?;
        let path = [&["status"][..], &field, &[name]].concat();
        xr.set(&path, value)
            .map_err(|error| Fault::new("statusField", format!("in the desired XR, {error}")))?;
    }
    Ok(())
}

fn members<'r, 'a>(roster: &'r Roster<'a>, group: usize) -> impl Iterator<Item = &'r Slot<'a>> {
    roster.groups[group].iter().map(|at| &roster.slots[*at])
}

fn groups<'a>(call: &Call, roster: &Roster<'a>, findings: &Findings) -> Document {
    let status = |(position, group): (usize, &Group)| {
        let count = |holds: fn(&Slot<'a>) -> bool| {
            members(roster, position).filter(|slot| holds(slot)).count()
        };
        let replicas = match group.form {
            Form::Members(_) => Some(count(Slot::is_desired)),
            Form::Replicated(_) => findings.composition.replicas.get(&position).copied(),
        };
        let rollout = findings.rollouts.binary_search_by_key(&position, |rollout| rollout.group);
        let rollout = rollout.ok().map(|at| &findings.rollouts[at]);
        let counts = [
            ("replicas", replicas),
            ("allocated", Some(count(Slot::is_sent))),
            ("ready", Some(count(|slot| slot.is_ready() && slot.observed.is_some()))),
            ("updated", rollout.map(|rollout| rollout.updated)),
            ("failed", rollout.map(|rollout| rollout.failed.len())),
        ];
        (
            group.name.clone(),
            Document::of_present(counts.map(|(name, count)| (name, count.map(Value::from)))).into(),
        )
    };
    call.input.groups.iter().enumerate().map(status).collect()
}

/// Reports the members that this response creates or removes.
pub fn announce_scaling(call: &Call, roster: &Roster, response: &mut Response) {
    let groups = call.input.groups.iter().enumerate();
    for (position, group) in groups.filter(|(_, group)| matches!(group.form, Form::Replicated(_))) {
        let created =
            members(roster, position).filter(|slot| slot.is_sent() && slot.observed.is_none());
        let removed = members(roster, position).filter(|slot| !slot.is_desired());
        for (slots, verb, link, reason) in [
            (created.collect::<Vec<_>>(), "Creating", "for", "ScalingUp"),
            (removed.collect(), "Removing", "from", "ScalingDown"),
        ] {
            let what = match slots.as_slice() {
                [] => continue,
                [only] => format!("replica {}", only.key),
                several => format!("{} replicas", several.len()),
            };
            response.add_result(
                Severity::Normal,
                Some(reason),
                format!("{verb} {what} {link} {}", group.name),
            );
        }
    }
}
