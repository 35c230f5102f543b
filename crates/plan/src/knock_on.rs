//! What a plan takes as given, although the change itself may alter it.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::some_of;
use rollout_core::input::{Group, Input};
use rollout_expr::{Definition, Expression, Path, Variable};
use rollout_simulate::Cluster;
use rollout_wire::proto::{ResourceSelector, resource_selector::Match};

use crate::{
    load::{PlannedStep, Scenario},
    plan::{Action, Plan},
};

/// Sentences on each that could change or remove more than the plan shows.
pub fn within(plan: &Plan, scenario: &Scenario) -> Vec<String> {
    let Scenario { steps, cluster, .. } = scenario;
    let mut written = steps.iter().filter_map(|step| step.written.as_ref());
    let reads_revision =
        plan.is_change && written.any(|input| input.to_string().contains("compositionRevisionRef"));
    let revision = reads_revision.then(|| {
        "The pipeline reads the XR's compositionRevisionRef, which any edit of the Composition changes."
            .to_owned()
    });
    let changed = plan.keys_with(|it| matches!(it.action, Action::Change | Action::Replace));
    let inputs = steps.iter().filter_map(PlannedStep::ours);
    let of_statuses = inputs.flat_map(|input| by_statuses(input, &changed, cluster));
    revision.into_iter().chain(of_statuses).collect()
}

/// What exists only by the status of a resource that changes.
fn by_statuses(input: &Input, changed: &BTreeSet<&String>, cluster: &Cluster) -> Vec<String> {
    let conditional = input.resources.iter().filter(|entry| cluster.get(&entry.name).is_some());
    let resources = conditional.filter_map(|it| {
        Some((it.name.to_string(), it.condition.as_ref().map(Expression::paths)?))
    });
    let members = |it: &'_ Group| it.replicated().map(|_| format!("members of {}", it.name));
    let groups = input.groups.iter().filter_map(|it| members(it).zip(it.replicated()));
    let doubt = |(what, paths): (String, Vec<Path>)| {
        let paths = Definition::follow(&input.variables, paths);
        let keys = paths.iter().filter_map(|path| computed_by_provider(path, cluster));
        let keys: BTreeSet<&str> =
            keys.filter(|key| changed.contains(&(*key).to_owned())).collect();
        (!keys.is_empty()).then(|| {
            format!(
                "The change may remove {what}, depending on what the provider of {} reports after it.",
                some_of(keys, 4)
            )
        })
    };
    resources.chain(groups.map(|(what, it)| (what, it.members.paths()))).filter_map(doubt).collect()
}

/// The resource's key, if the path reads a part of its status that a plan can't foresee.
fn computed_by_provider<'p>(path: &Path<'p>, cluster: &Cluster) -> Option<&'p str> {
    let (Variable::Observed, ["resources", key, "resource", "status", rest @ ..]) =
        (path.variable, &path.fields[..])
    else {
        return None;
    };
    let is_foreseen = match rest {
        ["conditions", ..] | ["atProvider", "id"] | ["id"] => true,
        ["atProvider", field @ ..] if !field.is_empty() => {
            cluster.get(key)?.at(&[&["spec", "forProvider"], field].concat()).is_some()
        }
        _ => false,
    };
    (!is_foreseen).then_some(key)
}

/// What one XR's pipeline looks up, and what its plan writes.
pub struct Footprint {
    xr: String,
    reads: Vec<ResourceSelector>,
    /// Each kind, namespace and name.
    writes: Vec<(String, String, String)>,
}

impl Footprint {
    pub fn of(plan: &Plan) -> Self {
        let changes = plan.changes.iter().filter(|it| it.action != Action::Move);
        let writes = changes
            .map(|it| (it.kind.clone(), it.namespace.clone().unwrap_or_default(), it.name.clone()));
        Self { xr: plan.xr.clone(), reads: plan.required.clone(), writes: writes.collect() }
    }
}

/// By position, a sentence for each XR that looks up what the plan of another writes.
pub fn between(all: &[Footprint]) -> BTreeMap<usize, String> {
    let mut by_kind = BTreeMap::<&str, Vec<_>>::new();
    for (at, footprint) in all.iter().enumerate() {
        for (kind, namespace, name) in &footprint.writes {
            by_kind.entry(kind).or_default().push((at, namespace, name));
        }
    }
    let doubt = |(at, footprint): (usize, &Footprint)| {
        footprint.reads.iter().find_map(|read| {
            let (other, _, name) = by_kind.get(&*read.kind)?.iter().find(|(other, namespace, name)| {
                *other != at
                    && (read.namespace().is_empty() || read.namespace() == *namespace)
                    && !matches!(&read.r#match, Some(Match::MatchName(wanted)) if wanted != *name)
            })?;
            let (kind, xr) = (&read.kind, &all[*other].xr);
            Some((at, format!("It may look up the {kind} {name}, which the plan of {xr} changes.")))
        })
    };
    all.iter().enumerate().filter_map(doubt).collect()
}
