//! Whether deleting an object destroys something that its spec can't bring back.

use std::{borrow::Cow, iter::successors};

use rollout_wire::{Document, GroupKind, Text};

use super::{
    policy::{self, NAMESPACED},
    recognize::{machinery, wrapped_manifest},
};
use crate::common::sorted_lines::skip_while_less;

/// `tools/propose_data_kinds.py` proposes new rows.
const TABLE: &str = include_str!("data-kinds.tsv");
/// The table's name for the empty group, which would sort before the comments.
const CORE: &str = "core";

/// The kind that holds the data: the object's own, or that of an Object's manifest. A namespaced
/// managed resource gives its cluster-scoped twin, since both stand for the same external kind.
pub fn held_by(object: &Document) -> Option<GroupKind> {
    let manifest = successors(wrapped_manifest(object), wrapped_manifest).last();
    let innermost = manifest.as_ref().unwrap_or(object);
    let (group, kind) = innermost.group_and_kind();
    let retention = ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"];
    if (group, kind) == ("apps", "StatefulSet") && innermost.str(&retention) == "Delete" {
        return Some(innermost.group_kind());
    }
    let group = match group {
        "" => Cow::Borrowed(CORE),
        _ if group.contains(NAMESPACED) => Cow::Owned(group.replacen(NAMESPACED, ".", 1)),
        _ => Cow::Borrowed(group),
    };
    let compare = |row: &str| row.split_once('\t').unwrap_or((row, "")).cmp(&(&group, kind));
    let row = skip_while_less(TABLE, compare).lines().next()?;
    let (group, kind) = row.split_once('\t').filter(|_| compare(row).is_eq())?;
    let group = if group == CORE { "" } else { group };
    Some(GroupKind { group: Text::from_static(group), kind: Text::from_static(kind) })
}

/// Whether the object holds data, or is an XR that has composed something of such a kind.
pub fn holds_data(object: &Document) -> bool {
    let mut composed = machinery(object).list(&["resourceRefs"]).maps();
    held_by(object).is_some() || composed.any(|reference| held_by(&reference).is_some())
}

/// Whether deleting this managed resource keeps its external resource. For an Object, the policy of
/// a managed resource in its manifest counts too.
pub fn outlives_deletion(object: &Document) -> bool {
    with_manifests(object).any(|it| policy::is_managed(&it) && policy::keeps_external(&it))
}

/// The object, and then the manifest of each provider-kubernetes Object, from the outside in.
fn with_manifests(object: &Document) -> impl Iterator<Item = Document> {
    successors(Some(object.clone()), wrapped_manifest)
}

#[cfg(test)]
mod tests;
