//! What a Fleet notes on each XR, or on its claim. It is a stored format (docs/formats.md).
//!
//! The XR's author can edit it, so it says only whose pin the XR has. The rest is in the ledger.

use rollout_wire::Document;
use serde::{Deserialize, Serialize};

use super::{names, record::Admission};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct FleetMark {
    v: u32,
    /// The CompositionRevision that the Fleet has pinned it at. Empty once it is released.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    /// This and the fields below are read only to seed a ledger.
    #[serde(default, skip_serializing)]
    pub admission: Option<Admission>,
    #[serde(default, skip_serializing)]
    moved: Option<i64>,
    #[serde(default, skip_serializing)]
    settled: Option<i64>,
    #[serde(default, skip_serializing)]
    relapsed: bool,
    #[serde(default, skip_serializing)]
    pub passed: bool,
}

impl FleetMark {
    /// `None` if the mark is corrupt, or of a newer release. Without a mark, it names no revision.
    pub fn read(object: &Document) -> Option<Self> {
        let Some(text) = object.annotation(names::FLEET_MEMBER) else {
            return Some(Self::default());
        };
        serde_json::from_str(&text).ok().filter(|mark: &Self| mark.v == VERSION)
    }

    pub fn annotation(revision: &str) -> String {
        let mark = Self { v: VERSION, revision: revision.to_owned(), ..Self::default() };
        serde_json::to_string(&mark).unwrap_or_default()
    }

    pub fn has_settled(&self) -> bool {
        self.moved.is_none() || self.settled.is_some() && !self.relapsed
    }
}
