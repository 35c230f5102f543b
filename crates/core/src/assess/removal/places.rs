//! The places in the order that the input gives each resource.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_wire::Text;

use super::RemovalNode;
use crate::{
    assess::order::{Chain, Chains},
    call::Call,
    common::id::{GroupId, ResourceId},
    kube::{
        order_marks::{OrderMarks, Place, chain, lane},
        recognize::defines_kinds,
    },
    render::{Read, Rendered},
};

/// For each resource of the roster, which has these live `marks`.
///
/// A leaving resource keeps to its marks. If it has none, it gets a place only in a chain that is new:
/// in any other, it is unmarked because a later step composes it.
pub fn current(
    call: &Call,
    rendered: &Rendered,
    chains: &Chains,
    marks: &[Option<OrderMarks>],
) -> Result<Vec<BTreeSet<Place>>, Fault> {
    let roster = &rendered.roster;
    let mut places = vec![BTreeSet::new(); roster.resources.len()];
    let known: BTreeSet<&Text> =
        marks.iter().flatten().flat_map(|it| &it.places).map(|it| &it.chain).collect();
    let mut give = |members: &[ResourceId], chain: &Text, lane: Option<Text>, position| {
        let fits = |id: &&ResourceId| {
            roster[**id].stays()
                || marks[**id].is_none() && roster[**id].live.is_some() && !known.contains(chain)
        };
        for member in members.iter().filter(fits) {
            places[*member].insert(Place { chain: chain.clone(), lane: lane.clone(), position });
        }
        call.budget.spend(20 * members.len())
    };
    for (group, _) in &rendered.allowances {
        give(&roster.groups[*group], &of_group(call, *group), None, 0)?;
    }
    for (id, _) in roster.iter().filter(|(_, it)| it.is_replaceable()) {
        give(&[id], &Place::of_replacement().chain, None, 0)?;
    }
    if !call.input.order_removals {
        return Ok(places);
    }

    // The applications of one rule share some of their sets.
    let mut seen = BTreeSet::new();
    // A kind must outlive our look-ups of it, so a rule that installs one orders removals too.
    let installs = |chain: &Chain| {
        let members = chain.sets.iter().flat_map(|set| &chains.sets[*set].members);
        chain.orders_creation && members.filter_map(|id| roster[*id].live).any(defines_kinds)
    };
    for application in chains.chains.iter().filter(|chain| chain.orders_deletion || installs(chain))
    {
        let Some(rule) = application.rule else { continue };
        let steps = rule.steps.iter().map(|step| &*step.label);
        let name = chain(
            &["rule", rule.per.as_deref().unwrap_or_default()]
                .into_iter()
                .chain(steps)
                .collect::<Vec<_>>(),
        );
        for (position, set) in (0..).zip(&application.sets).filter(|(_, set)| seen.insert(**set)) {
            let set = &chains.sets[*set];
            for resources in [&set.members, &set.leaving] {
                give(resources, &name, set.value.as_deref().map(lane), position)?;
            }
        }
    }
    let waves = chain(&["wave"]);
    for (id, wave) in roster.iter().filter_map(|(id, resource)| Some((id, resource.wave?))) {
        give(&[id], &waves, None, wave)?;
    }
    for read @ Read { sources, readers, .. } in &rendered.reads {
        let name = of_read(read);
        give(sources, &name, None, 0)?;
        give(readers, &name, None, 1)?;
    }

    Ok(places)
}

pub fn of_read(read: &Read) -> Text {
    chain(&["read", &read.name])
}

fn of_group(call: &Call, group: GroupId) -> Text {
    Place::of_group(&call.input.groups[group].name).chain
}

/// Notes the paced groups that each resource is leaving.
pub fn find_groups(call: &Call, rendered: &Rendered, nodes: &mut [RemovalNode]) {
    let groups: BTreeMap<Text, GroupId> =
        rendered.allowances.iter().map(|(id, _)| (of_group(call, *id), *id)).collect();
    for node in nodes.iter_mut().filter(|node| node.role.leaves()) {
        let places = node.live_marks.places.union(&node.places).filter(|it| it.is_of_group());
        let found: Vec<_> = places.map(|place| groups.get(&place.chain).copied()).collect();
        node.groups = found.iter().flatten().copied().collect();
        node.has_lost_group = node.groups.is_empty() && !found.is_empty();
    }
}
