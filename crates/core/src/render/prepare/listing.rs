//! `groups.NAME`: the live objects of a group's wanted members, all of them or none.

use std::collections::BTreeSet;

use rollout_base::fault::{Fault, quote};
use rollout_expr::Objects;
use rollout_wire::{Resource, Text};

use super::Membership;
use crate::{
    call::Call,
    common::{id::GroupId, key_shape::KeyShape, natural::natural_order},
    input::{Form, Group, Selector},
    kube::names,
    render::{Composed, Origin, Roster, compose::is_wanted, lookups::Confinement},
};

/// The wanted members' keys, or why they are not known.
type Keys = Result<Vec<Text>, Fault>;

pub fn live_objects(
    call: &Call,
    id: GroupId,
    memberships: &[Option<Membership>],
) -> Result<Objects, Fault> {
    let keys = match &memberships[id] {
        Some(membership) => stamped_keys(call, &call.input.groups[id], membership),
        None => selected_keys(call, id, memberships)?,
    };
    let mut keys = match keys {
        Ok(keys) => keys,
        Err(fault) => return Ok(Objects::Unknown(fault)),
    };
    call.budget.spend(20 * keys.len())?;
    keys.sort_by(|a, b| natural_order(a, b));
    let live = keys.iter().map(|key| match call.request.observed.get(key).map(Resource::body) {
        None => Err(waits(call, id, key, "does not exist yet")),
        // An object that is being deleted is not listed, since its successor will have another ID.
        Some(live) if live.is_being_deleted() => Err(waits(call, id, key, "is being deleted")),
        Some(live) => Ok(live.clone()),
    });
    Ok(live.collect::<Result<_, _>>().map_or_else(Objects::Unknown, Objects::List))
}

fn waits(call: &Call, id: GroupId, key: &str, state: &str) -> Fault {
    let place = format_args!("group {}", quote(&call.input.groups[id].name));
    Fault::new(place, format!("its member {} {state}", quote(key))).live_if(true)
}

fn stamped_keys(call: &Call, group: &Group, membership: &Membership) -> Keys {
    if let Some(fault) = membership.fault() {
        return Err(fault.clone());
    }
    let keys: Vec<Text> = membership.members().iter().map(|member| member.key.clone()).collect();
    let paths = || group.replicated().map(|it| it.members.paths()).unwrap_or_default();
    // The members that are held for a hidden object may yet belong in the list.
    let (confinement, wanted) =
        (Confinement::of(call, paths), keys.iter().collect::<BTreeSet<_>>());
    let hidden = call.request.observed.resources.iter().find_map(|(key, live)| {
        let is_leaving = || {
            live.body().label(names::GROUP).as_ref() == Some(&group.name) && !wanted.contains(key)
        };
        confinement.doubt(live.body()).filter(|_| is_leaving())
    });
    hidden.cloned().map_or(Ok(keys), Err)
}

/// Selects from a roster without bodies, so that the group has the members that the rules see.
fn selected_keys(
    call: &Call,
    id: GroupId,
    memberships: &[Option<Membership>],
) -> Result<Keys, Fault> {
    let input = call.input;
    let (mut patterns, mut is_part) = (Vec::new(), vec![false; input.groups.len()]);
    is_part[id] = true;
    // A group comes after those that it contains.
    for (at, group) in input.groups.iter().enumerate().rev() {
        let (Form::Members(selectors), true) = (&group.form, is_part[at]) else { continue };
        for selector in selectors {
            match selector {
                Selector::Pattern(pattern) => patterns.push(pattern),
                Selector::Group(inner) => is_part[*inner] = true,
                Selector::Lookup(_) => {}
            }
        }
    }
    let entries = input.resources.len() + input.groups.len();
    call.budget.spend(entries * (1 + patterns.len()))?;

    let may_match = |shape: KeyShape| patterns.iter().any(|pattern| shape.may_match(pattern));
    let mut withheld = call.handover.withheld.iter();
    if let Some(key) = withheld.find(|key| KeyShape::of_stand_in(key).is_some_and(may_match)) {
        return Ok(Err(waits(
            call,
            id,
            key,
            "stands for members that an earlier step does not know yet",
        )));
    }

    let mut wanted = Vec::new();
    let mut add = |key: Text, place, group| {
        let origin = Some(Box::new(Origin { place, group, ..Origin::default() }));
        wanted.push(Composed { origin, ..Composed::new(key, Some(Resource::default())) });
    };
    for entry in &input.resources {
        let mut matches = patterns.iter().map(|pattern| pattern.matches(&entry.name, call.budget));
        if matches.find(|it| *it != Ok(false)).transpose()?.is_none() {
            continue;
        }
        match is_wanted(call, entry) {
            Ok(true) => add(entry.name.clone(), &*entry.place, None),
            Ok(false) => {}
            Err(fault) => return Ok(Err(fault)),
        }
    }
    for ((other, group), membership) in GroupId::each(&input.groups).zip(memberships) {
        if let (Some(replicated), Some(membership)) = (group.replicated(), membership)
            && (is_part[other] || may_match(replicated.members.shape()))
        {
            match stamped_keys(call, group, membership) {
                Ok(keys) => keys.into_iter().for_each(|key| add(key, &group.place, Some(other))),
                Err(fault) => return Ok(Err(fault)),
            }
        }
    }
    let request = call.request;
    call.budget.spend(
        20 * (wanted.len() + request.desired.resources.len() + request.observed.resources.len()),
    )?;
    let roster = Roster::new(call, wanted)?;
    let members =
        roster.groups[id].iter().map(|member| &roster[*member]).filter(|it| it.is_wanted());
    // An earlier step that can't tell which members it wants holds all that may be one.
    let key = |member: &Composed| {
        if member.defers() && member.live.is_some() {
            return Err(waits(call, id, &member.key, "is held by an earlier step"));
        }
        Ok(member.key.clone())
    };
    Ok(members.map(key).collect())
}
