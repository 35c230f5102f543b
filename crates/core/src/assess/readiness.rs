//! Judges which live resources are ready, unless an earlier step has.

use rollout_base::fault::Fault;
use rollout_expr::{Bindings, Expression};
use rollout_wire::{Document, Resource, proto::Ready};

use crate::{
    call::Call,
    kube::{
        health,
        health::{Verdict, require},
        request,
    },
    render::{Composed, Roster},
};

pub fn judge_all(call: &mut Call, roster: &Roster) -> Result<Vec<Verdict>, Fault> {
    let mut checks: Vec<Option<&Expression>> = vec![None; roster.resources.len()];
    for (selectors, expression) in call.input.readiness.checks.iter().rev() {
        for id in roster.select(selectors, call.budget)? {
            checks[id] = Some(expression);
        }
    }
    let verdict = |(resource, check): (&Composed, _)| match (
        resource.wanted.as_ref().map(Resource::ready),
        resource.live,
    ) {
        (Some(Ready::True), _) => Ok(Ok(())),
        (Some(Ready::Unspecified), Some(live)) if call.is_native() => {
            judge(call, live, check).map_err(|fault| resource.fault(fault))
        }
        (Some(Ready::False), _) => Ok(Err("an earlier step marked not ready")),
        _ => Ok(Err("no earlier step has marked ready")),
    };
    roster.resources.iter().zip(checks).map(verdict).collect()
}

pub fn judge(
    call: &mut Call,
    live: &Document,
    check: Option<&Expression>,
) -> Result<Verdict, Fault> {
    let settings = &call.input.readiness;
    if live.is_being_deleted() {
        return Ok(Err("is being deleted"));
    }
    if let Some(check) = check {
        let holds =
            call.or_warn(check.holds_yet(&call.evaluator, &Bindings::object(live)), false)?;
        // A preview's stand-in for a provider writes `Ready`, but can't know the rest of a status.
        let assumed = call.evaluator.is_preview()
            && live.condition_is_true("Ready")
            && check.selects("status");
        if assumed && !holds {
            check.assume(&call.evaluator);
        }
        return Ok(require(holds || assumed, "does not pass its readiness check"));
    }
    if !settings.auto {
        return Ok(Err("nothing marks ready, since readiness.auto is false"));
    }
    Ok(health::judge(live).unwrap_or_else(|| by_conditions(live, settings.require_synced)))
}

fn by_conditions(live: &Document, require_synced: bool) -> Verdict {
    request::judge(live).transpose()?;
    health::by_ready_condition(live)?;
    require(!require_synced || live.condition_is_true("Synced"), "is not synced")
}
