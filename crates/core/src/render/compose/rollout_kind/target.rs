//! The managed resource that carries a RolloutKind.

use rollout_wire::{Document, GroupKind, Text, Value};

use super::{
    DEFAULT_STRATEGY,
    identity::{self, Identity},
    request,
};
use crate::{
    input::{DeletionPolicy, RolloutKind, Target},
    kube::{
        names,
        request::{CLUSTER_SCOPED, NAMESPACED},
    },
};

/// A module evaluates `${…}` even in map keys, so it is constant, and all data goes in `varmap`.
const MODULE: &str = include_str!("module.tf");

/// An entry with its expressions evaluated.
pub struct Fields {
    pub identity: Identity,
    pub strategy: Option<Text>,
    pub update_strategy: Option<Text>,
    pub error_budget: Option<Document>,
    /// Empty if it is set to no filter.
    pub unit_filter: Option<Text>,
    pub pacing: Option<Document>,
    pub labels: Document,
    pub annotations: Option<Document>,
    pub provider_config: Option<(Text, Option<Text>)>,
    pub deletion_policy: DeletionPolicy,
}

type Optional = (&'static str, Option<Value>);

impl Fields {
    pub fn strategy(&self) -> Text {
        self.strategy.clone().unwrap_or(Text::from_static(DEFAULT_STRATEGY))
    }

    /// How rollouts run, under the API's names.
    pub fn policy(&self) -> [Optional; 5] {
        [
            ("rolloutOrchestrationStrategy", Some(self.strategy().into())),
            ("updateUnitKindStrategy", self.update_strategy.as_ref().map(Value::from)),
            ("errorBudget", self.error_budget.clone().map(Value::from)),
            ("unitFilter", self.unit_filter.clone().filter(|it| !it.is_empty()).map(Value::from)),
            ("unitUpdatePacing", self.pacing.clone().map(Value::from)),
        ]
    }

    /// The fields that the API and Terraform name alike.
    fn shared(&self) -> [Optional; 4] {
        let unless_empty = |map: &Document| (!map.is_empty()).then(|| map.clone().into());
        [
            ("project", Some((&self.identity.project).into())),
            ("location", Some((&self.identity.location).into())),
            ("labels", unless_empty(&self.labels)),
            ("annotations", self.annotations.as_ref().and_then(unless_empty)),
        ]
    }

    fn varmap(&self) -> Document {
        let error_budget = self.error_budget.as_ref().map(|budget| {
            let [count, percentage] = budget.pick(["allowedCount", "allowedPercentage"]);
            Document::of_present([("allowed_count", count), ("allowed_percentage", percentage)])
                .into()
        });
        Document::of_present(self.shared().into_iter().chain([
            ("rollout_kind_id", Some((&self.identity.id).into())),
            ("unit_kind", Some((&self.identity.unit_kind).into())),
            ("rollout_orchestration_strategy", Some(self.strategy().into())),
            ("update_unit_kind_strategy", self.update_strategy.as_ref().map(Value::from)),
            ("error_budget", error_budget),
            ("unit_filter", self.unit_filter.clone().filter(|it| !it.is_empty()).map(Value::from)),
        ]))
    }
}

pub fn labels_path(target: &Target) -> &'static str {
    match target {
        Target::Workspace { .. } => "spec.forProvider.varmap.labels",
        Target::Request { .. } => request::LABELS_PATH,
        Target::Native { .. } => "spec.forProvider.labels",
    }
}

pub fn body(
    entry: &RolloutKind,
    fields: &Fields,
    xr: &Document,
    live: Option<&Document>,
) -> Document {
    let xr_is_namespaced = !xr.meta("namespace").is_empty();
    let (api_version, kind, external_name, for_provider) = match &entry.target {
        Target::Workspace { api_version, terraform_provider } => {
            let default = if xr_is_namespaced {
                "opentofu.m.upbound.io/v1beta1"
            } else {
                "opentofu.upbound.io/v1beta1"
            };
            // The state is named after this, so a live Workspace must keep the one it has.
            let state = live.and_then(|live| live.annotation(names::EXTERNAL_NAME));
            let for_provider = Document::of([
                ("source", "Inline".into()),
                ("module", MODULE.replace("google-beta", terraform_provider).into()),
                ("varmap", fields.varmap().into()),
            ]);
            (
                api_version.clone().unwrap_or(Text::from_static(default)),
                Text::from_static("Workspace"),
                state.unwrap_or_else(|| identity::derive(xr, &entry.name, &xr.group_kind().group)),
                for_provider,
            )
        }
        Target::Request { api_version, endpoint } => {
            let default = if xr_is_namespaced { NAMESPACED } else { CLUSTER_SCOPED };
            (
                api_version.clone().unwrap_or(Text::from_static(default)),
                Text::from_static("Request"),
                fields.identity.id.clone(),
                request::for_provider(fields, endpoint),
            )
        }
        Target::Native { api_version, kind } => {
            let unit_kind = ("unitKind", Some((&fields.identity.unit_kind).into()));
            let for_provider =
                fields.shared().into_iter().chain(fields.policy()).chain([unit_kind]);
            (
                api_version.clone(),
                kind.clone(),
                fields.identity.id.clone(),
                Document::of_present(for_provider),
            )
        }
    };
    // Providers put ".m." in the groups of their namespaced kinds.
    let group = GroupKind::new(&api_version, Text::new()).group;
    let is_namespaced =
        group.contains(".m.") || xr_is_namespaced && !group.ends_with(".upbound.io");
    let spec = lifecycle(fields, is_namespaced)
        .into_iter()
        .chain([("forProvider", Some(for_provider.into()))]);
    let annotations = Document::of([(names::EXTERNAL_NAME, external_name.into())]);
    Document::of([
        ("apiVersion", api_version.into()),
        ("kind", kind.into()),
        ("metadata", Document::of([("annotations", annotations.into())]).into()),
        ("spec", Document::of_present(spec).into()),
    ])
}

fn lifecycle(fields: &Fields, is_namespaced: bool) -> [Optional; 2] {
    let provider_config = fields.provider_config.clone().map(|(name, kind)| {
        let kind = kind.unwrap_or(Text::from_static("ClusterProviderConfig"));
        Document::of_present([
            ("name", Some(name.into())),
            ("kind", is_namespaced.then(|| kind.into())),
        ])
        .into()
    });
    let orphans = fields.deletion_policy == DeletionPolicy::Orphan;
    let deletion = if is_namespaced {
        let all_but_delete =
            || ["Observe", "Create", "Update", "LateInitialize"].map(Value::from).to_vec();
        ("managementPolicies", orphans.then(|| all_but_delete().into()))
    } else {
        ("deletionPolicy", Some(if orphans { "Orphan" } else { "Delete" }.into()))
    };
    [("providerConfigRef", provider_config), deletion]
}
