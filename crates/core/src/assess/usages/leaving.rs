//! Lets Usages, and the resources that they protect, leave without harm.
//!
//! Crossplane deletes in a random order, and gives up the whole reconcile at the first refusal. So
//! a resource must not leave before its Usages have. And it never clears the annotation that
//! records a refused deletion, so a Usage that goes with `replayDeletion` on may delete a resource
//! that somebody tried to delete long ago.

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::{Document, Value, proto::Capability};

use super::{
    support,
    usage::{End, Ends},
};
use crate::{
    assess::{Facts, Obstacle, Want, order::Chains},
    call::Call,
    common::id::ResourceId,
    input::Usages,
    kube::{
        names,
        query::{Purpose, Query},
        recognize::{is_generated_usage, is_owned_by},
    },
    render::Roster,
};

pub fn find_obstacles(call: &mut Call, roster: &Roster, chains: &Chains, facts: &mut [Facts]) {
    let unwanted = roster.iter().filter(|(id, _)| matches!(facts[*id].want, Want::Nothing));
    let (usages, mut leaving): (Vec<_>, Vec<_>) = unwanted
        .filter_map(|(id, resource)| Some((id, resource.live?)))
        .partition(|(id, _)| roster[*id].is_own_usage);
    let replaced = roster.iter().filter(|(id, _)| facts[*id].replacement.is_some());
    leaving.extend(replaced.filter_map(|(id, resource)| Some((id, resource.live?))));
    leaving.retain(|(_, live)| !live.is_being_deleted());
    // Usages that have been switched off may still be terminating. Asking for a kind that doesn't
    // exist would fail the reconcile, so they are looked up only where Crossplane is surely 2.x.
    let is_second = call.request.advertises(Capability::RequiredResources);
    let former = is_second.then_some(Usages { legacy: false, replay_deletion: false });
    let settings = call.input.usages.or(former).filter(|_| call.is_native());
    if usages.is_empty() && leaving.is_empty() {
        return;
    }
    let ends = Ends::of_roster(roster);
    let protected_by = |usage: &Document| ends.find(usage, "of").map(ResourceId);
    let (step, has_usages) = (call.step_id.clone(), call.input.usages.is_some());
    // A resource that a later step composes looks unwanted here, and so do that step's Usages.
    let ordering = chains.chains.iter().filter(|chain| chain.orders_deletion);
    let sets: BTreeSet<_> = ordering.flat_map(|chain| &chain.sets).collect();
    let ordered: BTreeSet<_> =
        sets.into_iter().flat_map(|set| &chains.sets[*set].leaving).collect();

    let mut in_use = of_replacements(roster, &ends, facts);
    for (id, usage) in usages {
        let Some(of) = protected_by(usage) else { continue };
        if would_replay(roster, usage, of) {
            facts[id].want = Want::NothingYet(Obstacle::Replay);
        } else if usage.label(names::STEP) == Some(step.clone()) && !is_owned_by(usage, &call.xr) {
            facts[id].want = Want::NothingYet(Obstacle::Unadopted);
        }
        if usage
            .label(names::STEP)
            .map_or(has_usages && ordered.contains(&of), |label| label == step)
        {
            in_use.insert(of);
        }
    }

    // A dropped Usage leaves the observed state at once, but protects until it is really gone.
    let may_have_waited = call.was_waiting() || call.has_stale_conditions();
    let mut answers = BTreeMap::new();
    for (id, live) in leaving {
        let is_labelled = live.label(names::IN_USE).is_some();
        let may_have_usages = in_use.contains(&id)
            || may_have_waited && (has_usages || is_labelled)
            || is_labelled && ordered.contains(&id);
        let mut is_used = in_use.contains(&id);
        if let Some(settings) = settings.filter(|_| may_have_usages) {
            let usage_type = End::of_object(live).usage_type(settings.legacy);
            let used = answers.entry(usage_type).or_insert_with(|| {
                if !settings.legacy && support::is_crossplane_1(call, roster)? {
                    return Some(BTreeSet::new());
                }
                let usages = call.require(Query::labelled(
                    Purpose::Leaving,
                    &call.xr,
                    usage_type,
                    (names::STEP.to_owned(), step.to_string()),
                ))?;
                // A replacement waits also for those that it is the user of. Each would be applied
                // again while it terminates, and then stay so for as long as its new user.
                let users = usages.iter().filter_map(|it| ends.find(it, "by").map(ResourceId));
                let replaced = users.filter(|by| facts[*by].replacement.is_some());
                Some(
                    usages.iter().filter_map(protected_by).chain(replaced).collect::<BTreeSet<_>>(),
                )
            });
            is_used |= used.as_ref().is_none_or(|used| used.contains(&id));
        }
        match &mut facts[id].replacement {
            Some(replacement) => {
                let (own, foreign) = usages_of(call, &ends, id, live);
                replacement.is_used |= is_used || own;
                replacement.is_used_by_others = foreign;
            }
            None if is_used => facts[id].want = Want::NothingYet(Obstacle::Usages),
            None => {}
        }
    }
}

