//! The resources that `orderUpdates` and `orderRemovals` give revisions to.

use std::collections::{BTreeMap, BTreeSet};

use super::{Roster, revision};
use crate::{
    call::Call,
    common::id::ResourceId,
    fault::Fault,
    input::{Form, Rule},
    kube::order_marks,
    wire::Text,
};

/// Resources whose bodies can't be computed without another.
pub struct Read {
    pub source: ResourceId,
    pub readers: Vec<ResourceId>,
}

pub fn reads(call: &Call, roster: &Roster) -> Result<Vec<Read>, Fault> {
    let input = call.input;
    let mut by_place: BTreeMap<&str, BTreeSet<Text>> = BTreeMap::new();
    by_place.extend(
        input.resources.iter().map(|entry| (&*entry.place, entry.body.required_resources())),
    );
    by_place.extend(
        input.rollout_kinds.iter().map(|entry| (&*entry.place, entry.required_resources())),
    );
    for group in &input.groups {
        if let Form::Replicated(replicated) = &group.form {
            by_place.insert(&group.place, replicated.template.required_resources());
        }
    }
    let mut readers: BTreeMap<ResourceId, Vec<ResourceId>> = BTreeMap::new();
    for (id, resource) in roster.iter().filter(|(_, resource)| resource.stays()) {
        let keys = resource.origin.as_ref().and_then(|origin| by_place.get(origin.place));
        for key in keys.into_iter().flatten() {
            call.budget.spend(10)?;
            if let Some(source) = roster.find(key).filter(|source| *source != id) {
                readers.entry(source).or_default().push(id);
            }
        }
    }
    Ok(readers.into_iter().map(|(source, readers)| Read { source, readers }).collect())
}

pub fn track(call: &Call, roster: &mut Roster, reads: &[Read]) -> Result<(), Fault> {
    let mut tracked = BTreeSet::new();
    if call.input.order_updates {
        tracked = ordered(call, roster, reads, |rule| rule.orders_creation)?;
        for id in &tracked {
            roster.resources[*id].waits_its_turn = true;
        }
    }
    if call.input.order_removals {
        tracked.append(&mut ordered(call, roster, reads, |rule| rule.orders_deletion)?);
        // One that has lost its place must still settle before what it followed can go.
        let (label, _) = order_marks::selector(&call.step_id());
        let marked =
            roster.iter().filter(|(_, it)| it.live.is_some_and(|it| it.label(&label).is_some()));
        tracked.extend(marked.map(|(id, _)| id));
    }
    tracked.into_iter().try_for_each(|id| revision::track(&mut roster.resources[id], call))
}

/// A rule's condition plays no part, or marks would come and go with it.
fn ordered(
    call: &Call,
    roster: &Roster,
    reads: &[Read],
    includes: fn(&Rule) -> bool,
) -> Result<BTreeSet<ResourceId>, Fault> {
    let in_waves = roster.iter().filter(|(_, resource)| resource.wave.is_some());
    let mut ordered: BTreeSet<ResourceId> = in_waves.map(|(id, _)| id).collect();
    for read in reads {
        ordered.extend(read.readers.iter().chain([&read.source]));
    }
    for rule in call.input.rules.iter().filter(|rule| includes(rule)) {
        for step in &rule.steps {
            ordered.extend(roster.select_step(step, call.budget)?);
        }
    }
    Ok(ordered)
}
