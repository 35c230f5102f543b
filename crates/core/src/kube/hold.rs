//! The body that keeps a live resource exactly as it is.
//!
//! An apply removes what its manager owned and now leaves out, and takes over whatever it sends.
//! So the body has the live values of:
//!
//! - the fields that Crossplane owns, or they would be removed now;
//! - the fields of its reference resolver, and the paths of the wanted body, or they would be
//!   removed when their present owner lets go;
//! - and nothing else, or that would be removed when the hold ends.
//!
//! What Crossplane adds to every body is left out, since a response may have only 4 MiB.

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_base::limits;
use rollout_wire::{Document, Entry, List, Malformed, Text, Value};

use super::{
    managed_fields::{ItemIndex, Owners, UnknownForm, whole_copy},
    names,
};

/// In an apply these are refused, or become preconditions.
const NEVER_SENT: [&str; 6] = [
    "creationTimestamp",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
];

type Held<T> = Result<T, UnknownForm>;

/// `wanted` may be a part of a body, or empty.
pub fn body(live: &Document, wanted: &Document, xr: &Document) -> Result<Document, Malformed> {
    // Sending too much changes nothing now, and sending too little could.
    let mut body = selected(live, wanted, xr).or_else(|UnknownForm| whole_copy(live))?;
    leave_to_crossplane(&mut body, xr)?;
    body.seal();
    Ok(body)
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
    let wanted = Some(wanted).filter(|wanted| wanted.type_meta() == type_meta);
    let mut selection = Selection { others: &owners.others, path: Vec::new() };
    let mut body = if owners.is_of_another_version {
        let [own, owned] = [(live, "metadata"), (&owners.crossplane, "f:metadata")]
            .map(|(of, field)| of.map(&[field]).unwrap_or_default());
        let mut body = whole_copy(live)?;
        body.set(&["metadata"], selection.map(&own, &owned, None)?).map_err(|_| UnknownForm)?;
        body
    } else {
        selection.map(live, &owners.crossplane, wanted)?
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
    /// What other managers own. It shows whether a map or a list is atomic.
    others: &'a [Document],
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
    fn map(
        &mut self,
        live: &Document,
        owned: &Document,
        wanted: Option<&Document>,
    ) -> Held<Document> {
        let (live, owned) = (live.entries()?, owned.entries()?);
        if owned.iter().any(|(step, _)| step != "." && !step.starts_with("f:")) {
            return Err(UnknownForm);
        }
        // Both are sorted, and the common prefix keeps them in step.
        let mut owned = owned.iter().filter(|(step, _)| step != ".").peekable();
        let mut entries: Vec<Entry> = Vec::with_capacity(live.len() + 2);
        for (key, value) in live.iter() {
            while owned.next_if(|entry| entry.0.get(2..) < Some(key)).is_some() {}
            let wanted = || wanted?.get(key).filter(|wanted| !wanted.is_null());
            let part = match owned.next_if(|entry| entry.0.get(2..) == Some(key)) {
                Some((step, children)) => {
                    self.under(step.clone(), |this| this.owned(value, children, wanted))?
                }
                None => match wanted() {
                    Some(wanted) => {
                        self.under(format!("f:{key}").into(), |this| this.unowned(value, &wanted))?
                    }
                    None => None,
                },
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

    fn owned(
        &mut self,
        live: &Value,
        owned: &Value,
        wanted: impl Fn() -> Option<Value>,
    ) -> Held<Option<Value>> {
        let owned = owned.as_map().ok_or(UnknownForm)?;
        Ok(match live {
            Value::Map(map) if self.is_all_ours(map, owned) => Some(live.clone()),
            Value::Map(map) => {
                let wanted = wanted();
                let wanted = wanted.as_ref().and_then(Value::as_map);
                let is_whole = owned.is_empty() && !self.was_applied_empty(wanted);
                Some(if is_whole { live.clone() } else { self.map(map, owned, wanted)?.into() })
            }
            Value::List(list) if !owned.is_empty() || self.shape() == Shape::Granular => {
                Some(self.items(list, owned)?.into())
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
    /// by others. A restore loses their records, but only under `forProvider` does a provider fill
    /// in what nothing would fill again by default.
    fn was_applied_empty(&self, wanted: Option<&Document>) -> bool {
        self.shape() == Shape::Granular
            || wanted.is_some_and(Document::is_empty)
                && matches!(&self.path[..], [spec, inner, ..] if spec == "f:spec" && inner == "f:forProvider")
    }

    /// A path of the wanted body that Crossplane doesn't own. Leaving it out is always safe for
    /// now, so that is the choice where a part can't be told from the whole.
    fn unowned(&mut self, live: &Value, wanted: &Value) -> Held<Option<Value>> {
        let shape = if self.is_structural() { Shape::Granular } else { self.shape() };
        Ok(match (live, wanted, shape) {
            (Value::Map(live), Value::Map(wanted), Shape::Granular) => {
                let part = self.map(live, &Document::default(), Some(wanted))?;
                (!part.is_empty()).then(|| part.into())
            }
            (.., shape) => (shape == Shape::Atomic || covers(wanted, live, self.path.len())?)
                .then(|| live.clone()),
        })
    }

    /// The owned items of a list, in their live order.
    fn items(&mut self, live: &List, owned: &Document) -> Held<Vec<Value>> {
        let owned = owned.entries()?;
        let index = ItemIndex::new(&owned)?;
        let mut items = Vec::new();
        for (position, item) in live.items()?.iter().enumerate() {
            let found = match index.find(position, item)? {
                Some(step) => Some((step, item.clone())),
                None => index.find_completed(item)?,
            };
            if let Some(((step, children), item)) = &found {
                items.extend(self.under(step.clone(), |this| this.owned(item, children, || None))?);
            }
        }
        Ok(items)
    }

    /// Whether this is a map that every schema applies key by key.
    fn is_structural(&self) -> bool {
        match &self.path[..] {
            [top] => matches!(&**top, "f:metadata" | "f:spec" | "f:data" | "f:binaryData"),
            [top, inner] => matches!(
                (&**top, &**inner),
                ("f:metadata", "f:labels" | "f:annotations") | ("f:spec", "f:forProvider")
            ),
            _ => false,
        }
    }

    fn shape(&self) -> Shape {
        let mut shape = Shape::Unknown;
        for other in self.others {
            match self.path.iter().try_fold(other.clone(), |node, step| node.map(&[step])) {
                Some(children) if children.is_empty() => shape = Shape::Atomic,
                Some(_) => return Shape::Granular,
                None => {}
            }
        }
        shape
    }
}

/// Whether every path of `live` is one of `wanted`.
fn covers(wanted: &Value, live: &Value, depth: usize) -> Held<bool> {
    let pairs: Vec<(Option<Value>, Value)> = match (wanted, live) {
        (_, Value::Map(_) | Value::List(_)) if depth >= limits::NESTING => return Err(UnknownForm),
        (Value::Map(wanted), Value::Map(live)) => {
            let wanted = Document::Open(wanted.entries()?);
            live.entries()?.iter().map(|(key, live)| (wanted.get(key), live.clone())).collect()
        }
        (Value::List(wanted), Value::List(live)) => {
            let (wanted, live) = (wanted.items()?, live.items()?);
            live.iter()
                .enumerate()
                .map(|(at, live)| (wanted.get(at).cloned(), live.clone()))
                .collect()
        }
        (_, live) => return Ok(!matches!(live, Value::Map(_) | Value::List(_))),
    };
    for (wanted, live) in pairs {
        if !wanted.map_or(Ok(false), |wanted| covers(&wanted, &live, depth + 1))? {
            return Ok(false);
        }
    }
    Ok(true)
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
