//! Plays the reconcile loop to rest, with providers that succeed unless they are told not to.

mod checks;
mod ending;
mod pauses;
mod pipeline;
mod renames;
mod stand_ins;
mod strides;
mod survey;
mod timeline;
mod usages;

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use rollout_base::{
    fault::{quote, some_of, suggest},
    limits,
};
use rollout_core::{
    input::Dialect,
    kube::{
        guard::{Guard, Level},
        names::{PROTECTION, is_own_key},
    },
};
use rollout_expr::{Placeholders, UNKNOWN};
use rollout_simulate::{Cluster, Reconciled, is_valid_name};
use rollout_wire::{State, Text};

use crate::{
    Failure, Progress,
    crds::Crds,
    functions::Functions,
    load,
    load::{PlannedStep, Runner, Scenario},
    plan::{Action, Plan, SkippedStep, XrAction, check_selector},
    play::{
        pipeline::{Pipeline, Told},
        stand_ins::StandIns,
        strides::{Run, Strides},
        timeline::{Round, Timeline},
        usages::Selections,
    },
    secrets::Secrets,
};

/// Reconciles in a row that may create and remove nothing, and update no paced member.
const PATIENCE: usize = 50;
const MOST_PAUSES: usize = 1_000;

pub struct Player<'a> {
    functions: &'a Functions,
    crds: &'a Crds,
    secrets: &'a mut Secrets,
    progress: &'a dyn Fn(Progress),
    placeholders: Placeholders,
    selections: Selections,
    /// The steps from before the change, once those have been played.
    former_steps: Arc<[PlannedStep]>,
}

impl<'a> Player<'a> {
    pub fn new(
        functions: &'a Functions,
        crds: &'a Crds,
        secrets: &'a mut Secrets,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        let (placeholders, selections) = (Placeholders::Alike, Selections::default());
        Self {
            functions,
            crds,
            secrets,
            progress,
            placeholders,
            selections,
            former_steps: Arc::default(),
        }
    }

    /// Plays the files from before a change, and gives `new` the resources that they leave.
    pub fn play_baseline(
        &mut self,
        mut old: Scenario,
        new: &mut Scenario,
    ) -> Result<Plan, Failure> {
        let before = self.play_old(&mut old)?;
        let Cluster { mut xr, others, .. } = std::mem::replace(&mut new.cluster, old.cluster);
        load::inherit(&mut xr, &new.cluster.xr).map_err(Failure::failed)?;
        (new.cluster.xr, new.cluster.others) = (xr, others);

        Ok(before)
    }

    /// Returns the plan that has led to the XR's resources, and the one that deletes them.
    pub fn play_deletion(&mut self, mut old: Scenario) -> Result<(Plan, Plan), Failure> {
        let before = self.play_old(&mut old)?;
        let mut plan = Plan {
            xr: before.xr.clone(),
            xr_names: before.xr_names.clone(),
            xr_action: Some(XrAction::Remove),
            changes: timeline::deletions(&before.teardown, &old.cluster),
            is_change: true,
            ..Plan::default()
        };
        if old.cluster.get(PROTECTION).is_some() {
            plan.warnings
                .insert("protectComposite refuses the deletion until it is turned off".into());
        }
        ending::count_changes(&mut plan);
        Ok((before, plan))
    }

    fn play_old(&mut self, old: &mut Scenario) -> Result<Plan, Failure> {
        self.placeholders = Placeholders::Distinct;
        // Only the end matters, so no cap need slow it.
        let before = self.play_at(old, usize::MAX)?;
        self.former_steps = Arc::clone(&old.steps);
        match &before.fatal {
            Some(fatal) => Err(Failure::Failed(format!(
                "the state before the change (--from) fails: {fatal}\nThose files can't tell what the \
                 cluster has. Name an older version with --from, or plan with --observed-resources."
            ))),
            None => Ok(before),
        }
    }

    /// Leaves the scenario's cluster at rest.
    pub fn play(&mut self, scenario: &mut Scenario) -> Result<Plan, Failure> {
        self.play_at(scenario, 1)
    }

