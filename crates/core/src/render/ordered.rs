//! The resources that `orderUpdates` and `orderRemovals` give revisions to.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_expr::{Interpolated, Needs};
use rollout_wire::Text;

use super::{Roster, revision};
use crate::{
    call::Call,
    common::id::{GroupId, ResourceId},
    input::Rule,
    kube::order_marks,
};

/// Resources whose bodies can't be computed without others.
pub struct Read {
    /// The key that is read, or `group/NAME`.
    pub name: Text,
    pub sources: Vec<ResourceId>,
    pub readers: Vec<ResourceId>,
}

pub fn reads(call: &Call, roster: &Roster) -> Result<Vec<Read>, Fault> {
    let by_place = needs_of_entries(call);
    let groups: BTreeMap<&Text, GroupId> =
        GroupId::each(&call.input.groups).map(|(id, group)| (&group.name, id)).collect();
    let mut of_resources: BTreeMap<ResourceId, Vec<ResourceId>> = BTreeMap::new();
    let mut of_groups: BTreeMap<GroupId, Vec<ResourceId>> = BTreeMap::new();
    for (id, resource) in roster.iter().filter(|(_, resource)| resource.stays()) {
        let Some(origin) = &resource.origin else { continue };
        let Some(needs) = by_place.get(origin.place) else { continue };
        call.budget
            .spend(10 * (needs.keys.len() + needs.groups.len() + origin.computed_reads.len()))?;
        let computed = origin.computed_reads.iter().filter(|key| !needs.keys.contains(*key));
        let sources = needs.keys.iter().chain(computed).filter_map(|key| roster.find(key));
        for source in sources.filter(|source| *source != id) {
            of_resources.entry(source).or_default().push(id);
        }
        let read_groups = needs.groups.iter().filter_map(|name| groups.get(name).copied());
        for group in read_groups.filter(|group| roster.groups[*group].binary_search(&id).is_err()) {
            of_groups.entry(group).or_default().push(id);
        }
    }
    let of_resource = |(source, readers): (ResourceId, _)| Read {
        name: roster[source].key.clone(),
        sources: vec![source],
        readers,
    };
    // A member that leaves is no longer in the list, so its readers can do without it.
    let of_group = |(group, readers): (GroupId, _)| Read {
        name: format!("group/{}", call.input.groups[group].name).into(),
        sources: roster.groups[group].iter().copied().filter(|it| roster[*it].stays()).collect(),
        readers,
    };
    Ok(of_resources
        .into_iter()
        .map(of_resource)
        .chain(of_groups.into_iter().map(of_group))
        .collect())
}

/// By each entry's place in the input.
fn needs_of_entries<'a>(call: &Call<'a>) -> BTreeMap<&'a str, Needs> {
    let input = call.input;
    let resources = input.resources.iter().map(|entry| (&*entry.place, vec![&entry.body]));
    let rollout_kinds = input.rollout_kinds.iter().map(|entry| (&*entry.place, entry.values()));
    let groups = input.groups.iter().filter_map(|group| {
        let replicated = group.replicated()?;
        // A member's item is part of its body, but its number is not.
        let has_items = group.for_each().is_some();
        let mut values = if has_items { replicated.members.values() } else { Vec::new() };
        values.push(&replicated.template);
        Some((&*group.place, values))
    });
    let needs = |(place, values): (&'a str, Vec<&Interpolated>)| {
        let mut needs = Needs::default();
        for value in values {
            needs.add(value, &call.evaluator);
        }
        (place, needs)
    };
    resources.chain(rollout_kinds).chain(groups).map(needs).collect()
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
        // A resource that has left a rule stays tracked: what it followed can go only once it settles.
        let (label, _) = order_marks::selector(&call.step_id);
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
        ordered.extend(read.readers.iter().chain(&read.sources));
    }
    for rule in call.input.rules.iter().filter(|rule| includes(rule)) {
        for step in &rule.steps {
            ordered.extend(roster.select_step(step, call.budget)?);
        }
    }
    Ok(ordered)
}
