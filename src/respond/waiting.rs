//! Says what waits, and for what, in words that someone on call can act on.
//!
//! It quotes the reasons of conditions, but never their messages, which may hold secrets and
//! change from call to call.

use std::collections::BTreeMap;

use super::Outcome;
use crate::{
    assess::{Obstacle, Progress, Want},
    call::Call,
    common::{id::ResourceId, natural::natural_order},
    decide::{Blocker, Reason, Rollout},
    fault::{clip, join_some, quote, some_of},
    render::{Composed, Roster},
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

pub fn summarize(call: &Call, outcome: &Outcome) -> Sequenced {
    let Outcome { roster, decisions, .. } = outcome;
    let mut by_blocker: BTreeMap<Blocker, Vec<ResourceId>> = BTreeMap::new();
    for (id, decision) in ResourceId::each(&decisions.resources) {
        if let Some(Reason::After(blocker)) = decision.reason() {
            by_blocker.entry(blocker).or_default().push(id);
        }
    }
    let mut causes = Vec::new();
    for (blocker, waiting) in &by_blocker {
        // The rest are only counted.
        causes.push(if causes.len() < CAUSES_SHOWN {
            let verb = if waiting.len() == 1 { "waits" } else { "wait" };
            format!("{} {verb} for {}", keys(roster, waiting), describe(*blocker, outcome))
        } else {
            String::new()
        });
    }
    causes.extend(uncomputed(outcome));
    for (reason, state) in [
        (Reason::Unfetched, "waiting for Crossplane to fetch templates or schemas"),
        (Reason::Replacement, "kept until a replacement is ready"),
        (Reason::Obstructed(Obstacle::Usages), "kept until their Usages are gone"),
    ] {
        let waiting = ResourceId::each(&decisions.resources)
            .filter(|(_, each)| each.reason() == Some(reason));
        let waiting: Vec<ResourceId> = waiting.map(|(id, _)| id).collect();
        causes
            .extend((!waiting.is_empty()).then(|| format!("{state}: {}", keys(roster, &waiting))));
    }

    let rollouts = &decisions.rollouts;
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

/// What can't be computed, and why. A new resource that waits for its turn is expected not to be.
fn uncomputed(outcome: &Outcome) -> Vec<String> {
    let mut by_fault: BTreeMap<String, Vec<ResourceId>> = BTreeMap::new();
    for (id, facts) in ResourceId::each(&outcome.assessment.resources) {
        if let Want::Failed(fault) = &facts.want
            && (facts.is_live
                || outcome.decisions.resources[id].reason() == Some(Reason::Uncomputed))
        {
            by_fault.entry(fault.to_string()).or_default().push(id);
        }
    }
    let describe = |(fault, waiting): (String, Vec<_>)| {
        format!("{} can't be computed yet ({})", keys(&outcome.roster, &waiting), clip(&fault, 600))
    };
    by_fault.into_iter().map(describe).collect()
}

/// Why a resource waits, as a sentence.
pub fn explain(id: ResourceId, reason: Reason, call: &Call, outcome: &Outcome) -> String {
    match (reason, &outcome.assessment.resources[id].want) {
        (Reason::After(blocker), _) => format!("it waits for {}", describe(blocker, outcome)),
        (Reason::Capacity(group), _) => {
            format!("the rollout of {} never gets to it", call.input.groups[group].name)
        }
        (_, Want::Failed(fault)) => format!("it can't be computed: {fault}"),
        _ => format!("it {}", state(id, outcome)),
    }
}

fn sorted<'r, 'a>(roster: &'r Roster<'a>, resources: &[ResourceId]) -> Vec<&'r Composed<'a>> {
    let mut resources: Vec<&Composed> = resources.iter().map(|at| &roster[*at]).collect();
    let by_key = |a: &&Composed, b: &&Composed| natural_order(&a.key, &b.key);
    // Only the first few are shown, so only they need to be in order.
    if resources.len() > NAMES_SHOWN {
        resources.select_nth_unstable_by(NAMES_SHOWN, by_key);
    }
    let shown = resources.len().min(NAMES_SHOWN);
    resources[..shown].sort_by(by_key);
    resources
}

fn keys(roster: &Roster, resources: &[ResourceId]) -> String {
    some_of(sorted(roster, resources).iter().map(|resource| clip(&resource.key, 80)), NAMES_SHOWN)
}

fn describe(blocker: Blocker, outcome: &Outcome) -> String {
    let chains = &outcome.assessment.order.chains;
    let id = match blocker {
        Blocker::Resource(id) => id,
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
    let resource = &outcome.roster[id];
    format!("{}, which {}{}", clip(&resource.key, 80), state(id, outcome), reasons(resource))
}

/// Why a resource is not complete, in words that complete "which …".
fn state(id: ResourceId, outcome: &Outcome) -> &'static str {
    let facts = &outcome.assessment.resources[id];
    let members = || outcome.assessment.groups.iter().flat_map(|group| &group.members);
    let is_rolling = || members().any(|member| member.0 == id && member.1 != Progress::Updated);
    match (outcome.roster[id].live, outcome.decisions.resources[id].reason(), facts.readiness) {
        (None, Some(Reason::Capacity(_)), _) => "waits for its turn in a paced rollout",
        (None, Some(Reason::EarlierStep), _) => "an earlier step withholds",
        (None, Some(Reason::Unfetched), _) => {
            "waits for Crossplane to fetch a template or a schema"
        }
        (None, Some(Reason::Uncomputed), _) => "can't be computed yet",
        (None, Some(_), _) => "waits for its turn",
        (None, None, _) => "does not exist yet",
        (Some(live), ..) if live.is_being_deleted() => "is being deleted",
        (Some(_), _, Err(why)) => why,
        (Some(_), ..) if is_rolling() && !matches!(facts.want, Want::Failed(_)) => {
            "is not updated yet"
        }
        (Some(_), ..) => "can't be computed yet",
    }
}

/// What the resource's own controller says.
fn reasons(resource: &Composed) -> String {
    let reasons = ["Ready", "Synced", "LastAsyncOperation"].into_iter().filter_map(|kind| {
        let condition = resource.live?.condition(kind).filter(|condition| !condition.is_true())?;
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
    let with_reasons = |resources: &[ResourceId]| {
        some_of(
            sorted(roster, resources)
                .iter()
                .map(|resource| format!("{}{}", clip(&resource.key, 80), reasons(resource))),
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
