//! The resources whose updates `orderUpdates` orders.

use std::collections::{BTreeMap, BTreeSet};

use super::Roster;
use crate::{call::Call, common::id::ResourceId, fault::Fault, input::Form, wire::Text};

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

/// A rule's condition plays no part, or marks would come and go with it.
pub fn resources(
    call: &Call,
    roster: &Roster,
    reads: &[Read],
) -> Result<BTreeSet<ResourceId>, Fault> {
    let in_waves = roster.iter().filter(|(_, resource)| resource.wave.is_some());
    let mut ordered: BTreeSet<ResourceId> = in_waves.map(|(id, _)| id).collect();
    for read in reads {
        ordered.extend(read.readers.iter().chain([&read.source]));
    }
    for rule in call.input.rules.iter().filter(|rule| rule.orders_creation) {
        for step in &rule.steps {
            ordered.extend(roster.select_step(step, call.budget)?);
        }
    }
    Ok(ordered)
}
