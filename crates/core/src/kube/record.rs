//! What a resource remembers of its last update. Both parts are stored formats (docs/formats.md).
//!
//! The [`Record`] is an annotation, and is written with the revision. What is learnt later goes in
//! the [`Progress`] label, because a new annotation would bump a Deployment's `generation`.

use std::collections::BTreeMap;

use rollout_wire::Document;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{mirror::Mirrored, names};

const VERSION: u32 = 1;
/// Enough of the revision to tell a label that an earlier one left behind.
const LABEL_REVISION_DIGITS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Record {
    #[serde(rename = "v")]
    version: u32,
    pub revision: String,
    /// Fingerprints of the failures that it reported before this revision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mirrored: Vec<Mirrored>,
    /// The revision at which it had last settled. Only a step with `replace` or a schedule notes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// How each of its paced groups admitted it, by name. It is read only to seed a ledger.
    #[serde(default, skip_serializing)]
    pub groups: BTreeMap<String, Admission>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Admission {
    /// The group's changes are numbered from 1.
    pub change: u32,
    /// The first change since the group last finished.
    pub since: u32,
    /// The member's revision at that time.
    pub base: Option<String>,
    /// From 0. A member that skipped the stages has none.
    pub stage: Option<usize>,
    /// A soak or an approval was still to come.
    #[serde(default)]
    pub gated: bool,
    /// A creation has none.
    pub scope: Option<Scope>,
}

/// Which members the change touched, and at which revisions, when this one was admitted.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Scope {
    pub digest: String,
    /// `0` if no member was left to update.
    pub left: String,
}

/// Times are in Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The generation that the write of the revision brings, if it changes the spec.
    pub generation: u32,
    pub landed: i64,
    pub settled: Option<i64>,
    /// Every soak and approval of its change is over. It is read only to seed a ledger.
    pub passed: bool,
}

impl Record {
    pub fn new(revision: &str) -> Self {
        Self { version: VERSION, revision: revision.to_owned(), ..Self::default() }
    }

    /// `None` if the object has none for this revision, as when an earlier release applied it.
    pub fn read(object: &Document, revision: &str) -> Result<Option<Self>, String> {
        let record = read_versioned::<Self>(object, names::RECORD)?;
        Ok(record.filter(|it| it.revision == revision))
    }

    pub fn for_revision(&self, revision: &str) -> Self {
        Self { revision: revision.to_owned(), ..self.clone() }
    }

    pub fn to_annotation(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Progress {
    /// For the write that brings a revision. Noting its landing in advance saves another write.
    pub fn ahead(live: Option<&Document>, now: i64) -> Self {
        let generation =
            live.map_or(1, |live| Self::first_seen(live, now).generation.saturating_add(1));
        Self { generation, landed: now, settled: None, passed: false }
    }

    /// For an object that has a record, and no label.
    pub fn first_seen(live: &Document, now: i64) -> Self {
        let generation =
            live.number(&["metadata", "generation"]).and_then(rollout_wire::whole_number);
        let generation = generation.unwrap_or(1).max(1).try_into().unwrap_or(u32::MAX);
        Self { generation, landed: now, settled: None, passed: false }
    }

    pub fn is_of_creation(self) -> bool {
        self.generation == 1
    }

    pub fn read(object: &Document, revision: &str) -> Result<Option<Self>, String> {
        let Some(text) = object.label(names::PROGRESS) else { return Ok(None) };
        let parts: Vec<&str> = text.split('.').collect();
        let version = parts.first().and_then(|part| part.strip_prefix('v')?.parse().ok());
        let parsed = || {
            let [_, of, generation, landed, settled, passed @ ("0" | "1")] = parts[..] else {
                return None;
            };
            let progress = Self {
                generation: generation.parse().ok()?,
                landed: landed.parse().ok()?,
                settled: Some(settled.parse().ok()?).filter(|time| *time != 0),
                passed: passed == "1",
            };
            Some(revision.starts_with(of).then_some(progress))
        };
        parsed()
            .filter(|_| version == Some(VERSION))
            .ok_or_else(|| unreadable("label", names::PROGRESS, version))
    }

    pub fn to_label(self, revision: &str) -> String {
        let of = revision.get(..LABEL_REVISION_DIGITS).unwrap_or(revision);
        let (settled, passed) = (self.settled.unwrap_or(0), u8::from(self.passed));
        format!("v{VERSION}.{of}.{}.{}.{settled}.{passed}", self.generation, self.landed)
    }
}

/// An annotation that holds JSON with `"v": 1`, if the object has it.
pub(super) fn read_versioned<T: DeserializeOwned>(
    object: &Document,
    annotation: &str,
) -> Result<Option<T>, String> {
    #[derive(Deserialize)]
    struct Versioned {
        v: u32,
    }
    let Some(text) = object.annotation(annotation) else { return Ok(None) };
    let version = serde_json::from_str::<Versioned>(&text).ok().map(|it| it.v);
    let content = serde_json::from_str(&text).ok().filter(|_| version == Some(VERSION));
    content.map(Some).ok_or_else(|| unreadable("annotation", annotation, version))
}

/// The message for a mark of ours that is not of version 1.
pub(super) fn unreadable(what: &str, name: &str, version: Option<u32>) -> String {
    let (why, fix) = match version {
        Some(newer) if newer > VERSION => {
            (format!("has version {newer}, from a newer release"), "upgrade the function")
        }
        _ => ("is corrupt".to_owned(), "restore it"),
    };
    format!("the live {what} {name} {why}; {fix}, or remove it and lose what it holds")
}
