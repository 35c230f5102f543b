//! The places in the order that the input gives each wanted resource.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_wire::Text;

use super::RemovalNode;
use crate::{
    assess::order::{Chain, Chains},
    call::Call,
    common::id::{GroupId, ResourceId},
    kube::{
        order_marks::{Place, chain, lane},
        recognize::defines_kinds,
    },
    render::{Read, Rendered},
};

/// For each resource of the roster.
pub fn current(
    call: &Call,
    rendered: &Rendered,
    chains: &Chains,
) -> Result<Vec<BTreeSet<Place>>, Fault> {
    let roster = &rendered.roster;
    let mut places = vec![BTreeSet::new(); roster.resources.len()];
    let mut give = |members: &[ResourceId], chain: &Text, lane: Option<Text>, position| {
        for member in members {
            places[*member].insert(Place { chain: chain.clone(), lane: lane.clone(), position });
        }
        call.budget.spend(20 * members.len())
    };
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
            give(&set.members, &name, set.value.as_deref().map(lane), position)?;
        }
    }
    let waves = chain(&["wave"]);
    for (id, wave) in roster.iter().filter_map(|(id, resource)| Some((id, resource.wave?))) {
        give(&[id], &waves, None, wave)?;
    }
    for Read { name, sources, readers } in &rendered.reads {
        let name = chain(&["read", name]);
        give(sources, &name, None, 0)?;
        give(readers, &name, None, 1)?;
    }
    for (group, _) in &rendered.allowances {
        give(&roster.groups[*group], &of_group(call, *group), None, 0)?;
    }
    Ok(places)
}

fn of_group(call: &Call, group: GroupId) -> Text {
    Place::of_group(&call.input.groups[group].name).chain
}

/// Notes the paced groups that each resource is leaving.
pub fn find_groups(call: &Call, rendered: &Rendered, nodes: &mut [RemovalNode]) {
    let groups: BTreeMap<Text, GroupId> =
        rendered.allowances.iter().map(|(id, _)| (of_group(call, *id), *id)).collect();
    for node in nodes.iter_mut().filter(|node| node.role.leaves()) {
        node.groups = node
            .live_marks
            .places
            .iter()
            .filter_map(|place| groups.get(&place.chain).copied())
            .collect();
    }
}
