//! What applying a wanted body would do to a live object.

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_base::limits;
use rollout_expr::Quantity;
use rollout_wire::{Document, FieldPath, List, Malformed, Segment, Text, Value, key_order};

use super::{
    applied::Paths,
    hold::NEVER_SENT,
    managed_fields::{ItemIndex, Owners, UnknownForm, is_structural},
    mirror::fingerprint,
    names, normal,
    recognize::is_paused,
};

type Known<T> = Result<T, UnknownForm>;

/// Whether the apply would add, change and remove nothing but our own marks. In doubt, it would.
pub fn alters_only_marks(live: &Document, wanted: &Document, xr: &Document) -> bool {
    // After a restore, only the note shows that a field is dropped.
    let keeps_paths = || {
        Paths::noted_on(live)
            .is_none_or(|last| Paths::of(wanted).is_ok_and(|it| last.is_subset(&it)))
    };
    keeps_values(live, wanted, xr, Extra::Counts, None).unwrap_or(false) && keeps_paths()
}

/// Whether the live object has all that the body asks for, and perhaps more.
pub fn is_fulfilled(live: &Document, wanted: &Document, xr: &Document) -> bool {
    keeps_values(live, wanted, xr, Extra::Ignored, None).unwrap_or(false)
}

/// Whether the apply would change something at the path. In doubt, it would not. Unless the body
/// `is_edited` there, a part of an atomic value that only the live object has may be a default.
pub fn alters(
    live: &Document,
    wanted: &Document,
    xr: &Document,
    path: &FieldPath,
    is_edited: bool,
) -> bool {
    let extra = if is_edited { Extra::Counts } else { Extra::CountsIfOwned };
    let value = |object| {
        let content = comparable(object, xr).ok()?;
        Some(fingerprint(&path.values_in(content.as_map()?).into()))
    };
    value(live) != value(wanted)
        && keeps_values(live, wanted, xr, extra, Some(path)).is_ok_and(|keeps| !keeps)
}

/// What a field that only the live object has means.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Ignored,
    /// It is a difference if `managedFields` shows that the apply removes it.
    CountsIfOwned,
    /// It is one also inside a value that is applied whole.
    Counts,
}

fn keeps_values(
    live: &Document,
    wanted: &Document,
    xr: &Document,
    extra: Extra,
    scope: Option<&FieldPath>,
) -> Known<bool> {
    let is_built_in = normal::is_built_in(live.group_and_kind().0);
    if let (Some(wanted), Some(live), None) = (wanted.get("spec"), live.get("spec"), scope)
        && has_other_scalar(&wanted, &live, is_built_in, limits::NESTING)?
    {
        return Ok(false);
    }
    let owners = Owners::of(live, xr)?;
    if owners.is_of_another_version {
        return Err(UnknownForm);
    }
    let owned = Owned { ours: owners.applied, others: owners.others };
    let (wanted, live) = (comparable(wanted, xr)?, comparable(live, xr)?);
    Comparison { is_built_in, extra, scope, path: Vec::new(), place: Vec::new() }
        .keeps(&wanted, &live, &owned)
}

/// A shortcut for the usual change, which is one whoever owns the field.
fn has_other_scalar(wanted: &Value, live: &Value, is_built_in: bool, depth: usize) -> Known<bool> {
    let depth = depth.checked_sub(1).ok_or(UnknownForm)?;
    let any = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        let mut found = pairs.map(|(a, b)| has_other_scalar(a, b, is_built_in, depth));
        found.find(|it| !matches!(it, Ok(false))).unwrap_or(Ok(false))
    };
    Ok(match (wanted, live) {
        (Value::Map(wanted), Value::Map(live)) => {
            let (wanted, live) = (wanted.entries()?, live.entries()?);
            let pairs = wanted.iter().filter_map(|(key, value)| {
                Some((value, &live[live.binary_search_by(|it| key_order(&it.0, key)).ok()?].1))
            });
            let is_scalar = |it: &Value| !matches!(it, Value::Map(_) | Value::List(_));
            let (scalars, others): (Vec<_>, Vec<_>) = pairs.partition(|it| is_scalar(it.0));
            any(&mut scalars.into_iter().chain(others))?
        }
        (Value::List(wanted), Value::List(live)) if wanted.len() == live.len() => {
            any(&mut wanted.items()?.iter().zip(live.items()?.iter()))?
        }
        (Value::Bool(a), Value::Bool(b)) => a != b,
        (Value::Number(a), Value::Number(b)) => a.total_cmp(b).is_ne(),
        (Value::Text(a), Value::Text(b)) => a != b && !(is_built_in && Quantity::parse(a).is_ok()),
        _ => false,
    })
}

