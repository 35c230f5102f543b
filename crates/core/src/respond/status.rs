//! What the XR's status, and its events, say about groups, templates and RolloutKinds.

use rollout_base::fault::Fault;
use rollout_wire::{Document, FieldPath, Response, Text, Value, proto::Severity};

use super::{Outcome, Tally, removals, report::Report, state};
use crate::{
    call::Call,
    common::{
        id::{GroupId, ResourceId},
        natural::natural_order,
    },
    decide::{Action, Decision, Rollout},
    input::{Form, Group},
    kube::offer::first_token,
};

/// Writes `statusField`, beside whatever earlier steps put in the status.
pub fn write(
    call: &Call,
    outcome: &Outcome,
    report: &Report,
    response: &mut Response,
) -> Result<(), Fault> {
    let Some(field) = call.input.status_field.as_ref().and_then(FieldPath::keys) else {
        return Ok(());
    };
    let is_waiting = |id| {
        matches!(
            outcome.decisions.resources[id],
            Decision::Wait(Action::Create | Action::Update | Action::Replace, _)
        )
    };
    let waiting = outcome.roster.iter().filter(|(id, _): &(ResourceId, _)| is_waiting(*id));
    let mut waiting: Vec<&Text> = waiting.map(|(_, resource)| &resource.key).collect();
    waiting.sort_by(|a, b| natural_order(a, b));
    let map = |entries: &[(Text, Value)]| Value::Map(entries.iter().cloned().collect());
    let parts = [
        ("waiting", waiting.into_iter().map(Value::from).collect::<Vec<_>>().into()),
        ("groups", groups(call, outcome).into()),
        ("templates", map(&outcome.summary.templates)),
        ("rolloutKinds", map(&outcome.summary.rollout_kinds)),
    ];
    let xr = response.desired.composite.get_or_insert_default().body_mut();
    let (decisions, prefix) = (&outcome.decisions, &call.input.condition_prefix);
    let most_urgent = decisions
        .rollouts
        .iter()
        .filter(|it| it.stage_number().is_some())
        .max_by_key(|it| state::of_group(it));
    let optional = [
        ("removing", removals::removing(outcome)),
        ("state", Some(<&str>::from(report.state(prefix)).into())),
        ("stage", most_urgent.and_then(Rollout::stage_number).map(Value::from)),
        ("token", first_token(report.under(prefix).flat_map(|step| &step.offers)).map(Value::from)),
    ];
    for (name, value) in
        parts.into_iter().chain(optional.into_iter().filter_map(|(name, it)| Some((name, it?))))
    {
        call.budget.emit(value.wire_len())?;
        let path = [&["status"][..], &field, &[name]].concat();
        xr.set(&path, value)
            .map_err(|error| Fault::new("statusField", format!("in the desired XR, {error}")))?;
    }
    Ok(())
}

/// Writes only the state, where the rest of the status stays as it was.
pub fn write_state(call: &Call, report: &Report, response: &mut Response) -> Result<(), Fault> {
    let Some(field) = call.input.status_field.as_ref().and_then(FieldPath::keys) else {
        return Ok(());
    };
    let state: &str = report.state(&call.input.condition_prefix).into();
    let xr = response.desired.composite.get_or_insert_default().body_mut();
    xr.set(&[&["status"][..], &field, &["state"]].concat(), state)
        .map_err(|error| Fault::new("statusField", format!("in the desired XR, {error}")))
}

fn groups(call: &Call, outcome: &Outcome) -> Document {
    let Outcome { roster, summary, assessment, decisions } = outcome;
    let status = |(id, group): (GroupId, &Group)| {
        let count = |holds: &dyn Fn(ResourceId) -> bool| {
            roster.groups[id].iter().filter(|member| holds(**member)).count()
        };
        let facts = |member| &assessment.resources[member];
        let is_wanted = |member: ResourceId| facts(member).is_wanted();
        let is_allocated = |member| is_wanted(member) && decisions.resources[member].is_sent();
        let replicas = match group.form {
            Form::Members(_) => Some(count(&is_wanted)),
            Form::Replicated(_) => summary.replicas.get(&id).copied(),
        };
        let rollout = decisions.rollouts.binary_search_by_key(&id, |rollout| rollout.group);
        let rollout = rollout.ok().map(|at| &decisions.rollouts[at]);
        let tally = rollout.map(Tally::of);
        let counts = [
            ("replicas", replicas),
            ("allocated", Some(count(&is_allocated))),
            ("ready", Some(count(&|member| facts(member).is_ready() && facts(member).is_live))),
            ("updated", tally.as_ref().map(|it| it.updated)),
            (
                "failed",
                tally.zip(rollout).map(|(it, of)| it.failed.len() + of.dropped_failures.len()),
            ),
            ("stage", rollout.and_then(Rollout::stage_number)),
        ];
        let token = ("token", rollout.and_then(Rollout::token).map(|it| it.to_owned().into()));
        let fields = counts.into_iter().map(|(name, count)| (name, count.map(Value::from)));
        (group.name.clone(), Document::of_present(fields.chain([token])).into())
    };
    GroupId::each(&call.input.groups).map(status).collect()
}

/// Reports the members that this response creates or removes.
pub fn announce_scaling(call: &Call, outcome: &Outcome, response: &mut Response) {
    let groups = GroupId::each(&call.input.groups);
    for (id, group) in groups.filter(|(_, group)| group.replicated().is_some()) {
        for (change, verb, link, reason) in [
            (Action::Create, "Creating", "for", "ScalingUp"),
            (Action::Remove, "Removing", "from", "ScalingDown"),
        ] {
            let goes = |member: &&ResourceId| {
                outcome.decisions.resources[**member] == Decision::Go(change)
            };
            let what = match outcome.roster.groups[id].iter().filter(goes).collect::<Vec<_>>()[..] {
                [] => continue,
                [only] => format!("replica {}", outcome.roster[*only].key),
                ref several => format!("{} replicas", several.len()),
            };
            response.add_result(
                Severity::Normal,
                Some(reason),
                format!("{verb} {what} {link} {}", group.name),
            );
        }
    }
}
