//! Rebuilds what Crossplane last applied, from the fields that its manager owns.
//!
//! `managedFields` is a tree of the owned paths: `f:NAME` is a field, `k:{…}` an item of a keyed
//! list, `v:…` an item of a set, `i:N` an item by position, and `.` the node itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value as Json;

use crate::{
    limits,
    wire::{Document, Entry, List, Malformed, Text, Unreadable, Value, parse_json, short_hash},
};

const MANAGER_PREFIX: &str = "apiextensions.crossplane.io/composed/";
/// In an apply these are refused, or become preconditions.
const NEVER_SENT: [&str; 6] = [
    "creationTimestamp",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
];

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("not in a form that this release knows, so it can't be sent again as last applied")]
    UnknownForm,
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
}

impl From<Malformed> for Unusable {
    fn from(malformed: Malformed) -> Self {
        Self::Unreadable(malformed.into())
    }
}

type Rebuilt<T> = Result<T, Unusable>;

/// The manager that Crossplane applies this XR's resources with.
pub fn field_manager(xr: &Document) -> String {
    format!(
        "{MANAGER_PREFIX}{}",
        short_hash(&[&format!("{}{}", xr.meta("name"), xr.group_kind())], 64)
    )
}

/// Whether [`last_applied`] has anything to go by.
pub fn has_record(live: &Document, xr: &Document) -> bool {
    owned_fields(live, xr, &live.type_meta().0).is_some()
}

/// `None` if the object has no entry of Crossplane's for its current version.
pub fn last_applied(live: &Document, xr: &Document) -> Rebuilt<Option<Document>> {
    let (api_version, kind) = live.type_meta();
    let Some(owned) = owned_fields(live, xr, &api_version) else { return Ok(None) };
    let mut body = owned_map(live, &owned, 0)?;
    if live.group_kind().is("", "Secret") {
        restore_string_data(&mut body, live, &owned)?;
    }
    body.remove(&["status"])?;
    for field in NEVER_SENT {
        body.remove(&["metadata", field])?;
    }
    // No manager owns these.
    let identity: [(&[&str], Text); 4] = [
        (&["apiVersion"], api_version),
        (&["kind"], kind),
        (&["metadata", "name"], live.meta("name")),
        (&["metadata", "namespace"], live.meta("namespace")),
    ];
    for (path, value) in identity.into_iter().filter(|(_, value)| !value.is_empty()) {
        body.set(path, value).map_err(|_| Unusable::UnknownForm)?;
    }
    body.seal();
    Ok(Some(body))
}

/// Everything of a live object that a client may set.
pub fn whole_copy(live: &Document) -> Result<Document, Malformed> {
    const SETTABLE: [&str; 4] = ["name", "namespace", "labels", "annotations"];
    let metadata = live.map(&["metadata"]).unwrap_or_default().pick(SETTABLE);
    let metadata = Document::of_present(SETTABLE.into_iter().zip(metadata));
    let entries = live.entries()?;
    let rest = entries.iter().filter(|(key, _)| key != "status").cloned();
    Ok(rest.chain([(Text::from_static("metadata"), metadata.into())]).collect())
}

fn owned_fields(live: &Document, xr: &Document, api_version: &Text) -> Option<Document> {
    let field = |entry: &Document, name| entry.text(&[name]).unwrap_or_default();
    let mut entries: Vec<Document> = live.list(&["metadata", "managedFields"]).maps().collect();
    entries.retain(|entry| {
        field(entry, "manager").starts_with(MANAGER_PREFIX)
            && field(entry, "operation") == "Apply"
            && field(entry, "subresource").is_empty()
    });
    if entries.len() > 1 {
        let manager = field_manager(xr);
        entries.retain(|entry| field(entry, "manager") == manager);
    }
    entries.first().filter(|entry| field(entry, "apiVersion") == *api_version)?.map(&["fieldsV1"])
}

fn owned_value(live: Value, owned: &Value, depth: usize) -> Rebuilt<Option<Value>> {
    let owned = owned.as_map().ok_or(Unusable::UnknownForm)?;
    Ok(match live {
        _ if owned.is_empty() => Some(live),
        Value::Map(_) | Value::List(_) if depth >= limits::NESTING => {
            return Err(Unreadable::TooDeep.into());
        }
        Value::Map(map) => Some(owned_map(&map, owned, depth)?.into()),
        Value::List(list) => Some(owned_items(&list, owned, depth)?.into()),
        Value::Opaque(_) => return Err(Malformed.into()),
        scalar => owned.get(".").map(|_| scalar),
    })
}

