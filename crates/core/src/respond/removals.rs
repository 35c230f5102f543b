//! Says what is leaving, and what it waits for.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{clip, some_of};
use rollout_wire::{Document, Text, Value};

use super::{Outcome, waiting, words::keys};
use crate::{
    assess::removal::{Removal, Role},
    call::Call,
    common::{id::ResourceId, natural::natural_order},
    decide::{Action, Decision, Reason},
};

const SHOWN: usize = 3;

/// The parts of the `Sequenced` condition.
pub fn causes(call: &Call, outcome: &Outcome) -> Vec<String> {
    let Some(removal) = &outcome.assessment.removal else { return Vec::new() };
    let roster = &outcome.roster;
    let mut by_reason: BTreeMap<(bool, Reason), Vec<ResourceId>> = BTreeMap::new();
    let mut going = Vec::new();
    for (id, decision) in ResourceId::each(&outcome.decisions.resources) {
        match *decision {
            Decision::Wait(Action::Remove | Action::Orphan, reason)
            | Decision::Wait(
                _,
                reason @ (Reason::OldObject(_) | Reason::Unanswered | Reason::Unnoted),
            ) => {
                // A resource says more than its Usages do.
                by_reason.entry((roster[id].is_own_usage, reason)).or_default().push(id);
            }
            Decision::Go(Action::Remove) if removal.nodes[id].role.leaves() => going.push(id),
            _ => {}
        }
    }
    let told: BTreeSet<Reason> = by_reason.keys().filter(|it| !it.0).map(|it| it.1).collect();
    by_reason.retain(|(is_usage, reason), _| !is_usage || !told.contains(reason));
    let describe = |((_, reason), ids): ((bool, Reason), Vec<ResourceId>)| {
        let keys = keys(roster, &ids);
        Some(match reason {
            Reason::UsedBy(user) => {
                format!("keeping {keys} for {}", describe(user, removal, outcome))
            }
            Reason::OldObject(old) => format!(
                "not creating {keys} yet, because of the old {}",
                describe(old, removal, outcome)
            ),
            Reason::Capacity(group) => format!(
                "keeping {keys} until group {} has a free slot",
                call.input.groups[group].name
            ),
            Reason::Unanswered => {
                format!("waiting for Crossplane to look up what still terminates: {keys}")
            }
            Reason::Unnoted => {
                format!("keeping {keys} until our labels are up to date")
            }
            _ => return None,
        })
    };
    let mut causes: Vec<String> = by_reason.into_iter().filter_map(describe).collect();
    causes.extend((!going.is_empty()).then(|| format!("removing {}", keys(roster, &going))));
    let is_named = |node: usize| {
        outcome.decisions.resources.iter().any(|it| matches!(it.reason(), Some(Reason::UsedBy(at) | Reason::OldObject(at)) if at == node))
    };
    let mut leftovers = (roster.resources.len()..removal.nodes.len()).peekable();
    // A resource that is named above stands for those that wait behind it.
    if leftovers.peek().is_some_and(|first| !is_named(*first)) {
        let describe = |(at, node)| {
            if at < SHOWN { describe_leftover(node, removal, outcome) } else { String::new() }
        };
        causes.push(format!("waiting for {}", some_of(leftovers.enumerate().map(describe), SHOWN)));
    }
    causes
}

fn describe(node: usize, removal: &Removal, outcome: &Outcome) -> String {
    let key = || clip(&outcome.roster.resources[node].key, 80);
    match removal.nodes[node].role {
        Role::Terminating => describe_leftover(node, removal, outcome),
        Role::Moving | Role::AtRest => waiting::describe_resource(ResourceId(node), outcome),
        Role::Reading => format!("{}, which still reads what is leaving", key()),
        _ => format!("{}, which is leaving too", key()),
    }
}

fn describe_leftover(node: usize, removal: &Removal, outcome: &Outcome) -> String {
    let resources = &outcome.roster.resources;
    let (key, object) = if let Some(resource) = resources.get(node) {
        (&resource.key, resource.live.cloned().unwrap_or_default())
    } else {
        let leftover = &removal.leftovers[node - resources.len()];
        (&leftover.key, leftover.object.clone())
    };
    let (key, kind, name) = (clip(key, 80), object.group_kind(), object.meta("name"));
    format!("{key} ({kind} {}), which {}", clip(&name, 253), state(&object))
}

fn state(object: &Document) -> String {
    let finalizers = object.list(&["metadata", "finalizers"]).items().unwrap_or_default();
    let names = finalizers.iter().filter_map(Value::as_str).map(|name| clip(name, 120));
    match (object.is_being_deleted(), finalizers.is_empty()) {
        (false, _) => "has left the XR, but is not being deleted".to_owned(),
        (true, true) => "is terminating".to_owned(),
        (true, false) => format!("is terminating with the finalizers [{}]", some_of(names, 5)),
    }
}

/// The keys that are leaving or still terminate, for the XR's status.
pub fn removing(outcome: &Outcome) -> Option<Value> {
    let removal = outcome.assessment.removal.as_ref()?;
    let live = outcome.roster.iter().filter(|(id, _)| removal.nodes[*id].role.leaves());
    let leftovers = removal.leftovers.iter().map(|leftover| &leftover.key);
    let mut keys: Vec<&Text> = live.map(|(_, resource)| &resource.key).chain(leftovers).collect();
    keys.sort_by(|a, b| natural_order(a, b));
    keys.dedup();
    Some(keys.into_iter().map(Value::from).collect::<Vec<_>>().into())
}
