//! Runs a scenario's steps for one reconcile: ours in this process, and the others where they are.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use rollout_base::fault::{Fault, quote};
use rollout_core::{
    input::{DEFAULT_TTL, Group, Input},
    kube::query::Purpose,
    pipeline,
    respond::Insight,
};
use rollout_expr::{Expression, Placeholders};
use rollout_simulate::{Cluster, Reconciled, Step, UNSTABLE};
use rollout_wire::{
    Document, Request, Resource, Response, State, Text,
    proto::{Ready, Requirements, ResourceSelector, Severity, resource_selector::Match},
};

use crate::{
    Failure,
    crds::Crds,
    functions::Functions,
    live::Fetcher,
    load::{PlannedStep, Runner},
    play::stand_ins::StandIns,
};

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub steps: &'a [PlannedStep],
    /// What the steps that are not run compose.
    pub desired: &'a [(Text, Document)],
    pub functions: &'a Functions,
    pub crds: &'a Crds,
    pub stand_ins: &'a StandIns<'a>,
    pub placeholders: Placeholders,
    /// How many batches of each paced group start in one reconcile.
    pub stride: usize,
    /// The kinds of which all objects were given. `None` if that goes for every kind.
    pub given_kinds: Option<&'a BTreeSet<Text>>,
    pub fetcher: Option<&'a Fetcher>,
    /// By position, each step of ours that last asked for nothing but what is leaving.
    pub last_asked: &'a RefCell<BTreeMap<usize, Requirements>>,
}

/// What the steps told in one reconcile, by their position.
#[derive(Default)]
pub struct Told {
    pub insights: BTreeMap<usize, Insight>,
    /// The warnings of other functions.
    pub warnings: BTreeMap<usize, Vec<String>>,
    /// What a look-up or another function required, and nothing matched. A schema has no selector.
    pub unmatched: BTreeMap<usize, BTreeMap<String, Option<ResourceSelector>>>,
    pub observed: State,
    /// What the steps have required, but for our own look-ups of what is leaving.
    pub required: Vec<ResourceSelector>,
    /// The step that was called last, and whether it failed.
    last_call: Option<(usize, bool)>,
}

