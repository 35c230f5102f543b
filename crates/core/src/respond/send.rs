//! The only code that turns a decision into "send", "hold" or "leave out".
//!
//! Crossplane has no "leave it alone": a live resource that is left out is deleted, and a field
//! that is left out is removed. So a live resource that waits is held: sent as it is.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Response, proto::Ready};

use super::Outcome;
use crate::{
    assess::{
        Facts, Obstacle,
        protection::{Loss, Need},
    },
    call::Call,
    decide::{Action, Decision, Reason},
    kube::{
        handover::{Handover, fingerprint},
        hold, names, order_marks, request,
    },
    render::{Body, Composed, XrMarks},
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
        // A later step that wants the resource writes this into its label, so it must not come from there.
        allowed: losses(|it| it.need == Need::Nothing && it.is_allowed)
            .chain(call.handover.allowed.iter().cloned())
            .collect(),
        steps: call.handover.steps.clone(),
        gated: gated.chain(&call.handover.gated).cloned().collect(),
        has_revisions: call.handover.has_revisions
            || roster.resources.iter().any(|resource| resource.revision.is_some()),
        ..Handover::default()
    };
    let mut sent = assessment.usages;
    let has_usages = !sent.is_empty();
    sent.reserve(roster.resources.len());
    let decided = roster.resources.into_iter().zip(assessment.resources).zip(decisions.resources);
    for ((mut resource, facts), decision) in decided {
        let mut sending = to_send(call, &mut resource, &facts, decision)?;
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

fn to_send(
    call: &Call,
    resource: &mut Composed,
    facts: &Facts,
    decision: Decision,
) -> Result<Option<Resource>, Fault> {
    if let Body::KeptByEarlierStep(kept) = &resource.body {
        return Ok(Some((**kept).clone()));
    }
    // The match is on the live object, so that no decision but a removal can leave one out.
    let mut sending = match (decision, resource.live) {
        (Decision::Go(Action::Remove), _) | (Decision::Wait(..), None) => None,
        // Only a Usage, which is sent apart, has no body here.
        (Decision::InSync | Decision::Go(Action::Create | Action::Update), _) => {
            resource.wanted.take()
        }
        (Decision::Wait(_, reason), Some(live)) => Some(held(call, resource, live, reason)?),
    };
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
    reason: Reason,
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
    if reason == Reason::Obstructed(Obstacle::Replay) {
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
        (Decision::InSync | Decision::Go(_), _) => {}
        (Decision::Wait(Action::Remove, _), sent) => {
            handover.leaving.extend(sent.map(|sent| (key(), fingerprint(sent.body()).into())));
        }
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
