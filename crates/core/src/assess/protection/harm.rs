//! The ways in which sending what is wanted loses a live object, or its external resource.

use rollout_wire::{Document, Text};

use crate::{
    kube::{names, recognize::wrapped_manifest},
    render::{Body, Composed},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Deletion,
    /// Its provider would delete the external resource, and create another.
    Replacement,
    /// Its key, its external name or its manifest would stand for something else.
    Abandonment,
}

/// With `was_named`, the external name is the pipeline's, so leaving it out would remove it.
pub fn of(resource: &Composed, was_named: bool) -> Option<Harm> {
    let live = resource.live?;
    if !resource.stays() {
        return Some(Harm::Deletion);
    }
    if resource.destroys_live {
        return Some(Harm::Replacement);
    }
    let wanted = resource.wanted_body().filter(|_| matches!(resource.body, Body::Whole))?;
    // Without an external name, a provider goes by the object's.
    let name = external_name(wanted).or_else(|| was_named.then(|| live.meta("name")));
    let is_renamed = name.zip(external_name(live)).is_some_and(|(wanted, live)| wanted != live);
    let wraps_another = || {
        let both = wrapped_manifest(wanted).zip(wrapped_manifest(live));
        both.is_some_and(|(wanted, live)| {
            let differs =
                |field| !wanted.meta(field).is_empty() && wanted.meta(field) != live.meta(field);
            wanted.group_and_kind() != live.group_and_kind()
                || differs("name")
                || differs("namespace")
        })
    };
    (resource.changes_kind() || is_renamed || wraps_another()).then_some(Harm::Abandonment)
}

pub fn external_name(object: &Document) -> Option<Text> {
    object.annotation(names::EXTERNAL_NAME).filter(|name| !name.is_empty())
}

/// What the key would stand for afterwards.
pub fn target(resource: &Composed) -> String {
    let Some(wanted) = resource.wanted_body() else { return String::new() };
    let object = wrapped_manifest(wanted).unwrap_or_else(|| wanted.clone());
    let (namespace, name) = (object.meta("namespace"), object.meta("name"));
    format!("{} {namespace}/{name} {:?}", object.group_kind(), external_name(wanted))
}
