//! Marks the observed resources that are ready, unless an earlier step has judged them.

use crate::{
    call::Call,
    expr::{Bindings, Expression},
    fault::Fault,
    kube::health::{self, Verdict, require},
    render::roster::Roster,
    wire::{Document, proto::Ready},
};

pub fn run(call: &Call, roster: &mut Roster) -> Result<(), Fault> {
    let settings = &call.input.readiness;
    if !call.is_native() {
        return Ok(());
    }
    let mut checks: Vec<Option<&Expression>> = vec![None; roster.slots.len()];
    for (selectors, expression) in settings.checks.iter().rev() {
        for at in roster.select(selectors, call.budget)? {
            checks[at] = Some(expression);
        }
    }
    for (slot, check) in roster.slots.iter_mut().zip(checks) {
        let (Some(live), Some(desired)) = (slot.observed, &mut slot.desired) else { continue };
        let verdict = match desired.ready() {
            Ready::True => continue,
            Ready::False => Err("an earlier step marked not ready"),
            Ready::Unspecified => {
                judge(call, live, check).map_err(|fault| Fault::resource(&slot.key, fault))?
            }
        };
        match verdict {
            Ok(()) => desired.set_ready(Ready::True),
            Err(why) => slot.unready = Some(why),
        }
    }
    Ok(())
}

fn judge(call: &Call, live: &Document, check: Option<&Expression>) -> Result<Verdict, Fault> {
    let settings = &call.input.readiness;
    if live.is_being_deleted() {
        return Ok(Err("is being deleted"));
    }
    // A preview's stand-in for a provider writes this one condition, whatever the kind.
    let assumed = call.evaluator.is_preview() && live.condition_is_true("Ready");
    if let Some(check) = check {
        let holds = check.holds_yet(&call.evaluator, &Bindings::object(live))?;
        let assumed = assumed && check.source().contains("status");
        if assumed && !holds {
            check.assume(&call.evaluator);
        }
        return Ok(require(holds || assumed, "does not pass its readiness check"));
    }
    Ok(match settings.auto {
        false => Err("nothing marks ready, since readiness.auto is false"),
        true if assumed => Ok(()),
        true => health::judge(live).unwrap_or_else(|| by_conditions(live, settings.require_synced)),
    })
}

fn by_conditions(live: &Document, require_synced: bool) -> Verdict {
    let ready = live
        .condition("Ready")
        .ok_or("reports no Ready condition; if it never will, add a readiness check")?;
    require(ready.is_true(), "is not ready")?;
    require(!require_synced || live.condition_is_true("Synced"), "is not synced")
}
