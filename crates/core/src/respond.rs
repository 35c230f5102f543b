//! The last stage: builds the response from the decisions, and says in it what they are.

mod advice;
mod batches;
mod checks;
mod composite;
mod conditions;
mod insight;
mod ledger;
mod marks;
mod moves;
mod offers;
mod protection;
mod removals;
mod replacements;
mod report;
mod rollouts;
pub mod schedule;
mod send;
mod sequencer;
pub mod state;
mod status;
mod waiting;
mod words;

pub use crate::assess::Closure;
pub use batches::Batch;
pub use insight::{Guessed, HeldData, Insight, Pause, Postponement, RunningCheck};
pub use moves::entry as moved_entry;
pub use offers::all as offers;
use rollout_base::{fault::Fault, limits, limits::MIB};
use rollout_wire::{
    Resource, Response,
    proto::{Ready, Requirements},
};
pub use rollouts::{Tally, command, describe_ledger, details as rollout_details};

use self::report::Report;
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
    let is_moving = outcome.assessment.is_moving();
    let report = if is_moving {
        let report = Report::new(call, &outcome);
        composite::keep(call, &mut outcome.summary.xr, &mut response)?;
        status::write_state(call, &report, &mut response)?;
        Some(report)
    } else if call.is_native() {
        composite::write(call, &outcome.summary.xr, &mut response)?;
        if call.memory.is_unreadable() && !outcome.assessment.groups.is_empty() {
            call.warnings.extend(describe_ledger(call, &outcome));
        }
        call.warnings.extend(protection::abandoned(&outcome));
        call.warnings.extend(replacements::suggestions(call, &outcome));
        let report = Report::new(call, &outcome);
        status::write(call, &outcome, &report, &mut response)?;
        status::announce_scaling(call, &outcome, &mut response);
        Some(report)
    } else {
        sequencer::explain(call, &outcome, &mut response)?;
        None
    };
    for query in std::mem::take(&mut outcome.decisions.queries) {
        call.require(query);
    }
    marks::write(call, &mut outcome)?;
    if call.is_native() {
        moves::write_notes(call, &mut outcome)?;
        replacements::write_notes(call, &mut outcome)?;
    }
    let own_conditions = std::mem::take(&mut outcome.summary.xr.conditions);
    let next = (!is_moving).then(|| ledger::next(call, &mut outcome));
    let own_checks = std::mem::take(&mut outcome.summary.checks);
    let mut handover = send::resources(call, outcome, &mut response)?;
    checks::write(call, own_checks, is_moving, &mut response)?;
    let steps = report.as_ref().map_or(&handover.steps, |report| &report.steps);
    ledger::write(call, next, steps, &mut response)?;
    response.desired.composite.iter_mut().for_each(Resource::seal);
    if response.wire_len() > limits::RESPONSE_WARNING_BYTES {
        call.warnings.insert(format!(
            "the response is over {} MiB, and Crossplane accepts at most 4 MiB; split the Composition",
            limits::RESPONSE_WARNING_BYTES / MIB
        ));
    }
    match report {
        Some(mut report) => {
            report.add_warnings(call);
            conditions::set(call, &report, own_conditions, &mut response);
            handover.steps = report.steps;
        }
        None => sequencer::warn(call, &mut response),
    }
    let is_done = call.requirements == Requirements::default()
        && request.required_resources.is_empty()
        && request.required_schemas.is_empty();
    handover
        .write(&mut response.context, &input.digest, is_done)
        .map_err(|error| Fault::new("the context", error))?;
    // Even an empty message would cost Crossplane a second call.
    response.requirements = Some(std::mem::take(&mut call.requirements))
        .filter(|wanted| *wanted != Requirements::default());
    Ok(response)
}
