//! The fields in which two states of an object differ.

mod immutable;

use std::{collections::BTreeSet, fmt::Write};

use rollout_core::kube::names;
use rollout_wire::{Document, Unreadable};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value as Json};
use similar::{Algorithm, capture_diff_slices};

pub use self::immutable::{Immutable, mark_built_in};
use crate::{Failure, files::schemas, secrets, secrets::MASK};

/// What Crossplane, a controller or this function keeps track of in labels and annotations.
const BOOKKEEPING: [&str; 14] = [
    names::EARLIER_REVISIONS,
    names::FIELDS,
    names::FORMER_PINS,
    names::COMPOSITE,
    names::CLAIM[0],
    names::CLAIM[1],
    names::MOVED,
    names::PINS,
    names::RECORD,
    names::REPLACE,
    names::RESOURCE_KEY,
    names::REVISION,
    names::STEP,
    "kubectl.kubernetes.io/last-applied-configuration",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Field(String),
    Index(usize),
    /// The item of a list that has this `name`.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Field {
    #[serde(serialize_with = "serialize_path")]
    pub path: Vec<Segment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Json>,
    /// It is in a Secret's data, or holds a secret.
    pub sensitive: bool,
    pub immutable: Option<Immutable>,
}

/// Such as `spec.containers[name=web].ports[0]`.
pub fn spell(path: &[Segment]) -> String {
    let is_plain = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    let mut text = String::new();
    for step in path {
        let _ = match step {
            Segment::Field(name) if !is_plain(name) => write!(text, "[{}]", Json::from(&**name)),
            Segment::Field(name) if text.is_empty() => write!(text, "{name}"),
            Segment::Field(name) => write!(text, ".{name}"),
            Segment::Index(index) => write!(text, "[{index}]"),
            Segment::Named(name) if is_plain(name) => write!(text, "[name={name}]"),
            Segment::Named(name) => write!(text, "[name={}]", Json::from(&**name)),
        };
    }
    text
}

fn serialize_path<S: Serializer>(path: &[Segment], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&spell(path))
}

/// What a Composition's author sets of an object, without the status and the bookkeeping.
pub fn content(object: &Document) -> Result<Json, Unreadable> {
    let mut content = Map::new();
    for (name, value) in object.entries()?.iter() {
        if !matches!(&**name, "metadata" | "status") {
            content.insert(name.to_string(), value.to_json()?);
        }
    }
    let mut metadata = Map::new();
    let is_moved = object.annotation(names::MOVED).is_some();
    for name in ["annotations", "labels"] {
        let mut kept = Map::new();
        for (key, value) in object.map(&["metadata", name]).unwrap_or_default().entries()?.iter() {
            if !(is_bookkeeping(key) || is_moved && [names::GROUP, names::INDEX].contains(&&**key))
            {
                kept.insert(key.to_string(), value.to_json()?);
            }
        }
        metadata.extend((!kept.is_empty()).then(|| (name.to_owned(), kept.into())));
    }
    content.extend((!metadata.is_empty()).then(|| ("metadata".to_owned(), metadata.into())));
    let mut content = Json::Object(content);
    secrets::fold_string_data(&mut content);
    Ok(content)
}

/// The finalizers and owners of an object, but for its XR. Controllers add their own, so only an
/// update can tell which are the body's.
pub fn ties(object: &Document) -> Json {
    let list = |name| {
        let items = object.list(&["metadata", name]).items().unwrap_or_default();
        let items = items.iter().filter_map(|item| item.to_json().ok());
        let items: Vec<Json> = items.filter(|item| item["controller"] != true).collect();
        (!items.is_empty()).then_some((name, items))
    };
    let metadata: Json = ["finalizers", "ownerReferences"].into_iter().filter_map(list).collect();
    serde_json::json!({"metadata": metadata})
}

