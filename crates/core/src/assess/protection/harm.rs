//! The ways in which sending what is wanted loses a live object, or its external resource.

use std::iter::successors;

use rollout_wire::{Document, Text, short_hash};

use crate::{
    kube::{guard::DIGITS, names, recognize::wrapped_manifest},
    render::{Body, Composed},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Deletion,
    /// It, or its external resource, would be deleted and created again.
    Replacement,
    /// Its key, its external name or its manifest would stand for something else.
    Abandonment,
}

/// `last` is the [`identity`] that this step wanted before, if the label tells.
pub fn of(resource: &Composed, last: Option<&String>) -> Option<Harm> {
    let live = resource.live?;
    if !resource.stays() {
        return Some(Harm::Deletion);
    }
    if resource.destroys_live {
        return Some(Harm::Replacement);
    }
    let wanted = resource.wanted_body().filter(|_| matches!(resource.body, Body::Whole))?;
    // While the step wants what it did, any difference is a later step's or the provider's.
    let is_edited = || last != Some(&identity(wanted));
    let is_abandoned =
        resource.changes_kind() || is_edited() && stands_for_another(wanted, live, last.is_some());
    is_abandoned.then_some(Harm::Abandonment)
}

/// Without `is_edited`, a part that is left out may always have been, and filled in by others.
fn stands_for_another(wanted: &Document, live: &Document, is_edited: bool) -> bool {
    // A provider that has named nothing yet has made nothing, unless it has a manifest.
    if parts(live).iter().all(Text::is_empty) {
        return false;
    }
    // Where a name is left out, providers go by the object's own.
    let or_default = |part: Text| if part.is_empty() { live.meta("name") } else { part };
    let pairs = parts(wanted).into_iter().zip(parts(live));
    let mut told = pairs.filter(|(wanted, _)| is_edited || !wanted.is_empty());
    told.any(|(wanted, found)| or_default(wanted) != or_default(found))
}

/// A hash of all that tells which external resource, or which object in a cluster, a body stands for.
pub fn identity(body: &Document) -> String {
    short_hash(&parts(body).iter().map(|part| &**part).collect::<Vec<_>>(), DIGITS)
}

/// Each is empty where it is left out. Crossplane renames nothing, but provider-kubernetes does.
fn parts(body: &Document) -> Vec<Text> {
    let external_name =
        |object: &Document| object.annotation(names::EXTERNAL_NAME).unwrap_or_default();
    let mut parts = vec![external_name(body)];
    for manifest in successors(wrapped_manifest(body), wrapped_manifest) {
        let kind = manifest.group_kind().to_string().into();
        parts.extend([
            kind,
            manifest.meta("namespace"),
            manifest.meta("name"),
            external_name(&manifest),
        ]);
    }
    parts
}
