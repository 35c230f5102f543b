//! What is known of one resource, without its documents.

use crate::{
    call::Call,
    fault::Fault,
    kube::{health::Verdict, managed_fields::has_record, names},
    render::{Body, Composed, Roster},
    wire::Text,
};

#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Facts {
    pub key: Text,
    pub want: Want,
    pub is_live: bool,
    pub readiness: Verdict,
    /// What comes after it may be created, as far as its own health goes.
    pub is_available: bool,
    /// Its controller reports `Synced=False`. Known only where it is not available.
    pub is_unsynced: bool,
    /// `preventRemoval` covers it, and sending what is wanted would lose the live object.
    pub is_endangered: bool,
    /// It has a `managedFields` entry to be held by. Known only where it may have to be held.
    pub is_holdable: bool,
}

/// What the pipeline wants of a resource.
pub enum Want {
    Nothing,
    /// A body that is fit to be sent.
    Body,
    Failed(Box<Fault>),
    Unfetched,
    /// Only that it stays until its replacement is ready.
    Replacement,
}

impl Facts {
    pub fn is_wanted(&self) -> bool {
        !matches!(self.want, Want::Nothing)
    }

    pub fn is_ready(&self) -> bool {
        self.is_wanted() && self.readiness.is_ok()
    }
}

pub fn gather(call: &Call, roster: &Roster, verdicts: Vec<Verdict>) -> Result<Vec<Facts>, Fault> {
    let of = |(resource, verdict)| of_resource(call, resource, verdict);
    let mut facts: Vec<Facts> = roster.resources.iter().zip(verdicts).map(of).collect();
    for id in roster.select(&call.input.prevent_removal, call.budget)? {
        facts[id].is_endangered = would_be_lost(&roster[id]);
    }
    Ok(facts)
}

fn of_resource(call: &Call, resource: &Composed, readiness: Verdict) -> Facts {
    let want = match &resource.body {
        _ if !resource.is_wanted() => Want::Nothing,
        Body::Whole => Want::Body,
        Body::Failed { fault, .. } => Want::Failed(fault.clone()),
        Body::Unfetched => Want::Unfetched,
        Body::Retiring(_) => Want::Replacement,
    };
    // function-sequencer goes by the ready mark alone.
    let is_lasting = || {
        resource.live.is_some_and(|live| !live.is_being_deleted())
            && !matches!(resource.body, Body::Failed { undecided: true, .. })
    };
    let is_available =
        resource.is_wanted() && readiness.is_ok() && (!call.is_native() || is_lasting());
    let synced = resource.live.filter(|_| !is_available && resource.is_wanted());
    let synced = synced.and_then(|live| live.condition("Synced"));
    Facts {
        key: resource.key.clone(),
        is_live: resource.live.is_some(),
        readiness,
        is_available,
        is_unsynced: synced.is_some_and(|synced| synced.is_false()),
        is_endangered: false,
        is_holdable: !matches!(want, Want::Failed(_))
            || resource.live.is_none_or(|live| has_record(live, &call.xr)),
        want,
    }
}

fn would_be_lost(resource: &Composed) -> bool {
    let is_destroyed = resource.rollout_kind().is_some_and(|entry| entry.destroys_live);
    (!resource.stays() || is_destroyed)
        && resource.live.is_some_and(|live| {
            live.annotation(names::ALLOW_DELETION).is_none_or(|allowed| allowed != "true")
        })
}
