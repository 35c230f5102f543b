//! The body that keeps a live resource exactly as it is.
//!
//! An apply removes what its manager owned and now leaves out, and takes over whatever it sends.
//! So the body has the live values of:
//!
//! - the fields that Crossplane owns, or they would be removed now;
//! - the other fields of the body that it last applied, and those of its reference resolver, or they
//!   would go when their present owner lets go, and stay when an update drops them;
//! - and nothing else, or that would be removed when the hold ends.
//!
//! What Crossplane adds to every body is left out, since a response may have only 4 MiB.

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_base::limits;
use rollout_wire::{Document, Entry, List, Malformed, Text, Value};

use super::{
    applied::{Paths, Trail, is_own_mark},
    managed_fields::{ItemIndex, Owners, UnknownForm, is_structural, whole_copy},
    names, normal,
};

/// In an apply these are refused, or become preconditions.
pub(super) const NEVER_SENT: [&str; 6] = [
    "creationTimestamp",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
];

type Held<T> = Result<T, UnknownForm>;

/// `wanted` stands in for the last body where that is not noted. It may be a part of a body, or empty.
pub fn body(live: &Document, wanted: &Document, xr: &Document) -> Result<Document, Malformed> {
    // Sending too much changes nothing now, and sending too little could.
    let mut body = selected(live, wanted, xr).or_else(|UnknownForm| whole_copy(live))?;
    leave_to_crossplane(&mut body, xr)?;
    Ok(body)
}

/// Whether the update drops a field that Crossplane may not own yet, and that would so stay for good.
/// After a restore, one hold makes Crossplane the owner of all that it last applied.
pub fn must_precede_update(live: &Document, wanted: &Document, xr: &Document) -> bool {
    Owners::of(live, xr).is_ok_and(|owners| owners.applied.is_none())
        && Paths::noted_on(live)
            .is_some_and(|last| Paths::of(wanted).is_ok_and(|next| !last.is_subset(&next)))
}

/// Removes what Crossplane writes over in a live resource's body, so the apply is the same without
/// it. See its `RenderComposedResourceMetadata`. The name stays, for later steps to read.
fn leave_to_crossplane(body: &mut Document, xr: &Document) -> Result<(), Malformed> {
    let Some(metadata) = body.map(&["metadata"]) else { return Ok(()) };
    let is_claimed =
        names::CLAIM.iter().all(|label| xr.label(label).is_some_and(|value| !value.is_empty()));
    let without = |map: &Document, is_added: &dyn Fn(&str) -> bool| {
        let rest: Document = map.entries()?.iter().filter(|it| !is_added(&it.0)).cloned().collect();
        Ok::<_, Malformed>((!rest.is_empty()).then(|| rest.into()))
    };
    let mut kept: Vec<Entry> = Vec::new();
    for (field, value) in metadata.entries()?.iter() {
        let rest = match (&**field, value) {
            ("generateName", _) => None,
            ("annotations", Value::Map(map)) => without(map, &|key| key == names::RESOURCE_KEY)?,
            ("labels", Value::Map(map)) => without(map, &|key| {
                key == names::COMPOSITE || is_claimed && names::CLAIM.contains(&key)
            })?,
            ("ownerReferences", Value::List(owners)) => without_last_if_xr(owners, xr)?,
            _ => Some(value.clone()),
        };
        kept.extend(rest.map(|rest| (field.clone(), rest)));
    }
    body.update(&Text::from_static("metadata"), |metadata| {
        *metadata = Some(Document::Open(kept.into()).into());
    })
}

/// Crossplane appends the XR to the owners, so leaving it out anywhere else would reorder them.
fn without_last_if_xr(owners: &List, xr: &Document) -> Result<Option<Value>, Malformed> {
    let owners = owners.items()?;
    let is_xr = |owner: &Value| {
        owner.as_map().and_then(|owner| owner.text(&["uid"])).unwrap_or_default() == xr.meta("uid")
    };
    let rest = match owners.split_last() {
        Some((last, rest)) if is_xr(last) => rest,
        _ => &owners,
    };
    Ok((!rest.is_empty()).then(|| rest.to_vec().into()))
}

