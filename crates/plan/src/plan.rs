//! The outcome of a plan. Its JSON form is part of our API: the changelog names every change to it.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use rollout_core::{fleet::Turn, respond::Guessed};
use rollout_wire::{Text, proto::ResourceSelector};
use serde::Serialize;
use serde_json::Value as Json;

use crate::diff::Field;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// `Kind namespace/name`.
    pub xr: String,
    /// Set if only one side of the change has the XR.
    pub xr_action: Option<XrAction>,
    /// Set if a Fleet would move the live XR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<FleetTurn>,
    pub resources: BTreeMap<String, Planned>,
    pub pauses: Vec<PlannedPause>,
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
    pub summary: Summary,
    /// All that happens to resources other than Usages, in order.
    pub changes: Vec<ResourceChange>,
    /// What the XR no longer gives: `status.PATH`, `connectionDetails.KEY` or `Ready`.
    pub lost_outputs: BTreeSet<String>,
    /// The live resources whose update still waits at the end.
    pub never_changed: BTreeSet<String>,
    pub never_removed: BTreeSet<String>,
    /// The keys of `--assume-failed` that did fail.
    pub assumed_failed: BTreeSet<String>,
    /// The observed resources that are taken to recover, each with its present state.
    pub assumed_recovered: BTreeMap<String, String>,
    /// What the plan can't tell, and may hide a change or a removal.
    pub unknowns: BTreeSet<String>,
    /// A step was not run, something is unknown, or something never happens.
    pub incomplete: bool,
    /// What else a reader should know, in sentences.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// The live resources that get their first revision, and no other change with it.
    #[serde(skip)]
    pub newly_tracked: BTreeSet<String>,
    /// The protected resources, if the pipeline has no step left that would protect them.
    #[serde(skip)]
    pub unprotected: BTreeSet<String>,
    /// Something existed before the plan.
    #[serde(skip)]
    pub is_change: bool,
    /// What was made up at the end, with the fingerprints of its expressions.
    #[serde(skip)]
    pub guesses: BTreeMap<Guessed, Vec<Text>>,
    /// The XR's connection details at the end.
    #[serde(skip)]
    pub connection_details: BTreeMap<Text, Bytes>,
    #[serde(skip)]
    pub final_objects: Vec<Json>,
    /// The keys of `--assume-failed` that the XR doesn't have, each with advice.
    #[serde(skip)]
    pub unknown_keys: BTreeMap<String, String>,
    /// What its steps look up at the end.
    #[serde(skip)]
    pub required: Vec<ResourceSelector>,
    /// The XR's name and namespace.
    #[serde(skip)]
    pub xr_names: Vec<Text>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum XrAction {
    Create,
    Remove,
}

/// Both count from 1. Those that come after the stages have none.
#[derive(Clone, Copy, Serialize)]
pub struct FleetTurn {
    pub position: usize,
    pub stage: Option<usize>,
}

impl FleetTurn {
    /// By XR.
    pub fn of_each(order: &[(String, Turn)]) -> BTreeMap<&str, Self> {
        let moved = order.iter().filter_map(|(xr, turn)| match turn {
            Turn::Stage(stage) => Some((&**xr, Some(*stage))),
            Turn::AfterStages => Some((&**xr, None)),
            Turn::AtOnce | Turn::Never => None,
        });
        moved.zip(1..).map(|((xr, stage), position)| (xr, Self { position, stage })).collect()
    }
}

/// Each counts resources.
#[derive(Default, Serialize)]
pub struct Summary {
    pub create: usize,
    pub change: usize,
    pub remove: usize,
    pub abandon: usize,
    pub r#move: usize,
    pub orphan: usize,
    pub replace: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// A live object gets this key.
    Move,
    Remove,
    /// `orphan` lets it leave, and its external resource stays.
    Orphan,
    /// Its key now stands for another kind, and nothing deletes it.
    Abandon,
    /// It is deleted, and created again once it is gone.
    Replace,
    Create,
    Change,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct ResourceChange {
    /// From 1. Those with one number happen together.
    pub order: usize,
    pub action: Action,
    pub key: String,
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The paced group that an update is sent by.
    pub group: Option<String>,
    pub stage: Option<usize>,
    #[serde(skip)]
    pub is_after_stages: bool,
    pub fields: Vec<Field>,
    /// The key of a creation that looks like this removal under a new key.
    pub renamed_to: Option<String>,
    /// The key that a moved object had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    #[serde(skip)]
    pub is_job: bool,
    /// Its provider leaves the external resource in place.
    pub orphans: bool,
    /// It is removed, replaced or abandoned, holds data, and has no policy that keeps that.
    pub loses_data: bool,
    /// The object's [`content`](super::diff::content), where it is created or deleted.
    #[serde(skip)]
    pub content: Json,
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
    /// The `order` of its creation, if the plan has one.
    #[serde(skip)]
    pub created: Option<usize>,
    /// The resources of the steps just before its own.
    pub waits_for: BTreeSet<String>,
}

/// A soak, a check, a wait for a window, or an approval of a stage or of the loss of data.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedPause {
    pub group: Option<String>,
    pub stage: Option<usize>,
    /// The keys whose data it is for.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub data: BTreeSet<String>,
    /// The `order` of the last change before it.
    pub after_order: usize,
    pub soak_seconds: Option<i64>,
    pub approval: bool,
    /// The name of the check that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// The windows, one of which must be open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows: Option<String>,
    /// Why `suspendWhen`, or a window that can't be computed, suspends the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspended: Option<String>,
}

impl PlannedPause {
    /// An empty one, after all that the plan has so far.
    pub fn after(plan: &Plan) -> Self {
        Self { after_order: plan.last_order(), ..Self::default() }
    }
}

#[derive(PartialEq, Serialize)]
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

impl Plan {
    /// The plan of an XR that could not be played at all.
    pub fn failed(xr: String, why: String) -> Self {
        Self { xr, fatal: Some(why), incomplete: true, ..Self::default() }
    }

    /// The keys that have a change of which this holds.
    pub fn keys_with(&self, holds: impl Fn(&ResourceChange) -> bool) -> BTreeSet<&String> {
        self.changes.iter().filter(|change| holds(change)).map(|change| &change.key).collect()
    }

    pub fn add_unknowns(&mut self, unknowns: impl IntoIterator<Item = String>) {
        self.unknowns.extend(unknowns);
        self.incomplete = self.is_incomplete();
    }

    pub fn is_incomplete(&self) -> bool {
        let is_complete = self.skipped_steps.is_empty()
            && self.unknowns.is_empty()
            && self.never_created.is_empty()
            && self.never_changed.is_empty()
            && self.never_removed.is_empty();
        !is_complete || self.fatal.is_some()
    }

    /// The `order` of the last change.
    pub fn last_order(&self) -> usize {
        self.changes.last().map_or(0, |change| change.order)
    }
}

/// What `--assume-failed` calls a check.
pub fn check_selector(name: &str) -> String {
    format!("check/{name}")
}

/// The keys in the order that people expect.
pub fn in_natural_order<'k>(keys: impl IntoIterator<Item = &'k String>) -> Vec<&'k str> {
    let mut keys: Vec<&str> = keys.into_iter().map(String::as_str).collect();
    keys.sort_by(|a, b| rollout_core::common::natural::natural_order(a, b));
    keys
}
