//! Plays the reconcile model, with a provider that always succeeds.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
};

use super::{
    load::{PlannedStep, Scenario},
    pauses,
    rollout::{Assumption, Batch, Rollout, SkippedStep},
};
use crate::{
    cli::Failure,
    common::graph::Graph,
    input::{DEFAULT_TTL, Usages},
    kube::{names, recognize::is_generated_usage},
    pipeline,
    respond::Insight,
    simulate::{ApplyError, Cluster, Reconciled, Step},
    wire::{Document, Request, Resource, Response, State, Text, proto::Ready},
};

/// Reconciles in a row that may create and remove nothing, and update no paced member.
const PATIENCE: usize = 50;
const MOST_PAUSES: usize = 1_000;

pub(in crate::cli) fn play(scenario: Scenario) -> Result<Rollout, Failure> {
    let Scenario { mut cluster, steps, desired } = scenario;
    let mut rollout = Rollout { xr: describe(&cluster.xr), ..Rollout::default() };
    for step in steps.iter().filter(|step| step.input.is_none()) {
        rollout
            .skipped_steps
            .push(SkippedStep { step: step.name.clone(), function: step.function.clone() });
    }
    if let Some(entry) = entry_of_desired(&steps).filter(|_| !desired.is_empty())
        && steps[entry..].iter().all(|step| step.input.is_none())
    {
        let name = &steps[entry].name;
        rollout.warnings.insert(format!(
            "no step of ours comes after step {name}, so nothing orders what it composes"
        ));
    }
    for key in cluster.keys() {
        rollout.resources.entry(key.to_string()).or_default().exists = true;
        rollout
            .usages
            .extend(cluster.get(key).is_some_and(is_generated_usage).then(|| key.to_string()));
    }
    // A plan's own output has no status. Its members would look down, and skip every stage.
    let is_bare = |live: &Document| {
        live.get("status").is_none() && live.annotation(names::REVISION).is_some()
    };
    let bare: Vec<Text> =
        cluster.keys().filter(|key| cluster.get(key).is_some_and(is_bare)).cloned().collect();
    for key in bare {
        cluster.settle(&key).map_err(|error| Failure::Failed(format!("{key}: {error}")))?;
    }
    let insights = RefCell::new(BTreeMap::new());
    let (now, metadata) = (Cell::new(cluster.now), cluster.xr.get("metadata"));
    let mut pipeline = stand_in_pipeline(&steps, &desired, &now, &insights);
    let (mut last, mut idle_rounds) = (State::default(), 0);
    let mut seen_progress = BTreeSet::new();
    loop {
        let reconciled = match cluster.reconcile(&mut pipeline) {
            Ok(reconciled) => reconciled,
            Err(fatal) => {
                rollout.fatal = Some(fatal);
                break;
            }
        };
        let insights = insights.take();
        record(&mut rollout, &cluster, &reconciled, &insights);
        let mut is_finished = reconciled.changed_nothing() & !cluster.finish_deletions();
        for key in cluster.keys().cloned().collect::<Vec<_>>() {
            is_finished &= !cluster
                .settle(&key)
                .map_err(|error| Failure::Failed(format!("{key}: {error}")))?;
        }
        let due: Vec<_> = insights.values().flat_map(|insight| &insight.pauses).collect();
        let has_paused = is_finished
            && pauses::pass(&mut rollout, &mut cluster, &due).map_err(Failure::failed)?;
        is_finished &= !has_paused;
        now.set(cluster.now);
        let known = seen_progress.len();
        seen_progress.extend(reconciled.created.iter().chain(&reconciled.deleted).cloned());
        seen_progress.extend(
            insights
                .values()
                .flat_map(|insight| &insight.updates)
                .flat_map(|update| update.keys.clone()),
        );
        let is_advancing = has_paused && rollout.pauses.len() < MOST_PAUSES;
        idle_rounds = if seen_progress.len() > known || is_advancing { 0 } else { idle_rounds + 1 };
        last = reconciled.desired;
        if is_finished {
            conclude(&mut rollout, &cluster, insights.into_values());
            break;
        }
        if idle_rounds > PATIENCE || seen_progress.len() > 10 * crate::limits::COMPOSED_RESOURCES {
            rollout.fatal = Some(
                "the pipeline never settles: some expression changes with what it composed before"
                    .to_owned(),
            );
            break;
        }
    }
    // The approvals were the plan's own.
    if let Some(metadata) = metadata {
        cluster.xr.set(&["metadata"], metadata).map_err(Failure::failed)?;
    }
    // That leaves out Usages, and what was removed, or withheld for a while and then not wanted.
    rollout.resources.retain(|key, planned| {
        let is_live = cluster.get(key).is_some() && !rollout.usages.contains(key);
        is_live || planned.wave.is_some() || rollout.never_created.contains_key(key)
    });
    rollout.teardown = teardown(&cluster);
    rollout.final_objects = final_objects(&cluster, &last).map_err(Failure::failed)?;
    Ok(rollout)
}

