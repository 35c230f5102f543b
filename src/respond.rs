//! Builds the response, and says in it what was decided.

mod conditions;
mod insight;
mod sequencer;
mod status;
mod waiting;

pub use insight::Insight;

use crate::{
    call::Call,
    fault::Fault,
    input::DEFAULT_TTL,
    limits::{self, MIB},
    pacing::Rollout,
    render::{
        compose::Composition,
        roster::{Hold, Roster},
    },
    sequence::Order,
    wire::{
        Resource, Response, State, Text, Value,
        proto::{Ready, Requirements},
    },
};

/// What the phases have to report.
pub struct Findings<'a> {
    pub composition: Composition,
    /// Each resource's templates, by key.
    pub templates: Vec<(Text, Value)>,
    pub order: Order<'a>,
    pub rollouts: Vec<Rollout>,
}

pub fn respond(
    mut call: Call,
    mut roster: Roster,
    mut findings: Findings,
) -> Result<Response, Fault> {
    let (input, request) = (call.input, call.request);
    let desired = request.desired.with_resources(Vec::new());
    let mut response = Response::new(request, desired, input.cache_ttl.unwrap_or(DEFAULT_TTL));
    if input.reset_composite_readiness
        && roster.slots.iter().any(|slot| slot.hold == Some(Hold::Withheld))
    {
        response.desired.composite.get_or_insert_default().set_ready(Ready::False);
    }
    let sequenced = if call.is_native() {
        status::write(&call, &roster, &findings, &mut response)?;
        status::announce_scaling(&call, &roster, &mut response);
        Some(waiting::summarize(&call, &roster, &findings))
    } else {
        sequencer::explain(&call, &roster, &findings.order.chains, &mut response)?;
        None
    };

    send(&mut roster, std::mem::take(&mut findings.order.usages), &mut response.desired);
    if response.wire_len() > limits::RESPONSE_WARNING_BYTES {
        call.warnings.insert(format!(
            "the response is over {} MiB, and Crossplane accepts at most 4 MiB; split the Composition",
            limits::RESPONSE_WARNING_BYTES / MIB
        ));
    }
    match sequenced {
        Some(sequenced) => conditions::set(&call, &sequenced, &mut response),
        None => sequencer::warn(&call, &mut response),
    }
    // Even an empty message would cost Crossplane a second call.
    response.requirements =
        Some(call.requirements).filter(|wanted| *wanted != Requirements::default());
    Ok(response)
}

/// Moves every resource that is not withheld into the desired state.
fn send(roster: &mut Roster, usages: Vec<(Text, Resource)>, desired: &mut State) {
    let has_usages = !usages.is_empty();
    desired.resources = usages;
    desired.resources.reserve(roster.slots.len());
    for slot in roster.slots.drain(..) {
        // Whatever a phase decided, a live resource is never left out.
        let is_withheld = slot.hold == Some(Hold::Withheld) && slot.observed.is_none();
        if let Some(mut resource) = slot.desired.filter(|_| !is_withheld) {
            resource.seal();
            desired.resources.push((slot.key, resource));
        }
    }
    if has_usages {
        // An earlier step may have made one of the same Usages. Ours comes first, and stays.
        desired.resources.sort_by(|a, b| a.0.cmp(&b.0));
        desired.resources.dedup_by(|later, earlier| later.0 == earlier.0);
    }
    desired.composite.iter_mut().for_each(Resource::seal);
}
