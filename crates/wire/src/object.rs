//! The fields that every Kubernetes object has.

use std::collections::BTreeMap;

use super::{Document, Text, Value};

/// An object's type, whatever its version.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    /// Empty for the core group.
    pub group: Text,
    pub kind: Text,
}

impl GroupKind {
    pub fn new(api_version: &Text, kind: Text) -> Self {
        let group = group_of(api_version);
        Self {
            group: if group.is_empty() { Text::new() } else { api_version.slice_ref(group) },
            kind,
        }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }
}

impl std::fmt::Display for GroupKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.kind, self.group)
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.bytes().position(|byte| byte == b'/').map_or("", |end| &api_version[..end])
}

/// One of `status.conditions`.
pub struct ObjectCondition(pub Document);

impl ObjectCondition {
    pub fn field(&self, name: &str) -> &str {
        self.0.str(&[name])
    }

    pub fn is_true(&self) -> bool {
        self.field("status") == "True"
    }

    pub fn is_false(&self) -> bool {
        self.field("status") == "False"
    }
}

impl Document {
    /// `apiVersion` and `kind`; empty where they are missing.
    pub fn type_meta(&self) -> (Text, Text) {
        let [api_version, kind] = self.pick(["apiVersion", "kind"]).map(|value| match value {
            Some(Value::Text(text)) => text,
            _ => Text::new(),
        });
        (api_version, kind)
    }

    pub fn group_kind(&self) -> GroupKind {
        let (api_version, kind) = self.type_meta();
        GroupKind::new(&api_version, kind)
    }

    /// Like [`Self::group_kind`], but cheaper where they are only looked at.
    pub fn group_and_kind(&self) -> (&str, &str) {
        let [api_version, kind] = self.strs(["apiVersion", "kind"]);
        (group_of(api_version), kind)
    }

    /// A string under `metadata`; empty if it is missing.
    pub fn meta(&self, field: &str) -> Text {
        self.text(&["metadata", field]).unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<Text> {
        self.text(&["metadata", "labels", key])
    }

    pub fn has_labels(&self, labels: &BTreeMap<String, String>) -> bool {
        labels.iter().all(|(key, value)| self.label(key).is_some_and(|label| label == *value))
    }

    pub fn annotation(&self, key: &str) -> Option<Text> {
        self.text(&["metadata", "annotations", key])
    }

    /// 0 if it has none.
    pub fn generation(&self) -> f64 {
        self.number(&["metadata", "generation"]).unwrap_or(0.0)
    }

    /// The generation that a status or a condition speaks of. Go writes 0 where nobody has set one.
    pub fn observed_generation(&self) -> Option<f64> {
        let generation = match self.get("observedGeneration")? {
            Value::Number(number) => Some(number),
            // Argo Rollouts writes it as text.
            Value::Text(text) => text.parse().ok(),
            _ => None,
        };
        generation.filter(|generation| *generation != 0.0)
    }

    pub fn is_being_deleted(&self) -> bool {
        self.at(&["metadata", "deletionTimestamp"]).is_some_and(|time| !time.is_null())
    }

    pub fn conditions(&self) -> impl Iterator<Item = ObjectCondition> + use<> {
        self.list(&["status", "conditions"]).maps().map(ObjectCondition)
    }

    pub fn condition(&self, kind: &str) -> Option<ObjectCondition> {
        self.conditions().find(|condition| condition.field("type") == kind)
    }

    pub fn condition_is_true(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.is_true())
    }
}
