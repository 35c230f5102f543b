//! Reads `managedFields`, the record of who owns which field.
//!
//! Each entry is a tree of the owned paths: `f:NAME` is a field, `k:{…}` an item of a keyed list,
//! `v:…` an item of a set, `i:N` an item by position, and `.` the node itself.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use rollout_base::limits;
use rollout_wire::{Document, Entry, Malformed, Text, Unreadable, Value, parse_json, short_hash};
use serde_json::Value as Json;

const MANAGER_PREFIX: &str = "apiextensions.crossplane.io/composed/";
const REFERENCE_RESOLVER: &str = "managed.crossplane.io/api-simple-reference-resolver";
/// The first apply to an object without a record gives this manager all that the object had.
const BEFORE_FIRST_APPLY: &str = "before-first-apply";

/// The record, or the object, is not in a form that this release knows.
#[derive(Debug)]
pub struct UnknownForm;

impl From<Malformed> for UnknownForm {
    fn from(_: Malformed) -> Self {
        Self
    }
}

impl From<Unreadable> for UnknownForm {
    fn from(_: Unreadable) -> Self {
        Self
    }
}

/// The owners of an object's fields.
#[derive(Default)]
pub struct Owners {
    /// What Crossplane last applied, and what its reference resolver has taken since.
    pub crossplane: Document,
    /// The first of those alone. `None` if Crossplane has no entry, as after a restore.
    pub applied: Option<Document>,
    pub others: Vec<Document>,
    /// Those of the others that apply, and so remove a field by letting go of it.
    pub appliers: Vec<Document>,
    /// Crossplane applied another version, whose paths may differ from the object's.
    pub is_of_another_version: bool,
}

impl Owners {
    pub fn of(live: &Document, xr: &Document) -> Result<Self, UnknownForm> {
        const FIELDS: [&str; 5] = ["manager", "operation", "subresource", "apiVersion", "fieldsV1"];
        let api_version = live.type_meta().0;
        let (mut owners, mut applied, mut resolved) =
            (Self::default(), Vec::new(), Document::default());
        for entry in live.list(&["metadata", "managedFields"]).maps() {
            let [manager, operation, subresource, version, Some(Value::Map(fields))] =
                entry.pick(FIELDS)
            else {
                continue;
            };
            let [manager, operation, subresource, version] =
                [manager, operation, subresource, version]
                    .map(|value| value.and_then(|value| value.scalar_text()).unwrap_or_default());
            match (subresource.is_empty(), operation == "Apply", version == api_version) {
                (true, true, is_current) if manager.starts_with(MANAGER_PREFIX) => {
                    applied.push((manager, is_current, fields));
                }
                (true, true, true) if manager == REFERENCE_RESOLVER => resolved = fields,
                // Crossplane drops this entry just before it applies. A hold that went by it would
                // own more than one from a view just after the drop, which would then remove that.
                _ if manager == BEFORE_FIRST_APPLY => {}
                (true, is_apply, true) => {
                    owners.appliers.extend(is_apply.then(|| fields.clone()));
                    owners.others.push(fields);
                }
                _ => {}
            }
        }
        if applied.len() > 1 {
            let own = field_manager(xr);
            applied.retain(|(manager, ..)| *manager == own);
        }
        if let Some((_, is_current, fields)) = applied.pop() {
            (owners.applied, owners.is_of_another_version) = (Some(fields), !is_current);
        }
        owners.crossplane = union(&owners.applied.clone().unwrap_or_default(), &resolved, 0)?;
        Ok(owners)
    }
}

/// Whether the steps lead to a map that every schema applies key by key.
pub fn is_structural(path: &[Text]) -> bool {
    match path {
        [] => true,
        [top] => matches!(&**top, "f:metadata" | "f:spec" | "f:data" | "f:binaryData"),
        [top, inner] => matches!(
            (&**top, &**inner),
            ("f:metadata", "f:labels" | "f:annotations") | ("f:spec", "f:forProvider")
        ),
        _ => false,
    }
}

