//! `metadata.resourceVersion`. Only the ledger is given one, since no other body is sent with it.

use rollout_core::kube::names;
use rollout_wire::{Document, Malformed, WriteError};

use super::object::Object;

/// The key of the object in which the function records its rollouts.
pub const LEDGER_KEY: &str = "rollout.fn.crossplane.io/ledger";
const VERSION: [&str; 2] = ["metadata", "resourceVersion"];
/// Keeps an object's versions above those of an earlier one with its name.
const VERSIONS_PER_OBJECT: usize = 1_000_000;

impl Object {
    /// `creations` counts the cluster's objects so far, with this one.
    pub(super) fn start_versions(&mut self, creations: usize) -> Result<(), WriteError> {
        if is_ledger(&self.live) {
            self.live.set(&VERSION, (creations * VERSIONS_PER_OBJECT).to_string())?;
            self.live.seal();
        }
        Ok(())
    }

    /// Whether the body was made from another version of this object.
    pub(super) fn is_newer_than(&self, body: &Document) -> bool {
        body.text(&VERSION).is_some_and(|sent| self.live.text(&VERSION) != Some(sent))
    }
}

pub fn raise_version(live: &mut Document) -> Result<(), WriteError> {
    match live.text(&VERSION).and_then(|version| version.parse::<usize>().ok()) {
        Some(version) if is_ledger(live) => live.set(&VERSION, (version + 1).to_string()),
        _ => Ok(()),
    }
}

/// A body's version is a precondition, and not one of its fields.
pub fn without_version(body: &Document) -> Result<Document, Malformed> {
    let mut body = body.clone();
    if body.at(&VERSION).is_some() {
        body.remove(&VERSION)?;
    }
    Ok(body)
}

fn is_ledger(live: &Document) -> bool {
    live.annotation(names::RESOURCE_KEY).is_some_and(|key| key == LEDGER_KEY)
}
