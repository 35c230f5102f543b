//! One run of a check: its key, and what the ledger says of it. Both are stored formats
//! (docs/formats.md).

use rollout_wire::{Document, Text};
use serde::{Deserialize, Serialize};

use super::names;

/// Where a DisposableRequest says how often it may fail.
pub const REQUEST_TRIES: [&str; 3] = ["spec", "forProvider", "rollbackRetriesLimit"];

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct CheckRun {
    /// How often the check has started at this gate.
    pub attempt: u32,
    /// The end of its key. It is empty between a run whose object has gone and the next.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub id: String,
    /// A hash of the UIDs of the members that it tests.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub members: String,
    /// When its timeout began.
    pub since: i64,
    /// Of its object, once that has been seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<CheckResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CheckResult {
    Passed,
    Failed,
    TimedOut,
    /// It had failed, and a token has let the gate pass in spite of that.
    Accepted,
}

impl CheckRun {
    pub fn key(&self, name: &str) -> Text {
        format!("{}{name}.{}", names::CHECK_PREFIX, self.id).into()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.result, Some(CheckResult::Failed | CheckResult::TimedOut))
    }

    /// Whether it has timed out with no object.
    pub fn never_started(&self) -> bool {
        self.has_failed() && self.uid.is_none()
    }

    /// Makes way for the next attempt.
    pub fn reset(&mut self) {
        *self = Self { attempt: self.attempt, ..Self::default() };
    }

    pub fn has_passed(&self) -> bool {
        matches!(self.result, Some(CheckResult::Passed | CheckResult::Accepted))
    }

    /// Whether it is running, or has failed.
    pub fn is_open(&self) -> bool {
        !self.id.is_empty() && !self.has_passed()
    }
}

/// The check that a key is a run of. `None` for the key of any other resource.
pub fn name_in(key: &str) -> Option<&str> {
    Some(key.strip_prefix(names::CHECK_PREFIX)?.rsplit_once('.')?.0)
}

/// Whether it is provider-http's one-off request.
pub fn is_disposable_request(object: &Document) -> bool {
    matches!(
        object.group_and_kind(),
        ("http.crossplane.io" | "http.m.crossplane.io", "DisposableRequest")
    )
}
