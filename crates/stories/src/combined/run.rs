//! Plays a story in the simulator, and checks each reconcile.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use rollout_core::{input::DEFAULT_TTL, kube::names};
use rollout_simulate::{AdmissionDefault, Cluster, Reconciled, Step};
use rollout_testkit::xr;
use rollout_wire::{Document, Request, Resource, Response, State};
use serde_json::{Value as Json, json};

use super::{
    checks::{self, Round, Violation},
    commands::{allow_deletion, asked_deletions, asked_tokens},
    consent::Consents,
    events::{self, DISK_SIZE, Event},
    history::History,
    inputs,
    oracle::{self, BAD_VERSION, BYSTANDER, Objects, Oracle},
    spelling,
    status::is_sequenced,
    story::Story,
};
use crate::harness::{FUNCTION, SECRET, checked_call, join};

/// Far more reconciles than the largest Composition needs.
const PATIENCE: usize = 240;
/// The seconds from one reconcile to the next.
const TICK: i64 = 10;
/// More reconciles than the longest soak, or `settleTime`, takes.
const IDLE_PATIENCE: usize = 8;
const DAY: i64 = 86_400;
/// One reconcile in so many is also made through the wire, shuffled, and searched for secrets.
const TWIN_EVERY: u64 = 5;

pub struct Played {
    pub log: Vec<String>,
    pub verdict: Result<(), Violation>,
}

struct Run<'a> {
    oracle: Oracle<'a>,
    cluster: Cluster,
    history: History,
    consents: Consents,
    reconciles: u64,
    log: Vec<String>,
}

pub fn play(story: &Story) -> Played {
    let mut cluster = Cluster::new((&xr("{}")).into());
    cluster.xr.set(&["metadata", "uid"], "xr-uid").unwrap();
    cluster.context = Some((&json!({"token": SECRET})).into());
    cluster.has_admission = true;
    cluster.defaults.extend(story.composition.components.iter().map(|it| AdmissionDefault {
        kind: format!("{:?}", it.kind).into(),
        path: [oracle::settings_path(it.kind), &["class"]].concat(),
        value: oracle::DEFAULT_CLASS.into(),
    }));
    let mut run = Run {
        oracle: Oracle::new(&story.composition),
        cluster,
        history: History::default(),
        consents: Consents::default(),
        reconciles: 0,
        log: Vec::new(),
    };
    let verdict = catch_unwind(AssertUnwindSafe(|| run.play(story))).unwrap_or_else(|panic| {
        let detail = panic.downcast_ref::<String>().cloned().unwrap_or_default();
        Err(Violation { check: "each call is pure, discreet and does not panic", detail })
    });
    Played { log: run.log, verdict }
}

