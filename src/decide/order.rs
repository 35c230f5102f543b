//! The gate of the rules. Waiting spreads from each incomplete resource to all that come after
//! it, so the order of the rules plays no part.

use super::{Blocker, Change, Decision, Reason};
use crate::{
    assess::{Assessment, Facts, Want},
    common::{
        id::{ResourceId, SetId},
        natural::natural_order,
    },
    fault::Fault,
};

/// `rolling` tells the resources that a paced rollout has not finished with.
pub fn gate(
    assessment: &Assessment,
    rolling: &[bool],
    decisions: &mut [Decision],
) -> Result<(), Fault> {
    let Assessment { resources, order, .. } = assessment;
    let empty_sets = SetId::each(&order.chains.sets).filter(|(_, set)| set.members.is_empty());
    let incomplete = ResourceId::each(resources).filter(|(id, facts)| {
        (!facts.is_available || rolling[*id]) && order.creation.leads_on(*id)
    });
    let mut blockers: Vec<Blocker> = empty_sets
        .map(|(id, _)| Blocker::EmptySet(id))
        .chain(incomplete.map(|(id, _)| Blocker::Resource(id)))
        .collect();

    // A live resource is never withheld, and so passes no wait on.
    let is_new = |facts: &Facts| !facts.is_live;
    let reached_by = spread(assessment, &blockers, is_new);
    let is_withheld = |id: ResourceId| reached_by[id].is_some() && is_new(&resources[id]);
    blockers.retain(|blocker| !matches!(blocker, Blocker::Resource(id) if is_withheld(*id)));
    sort_by_blame(&mut blockers, assessment, &reached_by);
    let roots = spread(assessment, &blockers, is_new);

    // A body may read any predecessor, also one behind a live resource. So even what looks like a
    // mistake is not Fatal until they are all complete.
    let mut far_roots = None;
    for ((id, facts), decision) in ResourceId::each(resources).zip(decisions) {
        // In a cycle, no blocker is a root.
        if let Some(blocker) = roots[id].or(reached_by[id]).filter(|_| is_new(facts)) {
            *decision = Decision::Wait(Change::Create, Reason::After(blocker));
        } else if let Want::Failed(fault) = &facts.want {
            let roots = far_roots.get_or_insert_with(|| spread(assessment, &blockers, |_| true));
            match roots[id] {
                Some(blocker) => {
                    *decision =
                        Decision::Wait(Change::toward_wanted(facts), Reason::After(blocker));
                }
                None if fault.is_from_live_state => {}
                None => return Err((**fault).clone()),
            }
        }
    }
    Ok(())
}

/// For each node of the graph, the first of the blockers that reaches it.
fn spread(
    assessment: &Assessment,
    blockers: &[Blocker],
    passes_on: impl Fn(&Facts) -> bool,
) -> Vec<Option<Blocker>> {
    let creation = &assessment.order.creation;
    let mut reached = vec![None; creation.graph.len()];
    for &blocker in blockers {
        let start = match blocker {
            Blocker::EmptySet(set) => creation.exit(set),
            Blocker::Resource(ResourceId(node)) => node,
        };
        creation.graph.flood(start, |node| {
            let is_first = reached[node].is_none();
            reached[node].get_or_insert(blocker);
            is_first && assessment.resources.get(node).is_none_or(&passes_on)
        });
    }
    reached
}

/// First what will not recover by itself: a step that matches nothing, then a resource that fails
/// to sync.
fn sort_by_blame(
    blockers: &mut [Blocker],
    assessment: &Assessment,
    reached_by: &[Option<Blocker>],
) {
    let resources = &assessment.resources;
    let rank = |id: ResourceId| (!resources[id].is_unsynced, reached_by[id].is_some());
    blockers.sort_by(|a, b| match (*a, *b) {
        (Blocker::Resource(a), Blocker::Resource(b)) => {
            rank(a).cmp(&rank(b)).then_with(|| natural_order(&resources[a].key, &resources[b].key))
        }
        _ => a.cmp(b),
    });
}
