//! Finds, adds and deletes the cluster's objects.

use rollout_wire::{Document, Text, Value};

use super::{
    Cluster,
    metadata::settable,
    object::{ApplyError, Identity, Object},
    reconcile::MANAGER_PREFIX,
};

/// Annotations that are most likely not Crossplane's to remove, where no record says whose they are.
const WRITTEN_BY_CONTROLLERS: [&str; 6] = [
    "crossplane.io/external-create-failed",
    "crossplane.io/external-create-pending",
    "crossplane.io/external-create-succeeded",
    "crossplane.io/external-name",
    "deployment.kubernetes.io/revision",
    "upjet.crossplane.io/provider-meta",
];

impl Cluster {
    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        self.objects.keys()
    }

    pub fn get(&self, key: &str) -> Option<&Document> {
        self.objects.get(key).map(|object| &object.live)
    }

    /// The objects that have left the XR, but not the cluster.
    #[cfg(feature = "mishaps")]
    pub fn unreferenced(&self) -> impl Iterator<Item = &Document> {
        self.unreferenced.iter().map(|object| &object.live)
    }

    /// Puts an object in place as it is.
    pub fn put(&mut self, key: Text, live: Document) {
        self.objects.insert(key, Object::new(live));
    }

    /// Puts an object in place as if Crossplane had applied it. kubectl hides `managedFields`.
    pub fn adopt(&mut self, key: Text, mut live: Document) -> Result<(), ApplyError> {
        let api_version = live.type_meta().0;
        let mut entries: Vec<Document> = live.list(&["metadata", "managedFields"]).maps().collect();
        let own = entries.iter_mut().find(|entry| {
            entry.text(&["manager"]).is_some_and(|manager| manager.starts_with(MANAGER_PREFIX))
                && entry.text(&["apiVersion"]).as_ref() == Some(&api_version)
        });
        if let Some(own) = own {
            // The manager is named after the XR, whose file may have another name.
            own.set(&["manager"], Text::from(self.manager()))?;
            let entries: Vec<Value> = entries.into_iter().map(Value::from).collect();
            live.set(&["metadata", "managedFields"], entries)?;
        } else {
            let mut body = settable(&live)?;
            body.remove(&["metadata", "finalizers"])?;
            for annotation in WRITTEN_BY_CONTROLLERS {
                body.remove(&["metadata", "annotations", annotation])?;
            }
            let applied = Object::create(&self.manager(), &body.to_json()?, "", self.now)?;
            let entries = applied.live.list(&["metadata", "managedFields"]).items()?;
            live.set(&["metadata", "managedFields"], entries.to_vec())?;
        }
        self.put(key, live);
        Ok(())
    }

    /// Makes an object vanish, past its finalizers and Usages.
    pub fn remove(&mut self, key: &str) {
        self.objects.remove(key);
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().chain(&self.unreferenced)
    }

    pub(super) fn find(&mut self, identity: &Identity) -> Option<&mut Object> {
        let mut all = self.objects.values_mut().chain(&mut self.unreferenced);
        all.find(|object| object.identity == *identity)
    }

    /// A DELETE request. Returns whether it was let through.
    pub fn delete(&mut self, key: &str) -> Result<bool, ApplyError> {
        let Some(identity) = self.objects.get(key).map(|object| object.identity.clone()) else {
            return Ok(true);
        };
        if !self.admit_deletion(&identity)? {
            return Ok(false);
        }
        match self.objects.get_mut(key) {
            Some(object) if object.has_finalizers() || self.undeletable.contains(key) => {
                object.start_deleting(self.now)?;
            }
            _ => self.remove(key),
        }
        Ok(true)
    }
}