impl Run<'_> {
    fn play(&mut self, story: &Story) -> Result<(), Violation> {
        if story.starts_settled {
            self.converge()?;
            self.log = vec!["The XR is at rest.".to_owned()];
        }
        for event in &story.events {
            if matches!(event, Event::Reconcile) {
                _ = self.reconcile()?;
            } else {
                self.log.push(format!("{event:?}"));
                event.happen(&mut self.oracle, &mut self.cluster);
            }
        }
        self.log.push("The disturbances stop.".to_owned());
        self.converge()
    }

    /// Makes the edits that cure a missing template, or an expression that can never work, and
    /// rolls back a bad version.
    fn calm(&mut self) {
        self.cluster.catch_up();
        self.cluster.refusing.clear();
        self.cluster.interruption = None;
        self.oracle.fetched.get_or_insert(1);
        self.oracle.site.get_or_insert(1);
        self.oracle.is_usage_controller_down = false;
        self.oracle.is_suspended = false;
        self.oracle.is_shut = false;
        self.oracle.has_answers = true;
        self.oracle.versions.iter_mut().filter(|it| **it == BAD_VERSION).for_each(|it| *it = 1);
        if let Some(read) = self.oracle.composition.conditions_read {
            self.oracle.counts[read] = 1;
        }
        for (at, component) in self.oracle.composition.components.iter().enumerate().rev() {
            let is_reading = self.oracle.counts[at] > 0 || component.count_reads;
            if let Some(read) = component.reads.filter(|_| is_reading) {
                self.oracle.counts[read] = self.oracle.counts[read].max(1);
            }
        }
    }

    fn converge(&mut self) -> Result<(), Violation> {
        self.calm();
        let (told, mut idle) = (self.log.len(), 0);
        for _ in 0..PATIENCE {
            let (outcome, usages_changed) = self.reconcile()?;
            let keys: Vec<String> = self.cluster.keys().map(|key| spelling::plain(key)).collect();
            let busy = keys
                .iter()
                .filter(|key| events::work(&self.oracle, &mut self.cluster, key))
                .count();
            let is_quiet = !self.cluster.finish_deletions() && busy == 0 && !usages_changed;
            if let Err(fatal) = &outcome {
                self.run_commands(Some(fatal));
            }
            let Some(last) = outcome.ok().filter(|it| is_quiet && it.changed_nothing()) else {
                idle = 0;
                continue;
            };
            idle += 1;
            if is_sequenced(&self.cluster.xr) && !is_settling(&self.cluster) || idle > IDLE_PATIENCE
            {
                checks::at_rest(&self.oracle, &self.cluster, &last)?;
                self.cluster.now += DAY;
                return checks::much_later(self.reconcile()?.0.as_ref().ok());
            }
            self.run_commands(None);
        }
        self.log.truncate(told + 20);
        Err(Violation { check: "it settles", detail: format!("not in {PATIENCE} reconciles") })
    }

    /// Does as the XR says. Each command for a token overwrites the one before it.
    fn run_commands(&mut self, fatal: Option<&str>) {
        if let Some(token) = asked_tokens(&self.cluster.xr).pop() {
            self.log.push(format!("Someone gives {token}"));
            self.oracle.approvals = [token].into();
        }
        for key in asked_deletions(&self.cluster.xr, fatal) {
            self.log.push(format!("Someone allows the deletion of {key}"));
            allow_deletion(&mut self.cluster, &key);
        }
    }

    /// Returns what it did or why it was Fatal, and whether the Usage controller then had work.
    fn reconcile(&mut self) -> Result<(Result<Reconciled, String>, bool), Violation> {
        self.reconciles += 1;
        self.cluster.now += TICK;
        self.cluster.xr.set(&["spec"], &self.oracle.xr_spec()).unwrap();
        self.cluster.xr.set(&["metadata", "annotations"], &self.oracle.xr_annotations()).unwrap();
        let fetched = self.oracle.fetched.map(|content| format!("fetched{content}"));
        self.cluster.others =
            fetched.iter().map(|tier| (&oracle::template_object("fetched", tier)).into()).collect();
        let site = self.oracle.site.map(|it| oracle::template_object("site", &format!("site{it}")));
        self.cluster.others.extend(site.iter().map(Document::from));
        let xr = self.cluster.xr.clone();

        let before = live(&self.cluster);
        let live_keys: Vec<_> = self.cluster.keys().cloned().collect();
        let seen = self.cluster.is_lagging().then(|| cached(&self.cluster));
        let seen = seen.as_ref().unwrap_or(&before);
        let leftovers = leftovers(&self.cluster);
        self.history.look(&self.oracle, seen, &before);
        let mut outcome = self.run_pipeline();
        let is_moving = outcome.as_mut().is_ok_and(spelling::make_plain);
        let after = live(&self.cluster);
        let updated = self.history.updates(&self.oracle, &after);
        self.log.push(describe(&outcome, &updated, &self.cluster));
        let round = Round {
            oracle: &self.oracle,
            history: &self.history,
            consents: &self.consents,
            leftovers: &leftovers,
            updated: &updated,
            xr: &xr,
            seen,
            before: &before,
            after: &after,
            live_keys: &live_keys,
            cluster: &self.cluster,
            outcome: &outcome,
            is_moving,
        };
        checks::each_round(&round)?;
        (self.history, self.consents) = (History::after(&round), Consents::after(&round));

        if let Ok(done) = &outcome {
            self.undo_copies(done);
        }

        let usages_changed =
            !self.oracle.is_usage_controller_down && self.cluster.run_usage_controller();
        if usages_changed {
            // The second run makes the deletes that the first one planned.
            self.cluster.run_usage_controller();
        }
        checks::after_usage_controller(&self.oracle, &self.consents, &after, &self.cluster)?;
        Ok((outcome, usages_changed))
    }

    /// The docs admit that holding a leaving resource copies a map that nobody owns. If the resource
    /// is wanted again, its update is refused until someone removes the copied field, as here.
    fn undo_copies(&mut self, done: &Reconciled) {
        for key in self.oracle.unowned.iter().filter(|key| !self.oracle.wants(key)) {
            if done.desired.get(key).is_some_and(|held| held.body().at(&DISK_SIZE).is_some()) {
                let key = &spelling::live(&self.cluster, key);
                self.cluster.update_as("kubectl", key, &DISK_SIZE, &Json::Null);
            }
        }
    }

    fn run_pipeline(&mut self) -> Result<Reconciled, String> {
        let (oracle, seed, now) = (&self.oracle, self.reconciles, self.cluster.now);
        let mut steps: Vec<Step> = vec![Box::new(|request| other_function(oracle, request))];
        for json in inputs::of(oracle) {
            let input = Document::from_wire(Document::from(&json).to_wire());
            steps.push(Box::new(move |request| {
                let mut request = Request { input: Some(input.clone()), ..request.clone() };
                let answers = &mut request.required_resources;
                answers
                    .retain(|name, _| oracle.has_answers || !name.starts_with("rollout-leaving-"));
                if seed % TWIN_EVERY == 0 {
                    checked_call(&request, &json, now, seed)
                } else {
                    FUNCTION.respond(&request, now)
                }
            }));
        }
        self.cluster.reconcile(&mut steps)
    }
}

