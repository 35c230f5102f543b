//! Decides who waits. Waiting spreads from each incomplete resource along the network, so the
//! order of the rules plays no part.

use super::{Chains, network::Network};
use crate::{
    call::Call,
    common::natural::natural_order,
    fault::{Fault, quote},
    render::roster::{Body, Hold, Roster, Slot},
    resend,
};

/// What is at the root of a wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    /// A step that matches nothing.
    EmptySet(usize),
    /// A resource that is not complete, and does not wait itself.
    Slot(usize),
}

pub fn withhold(
    call: &Call,
    roster: &mut Roster,
    chains: &Chains,
    network: &Network,
) -> Result<Vec<(usize, Blocker)>, Fault> {
    let empty_sets = (0..chains.sets.len()).filter(|set| chains.sets[*set].members.is_empty());
    let slots = (0..roster.slots.len()).filter(|at| network.leads_on(*at));
    let incomplete = slots.filter(|at| !is_complete(&roster.slots[*at], call.is_native()));
    let mut blockers: Vec<_> =
        empty_sets.map(Blocker::EmptySet).chain(incomplete.map(Blocker::Slot)).collect();

    // A live resource is never withheld, and so passes no wait on.
    let is_new = |slot: &Slot| slot.observed.is_none();
    let blocked = spread(roster, network, &blockers, is_new);
    let mut held = Vec::new();
    for (at, slot) in roster.slots.iter_mut().enumerate() {
        if blocked[at].is_some() && is_new(slot) {
            slot.hold = Some(Hold::Withheld);
            held.push(at);
        }
    }
    let has_failed = |slot: &Slot| slot.is_desired() && matches!(slot.body, Body::Failed { .. });
    let any_failed = roster.slots.iter().any(has_failed);
    let needs_blame = call.is_native() || call.evaluator.is_preview();
    if !needs_blame || held.is_empty() && !any_failed {
        return Ok(Vec::new());
    }

    blockers.retain(
        |blocker| !matches!(blocker, Blocker::Slot(at) if roster.slots[*at].hold.is_some()),
    );
    sort_by_blame(&mut blockers, roster, &blocked);
    let roots = spread(roster, network, &blockers, is_new);
    let mut waits: Vec<_> = held.into_iter().filter_map(|at| Some((at, roots[at]?))).collect();
    if any_failed {
        // An expression may read any predecessor, also one behind a live resource. Were that Fatal,
        // nothing would be applied, and the predecessor could never come back.
        let roots = spread(roster, network, &blockers, |_| true);
        for (at, slot) in roster.slots.iter_mut().enumerate() {
            if let Body::Failed { fault, .. } = &slot.body
                && slot.is_desired()
                && slot.hold.is_none()
            {
                let fault = (**fault).clone();
                waits.push((at, excuse(call, slot, fault, roots[at])?));
            }
        }
    }
    Ok(waits)
}

fn is_complete(slot: &Slot, is_native: bool) -> bool {
    let is_settled = || {
        slot.observed.is_some_and(|live| !live.is_being_deleted())
            && !slot.rolling
            && !matches!(slot.body, Body::Failed { undecided: true, .. })
    };
    slot.is_ready() && (!is_native || is_settled())
}

/// For each node, the first of the blockers that reaches it.
fn spread(
    roster: &Roster,
    network: &Network,
    blockers: &[Blocker],
    passes_on: impl Fn(&Slot) -> bool,
) -> Vec<Option<Blocker>> {
    let mut reached = vec![None; network.graph.len()];
    for &blocker in blockers {
        let start = match blocker {
            Blocker::EmptySet(set) => network.exit(set),
            Blocker::Slot(at) => at,
        };
        network.graph.flood(start, |node| {
            let is_first = reached[node].is_none();
            reached[node].get_or_insert(blocker);
            is_first && roster.slots.get(node).is_none_or(&passes_on)
        });
    }
    reached
}

/// First what will not mend itself: a step that matches nothing, then a resource that fails to sync.
fn sort_by_blame(blockers: &mut [Blocker], roster: &Roster, blocked: &[Option<Blocker>]) {
    blockers.sort_by(|a, b| match (a, b) {
        (Blocker::Slot(a), Blocker::Slot(b)) => {
            natural_order(&roster.slots[*a].key, &roster.slots[*b].key)
        }
        _ => a.cmp(b),
    });
    blockers.sort_by_cached_key(|blocker| match *blocker {
        Blocker::EmptySet(_) => None,
        Blocker::Slot(at) => {
            let synced = roster.slots[at].observed.and_then(|live| live.condition("Synced"));
            Some((synced.is_none_or(|synced| !synced.is_false()), blocked[at].is_some()))
        }
    });
}

/// Holds back a resource whose expression failed, if a predecessor is to blame.
fn excuse(
    call: &Call,
    slot: &mut Slot,
    fault: Fault,
    blocker: Option<Blocker>,
) -> Result<Blocker, Fault> {
    let Some(blocker) = blocker else { return Err(fault) };
    if resend::hold(call, slot)? {
        return Ok(blocker);
    }
    let message = format!(
        "{}; the live {} can't be kept as it is meanwhile, since it has no managedFields entry of Crossplane's",
        fault.message,
        quote(&slot.key)
    );
    Err(Fault { message, ..fault })
}
