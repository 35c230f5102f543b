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
    /// Calls the step until it requires what it required the time before.
    pub(super) fn call_until_stable(
        &self,
        step: &mut Step,
        request: &mut Request,
    ) -> Result<Response, String> {
        (request.required_resources, request.required_schemas) = (BTreeMap::new(), BTreeMap::new());
        let mut required = None;
        for _ in 0..MAX_CALLS {
            let response = step(request);
            if let Some(fatal) = response.fatal() {
                return Err(fatal.to_owned());
            }
            if response.requirements == required {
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
            let schemas = wanted.schemas.into_iter().filter(|_| self.release == Release::Latest);
            request.required_schemas = schemas
                .map(|(name, s)| (name.into(), self.schemas.get(&(s.api_version, s.kind)).cloned()))
                .collect();
        }
        Err(format!("the step's requirements did not stabilize in {MAX_CALLS} calls"))
    }

    fn fetch(&self, selector: &ResourceSelector) -> Vec<Document> {
        let namespace = selector.namespace.as_deref().filter(|_| self.release != Release::First);
        let matches = |object: &&Document| {
            let (api_version, kind) = object.type_meta();
            let is_picked = match &selector.r#match {
                Some(Match::MatchName(name)) => {
                    object.meta("name") == *name
                        && object.meta("namespace") == namespace.unwrap_or("")
                }
                // Our steps require by name only.
                _ => false,
            };
            api_version == selector.api_version && kind == selector.kind && is_picked
        };
        self.others.iter().filter(matches).cloned().collect()
    }
}
