//! The gate of the rules. Waiting spreads from each incomplete resource to all that come after
//! it, so the order of the rules plays no part.

use rollout_base::{fault::Fault, limits::Budget};

use super::{Action, Blocker, Decision, Reason, Rollout};
use crate::{
    assess::{Assessment, Facts, Want, order::Precedence},
    common::{
        id::{ResourceId, SetId},
        natural::natural_order,
    },
};

pub fn gate(
    assessment: &Assessment,
    rollouts: &[Rollout],
    skips_gates: &[bool],
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let resources = &assessment.resources;
    let is_unsettled =
        |facts: &Facts| facts.in_turn().is_some_and(|it| !it.has_arrived() || it.is_terminating);
    let mut holds_updates: Vec<bool> = resources.iter().map(is_unsettled).collect();
    let is_sketch = |facts: &Facts| facts.in_turn().is_some_and(|it| it.is_sketch);
    let is_incomplete =
        |facts: &Facts| facts.reports_failure || is_unsettled(facts) && !is_sketch(facts);
    let mut holds_creations: Vec<bool> = resources.iter().map(is_incomplete).collect();
    for seat in rollouts.iter().flat_map(|rollout| &rollout.seats) {
        holds_updates[seat.member.id] |= seat.entry.since.is_some();
        holds_creations[seat.member.id] = false;
    }
    // A failure within its group's budget lets what follows be created, but not updated.
    for (rollout, seat) in
        rollouts.iter().flat_map(|it| it.seats.iter().map(move |seat| (it, seat)))
    {
        let is_done = seat.has_settled() && seat.member.wanted.is_some()
            || seat.has_landed() && rollout.tolerates(seat);
        holds_creations[seat.member.id] |= !is_done;
    }
    for (id, facts) in ResourceId::each(resources) {
        let is_accepted = assessment.controls.accepts(facts);
        holds_updates[id] = facts.is_gated_earlier || holds_updates[id] && !is_accepted;
        holds_creations[id] =
            facts.is_gated_earlier || (holds_creations[id] || !facts.is_available) && !is_accepted;
    }

    let skips_jobs = skips_jobs(assessment, rollouts, decisions, budget)?;
    let mut without_jobs = if skips_jobs.is_empty() { Vec::new() } else { decisions.to_vec() };
    if let Some(fault) = hold_creations(assessment, &holds_creations, decisions) {
        return Err(fault);
    }
    hold_updates(assessment, &holds_updates, decisions);
    if !skips_jobs.is_empty() {
        for (id, _) in ResourceId::each(resources).filter(|(_, facts)| facts.is_rerun) {
            (holds_creations[id], holds_updates[id]) = (false, false);
        }
        hold_creations(assessment, &holds_creations, &mut without_jobs);
        hold_updates(assessment, &holds_updates, &mut without_jobs);
        for ((decision, freer), skips) in decisions.iter_mut().zip(without_jobs).zip(skips_jobs) {
            *decision = if skips { freer } else { *decision };
        }
    }
    let mut holding = rollouts.iter().filter(|rollout| rollout.holds_successors());
    holding.try_for_each(|rollout| {
        hold_after_group(assessment, rollout, skips_gates, decisions, budget)
    })
}

/// What a replacement has deleted waits only for predecessors that are unready or changing, and for
/// none that is held. `unordered` has the decisions from before [`gate`].
pub fn let_replacements_end(
    assessment: &Assessment,
    rollouts: &[Rollout],
    half_replaced: &[ResourceId],
    mut unordered: Vec<Decision>,
    decisions: &mut [Decision],
) {
    if half_replaced.iter().all(|id| !matches!(decisions[*id].reason(), Some(Reason::After(_)))) {
        return;
    }
    let mut is_changing: Vec<bool> = decisions.iter().map(|it| it.is_change()).collect();
    for seat in rollouts.iter().filter(|it| it.holds_successors()).flat_map(|it| &it.seats) {
        is_changing[seat.member.id] = seat.is_flying();
    }
    let is_awaited = |(facts, is_changing): (&Facts, bool)| {
        let is_arriving = facts.in_turn().is_some_and(|it| it.health.is_in_flight());
        (is_changing || is_arriving || !facts.is_available) && !assessment.controls.accepts(facts)
    };
    let mut awaited: Vec<bool> =
        assessment.resources.iter().zip(is_changing).map(is_awaited).collect();
    for (id, _) in ResourceId::each(&assessment.resources).filter(|(_, facts)| facts.is_rerun) {
        awaited[id] &=
            !matches!(unordered[id].reason(), Some(Reason::Suspended | Reason::Postponed));
    }
    hold_creations(assessment, &awaited, &mut unordered);
    for id in half_replaced.iter().filter(|id| unordered[**id].reason().is_none()) {
        decisions[*id] = unordered[*id];
    }
}

/// For each resource, whether it is to be rolled back, or comes before one that is. Empty if there
/// is no rollback.
pub fn rollbacks_and_predecessors(
    assessment: &Assessment,
    rollouts: &[Rollout],
    decisions: &[Decision],
    budget: &Budget,
) -> Result<Vec<bool>, Fault> {
    let seats = rollouts.iter().flat_map(|rollout| &rollout.seats);
    let seats = seats.filter(|it| it.awaits_rollback() && decisions[it.member.id].is_change());
    with_predecessors(assessment, seats.map(|seat| seat.member.id), budget)
}

