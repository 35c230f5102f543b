//! One call, from request to response. It is synchronous, does no I/O, and reads no clock.

use rollout_base::{fault::Fault, limits::Budget};
use rollout_expr::Placeholders;
use rollout_wire::{Request, Response, proto::Severity};

use crate::{
    assess,
    call::Call,
    decide, fleet,
    input::{DEFAULT_TTL, Input},
    memory::{self, Memory},
    render, respond,
    respond::{Insight, Outcome},
};

pub fn run(input: &Input, request: &Request, now: i64, budget: &Budget) -> Response {
    let (rest, memory) = Memory::take_from(request);
    let mut call = Call { memory, ..Call::new(input, &rest, now, budget) };
    let response = match &input.fleet {
        Some(settings) => fleet::run(&mut call, settings),
        None => work_out(&mut call).and_then(|outcome| respond::run(&mut call, outcome)),
    };
    response.unwrap_or_else(|fault| fatal(request, &fault))
}

fn work_out<'a>(call: &mut Call<'a>) -> Result<Outcome<'a>, Fault> {
    if call.is_native() {
        memory::read(call)?;
    }
    let mut rendered = render::run(call)?;
    let assessment = assess::run(call, &mut rendered)?;
    let decisions = decide::run(&assessment, &call.memory.ledger, call.now, call.budget)?;
    let open_checks = if assessment.is_moving() {
        render::checks::all_live(call)
    } else {
        decisions.rollouts.iter().flat_map(decide::Rollout::open_checks).collect()
    };
    rendered.summary.checks = render::checks::run(call, &rendered.roster, open_checks)?;
    Ok(Outcome { roster: rendered.roster, summary: rendered.summary, assessment, decisions })
}

/// Like [`run`], for `plan`: it goes on without what only a provider can give, and tells why.
pub fn preview(
    input: &Input,
    request: &Request,
    now: i64,
    (placeholders, stride): (Placeholders, usize),
) -> (Response, Insight) {
    let budget = Budget::default();
    if input.fleet.is_some() {
        return (run(input, request, now, &budget), Insight::default());
    }
    let (rest, memory) = Memory::take_from(request);
    let mut call = Call { memory, stride, ..Call::new(input, &rest, now, &budget) };
    call.evaluator = call.evaluator.preview(placeholders);
    let previewed = work_out(&mut call).and_then(|outcome| {
        let insight = Insight::new(&call, &outcome);
        Ok((respond::run(&mut call, outcome)?, insight))
    });
    previewed.unwrap_or_else(|fault| (fatal(request, &fault), Insight::default()))
}

/// Crossplane applies nothing after a Fatal result, and the desired state goes back unchanged.
pub fn fatal(request: &Request, fault: &Fault) -> Response {
    let mut response = Response::new(request, request.desired.clone(), DEFAULT_TTL);
    response.add_result(Severity::Fatal, None, fault.to_string());
    response
}
