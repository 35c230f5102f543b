//! The only code that turns a decision into "send", "hold" or "leave out".
//!
//! Crossplane has no "leave it alone": a live resource that is left out is deleted, and a field
//! that is left out is removed. So a live resource that waits is held: sent as it is.

use super::Outcome;
use crate::{
    call::Call,
    decide::{Change, Decision, Reason},
    fault::{Fault, quote},
    kube::managed_fields::{last_applied, whole_copy},
    render::Composed,
    wire::{Document, Resource, Text, proto::Ready},
};

/// The resources of the response, sorted by key.
pub fn resources(call: &mut Call, outcome: Outcome) -> Result<Vec<(Text, Resource)>, Fault> {
    let Outcome { roster, assessment, decisions, .. } = outcome;
    let mut sent = assessment.usages;
    let has_usages = !sent.is_empty();
    sent.reserve(roster.resources.len());
    let decided = roster.resources.into_iter().zip(assessment.resources).zip(decisions.resources);
    for ((resource, facts), decision) in decided {
        // It goes by the live object, so that no decision but a removal can leave one out.
        let held = match (decision, resource.live) {
            (Decision::Go(Change::Remove), _) | (Decision::Wait(..), None) => continue,
            (Decision::InSync | Decision::Go(Change::Create | Change::Update), _) => None,
            (Decision::Wait(_, reason), Some(live)) => Some(hold(call, &resource, live, reason)?),
        };
        let mut wanted = resource.wanted.unwrap_or_default();
        wanted.body = held.or(wanted.body);
        if facts.is_ready() {
            wanted.set_ready(Ready::True);
        }
        wanted.seal();
        sent.push((resource.key, wanted));
    }
    if has_usages {
        // An earlier step may have made one of the same Usages. Ours comes first, and stays.
        sent.sort_by(|a, b| a.0.cmp(&b.0));
        sent.dedup_by(|later, earlier| later.0 == earlier.0);
    }
    Ok(sent)
}

fn hold(
    call: &mut Call,
    resource: &Composed,
    live: &Document,
    reason: Reason,
) -> Result<Document, Fault> {
    let body = last_applied(live, &call.xr)
        .map_err(|error| resource.fault(format!("its managedFields are {error}")))?;
    if body.is_none() && reason == Reason::Replacement {
        call.warnings.insert(format!(
            "{} has no managedFields entry of Crossplane's, so it is kept with all of its live fields \
             until its successor is ready",
            quote(&resource.key)
        ));
    }
    body.map_or_else(|| whole_copy(live).map_err(|error| resource.fault(error)), Ok)
}
