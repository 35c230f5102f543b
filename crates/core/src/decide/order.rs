//! The gate of the rules. Waiting spreads from each incomplete resource to all that come after
//! it, so the order of the rules plays no part.

use std::collections::BTreeSet;

use rollout_base::{fault::Fault, limits::Budget};

use super::{Blocker, Change, Decision, Reason, Rollout, State};
use crate::{
    assess::{Assessment, Facts, Standing, Want, order::Precedence},
    common::{
        id::{ResourceId, SetId},
        natural::natural_order,
    },
};

pub fn gate(
    assessment: &Assessment,
    rollouts: &[Rollout],
    is_awaited: &[bool],
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let mut is_unsettled: Vec<bool> = assessment.resources.iter().map(is_unsettled).collect();
    // A failure within its group's budget lets what follows be created, but not updated.
    let mut holds_creations = is_unsettled.clone();
    for rollout in rollouts {
        rollout.members.iter().for_each(|member| holds_creations[member.id] = false);
    }
    for rollout in rollouts {
        for member in &rollout.members {
            holds_creations[member.id] |= !rollout.is_done_with(member.state);
            is_unsettled[member.id] |= matches!(member.state, State::InFlight | State::Failed);
        }
    }
    for (at, _) in assessment.resources.iter().enumerate().filter(|(_, it)| it.is_gated_earlier) {
        (holds_creations[at], is_unsettled[at]) = (true, true);
    }
    hold_creations(assessment, &holds_creations, decisions)?;
    if decisions.contains(&Decision::Go(Change::Update)) {
        hold_updates(assessment, &is_unsettled, decisions);
    }
    let members = rollouts.iter().flat_map(|rollout| &rollout.members);
    let rollbacks: BTreeSet<usize> =
        members.filter(|it| it.is_rollback).map(|it| it.id.0).collect();
    rollouts.iter().try_for_each(|rollout| {
        hold_after_group(assessment, rollout, is_awaited, &rollbacks, decisions, budget)
    })
}

/// For each resource, whether one that is missing, or outdated and down, comes after it. Empty if
/// there is no such resource.
pub fn awaited(assessment: &Assessment) -> Vec<bool> {
    let needs_repair = |facts: &Facts| {
        facts.in_turn().is_some_and(|it| {
            it.standing == Standing::Missing || it.standing == Standing::Outdated && it.is_down()
        })
    };
    let mut waiting = (0..assessment.resources.len())
        .filter(|at| needs_repair(&assessment.resources[*at]))
        .peekable();
    if waiting.peek().is_none() {
        return Vec::new();
    }
    assessment.order.of_updates().graph.reversed().reach(waiting)
}

/// Whether others wait for its updates, and it has yet to settle at its wanted revision.
fn is_unsettled(facts: &Facts) -> bool {
    facts.in_turn().is_some_and(|tracked| !tracked.has_arrived() || tracked.is_terminating)
}