fn describe(xr: &Document) -> String {
    let namespace = xr.meta("namespace");
    format!(
        "{} {namespace}{}{}",
        xr.type_meta().1,
        if namespace.is_empty() { "" } else { "/" },
        xr.meta("name")
    )
}

/// The step that composes what `--desired` gives; `None` if that comes before all steps.
fn entry_of_desired(steps: &[PlannedStep]) -> Option<usize> {
    steps.iter().position(|step| step.input.is_none() && step.may_compose)
}

fn stand_in_pipeline<'a>(
    steps: &'a [PlannedStep],
    desired: &'a [(Text, Document)],
    now: &'a Cell<i64>,
    insights: &'a RefCell<BTreeMap<usize, Insight>>,
) -> Vec<Step<'a>> {
    let entry = entry_of_desired(steps);
    let mut pipeline: Vec<Step> = Vec::new();
    if entry.is_none() {
        pipeline.push(Box::new(|request| other_function(request, desired)));
    }
    for (position, step) in steps.iter().enumerate() {
        let composed = if entry == Some(position) { desired } else { &[] };
        pipeline.push(match &step.input {
            None => Box::new(move |request| other_function(request, composed)),
            Some(input) => Box::new(move |request| {
                let (response, insight) = pipeline::preview(input, request, now.get());
                insights.borrow_mut().insert(position, insight);
                response
            }),
        });
    }
    pipeline
}

/// Stands in for a step that is not run: it composes what it was given, and marks what is ready.
fn other_function(request: &Request, composed: &[(Text, Document)]) -> Response {
    let given = composed.iter().map(|(key, body)| (key.clone(), Resource::new(body.clone())));
    let mut resources: BTreeMap<Text, Resource> =
        request.desired.resources.iter().cloned().chain(given).collect();
    for (key, resource) in &mut resources {
        if request.observed.get(key).is_some_and(|live| live.body().condition_is_true("Ready")) {
            resource.set_ready(Ready::True);
        }
    }
    Response::new(
        request,
        request.desired.with_resources(resources.into_iter().collect()),
        DEFAULT_TTL,
    )
}

fn names<'k>(keys: impl IntoIterator<Item = &'k Text>) -> BTreeSet<String> {
    keys.into_iter().map(Text::to_string).collect()
}

fn record(
    rollout: &mut Rollout,
    cluster: &Cluster,
    reconciled: &Reconciled,
    insights: &BTreeMap<usize, Insight>,
) {
    let is_usage = |key: &&Text| cluster.get(key).is_some_and(is_generated_usage);
    let is_new = |key: &&Text| !is_usage(key) && !reconciled.abandoned.contains(key);
    let wave = names(reconciled.created.iter().filter(is_new));
    for key in &wave {
        rollout.resources.entry(key.clone()).or_default().wave = Some(rollout.waves.len() + 1);
    }
    rollout.waves.extend((!wave.is_empty()).then_some(wave));
    let mut wave = names(&reconciled.deleted);
    wave.retain(|key| !rollout.usages.contains(key));
    rollout.removal_waves.extend((!wave.is_empty()).then_some(wave));
    rollout.usages = names(cluster.keys().filter(is_usage));
    rollout.removed.extend(names(&reconciled.deleted));

    let sent = cluster
        .keys()
        .filter(|key| !is_usage(key))
        .filter_map(|key| Some((key, cluster.get(key)?.type_meta())));
    let withheld = insights
        .values()
        .flat_map(|insight| &insight.types)
        .map(|(key, types)| (key, types.clone()));
    for (key, (api_version, kind)) in withheld.chain(sent) {
        let planned = rollout.resources.entry(key.to_string()).or_default();
        (planned.api_version, planned.kind) = (api_version.to_string(), kind.to_string());
    }
    for insight in insights.values() {
        let batches = insight.updates.iter().map(|update| Batch {
            group: update.group.as_ref().map(Text::to_string),
            stage: update.stage,
            members: names(&update.keys),
        });
        rollout.updates.extend(batches);
        let assumptions = insight.assumptions.iter().cloned();
        rollout
            .assumptions
            .extend(assumptions.map(|(field, expression)| Assumption { field, expression }));
        rollout.warnings.extend(insight.warnings.iter().cloned());
    }
}

