//! The XR's conditions: `Sequenced`, `Configured` and the input's own. Each result becomes an event
//! on the XR, so one goes out only when one of the first two changes.

use prost_types::Duration;
use rollout_base::{
    fault::{clip, join_some},
    limits,
};
use rollout_wire::{
    Response,
    proto::{Condition, Severity, Status, Target},
};

use super::waiting::Sequenced;
use crate::call::Call;

const WARNINGS_SHOWN: usize = 10;

pub fn set(call: &Call, sequenced: &Sequenced, own: Vec<Condition>, response: &mut Response) {
    let severity = if sequenced.state == crate::kube::ledger::RolloutState::Paused {
        Severity::Warning
    } else {
        Severity::Normal
    };
    add(
        call,
        response,
        "Sequenced",
        sequenced.is_released(),
        sequenced.state.into(),
        &sequenced.message,
        severity,
    );
    if call.warnings.is_empty() {
        add(call, response, "Configured", true, "Valid", "there are no warnings", Severity::Normal);
    } else {
        let warnings = join_some(&call.warnings, WARNINGS_SHOWN, "; ");
        add(call, response, "Configured", false, "Warnings", &warnings, Severity::Warning);
    }
    response.conditions.extend(own);
    let target = if call.input.tells_claim { Target::CompositeAndClaim } else { Target::Composite };
    for condition in &mut response.conditions {
        condition.set_target(target);
    }

    let waiting = call.input.waiting_ttl.filter(|_| !sequenced.is_released());
    let until_change =
        sequenced.changes_at.map(|at| Duration { seconds: at.saturating_sub(call.now), nanos: 0 });
    for limit in waiting.into_iter().chain(until_change) {
        let is_longer =
            |ttl: &&mut Duration| (limit.seconds, limit.nanos) < (ttl.seconds, ttl.nanos);
        if let Some(ttl) = response.meta.ttl.as_mut().filter(is_longer) {
            *ttl = limit;
        }
    }
    // A TTL of zero schedules nothing, and then only this would end a soak.
    if until_change.is_some()
        && response.meta.ttl.is_none_or(|ttl| (ttl.seconds, ttl.nanos) <= (0, 0))
    {
        response.meta.ttl = until_change;
    }
}

fn add(
    call: &Call,
    response: &mut Response,
    name: &str,
    is_true: bool,
    reason: &str,
    message: &str,
    severity: Severity,
) {
    let kind = format!("{}{name}", call.input.condition_prefix);
    let message = clip(message, limits::MESSAGE_BYTES).into_owned();
    let is_news = match call.xr.condition(&kind) {
        Some(old) => {
            old.is_true() != is_true
                || old.field("reason") != reason
                || old.field("message") != message
        }
        // A first call on which all is well gets no event.
        None => !is_true,
    };
    if is_news {
        response.add_result(severity, Some(reason), message.clone());
    }
    response.conditions.push(Condition {
        r#type: kind,
        status: if is_true { Status::ConditionTrue } else { Status::ConditionFalse }.into(),
        reason: reason.to_owned(),
        message: Some(message),
        target: None,
    });
}
