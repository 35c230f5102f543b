//! Crossplane's webhook and controller for Usages.

use rollout_wire::Text;

use super::{
    Cluster,
    object::{ApplyError, Identity, Object},
    reconcile::CROSSPLANE,
};

#[cfg(feature = "mishaps")]
#[allow(clippy::unwrap_used, clippy::missing_panics_doc, reason = "only tests use it")]
mod controller;

pub const FINALIZER: &str = "usage.apiextensions.crossplane.io";
const IN_USE: &str = "crossplane.io/in-use";
const DELETION_ATTEMPT: &str = "usage.crossplane.io/deletion-attempt-with-policy";

impl Object {
    pub(super) fn is_usage(&self) -> bool {
        let kind = &self.identity.kind;
        matches!(&*kind.group, "protection.crossplane.io" | "apiextensions.crossplane.io")
            && matches!(&*kind.kind, "Usage" | "ClusterUsage")
    }

    /// What a Usage's `of` or `by` names.
    fn end(&self, field: &str) -> Option<Identity> {
        let end = self.is_usage().then(|| self.live.map(&["spec", field]))??;
        let namespace: Option<Text> = end.text(&["resourceRef", "namespace"]);
        Some(Identity {
            kind: end.group_kind(),
            namespace: namespace.unwrap_or_else(|| self.identity.namespace.clone()),
            name: end.text(&["resourceRef", "name"])?,
        })
    }
}

impl Cluster {
    /// Terminating ones count.
    fn usages_of(&self, used: &Identity) -> usize {
        self.all().filter(|usage| usage.end("of").as_ref() == Some(used)).count()
    }

    /// The webhook sees only labelled objects. It notes a refusal on the object, for good.
    pub(super) fn admit_deletion(&mut self, identity: &Identity) -> Result<bool, ApplyError> {
        if !self.has_admission || self.usages_of(identity) == 0 {
            return Ok(true);
        }
        let Some(used) = self.find(identity).filter(|used| used.live.label(IN_USE).is_some())
        else {
            return Ok(true);
        };
        used.update(CROSSPLANE, |live| {
            live.set(&["metadata", "annotations", DELETION_ATTEMPT], "Background")
        })?;
        Ok(false)
    }
}
