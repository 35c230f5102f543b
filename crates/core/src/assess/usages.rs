//! Composes the Usages that make Crossplane delete resources in the reverse of their order.

mod composite;
mod leaving;
mod naming;
mod support;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{
    fault::{Fault, quote, some_of},
    limits,
};
use rollout_wire::{Document, Resource, Text, Value, proto::Ready};

pub(super) use self::usage::Ends;
use self::usage::{End, Usage};
use super::{
    Facts, Want,
    order::{Chains, Order, Precedence},
};
use crate::{
    call::Call,
    common::id::{ResourceId, SetId},
    input::Usages,
    kube::names,
    render::Roster,
};

/// The resource that uses, and the one that is used.
type Pair = (ResourceId, ResourceId);

/// The Usages to send. It also notes what can't leave yet because of one.
pub fn run(
    call: &mut Call,
    roster: &Roster,
    order: &Order,
    facts: &mut [Facts],
) -> Result<Vec<(Text, Resource)>, Fault> {
    let mut usages = Vec::new();
    if let Some(settings) = call.input.usages {
        let deletion = order.of_deletion(call, roster)?;
        usages = compose(call, roster, facts, &order.chains, &deletion, settings)?;
        if !usages.is_empty() {
            support::check(call, roster, settings)?;
        }
    }
    if let Some(usage) = composite::protection(call, roster)? {
        usages.push((names::PROTECTION.into(), usage));
    }
    for id in usages.iter().filter_map(|(key, _)| roster.find(key)) {
        facts[id].want = Want::Body;
    }
    leaving::find_obstacles(call, roster, &order.chains, facts);
    Ok(usages)
}

fn compose(
    call: &mut Call,
    roster: &Roster,
    facts: &mut [Facts],
    chains: &Chains,
    precedence: &Precedence,
    settings: Usages,
) -> Result<Vec<(Text, Resource)>, Fault> {
    let mut ends: Vec<Option<End>> = vec![None; roster.resources.len()];
    for set in &chains.sets {
        for &at in set.members.iter().chain(&set.leaving) {
            if ends[at].is_none() {
                ends[at] = roster[at].live.map(End::of_object);
            }
        }
    }
    let mut usages = Vec::new();
    let mut impossible: BTreeMap<&str, Vec<Pair>> = BTreeMap::new();
    for (by, of) in adjacent_pairs(call, chains, &ends)? {
        let (Some(by_end), Some(of_end)) = (&ends[by], &ends[of]) else { continue };
        call.budget.spend_on_bytes(
            8 * (roster[by].key.len() + roster[of].key.len() + by_end.size() + of_end.size()),
        )?;
        match Usage::new((by, of), by_end, of_end, settings) {
            Ok(usage) => usages.push(usage),
            Err(why) => impossible.entry(why).or_default().push((by, of)),
        }
    }
    for (why, pairs) in impossible {
        let describe =
            |(by, of): &Pair| format!("{} by {}", quote(&roster[*of].key), quote(&roster[*by].key));
        call.warnings.insert(format!(
            "there is no Usage of {}, because {why}",
            some_of(pairs.iter().map(describe), 5)
        ));
    }

    let labels = call.is_native().then(|| {
        let mut labels = Document::of([(names::STEP, call.step_id.clone().into())]);
        labels.seal();
        Value::Map(labels)
    });
    let body = |key: &Text, name: Text, usage: &Usage| {
        let replays =
            settings.replay_deletion && !leaving::could_replay_now(roster, key, usage.pair.1);
        (key.clone(), usage.body(&name, labels.as_ref(), replays))
    };
    let assigned = naming::assign(roster, &usages, !call.memory.notes.is_empty());
    for (key, _, Usage { pair: (by, of), .. }) in &assigned {
        for end in [*by, *of] {
            facts[end].replacement.iter_mut().for_each(|it| it.composed_usages.push(key.clone()));
        }
    }
    let mut composed: Vec<_> =
        assigned.into_iter().map(|(key, name, usage)| body(&key, name, usage)).collect();
    composed.sort_by(|a, b| a.0.cmp(&b.0));
    if call.is_native() {
        let paired: BTreeSet<Pair> = usages.iter().map(|usage| usage.pair).collect();
        let kept = still_ordered(call, roster, precedence, &paired, &composed, settings)?;
        let room = limits::USAGES.saturating_sub(composed.len());
        composed
            .extend(kept.into_iter().take(room).map(|(key, name, usage)| body(&key, name, &usage)));
        composed.sort_by(|a, b| a.0.cmp(&b.0));
    }
    let finish = |(key, body): (Text, Document)| {
        call.budget.emit(key.len() + body.wire_len())?;
        let mut resource = Resource::new(body);
        resource.set_ready(Ready::True);
        Ok((key, resource))
    };
    composed.into_iter().map(finish).collect()
}