fn hold_creations(
    assessment: &Assessment,
    is_rolling: &[bool],
    decisions: &mut [Decision],
) -> Result<(), Fault> {
    let Assessment { resources, order, .. } = assessment;
    let of_steps =
        SetId::each(&order.chains.sets).filter_map(|(id, set)| match set.awaited_lookup {
            Some(_) => Some(Blocker::Lookup(id)),
            None => set.members.is_empty().then_some(Blocker::EmptySet(id)),
        });
    let incomplete = ResourceId::each(resources).filter(|(id, facts)| {
        (!facts.is_available || is_rolling[*id])
            && !facts.is_guessed
            && order.creation.leads_on(*id)
    });
    let mut blockers: Vec<Blocker> =
        of_steps.chain(incomplete.map(|(id, _)| Blocker::Resource(id))).collect();

    // A live resource is never withheld, and so passes no wait on.
    let is_new = |facts: &Facts| !facts.is_live;
    let reached_by = spread(resources, &order.creation, &blockers, is_new);
    let is_withheld = |id: ResourceId| reached_by[id].is_some() && is_new(&resources[id]);
    blockers.retain(|blocker| !matches!(blocker, Blocker::Resource(id) if is_withheld(*id)));
    sort_by_blame(&mut blockers, resources, &reached_by);
    let roots = spread(resources, &order.creation, &blockers, is_new);

    // A body may read any predecessor, also one behind a live resource. So even what looks like a
    // mistake is not Fatal until they are all complete.
    let mut far_roots = None;
    for ((id, facts), decision) in ResourceId::each(resources).zip(decisions) {
        // In a cycle, no blocker is a root.
        if let Some(blocker) = roots[id].or(reached_by[id]).filter(|_| is_new(facts)) {
            *decision = Decision::Wait(Change::Create, Reason::After(blocker));
        } else if let Want::Failed(fault) = &facts.want {
            let roots = far_roots
                .get_or_insert_with(|| spread(resources, &order.creation, &blockers, |_| true));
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

fn hold_updates(assessment: &Assessment, is_unsettled: &[bool], decisions: &mut [Decision]) {
    let (resources, order) = (&assessment.resources, assessment.order.of_updates());
    let unsettled = ResourceId::each(is_unsettled)
        .filter(|(id, it)| **it && !resources[*id].is_guessed && order.leads_on(*id));
    let mut blockers: Vec<Blocker> = unsettled.map(|(id, _)| Blocker::Resource(id)).collect();
    let reached_by = spread(resources, order, &blockers, |_| true);
    sort_by_blame(&mut blockers, resources, &reached_by);
    let roots = spread(resources, order, &blockers, |_| true);
    for ((decision, facts), root) in decisions.iter_mut().zip(resources).zip(roots) {
        if let (Decision::Go(Change::Update), Some(_), Some(root)) =
            (*decision, facts.in_turn(), root)
        {
            *decision = Decision::Wait(Change::Update, Reason::After(root));
        }
    }
}

/// A group that is soaking, awaits approval or is paused holds what comes after any of its members.
fn hold_after_group(
    assessment: &Assessment,
    rollout: &Rollout,
    is_awaited: &[bool],
    rollbacks: &BTreeSet<usize>,
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let is_gated = rollout.gate.holds_successors();
    let is_stopped = rollout.is_paused && rollout.members.iter().any(|it| it.state.is_outdated());
    if !is_gated && !is_stopped {
        return Ok(());
    }
    let graph = &assessment.order.of_updates().graph;
    budget.spend(graph.len())?;
    let mut is_after = graph.reach(rollout.members.iter().map(|member| member.id.0));
    rollout.members.iter().for_each(|member| is_after[member.id] = false);
    let is_bad = rollout.is_bad();
    for (at, decision) in decisions.iter_mut().enumerate().filter(|(at, _)| is_after[*at]) {
        // A rollback has nothing to try, and members that are merely unhealthy never block a repair.
        let stops_update = assessment.resources[at].in_turn().is_some()
            && (is_gated && !rollbacks.contains(&at)
                || is_stopped && (is_bad || is_awaited.get(at) != Some(&true)));
        let change = match *decision {
            Decision::Go(Change::Create) if is_gated => Change::Create,
            Decision::Go(Change::Update) if stops_update => Change::Update,
            _ => continue,
        };
        *decision = Decision::Wait(change, Reason::After(Blocker::Group(rollout.group)));
    }
    Ok(())
}

/// For each node of the graph, the first of the blockers that reaches it.
fn spread(
    resources: &[Facts],
    order: &Precedence,
    blockers: &[Blocker],
    passes_on: impl Fn(&Facts) -> bool,
) -> Vec<Option<Blocker>> {
    let mut reached = vec![None; order.graph.len()];
    for &blocker in blockers {
        let start = match blocker {
            Blocker::EmptySet(set) | Blocker::Lookup(set) => order.exit(set),
            Blocker::Resource(ResourceId(node)) => node,
            Blocker::Group(_) => continue,
        };
        order.graph.flood(start, |node| {
            let is_first = reached[node].is_none();
            reached[node].get_or_insert(blocker);
            is_first && resources.get(node).is_none_or(&passes_on)
        });
    }
    reached
}

/// First what will not recover by itself: a step that matches nothing, then a resource that fails.
fn sort_by_blame(blockers: &mut [Blocker], resources: &[Facts], reached_by: &[Option<Blocker>]) {
    let rank = |id: ResourceId| (!resources[id].is_unsynced, reached_by[id].is_some());
    blockers.sort_by(|a, b| match (*a, *b) {
        (Blocker::Resource(a), Blocker::Resource(b)) => {
            rank(a).cmp(&rank(b)).then_with(|| natural_order(&resources[a].key, &resources[b].key))
        }
        _ => a.cmp(b),
    });
}
