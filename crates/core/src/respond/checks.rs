//! Adds the checks to the response, and says where they stand.

use rollout_base::fault::{Fault, clip, join_some};
use rollout_wire::{Document, Resource, Response, Text, proto::Ready};

use super::{
    Outcome,
    rollouts::{command, time},
    words::{delete, reasons_of},
};
use crate::{
    assess::PacedGroup,
    call::Call,
    decide::Rollout,
    kube::{
        check::{CheckResult, CheckRun},
        names,
    },
    render::CheckBodies,
};

const CHECKS_SHOWN: usize = 3;

/// Sends this step's checks, and those of our earlier steps. During a move, `own` has the live ones
/// of every step, and no other is sent.
pub fn write(
    call: &Call,
    own: CheckBodies,
    is_moving: bool,
    response: &mut Response,
) -> Result<(), Fault> {
    let resources = &mut response.desired.resources;
    if let Some((key, _)) = resources.iter().find(|(key, _)| key.starts_with(names::CHECK_PREFIX)) {
        return Err(Fault::resource(key, "this key is a check's; give the resource another"));
    }
    let before = resources.len();
    let earlier = call.memory.earlier_checks.iter().filter(|_| !is_moving);
    resources.extend(earlier.filter(|(key, _)| !matches!(own.get(key), Some(Ok(_)))).cloned());
    for (key, body) in own.into_iter().filter_map(|(key, body)| Some((key, body.ok()?))) {
        // It has no say in the XR's readiness.
        let mut resource = Resource::new(body);
        resource.set_ready(Ready::True);
        resource.seal();
        resources.push((key, resource));
    }
    if resources.len() > before {
        response.desired.sort();
    }
    Ok(())
}

fn runs(rollout: &Rollout) -> impl Iterator<Item = (&Text, &CheckRun)> {
    rollout.change.iter().flat_map(|change| &change.checks).filter(|(_, run)| run.is_open())
}

fn end(group: &PacedGroup, name: &str, run: &CheckRun) -> Option<i64> {
    let timeout = group.allowance.as_ref().filter(|_| run.result.is_none())?.timeout(name);
    Some(run.since.saturating_add(timeout))
}

/// When the latest of the checks that have no result yet has started.
pub fn last_start(rollout: &Rollout) -> Option<i64> {
    runs(rollout).filter(|(_, run)| run.result.is_none()).map(|(_, run)| run.since).max()
}

/// When the next of the group's checks times out.
pub fn next_timeout(group: &PacedGroup, rollout: &Rollout) -> Option<i64> {
    runs(rollout).filter_map(|(name, run)| end(group, name, run)).min()
}

/// Words that follow "stage 1 of 2".
pub fn describe_running(
    call: &Call,
    outcome: &Outcome,
    group: &PacedGroup,
    rollout: &Rollout,
) -> String {
    let describe = |(name, run): (&Text, &CheckRun)| {
        let until = time(end(group, name, run)?);
        Some(format!(
            "check {name} until {until} at most ({})",
            object(call, outcome, &run.key(name))
        ))
    };
    match join_some(runs(rollout).filter_map(describe), CHECKS_SHOWN, " and ") {
        none if none.is_empty() => " waits for the ledger to note its checks".to_owned(),
        running => format!(" waits for {running}"),
    }
}

/// The same, with the ways to go on.
pub fn describe_failed(
    call: &Call,
    outcome: &Outcome,
    (group, rollout): (&PacedGroup, &Rollout),
    token: &str,
) -> String {
    let describe = |(name, run): (&Text, &CheckRun)| {
        let key = run.key(name);
        let live = call.memory.live_checks.get(&key);
        let what = match (run.result, live) {
            (Some(CheckResult::Failed), Some(live)) => format!("failed ({})", identify(live)),
            _ => format!("timed out ({})", object(call, outcome, &key)),
        };
        let retry = live.map(delete).or_else(|| Some(command(call, &rollout.retry_token(group)?)));
        let retry = retry.map(|command| format!("; to run it again: {command} "));
        format!("check {name}, which has {what}{}", retry.unwrap_or_default())
    };
    let failed = runs(rollout).filter(|(_, run)| run.has_failed());
    format!(
        " is stopped by {}; fix or revert the change, or to go on in spite of that, run: {} ",
        join_some(failed.map(describe), CHECKS_SHOWN, "; and by "),
        command(call, token)
    )
}

fn identify(live: &Document) -> String {
    format!("{} {}", live.type_meta().1, live.meta("name"))
}

/// How far a run's object is.
fn object(call: &Call, outcome: &Outcome, key: &Text) -> String {
    let judged = outcome.assessment.controls.checks.get(key);
    match (call.memory.live_checks.get(key).zip(judged), outcome.summary.checks.get(key)) {
        (Some((live, judged)), _) => {
            let state = judged.readiness.err().unwrap_or("was ready too late");
            format!("{} {state}{}", identify(live), reasons_of(Some(live), None))
        }
        (None, Some(Err(fault))) => {
            format!("it can't be computed: {}", clip(&fault.to_string(), 600))
        }
        (None, _) => "it has no object; if that lasts, the XR's events say why".to_owned(),
    }
}
