//! Crossplane's requirements loop.

use std::collections::BTreeMap;

use super::{Cluster, Step};
use crate::wire::{
    Document, Request, Response,
    proto::{Capability, ResourceSelector, resource_selector::Match},
};

const MAX_CALLS: usize = 6;

/// The generations of Crossplane that answer requirements differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(test), expect(dead_code, reason = "plan assumes the latest"))]
pub enum Release {
    /// 1.x.
    First,
    /// 2.0 and 2.1.
    EarlySecond,
    /// 2.2 and newer.
    Latest,
}

impl Release {
    pub(super) fn capabilities(self) -> Vec<i32> {
        let all = Capability::Capabilities as i32..=Capability::RequiredSchemas as i32;
        all.filter(|_| self == Self::Latest).collect()
    }
}

impl Cluster {
    /// Calls the step until it requires what it required the time before, or is Fatal.
    pub(super) fn call_until_stable(
        &self,
        step: &mut Step,
        request: &mut Request,
    ) -> Result<Response, String> {
        (request.required_resources, request.required_schemas) = (BTreeMap::new(), BTreeMap::new());
        let mut required = None;
        for _ in 0..MAX_CALLS {
            let response = step(request);
            if response.fatal().is_some() || response.requirements == required {
                return Ok(response);
            }
            (required, request.context) = (response.requirements, response.context);
            let wanted = required.clone().unwrap_or_default();
            let resources = wanted.resources.iter().filter(|_| self.release != Release::First);
            request.required_resources = wanted
                .extra_resources
                .iter()
                .chain(resources)
                .map(|(name, s)| (name.as_str().into(), self.fetch(s)))
                .collect();
            request.is_answered_by_v1 = self.release == Release::First;
            let schemas = wanted.schemas.into_iter().filter(|_| self.release == Release::Latest);
            request.required_schemas = schemas
                .map(|(name, s)| (name.into(), self.schemas.get(&(s.api_version, s.kind)).cloned()))
                .collect();
        }
        Err(format!("the step's requirements did not stabilize in {MAX_CALLS} calls"))
    }

    /// Composed objects are found too, even those that have left the XR and are terminating.
    fn fetch(&self, selector: &ResourceSelector) -> Vec<Document> {
        let namespace = selector.namespace.as_deref().filter(|_| self.release != Release::First);
        let is_picked = |object: &&Document| match &selector.r#match {
            Some(Match::MatchName(name)) => {
                object.meta("name") == *name && object.meta("namespace") == namespace.unwrap_or("")
            }
            Some(Match::MatchLabels(wanted)) => {
                namespace.is_none_or(|namespace| object.meta("namespace") == namespace)
                    && wanted
                        .labels
                        .iter()
                        .all(|(key, value)| object.label(key).is_some_and(|label| label == *value))
            }
            None => namespace.is_none_or(|namespace| object.meta("namespace") == namespace),
        };
        let composed = self.all().filter(|object| object.identity.kind.kind == selector.kind);
        let mut found: Vec<Document> = (self.others.iter())
            .chain(composed.map(|object| &object.live))
            .filter(|object| {
                let (api_version, kind) = object.type_meta();
                api_version == selector.api_version && kind == selector.kind
            })
            .filter(is_picked)
            .cloned()
            .collect();
        found.sort_by_cached_key(|object| (object.meta("namespace"), object.meta("name")));
        found
    }
}