fn selected(live: &Document, wanted: &Document, xr: &Document) -> Held<Document> {
    let owners = Owners::of(live, xr)?;
    let type_meta = live.type_meta();
    let (last, is_noted) = match Paths::noted_on(live) {
        Some(noted) => (noted, true),
        None if wanted.type_meta() == type_meta => (Paths::of(wanted)?, false),
        None => (Paths::default(), false),
    };
    let is_built_in = normal::is_built_in(live.group_and_kind().0);
    let mut selection =
        Selection { owners: &owners, last, is_noted, is_built_in, path: Vec::new() };
    let mut body = if owners.is_of_another_version {
        let [own, owned] = [(live, "metadata"), (&owners.crossplane, "f:metadata")]
            .map(|(of, field)| of.map(&[field]).unwrap_or_default());
        let mut body = whole_copy(live)?;
        let trail = Trail::TOP.field("metadata");
        let metadata = selection.under("f:metadata".into(), |it| it.map(&own, &owned, trail))?;
        body.set(&["metadata"], metadata).map_err(|_| UnknownForm)?;
        body
    } else {
        selection.map(live, &owners.crossplane, Trail::TOP)?
    };
    if type_meta.0 == "v1" && type_meta.1 == "Secret" {
        restore_string_data(&mut body, live, &owners.crossplane)?;
    }
    body.remove(&["status"])?;
    for field in NEVER_SENT {
        body.remove(&["metadata", field])?;
    }
    // No manager owns these.
    let identity: [(&[&str], Text); 4] = [
        (&["apiVersion"], type_meta.0),
        (&["kind"], type_meta.1),
        (&["metadata", "name"], live.meta("name")),
        (&["metadata", "namespace"], live.meta("namespace")),
    ];
    for (path, value) in identity.into_iter().filter(|(_, value)| !value.is_empty()) {
        body.set(path, value).map_err(|_| UnknownForm)?;
    }
    Ok(body)
}

/// A walk down the live object.
struct Selection<'a> {
    owners: &'a Owners,
    /// The paths of the body that Crossplane last applied.
    last: Paths,
    /// Otherwise `last` is a guess, from the wanted body.
    is_noted: bool,
    is_built_in: bool,
    /// The steps from the top, as `managedFields` spells them.
    path: Vec<Text>,
}

/// How a map or a list is applied.
#[derive(PartialEq)]
enum Shape {
    /// Each key or item has its own owners.
    Granular,
    /// It is replaced whole.
    Atomic,
    Unknown,
}

