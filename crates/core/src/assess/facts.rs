//! What is known of one resource, without its documents.

use rollout_base::fault::Fault;
use rollout_wire::{Text, proto::Ready};

use super::{Orphaning, Replacement, Standing, Tracked};
use crate::{
    call::Call,
    common::id::ResourceId,
    kube::{health::Verdict, names, recognize::says, record::Progress},
    render::{Body, Composed, Roster},
};

#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Facts {
    pub key: Text,
    pub want: Want,
    pub is_live: bool,
    pub readiness: Verdict,
    /// What comes after it may be created, as far as its own health goes.
    pub is_available: bool,
    /// It will not recover by itself. Known only where it holds others up.
    pub is_unsynced: bool,
    /// Its controller, or that of the object that it wraps, reports a failure.
    pub reports_failure: bool,
    /// It is held only because its group's keys are unknown. It blocks no successor, since those
    /// keys may be computed from one.
    pub is_guessed: bool,
    /// An earlier step paces it, and holds what follows for a soak or an approval.
    pub is_gated_earlier: bool,
    /// Only where it has a revision.
    pub tracked: Option<Box<Tracked>>,
    pub replacement: Option<Box<Replacement>>,
    pub is_replaceable: bool,
    /// It is a Job that runs again when its template changes.
    pub is_rerun: bool,
    pub orphaning: Option<Orphaning>,
    /// It is not wanted, a hold can still save it, and nobody has told it to go.
    pub is_bystander: bool,
    /// The live resource that has the name which this new one asks for.
    pub namesake: Option<ResourceId>,
}

/// What the pipeline wants of a resource.
pub enum Want {
    Nothing,
    /// Nothing, but deleting it now would be refused, or would do harm.
    NothingYet(Obstacle),
    /// A body that is fit to be sent.
    Body,
    Failed(Box<Fault>),
    Unfetched,
    /// Only that it stays until its replacement is ready.
    Replacement,
    /// Whatever an earlier step of ours, which withholds or holds it, will send.
    WaitsInEarlierStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// Usages of it still exist.
    Usages,
    /// It is to be replaced, and a Usage of it exists that isn't ours to remove.
    ForeignUsage,
    /// It is a Usage that would replay an old attempt to delete what it protects.
    Replay,
    /// A restore has left it without an owner, so Crossplane would abandon it. A hold restores it.
    Unadopted,
    /// Its spec has a value that the cloud has refused, and that must be taken back first.
    Unapplied,
    /// An earlier step of ours still sends it.
    EarlierStep,
}

impl Facts {
    pub fn is_wanted(&self) -> bool {
        !matches!(self.want, Want::Nothing | Want::NothingYet(_))
    }

    /// What is tracked of it, if its updates are paced or ordered.
    pub fn in_turn(&self) -> Option<&Tracked> {
        self.tracked.as_deref().filter(|tracked| tracked.waits_its_turn)
    }

    /// Whether it has the body that it was created with, and has yet to be ready for the first time.
    pub fn is_being_created(&self) -> bool {
        self.tracked.as_ref().is_some_and(|it| {
            it.standing == Standing::Current
                && it.health.is_in_flight()
                && it.progress.is_some_and(Progress::is_of_creation)
        })
    }

    /// Empty if it has none.
    pub fn live_revision(&self) -> Text {
        self.tracked.as_ref().and_then(|it| it.live_revision.clone()).unwrap_or_default()
    }

    pub fn is_ready(&self) -> bool {
        self.is_wanted() && self.readiness.is_ok()
    }
}

pub fn gather(call: &Call, roster: &Roster, verdicts: Vec<Verdict>) -> Vec<Facts> {
    let of = |(resource, verdict)| of_resource(call, resource, verdict);
    roster.resources.iter().zip(verdicts).map(of).collect()
}

fn of_resource(call: &Call, resource: &Composed, readiness: Verdict) -> Facts {
    let want = match &resource.body {
        Body::KeptByEarlierStep(_) => Want::NothingYet(Obstacle::EarlierStep),
        _ if !resource.is_wanted() => Want::Nothing,
        Body::WaitsInEarlierStep => Want::WaitsInEarlierStep,
        Body::Whole => Want::Body,
        Body::Failed { fault, .. } => Want::Failed(fault.clone()),
        Body::Unfetched => Want::Unfetched,
        Body::Retiring(_) => Want::Replacement,
    };
    // function-sequencer goes by the ready mark alone. Our own verdict has checked for a deletion.
    let is_marked = resource.wanted.as_ref().is_some_and(|wanted| wanted.ready() == Ready::True);
    let is_lasting = || {
        resource.live.is_some_and(|live| !(is_marked && live.is_being_deleted()))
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
        reports_failure: call.is_native()
            && resource.reports().is_some_and(|it| !it.failures.is_empty()),
        is_guessed: resource.is_guessed(),
        is_gated_earlier: call.handover.gated.binary_search(&resource.key).is_ok(),
        tracked: None,
        replacement: None,
        is_replaceable: false,
        is_bystander: matches!(want, Want::Nothing | Want::NothingYet(_))
            && !resource.is_own_usage
            && resource
                .live
                .is_some_and(|it| !it.is_being_deleted() && !says(it, names::REMOVE_NOW)),
        is_rerun: false,
        orphaning: None,
        namesake: None,
        want,
    }
}
