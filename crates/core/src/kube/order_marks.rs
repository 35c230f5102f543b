//! The labels by which a resource keeps its place in the order once it is no longer wanted. They
//! are a stored format (docs/formats.md).
//!
//! They are labels, and not an annotation, so that they never bump a Deployment's `generation`.

use std::collections::{BTreeMap, BTreeSet};

use rollout_wire::{Document, Entry, Text, Value, WriteError, short_hash};

use super::{names, record::unreadable};

const VERSION: &str = "v1";
const MAX_VALUE_BYTES: usize = 63;

/// `apiVersion` and `kind`.
pub type TypeMeta = (Text, Text);

/// One resource comes before another if they have a chain in common, in which its position is the
/// lower, and their lanes don't differ.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub chain: Text,
    /// The value that `per` has captured. `None` is in every lane.
    pub lane: Option<Text>,
    pub position: i64,
}

impl Place {
    /// Membership of a paced group. All members have one position, so it orders nothing.
    pub fn of_group(name: &str) -> Self {
        Self { chain: format!("g{}", chain(&["group", name])).into(), lane: None, position: 0 }
    }

    pub fn is_of_group(&self) -> bool {
        self.chain.starts_with('g')
    }

    /// The place of what `replace` matches. It orders nothing, but its labels show an old object.
    pub fn of_replacement() -> Self {
        Self { chain: Text::from_static("r"), lane: None, position: 0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OrderMarks {
    pub places: BTreeSet<Place>,
    /// The other kinds that must be looked up to see whether what follows it is gone.
    pub kinds: BTreeSet<TypeMeta>,
}

/// The name of a chain, from what tells it from any other.
pub fn chain(parts: &[&str]) -> Text {
    short_hash(parts, 8).into()
}

pub fn lane(value: &str) -> Text {
    short_hash(&[value], 6).into()
}

/// The label that every resource with a step's marks has.
pub fn selector(step: &str) -> (String, String) {
    (format!("{}{step}", names::ORDER_PREFIX), VERSION.to_owned())
}

/// The label that says which step had this position among ours when it marked the resource.
pub fn position_label(position: usize) -> String {
    format!("{}at.{position}", names::ORDER_PREFIX)
}

/// Whether a step of ours that comes after this position has marked the object.
pub fn has_position_after(object: &Document, position: usize) -> bool {
    let labels = object.map(&["metadata", "labels"]).unwrap_or_default();
    labels.entries().unwrap_or_default().iter().any(|(label, _)| {
        let at = label.strip_prefix(names::ORDER_PREFIX).and_then(|it| it.strip_prefix("at."));
        at.and_then(|at| at.parse::<usize>().ok()).is_some_and(|at| at > position)
    })
}

impl OrderMarks {
    /// `None` if the step has not marked the object.
    pub fn read(object: &Document, step: &str) -> Result<Option<Self>, String> {
        let labels = object.map(&["metadata", "labels"]).unwrap_or_default();
        let (base, _) = selector(step);
        match labels.text(&[&base]) {
            None => return Ok(None),
            Some(version) if version == VERSION => {}
            Some(other) => {
                return Err(unreadable(
                    "label",
                    &base,
                    other.strip_prefix('v').and_then(|it| it.parse().ok()),
                ));
            }
        }
        let (mut marks, mut pieces) = (Self::default(), BTreeMap::<&str, (&str, String)>::new());
        let entries = labels.entries().unwrap_or_default();
        for (key, value) in entries.iter() {
            let Some(rest) = key.strip_prefix(&base).and_then(|rest| rest.strip_prefix('.')) else {
                continue;
            };
            let (value, corrupt) =
                (value.as_str().unwrap_or_default(), || unreadable("label", key, None));
            match rest.split('.').collect::<Vec<_>>()[..] {
                ["kind", hash] => drop(pieces.insert(hash, (key, value.to_owned()))),
                ["kind", hash, _] => {
                    let piece = value
                        .strip_prefix('x')
                        .and_then(|it| it.strip_suffix('x'))
                        .ok_or_else(corrupt)?;
                    pieces.entry(hash).or_insert((key, String::new())).1.push_str(piece);
                }
                [chain, position, ref lane @ ..] if lane.len() <= 1 => {
                    marks.places.insert(Place {
                        chain: key.slice_ref(chain),
                        lane: lane.first().map(|lane| key.slice_ref(lane)),
                        position: position.parse().map_err(|_| corrupt())?,
                    });
                }
                _ => return Err(corrupt()),
            }
        }
        for (hash, (key, text)) in pieces {
            // Asking for a kind that doesn't exist would fail every reconcile.
            let kind = parse_kind(&text).filter(|_| short_hash(&[&text], 8) == hash);
            marks.kinds.insert(kind.ok_or_else(|| unreadable("label", key, None))?);
        }
        Ok(Some(marks))
    }

    /// Puts these in place of the step's marks.
    pub fn write(
        &self,
        body: &mut Document,
        step: &str,
        position: usize,
    ) -> Result<(), WriteError> {
        let (base, version) = selector(step);
        let mut labels: Vec<(String, String)> = Vec::new();
        for Place { chain, lane, position } in &self.places {
            let lane = lane.as_ref().map(|lane| format!(".{lane}")).unwrap_or_default();
            labels.push((format!("{base}.{chain}.{position}{lane}"), String::new()));
        }
        for text in self.kinds.iter().map(spell_kind) {
            let key = format!("{base}.kind.{}", short_hash(&[&text], 8));
            if text.len() <= MAX_VALUE_BYTES {
                labels.push((key, text));
                continue;
            }
            // A value must start and end with a letter or a digit.
            for (at, piece) in text.as_bytes().chunks(MAX_VALUE_BYTES - 2).enumerate() {
                labels
                    .push((format!("{key}.{at}"), format!("x{}x", String::from_utf8_lossy(piece))));
            }
        }
        labels.push((base.clone(), version));
        let at = position_label(position);
        labels.push((at.clone(), step.to_owned()));
        let own = labels.into_iter().map(|(key, value)| (key.into(), value.into()));
        replace(body, |key| key.starts_with(&base) || key == at, own)
    }
}

/// Gives a held body the marks of each step that has marked the wanted one.
pub fn carry_over(wanted: &Document, held: &mut Document) -> Result<(), WriteError> {
    let labels = wanted.map(&["metadata", "labels"]).unwrap_or_default().entries()?;
    let marks = || labels.iter().filter(|(key, _)| step_of(key).is_some());
    let steps: BTreeSet<&str> = marks().filter_map(|(key, _)| step_of(key)).collect();
    if steps.is_empty() {
        return Ok(());
    }
    replace(held, |key| step_of(key).is_some_and(|step| steps.contains(step)), marks().cloned())
}

/// The step that writes the label: its name, or for a position label its position.
fn step_of(label: &str) -> Option<&str> {
    let rest = label.strip_prefix(names::ORDER_PREFIX)?;
    if rest.starts_with("at.") { Some(rest) } else { rest.split('.').next() }
}

fn replace(
    body: &mut Document,
    is_old: impl Fn(&str) -> bool,
    new: impl Iterator<Item = Entry>,
) -> Result<(), WriteError> {
    let path = ["metadata", "labels"];
    let labels = match body.at(&path) {
        Some(Value::Map(labels)) => labels.entries()?,
        None | Some(Value::Null) => std::sync::Arc::default(),
        Some(other) => {
            return Err(WriteError::NotAMap { path: path.join("."), found: other.describe() });
        }
    };
    let others = labels.iter().filter(|(key, _)| !is_old(key)).cloned();
    body.set(&path, others.chain(new).collect::<Document>())
}

/// `Kind.version.group`, as kubectl takes it.
fn spell_kind((api_version, kind): &TypeMeta) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("{kind}.{version}.{group}"),
        None => format!("{kind}.{api_version}"),
    }
}

fn parse_kind(text: &str) -> Option<TypeMeta> {
    let (kind, rest) = text.split_once('.')?;
    let api_version = rest
        .split_once('.')
        .map_or(rest.to_owned(), |(version, group)| format!("{group}/{version}"));
    Some((api_version.into(), kind.into()))
}
