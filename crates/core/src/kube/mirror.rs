//! Tells from `status.atProvider` whether a change has reached the cloud.
//!
//! Upjet's providers report Ready and Synced while an update still runs. But most fields of
//! `spec.forProvider` have a twin in `status.atProvider`, and that keeps its old value meanwhile.

mod added;
mod release;

use std::collections::BTreeSet;

use rollout_base::limits;
use rollout_wire::{Document, FieldPath, Segment, Text, Value, WriteError, digest, hex};
use serde::{Deserialize, Serialize};

use super::{normal, recognize::is_wrapper};

/// How many changed fields are noted. One that lags shows an unfinished update, so a few will do.
const MOST_FIELDS: usize = 8;
const MOST_PATH_BYTES: usize = 200;

const SPEC: [&str; 2] = ["spec", "forProvider"];
const STATUS: [&str; 2] = ["status", "atProvider"];

/// A field that must still leave its old value.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Mirrored {
    /// Under `status.atProvider`.
    pub path: String,
    /// A fingerprint, since the value may be secret.
    pub old: String,
    /// A fingerprint of the spec that the old value comes from, if that is not the same value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// It had no value, and must get one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub added: bool,
    /// It is left from an earlier update, so not showing the old value proves nothing of this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ahead: bool,
}

impl Mirrored {
    pub fn lags(&self, live: &Document) -> bool {
        if self.added {
            return added::lags(self, live);
        }
        let in_status = |in_any_block| self.count(&self.old, live.at(&STATUS), in_any_block);
        let in_spec = |in_any_block| self.count(self.source(), live.at(&SPEC), in_any_block);
        // A later step or a webhook may have put the old value back, and then nothing will change.
        in_status(false) > in_spec(false)
            // A provider may report blocks in its own order, and others may keep that value.
            && in_status(true) > in_spec(true)
    }

    /// Gives the body's spec the value that the provider reports, or none.
    pub fn take_back(&self, live: &Document, body: &mut Document) -> Result<(), WriteError> {
        let reported =
            self.values(live.at(&STATUS), false).into_iter().next().filter(|_| !self.added);
        match self.path.parse::<FieldPath>().ok().zip(body.at(&SPEC)) {
            Some((path, spec)) => {
                body.set(&SPEC, with(spec, path.segments(), reported)?.unwrap_or(Value::Null))
            }
            None => Ok(()),
        }
    }

    fn source(&self) -> &str {
        self.from.as_ref().unwrap_or(&self.old)
    }

