//! Crossplane, the API server under it and its providers, for `plan` and the tests.
//!
//! Nothing happens by itself: each call is one move by one of them. The XR's `resourceRefs` are the
//! keys of [`Cluster`], and are not written into its spec. Nobody owns the fields of a status.

mod apply;
mod composite;
mod defaults;
mod interruption;
mod metadata;
mod namesakes;
mod naming;
mod object;
#[cfg(feature = "mishaps")]
#[allow(clippy::unwrap_used, clippy::missing_panics_doc, reason = "only tests use it")]
mod outsiders;
#[cfg(feature = "mishaps")]
#[allow(clippy::unwrap_used, clippy::missing_panics_doc, reason = "only tests use it")]
mod providers;
mod reconcile;
#[cfg(test)]
#[cfg(feature = "mishaps")]
mod recorded;
mod requirements;
mod settle;
mod shortcuts;
mod store;
#[cfg(test)]
mod tests;
mod usages;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::{Document, Request, Response, Text};

use self::object::Object;
pub use self::{
    defaults::AdmissionDefault,
    interruption::Interruption,
    naming::{is_valid_name, xr_uid},
    object::ApplyError,
    reconcile::Reconciled,
    requirements::{Release, UNSTABLE},
    versions::LEDGER_KEY,
};
#[cfg(feature = "mishaps")]
pub use self::{outsiders::RESOLVER, providers::Act};

/// One step of a pipeline. It supplies its own input.
pub type Step<'a> = Box<dyn FnMut(&Request) -> Response + 'a>;

/// 2026-01-01T00:00:00Z.
const START_OF_TIME: i64 = 1_767_225_600;

#[derive(Clone)]
pub struct Cluster {
    pub xr: Document,
    /// What a step can require, besides the composed objects.
    pub others: Vec<Document>,
    /// By `apiVersion` and `kind`.
    pub schemas: BTreeMap<(String, String), Document>,
    pub context: Option<Document>,
    pub release: Release,
    /// In Unix seconds. It moves only when it is set.
    pub now: i64,
    /// The keys for which the API server refuses a creation or a new spec as invalid.
    pub refusing: BTreeSet<Text>,
    pub defaults: Vec<AdmissionDefault>,
    /// The keys whose objects never finish terminating.
    pub undeletable: BTreeSet<Text>,
    /// Makes the next reconcile that gets to its applies stop halfway through them.
    pub interruption: Option<Interruption>,
    /// The objects that the XR refers to, by key.
    objects: BTreeMap<Text, Object>,
    /// Those that it no longer refers to: collected and still terminating, or abandoned.
    unreferenced: Vec<Object>,
    /// What Crossplane's cache shows in place of the live object.
    stale: BTreeMap<Text, Document>,
    /// The deletes that the Usage controller is about to repeat.
    #[cfg(feature = "mishaps")]
    replays: Vec<object::Identity>,
    /// The fields of the XR's status that the pipeline wrote last.
    pub status_fields: Vec<Text>,
    /// Whether a write may be refused: a delete by a Usage, or an apply by a schema or a version.
    pub has_admission: bool,
    creations: usize,
    reconciles: usize,
}

impl Cluster {
    pub fn new(xr: Document) -> Self {
        Self {
            xr,
            others: Vec::new(),
            schemas: BTreeMap::new(),
            context: None,
            release: Release::Latest,
            now: START_OF_TIME,
            refusing: BTreeSet::new(),
            defaults: Vec::new(),
            undeletable: BTreeSet::new(),
            interruption: None,
            objects: BTreeMap::new(),
            unreferenced: Vec::new(),
            stale: BTreeMap::new(),
            #[cfg(feature = "mishaps")]
            replays: Vec::new(),
            status_fields: Vec::new(),
            has_admission: false,
            creations: 0,
            reconciles: 0,
        }
    }
}
