//! Says where each paced group stands. Times are of the day, so that no message changes from call
//! to call.

use rollout_base::fault::{clip, some_of};

use super::{
    Outcome, checks, schedule, state,
    words::{annotate, keys, keys_with},
};
use crate::{
    assess::{PacedGroup, Standing},
    call::Call,
    common::id::{GroupId, ResourceId},
    decide::{Gate, Reason, Rollout, Seat, Stop},
    kube::{
        ledger::{Defect, FailureCause, RolloutState},
        names,
    },
};

/// A group's members, by how far they are.
pub struct Tally {
    pub updated: usize,
    pub failed: Vec<ResourceId>,
    /// In flight, and landed.
    pub settling: Vec<ResourceId>,
    /// In flight, and not landed yet.
    pub sent: Vec<ResourceId>,
}

impl Tally {
    pub fn of(rollout: &Rollout) -> Self {
        let those = |holds: fn(&Seat) -> bool| -> Vec<ResourceId> {
            rollout.seats.iter().filter(|seat| holds(seat)).map(|seat| seat.member.id).collect()
        };
        Self {
            updated: those(|seat| seat.has_landed() && seat.entry.since.is_none()).len(),
            failed: those(Seat::has_failed),
            settling: those(|seat| seat.is_flying() && seat.has_landed()),
            sent: those(|seat| seat.is_flying() && !seat.has_landed()),
        }
    }

    pub fn in_flight(&self) -> usize {
        self.settling.len() + self.sent.len()
    }
}

fn rollouts<'o>(outcome: &'o Outcome) -> impl Iterator<Item = (&'o PacedGroup, &'o Rollout)> {
    outcome.assessment.groups.iter().zip(&outcome.decisions.rollouts)
}

/// Those that need somebody come first.
pub fn describe_unfinished(call: &Call, outcome: &Outcome) -> Vec<String> {
    let is_unfinished = |it: &Rollout| {
        state::of_group(it) != RolloutState::Released || Tally::of(it).updated < it.seats.len()
    };
    let mut unfinished: Vec<_> = rollouts(outcome).filter(|(_, it)| is_unfinished(it)).collect();
    unfinished.sort_by_cached_key(|(group, it)| {
        (it.token().is_none(), std::cmp::Reverse(state::of_group(it)), &group.name)
    });
    let describe = |(group, rollout): (&PacedGroup, &Rollout)| {
        let (tally, details) = (Tally::of(rollout), details(call, outcome, group, rollout));
        format!(
            "{}: {} of {} updated, {} in flight, {} failed{}",
            group.name,
            tally.updated,
            rollout.seats.len(),
            tally.in_flight(),
            tally.failed.len() + rollout.dropped_failures.len(),
            if details.is_empty() { String::new() } else { format!(" [{}]", details.join("; ")) }
        )
    };
    unfinished.into_iter().map(describe).collect()
}

/// The group's stage, its members that have failed or are on their way, and how to go on.
pub fn details(
    call: &Call,
    outcome: &Outcome,
    group: &PacedGroup,
    rollout: &Rollout,
) -> Vec<String> {
    let (roster, tally) = (&outcome.roster, Tally::of(rollout));
    let remark = |id: ResourceId| {
        let seat = rollout
            .seats
            .binary_search_by_key(&id, |seat| seat.member.id)
            .ok()
            .map(|at| &rollout.seats[at])?;
        match seat.entry.failure {
            _ if seat.is_accepted => Some("accepted".to_owned()),
            Some(FailureCause::Deadline) if seat.has_landed() => Some(overdue(id, outcome)),
            Some(FailureCause::Deadline) => {
                Some("not landed by its deadline; the XR's events may say why".to_owned())
            }
            _ if seat.is_unrecorded => {
                Some("not in the ledger yet; if that lasts, the events say why".to_owned())
            }
            _ => remark(id, outcome),
        }
    };
    let listed = |label: &str, ids: &[ResourceId]| {
        (!ids.is_empty()).then(|| format!("{label}: {}", keys_with(roster, ids, remark)))
    };
    let dropped = some_of(rollout.dropped_failures.iter().map(|key| clip(key, 80)), 3);
    let why = match rollout.gate {
        _ if rollout.is_paused => "over the error budget",
        Gate::Unproven => "no member of the stage has settled",
        _ if rollout.seats.iter().any(|it| it.entry.stopped.is_some()) => {
            "some wait at gates of their own"
        }
        _ => "the others wait for members that are not healthy",
    };
    let details = [
        stage(call, outcome, group, rollout),
        listed("failed", &tally.failed),
        (!dropped.is_empty()).then(|| format!("failed, and dropped since: {dropped}")),
        listed("settling", &tally.settling),
        (!tally.sent.is_empty())
            .then(|| format!("sent, but not landed yet: {}", keys(roster, &tally.sent))),
        rollout.stop.as_ref().map(|stop| format!("{why}; {}", way_past(call, stop))),
    ];
    details.into_iter().flatten().collect()
}