/// Whether a Usage of ours may protect it, and whether another may. The label alone can outlast the
/// last one.
fn usages_of(call: &mut Call, ends: &Ends, id: ResourceId, live: &Document) -> (bool, bool) {
    if live.label(names::IN_USE).is_none() {
        return (false, false);
    }
    let is_legacy = !call.request.advertises(Capability::RequiredResources)
        && call.xr.meta("namespace").is_empty();
    let usage_type = End::of_object(live).usage_type(is_legacy);
    let Some(usages) = call.require(Query::all(Purpose::Leaving, &call.xr, usage_type)) else {
        return (true, true);
    };
    let protecting = usages.iter().filter(|usage| ends.find(usage, "of") == Some(id.0));
    let (own, foreign): (Vec<_>, Vec<_>) = protecting.partition(|it| is_generated_usage(it));
    (!own.is_empty(), !foreign.is_empty())
}

/// Notes the Usages of each resource that is to be replaced. Returns those that one protects.
fn of_replacements(roster: &Roster, ends: &Ends, facts: &mut [Facts]) -> BTreeSet<ResourceId> {
    let mut in_use = BTreeSet::new();
    if facts.iter().all(|it| it.replacement.is_none()) {
        return in_use;
    }
    for (id, resource) in roster.iter().filter(|(_, it)| it.is_own_usage) {
        let Some(usage) = resource.live.or(resource.wanted_body()) else { continue };
        let [of, by] = ["of", "by"].map(|field| ends.find(usage, field).map(ResourceId));
        let replays =
            resource.live.zip(of).is_some_and(|(live, of)| would_replay(roster, live, of));
        for end in of.into_iter().chain(by) {
            let Some(replacement) = &mut facts[end].replacement else { continue };
            replacement.usages.push((id, replays));
            // One that it is the user of would wait for the new object to be deleted, too.
            in_use.extend(resource.live.map(|_| end));
        }
    }
    in_use
}

fn would_replay(roster: &Roster, usage: &Document, of: ResourceId) -> bool {
    matches!(usage.at(&["spec", "replayDeletion"]), Some(Value::Bool(true)))
        && was_refused_deletion(roster, of)
}

/// Whether applying the Usage with `replayDeletion` on could delete what it protects. It may land
/// on an object that is about to be finalized, unless one is observed that is not.
pub fn could_replay_now(roster: &Roster, usage_key: &str, of: ResourceId) -> bool {
    let live = roster.find(usage_key).and_then(|id| roster[id].live);
    was_refused_deletion(roster, of) && live.is_none_or(Document::is_being_deleted)
}

fn was_refused_deletion(roster: &Roster, id: ResourceId) -> bool {
    roster[id].live.is_some_and(|live| live.annotation(names::DELETION_ATTEMPT).is_some())
}