fn owned_map(live: &Document, owned: &Document, depth: usize) -> Rebuilt<Document> {
    let (live, owned) = (live.entries()?, owned.entries()?);
    let mut live = Arc::unwrap_or_clone(live).into_iter().peekable();
    let mut entries: Vec<Entry> = Vec::with_capacity(owned.len() + 2);
    // Both are sorted, and the common prefix keeps them in step.
    for (step, children) in owned.iter().filter(|(step, _)| step != ".") {
        let name = step.strip_prefix("f:").ok_or(Unusable::UnknownForm)?;
        while live.next_if(|(key, _)| **key < *name).is_some() {}
        if let Some((key, value)) = live.next_if(|(key, _)| key == name) {
            entries.extend(owned_value(value, children, depth + 1)?.map(|value| (key, value)));
        }
    }
    Ok(Document::Open(Arc::new(entries)))
}

/// The owned items of a list, in their live order.
fn owned_items(live: &List, owned: &Document, depth: usize) -> Rebuilt<Vec<Value>> {
    let owned = owned.entries()?;
    let index = ItemIndex::new(&owned)?;
    let mut items = Vec::new();
    for (position, item) in live.items()?.iter().enumerate() {
        if let Some(children) = index.find(position, item)? {
            items.extend(owned_value(item.clone(), children, depth + 1)?);
        }
    }
    Ok(items)
}

/// The steps under a list, each in one canonical spelling.
struct ItemIndex<'a> {
    steps: BTreeMap<String, &'a Value>,
    /// The sets of key fields in use, largest first. An optional key field may be left out.
    key_fields: Vec<Vec<String>>,
    has_values: bool,
}

impl<'a> ItemIndex<'a> {
    /// No real list has anything near this many shapes of key.
    const MAX_KEY_SHAPES: usize = 16;

    fn new(owned: &'a [Entry]) -> Rebuilt<Self> {
        let (mut steps, mut shapes, mut has_values) = (BTreeMap::new(), BTreeSet::new(), false);
        for (step, children) in owned.iter().filter(|(step, _)| step != ".") {
            let (kind, text) = step.split_once(':').ok_or(Unusable::UnknownForm)?;
            let json = parse_json(text, limits::NESTING).ok_or(Unusable::UnknownForm)?;
            match (kind, &json) {
                ("k", Json::Object(key)) => {
                    shapes.extend([key.keys().cloned().collect::<Vec<_>>()]);
                }
                ("v", _) => has_values = true,
                ("i", _) => {}
                _ => return Err(Unusable::UnknownForm),
            }
            steps.insert(format!("{kind}:{}", Value::from(&json).to_json()?), children);
        }
        if shapes.len() > Self::MAX_KEY_SHAPES
            || shapes.iter().any(|shape| shape.len() > Self::MAX_KEY_SHAPES)
        {
            return Err(Unusable::UnknownForm);
        }
        let mut key_fields = Vec::from_iter(shapes);
        key_fields.sort_by_key(|fields| std::cmp::Reverse(fields.len()));
        Ok(Self { steps, key_fields, has_values })
    }

    fn find(&self, position: usize, item: &Value) -> Rebuilt<Option<&'a Value>> {
        let mut spellings = Vec::new();
        for fields in &self.key_fields {
            let key = fields
                .iter()
                .map(|field| Some((field.as_str().into(), item.as_map()?.get(field)?)));
            if let Some(key) = key.collect::<Option<Document>>() {
                spellings.push(format!("k:{}", key.to_json()?));
                break;
            }
        }
        if self.has_values {
            spellings.push(format!("v:{}", item.to_json()?));
        }
        spellings.push(format!("i:{position}"));
        Ok(spellings.iter().find_map(|spelling| self.steps.get(spelling).copied()))
    }
}

/// The API server moves a Secret's `stringData` into `data`, but records ownership of the first.
fn restore_string_data(body: &mut Document, live: &Document, owned: &Document) -> Rebuilt<()> {
    let Some(owned) = owned.map(&["f:stringData"]) else { return Ok(()) };
    let data = Document::Open(live.map(&["data"]).unwrap_or_default().entries()?);
    for (step, _) in owned.entries()?.iter() {
        let Some((key, encoded)) =
            step.strip_prefix("f:").and_then(|key| Some((key, data.text(&[key])?)))
        else {
            continue;
        };
        match STANDARD
            .decode(encoded.as_bytes())
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
        {
            Some(text) => body.set(&["stringData", key], text),
            None => body.set(&["data", key], encoded),
        }
        .map_err(|_| Unusable::UnknownForm)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
