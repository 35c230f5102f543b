//! Adds the ledger to the response. Each step of ours writes its own part, over the earlier ones'.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Response, proto::Ready};

use super::Outcome;
use crate::{
    call::Call,
    decide::Reason,
    kube::{
        handover::PastStep,
        hold,
        ledger::{self, Ledger, RolloutState},
        names,
    },
};

/// Without a `next` ledger, the step keeps the live one.
pub fn write(
    call: &Call,
    next: Option<Ledger>,
    steps: &[PastStep],
    response: &mut Response,
) -> Result<(), Fault> {
    let memory = &call.memory;
    let earlier = memory.earlier.as_ref().map(Resource::body);
    let held = |live| hold::body(live, &Document::default(), &call.xr).map_err(fault);
    // A later step may take back what an earlier one has offered.
    let offers = || steps.iter().flat_map(|step| step.offers.clone()).collect();
    let next = next.map(|next| Ledger { offers: offers(), ..next });
    let sent = match (next, &memory.live) {
        (Some(next), _) if next.is_empty() => earlier.filter(|_| memory.is_unreadable()).cloned(),
        (_, Some(live)) if memory.is_unreadable() => Some(held(live)?),
        (Some(next), _) => Some(body(call, &next)?),
        (None, Some(_)) => Some(body(call, &memory.ledger)?),
        (None, None) => None,
    };
    let state = steps.iter().map(|step| step.state).max().unwrap_or_default();
    let sent = sent.map(|body| labelled(body, state)).transpose()?;
    let resources = &mut response.desired.resources;
    match (sent, resources.binary_search_by(|(key, _)| (**key).cmp(names::LEDGER))) {
        (Some(sent), Err(at)) => resources.insert(at, (names::LEDGER.into(), sent)),
        (_, Ok(_)) => return Err(fault("this key is the ledger's; give the resource another")),
        (None, Err(_)) => {}
    }
    Ok(())
}

fn fault(message: impl std::fmt::Display) -> Fault {
    Fault::resource(names::LEDGER, message)
}

/// This step's part, with those of the earlier steps.
pub fn next(call: &Call, outcome: &mut Outcome) -> Ledger {
    let mut own = std::mem::take(&mut outcome.decisions.ledger);
    let earlier = call.memory.earlier.as_ref().and_then(|it| Ledger::read(it.body()).ok());
    let mut earlier = earlier.unwrap_or_default();
    stop_deadlines(call, outcome, &mut earlier);
    own.groups.extend(earlier.groups);
    own.accepted.extend(earlier.accepted);
    own.refused.extend(earlier.refused);
    own.replacing.extend(earlier.replacing);
    own.waived.extend(earlier.waived);
    own.overruled = own.overruled.max(earlier.overruled);
    own
}

/// An earlier step can't see that this one holds a member which it has admitted. That member keeps its
/// slot, and its deadline doesn't run.
fn stop_deadlines(call: &Call, outcome: &Outcome, earlier: &mut Ledger) {
    let is_held = |key: &str| {
        let reason =
            outcome.roster.find(key).and_then(|id| outcome.decisions.resources[id].reason());
        reason.is_some_and(|reason| reason != Reason::EarlierStep)
    };
    for (name, page) in &mut earlier.groups {
        let flying = page.members.iter_mut().filter(|(_, entry)| entry.since.is_some());
        for (key, entry) in flying.filter(|(key, it)| it.failure.is_none() && is_held(key)) {
            let read = call.memory.ledger.groups.get(name).and_then(|it| it.members.get(key));
            // The same times as before, so that the ledger is not written again.
            let stopped = read.filter(|it| it.stopped.is_some() && it.target == entry.target);
            (entry.since, entry.stopped) =
                stopped.map_or((entry.since, Some(call.now)), |it| (it.since, it.stopped));
        }
    }
}

fn body(call: &Call, ledger: &Ledger) -> Result<Document, Fault> {
    let live = call.memory.live.as_ref();
    let is_unchanged = *ledger == call.memory.ledger && !call.memory.has_former_keys;
    let data = match live.filter(|_| is_unchanged).and_then(|it| it.get("data")) {
        Some(unchanged) => unchanged,
        None => ledger.to_data().map_err(fault)?,
    };
    call.budget.emit(data.wire_len())?;
    Ok(ledger::object(!call.xr.meta("namespace").is_empty(), data, live))
}

fn labelled(mut body: Document, state: RolloutState) -> Result<Resource, Fault> {
    for (name, value) in ledger::labels(state) {
        body.set(&["metadata", "labels", name], value).map_err(fault)?;
    }
    let mut resource = Resource::new(body);
    resource.set_ready(Ready::True);
    resource.seal();
    Ok(resource)
}
