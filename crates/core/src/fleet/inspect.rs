//! Looks at the composed resources of the XRs that a change has moved. An XR stays Ready and Synced
//! when a provider refuses a change to one of them.

use std::collections::BTreeMap;

use rollout_base::{fault::Fault, limits::FLEET_LOOKUPS};
use rollout_wire::{Document, Text};

use super::tenant::Tenant;
use crate::{
    call::Call,
    kube::{
        ledger::{Entry, Rotation},
        names,
        query::{Purpose, Query},
        sight::{Sight, references},
    },
};

pub struct Inspection {
    pub sights: BTreeMap<Text, Sight>,
    pub rotation: Option<Rotation>,
    /// Every settled XR has been looked at since this time.
    pub seen_since: i64,
}

/// `moved` is sorted by key. `None` until Crossplane has answered.
pub fn run(call: &mut Call, moved: &[(&Tenant, Entry)]) -> Result<Option<Inspection>, Fault> {
    let those = |holds: fn(&Entry) -> bool| {
        moved.iter().filter(move |(it, entry)| holds(entry) && is_fit(it)).map(|it| it.0)
    };
    let flying = those(|it| it.since.is_some() && it.failure.is_none());
    let (mut chosen, _) = within_limit(flying.chain(those(|it| it.failure.is_some())));

    let last = call.memory.ledger.rotation.clone();
    let resumed = last.as_ref().filter(|it| !it.next.is_empty());
    let (settled, next) = within_limit(
        those(|it| it.since.is_none()).filter(|it| resumed.is_none_or(|from| it.key >= from.next)),
    );
    chosen.extend(settled);
    let started = resumed.map_or(call.now, |it| it.started);
    let seen_since =
        if next.is_none() { started } else { last.as_ref().map_or(0, |it| it.seen_since) };
    let rotation = (next.is_some() || resumed.is_some()).then(|| Rotation {
        next: next.unwrap_or_default(),
        started,
        seen_since,
    });

    let mut sights = Vec::with_capacity(chosen.len());
    for tenant in chosen {
        sights.push(look_at(call, tenant)?.map(|sight| (tenant.key.clone(), sight)));
    }
    Ok(sights.into_iter().collect::<Option<_>>().map(|sights| Inspection {
        sights,
        rotation,
        seen_since,
    }))
}

/// A look-up of a kind that doesn't exist fails the Operation. Crossplane has applied every kind that
/// such an XR refers to.
fn is_fit(tenant: &Tenant) -> bool {
    tenant.is_reconciled() && tenant.xr.object.condition_is_true("Synced")
}

/// As many as the limit allows and at least one, and the key of the next.
fn within_limit<'t>(
    tenants: impl Iterator<Item = &'t Tenant<'t>>,
) -> (Vec<&'t Tenant<'t>>, Option<Text>) {
    let (mut taken, mut lookups) = (Vec::new(), 0);
    for tenant in tenants {
        lookups += references(tenant.xr.object).len().max(1);
        if lookups > FLEET_LOOKUPS && !taken.is_empty() {
            return (taken, Some(tenant.key.clone()));
        }
        taken.push(tenant);
    }
    (taken, None)
}

fn look_at(call: &mut Call, tenant: &Tenant) -> Result<Option<Sight>, Fault> {
    let (xr, mut cost) = (tenant.xr.object, 0);
    // The resources of a nested XR have the label of the outermost one.
    let label = xr.label(names::COMPOSITE).unwrap_or_else(|| xr.meta("name"));
    let sight = Sight::of(xr, &mut |(api_version, kind)| {
        let label = (names::COMPOSITE.to_owned(), label.to_string());
        let answer = call.require(Query::labelled(Purpose::Fleet, xr, (api_version, kind), label));
        cost += 500 + 100 * answer.map_or(0, <[Document]>::len);
        answer
    });
    call.budget.spend(cost)?;
    Ok(sight)
}
