//! Judges which live resources are ready.

use rollout_base::fault::Fault;
use rollout_expr::{Bindings, Expression};
use rollout_wire::{Document, Resource, proto::Ready};

use crate::{
    call::Call,
    kube::{
        health,
        health::{Verdict, require},
        recognize, reports, request,
    },
    render::{Composed, Roster},
};

/// A resource that fails a check, or wraps an unready object, loses an earlier step's ready mark.
pub fn judge_all(call: &mut Call, roster: &mut Roster) -> Result<Vec<Verdict>, Fault> {
    let mut checks: Vec<Option<&Expression>> = vec![None; roster.resources.len()];
    for (selectors, expression) in call.input.readiness.checks.iter().rev() {
        for id in roster.select(selectors, call.budget)? {
            checks[id] = Some(expression);
        }
    }
    let verdict = |(resource, check): (&mut Composed, Option<&Expression>)| {
        let marked = resource.wanted.as_ref().map(Resource::ready);
        let live = resource.live.filter(|_| call.is_native());
        let is_strict = check.is_some()
            || live.is_some_and(|it| call.input.readiness.auto && wrapped(it).is_err());
        let verdict = match (marked, live) {
            (Some(Ready::False), _) => Err("an earlier step marked not ready"),
            (Some(Ready::True), _) if !is_strict => Ok(()),
            (Some(_), Some(live)) => judge(call, live, check).map_err(|it| resource.fault(it))?,
            _ => Err("no earlier step has marked ready"),
        };
        if let Some(wanted) = resource.wanted.as_mut().filter(|_| is_strict && verdict.is_err()) {
            // Only a check binds later steps, whose own check may still find an Object ready.
            wanted.set_ready(if check.is_some() || marked == Some(Ready::False) {
                Ready::False
            } else {
                Ready::Unspecified
            });
        }
        Ok(verdict)
    };
    roster.resources.iter_mut().zip(checks).map(verdict).collect()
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

pub fn by_conditions(live: &Document, require_synced: bool) -> Verdict {
    request::judge(live).transpose()?;
    health::by_ready_condition(live)?;
    wrapped(live)?;
    require(!require_synced || live.condition_is_true("Synced"), "is not synced")
}

/// By default, provider-kubernetes calls an Object ready as soon as it has applied the manifest.
fn wrapped(live: &Document) -> Verdict {
    let Some(applied) = recognize::wrapped_manifest(live) else { return Ok(()) };
    health::judge(&live.map(&reports::MANIFEST).unwrap_or(applied)).unwrap_or(Ok(()))
}
