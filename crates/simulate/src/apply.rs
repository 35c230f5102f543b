//! Server-side apply, as Kubernetes 1.34 does it. `tests/e2e/test_apply.py` compares the two.
//!
//! It shares no code with the function, whose reading of `managedFields` it is there to test.

mod fields;
mod schema;
mod values;

use rollout_wire::{Document, GroupKind, Malformed, Text, Unreadable, Value};
use serde_json::{Value as Json, json};

use self::{
    fields::Fields,
    schema::Schema,
    values::{Difference, compare, fields_of, has_hole, merge, without},
};

/// Owns all that an object had when it was first applied to.
pub const BEFORE_FIRST_APPLY: &str = "before-first-apply";
const APPLY: &str = "Apply";
const UPDATE: &str = "Update";

/// An apply without force would change a field of this other manager's.
#[derive(Debug, thiserror::Error)]
#[error("it conflicts with {0}")]
pub struct Conflict(Text);

/// One entry of `managedFields`.
struct Owner {
    manager: Text,
    operation: Text,
    api_version: Text,
    subresource: Option<Text>,
    fields: Fields,
}

/// An object, and who owns its fields. The status is a subresource, and has no part in this.
pub struct Managed {
    pub object: Json,
    owners: Vec<Owner>,
    schema: &'static Schema,
}

impl Managed {
    /// The first apply, which has nothing to merge with.
    pub fn create(manager: &str, applied: &Json) -> Self {
        let text = |field| Text::from(applied[field].as_str().unwrap_or_default());
        let schema = Schema::of(&GroupKind::new(&text("apiVersion"), text("kind")));
        let mut created = Self { object: applied.clone(), owners: Vec::new(), schema };
        created.record(manager, APPLY, fields_of(applied, schema));
        created
    }

    pub fn read(live: &Document) -> Result<Self, Unreadable> {
        let owners = live.list(&["metadata", "managedFields"]).maps().map(|entry| {
            let text = |field| entry.text(&[field]);
            Ok(Owner {
                manager: text("manager").unwrap_or_default(),
                operation: text("operation").unwrap_or_default(),
                api_version: text("apiVersion").unwrap_or_default(),
                subresource: text("subresource"),
                fields: Fields::decode(&entry.map(&["fieldsV1"]).unwrap_or_default())?,
            })
        });
        let mut object = live.clone();
        object.remove(&["status"])?;
        object.remove(&["metadata", "managedFields"])?;
        Ok(Self {
            object: object.to_json()?,
            owners: owners.collect::<Result<_, Malformed>>()?,
            schema: Schema::of(&live.group_kind()),
        })
    }

    /// The value of `metadata.managedFields`.
    pub fn entries(&self) -> Vec<Value> {
        let entry = |owner: &Owner| {
            Document::of_present([
                ("apiVersion", Some((&owner.api_version).into())),
                ("fieldsType", Some("FieldsV1".into())),
                ("fieldsV1", Some(owner.fields.encode().into())),
                ("manager", Some((&owner.manager).into())),
                ("operation", Some((&owner.operation).into())),
                ("subresource", owner.subresource.as_ref().map(Value::from)),
            ])
        };
        self.owners.iter().map(|owner| entry(owner).into()).collect()
    }

    /// Removes entries, and leaves their fields in the object.
    pub fn forget(&mut self, is_forgotten: impl Fn(&str) -> bool) {
        self.owners.retain(|owner| !is_forgotten(&owner.manager));
    }

    /// After a conflict this value is of no more use.
    pub fn apply(&mut self, manager: &str, applied: &Json, force: bool) -> Result<(), Conflict> {
        if self.owners.is_empty() {
            let everything = compare(Some(&json!({})), Some(&self.object), self.schema);
            self.record(BEFORE_FIRST_APPLY, UPDATE, everything.written);
        }
        let (previous, current) = (self.take(manager, APPLY), fields_of(applied, self.schema));
        let merged = self.prune(merge(&self.object, applied, self.schema), previous, &current);
        let difference = compare(Some(&self.object), Some(&merged), self.schema);
        let loses = |owner: &&Owner| !owner.fields.shared_with(&difference.written).is_empty();
        if !force && let Some(loser) = self.owners.iter().find(loses) {
            return Err(Conflict(loser.manager.clone()));
        }
        self.store(merged, &difference);
        self.record(manager, APPLY, current);
        Ok(())
    }

    /// Pruning leaves null in place of a map or list that it empties but someone still owns. A CRD's
    /// validation then refuses the apply.
    pub fn has_hole(&self, applied: &Json) -> bool {
        has_hole(&self.object, Some(applied), self.schema)
    }

    /// A write of the whole object, or a patch. The manager takes what it changes.
    pub fn update(&mut self, manager: &str, updated: Json) {
        // An object that has lost its entries gets none until the next apply.
        if self.owners.is_empty() {
            self.object = updated;
            return;
        }
        let difference = compare(Some(&self.object), Some(&updated), self.schema);
        let mut fields = self.take(manager, UPDATE);
        fields.subtract(&difference.removed);
        fields.add(&difference.written);
        self.store(updated, &difference);
        self.record(manager, UPDATE, fields);
    }

    /// Removes what the manager applied before, unless someone still owns it.
    fn prune(&self, merged: Json, previous: Fields, current: &Fields) -> Json {
        if previous.is_subset(current) {
            return merged;
        }
        let schema = self.schema;
        let paths = |value: &Json| fields_of(value, schema).with_declared_parents(schema);
        let previous = previous.with_declared_parents(schema);
        let mut owned = current.clone();
        for owner in &self.owners {
            owned.add(&owner.fields);
        }
        let mut all = paths(&merged);
        let mut unclaimed = all.clone();
        unclaimed.subtract(&paths(&without(&merged, &previous, schema)));
        unclaimed.subtract(&owned.with_declared_parents(schema));
        all.subtract(&paths(&without(&merged, &unclaimed, schema)));
        // A field that nobody ever owned stays, unless what holds it goes.
        without(&merged, &all.shared_with(&previous), schema)
    }

    fn take(&mut self, manager: &str, operation: &str) -> Fields {
        let at = self.owners.iter().position(|owner| {
            owner.manager == manager && owner.operation == operation && owner.subresource.is_none()
        });
        at.map(|at| self.owners.remove(at).fields).unwrap_or_default()
    }

    /// The other managers lose whatever changed.
    fn store(&mut self, object: Json, difference: &Difference) {
        self.object = object;
        self.owners.retain_mut(|owner| {
            owner.fields.subtract(&difference.written);
            owner.fields.subtract(&difference.removed);
            !owner.fields.is_empty()
        });
    }

    fn record(&mut self, manager: &str, operation: &'static str, mut fields: Fields) {
        fields.subtract(&NEVER_OWNED);
        if !fields.is_empty() {
            self.owners.push(Owner {
                manager: manager.into(),
                operation: Text::from_static(operation),
                api_version: self.object["apiVersion"].as_str().unwrap_or_default().into(),
                subresource: None,
                fields,
            });
            self.owners.sort_by(|a, b| (&a.operation, &a.manager).cmp(&(&b.operation, &b.manager)));
        }
    }
}

static NEVER_OWNED: std::sync::LazyLock<Fields> = std::sync::LazyLock::new(|| {
    let leaf = |name| (format!("f:{name}"), Fields::new(true, []));
    let metadata =
        ["creationTimestamp", "generation", "name", "namespace", "resourceVersion", "uid"];
    let metadata = ("f:metadata".to_owned(), Fields::new(true, metadata.map(leaf)));
    Fields::new(false, [leaf("apiVersion"), leaf("kind"), metadata])
});
