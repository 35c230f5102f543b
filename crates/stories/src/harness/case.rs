//! One call, through the wire in both directions.

use std::sync::LazyLock;

use prost::Message;
use rollout_core::{
    Function,
    kube::{names, query::Purpose},
};
use rollout_testkit::{encode_request, from_struct, thing, xr, yaml};
use rollout_wire::proto::{Ready, RunFunctionResponse, Severity};
use serde_json::{Value as Json, json};

pub static FUNCTION: LazyLock<Function> = LazyLock::new(Function::default);

#[derive(Clone)]
pub struct Case(pub Json);

pub fn native_input(input: &str) -> Json {
    let mut input = yaml(input);
    input["apiVersion"] = names::API_VERSION.into();
    input
}

/// Splits `a+ b- c` into keys, and whether each is ready.
fn marked(keys: &str) -> impl Iterator<Item = (&str, Option<bool>)> {
    keys.split_whitespace().map(|key| {
        (key.trim_end_matches(['+', '-']), key.ends_with(['+', '-']).then(|| key.ends_with('+')))
    })
}

impl Case {
    pub fn sequencer(input: &str) -> Self {
        Self(json!({"input": yaml(input), "observed": {"composite": {"resource": xr("{}")}}}))
    }

    pub fn native(input: &str) -> Self {
        Self::sequencer("{}").set(&["input"], native_input(input))
    }

    pub fn set(mut self, path: &[&str], value: Json) -> Self {
        *path.iter().fold(&mut self.0, |json, key| &mut json[key]) = value;
        self
    }

    pub fn xr(self, field: &str, value: &str) -> Self {
        self.set(&["observed", "composite", "resource", field], yaml(value))
    }

    /// In `a+ b- c`, an earlier step marked `a` ready and `b` not ready.
    pub fn desired(self, keys: &str) -> Self {
        marked(keys).fold(self, |case, (key, ready)| {
            case.set(
                &["desired", "resources", key],
                json!({"resource": thing(key), "ready": ready}),
            )
        })
    }

    /// In `a+ b- c`, `a` has `Ready=True`, `b` has `Ready=False` and `c` has no status.
    pub fn observed(self, keys: &str) -> Self {
        marked(keys).fold(self, |case, (key, ready)| {
            let mut object = thing(key);
            if let Some(ready) = ready {
                let (status, reason) =
                    if ready { ("True", "Available") } else { ("False", "Creating") };
                object["status"] =
                    json!({"conditions": [{"type": "Ready", "status": status, "reason": reason}]});
            }
            case.live(key, object)
        })
    }

    pub fn wants(self, key: &str, body: Json) -> Self {
        self.set(&["desired", "resources", key, "resource"], body)
    }

    pub fn live(self, key: &str, body: Json) -> Self {
        self.set(&["observed", "resources", key, "resource"], body)
    }

    pub fn run(&self) -> Outcome {
        self.run_shuffled(0)
    }

    /// Like Crossplane, it calls again to say that nothing is terminating, if that is asked.
    pub fn run_shuffled(&self, seed: u64) -> Outcome {
        let first = self.run_at(1, seed);
        let asked = first.0.requirements.iter().flat_map(|it| it.resources.keys());
        let open: Vec<_> = asked
            .filter(|name| {
                Purpose::Leaving.named(name) && self.0["requiredResources"][name].is_null()
            })
            .collect();
        if open.is_empty() {
            return first;
        }
        let answer = |case: Self, name: &String| case.set(&["requiredResources", name], json!([]));
        open.into_iter().fold(self.clone(), answer).run_at(1, seed)
    }

    pub fn run_at(&self, now: i64, seed: u64) -> Outcome {
        let request = encode_request(&self.0, seed);
        let outcome =
            Outcome(RunFunctionResponse::decode(FUNCTION.run(&request, now).unwrap()).unwrap());
        if outcome.fatal().is_some() {
            let sent = rollout_wire::proto::RunFunctionRequest::decode(request)
                .map(|request| request.desired);
            assert!(
                sent.is_err() || sent.unwrap().unwrap_or_default() == *outcome.desired(),
                "Fatal changed the desired state"
            );
        }
        outcome
    }

    /// The message of the Fatal result that this must give.
    #[track_caller]
    pub fn fatal(&self) -> String {
        self.run().fatal().expect("the result is not Fatal")
    }

    /// The keys of the response, which must not be Fatal.
    #[track_caller]
    pub fn keys(&self) -> String {
        self.run().keys()
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome(pub RunFunctionResponse);

impl Outcome {
    pub fn desired(&self) -> &rollout_wire::proto::State {
        self.0.desired.as_ref().unwrap()
    }

    pub fn messages(&self, severity: Severity) -> Vec<String> {
        self.0
            .results
            .iter()
            .filter(|r| r.severity() == severity)
            .map(|r| r.message.clone())
            .collect()
    }

    pub fn fatal(&self) -> Option<String> {
        self.messages(Severity::Fatal).pop()
    }

    #[track_caller]
    pub fn keys(&self) -> String {
        assert_eq!(self.fatal(), None);
        self.desired()
            .resources
            .keys()
            .filter(|key| *key != names::LEDGER)
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn body(&self, key: &str) -> Json {
        assert_eq!(self.fatal(), None);
        from_struct(self.desired().resources[key].resource.as_ref().unwrap())
    }

    #[track_caller]
    pub fn ready(&self, key: &str) -> Ready {
        assert_eq!(self.fatal(), None);
        self.desired().resources[key].ready()
    }

    pub fn xr_ready(&self) -> Ready {
        self.desired()
            .composite
            .as_ref()
            .map_or(Ready::Unspecified, rollout_wire::proto::Resource::ready)
    }

    pub fn status(&self) -> Json {
        from_struct(self.desired().composite.as_ref().unwrap().resource.as_ref().unwrap())["status"]
            .take()
    }

    /// `Reason: message`.
    #[track_caller]
    pub fn condition(&self, kind: &str) -> String {
        assert_eq!(self.fatal(), None);
        let condition =
            self.0.conditions.iter().find(|condition| condition.r#type == kind).unwrap();
        format!("{}: {}", condition.reason, condition.message())
    }

    pub fn ttl(&self) -> i64 {
        self.0.meta.as_ref().unwrap().ttl.unwrap().seconds
    }
}
