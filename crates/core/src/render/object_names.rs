//! Refuses a `metadata.name` that two bodies have, or that no object can. Two keys with one name
//! would be one object, and removing either would delete it.

use std::collections::BTreeMap;

use rollout_base::fault::{Fault, quote};
use rollout_wire::Document;

use super::{Body, Composed, Roster};
use crate::{
    call::Call,
    common::id::ResourceId,
    kube::{
        query::is_subdomain,
        recognize::{Address, address},
    },
};

pub fn check(call: &Call, roster: &mut Roster) -> Result<(), Fault> {
    let mut owners: BTreeMap<Address, ResourceId> = BTreeMap::new();
    for id in (0..roster.resources.len()).map(ResourceId) {
        let resource = &roster[id];
        let Some(address) = wanted_address(call, resource) else { continue };
        if resource.live.is_none() && resource.reads_live_state() && !is_valid(&address) {
            let message = "its metadata.name must have only lower-case letters, digits, - and ., with a \
                           letter or digit at each end";
            let fault = resource.fault(message).live_if(true);
            roster.resources[id].fail(fault, false, call.budget)?;
        } else if let Some(other) = owners.insert(address, id) {
            refuse_pair(call, roster, [other, id])?;
        }
    }
    Ok(())
}

/// Of a resource that this step composes.
fn wanted_address(call: &Call, resource: &Composed) -> Option<Address> {
    let is_own =
        resource.origin.is_some() && !resource.defers() && matches!(resource.body, Body::Whole);
    known_address(call, resource.wanted_body().filter(|_| is_own)?)
}

/// `None` if the name is yet to be generated or reported.
pub fn known_address(call: &Call, object: &Document) -> Option<Address> {
    let name = object.str(&["metadata", "name"]);
    (!name.is_empty() && !call.evaluator.is_placeholder(name)).then(|| address(object, &call.xr))
}

/// Crossplane would fail the whole reconcile for any other name, and no edit might cure that.
fn is_valid((name, _, kind): &Address) -> bool {
    match &*kind.group {
        "rbac.authorization.k8s.io" => is_subdomain(&name.replace(':', "")),
        _ => is_subdomain(name),
    }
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
