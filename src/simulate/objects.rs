//! The API server's part, and a provider's.

use bytes::Bytes;
use serde_json::json;

use super::Cluster;
use crate::{
    kube::managed_fields::{field_manager, has_record, whole_copy},
    kube::names,
    wire::{Document, Malformed, Text, Unreadable, Value, WriteError, digest, short_hash},
};

#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("it has no apiVersion or no kind")]
    Untyped,
    #[error("it is {0}")]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    Write(#[from] WriteError),
}

pub(super) struct Object {
    pub live: Document,
    /// Applying the same bytes again changes nothing, so it can be skipped.
    applied: Option<Bytes>,
    /// The provider has acted on the latest apply.
    is_settled: bool,
}

impl Cluster {
    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.objects.keys()
    }

    pub fn get(&self, key: &str) -> Option<&Document> {
        self.objects.get(key).map(|object| &object.live)
    }

    /// Puts an object in place as it is.
    pub fn put(&mut self, key: Text, live: Document) {
        self.objects.insert(key, Object { live, applied: None, is_settled: false });
    }

    /// Puts an object in place as if Crossplane had applied it. kubectl hides `managedFields`.
    pub fn adopt(&mut self, key: Text, mut live: Document) -> Result<(), ApplyError> {
        if !has_record(&live, &self.xr) {
            let record = self.managed_fields(&whole_copy(&live)?)?;
            live.set(&["metadata", "managedFields"], record)?;
        }
        self.put(key, live);
        Ok(())
    }

    pub fn remove(&mut self, key: &str) {
        self.objects.remove(key);
    }

    /// A server-side apply by the only manager. Returns whether anything changed.
    pub(super) fn apply(&mut self, key: &Text, body: &Document) -> Result<bool, ApplyError> {
        let applied = Some(body.to_wire());
        let old = self.objects.get(key);
        if old.is_some_and(|old| old.applied == applied) {
            return Ok(false);
        }
        let was_settled = old.is_some_and(|old| old.is_settled);
        let old = old.map(|old| old.live.clone()).unwrap_or_default();
        let mut live = self.as_applied(key, body, &old)?;
        let changed = old.is_empty() || digest(&whole_copy(&live)?)? != digest(&whole_copy(&old)?)?;
        let generation = old.number(&["metadata", "generation"]).unwrap_or(0.0);
        let spec_changed = content(&live)? != content(&old)?;
        live.set(&["metadata", "managedFields"], self.managed_fields(&live)?)?;
        live.set(&["metadata", "generation"], Value::Number(generation + f64::from(spec_changed)))?;
        for kept in [
            &["status"][..],
            &["metadata", "uid"],
            &["metadata", "creationTimestamp"],
            &["metadata", "deletionTimestamp"],
        ] {
            if let Some(value) = old.at(kept) {
                live.set(kept, value)?;
            }
        }
        live.seal();
        self.objects
            .insert(key.clone(), Object { live, applied, is_settled: was_settled && !changed });
        Ok(changed)
    }

    /// The body with what Crossplane adds. A live object keeps its name and namespace.
    fn as_applied(
        &self,
        key: &Text,
        body: &Document,
        old: &Document,
    ) -> Result<Document, ApplyError> {
        let (api_version, kind) = body.type_meta();
        if api_version.is_empty() || kind.is_empty() {
            return Err(ApplyError::Untyped);
        }
        let mut live = whole_copy(body)?;
        let xr_name = self.xr.meta("name");
        let generated = format!("{xr_name}-{}", short_hash(&[&xr_name, key], 12)).into();
        let first = |candidates: [Text; 3]| candidates.into_iter().find(|text| !text.is_empty());
        let name = first([old.meta("name"), body.meta("name"), generated]);
        let namespace =
            first([self.xr.meta("namespace"), old.meta("namespace"), body.meta("namespace")]);
        for (field, value) in [("name", name), ("namespace", namespace)] {
            if let Some(value) = value {
                live.set(&["metadata", field], value)?;
            }
        }
        live.set(&["metadata", "annotations", names::RESOURCE_KEY], key)?;
        Ok(live)
    }

    fn managed_fields(&self, applied: &Document) -> Result<Value, Malformed> {
        let entry = Document::of([
            ("manager", field_manager(&self.xr).into()),
            ("operation", "Apply".into()),
            ("apiVersion", applied.type_meta().0.into()),
            ("fieldsV1", owned_paths(applied, 3)?.into()),
        ]);
        Ok(vec![entry.into()].into())
    }

    /// Plays a provider that succeeds: the object turns ready, or is gone if it was being deleted.
    /// Returns whether there was anything to do.
    pub fn settle(&mut self, key: &str) -> Result<bool, ApplyError> {
        let Some(object) = self.objects.get_mut(key).filter(|object| !object.is_settled) else {
            return Ok(false);
        };
        if object.live.is_being_deleted() {
            self.remove(key);
            return Ok(true);
        }
        let generation = object.live.number(&["metadata", "generation"]).unwrap_or(0.0);
        let mut conditions: Vec<Value> = Vec::new();
        for mut other in object.live.conditions() {
            if !matches!(
                &*other.field("type"),
                "Ready" | "Synced" | "AsyncOperation" | "LastAsyncOperation"
            ) {
                other.0.remove(&["observedGeneration"])?;
                conditions.push(other.0.into());
            }
        }
        for kind in ["Ready", "Synced"] {
            conditions.push(
                (&json!({"type": kind, "status": "True", "observedGeneration": generation})).into(),
            );
        }
        object.live.remove(&["status", "observedGeneration"])?;
        object.live.set(&["status", "conditions"], conditions)?;
        object.live.seal();
        object.is_settled = true;
        Ok(true)
    }
}

/// What `metadata.generation` follows.
fn content(object: &Document) -> Result<[u8; 32], ApplyError> {
    let mut content = whole_copy(object)?;
    content.remove(&["metadata"])?;
    Ok(digest(&content)?)
}

/// With one manager, whatever lies below `levels` can be owned whole.
fn owned_paths(map: &Document, levels: usize) -> Result<Document, Malformed> {
    let entries = map.entries()?;
    let owned = entries.iter().map(|(key, value)| {
        let children = match value {
            Value::Map(inner) if levels > 1 => owned_paths(inner, levels - 1)?,
            _ => Document::default(),
        };
        Ok((format!("f:{key}").into(), children.into()))
    });
    owned.collect()
}