fn check_count(usages: usize) -> Result<(), Fault> {
    if usages <= limits::USAGES {
        return Ok(());
    }
    let message = format!(
        "the rules need more than the limit of {} Usages, one for each pair from adjacent steps; put a \
         single resource between large steps, or mark the rule createOnly",
        limits::USAGES
    );
    Err(Fault::new("enableDeletionSequencing", message))
}

fn adjacent_pairs(
    call: &Call,
    chains: &Chains,
    ends: &[Option<End>],
) -> Result<BTreeSet<Pair>, Fault> {
    let (mut pairs, mut of_leaving) = (BTreeSet::new(), BTreeSet::new());
    let mut seen = BTreeSet::new();
    let can_use = |id: &&ResourceId| ends[**id].as_ref().is_some_and(|end| !end.is_usage());
    for chain in chains.chains.iter().filter(|chain| chain.orders_deletion) {
        let mut before: Option<SetId> = None;
        for &position in &chain.sets {
            let set = &chains.sets[position];
            if let Some(before) = before.filter(|before| seen.insert((*before, position))) {
                let used = &chains.sets[before].members;
                call.budget.spend(used.len() + set.members.len() + set.leaving.len())?;
                let used: Vec<ResourceId> =
                    used.iter().copied().filter(|id| ends[*id].is_some()).collect();
                for &by in set.members.iter().filter(can_use) {
                    call.budget.spend(4 * used.len())?;
                    pairs.extend(used.iter().map(|of| (by, *of)));
                    check_count(pairs.len())?;
                }
                for &by in set.leaving.iter().filter(can_use) {
                    if of_leaving.len() <= limits::USAGES {
                        call.budget.spend(4 * used.len())?;
                        of_leaving.extend(used.iter().map(|of| (by, *of)));
                    }
                }
            }
            // function-sequencer joins no Usage across a step that matches nothing.
            if !(set.is_passed_over || call.is_native() && set.members.is_empty()) {
                before = Some(position);
            }
        }
    }
    // A scale-down is how an XR gets back under the limit, so what leaves never counts against it.
    if pairs.len() + of_leaving.len() <= limits::USAGES {
        pairs.append(&mut of_leaving);
    }
    Ok(pairs)
}

/// The live Usages whose ends are no longer adjacent and observed, but still desired and ordered.
fn still_ordered(
    call: &Call,
    roster: &Roster,
    precedence: &Precedence,
    paired: &BTreeSet<Pair>,
    composed: &[(Text, Document)],
    settings: Usages,
) -> Result<Vec<(Text, Text, Usage)>, Fault> {
    let (mut kept, mut ends) = (Vec::new(), None);
    for resource in
        roster.resources.iter().filter(|resource| resource.is_own_usage && !resource.is_wanted())
    {
        let is_composed = composed.binary_search_by(|(key, _)| key.cmp(&resource.key)).is_ok();
        let Some(live) = resource.live.filter(|_| !is_composed) else { continue };
        call.budget.spend(resource.key.len().saturating_pow(2) / 16)?;
        // After a move, its key names its ends by their former keys.
        let ends = ends.get_or_insert_with(|| Ends::of_roster(roster));
        let observed =
            ends.find(live, "by").map(ResourceId).zip(ends.find(live, "of").map(ResourceId));
        let Some(usage) = naming::pairs_of_key(roster, &resource.key)
            .chain(observed.filter(|_| resource.key != names::PROTECTION))
            .find_map(|pair| Usage::of_live(pair, live, roster, settings))
        else {
            continue;
        };
        let (by, of) = usage.pair;
        if !paired.contains(&usage.pair) && precedence.precedes(of, by, call.budget)? {
            kept.push((resource.key.clone(), live.meta("name"), usage));
        }
    }
    Ok(kept)
}
