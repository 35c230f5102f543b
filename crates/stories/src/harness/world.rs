//! An XR in the reconcile model. Every call is checked against the invariants that need no
//! knowledge of the input.

use std::{cell::Cell, collections::BTreeMap};

use prost::Message;
use rollout_core::{
    input::DEFAULT_TTL,
    kube::{names, recognize::is_generated_usage},
};
use rollout_simulate::{Cluster, Reconciled, Step};
use rollout_testkit::{xr, yaml};
use rollout_wire::{
    Document, Request, Resource, Response, State, Text, Value,
    proto::{Ready, RunFunctionResponse},
};
use serde_json::{Value as Json, json};

use super::{Case, FUNCTION, native_input};

/// Planted in connection details, credentials and the context.
pub const SECRET: &str = "s3cr3t";

/// The one key of the context that is ours to write.
const HANDOVER: &str = "rollout.fn.crossplane.io/handover";

pub struct World {
    pub cluster: Cluster,
    pub input: Json,
    /// The inputs of more steps of ours, which run after `input`.
    pub later_inputs: Vec<Json>,
    /// What an earlier step composes.
    pub earlier: BTreeMap<String, Json>,
    /// That step also marks what is ready, as function-auto-ready does.
    pub marks_ready: bool,
    calls: Cell<u64>,
}

impl World {
    pub fn new(input: &str, xr_spec: &str) -> Self {
        let mut cluster = Cluster::new((&xr(xr_spec)).into());
        cluster.context = Some((&json!({"token": SECRET})).into());
        cluster.has_admission = true;
        Self {
            cluster,
            input: impatient(input),
            later_inputs: Vec::new(),
            earlier: BTreeMap::new(),
            marks_ready: false,
            calls: Cell::new(0),
        }
    }

    /// Adds a step of ours to the end of the pipeline.
    pub fn then(mut self, input: &str) -> Self {
        self.later_inputs.push(impatient(input));
        self
    }

    pub fn set_spec(&mut self, field: &str, value: impl Into<Json>) {
        self.cluster.xr.set(&["spec", field], &value.into()).unwrap();
    }

    pub fn try_reconcile(&mut self) -> Result<Reconciled, String> {
        let (calls, now) = (&self.calls, self.cluster.now);
        let earlier: Step = Box::new(|request| {
            let compose = |(key, body): (&String, &Json)| {
                let mut resource = Resource::new(body.into());
                if self.marks_ready
                    && request
                        .observed
                        .get(key)
                        .is_some_and(|r| r.body().condition_is_true("Ready"))
                {
                    resource.set_ready(Ready::True);
                }
                (Text::from(key.as_str()), resource)
            };
            Response::new(
                request,
                State::default().with_resources(self.earlier.iter().map(compose).collect()),
                DEFAULT_TTL,
            )
        });
        let mut steps = vec![earlier];
        for input in std::iter::once(&self.input).chain(&self.later_inputs) {
            steps.push(Box::new(move |request| {
                calls.set(calls.get() + 1);
                let request = Request { input: Some(input.into()), ..request.clone() };
                checked_call(&request, input, now, calls.get())
            }));
        }
        self.cluster.reconcile(&mut steps)
    }

    #[track_caller]
    pub fn reconcile(&mut self) -> Reconciled {
        self.try_reconcile().unwrap()
    }

    /// Reconciles, and returns the keys that were created or got a new revision.
    #[track_caller]
    pub fn started(&mut self) -> String {
        let revision = |world: &Self, key: &Text| {
            world.cluster.get(key).map(|it| it.annotation(names::REVISION))
        };
        let before: BTreeMap<_, _> =
            self.cluster.keys().map(|key| (key.clone(), revision(self, key))).collect();
        // As under Crossplane, a write to the ledger brings the next reconcile at once.
        for _ in 0..10 {
            let round = self.reconcile();
            let started = join(
                self.cluster.keys().filter(|key| before.get(*key) != Some(&revision(self, key))),
            );
            if !started.is_empty()
                || !round.created.iter().chain(&round.updated).any(|key| key == names::LEDGER)
            {
                return started;
            }
        }
        panic!("the ledger never rests");
    }

    /// Like [`Self::converge`], but returns what each reconcile started, if anything.
    #[track_caller]
    pub fn batches(&mut self) -> Vec<String> {
        let (mut batches, mut idle) = (Vec::new(), 0);
        while idle < 3 {
            let started = self.started();
            idle = if self.settle_all() || !started.is_empty() { 0 } else { idle + 1 };
            batches.extend((!started.is_empty()).then_some(started));
            assert!(batches.len() < 100, "it never settles");
        }
        batches
    }

    /// Whether the provider or the Usage controller had anything to do.
    pub fn settle_all(&mut self) -> bool {
        let changed = self.cluster.run_usage_controller() | self.cluster.finish_deletions();
        let keys: Vec<Text> = self.cluster.keys().cloned().collect();
        keys.iter().filter(|key| self.cluster.settle(key).unwrap()).count() > 0 || changed
    }

    /// Reconciles, with a provider that succeeds, until nothing changes. Returns each reconcile.
    #[track_caller]
    pub fn converge(&mut self) -> Vec<Reconciled> {
        let mut rounds = Vec::new();
        loop {
            let round = self.reconcile();
            let is_last = !self.settle_all() && round.changed_nothing();
            rounds.push(round);
            if is_last {
                return rounds;
            }
            assert!(rounds.len() < 100, "it never settles");
        }
    }

