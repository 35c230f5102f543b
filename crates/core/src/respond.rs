//! The last stage: builds the response from the decisions, and says in it what they are.

mod composite;
mod conditions;
mod insight;
mod ledger;
mod marks;
mod removals;
mod rollouts;
mod send;
mod sequencer;
pub mod state;
mod status;
mod waiting;
mod words;

pub use insight::{Guessed, Insight, Pause};
use rollout_base::{fault::Fault, limits, limits::MIB};
use rollout_wire::{
    Resource, Response,
    proto::{Ready, Requirements},
};
pub use rollouts::{Tally, describe_ledger, details as rollout_details};

use crate::{
    assess::Assessment,
    call::Call,
    decide::{Decisions, Reason},
    input::DEFAULT_TTL,
    render::{Roster, Summary},
};

/// What the stages before this one gave.
pub struct Outcome<'a> {
    pub roster: Roster<'a>,
    pub summary: Summary<'a>,
    pub assessment: Assessment<'a>,
    pub decisions: Decisions,
}

pub fn run(call: &mut Call, mut outcome: Outcome) -> Result<Response, Fault> {
    let (input, request) = (call.input, call.request);
    let desired = request.desired.with_resources(Vec::new());
    let mut response = Response::new(request, desired, input.cache_ttl.unwrap_or(DEFAULT_TTL));
    if input.reset_composite_readiness
        && outcome.decisions.resources.iter().any(|decision| {
            decision.is_withheld() && decision.reason() != Some(Reason::EarlierStep)
        })
    {
        response.desired.composite.get_or_insert_default().set_ready(Ready::False);
    }
    let sequenced = if call.is_native() {
        composite::write(call, &outcome.summary.xr, &mut response)?;
        status::write(call, &outcome, &mut response)?;
        status::announce_scaling(call, &outcome, &mut response);
        if call.memory.is_unreadable() && !outcome.assessment.groups.is_empty() {
            call.warnings.extend(describe_ledger(call, &outcome));
        }
        Some(waiting::summarize(call, &outcome))
    } else {
        sequencer::explain(call, &outcome, &mut response)?;
        None
    };

    for query in std::mem::take(&mut outcome.decisions.queries) {
        call.require(query);
    }
    marks::write(call, &mut outcome)?;
    marks::write_order(call, &mut outcome)?;
    let own_conditions = std::mem::take(&mut outcome.summary.xr.conditions);
    let next = std::mem::take(&mut outcome.decisions.ledger);
    send::resources(call, outcome, &mut response)?;
    ledger::write(
        call,
        next,
        sequenced.as_ref().map(|it| it.state).unwrap_or_default(),
        &mut response,
    )?;
    response.desired.composite.iter_mut().for_each(Resource::seal);
    if response.wire_len() > limits::RESPONSE_WARNING_BYTES {
        call.warnings.insert(format!(
            "the response is over {} MiB, and Crossplane accepts at most 4 MiB; split the Composition",
            limits::RESPONSE_WARNING_BYTES / MIB
        ));
    }
    match sequenced {
        Some(sequenced) => conditions::set(call, &sequenced, own_conditions, &mut response),
        None => sequencer::warn(call, &mut response),
    }
    // Even an empty message would cost Crossplane a second call.
    response.requirements = Some(std::mem::take(&mut call.requirements))
        .filter(|wanted| *wanted != Requirements::default());
    Ok(response)
}