impl Pipeline<'_> {
    /// The step that composes what `--desired` gives; `None` if that comes before all steps.
    pub fn entry_of_desired(&self) -> Option<usize> {
        self.steps.iter().position(|step| step.is_skipped() && step.may_compose)
    }

    /// Whether what it composes may depend on how far other resources are.
    pub fn may_react(&self) -> bool {
        let reacts = |input: &Input| {
            let mut conditions = input.resources.iter().flat_map(|entry| &entry.condition);
            let mut groups = input.groups.iter().filter_map(Group::replicated);
            conditions.any(Expression::reads_live_state)
                || groups.any(|group| group.members.reads_live_state())
        };
        self.steps.iter().any(|step| step.ours().map_or(!step.is_skipped(), reacts))
    }

    /// The inner error is why the reconcile failed.
    pub fn reconcile(
        &self,
        cluster: &mut Cluster,
    ) -> Result<(Result<Reconciled, String>, Told), Failure> {
        let Some(fetcher) = self.fetcher else { return self.run_steps(cluster) };
        // Only a run tells what is required, so it is repeated until that has all been fetched.
        loop {
            let mut trial = Cluster::clone(cluster);
            trial.others.clone_from(&fetcher.found.borrow());
            let (outcome, told) = self.run_steps(&mut trial)?;
            let mut has_news = false;
            for selector in &told.required {
                has_news |= fetcher.fetch(selector, &cluster.xr)?;
            }
            if !has_news {
                *cluster = trial;
                return Ok((outcome, told));
            }
        }
    }

    fn run_steps(
        &self,
        cluster: &mut Cluster,
    ) -> Result<(Result<Reconciled, String>, Told), Failure> {
        let observed = self.stand_ins.observe(cluster)?;
        let has_others = self.steps.iter().any(|it| matches!(it.runner, Runner::Other { .. }));
        let is_port = self.stand_ins.is_port;
        let with_statuses =
            (has_others || is_port).then(|| self.stand_ins.with_statuses(&observed));
        let with_statuses = with_statuses.transpose()?.unwrap_or_default();
        let (told, now) = (RefCell::new(Told::default()), cluster.now);

        let first = if self.entry_of_desired().is_none() { self.desired } else { &[] };
        let mut steps: Vec<Step> = vec![Box::new(|request| compose(request, first))];
        let mut declared = vec![Requirements::default()];
        for (position, step) in self.steps.iter().enumerate() {
            let observed =
                if step.ours().is_some() && !is_port { &observed } else { &with_statuses };
            let (told, mut asked) = (&told, step.declared.clone());
            declared.push(step.declared.clone());
            let mut expected = self.last_asked.borrow_mut().remove(&position);
            steps.push(Box::new(move |request| {
                let mut request = request.clone();
                // In a rollout, the first call of each reconcile would only ask the same again.
                if let Some(expected) = expected.take() {
                    let mut response =
                        Response::new(&request, request.desired.clone(), DEFAULT_TTL);
                    asked = with_declared(Some(expected.clone()), &step.declared);
                    response.requirements = Some(expected);
                    return response;
                }
                if !step.is_skipped() {
                    request.observed = observed.clone();
                }
                let told = &mut *told.borrow_mut();
                let response = self.call(position, &mut request, &asked, now, told);
                let response =
                    response.unwrap_or_else(|why| pipeline::fatal(&request, &Fault::new("", why)));
                told.last_call = Some((position, response.fatal().is_some()));
                asked = with_declared(response.requirements.clone(), &step.declared);
                response
            }));
        }
        let outcome = cluster.reconcile_declaring(&mut steps, &declared);
        drop(steps);
        let told = Told { observed, ..told.into_inner() };
        Ok((outcome.map_err(|error| self.blame(error, &told)), told))
    }

    fn call(
        &self,
        position: usize,
        request: &mut Request,
        asked: &Requirements,
        now: i64,
        told: &mut Told,
    ) -> Result<Response, String> {
        let step = &self.steps[position];
        for (name, of) in &asked.schemas {
            let schema =
                self.crds.schema(&of.api_version, &of.kind).map_err(|it| it.to_string())?;
            let schema = schema.is_object().then(|| Document::from(&*schema));
            request.required_schemas.insert(name.as_str().into(), schema);
        }
        let required = asked.resources.iter().chain(&asked.extra_resources);
        let required = required
            .filter(|(name, _)| !Purpose::Leaving.named(name) && !Purpose::Version.named(name));
        told.required.extend(required.map(|(_, selector)| selector.clone()));
        match &step.runner {
            Runner::Skipped => {
                let is_entry = self.entry_of_desired() == Some(position);
                Ok(compose(request, if is_entry { self.desired } else { &[] }))
            }
            Runner::Ours(input) => {
                let (response, insight) =
                    pipeline::preview(input, request, now, (self.placeholders, self.stride));
                told.insights.insert(position, insight);
                let mut lookups = asked.clone();
                lookups.resources.retain(|name, _| Purpose::Lookup.named(name));
                told.unmatched.insert(position, unmatched(&lookups, request));
                let mut last_asked = self.last_asked.borrow_mut();
                last_asked.remove(&position);
                let own = response.requirements.clone().filter(is_of_leaving);
                last_asked.extend(own.map(|own| (position, own)));
                Ok(response)
            }
            Runner::Other { runtime, credentials } => {
                told.unmatched.insert(position, unmatched(asked, request));
                request.input = step.written.as_ref().map(Document::from);
                // A function may only echo it.
                request.meta.tag.clone_from(&step.name);
                let failed = |why| format!("{} {why}", step.function);
                let answer = self.functions.call(runtime, &request.encode(asked, credentials));
                let mut response = Response::decode(&answer.map_err(failed)?)
                    .map_err(|error| failed(format!("gave an answer that is {error}")))?;
                response.requirements.take_if(|wanted| *wanted == Requirements::default());
                let is_warning =
                    |severity| matches!(severity, Severity::Warning | Severity::Unspecified);
                let warnings = response.results.iter().filter(|it| is_warning(it.severity()));
                told.warnings.insert(position, warnings.map(|it| it.message.clone()).collect());
                Ok(response)
            }
        }
    }

    /// Names the step that a failure comes from, and what that step lacked.
    fn blame(&self, error: String, told: &Told) -> String {
        let culprit = told.last_call.filter(|(_, has_failed)| *has_failed || error == UNSTABLE);
        let Some((position, _)) = culprit else { return error };
        let lacked =
            self.lacks(told).map(|(lack, _)| format!("\n{lack}")).collect::<Vec<_>>().concat();
        let step = &self.steps[position];
        let has_result = told.warnings.contains_key(&position) && error != UNSTABLE;
        let hint = if has_result && self.stand_ins.has_guessed(&told.observed) {
            "\nIf a placeholder in a status is the cause, give that resource with --observed-resources."
        } else {
            ""
        };
        format!("step {}: {}{lacked}{hint}", quote(&step.name), error.trim_end())
    }

    /// Each sentence, and whether a cluster may well have what it names.
    pub fn lacks<'t>(&'t self, told: &'t Told) -> impl Iterator<Item = (String, bool)> + 't {
        told.unmatched.iter().flat_map(move |(position, selectors)| {
            let step = &self.steps[*position].name;
            selectors.iter().map(move |(words, selector)| {
                // Some objects of a kind answer a search, and say nothing of one with another name.
                let is_unknown =
                    self.given_kinds.zip(selector.as_ref()).is_some_and(|(given, it)| {
                        !given.contains(&*it.kind)
                            || matches!(it.r#match, Some(Match::MatchName(_)))
                    });
                let source =
                    if self.fetcher.is_some() { "the cluster" } else { "--required-resources" };
                let lack = selector
                    .as_ref()
                    .map(|_| format!(", which {source} does not give"))
                    .unwrap_or_default();
                (format!("Step {step} requires {words}{lack}."), is_unknown)
            })
        })
    }
}