/// The content, without what Crossplane adds, and with a Secret's text where the API server puts it.
fn comparable(body: &Document, xr: &Document) -> Known<Value> {
    const OWNERS: [&str; 2] = ["metadata", "ownerReferences"];
    let mut body = body.clone();
    for field in NEVER_SENT {
        body.remove(&["metadata", field])?;
    }
    body.remove(&["metadata", "annotations", names::FIELDS])?;
    let owners = body.list(&OWNERS).maps().filter(|it| it.str(&["uid"]) != &*xr.meta("uid"));
    let owners: Vec<Value> = owners.map(Value::from).collect();
    body.remove(&OWNERS)?;
    if !owners.is_empty() {
        body.set(&OWNERS, owners).map_err(|_| UnknownForm)?;
    }
    if body.list(&["metadata", "finalizers"]).len() == 0 {
        body.remove(&["metadata", "finalizers"])?;
    }
    Ok(content(&as_stored(&body))?)
}

/// With a Secret's `stringData` in its `data`, where the API server puts it.
pub fn as_stored(body: &Document) -> Document {
    let folded = || {
        let mut stored = body.clone();
        for (key, text) in body.map(&["stringData"]).unwrap_or_default().entries().ok()?.iter() {
            stored.set(&["data", key], STANDARD.encode(text.as_str()?)).ok()?;
        }
        stored.remove(&["stringData"]).ok().map(|()| stored)
    };
    (body.group_and_kind() == ("", "Secret")).then(folded).flatten().unwrap_or_else(|| body.clone())
}

/// The body without our marks, and without what Crossplane or the API server overwrites.
fn content(body: &Document) -> Result<Value, Malformed> {
    let mut body = body.clone();
    body.remove(&["status"])?;
    for field in ["name", "namespace", "generateName"] {
        body.remove(&["metadata", field])?;
    }
    for map in ["annotations", "labels"] {
        for (key, _) in body.map(&["metadata", map]).unwrap_or_default().entries()?.iter() {
            let is_overwritten = [names::RESOURCE_KEY, names::COMPOSITE].contains(&&**key)
                || names::CLAIM.contains(&&**key);
            if is_overwritten || key.starts_with(names::PREFIX) {
                body.remove(&["metadata", map, key])?;
            }
        }
    }
    for path in [&["metadata", "annotations"][..], &["metadata", "labels"], &["metadata"]] {
        if body.map(path).is_none_or(|map| map.is_empty()) {
            body.remove(path)?;
        }
    }
    Ok(body.into())
}

/// What is owned at one path, as the steps that lead on from it.
struct Owned {
    ours: Option<Document>,
    others: Vec<Document>,
}

impl Owned {
    fn under(&self, step: &str) -> Self {
        Self {
            ours: self.ours.as_ref().and_then(|steps| steps.map(&[step])),
            others: self.others.iter().filter_map(|steps| steps.map(&[step])).collect(),
        }
    }

    /// Whether keys or items have their own owners here.
    fn is_granular(&self) -> bool {
        self.ours.iter().chain(&self.others).any(|steps| !steps.is_empty())
    }

    /// The same, in which each step is quick to find.
    fn opened(&self) -> Known<Self> {
        let open = |steps: &Document| steps.entries().map(Document::Open);
        Ok(Self {
            ours: self.ours.as_ref().map(open).transpose()?,
            others: self.others.iter().map(open).collect::<Result<_, _>>()?,
        })
    }
}

/// A walk down the wanted body and the live object.
struct Comparison<'a> {
    is_built_in: bool,
    extra: Extra,
    /// No difference counts outside it.
    scope: Option<&'a FieldPath>,
    /// The steps from the top, as `managedFields` spells them.
    path: Vec<Text>,
    /// The same as keys and indexes.
    place: Vec<Segment>,
}

