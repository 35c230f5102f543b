//! Says what waits, and for what, in words that someone on call can act on.

use std::collections::BTreeMap;

use rollout_base::fault::{clip, join_some, quote};

use super::{
    Outcome, advice, moves, protection, removals, rollouts, schedule,
    words::{keys, keys_with, reasons},
};
use crate::{
    assess::{Health, Obstacle, Standing, Want},
    call::Call,
    common::id::ResourceId,
    decide::{Action, Blocker, Decision, Reason},
    kube::{ledger::RolloutState, names},
};

const CAUSES_SHOWN: usize = 5;

pub const NOTHING: &str = "nothing waits";

/// The message of `Sequenced`.
pub fn summarize(call: &Call, outcome: &Outcome, state: RolloutState) -> String {
    let Outcome { roster, decisions, .. } = outcome;
    let mut by_blocker: BTreeMap<Blocker, Vec<ResourceId>> = BTreeMap::new();
    for (id, decision) in ResourceId::each(&decisions.resources) {
        if let Some(Reason::After(blocker)) = decision.reason() {
            by_blocker.entry(blocker).or_default().push(id);
        }
    }
    // A command must not be among the causes that are only counted.
    let is_running = decisions.resources.iter().any(|it| it.reason() == Some(Reason::Running));
    let failed = if is_running { "has failed or is past its deadline" } else { "has failed" };
    let stop = (decisions.stop.iter())
        .map(|stop| format!("others wait for what {failed}; {}", rollouts::way_past(call, stop)));
    let mut causes: Vec<String> = moves::causes(outcome)
        .into_iter()
        .chain(protection::causes(call, outcome))
        .chain(stop)
        .chain(schedule::describe(call, outcome))
        .chain(rollouts::describe_ledger(call, outcome).filter(|_| state != RolloutState::Released))
        .collect();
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
    causes.extend(taken_names(outcome));
    causes.extend(removals::causes(call, outcome));
    let suspended = format!("suspended by the XR's annotation {}", names::SUSPEND);
    for (reason, state) in [
        (Reason::Suspended, &*suspended),
        (Reason::ReconcilePaused, "held while their own reconciling is paused"),
        (Reason::Unowned, "held until managedFields shows that Crossplane owns what they drop"),
        (Reason::Unfetched, "waiting for Crossplane to fetch templates or schemas"),
        (Reason::Replacement, "kept until a replacement is ready"),
        (Reason::BesideReplacement, "kept until the new objects under replace are ready"),
        (Reason::Running, "not replaced until their last run has finished"),
        (
            Reason::Unorphanable,
            "kept, since only a managed resource can be let go, and Crossplane deletes any other \
             object that leaves (to delete them, take them out of orphan)",
        ),
        (Reason::LostGroup, "leaving one at a time, since their paced group has gone"),
        (Reason::Obstructed(Obstacle::Usages), "kept until their Usages are gone"),
        (
            Reason::Obstructed(Obstacle::ForeignUsage),
            "kept until someone deletes the Usages of them that this function did not make",
        ),
        (
            Reason::Obstructed(Obstacle::Unapplied),
            "taking back a refused value before the replacement",
        ),
        (Reason::Obstructed(Obstacle::Unadopted), "kept until the XR owns them again"),
    ] {
        let waiting = ResourceId::each(&decisions.resources)
            .filter(|(_, each)| each.reason() == Some(reason));
        let waiting: Vec<ResourceId> = waiting.map(|(id, _)| id).collect();
        causes
            .extend((!waiting.is_empty()).then(|| format!("{state}: {}", keys(roster, &waiting))));
    }

    for (action, doing) in [(Action::Replace, "replacing"), (Action::Orphan, "letting go of")] {
        let going =
            ResourceId::each(&decisions.resources).filter(|it| *it.1 == Decision::Go(action));
        let going: Vec<ResourceId> = going.map(|(id, _)| id).collect();
        causes.extend((!going.is_empty()).then(|| format!("{doing} {}", keys(roster, &going))));
    }
    causes.extend(unpaced_updates(call, outcome));

    let progress = join_some(rollouts::describe_unfinished(call, outcome), CAUSES_SHOWN, "; ");
    // The XR's own fields are expected to wait while its resources do, and hold nothing up.
    let causes = match (state, &outcome.summary.xr.uncomputed[..]) {
        (RolloutState::Released, []) => NOTHING.to_owned(),
        (RolloutState::Released, faults) => {
            let faults = faults.iter().map(|fault| clip(&fault.to_string(), 600).into_owned());
            format!("no resource waits; {}", join_some(faults, CAUSES_SHOWN, "; "))
        }
        _ => join_some(causes, CAUSES_SHOWN, "; "),
    };
    let advice = (state != RolloutState::Released).then(|| advice::on_unknown_kinds(outcome));
    let parts: Vec<String> = [progress, causes]
        .into_iter()
        .chain(advice.into_iter().flatten())
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("; ")
}

