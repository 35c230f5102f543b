//! CEL's values. A map or list from the request is opened one level at a time, and only once.

mod origin;
mod output;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rollout_base::limits::Budget;
use rollout_wire as wire;
use rollout_wire::{Document, Resource, Text, Value, whole_number};

pub use self::{
    origin::{Origin, Zone},
    output::time_text,
};
use super::{EvalError, parsed::Parsed};

pub type Evaluated<T = Val> = Result<T, EvalError>;

/// Steps to open or build one item of a map or a list. The rate also bounds their memory, which
/// the server counts on being 10 to 13 bytes for each step.
pub const ITEM_COST: usize = 4;
/// Further steps to open an item that is a map or a list itself, which takes four times the memory.
const NESTED_COST: usize = 3 * ITEM_COST;

/// How the protocol's doubles appear in CEL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    AllDoubles,
    WholeAreInts,
}

#[derive(Clone, Debug)]
pub enum Val {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text),
    Bytes(Bytes),
    /// A timestamp or a duration, which only the cel crate computes with.
    Time(Arc<cel::Value>),
    Parsed(Arc<Parsed>),
    Type(&'static str),
    Optional(Option<Arc<Val>>),
    List(Arc<List>),
    Map(Arc<Map>),
    /// Bytes of the request that are no value. Reading them is an error.
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Bool(bool),
    Int(i128),
    Text(Text),
}

impl Key {
    pub fn json_text(&self) -> Evaluated<&Text> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(EvalError::NotJson("map with keys that are not strings")),
        }
    }
}

#[derive(Debug)]
pub struct List {
    pub origin: Origin,
    source: Option<Box<wire::List>>,
    items: OnceLock<Box<[Val]>>,
}

impl List {
    pub fn items(&self, budget: &Budget) -> Evaluated<&[Val]> {
        if let (None, Some(source)) = (self.items.get(), &self.source) {
            let origin = self.origin.child(None)?;
            let count = source.len();
            budget.spend(ITEM_COST * count)?;
            let mut items = Vec::with_capacity(count);
            for item in source.clone().values() {
                items.push(Val::open(&item?, origin, budget)?);
            }
            let _ = self.items.set(items.into());
        }
        Ok(self.items.get().map_or(&[], Box::as_ref))
    }
}

#[derive(Debug)]
pub struct Map {
    pub origin: Origin,
    /// `None` is [`Source::Built`]. A loop can build a million maps, so each byte here counts.
    source: Option<Box<Source>>,
    /// Sorted by key.
    entries: OnceLock<Box<[(Key, Val)]>>,
}

#[derive(Debug)]
pub enum Source {
    Built,
    Document(Document),
    /// The protocol's `map<string, Resource>`, sorted by key.
    Resources(Vec<(Text, Resource)>),
    /// A protocol message. Its `unset` fields read as their defaults, but `has` denies them.
    Message {
        unset: Vec<&'static str>,
    },
}

impl Map {
    pub fn source(&self) -> &Source {
        self.source.as_deref().unwrap_or(&Source::Built)
    }

    pub fn entries(&self, budget: &Budget) -> Evaluated<&[(Key, Val)]> {
        if self.entries.get().is_none() {
            let _ = self.entries.set(self.open(budget)?.into());
        }
        Ok(self.entries.get().map_or(&[], Box::as_ref))
    }

    fn open(&self, budget: &Budget) -> Evaluated<Vec<(Key, Val)>> {
        match self.source() {
            Source::Document(document) => {
                budget.spend(2 * ITEM_COST * document.len())?;
                let (entries, origin) = (document.entries()?, self.origin.of_object(document));
                let mut opened = Vec::with_capacity(entries.len());
                for (key, value) in Arc::unwrap_or_clone(entries) {
                    let value = Val::open(&value, origin.child(Some(&key))?, budget)?;
                    opened.push((Key::Text(key), value));
                }
                Ok(opened)
            }
            Source::Resources(resources) => {
                budget.spend(16 * ITEM_COST * resources.len())?;
                let read = |(key, resource): &(Text, Resource)| {
                    Ok((Key::Text(key.clone()), Val::resource(resource, self.origin)?))
                };
                resources.iter().map(read).collect()
            }
            Source::Built | Source::Message { .. } => Ok(Vec::new()),
        }
    }

    pub fn get(&self, key: &Key, budget: &Budget) -> Evaluated<Option<&Val>> {
        if let Key::Text(text) = key {
            budget.spend_on_scan(text.len())?;
        }
        let entries = self.entries(budget)?;
        Ok(entries.binary_search_by(|(other, _)| other.cmp(key)).ok().map(|at| &entries[at].1))
    }

    pub fn has(&self, key: &Key, budget: &Budget) -> Evaluated<bool> {
        let unset = matches!((self.source(), key), (Source::Message { unset }, Key::Text(name))
            if unset.contains(&&**name));
        Ok(!unset && self.get(key, budget)?.is_some())
    }
}

