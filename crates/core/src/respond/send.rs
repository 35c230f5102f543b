//! The only code that turns a decision into "send", "hold" or "leave out".
//!
//! Crossplane has no "leave it alone": a live resource that is left out is deleted, and a field
//! that is left out is removed. So a live resource that waits is held: sent as it is.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Response, Text, Value, proto::Ready};

use super::{Outcome, moves, replacements};
use crate::{
    assess::{
        Facts, Obstacle,
        moves::Cause,
        protection::{Loss, Need},
    },
    call::Call,
    common::id::ResourceId,
    decide::{Action, Decision, Reason},
    kube::{
        handover::{Handover, fingerprint},
        hold, names, order_marks, policy, request,
    },
    render::{Body, Composed, Roster, XrMarks},
};

/// Fills the desired state. Returns what our later steps must know of it.
pub fn resources(
    call: &Call,
    outcome: Outcome,
    response: &mut Response,
) -> Result<Handover, Fault> {
    let Outcome { roster, assessment, decisions, .. } = outcome;
    let losses = |holds: fn(&Loss) -> bool| {
        let losses = assessment.protection.losses.iter().filter(move |loss| holds(loss));
        losses.map(|loss| roster[loss.id].key.clone())
    };
    let passed_on = call.handover.guarded.iter().filter(|_| !call.is_native());
    let holding = decisions.rollouts.iter().filter(|rollout| rollout.holds_successors());
    let gated = holding.flat_map(|rollout| &rollout.seats).map(|seat| &seat.member.key);
    let mut handover = Handover {
        guarded: losses(|it| it.need != Need::Nothing).chain(passed_on.cloned()).collect(),
        allowed: losses(|it| it.need == Need::Nothing)
            .chain(call.handover.allowed.iter().cloned())
            .collect(),
        steps: call.handover.steps.clone(),
        moves: (assessment.moves.under_way.iter())
            .map(|it| (roster[it.to].key.clone(), roster[it.from].key.clone().into()))
            .chain(call.handover.moves.iter().filter(|_| !call.is_native()).cloned())
            .collect(),
        gated: gated.chain(&call.handover.gated).cloned().collect(),
        returning: (decisions.returning.iter().map(|id| &roster[*id].key))
            .chain(&call.handover.returning)
            .cloned()
            .collect(),
        has_revisions: call.handover.has_revisions
            || roster.resources.iter().any(|resource| resource.revision.is_some()),
        ..Handover::default()
    };
    let mut moving = moves::bodies(call, &roster, &assessment.moves.under_way)?;
    let unconfirmed =
        assessment.moves.stuck.iter().filter(|it| matches!(it.cause, Cause::Unconfirmed));
    let unconfirmed: Vec<ResourceId> = unconfirmed.flat_map(|it| it.kept.clone()).collect();
    let mut newcomers: BTreeMap<ResourceId, Text> =
        assessment.moves.newcomers.into_iter().collect();
    // An object whose entry leads to a taken key may get its turn once the moves under way have landed.
    newcomers
        .retain(|id, _| moving.is_empty() || roster[*id].live.is_none() || moving.contains_key(id));
    let mut sent = assessment.usages;
    handover.usages = make_way(&roster, &assessment.resources, &decisions.resources, &mut sent);
    let has_usages = !sent.is_empty();
    sent.reserve(roster.resources.len());
    let decided = ResourceId::each(&decisions.resources).zip(assessment.resources);
    for (mut resource, ((id, &decision), facts)) in roster.resources.into_iter().zip(decided) {
        let successor = resource.wanted_body().filter(|_| decision.has_turn_to_replace());
        handover.replacing.extend(successor.map(|it| (resource.key.clone(), it.clone().into())));
        let mut sending = match moving.remove(&id) {
            Some(either_key) => Some(either_key),
            None => to_send(call, &mut resource, &facts, decision)?,
        };
        if let Some(held) = sending.as_mut().filter(|_| unconfirmed.contains(&id)) {
            moves::claim(call, &resource.key, held.body_mut()).map_err(|it| resource.fault(it))?;
        }
        if let Some((sending, to)) = sending.as_mut().zip(newcomers.get(&id)) {
            moves::spare(to, sending.body_mut()).map_err(|it| resource.fault(it))?;
        }
        sending.iter_mut().for_each(Resource::seal);
        // function-sequencer hands on the context as it came, whatever it withholds.
        if call.is_native()
            || sending.is_some()
            || matches!(resource.body, Body::WaitsInEarlierStep)
        {
            tell(&mut handover, &resource, decision, sending.as_ref());
        }
        sent.extend(sending.map(|sending| (resource.key, sending)));
    }
    if has_usages {
        // An earlier step may have made one of the same Usages. Ours comes first, and stays.
        sent.sort_by(|a, b| a.0.cmp(&b.0));
        sent.dedup_by(|later, earlier| later.0 == earlier.0);
    }
    handover.marks = XrMarks::vouched_for(call, &sent);
    response.desired.resources = sent;
    Ok(handover)
}