/// What only the last reconcile can tell.
fn conclude(rollout: &mut Rollout, cluster: &Cluster, insights: impl Iterator<Item = Insight>) {
    for insight in insights {
        // Every provider has reported, so no waiting will cure it.
        rollout.fatal = rollout.fatal.take().or(insight.uncomputed);
        for (before, after) in &insight.links {
            for key in after {
                rollout
                    .resources
                    .entry(key.to_string())
                    .or_default()
                    .waits_for
                    .extend(names(before));
            }
        }
        for (key, group) in insight.groups {
            rollout.resources.entry(key.to_string()).or_default().group = Some(group.to_string());
        }
        let missing = insight.withheld.into_iter().filter(|(key, _)| cluster.get(key).is_none());
        rollout.never_created.extend(missing.map(|(key, why)| (key.to_string(), why)));
    }
    let unfinished =
        cluster.xr.conditions().filter(|c| c.field("type").ends_with("Sequenced") && c.is_false());
    rollout.unfinished =
        unfinished.map(|condition| condition.field("message").to_string()).collect();
}

/// A resource can be deleted once all that use it are gone.
fn teardown(cluster: &Cluster) -> Vec<BTreeSet<String>> {
    let objects = cluster.keys().filter_map(|key| Some((key, cluster.get(key)?)));
    let (usages, resources): (Vec<_>, Vec<_>) =
        objects.partition(|(_, object)| Usages::is_usage(&object.group_kind()));
    let by_identity: BTreeMap<_, usize> = resources
        .iter()
        .enumerate()
        .map(|(at, (_, object))| ((object.group_kind(), object.meta("name")), at))
        .collect();
    let mut used_by = Graph::new(resources.len());
    for (_, usage) in usages {
        let end = |field| {
            let reference = usage.map(&["spec", field])?;
            by_identity
                .get(&(reference.group_kind(), reference.text(&["resourceRef", "name"])?))
                .copied()
        };
        if let Some((of, by)) = end("of").zip(end("by")) {
            used_by.add(of, by);
        }
    }
    let (mut stage_of, mut stages) = (vec![0; resources.len()], Vec::<BTreeSet<String>>::new());
    // Usages in a cycle let nothing be deleted, and the pipeline has warned of that.
    for at in used_by.postorder().unwrap_or_default() {
        stage_of[at] = used_by.successors(at).map(|user| stage_of[user] + 1).max().unwrap_or(0);
        stages.resize_with(stages.len().max(stage_of[at] + 1), BTreeSet::new);
        stages[stage_of[at]].insert(resources[at].0.to_string());
    }
    stages
}

/// The XR, and each resource as it was last applied.
fn final_objects(cluster: &Cluster, desired: &State) -> Result<Vec<serde_json::Value>, ApplyError> {
    let mut objects = vec![cluster.xr.to_json()?];
    for (key, resource) in desired.resources.iter().filter(|(key, _)| cluster.get(key).is_some()) {
        let mut applied = cluster.with_identity(key, resource.body())?;
        applied.remove(&["metadata", "finalizers"])?;
        applied.remove(&["metadata", "ownerReferences"])?;
        objects.push(applied.to_json()?);
    }
    Ok(objects)
}
