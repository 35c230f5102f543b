//! What an object notes of its moves. It is a stored format (docs/formats.md).

use rollout_wire::{Document, Text, WriteError};
use serde::{Deserialize, Serialize};

use super::{names, record::read_versioned};

const VERSION: u32 = 1;
const MOST_KEYS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct MoveNote {
    /// Its former keys, the latest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<Text>,
    /// Our labels as they were before its first move. Its revision goes by these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Text>,
    /// It has taken a vacated key, so the entry from there to this key is not meant for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spares: Option<Text>,
    /// How many steps of ours run before it is composed, and a hash of that pipeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<(usize, String)>,
}

#[derive(Serialize)]
struct Versioned<'a> {
    v: u32,
    #[serde(flatten)]
    note: &'a MoveNote,
}

impl MoveNote {
    pub fn read(object: &Document) -> Result<Option<Self>, String> {
        read_versioned(object, names::MOVED)
    }

    /// The note of the live object once it has gone from one key to the other.
    pub fn moved(&self, live: &Document, from: &Text, to: &Text) -> Self {
        let mut keys: Vec<Text> =
            self.from.iter().filter(|key| *key != from && *key != to).cloned().collect();
        // The first stays, since a generated name follows from it.
        if keys.len() >= MOST_KEYS {
            keys.remove(1);
        }
        keys.push(from.clone());
        let (group, index) = if self.from.is_empty() {
            (live.label(names::GROUP), live.label(names::INDEX))
        } else {
            (self.group.clone(), self.index.clone())
        };
        Self { from: keys, group, index, spares: None, after: None }
    }

    /// The body as its revision sees it, so that going from `replicas` to `forEach` is no change.
    pub fn with_first_labels(&self, body: &Document) -> Result<Document, WriteError> {
        const LABELS: [&str; 2] = ["metadata", "labels"];
        let mut body = body.clone();
        if self.from.is_empty() {
            return Ok(body);
        }
        for (name, first) in [(names::GROUP, &self.group), (names::INDEX, &self.index)] {
            match first {
                Some(value) => body.set(&["metadata", "labels", name], value)?,
                None if body.label(name).is_some() => {
                    body.remove(&["metadata", "labels", name])?;
                    if body.map(&LABELS).is_some_and(|labels| labels.is_empty()) {
                        body.remove(&LABELS)?;
                    }
                }
                None => {}
            }
        }
        Ok(body)
    }

    pub fn write(&self, body: &mut Document) -> Result<(), WriteError> {
        let text = serde_json::to_string(&Versioned { v: VERSION, note: self }).unwrap_or_default();
        body.set(&["metadata", "annotations", names::MOVED], text)
    }
}