/// Takes out of this step's `usages` those that have a replacement at either end whose turn it is.
/// Returns their bodies, and those of the earlier steps' Usages that are left out likewise.
fn make_way(
    roster: &Roster,
    facts: &[Facts],
    decisions: &[Decision],
    usages: &mut Vec<(Text, Resource)>,
) -> Vec<(Text, Value)> {
    let with_turn = facts.iter().zip(decisions).filter(|(_, it)| it.has_turn_to_replace());
    let replacements = with_turn.flat_map(|(facts, _)| &facts.replacement);
    let known = replacements.clone().flat_map(|it| &it.usages).map(|(id, _)| &roster[*id]);
    let composed = replacements.flat_map(|it| &it.composed_usages);
    let keys: BTreeSet<&Text> = composed.chain(known.clone().map(|it| &it.key)).collect();
    let mut away: Vec<(Text, Value)> =
        known.filter_map(|it| Some((it.key.clone(), it.wanted_body()?.clone().into()))).collect();
    let own = usages.extract_if(.., |(key, _)| keys.contains(key));
    away.extend(own.map(|(key, usage)| (key, usage.body().clone().into())));
    away
}

fn to_send(
    call: &Call,
    resource: &mut Composed,
    facts: &Facts,
    decision: Decision,
) -> Result<Option<Resource>, Fault> {
    // The match is on the live object, so that no decision but a deletion can leave one out.
    let mut sending = match (decision, resource.live, &resource.body) {
        (.., Body::KeptByEarlierStep(kept)) => Some((**kept).clone()),
        (Decision::Go(Action::Remove | Action::Replace), ..)
        | (Decision::Wait(..) | Decision::Go(Action::Move | Action::Orphan), None, _) => None,
        // Only a Usage, which is sent apart, has no body here.
        (Decision::InSync | Decision::Go(Action::Create | Action::Update), ..) => {
            resource.wanted.take()
        }
        (Decision::Wait(..) | Decision::Go(Action::Move | Action::Orphan), Some(live), _) => {
            Some(held(call, resource, live, decision.reason())?)
        }
    };
    if let (Decision::Go(Action::Orphan), Some(live), Some(held)) =
        (decision, resource.live, &mut sending)
    {
        policy::orphan(live, held.body_mut()).map_err(|error| resource.fault(error))?;
    }
    if let (Some(Reason::Obstructed(Obstacle::Unapplied)), Some(held)) =
        (decision.reason(), &mut sending)
    {
        replacements::take_back(resource, facts, held.body_mut())
            .map_err(|it| resource.fault(it))?;
    }
    // What is leaving has no say in the XR's readiness.
    if let Some(sending) = sending.as_mut().filter(|_| facts.is_ready() || !facts.is_wanted()) {
        sending.set_ready(Ready::True);
    } else if let Some(sending) = sending.as_mut().filter(|_| is_falsely_ready(resource)) {
        sending.set_ready(Ready::False);
    }
    Ok(sending)
}

/// A later step that goes by the Request's `Ready` condition must not mark it.
fn is_falsely_ready(resource: &Composed) -> bool {
    resource
        .rollout_kind()
        .and(resource.live)
        .and_then(request::judge)
        .is_some_and(|it| it.is_err())
}

fn held(
    call: &Call,
    resource: &mut Composed,
    live: &Document,
    reason: Option<Reason>,
) -> Result<Resource, Fault> {
    let mut held = resource.wanted.take().unwrap_or_default();
    let mut body =
        hold::body(live, held.body(), &call.xr).map_err(|error| resource.fault(error))?;
    order_marks::carry_over(held.body(), &mut body).map_err(|error| resource.fault(error))?;
    // Once its item is gone, nothing but this label tells that an adopted resource was a member.
    let group =
        held.body().label(names::GROUP).filter(|_| held.body().label(names::INDEX).is_none());
    for (label, value) in [(names::GROUP, group), (names::GUARD, held.body().label(names::GUARD))] {
        if let Some(value) = value {
            body.set(&["metadata", "labels", label], value)
                .map_err(|error| resource.fault(error))?;
        }
    }
    if reason == Some(Reason::Obstructed(Obstacle::Replay)) {
        body.set(&["spec", "replayDeletion"], false).map_err(|error| resource.fault(error))?;
    }
    held.body = Some(body);
    Ok(held)
}

fn tell(handover: &mut Handover, resource: &Composed, decision: Decision, sent: Option<&Resource>) {
    let key = || resource.key.clone();
    if resource.destroys_live {
        handover.replaced.push(key());
    }
    match (decision, sent) {
        (
            Decision::Wait(Action::Remove | Action::Orphan, _) | Decision::Go(Action::Orphan),
            sent,
        ) => {
            handover.leaving.extend(sent.map(|sent| (key(), fingerprint(sent.body()).into())));
        }
        (Decision::InSync | Decision::Go(_), _) => {}
        (Decision::Wait(..), Some(_)) => {
            handover.held.push(key());
            handover.unclaimed.extend(resource.defers().then(key));
        }
        (Decision::Wait(..), None) => {
            handover.withheld.push(key());
            handover.waves.extend(resource.wave.map(|wave| (key(), wave.to_string().into())));
        }
    }
}
