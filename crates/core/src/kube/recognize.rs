//! Tells what an object is, and whose, by the object alone.

use rollout_wire::{Document, GroupKind, Text};

use super::request;

/// The digits of the hash that ends a native RolloutKind's key.
pub const ROLLOUT_KIND_KEY_DIGITS: usize = 8;

/// The API group of Usages since Crossplane 2.
pub const USAGE_GROUP: &str = "protection.crossplane.io";

/// A name, a namespace and a kind. Bodies with one address are one object.
pub type Address = (Text, Text, GroupKind);

/// Where Crossplane applies the object. A namespaced XR gives its namespace to all that it composes.
pub fn address(object: &Document, xr: &Document) -> Address {
    let namespace = Some(xr.meta("namespace")).filter(|it| !it.is_empty());
    (
        object.meta("name"),
        namespace.unwrap_or_else(|| object.meta("namespace")),
        object.group_kind(),
    )
}

/// Whether it is one of Crossplane's kinds of Usage.
pub fn is_usage_kind(kind: &GroupKind) -> bool {
    kind.is(USAGE_GROUP, "Usage")
        || kind.is(USAGE_GROUP, "ClusterUsage")
        || kind.is("apiextensions.crossplane.io", "Usage")
}

pub fn is_usage(object: &Document) -> bool {
    // The first test spares most objects the second, which allocates.
    object.str(&["kind"]).ends_with("Usage") && is_usage_kind(&object.group_kind())
}

/// Whether the object is a Usage as this function, or function-sequencer, composes it.
pub fn is_generated_usage(body: &Document) -> bool {
    is_usage(body)
        && body.str(&["metadata", "name"]).ends_with("-dependency")
        && body.str(&["spec", "reason"]) == "dependency"
}

/// The name of the entry that a native RolloutKind, or a Request, comes from.
pub fn native_rollout_kind<'k>(key: &'k str, body: &Document) -> Option<&'k str> {
    let (entry, hash) = key.rsplit_once('-')?;
    let is_hash =
        hash.len() == ROLLOUT_KIND_KEY_DIGITS && hash.bytes().all(|b| b.is_ascii_hexdigit());
    let has_unit_kind = || {
        body.at(&["spec", "forProvider", "unitKind"]).is_some() || request::payload(body).is_some()
    };
    (is_hash && has_unit_kind()).then_some(entry)
}

/// Crossplane deletes no other object, even if the XR refers to it.
pub fn is_owned_by(object: &Document, xr: &Document) -> bool {
    let mut owners = object.list(&["metadata", "ownerReferences"]).maps();
    owners.any(|owner| owner.text(&["uid"]).unwrap_or_default() == xr.meta("uid"))
}

/// Whether deleting the object may delete a CRD.
pub fn defines_kinds(object: &Document) -> bool {
    let kind = object.group_kind();
    kind.is("apiextensions.k8s.io", "CustomResourceDefinition")
        || kind.is("apiextensions.crossplane.io", "CompositeResourceDefinition")
        || kind.is("pkg.crossplane.io", "Provider")
        || kind.is("pkg.crossplane.io", "Configuration")
}

/// Whether Crossplane has chosen a Composition for it.
pub fn is_composite(object: &Document) -> bool {
    machinery(object).get("compositionRef").is_some()
}

/// The map that holds Crossplane's own fields of an XR. A legacy one has them directly under `spec`.
pub fn machinery(xr: &Document) -> Document {
    let spec = xr.map(&["spec"]).unwrap_or_default();
    spec.map(&["crossplane"]).unwrap_or(spec)
}

/// Whether the body tells its controller to do nothing.
pub fn is_paused(body: &Document) -> bool {
    let policies = body.at(&["spec", "managementPolicies"]);
    body.annotation(super::names::PAUSED).is_some_and(|it| it == "true")
        || matches!(policies, Some(rollout_wire::Value::List(policies)) if policies.len() == 0)
}

/// Whether it is provider-kubernetes's Object.
pub fn is_wrapper(object: &Document) -> bool {
    matches!(
        object.group_and_kind(),
        ("kubernetes.crossplane.io" | "kubernetes.m.crossplane.io", "Object")
    )
}

/// What an Object of provider-kubernetes is to apply.
pub fn wrapped_manifest(object: &Document) -> Option<Document> {
    is_wrapper(object).then(|| object.map(&["spec", "forProvider", "manifest"])).flatten()
}

/// Whether it has the annotation, with the value "true".
pub fn says(object: &Document, annotation: &str) -> bool {
    object.annotation(annotation).is_some_and(|value| value == "true")
}