/// The resources that are ordered but not paced, and are on their way.
fn unpaced_updates(call: &Call, outcome: &Outcome) -> impl Iterator<Item = String> {
    let (mut updating, mut failed) = (Vec::new(), Vec::new());
    let (resources, now) = (&outcome.assessment.resources, call.now);
    let is_late =
        move |id: ResourceId| resources[id].tracked.as_ref().is_some_and(|it| it.is_late(now));
    for (id, tracked) in outcome.assessment.unpaced() {
        match outcome.decisions.resources[id] {
            _ if is_late(id) => failed.push(id),
            Decision::InSync if tracked.health == Health::Failed => failed.push(id),
            Decision::InSync if tracked.health.is_in_flight() => updating.push(id),
            Decision::Go(Action::Update) => updating.push(id),
            _ => {}
        }
    }
    let remark = move |id| {
        if is_late(id) {
            Some(rollouts::overdue(id, outcome))
        } else {
            rollouts::remark(id, outcome)
        }
    };
    let lists = [("failed", failed), ("in flight", updating)]
        .into_iter()
        .filter(|(_, ids)| !ids.is_empty());
    lists.map(move |(state, ids)| format!("{state}: {}", keys_with(&outcome.roster, &ids, remark)))
}

fn taken_names(outcome: &Outcome) -> impl Iterator<Item = String> {
    let describe = |(id, decision): (ResourceId, &Decision)| {
        let Some(Reason::NameTaken(holder)) = decision.reason() else { return None };
        Some(format!(
            "not creating {}, since {}",
            clip(&outcome.roster[id].key, 80),
            taken_name(id, holder, outcome)
        ))
    };
    ResourceId::each(&outcome.decisions.resources).filter_map(describe).take(CAUSES_SHOWN)
}

fn taken_name(id: ResourceId, holder: ResourceId, outcome: &Outcome) -> String {
    let (holder, key) = (&outcome.roster[holder], &outcome.roster[id].key);
    let name = quote(&holder.key);
    match moves::entry(&holder.key, key).filter(|_| !holder.is_wanted()) {
        Some(entry) => format!(
            "{name} is leaving, and still has its metadata.name; to keep the object, add to moved: \
             {entry}, and to get another, give the new one another name"
        ),
        None => format!(
            "{name} has its metadata.name, and Crossplane renames nothing; give the new one another name"
        ),
    }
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
        (Reason::Capacity(group) | Reason::Paused(group), _) => {
            format!("the rollout of {} never gets to it", call.input.groups[group].name)
        }
        (Reason::NameTaken(holder), _) => taken_name(id, holder, outcome),
        (_, Want::Failed(fault)) => format!("it can't be computed: {fault}"),
        _ => format!("it {}", state(id, outcome)),
    }
}

fn describe(blocker: Blocker, outcome: &Outcome) -> String {
    let chains = &outcome.assessment.order.chains;
    let id = match blocker {
        Blocker::Resource(id) => id,
        Blocker::Group(group) => return rollouts::describe_blocker(group, outcome),
        Blocker::Lookup(set) => {
            return chains.sets[set].awaited_lookup.clone().unwrap_or_default().into();
        }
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
    describe_resource(id, outcome)
}

pub fn describe_resource(id: ResourceId, outcome: &Outcome) -> String {
    let resource = &outcome.roster[id];
    format!("{}, which {}{}", clip(&resource.key, 80), state(id, outcome), reasons(resource, None))
}

/// Why a resource is not complete, in words that complete "which …".
fn state<'o>(id: ResourceId, outcome: &'o Outcome) -> &'o str {
    let facts = &outcome.assessment.resources[id];
    let tracked = facts.tracked.as_ref().map(|tracked| (tracked.standing, tracked.health));
    let why = facts.tracked.as_ref().and_then(|tracked| tracked.why.as_deref());
    let Some(live) = outcome.roster[id].live else {
        return match outcome.decisions.resources[id].reason() {
            Some(Reason::Capacity(_) | Reason::Paused(_)) => {
                "waits for its turn in a paced rollout"
            }
            Some(Reason::EarlierStep) => "an earlier step withholds",
            Some(Reason::Unfetched) => "waits for Crossplane to fetch a template or a schema",
            Some(Reason::Uncomputed) => "can't be computed yet",
            Some(Reason::OldObject(_)) => "waits for its old object to be gone",
            Some(Reason::Unanswered) => "waits for a look-up",
            Some(Reason::BesideProtected) => {
                "is not created while one of its kind is kept from removal"
            }
            Some(_) => "waits for its turn",
            None => "does not exist yet",
        };
    };
    match (tracked, facts.readiness, &facts.want) {
        _ if live.is_being_deleted() => "is being deleted",
        _ if facts.replacement.is_some() => "has yet to be replaced",
        (Some((Standing::Current, Health::Failed)), ..) => "has failed",
        (_, Err(why), _) => why,
        _ if facts.reports_failure => "reports a failure",
        _ if facts.tracked.as_ref().is_some_and(|it| it.runs_old_job) => {
            "still runs a Job from before its update"
        }
        _ if facts.is_gated_earlier => "has yet to pass a gate of an earlier step",
        (Some((Standing::Current, Health::Settled)), ..) => "has only just settled",
        (Some((Standing::Current, _)), ..) => why.unwrap_or("is unhealthy"),
        (.., Want::Unfetched) => "waits for Crossplane to fetch a template or a schema",
        (.., Want::WaitsInEarlierStep) => "an earlier step holds",
        (.., Want::Failed(_)) => "can't be computed yet",
        _ => "is not updated yet",
    }
}