impl Val {
    pub fn read(value: &Value, origin: Origin) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => match (origin.numbers, whole_number(*number)) {
                (Numbers::WholeAreInts, Some(whole)) => Self::Int(whole),
                _ => Self::Double(*number),
            },
            Value::Text(text) => Self::Text(text.clone()),
            Value::Map(map) => Self::lazy_map(Source::Document(map.clone()), origin),
            Value::List(list) => {
                let source = Some(Box::new(list.clone()));
                Self::List(Arc::new(List { origin, source, items: OnceLock::new() }))
            }
            Value::Opaque(_) => Self::Unreadable,
        }
    }

    fn open(item: &Value, origin: Origin, budget: &Budget) -> Evaluated {
        if matches!(item, Value::Map(_) | Value::List(_)) {
            budget.spend(NESTED_COST)?;
        }
        Ok(Self::read(item, origin))
    }

    pub fn lazy_map(source: Source, origin: Origin) -> Self {
        let source = Some(Box::new(source));
        Self::Map(Arc::new(Map { origin, source, entries: OnceLock::new() }))
    }

    pub fn list(items: Vec<Self>) -> Evaluated {
        let origin = Origin::built(items.iter())?;
        Ok(Self::List(Arc::new(List { origin, source: None, items: fitted(items) })))
    }

    pub fn map(mut entries: Vec<(Key, Self)>, source: Source, zone: Zone) -> Evaluated {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(EvalError::Failed { function: "a map", why: "it repeats a key" });
        }
        let origin = Origin { zone, ..Origin::built(entries.iter().map(|entry| &entry.1))? };
        let source = (!matches!(source, Source::Built)).then(|| Box::new(source));
        Ok(Self::Map(Arc::new(Map { origin, source, entries: fitted(entries) })))
    }

    /// A protocol message, from each field's name, value and whether it is set.
    pub fn message<const N: usize>(fields: [(&'static str, Self, bool); N]) -> Evaluated {
        let unset = fields.iter().filter(|field| !field.2).map(|field| field.0).collect();
        let entries = fields.map(|(name, value, _)| (Key::Text(Text::from_static(name)), value));
        Self::map(entries.into(), Source::Message { unset }, Zone::Plain)
    }

    pub fn resource(resource: &Resource, origin: Origin) -> Evaluated {
        let mut details = resource.connection_details()?;
        details.sort_by(|a, b| a.0.cmp(&b.0));
        details.dedup_by(|a, b| a.0 == b.0);
        let has_details = !details.is_empty();
        let details = details.into_iter().map(|(key, bytes)| (Key::Text(key), Self::Bytes(bytes)));
        let details_zone = if origin.zone == Zone::Plain { Zone::Plain } else { Zone::Status };
        let body = Self::lazy_map(Source::Document(resource.body().clone()), origin);
        let ready = resource.ready() as i64;
        Self::message([
            (
                "connection_details",
                Self::map(details.collect(), Source::Built, details_zone)?,
                has_details,
            ),
            ("ready", Self::Int(ready), ready != 0),
            ("resource", body, resource.body.is_some()),
        ])
    }

    /// An optional that holds this. Optionals don't nest.
    pub fn some(self) -> Self {
        Self::Optional(self.present().map(Arc::new))
    }

    pub fn maybe(value: Option<&Self>) -> Self {
        value.cloned().map_or(Self::Optional(None), Self::some)
    }

    pub fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    /// The bytes of a scalar that has no fixed size, which work on it pays for.
    pub fn byte_len(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Parsed(parsed) => parsed.byte_len(),
            _ => 0,
        }
    }

    /// The seconds and nanoseconds of a duration, or of a timestamp since 1970.
    pub fn time_parts(&self) -> Option<(i64, i64)> {
        let Self::Time(time) = self else { return None };
        match &**time {
            cel::Value::Timestamp(at) => Some((at.timestamp(), at.timestamp_subsec_nanos().into())),
            cel::Value::Duration(span) => Some((span.num_seconds(), span.subsec_nanos().into())),
            _ => None,
        }
    }

    /// This without its optional; `None` if that is absent.
    pub fn present(self) -> Option<Self> {
        match self {
            Self::Optional(inner) => inner.map(Arc::unwrap_or_clone),
            other => Some(other),
        }
    }

    fn built_depth(&self) -> u16 {
        match self {
            Self::List(list) if list.source.is_none() => list.origin.depth,
            Self::Map(map) if map.source.is_none() => map.origin.depth,
            Self::Optional(Some(inner)) => inner.built_depth(),
            _ => 0,
        }
    }

    pub fn as_key(&self) -> Option<Key> {
        match self {
            Self::Bool(flag) => Some(Key::Bool(*flag)),
            Self::Int(number) => Some(Key::Int((*number).into())),
            Self::Uint(number) => Some(Key::Int((*number).into())),
            Self::Double(number) => whole_number(*number).map(|whole| Key::Int(whole.into())),
            Self::Text(text) => Some(Key::Text(text.clone())),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Text(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Time(time) if matches!(**time, cel::Value::Duration(_)) => "duration",
            Self::Time(_) => "timestamp",
            Self::Parsed(parsed) => parsed.type_name(),
            Self::Type(_) => "type",
            Self::Optional(_) => "optional",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Unreadable => "unreadable",
        }
    }

    /// The name that an expression has for the type. Messages use the short one.
    pub fn full_type_name(&self) -> &'static str {
        match self.type_name() {
            "duration" => "google.protobuf.Duration",
            "timestamp" => "google.protobuf.Timestamp",
            "optional" => "optional_type",
            name => name,
        }
    }
}

/// Without the spare room, which no step has paid for. Shrinking a small block in place would
/// leave a hole that fits nothing else, so its items are moved.
fn fitted<T>(mut items: Vec<T>) -> OnceLock<Box<[T]>> {
    const SMALL: usize = 64;
    if items.len() < items.capacity() && items.len() < SMALL {
        let mut exact = Vec::with_capacity(items.len());
        exact.append(&mut items);
        items = exact;
    }
    items.into_boxed_slice().into()
}

impl From<&Key> for Val {
    fn from(key: &Key) -> Self {
        match key {
            Key::Bool(flag) => Self::Bool(*flag),
            Key::Int(number) => i64::try_from(*number)
                .map_or_else(|_| Self::Uint(u64::try_from(*number).unwrap_or(u64::MAX)), Self::Int),
            Key::Text(text) => Self::Text(text.clone()),
        }
    }
}
