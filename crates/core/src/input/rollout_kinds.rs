//! `rolloutKinds`.

mod fields;
mod target;

use std::collections::BTreeSet;

use rollout_base::fault::{Fault, Place};
use rollout_expr::{Definition, Interpolated, Path, Variable};
use rollout_wire::{Document, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use self::target::TargetSpec;
pub use self::{fields::UnitKind, target::Target};
use super::{
    Input, Setting,
    compiler::Compiler,
    pacing::ErrorBudgetSpec,
    setting::{self, Count, Dynamic, Object, Percent},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("required" = ["name", "project", "unitKind"]))]
pub struct RolloutKindSpec {
    /// The entry's name. In a selector it matches the entry's resources, old and new.
    name: String,
    /// The GCP project's ID.
    project: Dynamic<String>,
    /// The unit kind's ID, or its full name.
    unit_kind: Dynamic<String>,
    /// The ID in GCP. By default a live resource keeps its own, and a new one gets a derived one.
    /// A provider adopts whatever has this ID, so it may read the XR only with `adopt`.
    rollout_kind_id: Dynamic<String>,
    /// Let `rolloutKindId` read the XR, whose author can then take over or delete any RolloutKind
    /// in the project. Default false.
    adopt: bool,
    /// A region, or `global`. Default: the live resource's, else `us-central1`.
    location: Dynamic<String>,
    /// `Google.Cloud.Simple.OneLocationAtATime` (default), `Google.Cloud.Simple.AllAtOnce`,
    /// `Google.Cloud.Progressive.Gradual.v1` or `Google.Cloud.Progressive.SingleLocation.v1`. Any
    /// other is sent with a warning.
    rollout_orchestration_strategy: Dynamic<String>,
    /// `UPDATE_UNIT_KIND_STRATEGY_ON_START` (GCP's default) or `UPDATE_UNIT_KIND_STRATEGY_NEVER`.
    update_unit_kind_strategy: Dynamic<String>,
    /// A rollout pauses when failures exceed the larger allowance. Both are whole numbers.
    error_budget: Dynamic<ErrorBudgetSpec>,
    /// CEL over `unit`, which GCP evaluates. Only its syntax is checked here.
    unit_filter: Dynamic<String>,
    /// How many units GCP updates at once. A Workspace can't set it.
    unit_update_pacing: Dynamic<UnitUpdatePacingSpec>,
    /// GCP labels. They go through the `labels` section, and always get the ownership labels.
    labels: Dynamic<Object>,
    /// GCP annotations.
    annotations: Dynamic<Object>,
    /// The ProviderConfig to use. Default: the provider's own default.
    provider_config_ref: Dynamic<ProviderConfigRefSpec>,
    /// `Delete` (default), or `Orphan` to leave the RolloutKind in GCP.
    deletion_policy: Dynamic<DeletionPolicy>,
    /// The managed resource to compose. Default: provider-opentofu's Workspace, in the XR's scope.
    target: TargetSpec,
}

#[derive(Default, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[allow(dead_code, reason = "it gives the schema; a Setting reads the value")]
struct UnitUpdatePacingSpec {
    /// The most operations at once.
    max_concurrent_operations_count: Count,
    /// The same as a percentage of the units. The smaller applies.
    max_concurrent_operations_percent: Dynamic<DecimalSpec>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(dead_code, reason = "it gives the schema; a Setting reads the value")]
struct DecimalSpec {
    /// A decimal, such as `"12.5"`.
    value: Percent,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(dead_code, reason = "it gives the schema; a Setting reads the value")]
struct ProviderConfigRefSpec {
    /// Its name.
    name: String,
    /// For a namespaced target: `ClusterProviderConfig` (default) or `ProviderConfig`.
    kind: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Orphan,
}

#[derive(Debug)]
pub struct RolloutKind {
    pub place: String,
    pub name: Text,
    pub project: Setting<Text>,
    pub unit_kind: Setting<UnitKind>,
    pub id: Option<Setting<Text>>,
    /// The XR may have a say in `id`.
    pub adopts: bool,
    pub location: Option<Setting<Text>>,
    pub orchestration_strategy: Option<Setting<Text>>,
    /// `None` inside for the value `…_UNSPECIFIED`, which Terraform refuses.
    pub update_unit_kind_strategy: Option<Setting<Option<Text>>>,
    pub error_budget: Option<Setting<Document>>,
    pub unit_filter: Option<Setting<Option<Text>>>,
    pub unit_update_pacing: Option<Setting<Document>>,
    pub labels: Setting<Document>,
    pub annotations: Option<Setting<Document>>,
    /// The name and the kind.
    pub provider_config: Option<Setting<(Text, Option<Text>)>>,
    pub deletion_policy: Setting<DeletionPolicy>,
    pub target: Target,
}

