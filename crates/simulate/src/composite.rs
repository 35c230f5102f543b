//! What Crossplane writes in the XR's status.

use std::collections::BTreeMap;

use rollout_core::kube::names::RESERVED_CONDITIONS as RESERVED;
use rollout_wire::{
    Resource, State, Text, Value,
    proto::{Condition, Ready, Status},
};
use serde_json::json;

use super::{Cluster, object::ApplyError};

impl Cluster {
    /// Returns whether the status changed.
    pub(super) fn write_status(
        &mut self,
        desired: &State,
        reported: &[Condition],
    ) -> Result<bool, ApplyError> {
        let is_ready = match desired.composite.as_ref().map(Resource::ready) {
            Some(Ready::True) => true,
            Some(Ready::False) => false,
            _ => desired.resources.iter().all(|(_, resource)| resource.ready() == Ready::True),
        };
        let mut conditions = self.conditions();
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
        conditions.insert("Ready".into(), (&ready).into());

        // A field that is not sent again is removed. What others own of the status stays.
        let before = self.xr.to_json()?;
        for field in std::mem::take(&mut self.status_fields) {
            self.xr.remove(&["status", &field])?;
        }
        for (field, value) in desired.xr().map(&["status"]).unwrap_or_default().entries()?.iter() {
            self.xr.set(&["status", field], value.clone())?;
            self.status_fields.push(field.clone());
        }
        self.write_conditions(conditions, reported)?;
        Ok(self.xr.to_json()? != before)
    }

    /// After a failure, every custom condition that the run did not report is Unknown.
    pub(super) fn write_failure(&mut self, reported: &[Condition]) -> Result<(), ApplyError> {
        let mut conditions = self.conditions();
        for (kind, condition) in &mut conditions {
            if !RESERVED.contains(&&**kind) {
                let unknown = json!({"type": **kind, "status": "Unknown", "reason": "FatalError"});
                *condition = (&unknown).into();
            }
        }
        if conditions.is_empty() && reported.is_empty() {
            return Ok(());
        }
        self.write_conditions(conditions, reported)
    }

    fn conditions(&self) -> BTreeMap<Text, Value> {
        self.xr.conditions().map(|old| (old.field("type").into(), old.0.into())).collect()
    }

    fn write_conditions(
        &mut self,
        mut conditions: BTreeMap<Text, Value>,
        reported: &[Condition],
    ) -> Result<(), ApplyError> {
        for condition in reported.iter().filter(|it| !RESERVED.contains(&it.r#type.as_str())) {
            let status = match condition.status() {
                Status::ConditionTrue => "True",
                Status::ConditionFalse => "False",
                Status::ConditionUnknown | Status::ConditionUnspecified => "Unknown",
            };
            let json = json!({
                "type": condition.r#type,
                "status": status,
                "reason": condition.reason,
                "message": condition.message,
            });
            conditions.insert(condition.r#type.as_str().into(), (&json).into());
        }
        Ok(self.xr.set(&["status", "conditions"], conditions.into_values().collect::<Vec<_>>())?)
    }
}
