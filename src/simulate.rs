//! A model of Crossplane's reconcile loop: observe, call, follow requirements, collect, apply.
//!
//! `plan` and the tests run on it. It has no admission, so a Usage blocks nothing, and whatever is
//! collected is gone at once.

mod objects;
mod requirements;

use std::collections::BTreeMap;

use serde_json::json;

use self::objects::Object;
pub use self::requirements::Release;
use crate::wire::{
    Document, Request, Resource, Response, State, Text, Value,
    proto::{self, Ready},
};

/// One step of a pipeline. It supplies its own input.
pub type Step<'a> = Box<dyn FnMut(&Request) -> Response + 'a>;

pub struct Cluster {
    pub xr: Document,
    /// The composed resources, by key.
    objects: BTreeMap<Text, Object>,
    /// What a step can require.
    pub others: Vec<Document>,
    /// By `apiVersion` and `kind`.
    pub schemas: BTreeMap<(String, String), Document>,
    pub context: Option<Document>,
    pub release: Release,
}

/// What one reconcile did.
#[derive(Default)]
pub struct Reconciled {
    pub desired: State,
    #[cfg_attr(not(test), expect(dead_code, reason = "plan has the warnings from its insights"))]
    pub results: Vec<proto::Result>,
    pub created: Vec<Text>,
    pub updated: Vec<Text>,
    pub deleted: Vec<Text>,
    pub xr_changed: bool,
}

impl Reconciled {
    pub fn changed_nothing(&self) -> bool {
        self.created.is_empty()
            && self.updated.is_empty()
            && self.deleted.is_empty()
            && !self.xr_changed
    }
}

impl Cluster {
    pub fn new(xr: Document) -> Self {
        Self {
            xr,
            objects: BTreeMap::new(),
            others: Vec::new(),
            schemas: BTreeMap::new(),
            context: None,
            release: Release::Latest,
        }
    }

    /// One reconcile. An error is the message of a Fatal result, after which nothing is applied.
    pub fn reconcile(&mut self, steps: &mut [Step]) -> Result<Reconciled, String> {
        let mut request = Request {
            observed: self.observe(),
            context: self.context.clone(),
            ..Request::default()
        };
        request.meta.capabilities = self.release.capabilities();
        let (mut results, mut conditions) = (Vec::new(), Vec::new());
        for step in steps {
            let response = self.call_until_stable(step, &mut request)?;
            (request.desired, request.context) = (response.desired, response.context);
            results.extend(response.results);
            conditions.extend(response.conditions);
        }

        let mut outcome = Reconciled { results, ..Reconciled::default() };
        let desired = request.desired;
        outcome.deleted = self
            .objects
            .extract_if(.., |key, _| desired.get(key).is_none())
            .map(|(key, _)| key)
            .collect();
        for (key, resource) in &desired.resources {
            let existed = self.objects.contains_key(key);
            if self
                .apply(key, resource.body())
                .map_err(|error| format!("cannot apply {key}: {error}"))?
            {
                if existed { &mut outcome.updated } else { &mut outcome.created }.push(key.clone());
            }
        }
        outcome.xr_changed = self
            .write_status(&desired, &conditions)
            .map_err(|error| format!("cannot write the XR: {error}"))?;
        Ok(Reconciled { desired, ..outcome })
    }

    fn observe(&self) -> State {
        let mut observed = State::default();
        observed.composite = Some(Resource::new(self.xr.clone()));
        observed.resources = self
            .objects
            .iter()
            .map(|(key, object)| (key.clone(), Resource::new(object.live.clone())))
            .collect();
        observed
    }

    /// Whether the status changed.
    fn write_status(
        &mut self,
        desired: &State,
        reported: &[proto::Condition],
    ) -> Result<bool, objects::ApplyError> {
        let is_ready = match desired.composite.as_ref().map(Resource::ready) {
            Some(Ready::True) => true,
            Some(Ready::False) => false,
            _ => desired.resources.iter().all(|(_, resource)| resource.ready() == Ready::True),
        };
        let status = |is_true| if is_true { "True" } else { "False" };
        let mut conditions: BTreeMap<Text, Value> =
            self.xr.conditions().map(|old| (old.field("type"), old.0.into())).collect();
        conditions
            .insert("Ready".into(), (&json!({"type": "Ready", "status": status(is_ready)})).into());
        for condition in reported {
            let is_true = condition.status() == proto::Status::ConditionTrue;
            let json = json!({
                "type": condition.r#type,
                "status": status(is_true),
                "reason": condition.reason,
                "message": condition.message,
            });
            conditions.insert(condition.r#type.as_str().into(), (&json).into());
        }
        // What others own of the status stays.
        let before = self.xr.to_json()?;
        for (field, value) in desired.xr().map(&["status"]).unwrap_or_default().entries()?.iter() {
            self.xr.set(&["status", field], value.clone())?;
        }
        self.xr.set(&["status", "conditions"], conditions.into_values().collect::<Vec<_>>())?;
        Ok(self.xr.to_json()? != before)
    }
}