impl Comparison<'_> {
    /// Whether applying `wanted` leaves `live` as it is.
    fn keeps(&mut self, wanted: &Value, live: &Value, owned: &Owned) -> Known<bool> {
        Ok(match (wanted, live) {
            (Value::Map(wanted), Value::Map(live)) => self.keeps_map(wanted, live, owned)?,
            (Value::List(wanted), Value::List(live)) => self.keeps_list(wanted, live, owned)?,
            (Value::Null, _) => self.is_default(live),
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Number(a), Value::Number(b)) => a.total_cmp(b).is_eq(),
            (_, Value::Text(live)) => {
                wanted.as_str() == Some(live) || self.quantity(wanted).is_some_and(|it| *live == it)
            }
            _ => false,
        })
    }

    fn keeps_map(&mut self, wanted: &Document, live: &Document, owned: &Owned) -> Known<bool> {
        let ignores_extra = self.extra == Extra::Ignored;
        let is_granular = owned.is_granular() || is_structural(&self.path);
        let (wanted, live, owned) = (wanted.entries()?, live.entries()?, owned.opened()?);
        let (sent, stored) = (Document::Open(wanted.clone()), Document::Open(live.clone()));
        for (key, wanted) in wanted.iter() {
            let is_kept = self.under(field(key), &owned, |this, owned| match stored.get(key) {
                Some(live) => this.keeps(wanted, &live, owned),
                None => Ok(this.is_never_stored(wanted, owned)),
            })?;
            if !is_kept {
                return Ok(false);
            }
        }
        for (key, live) in live.iter().filter(|(key, _)| !ignores_extra && sent.get(key).is_none())
        {
            let stays = self.under(field(key), &owned, |this, owned| {
                let stays = if is_granular {
                    this.outlasts_omission(live, owned)?
                } else {
                    this.extra == Extra::CountsIfOwned
                };
                Ok(stays || this.is_default(live))
            })?;
            if !stays {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn keeps_list(&mut self, wanted: &List, live: &List, owned: &Owned) -> Known<bool> {
        let (is_granular, owned) = (owned.is_granular(), owned.opened()?);
        let steps = owned.ours.clone().unwrap_or_default().entries()?;
        let index = ItemIndex::new(&steps)?;
        let mut replaced: Vec<(Text, Value)> = Vec::new();
        for (position, item) in live.items()?.iter().enumerate() {
            replaced.extend(if is_granular {
                index.find(position, item)?.map(|((step, _), item)| (step.clone(), item))
            } else {
                Some((format!("i:{position}").into(), item.clone()))
            });
        }
        if replaced.len() != wanted.len() {
            return Ok(false);
        }
        for (at, (wanted, (step, live))) in wanted.items()?.iter().zip(replaced).enumerate() {
            let step = (step, Segment::Index(at));
            if !self.under(step, &owned, |this, owned| this.keeps(wanted, &live, owned))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn under(
        &mut self,
        (step, segment): (Text, Segment),
        owned: &Owned,
        walk: impl FnOnce(&mut Self, &Owned) -> Known<bool>,
    ) -> Known<bool> {
        if self.path.len() >= limits::NESTING {
            return Err(UnknownForm);
        }
        let owned = owned.under(&step);
        self.path.push(step);
        self.place.push(segment);
        let is_in_scope = self.scope.is_none_or(|scope| scope.overlaps(&self.place));
        let outcome = if is_in_scope { walk(self, &owned) } else { Ok(true) };
        self.place.pop();
        self.path.pop();
        outcome
    }

    /// Whether a live value stays if the apply leaves it out.
    fn outlasts_omission(&mut self, live: &Value, owned: &Owned) -> Known<bool> {
        match (live, &owned.ours) {
            (_, None) => Ok(true),
            // All that Crossplane owns of the labels, for example, may be its own and our marks.
            (Value::Map(live), Some(ours)) if !ours.is_empty() && !live.is_empty() => {
                self.keeps_map(&Document::default(), live, owned)
            }
            _ => Ok(false),
        }
    }

    /// Whether a value that the live object lacks would be dropped again. A zero that Crossplane
    /// owns has been dropped before.
    fn is_never_stored(&self, wanted: &Value, owned: &Owned) -> bool {
        let is_dropped = owned.ours.is_some() || matches!(wanted, Value::List(_));
        wanted.is_null()
            || normal::is_zero(wanted)
                && (self.is_built_in && is_dropped || self.is_default(wanted))
    }

    fn is_default(&self, value: &Value) -> bool {
        value.is_null()
            || self
                .built_in_field()
                .is_some_and(|(parent, field)| normal::is_default(parent, field, value))
    }

    fn quantity(&self, value: &Value) -> Option<String> {
        let (parent, field) = self.built_in_field()?;
        normal::quantity(parent, field, value)
    }

    /// The present field of a built-in kind, after the map or list that holds it.
    fn built_in_field(&self) -> Option<(&str, &str)> {
        let mut fields = self.path.iter().rev().filter_map(|step| step.strip_prefix("f:"));
        let (field, parent) = (fields.next()?, fields.next().unwrap_or_default());
        self.is_built_in.then_some((parent, field))
    }
}

fn field(key: &Text) -> (Text, Segment) {
    (format!("f:{key}").into(), Segment::Field(key.clone()))
}

/// Whether the pipeline has a say in the pause of the object's controller: it wants the pause, or
/// its apply would lift it.
pub fn governs_pause(live: &Document, wanted: &Document, xr: &Document) -> bool {
    let owned = Owners::of(live, xr).unwrap_or_default().crossplane;
    let governs = |path: &[&str]| {
        let fields: Vec<String> = path.iter().map(|key| format!("f:{key}")).collect();
        wanted.at(path).is_some()
            || owned.at(&fields.iter().map(String::as_str).collect::<Vec<_>>()).is_some()
    };
    if live.annotation(names::PAUSED).is_some_and(|it| it == "true") {
        governs(&["metadata", "annotations", names::PAUSED])
    } else {
        is_paused(live) && governs(&["spec", "managementPolicies"])
    }
}

#[cfg(test)]
mod tests;
