//! Lets Usages, and the resources that they protect, leave without harm.
//!
//! Crossplane deletes in a random order, and gives up the whole reconcile at the first refusal. So
//! a resource must not leave before its Usages have. And it never clears the annotation that
//! records a refused deletion, so a Usage that goes with `replayDeletion` on may delete a resource
//! that somebody tried to delete long ago.

use std::collections::{BTreeMap, BTreeSet};

use super::usage::End;
use crate::{
    assess::{Facts, Obstacle, Want, order::Chains},
    call::Call,
    common::id::ResourceId,
    fault::Fault,
    input::Usages,
    kube::names,
    render::Roster,
    wire::{
        Document, Text, Value,
        proto::{Capability, MatchLabels, ResourceSelector, resource_selector::Match},
    },
};

pub fn find_obstacles(
    call: &mut Call,
    roster: &Roster,
    chains: &Chains,
    facts: &mut [Facts],
) -> Result<(), Fault> {
    let unwanted = roster.iter().filter(|(id, _)| matches!(facts[*id].want, Want::Nothing));
    let (usages, mut leaving): (Vec<_>, Vec<_>) = unwanted
        .filter_map(|(id, resource)| Some((id, resource.live?)))
        .partition(|(id, _)| roster[*id].is_own_usage);
    leaving.retain(|(_, live)| !live.is_being_deleted());
    // Usages that have been switched off may still be terminating. Asking for a kind that doesn't
    // exist would fail the reconcile, so they are looked up only where Crossplane is surely 2.x.
    let is_second = call.request.advertises(Capability::RequiredResources);
    let former = is_second.then_some(Usages { legacy: false, replay_deletion: false });
    let settings = call.input.usages.or(former).filter(|_| call.is_native());
    if usages.is_empty() && (leaving.is_empty() || settings.is_none()) {
        return Ok(());
    }
    let objects = Objects::new(call, roster)?;
    let (step, has_usages) = (call.step_id(), call.input.usages.is_some());
    // A resource that a later step composes looks unwanted here, and so do that step's Usages.
    let ordering = chains.chains.iter().filter(|chain| chain.orders_deletion);
    let sets: BTreeSet<_> = ordering.flat_map(|chain| &chain.sets).collect();
    let ordered: BTreeSet<_> =
        sets.into_iter().flat_map(|set| &chains.sets[*set].leaving).collect();

    let mut in_use = BTreeSet::new();
    for (id, usage) in usages {
        let Some(of) = objects.protected_by(usage) else { continue };
        let replays = matches!(usage.at(&["spec", "replayDeletion"]), Some(Value::Bool(true)));
        if replays && was_refused_deletion(roster, of) {
            facts[id].want = Want::NothingYet(Obstacle::Replay);
        }
        if usage
            .label(names::STEP)
            .map_or(has_usages && ordered.contains(&of), |label| label == step)
        {
            in_use.insert(of);
        }
    }

    // A dropped Usage leaves the observed state at once, but protects until it is really gone.
    let sequenced = call.xr.condition(&format!("{}Sequenced", call.input.condition_prefix));
    let was_waiting = sequenced.is_some_and(|sequenced| sequenced.is_false());
    let mut answers = BTreeMap::new();
    for (id, live) in leaving {
        let is_labelled = live.label(names::IN_USE).is_some();
        let may_have_usages = in_use.contains(&id)
            || was_waiting && (has_usages || is_labelled)
            || is_labelled && ordered.contains(&id);
        let mut is_used = in_use.contains(&id);
        if let Some(settings) = settings.filter(|_| may_have_usages) {
            let usage_type = End::of_object(live).usage_type(settings);
            let used = answers.entry(usage_type).or_insert_with(|| {
                let usages = require(call, usage_type, &step)?;
                Some(
                    usages
                        .iter()
                        .filter_map(|usage| objects.protected_by(usage))
                        .collect::<BTreeSet<_>>(),
                )
            });
            is_used |= used.as_ref().is_none_or(|used| used.contains(&id));
        }
        if is_used {
            facts[id].want = Want::NothingYet(Obstacle::Usages);
        }
    }
    Ok(())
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

/// This step's Usages of one kind, terminating ones included.
fn require<'a>(
    call: &mut Call<'a>,
    (api_version, kind): (&str, &str),
    step: &str,
) -> Option<&'a [Document]> {
    let labels = [(names::STEP.to_owned(), step.to_owned())].into();
    let selector = ResourceSelector {
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        namespace: Some(call.xr.meta("namespace").to_string()).filter(|name| !name.is_empty()),
        r#match: Some(Match::MatchLabels(MatchLabels { labels })),
    };
    call.require(format!("rollout-usages-{step}-{kind}.{api_version}"), selector)
}

/// The live resources, by name.
struct Objects(BTreeMap<Text, Vec<(ResourceId, End)>>);

impl Objects {
    fn new(call: &Call, roster: &Roster) -> Result<Self, Fault> {
        let mut by_name: BTreeMap<Text, Vec<_>> = BTreeMap::new();
        for (id, resource) in roster.iter().filter(|(_, resource)| !resource.is_own_usage) {
            if let Some(end) = resource.live.map(End::of_object) {
                let namesakes = by_name.entry(end.name.clone()).or_default();
                call.budget.spend(10 + namesakes.len())?;
                namesakes.push((id, end));
            }
        }
        Ok(Self(by_name))
    }

    fn protected_by(&self, usage: &Document) -> Option<ResourceId> {
        let of = End::of_reference(usage, "of")?;
        self.0.get(&of.name)?.iter().find(|(_, end)| end.is(&of)).map(|(id, _)| *id)
    }
}