/// The XR's status, without its conditions.
pub fn status(xr: &Document) -> Result<Json, Failure> {
    let mut status = xr.map(&["status"]).unwrap_or_default();
    status.remove(&["conditions"]).map_err(Failure::failed)?;
    status.to_json().map_err(Failure::failed)
}

/// A quick test that the two have the same [`content`] and [`ties`]. It may miss that they do.
pub fn has_only_new_marks(old: &Document, new: &Document) -> bool {
    let own = |object: &Document, name| {
        let entries =
            object.map(&["metadata", name]).unwrap_or_default().entries().unwrap_or_default();
        let own = entries.iter().filter(|(key, _)| !is_bookkeeping(key));
        own.cloned().collect::<Document>().to_wire()
    };
    let rest = |object: &Document| {
        let mut rest = object.clone();
        rest.remove(&["metadata"]).ok().map(|()| rest.to_wire())
    };
    ["annotations", "labels"].into_iter().all(|name| own(old, name) == own(new, name))
        && rest(old).is_some_and(|old| Some(old) == rest(new))
        && ties(old) == ties(new)
}

fn is_bookkeeping(key: &str) -> bool {
    BOOKKEEPING.contains(&key) || names::is_mark(key)
}

/// The differences between two [`content`]s of a kind with this schema, which may be null.
pub fn between(mut old: Json, mut new: Json, schema: &Json) -> Vec<Field> {
    for side in [&mut old, &mut new] {
        schemas::apply_defaults(side, schema);
    }
    let mut walk = Walk { schema, ..Walk::new() };
    walk.compare(Some(&old), Some(&new));
    walk.fields
}

/// The fields of a new object's [`content`], but for its type.
pub fn all_new(content: &Json) -> Vec<Field> {
    let mut walk = Walk::new();
    walk.compare(None, Some(content));
    let is_type =
        |step: &Segment| matches!(step, Segment::Field(it) if it == "apiVersion" || it == "kind");
    walk.fields.retain(|field| !field.path.first().is_some_and(is_type));
    walk.fields
}

struct Walk<'s> {
    schema: &'s Json,
    path: Vec<Segment>,
    /// How many steps of the path lead to something that both sides have.
    shared: usize,
    is_secret: bool,
    fields: Vec<Field>,
}