fn union(left: &Document, right: &Document, depth: usize) -> Result<Document, UnknownForm> {
    if right.is_empty() {
        return Ok(left.clone());
    }
    if depth >= limits::NESTING {
        return Err(UnknownForm);
    }
    let mut steps: BTreeMap<Text, Value> = left.entries()?.iter().cloned().collect();
    for (step, children) in right.entries()?.iter() {
        let known = steps.get(step).and_then(Value::as_map).cloned().unwrap_or_default();
        let both = union(&known, children.as_map().ok_or(UnknownForm)?, depth + 1)?;
        steps.insert(step.clone(), both.into());
    }
    Ok(steps.into_iter().collect())
}

/// The manager that Crossplane applies this XR's resources with.
pub fn field_manager(xr: &Document) -> String {
    format!(
        "{MANAGER_PREFIX}{}",
        short_hash(&[&format!("{}{}", xr.meta("name"), xr.group_kind())], 64)
    )
}

/// Everything of a live object that a client may set.
pub(super) fn whole_copy(live: &Document) -> Result<Document, Malformed> {
    const SETTABLE: [&str; 4] = ["name", "namespace", "labels", "annotations"];
    let metadata = live.map(&["metadata"]).unwrap_or_default().pick(SETTABLE);
    let metadata = Document::of_present(SETTABLE.into_iter().zip(metadata));
    let entries = live.entries()?;
    let rest = entries.iter().filter(|(key, _)| key != "status").cloned();
    Ok(rest.chain([(Text::from_static("metadata"), metadata.into())]).collect())
}

/// The steps under a list, each in one canonical spelling.
pub struct ItemIndex<'a> {
    steps: BTreeMap<Cow<'a, str>, &'a Entry>,
    /// The sets of key fields in use, largest first. An optional key field may be left out.
    key_fields: Vec<Vec<String>>,
    has_values: bool,
}

impl<'a> ItemIndex<'a> {
    /// No real list has anything near this many shapes of key.
    const MAX_KEY_SHAPES: usize = 16;

    pub fn new(owned: &'a [Entry]) -> Result<Self, UnknownForm> {
        let (mut steps, mut has_values) = (BTreeMap::new(), false);
        let mut shapes: BTreeSet<Vec<String>> = BTreeSet::new();
        for entry @ (step, _) in owned.iter().filter(|(step, _)| step != ".") {
            if let Some(field) = plain_key_field(step) {
                if !shapes.iter().take(Self::MAX_KEY_SHAPES).any(|shape| *shape == [field]) {
                    shapes.insert(vec![field.to_owned()]);
                }
                steps.insert(Cow::Borrowed(&**step), entry);
                continue;
            }
            let (kind, text) = step.split_once(':').ok_or(UnknownForm)?;
            let json = parse_json(text, limits::NESTING).ok_or(UnknownForm)?;
            match (kind, &json) {
                ("k", Json::Object(key)) => {
                    shapes.extend([key.keys().cloned().collect::<Vec<_>>()]);
                }
                ("v", _) => has_values = true,
                ("i", _) => {}
                _ => return Err(UnknownForm),
            }
            steps.insert(format!("{kind}:{}", Value::from(&json).to_json()?).into(), entry);
        }
        if shapes.len() > Self::MAX_KEY_SHAPES
            || shapes.iter().any(|shape| shape.len() > Self::MAX_KEY_SHAPES)
        {
            return Err(UnknownForm);
        }
        let mut key_fields = Vec::from_iter(shapes);
        key_fields.sort_by_key(|fields| std::cmp::Reverse(fields.len()));
        Ok(Self { steps, key_fields, has_values })
    }

    /// The step that names the item with what is owned under it, and the item with its whole key.
    pub fn find(
        &self,
        position: usize,
        item: &Value,
    ) -> Result<Option<(&'a Entry, Value)>, UnknownForm> {
        match self.find_as_it_is(position, item)? {
            Some(step) => Ok(Some((step, item.clone()))),
            None => self.find_completed(item),
        }
    }

