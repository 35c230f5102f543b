//! Says where each paced group stands. Times are of the day, so that no message changes from call
//! to call.

use super::{
    Outcome,
    words::{keys, keys_with},
};
use crate::{
    assess::{Health, PacedGroup, Standing},
    call::Call,
    common::id::{GroupId, ResourceId},
    decide::{Gate, Rollout},
    kube::names,
    render::Body,
};

fn rollouts<'o>(outcome: &'o Outcome) -> impl Iterator<Item = (&'o PacedGroup, &'o Rollout)> {
    outcome.assessment.groups.iter().zip(&outcome.decisions.rollouts)
}

/// Without all of its members a group has no stage, and its token would approve nothing.
pub fn has_known_members(rollout: &Rollout, outcome: &Outcome) -> bool {
    let is_undecided =
        |id: ResourceId| matches!(outcome.roster[id].body, Body::Failed { undecided: true, .. });
    !rollout.members.iter().any(|member| is_undecided(member.id))
}

/// Those that need somebody come first.
pub fn describe_unfinished(call: &Call, outcome: &Outcome) -> Vec<String> {
    let is_unfinished = |rollout: &Rollout| {
        (rollout.updated() < rollout.members.len() || rollout.gate != Gate::Passed)
            && (rollout.is_paused || has_known_members(rollout, outcome))
    };
    let mut unfinished: Vec<_> =
        rollouts(outcome).filter(|(_, rollout)| is_unfinished(rollout)).collect();
    unfinished.sort_by_key(|(group, rollout)| {
        (!rollout.is_paused, !matches!(rollout.gate, Gate::AwaitingApproval(_)), &group.name)
    });
    unfinished.into_iter().map(|(group, rollout)| describe(call, outcome, group, rollout)).collect()
}

fn describe(call: &Call, outcome: &Outcome, group: &PacedGroup, rollout: &Rollout) -> String {
    let details = details(call, outcome, group, rollout);
    format!(
        "{}: {} of {} updated, {} in flight, {} failed{}",
        group.name,
        rollout.updated(),
        rollout.members.len(),
        rollout.settling().len() + rollout.sent.len(),
        rollout.failed().len(),
        if details.is_empty() { String::new() } else { format!(" [{}]", details.join("; ")) }
    )
}

/// The stage of each paced group, and its members that have failed or are on their way.
pub fn all_details(call: &Call, outcome: &Outcome) -> Vec<String> {
    rollouts(outcome).flat_map(|(group, rollout)| details(call, outcome, group, rollout)).collect()
}

fn details(call: &Call, outcome: &Outcome, group: &PacedGroup, rollout: &Rollout) -> Vec<String> {
    let roster = &outcome.roster;
    let (failed, settling) = (rollout.failed(), rollout.settling());
    let sent: Vec<ResourceId> = rollout.sent.iter().map(|(id, _)| *id).collect();
    let listed = |label: &str, ids: &[ResourceId]| {
        (!ids.is_empty())
            .then(|| format!("{label}: {}", keys_with(roster, ids, |id| remark(id, outcome))))
    };
    let details = [
        stage(call, outcome, group, rollout),
        listed("failed", &failed),
        listed("settling", &settling),
        (!sent.is_empty()).then(|| format!("sent, but not landed yet: {}", keys(roster, &sent))),
        rollout
            .is_paused
            .then(|| "over the error budget, until a recovery or a new revision".to_owned()),
    ];
    details.into_iter().flatten().collect()
}

/// What a resource's own conditions don't tell of why it has not settled.
pub fn remark(id: ResourceId, outcome: &Outcome) -> Option<String> {
    let tracked = outcome.assessment.resources[id].tracked.as_ref()?;
    match (&tracked.health, tracked.deadline) {
        _ if tracked.standing == Standing::Outdated => None,
        (Health::Failed, Some(deadline)) => {
            Some(format!("past its deadline of {}", time(deadline)))
        }
        (Health::InFlight { is_ready: true, why }, _) => Some(why.clone()),
        _ => None,
    }
}

fn stage(call: &Call, outcome: &Outcome, group: &PacedGroup, rollout: &Rollout) -> Option<String> {
    let stages = group.allowance.as_ref()?.stages.len();
    let state = match &rollout.gate {
        Gate::Passed => return None,
        _ if !has_known_members(rollout, outcome) => return None,
        Gate::Open(_) | Gate::Settling => String::new(),
        Gate::Soaking(until) => format!(" is soaking until {}", time(*until)),
        Gate::AwaitingApproval(token) => {
            let tokens = tokens_with(token, outcome);
            let given = &outcome.assessment.controls.approvals;
            let is_mistaken = given.iter().any(|given| !tokens.iter().any(|token| given == token));
            let remark = if is_mistaken {
                format!(", and {} has no token for it", call.subject())
            } else {
                String::new()
            };
            format!(" awaits approval{remark}; run: {} ", approval_command(call, &tokens))
        }
    };
    Some(format!("stage {} of {stages}{state}", rollout.stage + 1))
}

/// What the annotation must hold to give an approval, and take none back from any group.
pub fn tokens_with(token: &str, outcome: &Outcome) -> Vec<String> {
    let given = outcome.decisions.rollouts.iter().flat_map(|rollout| &rollout.approvals);
    given.cloned().chain([token.to_owned()]).collect()
}

fn approval_command(call: &Call, tokens: &[String]) -> String {
    let namespace = call.xr.meta("namespace");
    format!(
        "kubectl annotate {} {}{}{namespace} {}={} --overwrite",
        call.xr.group_kind().to_string().to_lowercase(),
        call.xr.meta("name"),
        if namespace.is_empty() { "" } else { " -n " },
        names::APPROVE,
        tokens.join(",")
    )
}

/// A group as what others wait for.
pub fn describe_blocker(id: GroupId, outcome: &Outcome) -> String {
    let describe = |(group, rollout): (&PacedGroup, &Rollout)| {
        let state = match rollout.gate {
            Gate::Soaking(_) => "is soaking",
            Gate::AwaitingApproval(_) => "awaits approval",
            _ => "is paused",
        };
        format!("group {}, which {state}", group.name)
    };
    rollouts(outcome).find(|(group, _)| group.id == id).map(describe).unwrap_or_default()
}

/// When the next soak or deadline ends.
pub fn next_moment(call: &Call, outcome: &Outcome) -> Option<i64> {
    let soaks = rollouts(outcome).filter_map(|(_, rollout)| match rollout.gate {
        Gate::Soaking(until) => Some(until),
        _ => None,
    });
    let deadlines = rollouts(outcome).flat_map(|(group, rollout)| {
        let from_now = group
            .allowance
            .as_ref()
            .and_then(|it| it.deadline)
            .filter(|_| !rollout.sent.is_empty());
        let tracked = group
            .members
            .iter()
            .filter_map(|it| outcome.assessment.resources[it.id].tracked.as_ref());
        tracked
            .filter_map(|it| it.deadline)
            .chain(from_now.map(|seconds| call.now.saturating_add(seconds)))
    });
    soaks.chain(deadlines).filter(|moment| *moment > call.now).min()
}

fn time(seconds: i64) -> String {
    // The last second of the year 9999, past which RFC 3339 has no form.
    const LATEST: i64 = 253_402_300_799;
    prost_types::Timestamp { seconds: seconds.clamp(0, LATEST), nanos: 0 }.to_string()
}