    pub fn keys(&self) -> String {
        join(self.cluster.keys())
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> Json {
        self.cluster.get(key).unwrap().to_json().unwrap()
    }

    /// Changes a live object, as someone other than Crossplane.
    pub fn edit(&mut self, key: &str, path: &[&str], value: &Json) {
        let mut object = self.cluster.get(key).unwrap().clone();
        object.set(path, Value::from(value)).unwrap();
        self.cluster.put(key.into(), object);
    }

    pub fn set_conditions(&mut self, key: &str, conditions: &str) {
        self.edit(key, &["status", "conditions"], &yaml(conditions));
    }

    /// `Reason: message`.
    pub fn condition(&self, kind: &str) -> String {
        let condition = self.cluster.xr.condition(kind).unwrap();
        format!("{}: {}", condition.field("reason"), condition.field("message"))
    }

    pub fn is_ready(&self) -> bool {
        self.cluster.xr.condition_is_true("Ready")
    }

    pub fn status(&self) -> Json {
        self.cluster.xr.to_json().unwrap()["status"]["rollout"].take()
    }
}

/// The input, with a `settleTime` of zero unless it has one, so that few tests need a clock.
fn impatient(input: &str) -> Json {
    let mut input = native_input(input);
    input.as_object_mut().unwrap().entry("settleTime").or_insert("0s".into());
    input
}

/// The keys, without those of the ledger and the checks.
pub fn join<'k>(keys: impl IntoIterator<Item = &'k Text>) -> String {
    keys.into_iter()
        .filter(|key| !names::is_own_key(key))
        .map(Text::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Calls the function, and panics if that breaks an invariant that holds for any input.
pub fn checked_call(request: &Request, input: &Json, now: i64, seed: u64) -> Response {
    let response = FUNCTION.respond(request, now);
    let mut encoded = Vec::new();
    response.encode(&mut encoded);
    let mut direct = RunFunctionResponse::decode(&encoded[..]).unwrap();

    // The same request again: through the wire, shuffled, with secrets and another tag.
    let mut twin = Case(as_json(request, input)).run_at(now, seed).0;
    for (key, resource) in &mut twin.desired.as_mut().unwrap().resources {
        // A step may compose anew what an earlier one only keeps.
        let is_open = request.context.as_ref().is_some_and(|context| {
            // When a step is called again, its own handover holds the one that it was given.
            context.at(&[HANDOVER, "leaving", key]).is_some()
                || context.at(&[HANDOVER, "given", "leaving", key]).is_some()
        });
        // Two steps that order the same pair compose one Usage.
        let is_shared = request.desired.get(key).is_some_and(|it| is_generated_usage(it.body()));
        if is_open || is_shared || names::is_own_key(key) {
            resource.connection_details.clear();
        } else if request.desired.get(key).is_some() {
            let password = std::mem::take(&mut resource.connection_details).remove("password");
            assert_eq!(password.as_deref(), Some(SECRET.as_bytes()), "the details of {key}");
        }
    }
    let told = |field: &str, key: &str| {
        response.context.as_ref().is_some_and(|it| {
            it.map(&[HANDOVER, field]).is_some_and(|it| key.is_empty() || it.get(key).is_some())
        })
    };
    // During a move, the XR's connection details are repeated as they are observed.
    if request.desired.composite.is_some() || told("moves", "") {
        let xr = twin.desired.as_mut().unwrap().composite.as_mut().unwrap();
        assert_eq!(std::mem::take(&mut xr.connection_details)["password"], SECRET.as_bytes());
    }
    direct.meta.as_mut().unwrap().tag = "twin".into();
    assert_eq!(direct, twin, "the response depends on more than the request");

    let of_others = |context: &Option<Document>| {
        let mut context = context.clone().unwrap_or_default();
        context.remove(&[HANDOVER]).unwrap();
        context.to_json().unwrap()
    };
    assert_eq!(of_others(&response.context), of_others(&request.context), "the context changed");
    for (key, _) in
        request.desired.resources.iter().filter(|(key, _)| request.observed.get(key).is_some())
    {
        let makes_way = input["replace"].is_array()
            && is_generated_usage(request.observed.get(key).unwrap().body());
        let is_kept = response.desired.get(key).is_some();
        assert!(is_kept || makes_way || told("replacing", key), "the live {key} was dropped");
    }
    let reported =
        format!("{:?}{:?}{:?}", twin.results, twin.conditions, twin.desired.unwrap().composite);
    assert!(!reported.contains(SECRET), "a secret leaked: {reported}");
    response
}

fn as_json(request: &Request, input: &Json) -> Json {
    let json = |document: &Document| document.to_json().unwrap();
    let state = |state: &State| {
        let resource = |resource: &Resource| {
            let ready = Some(resource.ready())
                .filter(|ready| *ready != Ready::Unspecified)
                .map(|r| r == Ready::True);
            json!({"resource": resource.body.as_ref().map(json), "ready": ready, "connectionDetails": {"password": SECRET}})
        };
        let resources: BTreeMap<&str, Json> =
            state.resources.iter().map(|(key, r)| (&**key, resource(r))).collect();
        json!({"composite": state.composite.as_ref().map(resource), "resources": resources})
    };
    let required: BTreeMap<&str, Vec<Json>> = request
        .required_resources
        .iter()
        .map(|(name, items)| (&**name, items.iter().map(json).collect()))
        .collect();
    let schemas: BTreeMap<&str, Option<Json>> = request
        .required_schemas
        .iter()
        .map(|(name, schema)| (&**name, schema.as_ref().map(json)))
        .collect();
    json!({
        "tag": "twin",
        "capabilities": request.meta.capabilities,
        "input": input,
        "context": request.context.as_ref().map(json),
        "credentials": {"cloud": {"key": SECRET}},
        "observed": state(&request.observed),
        "desired": state(&request.desired),
        if request.is_answered_by_v1 { "extraResources" } else { "requiredResources" }: required,
        "requiredSchemas": schemas,
    })
}