pub fn way_past(call: &Call, stop: &Stop) -> String {
    let members = some_of(stop.members.iter().map(|(key, _)| clip(key, 80)), 3);
    match stop.pending_token() {
        Some(token) => format!(
            "{}to go on in spite of {members}, run: {} ",
            if stop.is_pause() { "fix or revert that, or " } else { "" },
            command(call, token)
        ),
        None => format!("noting that a token accepts {members}"),
    }
}

pub fn overdue(id: ResourceId, outcome: &Outcome) -> String {
    format!(
        "past its deadline{}",
        remark(id, outcome).map(|why| format!(", and {why}")).unwrap_or_default()
    )
}

/// What a resource's own conditions don't tell of why it has not settled.
pub fn remark(id: ResourceId, outcome: &Outcome) -> Option<String> {
    let tracked = outcome.assessment.resources[id].tracked.as_ref()?;
    tracked.why.as_deref().filter(|_| tracked.standing != Standing::Outdated).map(str::to_owned)
}

fn stage(call: &Call, outcome: &Outcome, group: &PacedGroup, rollout: &Rollout) -> Option<String> {
    let (number, stages) = (rollout.stage_number()?, group.allowance.as_ref()?.stages.len());
    let emergency = rollout.emergency_token(group)?;
    let state = match &rollout.gate {
        Gate::Open { .. } | Gate::Settling | Gate::Unproven | Gate::Passed => String::new(),
        Gate::Recording => " has passed, and waits for the ledger to show that".to_owned(),
        Gate::Soaking(until) => format!(
            " is soaking until {}; in an emergency, skip all gates with: {} ",
            time(*until),
            command(call, &emergency)
        ),
        Gate::Checking => format!(
            "{}; in an emergency, skip all gates with: {} ",
            checks::describe_running(call, outcome, group, rollout),
            command(call, &emergency)
        ),
        Gate::CheckFailed(token) => checks::describe_failed(call, outcome, (group, rollout), token),
        Gate::AwaitingApproval(token) => {
            let is_mistaken = !outcome.assessment.controls.approvals.is_empty();
            let remark = if is_mistaken {
                format!(", and {} has no token for it", call.subject())
            } else {
                String::new()
            };
            format!(
                " awaits approval{remark}; run: {} (in an emergency, {emergency} skips all gates)",
                command(call, token)
            )
        }
    };
    Some(format!("stage {number} of {stages}{state}"))
}

pub fn command(call: &Call, token: &str) -> String {
    annotate(&call.xr, names::APPROVE, token)
}

/// What is wrong with the ledger, if it can't be read or if members wait for it.
pub fn describe_ledger(call: &Call, outcome: &Outcome) -> Option<String> {
    let held = ResourceId::each(&outcome.decisions.resources)
        .filter(|(_, it)| it.reason() == Some(Reason::Unrecorded));
    let held = keys(&outcome.roster, &held.map(|(id, _)| id).collect::<Vec<_>>());
    let reset = call.memory.live.as_ref().map(|live| {
        let namespace = Some(live.meta("namespace")).filter(|it| !it.is_empty());
        let namespace = namespace.map(|it| format!(" -n {it}")).unwrap_or_default();
        format!(
            "to start a new one, run: kubectl delete {} {}{namespace} ",
            live.type_meta().1.to_lowercase(),
            live.meta("name")
        )
    });
    let (reset, held) = (reset.unwrap_or_default(), Some(held).filter(|it| !it.is_empty()));
    Some(match call.memory.defect {
        Some(Defect::Corrupt) => {
            format!("no member can change, since the ledger is corrupt; restore it, or {reset}")
        }
        Some(Defect::Newer) => format!(
            "no member can change, since the ledger is of a newer release; upgrade the function, or {reset}"
        ),
        Some(Defect::Terminating) => {
            format!("held until the ledger, which is being deleted, is gone: {}", held?)
        }
        Some(Defect::Missing) | None => format!(
            "held until the ledger has been written (if that lasts, the events say why): {}",
            held?
        ),
    })
}

