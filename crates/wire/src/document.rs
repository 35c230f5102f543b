//! A lazy `google.protobuf.Struct`.
//!
//! A read skips over the fields that it doesn't want. A write opens only the maps on its path,
//! and their other values stay slices of the request.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;

use super::{
    List, Malformed, Text, Value, fields,
    sorted::{self, EncodedEntry, key_order, sort_keeping_last},
    value::Encoded,
};

pub type Entry = (Text, Value);

/// Up to this many entries, comparing the lengths of all keys beats a binary search.
const SMALL_MAP: usize = 24;

/// A JSON object. Cloning one copies no data.
#[derive(Clone, Debug)]
pub enum Document {
    Encoded(Bytes),
    /// Sorted by key, without duplicates.
    Open(Arc<Vec<Entry>>),
}

/// Why a write could not reach its place.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("{path} is {found}, but must be a map")]
    NotAMap { path: String, found: &'static str },
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

impl Default for Document {
    fn default() -> Self {
        Self::Encoded(Bytes::new())
    }
}

impl Document {
    pub fn from_wire(bytes: Bytes) -> Self {
        Self::Encoded(bytes)
    }

    /// A map with fixed keys.
    pub fn of(entries: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        entries.into_iter().map(|(key, value)| (Text::from_static(key), value)).collect()
    }

    /// A map with fixed keys, less those that have no value.
    pub fn of_present(entries: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> Self {
        Self::of(entries.into_iter().filter_map(|(key, value)| Some((key, value?))))
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Encoded(bytes) => bytes.is_empty(),
            Self::Open(entries) => entries.is_empty(),
        }
    }

    /// The number of entries, counted without opening them.
    pub fn len(&self) -> usize {
        match self {
            Self::Encoded(bytes) => fields::Fields(bytes).count(),
            Self::Open(entries) => entries.len(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        self.at(&[key])
    }

    /// The value at a path of keys. Broken bytes on the way give [`Value::Opaque`], never `None`.
    pub fn at(&self, path: &[&str]) -> Option<Value> {
        let Some((key, rest)) = path.split_first() else { return Some(Value::Map(self.clone())) };
        match self {
            Self::Open(entries) => match &entries[position(entries, key)?].1 {
                value if rest.is_empty() => Some(value.clone()),
                Value::Map(inner) => inner.at(rest),
                opaque @ Value::Opaque(_) => Some(opaque.clone()),
                _ => None,
            },
            Self::Encoded(bytes) => match find_path(bytes, key, rest) {
                Ok(found) => found.map(|value| Value::decode(bytes, value)),
                Err(Malformed) => Some(Value::Opaque(bytes.clone())),
            },
        }
    }

    /// Several values of this map, in one pass over it.
    pub fn pick<const N: usize>(&self, keys: [&str; N]) -> [Option<Value>; N] {
        if let Self::Encoded(bytes) = self
            && let Ok(found) = find(bytes, keys)
        {
            return found.map(|value| value.map(|value| Value::decode(bytes, value)));
        }
        keys.map(|key| self.get(key))
    }

    pub fn text(&self, path: &[&str]) -> Option<Text> {
        if let Value::Text(text) = self.at(path)? { Some(text) } else { None }
    }

    /// Like [`Self::text`], but cheaper where the string is only looked at. Empty if it is missing.
    pub fn str(&self, path: &[&str]) -> &str {
        let Some((key, rest)) = path.split_first() else { return "" };
        match self {
            Self::Open(entries) => match position(entries, key).map(|at| &entries[at].1) {
                Some(Value::Text(text)) if rest.is_empty() => text,
                Some(Value::Map(inner)) => inner.str(rest),
                _ => "",
            },
            Self::Encoded(bytes) => as_str(find_path(bytes, key, rest).unwrap_or_default()),
        }
    }

    /// Several such strings of this map, in one pass over it.
    pub fn strs<const N: usize>(&self, keys: [&str; N]) -> [&str; N] {
        match self {
            Self::Open(_) => keys.map(|key| self.str(&[key])),
            Self::Encoded(bytes) => find(bytes, keys).unwrap_or([None; N]).map(as_str),
        }
    }

    pub fn number(&self, path: &[&str]) -> Option<f64> {
        if let Value::Number(number) = self.at(path)? { Some(number) } else { None }
    }

    pub fn map(&self, path: &[&str]) -> Option<Self> {
        if let Value::Map(map) = self.at(path)? { Some(map) } else { None }
    }

    /// The list at a path, or an empty one.
    pub fn list(&self, path: &[&str]) -> List {
        match self.at(path) {
            Some(Value::List(list)) => list,
            _ => List::Encoded(Bytes::new()),
        }
    }

    /// False only if the map at the path surely has no key that starts with `prefix`.
    pub fn may_have_key_prefix(&self, path: &[&str], prefix: &str) -> bool {
        let has_prefix = |key: &[u8]| key.starts_with(prefix.as_bytes());
        match self.at(path) {
            Some(Value::Map(Self::Open(entries))) => {
                entries.iter().any(|(key, _)| has_prefix(key.as_bytes()))
            }
            Some(Value::Map(Self::Encoded(bytes))) => {
                !fields::Entries(&bytes).all(|entry| entry.is_ok_and(|(key, _)| !has_prefix(key)))
            }
            other => matches!(other, Some(Value::Opaque(_))),
        }
    }

    /// The entries, sorted by key.
    pub fn entries(&self) -> Result<Arc<Vec<Entry>>, Malformed> {
        static NONE: LazyLock<Arc<Vec<Entry>>> = LazyLock::new(Arc::default);
        match self {
            Self::Open(entries) => Ok(Arc::clone(entries)),
            Self::Encoded(bytes) if bytes.is_empty() => Ok(Arc::clone(&NONE)),
            Self::Encoded(bytes) => {
                let mut encoded = Vec::with_capacity(SMALL_MAP);
                sorted::push_entries(bytes, &mut encoded)?;
                let mut entries = Vec::with_capacity(encoded.len() + 1);
                for EncodedEntry { key, value, .. } in encoded {
                    let key = Text::try_from(bytes.slice_ref(key)).map_err(|_| Malformed)?;
                    entries.push((key, Value::decode(bytes, value)));
                }
                Ok(Arc::new(entries))
            }
        }
    }

    fn entries_mut(&mut self) -> Result<&mut Vec<Entry>, Malformed> {
        if let Self::Encoded(_) = self {
            *self = Self::Open(self.entries()?);
        }
        match self {
            Self::Open(entries) => Ok(Arc::make_mut(entries)),
            Self::Encoded(_) => Err(Malformed),
        }
    }

    /// Changes the value of a key in place. `None`, before or after, means that it is absent.
    pub fn update<T>(
        &mut self,
        key: &Text,
        change: impl FnOnce(&mut Option<Value>) -> T,
    ) -> Result<T, Malformed> {
        let entries = self.entries_mut()?;
        let place = search(entries, key);
        let mut slot = place.ok().map(|at| std::mem::replace(&mut entries[at].1, Value::Null));
        let outcome = change(&mut slot);
        match (place, slot) {
            (Ok(at), Some(value)) => entries[at].1 = value,
            (Ok(at), None) => drop(entries.remove(at)),
            (Err(at), Some(value)) => entries.insert(at, (key.clone(), value)),
            (Err(_), None) => {}
        }
        Ok(outcome)
    }

    /// Writes a value, creating the maps on the way that are absent or null.
    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) -> Result<(), WriteError> {
        let mut map = self;
        for (depth, key) in path.iter().enumerate() {
            let entries = map.entries_mut()?;
            let at = search(entries, key).unwrap_or_else(|at| {
                entries.insert(at, (Text::from(*key), Value::Null));
                at
            });
            let slot = &mut entries[at].1;
            if depth + 1 == path.len() {
                *slot = value.into();
                break;
            }
            if slot.is_null() {
                *slot = Value::Map(Self::default());
            }
            map = match slot {
                Value::Map(inner) => inner,
                other => {
                    let path = path[..=depth].join(".");
                    return Err(WriteError::NotAMap { path, found: other.describe() });
                }
            };
        }
        Ok(())
    }

    /// Removes a value. Nothing is opened if it is absent.
    pub fn remove(&mut self, path: &[&str]) -> Result<(), Malformed> {
        let Some((key, rest)) = path.split_first() else { return Ok(()) };
        if self.at(path).is_none() {
            return Ok(());
        }
        let entries = self.entries_mut()?;
        let Some(at) = position(entries, key) else { return Ok(()) };
        match &mut entries[at].1 {
            _ if rest.is_empty() => drop(entries.remove(at)),
            Value::Map(inner) => inner.remove(rest)?,
            _ => return Err(Malformed),
        }
        Ok(())
    }
}

/// Of entries with one key, the last stays.
impl FromIterator<Entry> for Document {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut entries: Vec<Entry> = entries.into_iter().collect();
        sort_keeping_last(&mut entries, |entry| entry.0.as_bytes());
        Self::Open(Arc::new(entries))
    }
}

#[inline]
fn as_str(value: Option<&[u8]>) -> &str {
    match value.map(Encoded::read) {
        Some(Encoded::Text(text)) => str::from_utf8(text).unwrap_or_default(),
        _ => "",
    }
}

fn position(entries: &[Entry], key: &str) -> Option<usize> {
    if entries.len() > SMALL_MAP {
        return entries.binary_search_by(|(candidate, _)| key_order(candidate, key)).ok();
    }
    entries.iter().position(|(candidate, _)| candidate.as_bytes() == key.as_bytes())
}

/// Where the key is, or else where it belongs.
fn search(entries: &[Entry], key: &str) -> Result<usize, usize> {
    position(entries, key)
        .ok_or_else(|| entries.partition_point(|(candidate, _)| key_order(candidate, key).is_lt()))
}

fn find<'a, const N: usize>(
    map: &'a [u8],
    keys: [&str; N],
) -> Result<[Option<&'a [u8]>; N], Malformed> {
    let mut found = [None; N];
    for entry in fields::Entries(map) {
        let (key, value) = entry?;
        if let Some(at) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
            found[at] = Some(value);
        }
    }
    Ok(found)
}

fn find_path<'a>(map: &'a [u8], key: &str, rest: &[&str]) -> Result<Option<&'a [u8]>, Malformed> {
    let [found] = find(map, [key])?;
    let (Some(value), Some((key, rest))) = (found, rest.split_first()) else { return Ok(found) };
    match Encoded::read(value) {
        Encoded::Map(inner) => find_path(inner, key, rest),
        Encoded::Opaque => Err(Malformed),
        _ => Ok(None),
    }
}
