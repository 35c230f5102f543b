//! A set of paths, and its `FieldsV1` form.

use std::collections::BTreeMap;

use rollout_wire::{Document, Malformed, Value};

use super::schema::Schema;

/// A tree of steps: `f:NAME` is a field, `k:{…}` an item of a keyed list, `v:…` an item of a set.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    /// The path that leads here is in the set.
    pub is_member: bool,
    /// None of these is empty.
    children: BTreeMap<String, Fields>,
}

impl Fields {
    pub fn new(is_member: bool, children: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut fields = Self { is_member, children: BTreeMap::new() };
        for (step, child) in children {
            fields.insert(step, child);
        }
        fields
    }

    pub fn insert(&mut self, step: String, child: Self) {
        if !child.is_empty() {
            self.children.insert(step, child);
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&Self> {
        self.children.get(step)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        let is_within = |(step, ours): (&String, &Self)| {
            other.child(step).is_some_and(|theirs| ours.is_subset(theirs))
        };
        (!self.is_member || other.is_member) && self.children.iter().all(is_within)
    }

    pub fn add(&mut self, other: &Self) {
        self.is_member |= other.is_member;
        for (step, theirs) in &other.children {
            self.children.entry(step.clone()).or_default().add(theirs);
        }
    }

    /// Taking a path out leaves the paths below it in.
    pub fn subtract(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        self.children.retain(|step, ours| {
            if let Some(theirs) = other.child(step) {
                ours.subtract(theirs);
            }
            !ours.is_empty()
        });
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        let children = self
            .children
            .iter()
            .filter_map(|(step, ours)| Some((step.clone(), ours.shared_with(other.child(step)?))));
        Self::new(self.is_member && other.is_member, children)
    }

    /// Adds every declared field that leads to a member. An apply does not record those, but they
    /// go when the last thing inside them does.
    pub fn with_declared_parents(mut self, schema: &'static Schema) -> Self {
        for (step, child) in &mut self.children {
            *child = std::mem::take(child).with_declared_parents(schema.below(step));
            child.is_member |= schema.declares_fields();
        }
        self
    }

    pub fn decode(encoded: &Document) -> Result<Self, Malformed> {
        let mut fields = Self::default();
        for (step, below) in encoded.entries()?.iter() {
            let below = below.as_map().ok_or(Malformed)?;
            if step == "." {
                fields.is_member = true;
            } else {
                let mut child = Self::decode(below)?;
                child.is_member |= below.is_empty();
                fields.insert(step.to_string(), child);
            }
        }
        Ok(fields)
    }

    pub fn encode(&self) -> Document {
        let itself = (self.is_member && !self.children.is_empty())
            .then(|| (".".into(), Value::Map(Document::default())));
        let children =
            self.children.iter().map(|(step, child)| (step.as_str().into(), child.encode().into()));
        itself.into_iter().chain(children).collect()
    }
}