    /// The fields that tell items apart.
    pub fn key_fields(&self) -> impl Iterator<Item = &str> {
        self.key_fields.iter().flatten().map(String::as_str)
    }

    fn find_as_it_is(
        &self,
        position: usize,
        item: &Value,
    ) -> Result<Option<&'a Entry>, UnknownForm> {
        let step = |spelling: String| self.steps.get(&*spelling).copied();
        let mut found = self.key_of(item)?.and_then(step);
        if found.is_none() && self.has_values {
            found = step(format!("v:{}", item.to_json()?));
        }
        Ok(found.or_else(|| step(format!("i:{position}"))))
    }

    /// The step of an item that lacks a part of its key, and the item with that part. Go leaves a
    /// zero value out of an object, as in `imagePullSecrets: [{name: ""}]`, and a port has a default.
    fn find_completed(&self, item: &Value) -> Result<Option<(&'a Entry, Value)>, UnknownForm> {
        let Some(item) = item.as_map() else { return Ok(None) };
        for fields in &self.key_fields {
            let lacking: Vec<_> = fields.iter().filter(|field| item.get(field).is_none()).collect();
            if lacking.is_empty() {
                continue;
            }
            for implied in ["".into(), Value::Number(0.0), false.into(), "TCP".into()] {
                let mut completed = item.clone();
                for field in &lacking {
                    completed.set(&[field], implied.clone()).map_err(|_| UnknownForm)?;
                }
                let completed = Value::Map(completed);
                if let Some(step) = self.key_of(&completed)?.and_then(|key| self.steps.get(&*key)) {
                    return Ok(Some((step, completed)));
                }
            }
        }
        Ok(None)
    }

    fn key_of(&self, item: &Value) -> Result<Option<String>, UnknownForm> {
        if let ([fields], Some(item)) = (&self.key_fields[..], item.as_map())
            && let [field] = &fields[..]
            && let text = item.str(&[field])
            && is_plain(field)
            && is_plain(text)
        {
            return Ok(Some([r#"k:{""#, field, r#"":""#, text, r#""}"#].concat()));
        }
        let key = self.key_fields.iter().find_map(|fields| {
            let entry = |field: &String| Some((field.as_str().into(), item.as_map()?.get(field)?));
            fields.iter().map(entry).collect::<Option<Document>>()
        });
        key.map(|key| Ok(format!("k:{}", key.to_json()?))).transpose()
    }
}

/// The field of a step such as `k:{"name":"web"}`. Nearly all are such, and need no parsing.
fn plain_key_field(step: &str) -> Option<&str> {
    let (field, rest) = step.strip_prefix(r#"k:{""#)?.split_once('"')?;
    let text = rest.strip_prefix(r#":""#)?.strip_suffix(r#""}"#)?;
    (is_plain(field) && is_plain(text)).then_some(field)
}

/// Whether it is not empty, and JSON writes it without an escape.
fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| !matches!(byte, ..b' ' | b'"' | b'\\'))
}

/// Whether a field stays if an Operation's write leaves it out.
///
/// Each Operation applies under a new manager, which its retries share, and a field is removed when
/// its last manager omits it. So a field must be repeated. But each manager that repeats it keeps an
/// entry in `managedFields` for good, and two are enough, since at most one is this Operation's.
pub fn outlasts_omission(object: &Document, path: &[&str]) -> bool {
    let fields: Vec<String> = path.iter().map(|key| format!("f:{key}")).collect();
    let owned: Vec<&str> =
        ["fieldsV1"].into_iter().chain(fields.iter().map(String::as_str)).collect();
    let entries = object.list(&["metadata", "managedFields"]).maps();
    entries.filter(|entry| entry.at(&owned).is_some()).count() >= 2
}