    fn play_at(&mut self, scenario: &mut Scenario, stride: usize) -> Result<Plan, Failure> {
        self.gather_given(scenario);
        let Scenario {
            cluster,
            steps,
            desired,
            failing,
            warnings,
            unknowns,
            given_kinds,
            fetcher,
            ..
        } = scenario;
        let Self { functions, crds, placeholders, .. } = *self;
        let (given_kinds, fetcher) = (given_kinds.as_ref(), fetcher.as_ref());
        let stand_ins = &StandIns::new(steps, &self.former_steps, cluster, crds)?;
        let pipeline = Pipeline {
            steps,
            desired,
            functions,
            crds,
            stand_ins,
            placeholders,
            stride,
            given_kinds,
            fetcher,
            last_asked: &RefCell::default(),
        };
        let mut plan = Plan {
            xr: load::describe(&cluster.xr),
            xr_names: ["name", "namespace"].map(|it| cluster.xr.meta(it)).into(),
            warnings: warnings.clone(),
            unknowns: unknowns.clone(),
            ..Plan::default()
        };
        note_skipped(&mut plan, &pipeline);
        note_unprotected(&mut plan, cluster, &pipeline);
        survey::run(&mut plan, cluster, &pipeline)?;
        cluster.undeletable.clone_from(failing);

        let metadata = cluster.xr.get("metadata");
        let last = self.play_to_rest(&mut plan, cluster, &pipeline, failing)?;
        // The approvals were the plan's own.
        if let Some(metadata) = metadata {
            cluster.xr.set(&["metadata"], metadata).map_err(Failure::failed)?;
        }
        self.selections.plan_teardown(&mut plan, cluster);
        ending::sum_up(&mut plan, cluster, &last).map_err(Failure::failed)?;
        check_failing(&mut plan, failing, steps);
        Ok(plan)
    }

    /// Returns what the last reconcile that succeeded wanted.
    fn play_to_rest(
        &mut self,
        plan: &mut Plan,
        cluster: &mut Cluster,
        pipeline: &Pipeline,
        failing: &BTreeSet<Text>,
    ) -> Result<State, Failure> {
        let mut timeline = Timeline::new(self.crds, pipeline.stride == 1);
        let (mut last, mut idle_rounds, mut progressed) = (State::default(), 0, BTreeSet::new());
        // Whether the next reconcile comes before the providers have acted.
        let mut is_hasty = false;
        // How many of the other objects have been searched for secrets.
        let mut gathered = cluster.others.len();
        let (mut strides, mut run) = (Strides::default(), None);
        loop {
            self.selections.resolve(cluster);
            let stride = strides.choose(run.as_ref().filter(|_| !is_hasty), |last, stride| {
                strides::is_safe((cluster, plan), *pipeline, failing, last, stride)
            })?;
            let before = cluster.observe();
            let striding = Pipeline { stride: stride.max(pipeline.stride), ..*pipeline };
            let (outcome, told) = striding.reconcile(cluster)?;
            self.gather_told(&told);
            for fetched in
                cluster.others.iter().skip(std::mem::replace(&mut gathered, cluster.others.len()))
            {
                self.secrets.add_all_within(&fetched.clone().into());
            }
            let mut reconciled = match outcome.and_then(|done| check_names(done, cluster)) {
                Ok(reconciled) => reconciled,
                Err(fatal) => {
                    plan.fatal = Some(fatal);
                    return Ok(last);
                }
            };
            let has_written = !reconciled.changed_nothing();
            checks::record(plan, &reconciled.created, &told, failing);
            // The ledger and the checks are the function's own affair, and no changes.
            for keys in [&mut reconciled.created, &mut reconciled.updated, &mut reconciled.deleted]
            {
                keys.retain(|key| !is_own_key(key));
            }
            self.gather_composed(cluster, reconciled.created.iter().chain(&reconciled.updated));
            let round =
                Round { before: &before, after: cluster, reconciled: &reconciled, told: &told };
            run = Run::of(&round, striding.stride);
            let delays = run.as_ref().map(Run::delays).unwrap_or_default();
            let touched = timeline.record(plan, &round, &delays)?;
            (self.progress)(Progress::Reached { wave: plan.last_order() });
            let refusals = self.selections.refusals(&before, &reconciled.deleted, &cluster.others);
            plan.unknowns.extend(refusals);
            // What fails of a replacement is the new object.
            let (replaced, removed): (Vec<_>, Vec<_>) =
                reconciled.deleted.iter().partition(|key| round.replaces(key));
            let failed = touched.iter().chain(removed).filter(|key| failing.contains(*key));
            plan.assumed_failed.extend(failed.map(Text::to_string));
            cluster.undeletable.retain(|key| !replaced.contains(&key));

            is_hasty = !is_hasty
                && plan.is_change
                && !touched.is_empty()
                && pipeline.may_react()
                && removes_while_unready(cluster, pipeline, plan)?;
            let has_acted = !is_hasty && act_as_providers(cluster, plan)?;
            let is_quiet = !has_written && !has_acted;
            let has_paused =
                is_quiet && pauses::pass(plan, cluster, &told).map_err(Failure::failed)?;
            if is_quiet && !has_paused {
                ending::conclude(plan, cluster, pipeline, told);
                return Ok(reconciled.desired);
            }
            let known = progressed.len();
            progressed.extend(progress(&reconciled, &told).cloned());
            let is_advancing = has_paused && plan.pauses.len() < MOST_PAUSES;
            idle_rounds =
                if progressed.len() > known || is_advancing { 0 } else { idle_rounds + 1 };
            if idle_rounds > PATIENCE || progressed.len() > 10 * limits::COMPOSED_RESOURCES {
                plan.fatal = Some(never_settles(&reconciled));
                // The same again and again tells nothing more.
                let mut seen = BTreeSet::new();
                plan.changes.retain(|change| seen.insert((change.key.clone(), change.action)));
                return Ok(reconciled.desired);
            }
            last = reconciled.desired;
        }
    }