    fn count(&self, sought: &str, root: Option<Value>, in_any_block: bool) -> usize {
        self.values(root, in_any_block).iter().filter(|value| fingerprint(value) == sought).count()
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

/// `whole` with `part` at the path. It is left as it is if it has no such place.
fn with(whole: Value, path: &[Segment], part: Option<Value>) -> Result<Option<Value>, WriteError> {
    let Some((segment, rest)) = path.split_first() else { return Ok(part) };
    let Some(inner) = child(&whole, segment) else { return Ok(Some(whole)) };
    let inner = with(inner, rest, part)?;
    Ok(Some(match (whole, segment) {
        (Value::Map(mut map), Segment::Field(key)) => {
            map.update(key, |slot| *slot = inner)?;
            map.into()
        }
        (Value::List(list), Segment::Index(at)) => {
            let mut items = list.items()?.to_vec();
            items.splice(at..=at, inner);
            items.into()
        }
        (other, _) => other,
    }))
}

/// The fields that `wanted` changes, and that the provider reports in some form. Those of `earlier`, the
/// last update, stay while the cloud has yet to follow it.
pub fn changed_fields(live: &Document, wanted: &Document, earlier: &[Mirrored]) -> Vec<Mirrored> {
    if release::is_one(live) {
        let awaited =
            release::awaited(live, wanted, earlier).filter(|_| is_updated_by_provider(wanted));
        return awaited.into_iter().collect();
    }
    let mut search = Search {
        path: Vec::new(),
        found: still_pending(live, wanted, earlier),
        reports_additions: added::are_reported(live),
        is_wrapper: is_wrapper(live),
    };
    if let (Some(wanted), Some(spec), Some(status), true) =
        (wanted.at(&SPEC), live.at(&SPEC), live.at(&STATUS), is_updated_by_provider(wanted))
    {
        search.compare(&wanted, &spec, &status);
    }
    search.found.retain(|field| {
        !field.values(wanted.at(&SPEC), true).is_empty()
            && [&field.old, field.source()]
                .iter()
                .all(|it| field.count(it, wanted.at(&SPEC), false) == 0)
    });
    search.found.truncate(MOST_FIELDS);
    search.found
}

/// The cloud will pass through the values of the last update, so those are old ones now, too.
fn still_pending(live: &Document, wanted: &Document, earlier: &[Mirrored]) -> Vec<Mirrored> {
    let lagging: BTreeSet<&str> =
        earlier.iter().filter(|field| field.lags(live)).map(|field| &*field.path).collect();
    let mut pending = Vec::new();
    for field in earlier.iter().filter(|field| lagging.contains(&*field.path)) {
        let [was, is] =
            [live, wanted].map(|it| field.values(it.at(&SPEC), false).first().map(fingerprint));
        let carried = Mirrored { ahead: field.ahead || was == is, ..field.clone() };
        let superseded = was.map(|old| Mirrored {
            path: field.path.clone(),
            old,
            ahead: true,
            ..Mirrored::default()
        });
        for field in [carried].into_iter().chain(superseded) {
            let is_same = |it: &Mirrored| (&it.path, &it.old) == (&field.path, &field.old);
            pending.extend((!pending.iter().any(is_same)).then_some(field));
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
    reports_additions: bool,
    /// The API server respells the quantities of a manifest.
    is_wrapper: bool,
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
            let (spec, status) = (child(&spec_opened, &segment), child(&status_opened, &segment));
            self.path.push(segment);
            match (spec, status) {
                (Some(spec), Some(status)) if !status.is_null() => {
                    self.compare(&wanted, &spec, &status);
                }
                (None, status) if self.reports_additions => self.add(&wanted, status),
                _ => {}
            }
            self.path.pop();
        }
        // A field that leaves a map may well stay in the cloud, and a new order is no change there.
        let is_awaited = match (wanted, spec) {
            (Value::List(_), Value::List(_)) => {
                scalars(wanted).is_some_and(|new| Some(new) != scalars(spec))
            }
            (Value::Map(_), _) => false,
            _ => true,
        };
        let reported = fingerprint(status);
        let will_change = if reported == old {
            !self.is_same_quantity(wanted, status)
        } else {
            is_other_report(wanted, status)
        };
        if is_awaited && self.found.len() == before && will_change {
            let from = Some(old).filter(|old| *old != reported);
            self.note(Mirrored { old: reported, from, ..Mirrored::default() });
        }
    }

    /// Notes the field at the present path.
    fn note(&mut self, field: Mirrored) {
        let path = FieldPath::from(self.path.clone()).to_string();
        if path.len() <= MOST_PATH_BYTES && self.found.iter().all(|known| known.path != path) {
            self.found.push(Mirrored { path, ..field });
        }
    }

    fn is_same_quantity(&self, wanted: &Value, reported: &Value) -> bool {
        let mut fields = self.path.iter().rev().filter_map(|segment| match segment {
            Segment::Field(name) => Some(name),
            Segment::Index(_) | Segment::Wildcard => None,
        });
        let place = fields.next().zip(fields.next()).filter(|_| self.is_wrapper);
        let stored = place.and_then(|(field, parent)| normal::quantity(parent, field, wanted));
        stored.is_some() && stored.as_deref() == reported.as_str()
    }
}

/// Whether a report in the provider's own form is of something other than the wanted value. It may
/// be `1.30.5-gke.1` for `1.30`, or a URL for a name. A value that is never reported is empty.
fn is_other_report(wanted: &Value, reported: &Value) -> bool {
    let words = |value: &Value| -> Option<Vec<String>> {
        let text = value.scalar_text()?.to_lowercase();
        Some(
            text.split(|c: char| !c.is_alphanumeric())
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    };
    let (Some(wanted), Some(reported)) = (words(wanted), words(reported)) else { return false };
    let is_empty = |words: &[String]| words.iter().all(|word| word == "0" || word == "false");
    !wanted.is_empty()
        && !is_empty(&reported)
        && !reported.windows(wanted.len()).any(|it| it == wanted)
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
