//! Keeps each `metadata.name` to one key. Two keys with one name would be one object, and removing
//! either would delete it.

use std::collections::BTreeMap;

use super::{Body, Composed, Roster};
use crate::{
    call::Call,
    common::id::ResourceId,
    fault::{Fault, quote},
    kube::query::is_subdomain,
    wire::{Document, GroupKind, Text},
};

type Identity = (Text, Text, GroupKind);

pub fn check(call: &Call, roster: &mut Roster) -> Result<(), Fault> {
    let mut owners: BTreeMap<Identity, ResourceId> = BTreeMap::new();
    let mut holders = None;
    for id in (0..roster.resources.len()).map(ResourceId) {
        let resource = &roster[id];
        let Some(identity) = wanted_identity(call, resource) else { continue };
        let unfit = resource.live.is_none().then(|| {
            why_unfit(
                resource,
                &identity,
                holders.get_or_insert_with(|| self::holders(call, roster)),
            )
        });
        if let Some(why) = unfit.flatten() {
            let fault = resource.fault(why).live_if(true);
            roster.resources[id].fail(fault, false, call.budget)?;
        } else if let Some(other) = owners.insert(identity, id) {
            refuse_pair(call, roster, [other, id])?;
        }
    }
    Ok(())
}

/// Of a resource that this step composes.
fn wanted_identity(call: &Call, resource: &Composed) -> Option<Identity> {
    let is_own =
        resource.origin.is_some() && !resource.defers() && matches!(resource.body, Body::Whole);
    identity(call, resource.wanted_body().filter(|_| is_own)?)
}

fn identity(call: &Call, object: &Document) -> Option<Identity> {
    let name = Some(object.meta("name"))
        .filter(|it| !it.is_empty() && !call.evaluator.is_placeholder(it))?;
    // A namespaced XR gives its namespace to all that it composes.
    let namespace = Some(call.xr.meta("namespace")).filter(|it| !it.is_empty());
    Some((name, namespace.unwrap_or_else(|| object.meta("namespace")), object.group_kind()))
}

/// The key of each live object that stays for now, and whether it is wanted. One that asks for the
/// name that it has is left to [`refuse_pair`].
fn holders(call: &Call, roster: &Roster) -> BTreeMap<Identity, (Text, bool)> {
    let holder = |resource: &Composed| {
        let held = identity(call, resource.live?)?;
        (wanted_identity(call, resource).as_ref() != Some(&held))
            .then(|| (held, (resource.key.clone(), resource.is_wanted())))
    };
    // Without `orderRemovals`, what is not wanted goes before anything is applied.
    let staying = roster.resources.iter().filter(|it| call.input.order_removals || it.is_wanted());
    staying.filter_map(holder).collect()
}

/// Why a new resource can't be sent with its name.
fn why_unfit(
    resource: &Composed,
    identity: &Identity,
    holders: &BTreeMap<Identity, (Text, bool)>,
) -> Option<String> {
    if let Some((holder, is_wanted)) = holders.get(identity) {
        let holder = quote(holder);
        return Some(if *is_wanted {
            format!(
                "{holder} has its metadata.name, and Crossplane renames nothing; give the new one \
                 another name"
            )
        } else {
            format!(
                "{holder} is leaving, and still has its metadata.name; to keep the object, keep its \
                 key, and to replace it, give the new one another name"
            )
        });
    }
    // Crossplane would fail the whole reconcile, and no edit might cure that.
    let (name, _, kind) = identity;
    let name = if kind.group == "rbac.authorization.k8s.io" {
        name.replace(':', "").into()
    } else {
        name.clone()
    };
    (resource.reads_live_state() && !is_subdomain(&name)).then(|| {
        "its metadata.name must have only lower-case letters, digits, - and ., with a letter or digit at each end"
            .to_owned()
    })
}

fn refuse_pair(call: &Call, roster: &mut Roster, pair: [ResourceId; 2]) -> Result<(), Fault> {
    let [first, second] = pair.map(|id| &roster[id]);
    let origin = second.origin.as_deref();
    let has_items =
        origin.and_then(|it| it.group).is_some_and(|id| call.input.groups[id].for_each().is_some());
    let message = format!(
        "{} and {} have the same metadata.name; leave it out, or put {} in it",
        quote(&first.key),
        quote(&second.key),
        if has_items { "${key}" } else { "${index}" }
    );
    let fault = Fault::new(origin.map_or("", |it| it.place), message)
        .live_if(first.reads_live_state() || second.reads_live_state());
    // The one that has the object goes on.
    let owner = pair.into_iter().find(|id| roster[*id].live.is_some());
    let owner = owner.filter(|_| first.live.is_none() || second.live.is_none());
    let mut others = pair.into_iter().filter(|id| Some(*id) != owner);
    others.try_for_each(|id| roster.resources[id].refuse(fault.clone(), call.budget))
}
