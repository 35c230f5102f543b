//! The XR's conditions: `Sequenced`, `Configured`, `ResourcesHealthy`, `ResourcesProtected`,
//! `RolloutObserved` and the input's own. Each result becomes an event on the XR, so one goes out
//! only when one of the first two changes.

use prost_types::Duration;
use rollout_wire::{
    Response,
    proto::{Condition, Severity, Status, Target},
};

use super::report::Report;
use crate::{
    call::Call,
    kube::{guard::Level, ledger::RolloutState, names, xr_protection},
};

/// Goes before what a step adds to a condition that it shares with an earlier one.
const LATER: &str = "in a later step: ";

/// A condition that one step or several make.
struct Shared<'r> {
    kind: String,
    reason: &'static str,
    /// For each of the steps, what is amiss, if anything.
    parts: Vec<Option<&'r str>>,
    all_is_well: &'r str,
}

pub fn set(call: &Call, report: &Report, own: Vec<Condition>, response: &mut Response) {
    let prefix = &call.input.condition_prefix;
    let state = report.state(prefix);
    let severity = if state == RolloutState::Paused { Severity::Warning } else { Severity::Normal };
    for (shared, severity) in
        [(sequenced(report, prefix), severity), (configured(report, prefix), Severity::Warning)]
    {
        let condition = shared.to_condition();
        if shared.is_news(call) && !report.is_tentative {
            let severity = if shared.is_true() { Severity::Normal } else { severity };
            response.add_result(severity, Some(shared.reason), condition.message().to_owned());
        }
        response.conditions.push(condition);
    }
    let others = report.corrected.iter().filter(|other| *other != prefix);
    response.conditions.extend(others.map(|other| sequenced(report, other).to_condition()));
    if !report.steps.iter().any(|step| step.sets_health) {
        response.conditions.push(resources_healthy(report));
    }
    // Crossplane removes no condition, so one that is there must be kept up to date.
    if report.protection.is_some() || call.xr.condition(names::RESOURCES_PROTECTED).is_some() {
        response.conditions.push(resources_protected(report.protection));
    }
    response.conditions.extend(own);

    let target = if call.input.tells_claim { Target::CompositeAndClaim } else { Target::Composite };
    for condition in &mut response.conditions {
        condition.set_target(target);
    }
    // A claim has generations of its own.
    response.conditions.extend(observed(call));
    shorten_ttl(call, state, report.changes_at, response);
}

fn sequenced<'r>(report: &'r Report, prefix: &'r str) -> Shared<'r> {
    let steps = || report.under(prefix);
    Shared {
        kind: format!("{prefix}Sequenced"),
        reason: report.state(prefix).into(),
        parts: steps()
            .map(|it| (it.state != RolloutState::Released).then_some(&*it.message))
            .collect(),
        // A step whose XR fields can't be computed says so, although nothing waits.
        all_is_well: steps().map(|it| &*it.message).max_by_key(|it| it.len()).unwrap_or_default(),
    }
}

fn configured<'r>(report: &'r Report, prefix: &'r str) -> Shared<'r> {
    let warnings =
        report.under(prefix).map(|step| Some(&*step.warnings).filter(|it| !it.is_empty()));
    let parts: Vec<_> = warnings.collect();
    Shared {
        kind: format!("{prefix}Configured"),
        reason: if parts.iter().all(Option::is_none) { "Valid" } else { "Warnings" },
        parts,
        all_is_well: "there are no warnings",
    }
}

fn resources_healthy(report: &Report) -> Condition {
    let kind = names::RESOURCES_HEALTHY.to_owned();
    match &*report.failing {
        "" => condition(kind, true, "NoFailures", "no resource reports a failure".to_owned()),
        failing => condition(kind, false, "Failing", format!("failing: {failing}")),
    }
}

fn resources_protected(level: Option<Level>) -> Condition {
    let message = match level {
        Some(Level::Prevented) => "preventRemoval protects some of its resources",
        Some(Level::Data) => "some of its resources hold data",
        Some(Level::Allowed) | None => "no resource is protected",
    };
    let (kind, reason) = (names::RESOURCES_PROTECTED.to_owned(), xr_protection::reason(level));
    condition(kind, true, reason, message.to_owned())
}

fn observed(call: &Call) -> Option<Condition> {
    let generation = Some(call.xr.generation()).filter(|it| *it > 0.0)?;
    Some(condition(names::OBSERVED.to_owned(), true, "Generation", generation.to_string()))
}

fn condition(kind: String, is_true: bool, reason: &str, message: String) -> Condition {
    Condition {
        r#type: kind,
        status: if is_true { Status::ConditionTrue } else { Status::ConditionFalse }.into(),
        reason: reason.to_owned(),
        message: Some(message),
        target: None,
    }
}

impl Shared<'_> {
    fn is_true(&self) -> bool {
        self.parts.iter().all(Option::is_none)
    }

    fn to_condition(&self) -> Condition {
        let parts = self.parts.iter().enumerate().filter_map(|(at, part)| {
            Some(format!("{}{}", if at == 0 { "" } else { LATER }, (*part)?))
        });
        let message = if self.is_true() {
            self.all_is_well.to_owned()
        } else {
            parts.collect::<Vec<_>>().join("; ")
        };
        condition(self.kind.clone(), self.is_true(), self.reason, message)
    }

    /// Whether this step's own part has changed. A first call on which all is well is no news.
    fn is_news(&self, call: &Call) -> bool {
        let Some(old) = call.xr.condition(&self.kind) else { return self.own().is_some() };
        let message = old.field("message");
        match self.own() {
            Some(own) => message.split(LATER).all(|part| part.trim_end_matches("; ") != own),
            // That all is well again is for the last step that had something to say.
            None => {
                !old.is_true()
                    && self.is_true()
                    && message.contains(LATER) == (self.parts.len() > 1)
            }
        }
    }

    fn own(&self) -> Option<&str> {
        self.parts.last().copied().flatten()
    }
}

fn shorten_ttl(call: &Call, state: RolloutState, changes_at: Option<i64>, response: &mut Response) {
    let waiting = call.input.waiting_ttl.filter(|_| state != RolloutState::Released);
    let until_change =
        changes_at.map(|at| Duration { seconds: at.saturating_sub(call.now), nanos: 0 });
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