impl Selection<'_> {
    fn map(&mut self, live: &Document, owned: &Document, trail: Trail) -> Held<Document> {
        let (live, owned) = (live.entries()?, owned.entries()?);
        if owned.iter().any(|(step, _)| step != "." && !step.starts_with("f:")) {
            return Err(UnknownForm);
        }
        // Both are sorted, and the common prefix keeps them in step.
        let mut owned = owned.iter().filter(|(step, _)| step != ".").peekable();
        let mut entries: Vec<Entry> = Vec::with_capacity(live.len() + 2);
        for (key, value) in live.iter() {
            while owned.next_if(|entry| entry.0.get(2..) < Some(key)).is_some() {}
            let trail = trail.field(key);
            let part = match owned.next_if(|entry| entry.0.get(2..) == Some(key)) {
                Some((step, children)) => {
                    self.under(step.clone(), |this| this.owned(value, children, trail))?
                }
                None if self.is_mark(key) => Some(value.clone()),
                None if self.last.has(trail) || self.leads_to_marks(key) => {
                    self.under(format!("f:{key}").into(), |this| this.unowned(value, trail))?
                }
                None => None,
            };
            entries.extend(part.map(|part| (key.clone(), part)));
        }
        Ok(Document::Open(entries.into()))
    }

    fn under<T>(&mut self, step: Text, walk: impl FnOnce(&mut Self) -> Held<T>) -> Held<T> {
        if self.path.len() >= limits::NESTING {
            return Err(UnknownForm);
        }
        self.path.push(step);
        let outcome = walk(self);
        self.path.pop();
        outcome
    }

    fn is_mark(&self, key: &str) -> bool {
        matches!(&self.path[..], [top, _] if top == "f:metadata") && is_own_mark(key)
    }

    fn leads_to_marks(&self, key: &str) -> bool {
        match &self.path[..] {
            [] => key == "metadata",
            [top] => top == "f:metadata" && matches!(key, "annotations" | "labels"),
            _ => false,
        }
    }

    fn owned(&mut self, live: &Value, owned: &Value, trail: Trail) -> Held<Option<Value>> {
        let owned = owned.as_map().ok_or(UnknownForm)?;
        Ok(match live {
            Value::Map(map) if self.is_all_ours(map, owned) => Some(live.clone()),
            Value::Map(map) => {
                let is_whole = owned.is_empty() && !self.was_applied_empty(trail);
                Some(if is_whole { live.clone() } else { self.map(map, owned, trail)?.into() })
            }
            Value::List(list) if !owned.is_empty() || self.shape() == Shape::Granular => {
                Some(self.items(list, owned, trail)?.into())
            }
            _ if owned.is_empty() || owned.get(".").is_some() => Some(live.clone()),
            Value::Opaque(_) => return Err(UnknownForm),
            _ => None,
        })
    }

    /// A shortcut, which spares opening the map. Each attempt reads all of it, so deep maps get none.
    fn is_all_ours(&self, live: &Document, owned: &Document) -> bool {
        const DEEPEST_ATTEMPT: usize = 3;
        self.path.len() <= DEEPEST_ATTEMPT
            && self.shape() == Shape::Unknown
            && live.is_outlined_by(owned, limits::NESTING - DEEPEST_ATTEMPT)
    }

    /// The record reads the same for an atomic map and for one that was applied as `{}` and filled
    /// by others. A guess is trusted only under `forProvider`, where a provider fills in what nothing
    /// would fill again by default.
    fn was_applied_empty(&self, trail: Trail) -> bool {
        let is_providers = || matches!(&self.path[..], [spec, inner, ..] if spec == "f:spec" && inner == "f:forProvider");
        match self.shape() {
            Shape::Granular => true,
            Shape::Atomic => false,
            Shape::Unknown => self.last.has(trail.nothing()) && (self.is_noted || is_providers()),
        }
    }

    /// A path of the last body that Crossplane doesn't own. Leaving it out is always safe for
    /// now, so that is the choice where a part can't be told from the whole.
    fn unowned(&mut self, live: &Value, trail: Trail) -> Held<Option<Value>> {
        let shape = match self.shape() {
            _ if is_structural(&self.path) => Shape::Granular,
            Shape::Unknown if self.is_noted => self.usual_shape(live, trail)?,
            shape => shape,
        };
        let was_empty = self.last.has(trail.nothing());
        Ok(match (live, shape) {
            (Value::Map(live), Shape::Granular) => {
                let part = self.map(live, &Document::default(), trail)?;
                (!part.is_empty() || was_empty && self.may_take()).then(|| part.into())
            }
            (Value::List(live), Shape::Granular) => {
                let items = self.items(live, &Document::default(), trail)?;
                (!items.is_empty()).then(|| items.into())
            }
            (_, shape) => {
                let is_whole = shape == Shape::Atomic && !was_empty
                    || self.had_all_of(live, trail, self.path.len())?;
                (is_whole && self.may_take()).then(|| live.clone())
            }
        })
    }

    /// A guessed path may be new, and hold a default. Taking it over would let a revert remove that.
    fn may_take(&self) -> bool {
        self.is_noted
            || self.owners.applied.is_none()
            || self.here(&self.owners.appliers).next().is_some()
    }

    /// The items of a list that are owned or were applied, in their live order.
    fn items(&mut self, live: &List, owned: &Document, trail: Trail) -> Held<Vec<Value>> {
        let owned = owned.entries()?;
        let mut theirs = Vec::new();
        for steps in self.here(&self.owners.others) {
            theirs.extend(steps.entries()?.iter().cloned());
        }
        let (ours, theirs) = (ItemIndex::new(&owned)?, ItemIndex::new(&theirs)?);
        let mut items = Vec::new();
        for (position, item) in live.items()?.iter().enumerate() {
            let trail = trail.item(position, item);
            if let Some(((step, children), item)) = ours.find(position, item)? {
                items.extend(self.under(step.clone(), |this| this.owned(&item, children, trail))?);
            } else if self.last.has(trail) {
                let found = theirs.find(position, item)?;
                let (step, item) = match found {
                    Some(((step, _), item)) => (step.clone(), item),
                    None => (format!("i:{position}").into(), item.clone()),
                };
                let key = theirs.key_fields().chain(ours.key_fields());
                let key = key.chain(self.list_key().into_iter().flatten().copied());
                let part = self.under(step, |this| this.unowned(&item, trail))?;
                items.extend(part.map(|part| with_key(part, &item, key)).transpose()?);
            }
        }
        Ok(items)
    }

    /// What each of these managers owns under the present path.
    fn here<'s>(&'s self, managers: &'s [Document]) -> impl Iterator<Item = Document> + 's {
        let descend =
            |top: &Document| self.path.iter().try_fold(top.clone(), |node, step| node.map(&[step]));
        managers.iter().filter_map(descend)
    }

    /// As far as the other managers show it.
    fn shape(&self) -> Shape {
        let mut shape = Shape::Unknown;
        for children in self.here(&self.owners.others) {
            if !children.is_empty() {
                return Shape::Granular;
            }
            shape = Shape::Atomic;
        }
        shape
    }

    /// Where no manager shows it. A map is granular unless it is a selector or a reference, and a
    /// list is atomic unless Kubernetes gives it a key. An item that the last body lacked casts doubt.
    fn usual_shape(&self, live: &Value, trail: Trail) -> Held<Shape> {
        let is_granular = match live {
            Value::Map(_) => {
                let field = self.path.last().and_then(|step| step.strip_prefix("f:"));
                !["selector", "Selector", "Ref"]
                    .iter()
                    .any(|end| field.is_some_and(|it| it.ends_with(end)))
            }
            Value::List(_) if self.list_key().is_some() => true,
            Value::List(list) => {
                let items = list.items()?;
                if items.iter().enumerate().all(|(at, it)| self.last.has(trail.item(at, it))) {
                    return Ok(Shape::Atomic);
                }
                false
            }
            _ => false,
        };
        Ok(if is_granular { Shape::Granular } else { Shape::Unknown })
    }

    fn list_key(&self) -> Option<&'static [&'static str]> {
        let mut fields = self.path.iter().rev().filter_map(|step| step.strip_prefix("f:"));
        let (field, parent) = (fields.next()?, fields.next().unwrap_or_default());
        normal::list_key(parent, field).filter(|_| self.is_built_in)
    }

    /// Whether every path of `live` is one of the last body.
    fn had_all_of(&self, live: &Value, trail: Trail, depth: usize) -> Held<bool> {
        let parts: Vec<(Trail, Value)> = match live {
            Value::Map(_) | Value::List(_) if depth >= limits::NESTING => return Err(UnknownForm),
            Value::Map(map) => {
                map.entries()?.iter().map(|(key, part)| (trail.field(key), part.clone())).collect()
            }
            Value::List(list) => {
                let items = list.items()?;
                items.iter().enumerate().map(|(at, it)| (trail.item(at, it), it.clone())).collect()
            }
            _ => return Ok(true),
        };
        for (trail, part) in parts {
            if !self.last.has(trail) || !self.had_all_of(&part, trail, depth + 1)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Without its whole key, a part of an item would be applied as another item.
fn with_key<'k>(mut part: Value, item: &Value, key: impl Iterator<Item = &'k str>) -> Held<Value> {
    if let (Value::Map(part), Value::Map(item)) = (&mut part, item) {
        for (field, value) in key.filter_map(|it| Some((it, item.get(it)?))) {
            part.set(&[field], value).map_err(|_| UnknownForm)?;
        }
    }
    Ok(part)
}

/// The API server moves a Secret's `stringData` into `data`, but records ownership of the first.
fn restore_string_data(body: &mut Document, live: &Document, owned: &Document) -> Held<()> {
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
        .map_err(|_| UnknownForm)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
