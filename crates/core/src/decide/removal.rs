//! The gate of the order of removal: what is leaving waits for all that come after it.

use std::collections::BTreeMap;

use rollout_base::{fault::Fault, limits::Budget};

use super::{Action, Blocker, Decision, Reason};
use crate::{
    assess::{
        Obstacle,
        removal::{Removal, Role},
    },
    common::graph::Graph,
    kube::query::Query,
};

pub fn gate(removal: &Removal, decisions: &mut [Decision], budget: &Budget) -> Result<(), Fault> {
    let Removal { nodes, order, .. } = removal;
    if removal.usages.is_empty() && nodes.iter().all(|node| node.role != Role::Leaving) {
        return Ok(());
    }
    budget.spend(4 * order.len())?;
    let users = users(removal, decisions);
    let mut hold = |at: usize, reason: Option<Reason>| {
        // These reasons tell more than that a Usage is in the way.
        let is_free = matches!(
            decisions[at],
            Decision::Go(Action::Remove)
                | Decision::Wait(_, Reason::Obstructed(Obstacle::Usages | Obstacle::Replay))
        );
        if let Some(reason) = reason.filter(|_| is_free) {
            decisions[at] = Decision::Wait(Action::Remove, reason);
        }
    };
    let unanswered = (!removal.is_answered).then_some(Reason::Unanswered);
    for (at, node) in nodes.iter().enumerate().filter(|(_, node)| node.role == Role::Leaving) {
        hold(
            at,
            users[at]
                .map(Reason::UsedBy)
                .or(unanswered)
                .or(node.is_unnoted.then_some(Reason::Unnoted)),
        );
    }
    for (at, _) in nodes.iter().enumerate().filter(|(_, node)| node.is_unadopted) {
        hold(at, Some(Reason::Obstructed(Obstacle::Unadopted)));
    }
    let mut after = BTreeMap::new();
    for &(usage, of, by) in &removal.usages {
        let Some(of) = of.filter(|of| !matches!(nodes[*of].role, Role::Forced | Role::Terminating))
        else {
            continue;
        };
        let Some(by) = by else {
            hold(usage.0, unanswered);
            continue;
        };
        // Against the order, the Usage would hold a resource that its user waits for.
        if nodes[of].role == Role::Leaving && !after.contains_key(&of) {
            budget.spend(order.len() / 4)?;
            after.insert(of, order.reach([of]));
        }
        let is_in_order = after.get(&of).is_none_or(|after| after[by] && !after[of]);
        hold(usage.0, (is_in_order && is_user(nodes[by].role)).then_some(Reason::UsedBy(by)));
    }
    Ok(())
}

/// Whether a resource in this role may still need those before it.
fn is_user(role: Role) -> bool {
    matches!(role, Role::Moving | Role::Reading) || role.leaves()
}

/// For each node, the user at the root of its wait: one that terminates, before any other.
fn users(removal: &Removal, decisions: &[Decision]) -> Vec<Option<usize>> {
    let Removal { nodes, order, .. } = removal;
    let backward = order.reversed();
    let users = (0..nodes.len()).filter(|at| is_user(nodes[*at].role));
    // Places from before and after an edit can form a cycle, in which none could go first.
    let is_cyclic = order.cyclic();
    let (in_cycles, mut users): (Vec<usize>, Vec<usize>) =
        users.partition(|at| nodes[*at].role == Role::Leaving && is_cyclic[*at]);
    let is_held = backward.reach(users.iter().copied());
    users.sort_by_key(|at| match nodes[*at].role {
        Role::Terminating => 0,
        Role::Moving | Role::Reading => 1,
        _ => 2 + u8::from(is_held[*at]),
    });
    let mut roots = first_to_reach(&backward, &users);
    for (at, user) in first_to_reach(&backward, &in_cycles).into_iter().enumerate() {
        roots[at] = roots[at].or(user.filter(|_| !is_cyclic[at]));
    }

    // A user may move only once a replacement has a status, so it looks at rest until then.
    let is_coming = |at: &usize| {
        nodes[*at].is_arriving
            && !matches!(decisions[*at].reason(), Some(Reason::After(Blocker::EmptySet(_))))
    };
    let follows = first_to_reach(order, &(0..nodes.len()).filter(is_coming).collect::<Vec<_>>());
    let may_move =
        |at: &usize| follows[*at].is_some() && nodes[*at].role.stays() && nodes[*at].exists();
    let movers: Vec<usize> = (0..nodes.len()).filter(may_move).collect();
    for (root, mover) in roots.iter_mut().zip(first_to_reach(&backward, &movers)) {
        *root = root.or_else(|| follows[mover?]);
    }
    roots
}

fn first_to_reach(graph: &Graph, starts: &[usize]) -> Vec<Option<usize>> {
    let mut reached = vec![None; graph.len()];
    for &start in starts {
        graph
            .flood(start, |node| reached[node].is_none() && reached[node].replace(start).is_none());
    }
    reached
}

/// An apply would land on an old object that still terminates, and be lost with it. Returns the
/// look-ups that tell.
pub fn gate_creations(removal: &Removal, decisions: &mut [Decision]) -> Vec<Query> {
    let mut queries = BTreeMap::new();
    for creation in &removal.creations {
        if decisions[creation.id] == Decision::Go(Action::Create) {
            queries.entry(&creation.query.name).or_insert_with(|| creation.query.clone());
            let unanswered = (!creation.is_answered).then_some(Reason::Unanswered);
            if let Some(reason) = creation.predecessor.map(Reason::OldObject).or(unanswered) {
                decisions[creation.id] = Decision::Wait(Action::Create, reason);
            }
        }
    }
    queries.into_values().collect()
}
