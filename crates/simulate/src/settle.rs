//! A provider that succeeds at once.

mod failing;
mod healthy;
mod signs;

use rollout_core::kube::{names, request};
use rollout_wire::Value;
use serde_json::{Value as Json, json};

use super::{
    Cluster,
    object::{ApplyError, Object, timestamp},
    usages::FINALIZER,
};

impl Cluster {
    /// The object turns ready, or is gone if it was being deleted. Returns whether there was
    /// anything to do.
    pub fn settle(&mut self, key: &str) -> Result<bool, ApplyError> {
        let Some(object) = self.objects.get_mut(key).filter(|object| !object.is_settled) else {
            return Ok(false);
        };
        if object.live.is_being_deleted() {
            let may_go = !(self.has_admission && object.has_finalizer(FINALIZER));
            if may_go {
                self.remove(key);
            }
            return Ok(may_go);
        }
        let generation = object.generation();
        let mut others: Vec<Value> = Vec::new();
        for mut other in object.live.conditions() {
            if !matches!(
                other.field("type"),
                "AsyncOperation" | "LastAsyncOperation" | "Stalled" | "Reconciling"
            ) && !other.field("type").ends_with("Sequenced")
            {
                other.0.remove(&["observedGeneration"])?;
                others.push(other.0.into());
            }
        }
        object.live.set(&["status", "conditions"], others)?;
        object.live.remove(&["status", "observedGeneration"])?;
        for kind in ["Ready", "Synced"] {
            let condition =
                json!({"type": kind, "status": "True", "observedGeneration": generation});
            object.report(condition, self.now)?;
        }
        object.become_healthy(self.now)?;
        let (spec, status) = (["spec", "forProvider"], ["status", "atProvider"]);
        if let Some((wanted, reported)) = object.live.at(&spec).zip(object.live.at(&status)) {
            object.live.set(&status, mirror(&wanted, &reported)?)?;
        }
        object.report_manifest(self.now)?;
        object.report_read()?;
        object.is_settled = true;
        Ok(true)
    }

    /// Lets what Crossplane has collected finish terminating. Returns whether there was any.
    pub fn finish_deletions(&mut self) -> bool {
        let before = self.unreferenced.len();
        self.unreferenced.retain(|object| {
            let key = || object.live.annotation(names::RESOURCE_KEY).unwrap_or_default();
            !object.live.is_being_deleted()
                || self.has_admission && object.has_finalizer(FINALIZER)
                || self.undeletable.contains(&key())
        });
        self.unreferenced.len() < before
    }
}

/// What is reported, with the wanted value in each field.
fn mirror(wanted: &Value, reported: &Value) -> Result<Value, ApplyError> {
    let Some((wanted, reported)) = wanted.as_map().zip(reported.as_map()) else {
        return Ok(wanted.clone());
    };
    let mut mirrored = reported.clone();
    for (field, new) in wanted.entries()?.iter() {
        mirrored.set(&[field], mirror(new, &reported.get(field).unwrap_or(Value::Null))?)?;
    }
    Ok(mirrored.into())
}

impl Object {
    /// Sets a condition. Its `lastTransitionTime` moves only if its status or reason changes.
    pub(super) fn report(&mut self, mut condition: Json, now: i64) -> Result<(), ApplyError> {
        let text = |field| condition[field].as_str().unwrap_or_default().to_owned();
        let kind = text("type");
        let unchanged = self.live.condition(&kind).filter(|old| {
            old.field("status") == text("status") && old.field("reason") == text("reason")
        });
        let since = unchanged.and_then(|old| old.0.text(&["lastTransitionTime"]));
        condition["lastTransitionTime"] = since.map_or(timestamp(now), String::from).into();
        let others = self.live.conditions().filter(|other| other.field("type") != kind);
        let all = others.map(|other| other.0.into()).chain([(&condition).into()]);
        Ok(self.live.set(&["status", "conditions"], all.collect::<Vec<Value>>())?)
    }

    /// provider-http shows its last request, which has read what was asked for.
    pub(super) fn report_read(&mut self) -> Result<(), ApplyError> {
        if let Some(payload) = request::payload(&self.live) {
            self.live.set(&["status", "requestDetails", "method"], "GET")?;
            let response = json!({"statusCode": 200, "body": payload.to_string()});
            self.live.set(&["status", "response"], &response)?;
        }
        Ok(())
    }

    /// provider-kubernetes shows the object that it has applied.
    pub(super) fn report_manifest(&mut self, now: i64) -> Result<(), ApplyError> {
        let is_wrapper = self.identity.kind.kind == "Object"
            && self.identity.kind.group.starts_with("kubernetes.");
        if is_wrapper {
            let manifest = self.live.map(&["spec", "forProvider", "manifest"]).unwrap_or_default();
            let mut wrapped = Self::new(manifest);
            wrapped.become_healthy(now)?;
            self.live.set(&["status", "atProvider", "manifest"], wrapped.live)?;
        }
        Ok(())
    }
}
