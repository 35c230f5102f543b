//! Crossplane's requirements loop.

use rollout_wire::{
    Document, GroupKind, Request, Response,
    proto::{Capability, Requirements, ResourceSelector, resource_selector::Match},
};

use super::{Cluster, Step};

const MAX_CALLS: usize = 6;
pub const UNSTABLE: &str = "the step's requirements did not stabilize in 6 calls";

/// The generations of Crossplane that answer requirements differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        declared: &Requirements,
        request: &mut Request,
    ) -> Result<Response, String> {
        let mut required = None;
        for _ in 0..MAX_CALLS {
            self.answer([declared].into_iter().chain(&required), request);
            let response = step(request);
            if response.fatal().is_some() || response.requirements == required {
                return Ok(response);
            }
            (required, request.context) = (response.requirements, response.context);
            request.is_answered_by_v1 = self.release == Release::First;
        }
        Err(UNSTABLE.to_owned())
    }

    /// Of two requirements with one name, the later is answered.
    fn answer<'r>(&self, all: impl Iterator<Item = &'r Requirements>, request: &mut Request) {
        request.required_resources.clear();
        request.required_schemas.clear();
        for wanted in all {
            let resources = wanted.resources.iter().filter(|_| self.release != Release::First);
            for (name, selector) in wanted.extra_resources.iter().chain(resources) {
                request.required_resources.insert(name.as_str().into(), self.fetch(selector));
            }
            for (name, of) in wanted.schemas.iter().filter(|_| self.release == Release::Latest) {
                let schema = self.schemas.get(&(of.api_version.clone(), of.kind.clone()));
                request.required_schemas.insert(name.as_str().into(), schema.cloned());
            }
        }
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
        let kind =
            GroupKind::new(&selector.api_version.as_str().into(), selector.kind.as_str().into());
        let composed = self.all().filter(|object| object.identity.kind == kind);
        let mut found: Vec<Document> = (self.others.iter())
            .chain(composed.map(|object| &object.live))
            // The API server serves an object at each version of its kind.
            .filter(|object| object.group_kind() == kind)
            .filter(is_picked)
            .cloned()
            .collect();
        found.sort_by_cached_key(|object| (object.meta("namespace"), object.meta("name")));
        found
    }
}
