//! Where an XR's rollouts stand, or a Fleet's. It is a stored format (docs/formats.md).
//!
//! It holds keys, revisions and times, and never a body or a value.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::limits;
use rollout_wire::{Document, Text, Value};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{check::CheckRun, names, offer::Offer};

const VERSION: u32 = 1;
const CONTENT: [&str; 2] = ["data", "ledger"];
/// The type of a ledger that has no namespace.
pub const CLUSTER_SCOPED: (&str, &str) =
    ("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig");

/// Times are in Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ledger {
    /// By name, after the step's `conditionPrefix` and a slash if it has one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<Text, GroupLedger>,
    /// By key, the revision at which a person has accepted that a resource is unhealthy.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub accepted: BTreeMap<Text, Text>,
    /// By key, the updates of ordered resources that the API server seems to refuse.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub refused: BTreeMap<Text, Refusal>,
    /// The resources in no paced group that a replacement deletes, until they are created again.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub replacing: BTreeSet<Text>,
    /// When a token last overruled a failure, or the gates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overruled: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotation: Option<Rotation>,
    /// What a token has let past `windows` and `suspendWhen`: the ID of a group's change, or a hash
    /// of another update or removal.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub waived: BTreeSet<Text>,
    /// The revisions that a Fleet has given up.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rolled_back: BTreeMap<Text, Retreat>,
    /// The tokens that would have an effect now, for readers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
    /// The CompositionRevision that takes a Fleet's annotations, for readers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Retreat {
    /// The ID of the change that failed, which the token to try again names.
    pub change: String,
    /// Some of the XRs that it failed on.
    pub failed: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Refusal {
    pub revision: Text,
    pub since: i64,
}

/// How far a Fleet has got in looking at the resources of more XRs than one run can take.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rotation {
    /// The key at which the next run goes on.
    pub next: Text,
    pub started: i64,
    /// When the last complete round started.
    pub seen_since: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct GroupLedger {
    /// How often the stages have started. No token of an earlier time fits again.
    pub starts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// From 1, for readers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// By key. While a change lasts, it keeps those that have been dropped from it.
    pub members: BTreeMap<Text, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Change {
    /// A hash of its targets and its start, which its tokens name.
    pub id: String,
    pub started: i64,
    /// How many members it had at its start. A stage's percentage is of these.
    pub size: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<PassedGate>,
    /// Since when every member on trial has been healthy or tolerated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steady_since: Option<i64>,
    /// The checks of the present gate, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub checks: BTreeMap<Text, CheckRun>,
    /// A token has let it past all its gates.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forced: bool,
}

/// It says what the gate asked for, and not which stage it was, so that the stages can be edited.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct PassedGate {
    pub members: usize,
    /// In seconds.
    pub soak: i64,
    pub approval: bool,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub checks: BTreeSet<Text>,
}

impl PassedGate {
    pub fn covers(&self, asked: &Self) -> bool {
        self.members >= asked.members
            && self.soak >= asked.soak
            && self.approval >= asked.approval
            && self.checks.is_superset(&asked.checks)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Entry {
    /// The revision with which it last finished. A member that joins during a change has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Text>,
    /// The revision that the change gives it. It has one only while it is in the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Text>,
    #[serde(skip_serializing_if = "Part::is_none")]
    pub part: Part,
    /// Since when it has been in flight, or has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<i64>,
    /// When its deadline stopped running, because it is an XR that waits at a gate of its own, or a
    /// later step holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureCause>,
    /// Its object may be deleted for a replacement, and it keeps its slot until there is a new one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replacing: bool,
    /// It has left the group during the change, with no failure that stands. For readers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
}

/// A member's part in the change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    /// It is not in the change.
    #[default]
    None,
    /// It has yet to be admitted.
    Due,
    /// It has yet to be admitted, and the change has touched it with an earlier target.
    Touched,
    /// It is admitted, and has a gate ahead.
    Trial,
    /// It is admitted, and has passed the gate of its stage.
    Passed,
    /// It had a gate ahead when the stages started again without it.
    Carried,
    /// It is admitted and watched, but takes no room in a stage and proves nothing.
    Aside,
    /// It is an XR that was new, or unhealthy before its move, so its health counts for nothing.
    Excused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FailureCause {
    Reported,
    Deadline,
}

/// The reason of `Sequenced`, and a Fleet's state. The later ones are the more urgent.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    EnumString,
    IntoStaticStr,
    Deserialize,
    Serialize,
)]
pub enum RolloutState {
    #[default]
    Released,
    Waiting,
    Soaking,
    AwaitingApproval,
    Suspended,
    /// Only a Fleet's.
    RolledBack,
    Paused,
}

