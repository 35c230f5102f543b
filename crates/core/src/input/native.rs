//! The top level of our own input.

use std::collections::BTreeSet;

use prost_types::Duration;
use rollout_base::fault::{Place, quote};
use rollout_wire::FieldPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Dialect, Input, Usages,
    checks::CheckSpec,
    compiler::Compiler,
    composite::CompositeSpec,
    groups::GroupSpec,
    labels::LabelsSpec,
    lookups::LookupSpec,
    moved::MoveSpec,
    readiness::ReadinessSpec,
    replace::ReplaceSpec,
    resources::ResourceSpec,
    rollout_kinds::RolloutKindSpec,
    rules::RuleSpec,
    schedule::WindowSpec,
    setting::{self, Dynamic, Object},
    templates::TemplatesSpec,
};

const DEFAULT_WAITING_TTL: Duration = Duration { seconds: 15, nanos: 0 };

/// The input of a function-rollout step. Every section is optional, and works as well on
/// resources that earlier steps composed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "function-rollout input")]
pub struct NativeSpec {
    /// `rollout.fn.crossplane.io/v1beta1`.
    api_version: String,
    /// `Input`.
    kind: String,
    /// Accepted and ignored.
    #[serde(rename = "metadata")]
    _metadata: Object,
    /// Values that every expression can read as `vars.NAME`. They may hold `${CEL}`, and use each
    /// other.
    variables: Object,
    /// Objects to fetch from the cluster, which expressions read as `lookups.NAME`.
    lookups: Vec<LookupSpec>,
    /// What to write on the XR.
    composite: CompositeSpec,
    /// Resources to compose.
    resources: Vec<ResourceSpec>,
    /// Named sets of resources, listed or stamped out from a template. The selector `group/NAME`
    /// stands for a group's members.
    groups: Vec<GroupSpec>,
    /// Resources that test the members on trial, at the gate of each stage that names them.
    checks: Vec<CheckSpec>,
    /// Outside all of these, no update or removal starts, but for a rollback. Default: any time.
    windows: Vec<WindowSpec>,
    /// CEL. While it is true, or can't be computed, it is as outside all `windows`.
    suspend_when: String,
    /// GCP RolloutKinds to compose.
    rollout_kinds: Vec<RolloutKindSpec>,
    /// Partial resources to merge under composed resources.
    templates: Option<TemplatesSpec>,
    /// GCP labels, and AWS and Azure tags. With this section, even an empty one, they are
    /// normalized wherever each kind of `clouds` keeps them.
    labels: Option<LabelsSpec>,
    /// How observed resources that no earlier step marked are judged ready.
    readiness: ReadinessSpec,
    /// The order of creation and deletion.
    rules: Vec<RuleSpec>,
    /// Rules, waves and reads of other resources order updates. If false, only those of paced
    /// members. Default true.
    order_updates: Option<bool>,
    /// Resources are removed in the reverse of their order. One that is no longer wanted stays until
    /// those after it are gone, or have settled without it. Default true.
    order_removals: Option<bool>,
    /// How long a paced or ordered resource must stay healthy after an update that it gives no sign of. A Go
    /// duration. Default `1m`.
    settle_time: String,
    /// Compose Usages, so that resources are deleted in the reverse of their order. Default false.
    enable_deletion_sequencing: bool,
    /// The Usages' `spec.replayDeletion`. Default false.
    replay_deletion: bool,
    /// `v2` (default) for the Usages of Crossplane 2, or `v1` for those of Crossplane 1.
    usage_version: Option<UsageVersion>,
    /// Mark the XR not ready while a resource is withheld. Default true.
    reset_composite_readiness: Option<bool>,
    /// Selectors. A live resource that matches, or has matched, is not removed or replaced until it
    /// is annotated `rollout.fn.crossplane.io/allow-deletion: "true"`.
    prevent_removal: Vec<String>,
    /// Selectors for resources that may be removed without an approval, although their kind holds
    /// data.
    allow_removal: Vec<String>,
    /// Gives live objects other keys, and keeps them as they are. The list may be one `${CEL}`.
    moved: Dynamic<Vec<MoveSpec>>,
    /// Selectors for managed resources whose external resource stays when they leave.
    orphan: Vec<String>,
    /// Resources that are deleted and created again when certain fields change.
    replace: Vec<ReplaceSpec>,
    /// Make Crossplane refuse to delete the XR. It may hold `${CEL}`. Default false.
    protect_composite: Dynamic<bool>,
    /// How long the response holds, which also schedules the next reconcile. A Go duration.
    /// Default `1m`.
    #[serde(rename = "cacheTTL")]
    cache_ttl: String,
    /// Replaces a longer `cacheTTL` while anything waits. Default `15s`.
    #[serde(rename = "waitingTTL")]
    waiting_ttl: String,
    /// Goes before the condition types `Sequenced` and `Configured`. Steps with the same prefix
    /// report together.
    condition_prefix: String,
    /// `Composite` (default), or `CompositeAndClaim` to send the step's conditions to the claim too.
    condition_target: Option<ConditionTarget>,
    /// A field of the XR's status to report in, such as `rollout`. The XRD must declare it.
    status_field: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum UsageVersion {
    V1,
    V2,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
enum ConditionTarget {
    Composite,
    CompositeAndClaim,
}

pub fn compile(spec: NativeSpec, compiler: &mut Compiler) -> Input {
    compiler.check_api_version(&spec.api_version);
    if !spec.kind.is_empty() && spec.kind != "Input" {
        compiler.faults.add("kind", format!("got {}; want Input", quote(&spec.kind)));
    }
    compiler.lookups = spec.lookups.iter().map(|lookup| lookup.name.clone()).zip(0..).collect();
    compiler.scope.lookups =
        spec.lookups.iter().map(|lookup| lookup.name.as_str().into()).collect();
    compiler.scope.groups = spec.groups.iter().map(|group| group.name.as_str().into()).collect();
    compiler.check_names = spec.checks.iter().map(|check| check.name.clone()).collect();
    let variables = compiler.variables(&spec.variables);
    let lookups = compiler.lookups(&spec.lookups);
    // Groups come before the rest, because any selector may name one.
    let groups = compiler.groups(spec.groups);
    let mut keys = BTreeSet::new();
    let resources =
        compiler.each(spec.resources, Place::top("resources"), |compiler, spec, place| {
            Some(compiler.resource(&spec, place, &mut keys))
        });
    let rollout_kinds =
        compiler.each(spec.rollout_kinds, Place::top("rolloutKinds"), |c, spec, place| {
            c.rollout_kind(&spec, place, &mut keys)
        });
    let mut rules = compiler.each(spec.rules, Place::top("rules"), Compiler::rule);
    // Whatever is reported then reads the same for any order of the rules.
    rules.sort_by_cached_key(|rule| (rule.describe(), rule.per.clone()));

    let mut input = Input {
        dialect: Dialect::Native,
        cache_ttl: compiler.duration(&spec.cache_ttl, Place::top("cacheTTL")),
        waiting_ttl: compiler
            .duration(&spec.waiting_ttl, Place::top("waitingTTL"))
            .or(Some(DEFAULT_WAITING_TTL)),
        settle_time: compiler.settle_time(&spec.settle_time),
        rules,
        order_removals: spec.order_removals.unwrap_or(true),
        order_updates: spec.order_updates.unwrap_or(true),
        usages: spec.enable_deletion_sequencing.then_some(Usages {
            legacy: spec.usage_version == Some(UsageVersion::V1),
            replay_deletion: spec.replay_deletion,
        }),
        reset_composite_readiness: spec.reset_composite_readiness.unwrap_or(true),
        prevent_removal: compiler.selectors(&spec.prevent_removal, Place::top("preventRemoval")),
        allow_removal: compiler.selectors(&spec.allow_removal, Place::top("allowRemoval")),
        moved: compiler.moved(&spec.moved.0),
        orphan: compiler.selectors(&spec.orphan, Place::top("orphan")),
        replace: compiler.each(&spec.replace, Place::top("replace"), |compiler, spec, place| {
            Some(compiler.replace(spec, place))
        }),
        protect_composite: compiler
            .setting(&spec.protect_composite.0, Place::top("protectComposite"), setting::flag)
            .unwrap_or_default(),
        condition_prefix: condition_prefix(spec.condition_prefix, compiler),
        status_field: status_field(&spec.status_field, compiler),
        readiness: compiler.readiness(spec.readiness),
        tells_claim: spec.condition_target == Some(ConditionTarget::CompositeAndClaim),
        variables,
        lookups,
        resources,
        groups,
        checks: compiler.checks(&spec.checks),
        schedule: compiler.schedule(&spec.windows, &spec.suspend_when),
        rollout_kinds,
        templates: spec.templates.map(|spec| compiler.templates(spec)),
        labels: spec.labels.map(|spec| compiler.labels(spec)),
        ..Input::default()
    };
    input.composite = compiler.composite(&spec.composite, &input);
    compiler.order_preparations(&mut input);
    compiler.check_rollout_kind_ids(&input);
    input.exposures = compiler.exposures(&input);
    input
}

fn condition_prefix(prefix: String, compiler: &mut Compiler) -> String {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    if prefix.len() > 200 || !prefix.chars().all(allowed) {
        let message =
            format!("got {}; want up to 200 letters and digits, such as Database", quote(&prefix));
        compiler.faults.add("conditionPrefix", message);
    }
    prefix
}

fn status_field(field: &str, compiler: &mut Compiler) -> Option<FieldPath> {
    if field.is_empty() {
        return None;
    }
    let path = compiler.key_path(field, Place::top("statusField"))?;
    if matches!(path.keys()?.as_slice(), ["conditions" | "crossplane", ..] | ["status", _, ..]) {
        let message =
            format!("got {}; want a field of your own under status, such as rollout", quote(field));
        compiler.faults.add("statusField", message);
    }
    Some(path)
}
