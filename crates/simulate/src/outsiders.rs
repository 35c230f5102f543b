//! What happens to composed objects behind Crossplane's back. Each does nothing to a missing key.

use rollout_core::kube::names;
use serde_json::{Map, Value as Json, json};

use super::{Cluster, object::Object, providers::PROVIDER};

pub const RESOLVER: &str = "managed.crossplane.io/api-simple-reference-resolver";

impl Cluster {
    /// A plain update, as by `kubectl edit`. Null removes the field.
    pub fn update_as(&mut self, manager: &str, key: &str, path: &[&str], value: &Json) {
        let Some(object) = self.objects.get_mut(key) else { return };
        let change = |live: &mut rollout_wire::Document| match value {
            Json::Null => Ok(live.remove(path)?),
            _ => live.set(path, value),
        };
        object.update(manager, change).unwrap();
    }

    /// A forced apply of these fields, which gives up those that the manager applied before.
    pub fn apply_as(&mut self, manager: &str, key: &str, mut fields: Json) {
        let Some(object) = self.objects.get_mut(key) else { return };
        let (api_version, kind) = object.live.type_meta();
        (fields["apiVersion"], fields["kind"]) = (json!(*api_version), json!(*kind));
        fields["metadata"]["name"] = json!(*object.identity.name);
        object.apply(manager, &fields, true).unwrap();
    }

    /// The provider fills a field that is unset with what the cloud chose.
    pub fn late_initialize(&mut self, key: &str, path: &[&str], value: &Json) {
        if self.get(key).is_some_and(|live| live.at(path).is_none()) {
            self.update_as(PROVIDER, key, path, value);
        }
    }

    /// Gives each `xSelector` without a value its `x` and `xRef`. The resolver applies only that
    /// difference, in which a list is whole, and so lets go of what it resolved before.
    pub fn resolve_references(&mut self, key: &str) {
        let Some(spec) = self.get(key).and_then(|live| live.get("spec")) else { return };
        if let Some(difference) = resolution(&spec.to_json().unwrap()) {
            self.apply_as(RESOLVER, key, json!({"spec": difference}));
        }
    }

    /// The object comes back from a backup: with a new UID, and without `managedFields` or status.
    pub fn restore(&mut self, key: &str) {
        let Some(mut live) = self.get(key).filter(|live| !live.is_being_deleted()).cloned() else {
            return;
        };
        self.creations += 1;
        live.remove(&["status"]).unwrap();
        live.set(&["metadata", "uid"], format!("restored-{}", self.creations)).unwrap();
        live.set(&["metadata", "generation"], 1).unwrap();
        let mut restored = Object::new(live);
        restored.start_versions(self.creations).unwrap();
        self.objects.insert(key.into(), restored);
        self.lose_managed_fields(key);
    }

    pub fn lose_managed_fields(&mut self, key: &str) {
        if let Some(object) = self.objects.get_mut(key) {
            object.forget_managers(|_| true).unwrap();
        }
    }

    /// The object that Crossplane has collected under this key finishes terminating.
    pub fn finish_deletion(&mut self, key: &str) {
        self.unreferenced.retain(|object| {
            object.live.annotation(names::RESOURCE_KEY).is_none_or(|other| other != key)
        });
    }

    /// Crossplane's cache goes on showing the object as it is now, until [`Self::catch_up`].
    pub fn lag(&mut self, key: &str) {
        if let Some(live) = self.get(key).cloned() {
            self.stale.entry(key.into()).or_insert(live);
        }
    }

    pub fn catch_up(&mut self) {
        self.stale.clear();
    }

    pub fn is_lagging(&self) -> bool {
        !self.stale.is_empty()
    }
}

/// The merge patch that resolves a value's selectors.
fn resolution(value: &Json) -> Option<Json> {
    match value {
        Json::Object(fields) => {
            let mut patch = Map::new();
            for (name, inner) in fields {
                match name.strip_suffix("Selector") {
                    Some(target) if !fields.contains_key(target) => {
                        patch.insert(target.to_owned(), json!("resolved"));
                        patch.insert(format!("{target}Ref"), json!({"name": "resolved"}));
                    }
                    _ => patch.extend(resolution(inner).map(|inner| (name.clone(), inner))),
                }
            }
            (!patch.is_empty()).then_some(Json::Object(patch))
        }
        Json::Array(items) if items.iter().any(|item| resolution(item).is_some()) => {
            Some(items.iter().map(resolved).collect())
        }
        _ => None,
    }
}

fn resolved(value: &Json) -> Json {
    match (value, resolution(value)) {
        (Json::Object(fields), Some(Json::Object(mut patch))) => {
            patch.extend(fields.iter().map(|(name, inner)| (name.clone(), resolved(inner))));
            Json::Object(patch)
        }
        (_, whole) => whole.unwrap_or_else(|| value.clone()),
    }
}