/// The same for the Jobs that run again, which no rollback waits for. Here a rollback lasts until it
/// has landed, and a resource that is only ordered has one too.
fn skips_jobs(
    assessment: &Assessment,
    rollouts: &[Rollout],
    decisions: &[Decision],
    budget: &Budget,
) -> Result<Vec<bool>, Fault> {
    if !assessment.resources.iter().any(|facts| facts.is_rerun) {
        return Ok(Vec::new());
    }
    let seats = rollouts.iter().flat_map(|rollout| &rollout.seats);
    let paced = seats.filter(|seat| seat.is_going_back()).map(|seat| seat.member.id);
    let unpaced = assessment.unpaced().filter(|(_, it)| it.is_reverted()).map(|(id, _)| id);
    let rollbacks = paced.chain(unpaced).filter(|id| {
        matches!(decisions[*id], Decision::Go(_)) && !assessment.resources[*id].is_rerun
    });
    with_predecessors(assessment, rollbacks, budget)
}

pub fn with_predecessors(
    assessment: &Assessment,
    rollbacks: impl Iterator<Item = ResourceId>,
    budget: &Budget,
) -> Result<Vec<bool>, Fault> {
    let rollbacks: Vec<usize> = rollbacks.map(|id| id.0).collect();
    if rollbacks.is_empty() {
        return Ok(Vec::new());
    }
    let graph = &assessment.order.of_updates().graph;
    budget.spend(graph.len())?;
    let mut found = graph.reversed().reach(rollbacks.iter().copied());
    for (is_awaited, facts) in found.iter_mut().zip(&assessment.resources) {
        *is_awaited &= !facts.is_rerun;
    }
    for at in rollbacks {
        found[at] = true;
    }
    Ok(found)
}

/// Returns the first mistake in a body whose turn has come.
fn hold_creations(
    assessment: &Assessment,
    is_incomplete: &[bool],
    decisions: &mut [Decision],
) -> Option<Fault> {
    let Assessment { resources, order, .. } = assessment;
    let of_steps =
        SetId::each(&order.chains.sets).filter_map(|(id, set)| match set.awaited_lookup {
            Some(_) => Some(Blocker::Lookup(id)),
            None => set.members.is_empty().then_some(Blocker::EmptySet(id)),
        });
    let incomplete = ResourceId::each(resources).filter(|(id, facts)| {
        is_incomplete[*id] && !facts.is_guessed && order.creation.leads_on(*id)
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
    let (mut far_roots, mut mistake) = (None, None);
    for ((id, facts), decision) in ResourceId::each(resources).zip(decisions) {
        // In a cycle, no blocker is a root.
        let blocker = roots[id].or(reached_by[id]);
        // No object is deleted while its successor could not be created.
        let is_replaced = *decision == Decision::Go(Action::Replace);
        if let Some(blocker) = blocker.filter(|_| is_new(facts) || is_replaced) {
            *decision = Decision::Wait(Action::toward_wanted(facts), Reason::After(blocker));
        } else if let Want::Failed(fault) = &facts.want {
            let roots = far_roots
                .get_or_insert_with(|| spread(resources, &order.creation, &blockers, |_| true));
            match roots[id] {
                Some(blocker) => {
                    *decision =
                        Decision::Wait(Action::toward_wanted(facts), Reason::After(blocker));
                }
                None if fault.is_from_live_state => {}
                None => mistake = mistake.or_else(|| Some((**fault).clone())),
            }
        }
    }
    mistake
}

fn hold_updates(assessment: &Assessment, is_unsettled: &[bool], decisions: &mut [Decision]) {
    if !decisions.iter().any(|decision| decision.is_change()) {
        return;
    }
    let (resources, order) = (&assessment.resources, assessment.order.of_updates());
    let unsettled = ResourceId::each(is_unsettled)
        .filter(|(id, it)| **it && !resources[*id].is_guessed && order.leads_on(*id));
    let mut blockers: Vec<Blocker> = unsettled.map(|(id, _)| Blocker::Resource(id)).collect();
    let reached_by = spread(resources, order, &blockers, |_| true);
    sort_by_blame(&mut blockers, resources, &reached_by);
    let roots = spread(resources, order, &blockers, |_| true);
    for ((decision, facts), root) in decisions.iter_mut().zip(resources).zip(roots) {
        if let Some(root) = root.filter(|_| decision.is_change() && facts.in_turn().is_some()) {
            decision.hold(Reason::After(root));
        }
    }
}

/// A group that is at a gate, or is paused, holds what comes after any of its members. If all have
/// been dropped, that is not known any more, so it holds all that waits its turn.
fn hold_after_group(
    assessment: &Assessment,
    rollout: &Rollout,
    skips_gates: &[bool],
    decisions: &mut [Decision],
    budget: &Budget,
) -> Result<(), Fault> {
    let graph = &assessment.order.of_updates().graph;
    budget.spend(graph.len())?;
    let members = || rollout.seats.iter().map(|seat| seat.member.id.0);
    let mut is_after = graph.reach(members());
    members().for_each(|at| is_after[at] = false);
    for ((id, facts), decision) in ResourceId::each(&assessment.resources).zip(decisions) {
        let is_ordered = facts.is_wanted() && (!facts.is_live || facts.in_turn().is_some());
        let may_be_after = is_after[id] || rollout.seats.is_empty() && facts.in_turn().is_some();
        if may_be_after && is_ordered && skips_gates.get(id.0) != Some(&true) {
            decision.hold(Reason::After(Blocker::Group(rollout.group)));
        }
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
