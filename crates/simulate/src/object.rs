//! One object in the API server, and the writes to it.

use bytes::Bytes;
use rollout_wire::{Document, GroupKind, Malformed, Text, Unreadable, Value, WriteError};
use serde_json::Value as Json;

use super::{
    apply::{Conflict, Managed},
    versions::raise_version,
};

#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("it has no apiVersion or no kind")]
    Untyped,
    #[error("it is {0}")]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// What addresses an object, at any version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub kind: GroupKind,
    pub namespace: Text,
    pub name: Text,
}

impl Identity {
    pub fn of(object: &Document) -> Self {
        let (namespace, name) = (object.meta("namespace"), object.meta("name"));
        Self { kind: object.group_kind(), namespace, name }
    }
}

#[derive(Clone)]
pub struct Object {
    /// Left open after the usual writes, since every reconcile reads it.
    pub live: Document,
    pub identity: Identity,
    /// What Crossplane applied, if nobody has written since. The same again can be skipped.
    pub applied: Option<Bytes>,
    /// Crossplane has nothing to change in its `managedFields`.
    pub is_upgraded: bool,
    /// The provider has acted on the latest change.
    pub is_settled: bool,
}

impl Object {
    pub fn new(live: Document) -> Self {
        let identity = Identity::of(&live);
        Self { live, identity, applied: None, is_upgraded: false, is_settled: false }
    }

    /// What an apply creates.
    pub fn create(manager: &str, body: &Json, uid: &str, now: i64) -> Result<Self, ApplyError> {
        let mut created = Managed::create(manager, body);
        drop_empty_metadata(&mut created.object);
        let mut live = Document::from(&created.object);
        live.set(&["metadata", "creationTimestamp"], timestamp(now))?;
        live.set(&["metadata", "generation"], 1)?;
        live.set(&["metadata", "managedFields"], created.entries())?;
        live.set(&["metadata", "uid"], uid.to_owned())?;
        Ok(Self::new(live))
    }

    /// Returns whether a value changed.
    pub fn apply(&mut self, manager: &str, body: &Json, force: bool) -> Result<bool, ApplyError> {
        self.write(|managed| Ok(managed.apply(manager, body, force)?))
    }

    /// Whether the API server refuses what applying this body has made of the object.
    pub fn is_invalid(&self, body: &Json) -> Result<bool, ApplyError> {
        let group = &self.identity.kind.group;
        let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
        Ok(is_custom && Managed::read(&self.live)?.has_hole(body))
    }

    /// Of Kubernetes' immutable fields, it knows a Job's template and a workload's selector.
    pub fn changes_immutable(&self, old: &Self) -> bool {
        let field = match (&*self.identity.kind.group, &*self.identity.kind.kind) {
            ("batch", "Job") => "template",
            ("apps", _) => "selector",
            _ => return false,
        };
        let value = |object: &Self| object.live.at(&["spec", field]).map(|it| it.to_json().ok());
        value(self) != value(old)
    }

    /// Returns whether a value changed.
    pub fn update(
        &mut self,
        manager: &str,
        change: impl FnOnce(&mut Document) -> Result<(), WriteError>,
    ) -> Result<bool, ApplyError> {
        self.write(|managed| {
            let mut updated = Document::from(&managed.object);
            change(&mut updated)?;
            let mut updated = updated.to_json()?;
            drop_empty_metadata(&mut updated);
            managed.update(manager, updated);
            Ok(())
        })
    }

    pub fn forget_managers(&mut self, matches: impl Fn(&str) -> bool) -> Result<(), ApplyError> {
        self.write(|managed| {
            managed.forget(matches);
            Ok(())
        })
        .map(drop)
    }

    fn write(
        &mut self,
        change: impl FnOnce(&mut Managed) -> Result<(), ApplyError>,
    ) -> Result<bool, ApplyError> {
        let mut managed = Managed::read(&self.live)?;
        let before = managed.object.clone();
        change(&mut managed)?;
        drop_empty_metadata(&mut managed.object);
        let mut live = Document::from(&managed.object);
        if self.is_new_generation(&before, &managed.object) {
            live.set(&["metadata", "generation"], Value::Number(self.generation() + 1.0))?;
        }
        if let Some(entries) = Some(managed.entries()).filter(|entries| !entries.is_empty()) {
            live.set(&["metadata", "managedFields"], entries)?;
        }
        if let Some(status) = self.live.get("status") {
            live.set(&["status"], status)?;
        }
        let changed = before != managed.object;
        if changed {
            raise_version(&mut live)?;
        }
        (self.live, self.applied, self.is_upgraded) = (live, None, false);
        self.is_settled &= !changed;
        Ok(changed)
    }

    fn is_new_generation(&self, before: &Json, after: &Json) -> bool {
        fn content(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
            let fields = object.as_object().into_iter().flatten();
            fields.filter(|(field, _)| !matches!(field.as_str(), "apiVersion" | "metadata"))
        }
        // A Deployment hands its annotations on to its ReplicaSets.
        let annotations_count = self.identity.kind.is("apps", "Deployment");
        !content(before).eq(content(after))
            || annotations_count
                && before["metadata"]["annotations"] != after["metadata"]["annotations"]
    }

    pub fn generation(&self) -> f64 {
        self.live.generation()
    }

    pub fn managers(&self) -> impl Iterator<Item = Text> + use<> {
        let entries = self.live.list(&["metadata", "managedFields"]).maps();
        entries.filter_map(|entry| entry.text(&["manager"]))
    }

    /// A delete that admission has let through. The object stays while it has finalizers.
    pub fn start_deleting(&mut self, now: i64) -> Result<(), ApplyError> {
        if !self.live.is_being_deleted() {
            self.live.set(&["metadata", "deletionTimestamp"], timestamp(now))?;
            self.live.set(&["metadata", "generation"], Value::Number(self.generation() + 1.0))?;
            raise_version(&mut self.live)?;
            self.is_settled = false;
        }
        Ok(())
    }

    pub fn has_finalizers(&self) -> bool {
        self.live.list(&["metadata", "finalizers"]).len() > 0
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        let all = self.live.list(&["metadata", "finalizers"]).items().unwrap_or_default();
        all.iter().any(|other| other.as_str() == Some(finalizer))
    }
}

/// Metadata goes through a Go struct, which leaves out what is empty.
fn drop_empty_metadata(object: &mut Json) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
        metadata.retain(|_, value| match value {
            Json::Null => false,
            Json::Object(map) => !map.is_empty(),
            Json::Array(items) => !items.is_empty(),
            _ => true,
        });
    }
}

/// RFC 3339, from Unix seconds.
pub fn timestamp(seconds: i64) -> String {
    prost_types::Timestamp { seconds, nanos: 0 }.to_string()
}