    fn gather_given(&mut self, scenario: &Scenario) {
        self.secrets.add_public(&scenario.public_text);
        for step in scenario.steps.iter() {
            if let Runner::Other { credentials, .. } = &step.runner {
                for data in credentials.values() {
                    self.secrets.add_given(data.clone());
                }
            }
        }
        let cluster = &scenario.cluster;
        let statuses = cluster.keys().filter_map(|key| cluster.get(key)?.map(&["status"]));
        for given in cluster.others.iter().chain(&cluster.context).cloned().chain(statuses) {
            self.secrets.add_all_within(&given.into());
        }
        // With old files, every value has come from a source that is known.
        for key in cluster.keys().filter(|_| self.former_steps.is_empty()) {
            let parts = cluster.get(key).map(|live| live.pick(["spec", "data"]));
            parts.into_iter().flatten().flatten().for_each(|it| self.secrets.add_named_within(&it));
        }
        self.secrets.add_composed("", &cluster.xr);
        self.gather_composed(cluster, cluster.keys());
    }

    fn gather_composed<'k>(&mut self, cluster: &Cluster, keys: impl Iterator<Item = &'k Text>) {
        for (key, object) in keys.filter_map(|key| Some((key, cluster.get(key)?))) {
            self.secrets.add_composed(key, object);
        }
        self.secrets.add_rollout(cluster);
    }

    fn gather_told(&mut self, told: &Told) {
        let unsent = told.insights.values().flat_map(|insight| insight.unsent.values());
        unsent.for_each(|body| self.secrets.add_data_of(body));
        for (_, resource) in &told.observed.resources {
            let details = resource.connection_details().unwrap_or_default().into_iter();
            self.secrets
                .add_given(details.map(|(key, value)| (key.into(), value.into())).collect());
        }
    }
}

fn note_skipped(plan: &mut Plan, pipeline: &Pipeline) {
    let steps = pipeline.steps;
    plan.skipped_steps = (steps.iter().filter(|step| step.is_skipped()))
        .map(|step| SkippedStep { step: step.name.clone(), function: step.function.clone() })
        .collect();
    if let Some(entry) = pipeline.entry_of_desired().filter(|_| !pipeline.desired.is_empty())
        && steps[entry..].iter().all(|step| step.ours().is_none())
    {
        let name = &steps[entry].name;
        plan.warnings.insert(format!(
            "no step of ours comes after step {name}, so nothing orders what it composes"
        ));
    }
}

