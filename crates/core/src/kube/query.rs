//! What we ask Crossplane to fetch.

use std::collections::BTreeMap;

use rollout_wire::{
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

/// Why something is fetched. It is part of the requirement's name.
#[derive(Clone, Copy)]
pub enum Purpose {
    Lookup,
    Leaving,
    Version,
    Fleet,
}

impl Purpose {
    fn prefix(self) -> &'static str {
        match self {
            Self::Lookup => "rollout-lookup-",
            Self::Leaving => "rollout-leaving-",
            Self::Version => "rollout-version-",
            Self::Fleet => "rollout-fleet-",
        }
    }

    /// Whether the requirement of this name has this purpose.
    pub fn named(self, requirement: &str) -> bool {
        requirement.starts_with(self.prefix())
    }
}

impl Query {
    /// Queries with one `purpose` and one selector are one requirement.
    pub fn new(purpose: Purpose, selector: ResourceSelector) -> Self {
        let mut parts = vec![&*selector.api_version, &selector.kind, selector.namespace()];
        match &selector.r#match {
            Some(Match::MatchName(name)) => parts.push(name),
            Some(Match::MatchLabels(wanted)) => {
                parts.extend(wanted.labels.iter().flat_map(|(key, value)| [&**key, value]));
            }
            None => {}
        }
        Self {
            name: format!("{}{}-{}", purpose.prefix(), selector.kind, short_hash(&parts, 12)),
            selector,
        }
    }

    /// The objects of a kind that have a label, terminating ones included.
    pub fn labelled(
        purpose: Purpose,
        xr: &Document,
        type_meta: (&str, &str),
        label: (String, String),
    ) -> Self {
        Self::with_labels(purpose, xr, type_meta, [label].into())
    }

    /// Every object of a kind in the XR's namespace, or in all if it has none.
    pub fn all(purpose: Purpose, xr: &Document, type_meta: (&str, &str)) -> Self {
        Self::with_labels(purpose, xr, type_meta, BTreeMap::new())
    }

    fn with_labels(
        purpose: Purpose,
        xr: &Document,
        (api_version, kind): (&str, &str),
        labels: BTreeMap<String, String>,
    ) -> Self {
        let namespace = xr.meta("namespace");
        let selector = ResourceSelector {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: Some(namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            r#match: Some(Match::MatchLabels(MatchLabels { labels })),
        };
        Self::new(purpose, selector)
    }
}

/// Whether the API server can be asked for it. Any other name fails the reconcile.
pub fn is_object_name(name: &str) -> bool {
    name.len() <= 253 && !name.contains(['/', '%']) && name != "." && name != ".."
}

/// Whether it is a label's value, and not empty.
pub fn is_label_value(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}

/// Whether it is a name as RFC 1123 has them, which Crossplane 2 requires of a composed resource.
pub fn is_subdomain(name: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_edge)
            && part.ends_with(is_edge)
            && part.chars().all(|c| is_edge(c) || c == '-')
    };
    name.len() <= 253 && name.split('.').all(is_part)
}
