//! The outcome of a plan. Its JSON form is part of our API: fields may be added, but none changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value as Json;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// `Kind namespace/name`.
    pub xr: String,
    /// The keys that are created together, without Usages.
    pub waves: Vec<BTreeSet<String>>,
    pub resources: BTreeMap<String, Planned>,
    /// The batches of paced and ordered updates, in order.
    pub updates: Vec<Batch>,
    pub pauses: Vec<PlannedPause>,
    pub removed: BTreeSet<String>,
    /// The keys that are removed together, in order, without Usages.
    pub removal_waves: Vec<BTreeSet<String>>,
    /// Each key with the reason.
    pub never_created: BTreeMap<String, String>,
    pub usages: BTreeSet<String>,
    /// The keys that Usages let be deleted together, in order.
    pub teardown: Vec<BTreeSet<String>>,
    pub skipped_steps: Vec<SkippedStep>,
    pub assumptions: BTreeSet<Assumption>,
    pub warnings: BTreeSet<String>,
    /// The message of each `Sequenced` condition that is still False at the end.
    pub unfinished: Vec<String>,
    pub fatal: Option<String>,
    #[serde(skip)]
    pub final_objects: Vec<Json>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Planned {
    pub api_version: String,
    pub kind: String,
    /// The replicated group that it is a member of.
    pub group: Option<String>,
    /// It was observed at the start.
    pub exists: bool,
    /// From 1; `None` if the plan doesn't create it.
    pub wave: Option<usize>,
    /// The resources of the steps just before its own.
    pub waits_for: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Batch {
    /// `None` for resources that are ordered, but not paced.
    pub group: Option<String>,
    /// From 1; `None` without stages, and for repairs.
    pub stage: Option<usize>,
    pub members: BTreeSet<String>,
}

/// A soak, or else an approval.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedPause {
    pub group: String,
    pub stage: usize,
    /// How many batches come before it.
    pub after_batch: usize,
    pub soak_seconds: Option<i64>,
    pub approval: bool,
}

#[derive(Serialize)]
pub struct SkippedStep {
    pub step: String,
    pub function: String,
}

/// An expression whose value only a provider can give.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Assumption {
    pub field: String,
    pub expression: String,
}

/// The keys in the order that people expect.
pub fn in_natural_order<'k>(keys: impl IntoIterator<Item = &'k String>) -> Vec<&'k str> {
    let mut keys: Vec<&str> = keys.into_iter().map(String::as_str).collect();
    keys.sort_by(|a, b| crate::common::natural::natural_order(a, b));
    keys
}
