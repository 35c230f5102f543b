//! Tells from `status.atProvider` whether a change has reached the cloud.
//!
//! Upjet's providers report Ready and Synced while an update still runs. But most fields of
//! `spec.forProvider` have a twin in `status.atProvider`, and that keeps its old value meanwhile.

use std::collections::BTreeSet;

use rollout_base::limits;
use rollout_wire::{Document, FieldPath, Segment, Text, Value, digest, hex};
use serde::{Deserialize, Serialize};

/// How many changed fields are noted. One that lags shows an unfinished update, so a few will do.
const MOST_FIELDS: usize = 8;
const MOST_PATH_BYTES: usize = 200;

const SPEC: [&str; 2] = ["spec", "forProvider"];
const STATUS: [&str; 2] = ["status", "atProvider"];

/// A field that must still leave its old value.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Mirrored {
    /// Under `status.atProvider`.
    pub path: String,
    /// A fingerprint, since the value may be secret.
    pub old: String,
}

impl Mirrored {
    pub fn lags(&self, live: &Document) -> bool {
        let old_values = |root: &[&str], in_any_block| self.old_values(live.at(root), in_any_block);
        // A later step or a webhook may have put the old value back, and then nothing will change.
        old_values(&STATUS, false) > old_values(&SPEC, false)
            // A provider may report blocks in its own order, and others may keep that value.
            && old_values(&STATUS, true) > old_values(&SPEC, true)
    }

    fn old_values(&self, root: Option<Value>, in_any_block: bool) -> usize {
        let values = self.values(root, in_any_block);
        values.iter().filter(|value| fingerprint(value) == self.old).count()
    }

    /// What is at its path, or with `in_any_block` at that path with any indices.
    fn values(&self, root: Option<Value>, in_any_block: bool) -> Vec<Value> {
        let Ok(path) = self.path.parse::<FieldPath>() else { return Vec::new() };
        let step = |value: &Value, segment: &Segment| match (value, segment) {
            (Value::List(list), Segment::Index(_)) if in_any_block => {
                list.items().unwrap_or_default().to_vec()
            }
            _ => child(value, segment).into_iter().collect(),
        };
        path.segments().iter().fold(root.into_iter().collect(), |values: Vec<Value>, segment| {
            values.iter().flat_map(|value| step(value, segment)).collect()
        })
    }
}

/// The fields that `wanted` changes, and that the provider mirrors exactly. Those of `earlier`, the
/// last update, stay while the cloud has yet to follow it.
pub fn changed_fields(live: &Document, wanted: &Document, earlier: &[Mirrored]) -> Vec<Mirrored> {
    let mut search = Search { path: Vec::new(), found: still_pending(live, earlier) };
    if let (Some(wanted), Some(spec), Some(status), true) =
        (wanted.at(&SPEC), live.at(&SPEC), live.at(&STATUS), is_updated_by_provider(wanted))
    {
        search.compare(&wanted, &spec, &status);
    }
    search.found.retain(|field| {
        !field.values(wanted.at(&SPEC), true).is_empty()
            && field.old_values(wanted.at(&SPEC), false) == 0
    });
    search.found.truncate(MOST_FIELDS);
    search.found
}

/// The cloud will pass through the values of the last update, so those are old ones now, too.
fn still_pending(live: &Document, earlier: &[Mirrored]) -> Vec<Mirrored> {
    let lagging: BTreeSet<&str> =
        earlier.iter().filter(|field| field.lags(live)).map(|field| &*field.path).collect();
    let mut pending = Vec::new();
    for field in earlier.iter().filter(|field| lagging.contains(&*field.path)) {
        let superseded = field.values(live.at(&SPEC), false).first().map(fingerprint);
        for old in [field.old.clone()].into_iter().chain(superseded) {
            let field = Mirrored { path: field.path.clone(), old };
            pending.extend((!pending.contains(&field)).then_some(field));
        }
    }
    pending
}

fn is_updated_by_provider(body: &Document) -> bool {
    let policies = body.list(&["spec", "managementPolicies"]).items().unwrap_or_default();
    policies.is_empty()
        || policies.iter().any(|policy| matches!(policy.as_str(), Some("*" | "Update")))
}

struct Search {
    path: Vec<Segment>,
    found: Vec<Mirrored>,
}

impl Search {
    fn compare(&mut self, wanted: &Value, spec: &Value, status: &Value) {
        if self.found.len() >= MOST_FIELDS || self.path.len() >= limits::NESTING || wanted.is_null()
        {
            return;
        }
        let (old, before) = (fingerprint(spec), self.found.len());
        if old == fingerprint(wanted) {
            return;
        }
        let [spec_opened, status_opened] = [spec, status].map(opened);
        for (segment, wanted) in children(wanted) {
            if let Some((spec, status)) =
                child(&spec_opened, &segment).zip(child(&status_opened, &segment))
            {
                self.path.push(segment);
                self.compare(&wanted, &spec, &status);
                self.path.pop();
            }
        }
        // A field that leaves a map may well stay in the cloud, and a new order is no change there.
        let is_awaited = match (wanted, spec) {
            (Value::List(_), Value::List(_)) => {
                scalars(wanted).is_some_and(|new| Some(new) != scalars(spec))
            }
            (Value::Map(_), _) => false,
            _ => true,
        };
        if is_awaited && self.found.len() == before && fingerprint(status) == old {
            let path = FieldPath::from(self.path.clone()).to_string();
            let is_new = self.found.iter().all(|field| field.path != path);
            self.found.extend(
                (is_new && path.len() <= MOST_PATH_BYTES).then_some(Mirrored { path, old }),
            );
        }
    }
}

/// The same value, in which each child is quick to find.
fn opened(value: &Value) -> Value {
    match value {
        Value::Map(map) => Document::Open(map.entries().unwrap_or_default()).into(),
        Value::List(list) => list.items().unwrap_or_default().to_vec().into(),
        scalar => scalar.clone(),
    }
}

/// The fields of a map, or the blocks of a list. A provider may sort a list of scalars.
fn children(value: &Value) -> Vec<(Segment, Value)> {
    match value {
        Value::Map(map) => {
            let entries = map.entries().unwrap_or_default();
            entries
                .iter()
                .map(|(key, value)| (Segment::Field(key.clone()), value.clone()))
                .collect()
        }
        Value::List(list) => {
            let items = list.items().unwrap_or_default();
            let blocks = items.iter().enumerate().filter(|(_, item)| item.as_map().is_some());
            blocks.map(|(at, item)| (Segment::Index(at), item.clone())).collect()
        }
        _ => Vec::new(),
    }
}

/// The items of a list of scalars, in any order. An empty list is as good as a removed field.
fn scalars(list: &Value) -> Option<BTreeSet<Text>> {
    let Value::List(list) = list else { return None };
    let items = list.items().ok().filter(|items| !items.is_empty())?;
    items.iter().map(Value::scalar_text).collect()
}

fn child(value: &Value, segment: &Segment) -> Option<Value> {
    match (value, segment) {
        (Value::Map(map), Segment::Field(key)) => map.get(key),
        (Value::List(list), Segment::Index(at)) => list.items().ok()?.get(*at).cloned(),
        _ => None,
    }
}

pub fn fingerprint(value: &Value) -> String {
    digest(&Document::of([("", value.clone())])).map(|digest| hex(&digest, 8)).unwrap_or_default()
}
