//! One call, from request to response. It is synchronous, and does no I/O.

use crate::{
    call::Call,
    fault::Fault,
    input::{DEFAULT_TTL, Input},
    limits::Budget,
    pacing, readiness,
    render::{compose, labels, roster::Roster, templates},
    resend,
    respond::{self, Findings, Insight},
    sequence,
    wire::{Request, Response, proto::Severity},
};

pub fn run(input: &Input, request: &Request, budget: &Budget) -> Response {
    let mut call = Call::new(input, request, budget);
    let response =
        phases(&mut call).and_then(|(roster, found)| respond::respond(call, roster, found));
    response.unwrap_or_else(|fault| fatal(request, &fault))
}

fn phases<'a>(call: &mut Call<'a>) -> Result<(Roster<'a>, Findings<'a>), Fault> {
    let (composed, composition) = compose::run(call)?;
    let mut roster = Roster::new(call.request, composed, call.input, call.budget)?;
    let templates = templates::run(call, &mut roster)?;
    labels::run(call, &mut roster)?;
    readiness::run(call, &mut roster)?;
    compose::retire_replaced(&mut roster);
    let assessed = pacing::assess(call, &mut roster)?;
    let order = sequence::run(call, &mut roster)?;
    let rollouts = pacing::admit(call, &mut roster, assessed, &order)?;
    resend::hold_unfinished(call, &mut roster)?;
    Ok((roster, Findings { composition, templates, order, rollouts }))
}

/// Like [`run`], for `plan`: it goes on without what only a provider can give, and tells why.
pub fn preview(input: &Input, request: &Request) -> (Response, Insight) {
    let budget = Budget::default();
    let mut call = Call::new(input, request, &budget);
    call.evaluator = call.evaluator.preview();
    let outcome = phases(&mut call).and_then(|(roster, findings)| {
        let insight = Insight::new(&call, &roster, &findings);
        Ok((respond::respond(call, roster, findings)?, insight))
    });
    outcome.unwrap_or_else(|fault| (fatal(request, &fault), Insight::default()))
}

/// Crossplane applies nothing after a Fatal result, and the desired state goes back unchanged.
pub fn fatal(request: &Request, fault: &Fault) -> Response {
    let mut response = Response::new(request, request.desired.clone(), DEFAULT_TTL);
    response.add_result(Severity::Fatal, None, fault.to_string());
    response
}