impl Walk<'_> {
    fn new() -> Self {
        Self { schema: &Json::Null, path: vec![], shared: 0, is_secret: false, fields: vec![] }
    }

    fn enter(&mut self, step: Segment, old: Option<&Json>, new: Option<&Json>) {
        let is_shared = usize::from(old.is_some() && new.is_some());
        self.path.push(step);
        self.shared += is_shared;
        self.compare(old, new);
        self.shared -= is_shared;
        self.path.pop();
    }

    fn compare(&mut self, old: Option<&Json>, new: Option<&Json>) {
        // The API server drops a null. An earlier plan's output has lost what it masked.
        let [old, new] = [old, new].map(|side| side.filter(|value| !value.is_null()));
        if old == new || old.is_some_and(|old| old == MASK) && new.is_some() {
            return;
        }
        let all = |is: fn(&Json) -> bool| old.into_iter().chain(new).all(is);
        let any = |is: fn(&Json) -> bool| old.into_iter().chain(new).any(is);
        let is_both = old.is_some() && new.is_some();
        if all(Json::is_object) && any(|map| map.as_object().is_some_and(|map| !map.is_empty())) {
            self.maps(old, new);
        } else if all(Json::is_array) && (is_both || any(|list| list[0].is_object())) {
            let [old, new] =
                [old, new].map(|list| list.and_then(Json::as_array).map(Vec::as_slice));
            self.lists(old.unwrap_or_default(), new.unwrap_or_default());
        } else {
            self.fields.push(Field {
                path: self.path.clone(),
                old: old.cloned(),
                new: new.cloned(),
                sensitive: self.is_secret,
                immutable: immutable::immutable(self.schema, &self.path, self.shared),
            });
        }
    }

    fn maps(&mut self, old: Option<&Json>, new: Option<&Json>) {
        let sides = || old.into_iter().chain(new);
        let names: BTreeSet<&String> =
            sides().filter_map(Json::as_object).flat_map(Map::keys).collect();
        let (was_secret, is_secret) = (self.is_secret, sides().any(secrets::is_secret));
        for name in names {
            self.is_secret = was_secret || is_secret && secrets::DATA_FIELDS.contains(&&**name);
            let [old, new] = [old, new].map(|side| side?.get(name));
            self.enter(Segment::Field(name.clone()), old, new);
        }
        self.is_secret = was_secret;
    }

    /// Lines up the items by their names, if all have their own, and else by their content.
    fn lists(&mut self, old: &[Json], new: &[Json]) {
        let names = |items: &[Json]| {
            let names = items.iter().map(|item| Some(item["name"].as_str()?.to_owned()));
            let names: Vec<String> = names.collect::<Option<_>>()?;
            (names.iter().collect::<BTreeSet<_>>().len() == names.len()).then_some(names)
        };
        let texts = |items: &[Json]| items.iter().map(Json::to_string).collect::<Vec<_>>();
        let by_name = names(old).zip(names(new));
        let is_named = by_name.is_some();
        let (old_keys, new_keys) = by_name.unwrap_or_else(|| (texts(old), texts(new)));
        for operation in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
            let (mut from, mut to) = (operation.old_range(), operation.new_range());
            let is_paired = !is_named || operation.tag() == similar::DiffTag::Equal;
            loop {
                let before = from.next();
                let after = if is_paired || before.is_none() { to.next() } else { None };
                let (index, key) = match (before, after) {
                    (_, Some(index)) => (index, &new_keys[index]),
                    (Some(index), None) => (index, &old_keys[index]),
                    (None, None) => break,
                };
                let step =
                    if is_named { Segment::Named(key.clone()) } else { Segment::Index(index) };
                self.enter(step, before.map(|at| &old[at]), after.map(|at| &new[at]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;
    use serde_json::Value as Json;

    use super::{between, spell};

    fn diff(old: &str, new: &str) -> Vec<String> {
        let side = |value: Option<Json>| value.map_or("-".to_owned(), |it| it.to_string());
        let fields = between(yaml(old), yaml(new), &Json::Null).into_iter();
        fields.map(|it| format!("{} {} {}", spell(&it.path), side(it.old), side(it.new))).collect()
    }

    #[test]
    fn a_new_map_shows_each_of_its_fields() {
        assert_eq!(diff("{a: 1}", "{a: 2, b: {c.d: [1]}}"), ["a 1 2", r#"b["c.d"] - [1]"#]);
    }

    #[test]
    fn an_inserted_item_does_not_shift_the_others() {
        assert_eq!(diff("{a: [1, 2, 3]}", "{a: [0, 1, 2, 3]}"), ["a[0] - 0"]);
    }

    #[test]
    fn items_with_names_are_matched_by_them() {
        assert_eq!(
            diff("{a: [{name: p}, {name: q, v: 1}]}", "{a: [{name: q, v: 2}]}"),
            [r#"a[name=p].name "p" -"#, "a[name=q].v 1 2"]
        );
    }

    #[test]
    fn another_order_is_a_difference() {
        assert_eq!(diff("{a: [{name: p}, {name: q}]}", "{a: [{name: q}, {name: p}]}").len(), 2);
    }

    #[test]
    fn null_is_the_same_as_absent() {
        assert_eq!(diff("{a: null}", "{b: null}"), [""; 0]);
    }

    #[test]
    fn a_default_of_the_crd_is_no_difference() {
        let schema = yaml("{properties: {size: {default: 1}}}");
        assert_eq!(between(yaml("{size: 1}"), yaml("{}"), &schema), []);
    }
}