impl RolloutKind {
    /// Whether live state has a part in which RolloutKind this is, or in its text.
    pub fn reads_live_state(&self) -> bool {
        self.project.reads_live_state()
            || self.unit_kind.reads_live_state()
            || self.id.iter().chain(&self.location).any(Setting::reads_live_state)
            || self.deletion_policy.reads_live_state()
            || self.annotations.iter().chain([&self.labels]).any(Setting::reads_live_state)
            || self.orchestration_strategy.iter().any(Setting::reads_live_state)
            || self.unit_filter.iter().any(Setting::reads_live_state)
    }

    /// The expressions whose reads put it after other resources.
    pub fn values(&self) -> Vec<&Interpolated> {
        let maps = [&self.labels].into_iter().chain(&self.annotations);
        maps.filter_map(Setting::computed).chain(self.reported_values()).collect()
    }

    /// The expressions whose results `statusField` shows.
    pub fn reported_values(&self) -> Vec<&Interpolated> {
        let texts = [&self.project].into_iter().chain(&self.id).chain(&self.location);
        (texts.chain(&self.orchestration_strategy).map(Setting::computed))
            .chain(self.error_budget.iter().chain(&self.unit_update_pacing).map(Setting::computed))
            .chain(self.unit_filter.iter().map(Setting::computed))
            .chain([self.unit_kind.computed()])
            .flatten()
            .collect()
    }
}

/// Whether the path can lead into the XR.
fn reads_xr(path: &Path) -> bool {
    match path.variable {
        Variable::Xr => true,
        Variable::Observed | Variable::Desired => path.fields.first() != Some(&"resources"),
        _ => false,
    }
}

impl Compiler {
    /// A provider adopts whatever has the ID, so choosing it is taking that over.
    pub(super) fn check_rollout_kind_ids(&mut self, input: &Input) {
        for entry in input.rollout_kinds.iter().filter(|entry| !entry.adopts) {
            let paths = entry.id.iter().flat_map(Setting::paths).collect();
            let paths = Definition::follow(&input.variables, paths);
            self.faults.note(self.budget.spend(paths.len()).map_err(Fault::from));
            if paths.iter().any(reads_xr) {
                let message = "it reads the XR, whose author could then take over or delete any \
                               RolloutKind in the project; leave it out to derive one, or set \
                               adopt: true";
                self.faults.add(format!("{}.rolloutKindId", entry.place), message);
            }
        }
    }

    pub(super) fn rollout_kind(
        &mut self,
        spec: &RolloutKindSpec,
        place: Place,
        keys: &mut BTreeSet<String>,
    ) -> Option<RolloutKind> {
        let at = |field| place.field(field);
        let name = self.name(&spec.name, place, keys);
        let target = self.target(&spec.target, at("target"));
        if matches!(target, Target::Workspace { .. }) && !spec.unit_update_pacing.0.is_null() {
            let message = "Terraform can't set it, so a Workspace can't; remove it, or use a Request as the target";
            self.faults.add(at("unitUpdatePacing"), message);
        }
        let project = self.setting(&spec.project.0, at("project"), fields::project);
        let unit_kind = self.setting(&spec.unit_kind.0, at("unitKind"), fields::unit_kind);
        Some(RolloutKind {
            id: self.setting(&spec.rollout_kind_id.0, at("rolloutKindId"), fields::id),
            adopts: spec.adopt,
            location: self.setting(&spec.location.0, at("location"), fields::location),
            orchestration_strategy: self.setting(
                &spec.rollout_orchestration_strategy.0,
                at("rolloutOrchestrationStrategy"),
                setting::text,
            ),
            update_unit_kind_strategy: self.setting(
                &spec.update_unit_kind_strategy.0,
                at("updateUnitKindStrategy"),
                fields::update_strategy,
            ),
            error_budget: self.setting(
                &spec.error_budget.0,
                at("errorBudget"),
                fields::error_budget,
            ),
            unit_filter: self.setting(&spec.unit_filter.0, at("unitFilter"), fields::unit_filter),
            unit_update_pacing: self.setting(
                &spec.unit_update_pacing.0,
                at("unitUpdatePacing"),
                fields::pacing,
            ),
            labels: self.label_map(&spec.labels.0, at("labels")),
            annotations: self.setting(&spec.annotations.0, at("annotations"), setting::string_map),
            provider_config: self.setting(
                &spec.provider_config_ref.0,
                at("providerConfigRef"),
                fields::provider_config,
            ),
            deletion_policy: self
                .setting(&spec.deletion_policy.0, at("deletionPolicy"), fields::deletion_policy)
                .unwrap_or_default(),
            place: place.to_string(),
            name,
            project: project?,
            unit_kind: unit_kind?,
            target,
        })
    }
}
