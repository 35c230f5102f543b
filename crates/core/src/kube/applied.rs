//! Which fields the body of a revision had. It is a stored format (docs/formats.md).
//!
//! `managedFields` says the same, but a restore loses it. The live values can't stand in for it,
//! since they include what admission and providers have filled in.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use rollout_base::limits;
use rollout_wire::{Document, Malformed, Value};

use super::names;

/// A larger body gets no note, since all annotations together may have only 256 KiB.
const MOST_PATHS: usize = 4_000;
/// Enough of the revision to tell a note that an earlier one left behind.
const REVISION_DIGITS: usize = 8;

/// A path, as its FNV-1a hash.
#[derive(Clone, Copy)]
pub struct Trail(u32);

impl Trail {
    pub const TOP: Self = Self(0x811c_9dc5);

    pub fn field(self, name: &str) -> Self {
        self.step(b'.', name)
    }

    /// A body doesn't tell the keys of its lists, and others may add items, so a name is preferred.
    pub fn item(self, position: usize, item: &Value) -> Self {
        match item.scalar_text().or_else(|| item.as_map()?.text(&["name"])) {
            Some(name) => self.step(b'=', &name),
            None => self.step(b'#', &position.to_string()),
        }
    }

    /// Stands for the content of a map that has none.
    pub fn nothing(self) -> Self {
        self.step(b'{', "")
    }

    fn step(self, tag: u8, text: &str) -> Self {
        let bytes = [tag].into_iter().chain(text.bytes()).chain([0]);
        Self(bytes.fold(self.0, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)))
    }

    fn short(self) -> [u8; 3] {
        let [high, a, b, c] = self.0.to_be_bytes();
        [a, b, c ^ high]
    }
}

/// The paths of a body, sorted. Its identity and our own marks are not among them.
#[derive(Default, PartialEq)]
pub struct Paths(Vec<[u8; 3]>);

impl Paths {
    pub fn of(body: &Document) -> Result<Self, Malformed> {
        let mut paths = Self::default();
        for (key, value) in body.entries()?.iter() {
            let trail = Trail::TOP.field(key);
            match (&**key, value) {
                ("metadata", Value::Map(metadata)) => paths.add_metadata(metadata, trail)?,
                ("apiVersion" | "kind" | "status", _) => {}
                _ => paths.add(value, trail, 0)?,
            }
        }
        paths.0.sort_unstable();
        paths.0.dedup();
        Ok(paths)
    }

    /// Those of the live revision. A hold is safe without them, so an unreadable note is no fault.
    pub fn noted_on(live: &Document) -> Option<Self> {
        let note = live.annotation(names::FIELDS)?;
        let hashes = note.strip_prefix(&prefix(&live.annotation(names::REVISION)?))?;
        let hashes = STANDARD_NO_PAD.decode(hashes).ok()?;
        let (hashes, rest) = hashes.as_chunks();
        (rest.is_empty() && hashes.is_sorted()).then(|| Self(hashes.to_vec()))
    }

    pub fn to_note(&self, revision: &str) -> Option<String> {
        (self.0.len() <= MOST_PATHS)
            .then(|| prefix(revision) + &STANDARD_NO_PAD.encode(self.0.as_flattened()))
    }

    pub fn has(&self, trail: Trail) -> bool {
        self.0.binary_search(&trail.short()).is_ok()
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().all(|hash| other.0.binary_search(hash).is_ok())
    }

    fn add_metadata(&mut self, metadata: &Document, trail: Trail) -> Result<(), Malformed> {
        for (field, value) in metadata.entries()?.iter() {
            let trail = trail.field(field);
            match (&**field, value) {
                ("annotations" | "labels", Value::Map(map)) => {
                    for (key, value) in map.entries()?.iter().filter(|it| !is_own_mark(&it.0)) {
                        self.add(value, trail.field(key), 0)?;
                    }
                }
                ("finalizers" | "ownerReferences", _) => self.add(value, trail, 0)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, value: &Value, trail: Trail, depth: usize) -> Result<(), Malformed> {
        if value.is_null() || depth >= limits::NESTING {
            return Ok(());
        }
        self.0.push(trail.short());
        match value {
            Value::Map(map) if map.is_empty() => self.0.push(trail.nothing().short()),
            Value::Map(map) => {
                for (key, value) in map.entries()?.iter() {
                    self.add(value, trail.field(key), depth + 1)?;
                }
            }
            Value::List(list) => {
                for (position, item) in list.items()?.iter().enumerate() {
                    self.add(item, trail.item(position, item), depth + 1)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn prefix(revision: &str) -> String {
    format!("v1.{}.", revision.get(..REVISION_DIGITS).unwrap_or(revision))
}

/// Whether only this function writes the label or annotation, so that it needs no noting.
pub fn is_own_mark(key: &str) -> bool {
    const MARKS: [&str; 10] = [
        names::EARLIER_REVISIONS,
        names::FIELDS,
        names::FORMER_PINS,
        names::GROUP,
        names::INDEX,
        names::MOVED,
        names::PINS,
        names::RECORD,
        names::REPLACE,
        names::REVISION,
    ];
    names::is_mark(key) || MARKS.contains(&key)
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;
    use serde_json::json;

    use super::{Document, Paths, names};

    fn noted(revision: &str, note: &str) -> Option<Paths> {
        let annotations = json!({names::REVISION: revision, names::FIELDS: note});
        Paths::noted_on(&(&json!({"metadata": {"annotations": annotations}})).into())
    }

    #[test]
    fn version_1_is_frozen() {
        let fixture = yaml(include_str!("../../../../tests/fixtures/fields-v1.yaml"));
        let [revision, note] = ["revision", "note"].map(|field| fixture[field].as_str().unwrap());
        let paths = Paths::of(&Document::from(&fixture["body"])).unwrap();
        assert_eq!(paths.to_note(revision).unwrap(), note);
        assert!(noted(revision, note) == Some(paths));
    }

    #[test]
    fn a_note_that_is_stale_corrupt_or_newer_counts_as_none() {
        assert!(noted("0123456789abcdef", "v1.01234567.AAAA").is_some());
        for note in ["v1.76543210.AAAA", "v1.01234567.AAA", "v1.01234567.BBBBAAAA", "v2.01234567."]
        {
            assert!(noted("0123456789abcdef", note).is_none(), "{note}");
        }
    }
}
