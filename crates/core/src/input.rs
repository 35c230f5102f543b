//! A step's input: each dialect, parsed once into one validated and compiled form.
//!
//! Each section's module holds the type that users write (`…Spec`, whose doc comments become the
//! CRD's descriptions) beside the type that it compiles to.

mod cache;
mod checks;
mod compiler;
mod composite;
mod definitions;
mod fleet;
mod groups;
mod labels;
mod lookups;
mod members;
mod moved;
mod name_pattern;
mod native;
mod pacing;
mod published;
mod readiness;
mod replace;
mod resources;
mod rollout_kinds;
mod rules;
mod schedule;
pub mod schema;
mod sequencer;
mod setting;
mod shape;
mod templates;

use std::collections::BTreeMap;

pub use cache::InputCache;
pub use checks::Check;
pub use composite::{
    Composite, CompositeCondition, ConnectionDetail, RESERVED_FIELDS, StatusField,
};
pub use definitions::Preparation;
pub use fleet::Fleet;
pub use groups::{Form, Group, Replicated};
pub use labels::{Cloud, LabelPath, LabelRules, Labels, OnInvalid, ProviderGroup};
pub use lookups::Lookup;
pub use members::{Counted, ForEach, Members};
pub use moved::{Moved, Route};
pub use name_pattern::NamePattern;
pub use pacing::{Pacing, StageSize};
use prost_types::Duration;
pub use readiness::Readiness;
pub use replace::Replace;
pub use resources::ResourceEntry;
use rollout_base::fault::Fault;
use rollout_expr::{Definition, Numbers};
pub use rollout_kinds::{DeletionPolicy, RolloutKind, Target, UnitKind};
use rollout_wire::{FieldPath, Text, short_hash};
pub use rules::{Rule, Selector, Step};
pub use schedule::{Schedule, WindowEntry};
use serde_json::Value as Json;
pub use setting::Setting;
pub use templates::{
    Apply, ApplyStrategy, ListRule, ListStrategy, Source, Strategies, Templates, UpdateStrategy,
};

use self::compiler::Compiler;
use crate::kube::names;

pub const DEFAULT_TTL: Duration = Duration { seconds: 60, nanos: 0 };

/// In seconds.
pub const DEFAULT_DEADLINE: i64 = 3_600;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// function-sequencer's.
    #[default]
    Sequencer,
    Native,
    /// Ours, for an Operation.
    Fleet,
}

impl Dialect {
    /// Any API group but ours is function-sequencer's, which never looked at the group.
    pub fn of(input: &Json) -> Self {
        let api_version = input["apiVersion"].as_str().unwrap_or_default();
        match api_version.split('/').next() {
            Some(names::API_GROUP) if input["kind"] == fleet::KIND => Self::Fleet,
            Some(names::API_GROUP) => Self::Native,
            _ => Self::Sequencer,
        }
    }

    pub fn numbers(self) -> Numbers {
        match self {
            Self::Sequencer => Numbers::AllDoubles,
            Self::Native | Self::Fleet => Numbers::WholeAreInts,
        }
    }
}

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "switches that users write")]
pub struct Input {
    pub dialect: Dialect,
    pub cache_ttl: Option<Duration>,
    pub waiting_ttl: Option<Duration>,
    /// In seconds.
    pub settle_time: i64,
    pub rules: Vec<Rule>,
    pub order_updates: bool,
    pub order_removals: bool,
    /// `None` unless deletion is sequenced.
    pub usages: Option<Usages>,
    pub reset_composite_readiness: bool,
    pub prevent_removal: Vec<Selector>,
    pub allow_removal: Vec<Selector>,
    pub moved: Moved,
    pub orphan: Vec<Selector>,
    pub replace: Vec<Replace>,
    pub protect_composite: Setting<bool>,
    pub condition_prefix: String,
    /// Its conditions go to the claim too.
    pub tells_claim: bool,
    pub status_field: Option<FieldPath>,
    pub readiness: Readiness,
    /// Sorted by name.
    pub variables: Vec<Definition>,
    pub lookups: Vec<Lookup>,
    /// Each comes after those that it reads.
    pub preparations: Vec<Preparation>,
    pub composite: Composite,
    /// What the XR's status, its conditions and the keys can show of a request.
    pub exposures: Vec<rollout_expr::Exposure>,
    pub resources: Vec<ResourceEntry>,
    /// Each comes after the groups that it contains. [`Selector::Group`] indexes this.
    pub groups: Vec<Group>,
    /// By name.
    pub checks: BTreeMap<Text, Check>,
    pub schedule: Option<Schedule>,
    pub rollout_kinds: Vec<RolloutKind>,
    pub templates: Option<Templates>,
    pub labels: Option<Labels>,
    /// With this, there is one paced group and nothing else.
    pub fleet: Option<Fleet>,
    /// Steps that compiling took, which its memory follows.
    pub cost: usize,
    /// Tells this input from any other.
    pub digest: Text,
}

#[derive(Clone, Copy, Debug)]
pub struct Usages {
    pub legacy: bool,
    pub replay_deletion: bool,
}

impl Input {
    /// Whether a resource that reads another comes after it.
    pub fn is_ordered_by_reads(&self) -> bool {
        self.order_updates || self.order_removals
    }

    /// Compiles an input, or returns every mistake in it.
    pub fn compile(json: Json) -> Result<Self, Vec<Fault>> {
        let (input, faults) = Self::compile_partly(json);
        if faults.is_empty() { Ok(input) } else { Err(faults) }
    }

    /// The mistakes, and the input without the parts that have them. Only lints may use that.
    pub fn compile_partly(mut json: Json) -> (Self, Vec<Fault>) {
        let dialect = Dialect::of(&json);
        let digest = identify(&json);
        let mut faults = shape::check(&mut json, dialect);
        let mut compiler = Compiler::new(dialect);
        let input = match dialect {
            Dialect::Sequencer => {
                serde_json::from_value(json).map(|s| sequencer::compile(s, &mut compiler))
            }
            Dialect::Native => {
                serde_json::from_value(json).map(|s| native::compile(s, &mut compiler))
            }
            Dialect::Fleet => {
                serde_json::from_value(json).map(|s| fleet::compile(s, &mut compiler))
            }
        };
        let input = compiler.faults.note(input.map_err(|error| Fault::new("input", error)));
        let cost = compiler.budget.spent();

        // A field of the wrong shape was replaced, so what is said of its stand-in is noise.
        let misshapen: Vec<String> = faults.iter().map(|fault| fault.place.clone()).collect();
        let is_noise = |fault: &Fault| {
            misshapen
                .iter()
                .filter_map(|place| fault.place.strip_prefix(place))
                .any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        faults.extend(compiler.faults.into_vec().into_iter().filter(|fault| !is_noise(fault)));
        (Self { cost, digest, ..input.unwrap_or_default() }, faults)
    }
}

/// Tells one step's input from another's. The order of the rules has no part in it.
fn identify(input: &Json) -> Text {
    let mut parts = Vec::new();
    for (field, value) in input.as_object().into_iter().flatten() {
        match value.as_array().filter(|_| field == "rules") {
            Some(rules) => parts.extend(rules.iter().map(Json::to_string)),
            None => parts.push(format!("{field}={value}")),
        }
    }
    parts.sort();
    short_hash(&[&parts.concat()], 16).into()
}

#[cfg(test)]
mod tests;
