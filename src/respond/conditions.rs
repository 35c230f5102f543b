//! The `Sequenced` and `Configured` conditions. Each result becomes an event on the XR, so one goes
//! out only when a condition changes.

use super::waiting::Sequenced;
use crate::{
    call::Call,
    fault::{clip, join_some},
    wire::{
        Response,
        proto::{Condition, Severity, Status, Target},
    },
};

const WARNINGS_SHOWN: usize = 10;

pub fn set(call: &Call, sequenced: &Sequenced, response: &mut Response) {
    let severity = if sequenced.reason == "Paused" { Severity::Warning } else { Severity::Normal };
    add(
        call,
        response,
        "Sequenced",
        sequenced.is_released(),
        sequenced.reason,
        &sequenced.message,
        severity,
    );
    if call.warnings.is_empty() {
        add(call, response, "Configured", true, "Valid", "there are no warnings", Severity::Normal);
    } else {
        let warnings = join_some(&call.warnings, WARNINGS_SHOWN, "; ");
        add(call, response, "Configured", false, "Warnings", &warnings, Severity::Warning);
    }

    if let (Some(ttl), Some(waiting), false) =
        (&mut response.meta.ttl, call.input.waiting_ttl, sequenced.is_released())
        && (waiting.seconds, waiting.nanos) < (ttl.seconds, ttl.nanos)
    {
        *ttl = waiting;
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
    let message = clip(message, 4_000).into_owned();
    let is_news = match call.xr.condition(&kind) {
        Some(old) => {
            old.is_true() != is_true
                || old.field("reason") != reason
                || old.field("message") != message
        }
        // That all is well on the first call is not worth an event.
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
        target: Some(Target::Composite.into()),
    });
}
