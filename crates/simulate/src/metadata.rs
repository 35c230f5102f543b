//! The metadata that Crossplane adds to a desired body.

use rollout_core::kube::names;
use rollout_wire::{Document, Malformed, Text, Value};
use serde_json::json;

use super::{Cluster, naming, object::ApplyError, reconcile::COMPOSITE_LABEL};

impl Cluster {
    /// A desired body with its name, namespace and key. A live object keeps the first two.
    pub fn with_identity(&self, key: &Text, body: &Document) -> Result<Document, ApplyError> {
        let (api_version, kind) = body.type_meta();
        if api_version.is_empty() || kind.is_empty() {
            return Err(ApplyError::Untyped);
        }
        let old = self.get(key).cloned().unwrap_or_default();
        let prefix = Some(body.meta("generateName")).filter(|prefix| !prefix.is_empty());
        let prefix = prefix.unwrap_or_else(|| self.top_name());
        let generated = naming::generated_name(&prefix, &self.xr.meta("uid"), key).into();
        let first = |candidates: [Text; 3]| candidates.into_iter().find(|text| !text.is_empty());
        let name = first([old.meta("name"), body.meta("name"), generated]);
        let namespace =
            first([self.xr.meta("namespace"), old.meta("namespace"), body.meta("namespace")]);
        let mut body = settable(body)?;
        for (field, value) in [("name", name), ("namespace", namespace)] {
            if let Some(value) = value {
                body.set(&["metadata", field], value)?;
            }
        }
        body.set(&["metadata", "annotations", names::RESOURCE_KEY], key)?;
        Ok(body)
    }

    /// The name of the XR at the top of a nest of them.
    fn top_name(&self) -> Text {
        self.xr.label(COMPOSITE_LABEL).unwrap_or_else(|| self.xr.meta("name"))
    }

    pub(super) fn with_owner(&self, mut body: Document) -> Result<Document, ApplyError> {
        let (api_version, kind) = self.xr.type_meta();
        let (name, uid) = (self.xr.meta("name"), self.xr.meta("uid"));
        let controller = json!({
            "apiVersion": *api_version, "kind": *kind, "name": *name, "uid": *uid,
            "controller": true, "blockOwnerDeletion": true,
        });
        let others = body.list(&["metadata", "ownerReferences"]).maps();
        let others = others.filter(|owner| owner.text(&["uid"]).is_some_and(|other| other != uid));
        let owners: Vec<Value> = others.map(Value::from).chain([(&controller).into()]).collect();
        body.set(&["metadata", "ownerReferences"], owners)?;
        body.set(&["metadata", "labels", COMPOSITE_LABEL], self.top_name())?;
        if let [Some(name), Some(namespace)] = names::CLAIM.map(|label| self.xr.label(label)) {
            for (label, value) in names::CLAIM.into_iter().zip([name, namespace]) {
                body.set(&["metadata", "labels", label], value)?;
            }
        }
        Ok(body)
    }
}

/// An object without what only the API server or a controller writes.
pub fn settable(object: &Document) -> Result<Document, Malformed> {
    const METADATA: [&str; 6] =
        ["annotations", "finalizers", "labels", "name", "namespace", "ownerReferences"];
    let metadata = object.map(&["metadata"]).unwrap_or_default().pick(METADATA);
    let metadata = Document::of_present(METADATA.into_iter().zip(metadata));
    let entries = object.entries()?;
    let rest = entries.iter().filter(|(field, _)| field != "status").cloned();
    Ok(rest.chain([("metadata".into(), metadata.into())]).collect())
}