/// A group as what others wait for.
pub fn describe_blocker(id: GroupId, outcome: &Outcome) -> String {
    let describe = |(group, rollout): (&PacedGroup, &Rollout)| {
        let state = match state::of_group(rollout) {
            RolloutState::Soaking if rollout.gate == Gate::Checking => "runs its checks",
            RolloutState::Soaking => "is soaking",
            RolloutState::AwaitingApproval => "awaits approval",
            RolloutState::Paused | RolloutState::RolledBack => "is paused",
            RolloutState::Released | RolloutState::Waiting | RolloutState::Suspended => {
                "has yet to pass its gate"
            }
        };
        format!("group {}, which {state}", group.name)
    };
    rollouts(outcome).find(|(group, _)| group.id == id).map(describe).unwrap_or_default()
}

/// When the next soak, deadline, timeout or `settleTime` ends, or a window opens.
pub fn next_moment(call: &Call, outcome: &Outcome) -> Option<i64> {
    let of_groups = rollouts(outcome).flat_map(|(group, rollout)| {
        let soak = if let Gate::Soaking(until) = rollout.gate { Some(until) } else { None };
        let from_now = group.allowance.as_ref().filter(|_| !rollout.started.is_empty());
        [
            soak,
            checks::next_timeout(group, rollout),
            rollout.next_deadline,
            from_now.map(|it| call.now.saturating_add(it.deadline)),
        ]
    });
    let settling =
        outcome.assessment.resources.iter().map(|facts| facts.tracked.as_ref()?.settles_at);
    let deadlines = outcome.assessment.unpaced().filter_map(|(_, tracked)| tracked.deadline);
    let runs =
        outcome.assessment.resources.iter().map(|facts| facts.replacement.as_ref()?.runs_until);
    of_groups
        .chain(settling)
        .chain(runs)
        .chain([schedule::next_opening(outcome), next_look(call, outcome)])
        .flatten()
        .chain(deadlines)
        .filter(|moment| *moment > call.now)
        .min()
}

/// When to look again at a rollout that waits for a member, a check or the ledger. Crossplane drops
/// the events of a busy XR, so only the TTL would wake it. The wait grows with the time since the
/// last start.
fn next_look(call: &Call, outcome: &Outcome) -> Option<i64> {
    let controls = &outcome.assessment.controls;
    // While the ledger may not be written, each call would take itself for the start.
    if !controls.is_ledger_sound || controls.has_refusals {
        return None;
    }
    let starts = rollouts(outcome).flat_map(|(group, rollout)| {
        let page = call.memory.ledger.groups.get(&group.ledger_name);
        // The stored time, since one whose deadline is stopped moves on with each call.
        let since = move |seat: &Seat| {
            let stored = page.and_then(|it| it.members.get(&seat.member.key)?.since);
            stored.unwrap_or(call.now)
        };
        let is_written = page.is_none_or(|it| it.change != rollout.change);
        (rollout.seats.iter().filter(|seat| seat.is_flying()).map(since))
            .chain(checks::last_start(rollout))
            .chain(rollout.change.iter().filter(move |_| is_written).map(|_| call.now))
    });
    let last_start = starts.max()?;
    Some(call.now.saturating_add(call.now.saturating_sub(last_start).max(1)))
}

pub fn time(seconds: i64) -> String {
    // The last second of the year 9999, past which RFC 3339 has no form.
    const LATEST: i64 = 253_402_300_799;
    prost_types::Timestamp { seconds: seconds.clamp(0, LATEST), nanos: 0 }.to_string()
}
