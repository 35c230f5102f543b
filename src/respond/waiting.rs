//! Says what waits, and for what, in words that someone on call can act on.
//!
//! It quotes the reasons of conditions, but never their messages, which may hold secrets and
//! change from call to call.

use std::collections::BTreeMap;

use super::Findings;
use crate::{
    call::Call,
    common::natural::natural_order,
    fault::{clip, join_some, quote, some_of},
    pacing::Rollout,
    render::roster::{Body, Roster, Slot},
    sequence::{Blocker, Chains},
};

const NAMES_SHOWN: usize = 5;
const CAUSES_SHOWN: usize = 5;

/// The `Sequenced` condition.
pub struct Sequenced {
    pub reason: &'static str,
    pub message: String,
}

impl Sequenced {
    pub fn is_released(&self) -> bool {
        self.reason == "Released"
    }
}

pub fn summarize(call: &Call, roster: &Roster, findings: &Findings) -> Sequenced {
    let mut by_blocker: BTreeMap<Blocker, Vec<usize>> = BTreeMap::new();
    for (at, blocker) in &findings.order.waits {
        by_blocker.entry(*blocker).or_default().push(*at);
    }
    let mut causes = Vec::new();
    for (blocker, waiting) in &by_blocker {
        // The rest are only counted.
        causes.push(if causes.len() < CAUSES_SHOWN {
            let verb = if waiting.len() == 1 { "waits" } else { "wait" };
            format!(
                "{} {verb} for {}",
                keys(roster, waiting),
                describe(*blocker, roster, &findings.order.chains)
            )
        } else {
            String::new()
        });
    }
    let in_state = |is_in: fn(&Body) -> bool| -> Vec<usize> {
        (0..roster.slots.len())
            .filter(|at| roster.slots[*at].is_desired() && is_in(&roster.slots[*at].body))
            .collect()
    };
    for (slots, state) in [
        (
            in_state(|body| matches!(body, Body::Unfetched)),
            "waiting for Crossplane to fetch templates or schemas",
        ),
        (in_state(|body| matches!(body, Body::Retiring(_))), "kept until a replacement is ready"),
    ] {
        causes.extend((!slots.is_empty()).then(|| format!("{state}: {}", keys(roster, &slots))));
    }

    let rollouts = &findings.rollouts;
    let reason = if rollouts.iter().any(|rollout| rollout.is_paused) {
        "Paused"
    } else if causes.is_empty() && rollouts.iter().all(Rollout::is_done) {
        "Released"
    } else {
        "Waiting"
    };
    let mut unfinished: Vec<&Rollout> =
        rollouts.iter().filter(|rollout| rollout.updated < rollout.total).collect();
    unfinished.sort_by_key(|rollout| (!rollout.is_paused, &call.input.groups[rollout.group].name));
    let progress = join_some(
        unfinished.iter().map(|rollout| progress(call, roster, rollout)),
        CAUSES_SHOWN,
        "; ",
    );
    let causes = if reason == "Released" {
        "nothing waits".to_owned()
    } else {
        join_some(causes, CAUSES_SHOWN, "; ")
    };
    let parts: Vec<String> =
        [progress, causes].into_iter().filter(|part| !part.is_empty()).collect();
    Sequenced { reason, message: parts.join("; ") }
}

fn sorted<'r, 'a>(roster: &'r Roster<'a>, slots: &[usize]) -> Vec<&'r Slot<'a>> {
    let mut slots: Vec<&Slot> = slots.iter().map(|at| &roster.slots[*at]).collect();
    let by_key = |a: &&Slot, b: &&Slot| natural_order(&a.key, &b.key);
    // Only the first few are shown, so only they need to be in order.
    if slots.len() > NAMES_SHOWN {
        slots.select_nth_unstable_by(NAMES_SHOWN, by_key);
    }
    let shown = slots.len().min(NAMES_SHOWN);
    slots[..shown].sort_by(by_key);
    slots
}

fn keys(roster: &Roster, slots: &[usize]) -> String {
    some_of(sorted(roster, slots).iter().map(|slot| clip(&slot.key, 80)), NAMES_SHOWN)
}

pub fn describe(blocker: Blocker, roster: &Roster, chains: &Chains) -> String {
    let slot = match blocker {
        Blocker::Slot(at) => &roster.slots[at],
        Blocker::EmptySet(set) => {
            let set = &chains.sets[set];
            let value = set
                .value
                .as_ref()
                .map(|value| format!(" for {}", quote(value)))
                .unwrap_or_default();
            return format!(
                "{}, which matches nothing{value} (correct it, or make the step optional)",
                quote(&set.label)
            );
        }
    };
    let state = match slot.observed {
        _ if matches!(slot.body, Body::Failed { .. })
            && !slot.is_ready()
            && slot.hold.is_some() =>
        {
            "can't be computed yet"
        }
        None if slot.hold.is_some() => "waits for its turn in a paced rollout",
        None => "does not exist yet",
        Some(live) if live.is_being_deleted() => "is being deleted",
        Some(_) if slot.rolling && slot.unready.is_none() => "is not updated yet",
        Some(_) => slot.unready.unwrap_or("can't be computed yet"),
    };
    format!("{}, which {state}{}", clip(&slot.key, 80), reasons(slot))
}

/// What the resource's own controller says.
fn reasons(slot: &Slot) -> String {
    let reasons = ["Ready", "Synced", "LastAsyncOperation"].into_iter().filter_map(|kind| {
        let condition = slot.observed?.condition(kind).filter(|condition| !condition.is_true())?;
        let status = if condition.is_false() { "False" } else { "Unknown" };
        let reason = condition.field("reason");
        Some(format!(
            "{kind}={status}{}{}",
            if reason.is_empty() { "" } else { ": " },
            clip(&reason, 64)
        ))
    });
    let reasons: Vec<String> = reasons.collect();
    if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) }
}

fn progress(call: &Call, roster: &Roster, rollout: &Rollout) -> String {
    let with_reasons = |slots: &[usize]| {
        some_of(
            sorted(roster, slots)
                .iter()
                .map(|slot| format!("{}{}", clip(&slot.key, 80), reasons(slot))),
            3,
        )
    };
    let details = [
        (!rollout.failed.is_empty()).then(|| format!("failed: {}", with_reasons(&rollout.failed))),
        (!rollout.settling.is_empty())
            .then(|| format!("settling: {}", with_reasons(&rollout.settling))),
        (!rollout.sent.is_empty())
            .then(|| format!("sent, but not landed yet: {}", keys(roster, &rollout.sent))),
        rollout.is_paused.then(|| "over the error budget, until a new revision".to_owned()),
    ];
    let details: Vec<String> = details.into_iter().flatten().collect();
    format!(
        "{}: {} of {} updated, {} in flight, {} failed{}",
        call.input.groups[rollout.group].name,
        rollout.updated,
        rollout.total,
        rollout.in_flight(),
        rollout.failed.len(),
        if details.is_empty() { String::new() } else { format!(" [{}]", details.join("; ")) }
    )
}