/// Whether a resource has yet to outlast `settleTime`. `Sequenced` is silent if nothing waits for it.
fn is_settling(cluster: &Cluster) -> bool {
    let mut labels = cluster.keys().filter_map(|key| cluster.get(key)?.label(names::PROGRESS));
    labels.any(|label| label.split('.').nth(4) == Some("0"))
}

fn other_function(oracle: &Oracle, request: &Request) -> Response {
    let mut composed = BTreeMap::from([(BYSTANDER.to_owned(), oracle::bystander())]);
    for (at, component) in oracle.composition.components.iter().enumerate() {
        for key in oracle.keys_of(at).into_iter().filter(|_| component.step == 0) {
            let body = oracle::body(component.kind, &key, &oracle.settings(at));
            composed.insert(spelling::wanted(oracle, at, &key), body);
        }
    }
    let mut desired = State::default();
    desired.composite = Some(Resource::new((&json!({"status": {BYSTANDER: "kept"}})).into()));
    desired.resources = composed
        .into_iter()
        .map(|(key, body)| (key.into(), Resource::new((&body).into())))
        .collect();
    Response::new(request, desired, DEFAULT_TTL)
}

/// Without `managedFields` and the key, which no check reads.
pub fn values(object: &Document) -> Json {
    let mut object = object.clone();
    object.remove(&["metadata", "managedFields"]).unwrap();
    object.remove(&["metadata", "annotations", names::RESOURCE_KEY]).unwrap();
    object.to_json().unwrap()
}

pub fn live(cluster: &Cluster) -> Objects {
    cluster.keys().map(|key| (spelling::plain(key), values(cluster.get(key).unwrap()))).collect()
}

/// What has left the XR, but not the cluster.
fn leftovers(cluster: &Cluster) -> Objects {
    let key = |object: &Document| spelling::plain(&object.annotation(names::RESOURCE_KEY).unwrap());
    cluster.unreferenced().map(|object| (key(object), values(object))).collect()
}

/// Of an object that it shows under both keys, the older view counts.
fn cached(cluster: &Cluster) -> Objects {
    let mut seen = cluster.observe().resources;
    seen.sort_by_key(|(key, _)| cluster.get(key).is_none());
    seen.iter().map(|(key, it)| (spelling::plain(key), values(it.body()))).collect()
}

fn describe(outcome: &Result<Reconciled, String>, updated: &[String], cluster: &Cluster) -> String {
    let done = match outcome {
        Ok(done) => done,
        Err(fatal) => return format!("Reconcile: Fatal: {fatal}"),
    };
    let (updated, touched): (Vec<_>, Vec<_>) =
        done.updated.iter().cloned().partition(|key| updated.iter().any(|it| key == it.as_str()));
    let lists = [
        ("created", &done.created[..]),
        ("updated", &updated),
        ("touched", &touched),
        ("deleted", &done.deleted),
        ("was refused", &done.refused),
        ("was blocked deleting", done.blocked_by.as_slice()),
    ];
    let lists = lists.iter().filter(|(_, keys)| !keys.is_empty());
    let mut parts: Vec<String> =
        lists.map(|(verb, keys)| format!("{verb} {}", join(*keys))).collect();
    parts.extend(done.conflicted.then(|| "met a conflict".to_owned()));
    parts.extend(done.interrupted.then(|| "was interrupted".to_owned()));
    let waits = cluster.xr.conditions().filter(|it| it.field("type").ends_with("Sequenced"));
    parts.extend(
        waits.filter(|it| !it.is_true()).map(|it| format!("says \"{}\"", it.field("message"))),
    );
    format!("Reconcile at {}: {}", cluster.now % DAY, parts.join("; "))
}