fn note_unprotected(plan: &mut Plan, cluster: &Cluster, pipeline: &Pipeline) {
    let mut ours = pipeline.steps.iter().filter_map(PlannedStep::ours);
    if ours.all(|input| input.dialect != Dialect::Native) {
        let guard = |key: &Text| Guard::read(cluster.get(key)?);
        let is_protected = |key: &&Text| guard(key).is_some_and(|it| it.level != Level::Allowed);
        plan.unprotected = timeline::names(cluster.keys().filter(is_protected));
    }
}

/// Crossplane reconciles as soon as it has written something, and long before that is ready. A pipeline
/// that composes a resource only while others are ready then deletes it.
fn removes_while_unready(
    cluster: &Cluster,
    pipeline: &Pipeline,
    plan: &Plan,
) -> Result<bool, Failure> {
    let (outcome, _) = pipeline.reconcile(&mut cluster.clone())?;
    let existed = |key: &Text| plan.resources.get(&**key).is_some_and(|it| it.exists);
    let is_lost = |key: &Text| existed(key) && !plan.usages.contains(&**key);
    Ok(outcome.is_ok_and(|trial| trial.deleted.iter().any(is_lost)))
}

/// Returns whether any had something to do.
fn act_as_providers(cluster: &mut Cluster, plan: &Plan) -> Result<bool, Failure> {
    let mut has_acted = cluster.finish_deletions();
    for key in cluster.keys().cloned().collect::<Vec<_>>() {
        let has_failed = checks::fails(plan, &key);
        let acted = if has_failed { cluster.fail(&key) } else { cluster.settle(&key) };
        has_acted |= acted.map_err(|error| Failure::Failed(format!("{key}: {error}")))?;
    }
    Ok(has_acted)
}

fn progress<'r>(reconciled: &'r Reconciled, told: &'r Told) -> impl Iterator<Item = &'r Text> {
    let updates = told.insights.values().flat_map(|insight| &insight.updates);
    let written = reconciled.created.iter().chain(reconciled.moved.iter().map(|(_, to)| to));
    written.chain(&reconciled.deleted).chain(updates.flat_map(|it| &it.keys))
}

fn check_names(reconciled: Reconciled, cluster: &Cluster) -> Result<Reconciled, String> {
    for (key, object) in reconciled.created.iter().filter_map(|key| Some((key, cluster.get(key)?)))
    {
        let name = object.meta("name");
        if !is_valid_name(&name, &object.group_kind()) && !name.contains(UNKNOWN) {
            return Err(format!(
                "resource {} is named {}, so Crossplane would apply nothing; a name may have only \
                 lower-case letters, digits, - and .",
                quote(key),
                quote(&name)
            ));
        }
    }
    Ok(reconciled)
}

fn never_settles(last: &Reconciled) -> String {
    let restless = some_of(last.created.iter().chain(&last.updated).chain(&last.deleted), 4);
    format!(
        "the pipeline never settles: every reconcile changes {}. Look for the time, a random value, \
         or an expression that changes with what it composed before",
        if restless.is_empty() { "the XR's status" } else { &restless }
    )
}

fn check_failing(plan: &mut Plan, failing: &BTreeSet<Text>, steps: &[PlannedStep]) {
    let checks = steps.iter().filter_map(PlannedStep::ours).flat_map(|input| input.checks.keys());
    let checks: Vec<String> = checks.map(|name| check_selector(name)).collect();
    let removed =
        plan.changes.iter().filter(|it| matches!(it.action, Action::Remove | Action::Orphan));
    let known: BTreeSet<&str> = plan
        .resources
        .keys()
        .chain(removed.map(|it| &it.key))
        .chain(&checks)
        .map(String::as_str)
        .collect();
    for key in failing.iter().filter(|key| !plan.assumed_failed.contains(&***key)) {
        plan.warnings.insert(format!(
            "--assume-failed {key} has no effect, since the plan does not touch it"
        ));
        if !known.contains(&**key) && plan.fatal.is_none() {
            let of_check = check_selector(key);
            let meant = if known.contains(&*of_check) { &of_check } else { &**key };
            plan.unknown_keys.insert(key.to_string(), suggest(meant, known.iter().copied()));
        }
    }
}