/// Stands in for a step that is not run: it composes what it was given, and marks what is ready.
fn compose(request: &Request, composed: &[(Text, Document)]) -> Response {
    let given = composed.iter().map(|(key, body)| (key.clone(), Resource::new(body.clone())));
    let mut resources: BTreeMap<Text, Resource> =
        request.desired.resources.iter().cloned().chain(given).collect();
    for (key, resource) in &mut resources {
        if request.observed.get(key).is_some_and(|live| live.body().condition_is_true("Ready")) {
            resource.set_ready(Ready::True);
        }
    }
    let desired = request.desired.with_resources(resources.into_iter().collect());
    Response::new(request, desired, DEFAULT_TTL)
}

fn is_of_leaving(asked: &Requirements) -> bool {
    asked.schemas.is_empty() && asked.resources.keys().all(|name| Purpose::Leaving.named(name))
}

fn with_declared(returned: Option<Requirements>, declared: &Requirements) -> Requirements {
    let (mut all, returned) = (declared.clone(), returned.unwrap_or_default());
    all.extra_resources.extend(returned.extra_resources);
    all.resources.extend(returned.resources);
    all.schemas.extend(returned.schemas);
    all
}

fn unmatched(
    asked: &Requirements,
    request: &Request,
) -> BTreeMap<String, Option<ResourceSelector>> {
    let is_empty = |name: &str| request.required_resources.get(name).is_some_and(Vec::is_empty);
    let selectors = asked.resources.iter().chain(&asked.extra_resources);
    let objects = selectors.filter(|(name, _)| is_empty(name));
    let objects = objects.map(|(_, it)| (describe(it), Some(it.clone())));
    let is_unknown = |name: &str| request.required_schemas.get(name).is_some_and(Option::is_none);
    let schemas = asked.schemas.iter().filter(|(name, _)| is_unknown(name)).map(|(_, of)| {
        format!(
            "the schema of {} ({}), which neither --crds nor --required-schemas gives",
            of.kind, of.api_version
        )
    });
    objects.chain(schemas.map(|schema| (schema, None))).collect()
}

fn describe(selector: &ResourceSelector) -> String {
    let which = match &selector.r#match {
        Some(Match::MatchName(name)) => format!(" named {}", quote(name)),
        Some(Match::MatchLabels(wanted)) if !wanted.labels.is_empty() => {
            let pairs = wanted.labels.iter().map(|(key, value)| format!("{key}={value}"));
            format!(" labelled {}", pairs.collect::<Vec<_>>().join(","))
        }
        _ => String::new(),
    };
    let namespace = selector.namespace.as_deref().filter(|namespace| !namespace.is_empty());
    let namespace = namespace.map(|it| format!(" in {it}")).unwrap_or_default();
    format!("{} ({}){which}{namespace}", selector.kind, selector.api_version)
}