#[derive(Serialize)]
struct Versioned<'a> {
    v: u32,
    #[serde(flatten)]
    ledger: &'a Ledger,
}

/// Why a live ledger gives no permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    Missing,
    Terminating,
    Corrupt,
    Newer,
}

impl RolloutState {
    /// The most urgent of the XR's `Sequenced` conditions, and since when that has read the same.
    pub fn of_xr(xr: &Document) -> Option<(Self, Option<i64>)> {
        let own = xr.conditions().filter(|it| it.field("type").ends_with("Sequenced"));
        let read = own.filter_map(|condition| {
            let since = condition.field("lastTransitionTime").parse::<prost_types::Timestamp>();
            Some((condition.field("reason").parse().ok()?, since.ok().map(|it| it.seconds)))
        });
        read.max()
    }
}

impl Part {
    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
    fn is_none(&self) -> bool {
        *self == Self::None
    }

    pub fn is_due(self) -> bool {
        matches!(self, Self::Due | Self::Touched)
    }

    /// Whether it counts toward the size of the stages.
    pub fn is_staged(self) -> bool {
        matches!(self, Self::Trial | Self::Passed)
    }

    pub fn is_on_trial(self) -> bool {
        matches!(self, Self::Trial | Self::Carried)
    }

    /// Whether the change has sent it a revision that may be to blame for its health.
    pub fn is_touched(self) -> bool {
        !matches!(self, Self::None | Self::Due | Self::Excused)
    }
}

impl Entry {
    pub fn at_rest(base: Text) -> Self {
        Self { base: Some(base), ..Self::default() }
    }

    /// The revision that it is meant to have.
    pub fn goal(&self) -> Option<&Text> {
        self.target.as_ref().or(self.base.as_ref())
    }

    /// Whether the change takes it away from its base, and so through the stages.
    pub fn is_forward(&self) -> bool {
        self.target.is_some() && self.target != self.base
    }

    /// Whether it waits to be admitted by a stage.
    pub fn awaits_stage(&self) -> bool {
        self.part.is_due() && self.is_forward()
    }

    /// Whether it has been admitted by a stage, and its health counts.
    pub fn is_watched(&self) -> bool {
        self.is_forward() && self.part.is_touched() && !self.part.is_due()
    }

    /// Forgets its flight, and any failure.
    pub fn land(&mut self) {
        (self.since, self.stopped, self.failure) = (None, None, None);
    }
}

impl Ledger {
    pub fn read(object: &Document) -> Result<Self, Defect> {
        #[derive(Deserialize)]
        struct Version {
            v: u32,
        }
        // A hold that was under way brings back a deleted ledger, without what it didn't own.
        object.at(&CONTENT).ok_or(Defect::Missing)?;
        let text = object.str(&CONTENT);
        match serde_json::from_str(text).map_err(|_| Defect::Corrupt)? {
            Version { v: VERSION } => serde_json::from_str(text).map_err(|_| Defect::Corrupt),
            Version { v } => Err(if v > VERSION { Defect::Newer } else { Defect::Corrupt }),
        }
    }

    /// Whether there is nothing to remember, so that the object can go.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
            && self.accepted.is_empty()
            && self.refused.is_empty()
            && self.replacing.is_empty()
            && self.waived.is_empty()
            && self.offers.is_empty()
    }

    /// The `data` of its object.
    pub fn to_data(&self) -> Result<Value, String> {
        let text = serde_json::to_string(&Versioned { v: VERSION, ledger: self })
            .map_err(rollout_base::fault::text)?;
        if text.len() > limits::LEDGER_BYTES {
            return Err(format!(
                "it would be over the limit of {} bytes; use fewer members, or shorter keys",
                limits::LEDGER_BYTES
            ));
        }
        Ok(Document::of([(CONTENT[1], text.into())]).into())
    }
}

pub fn labels(state: RolloutState) -> [(&'static str, Text); 2] {
    [(names::LEDGER, format!("v{VERSION}").into()), (names::STATE, Text::from_static(state.into()))]
}

/// The object that holds a ledger. With the `live` one's version in it, a ledger that was worked out
/// from a stale one can't overwrite a newer one. It has no UID, since Crossplane would copy that to
/// the XR's `resourceRefs`, where the API server refuses it.
pub fn object(is_namespaced: bool, data: Value, live: Option<&Document>) -> Document {
    let (api_version, kind) = if is_namespaced { ("v1", "ConfigMap") } else { CLUSTER_SCOPED };
    let version = live.and_then(|live| live.at(&["metadata", "resourceVersion"]));
    let metadata = Document::of_present([("resourceVersion", version)]);
    Document::of([
        ("apiVersion", api_version.into()),
        ("data", data),
        ("kind", kind.into()),
        ("metadata", metadata.into()),
    ])
}
