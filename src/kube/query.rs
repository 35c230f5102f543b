//! What we ask Crossplane to fetch.

use crate::wire::{
    Document,
    proto::{MatchLabels, ResourceSelector, resource_selector::Match},
    short_hash,
};

/// Crossplane may answer with what an earlier reconcile asked for under the same name, so the name
/// must follow the selector.
#[derive(Clone)]
pub struct Query {
    pub name: String,
    pub selector: ResourceSelector,
}

impl Query {
    /// The objects of a kind that have a label of ours, terminating ones included.
    pub fn labelled(
        xr: &Document,
        (api_version, kind): (&str, &str),
        (key, value): (String, String),
    ) -> Self {
        let namespace = xr.meta("namespace");
        let hash = short_hash(&[api_version, kind, &namespace, &key, &value], 12);
        let selector = ResourceSelector {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: Some(namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            r#match: Some(Match::MatchLabels(MatchLabels { labels: [(key, value)].into() })),
        };
        Self { name: format!("rollout-leaving-{kind}-{hash}"), selector }
    }
}
