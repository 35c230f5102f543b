//! What Crossplane writes in the XR's status.

use std::collections::BTreeMap;

use rollout_core::kube::names::RESERVED_CONDITIONS as RESERVED;
use rollout_wire::{
    Resource, Text, Value,
    proto::{Condition, Ready, Status},
};
use serde_json::{Value as Json, json};

use super::{Cluster, Reconciled, object::ApplyError};

const UNSYNCED: &str = "Unsynced resources: ";

impl Cluster {
    /// Returns whether the status changed.
    pub(super) fn write_status(
        &mut self,
        Reconciled { desired, refused, .. }: &Reconciled,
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
        // Crossplane always writes this. Here an XR has it only from its first refusal on.
        let was_unsynced = self
            .xr
            .condition("Synced")
            .is_some_and(|old| old.field("message").starts_with(UNSYNCED));
        if was_unsynced || !refused.is_empty() {
            conditions.insert("Synced".into(), (&synced(refused)).into());
        }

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

/// Crossplane names at most three of the refused keys.
fn synced(refused: &[Text]) -> Json {
    let mut keys: Vec<&str> = refused.iter().map(|key| &**key).collect();
    keys.sort_unstable();
    let named = match keys[..] {
        [] => return json!({"type": "Synced", "status": "True", "reason": "ReconcileSuccess"}),
        [_] | [_, _] => keys.join(", "),
        [a, b, c] => format!("{a}, {b}, and {c}"),
        [a, b, c, ..] => format!("{a}, {b}, {c}, and {} more", keys.len() - 3),
    };
    let message = format!("{UNSYNCED}{named}");
    json!({"type": "Synced", "status": "False", "reason": "ReconcileError", "message": message})
}
