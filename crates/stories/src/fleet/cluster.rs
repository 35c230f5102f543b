//! A Composition and its XRs, with as much of Crossplane as a fleet meets.

use std::collections::BTreeMap;

use rollout_core::kube::names;
use rollout_testkit::from_struct;
use rollout_wire::proto::{ResourceSelector, resource_selector::Match};
use serde_json::{Value as Json, json};

use crate::harness::{Case, Outcome, native_input};

/// Every XR fails on a revision whose name ends so. One that ends in `-bad-for-x1` fails only `x1`.
pub const BAD: &str = "-bad";
/// No XR gets ready on a revision whose name ends so, and none reports a failure.
const SLOW: &str = "-slow";
pub const LEDGER: (&str, &str) = ("EnvironmentConfig", "rollout-fleet-platform");
pub const NOTHING: [&str; 0] = [];
const GROUP_VERSION: &str = "example.org/v1";
const CROSSPLANE: &str = "apiextensions.crossplane.io/v1";

#[derive(Clone)]
pub struct Cluster {
    pub input: Json,
    /// By kind and name.
    pub objects: BTreeMap<(String, String), Json>,
    pub now: i64,
    versions: u64,
}

impl Cluster {
    /// The XRs `x1`, `x2` and so on are ready on the revision `v1`, and follow the Composition.
    pub fn new(settings: &str, xrs: usize) -> Self {
        let mut input =
            native_input(&format!("{{kind: Fleet, composition: platform, {settings}}}"));
        input.as_object_mut().unwrap().entry("settleTime").or_insert("0s".into());
        let mut cluster = Self { input, objects: BTreeMap::new(), now: 1_000, versions: 0 };
        let of = json!({"compositeTypeRef": {"apiVersion": GROUP_VERSION, "kind": "App"}});
        cluster.create(json!({"apiVersion": CROSSPLANE, "kind": "Composition", "metadata": {"name": "platform"}, "spec": of}));
        cluster.publish("v1");
        for number in 1..=xrs {
            cluster.add_xr(&format!("x{number}"));
        }
        cluster.reconcile();
        cluster
    }

    pub fn enrolled(settings: &str, xrs: usize) -> Self {
        let mut cluster = Self::new(settings, xrs);
        cluster.roll();
        cluster
    }

    pub fn create(&mut self, mut object: Json) {
        self.versions += 1;
        let metadata = &mut object["metadata"];
        metadata["uid"] = format!("uid-{}", self.versions).into();
        metadata["resourceVersion"] = self.versions.to_string().into();
        metadata["generation"] = 1.into();
        self.objects.insert(identity(&object), object);
    }

    pub fn add_xr(&mut self, name: &str) {
        let spec = json!({"crossplane": {"compositionRef": {"name": "platform"}, "compositionUpdatePolicy": "Automatic"}});
        self.create(json!({"apiVersion": GROUP_VERSION, "kind": "App", "metadata": {"name": name, "namespace": "ns"}, "spec": spec}));
    }

    /// The claim `name`, and a legacy XR of the same name.
    pub fn add_claim(&mut self, name: &str) {
        let claim = json!({"apiVersion": GROUP_VERSION, "kind": "AppClaim", "name": name, "namespace": "ns"});
        let spec = json!({"compositionRef": {"name": "platform"}, "compositionUpdatePolicy": "Automatic", "claimRef": claim});
        self.create(json!({"apiVersion": GROUP_VERSION, "kind": "App", "metadata": {"name": name}, "spec": spec}));
        self.create(json!({
            "apiVersion": GROUP_VERSION, "kind": "AppClaim", "metadata": {"name": name, "namespace": "ns"},
            "spec": {"resourceRef": {"name": name}},
        }));
    }

    /// Edits the Composition. Going back to an earlier edit gives its revision the next number.
    pub fn publish(&mut self, name: &str) {
        let number = self.newest().map_or(0, |it| it["spec"]["revision"].as_u64().unwrap()) + 1;
        if !self.objects.contains_key(&("CompositionRevision".into(), name.into())) {
            let owner = json!({"uid": self.get("Composition", "platform")["metadata"]["uid"]});
            let labels = json!({"crossplane.io/composition-name": "platform"});
            let metadata = json!({"name": name, "labels": labels, "ownerReferences": [owner]});
            self.create(json!({"apiVersion": CROSSPLANE, "kind": "CompositionRevision", "metadata": metadata}));
        }
        self.edit("CompositionRevision", name, &json!({"spec": {"revision": number}}));
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = &Json> {
        self.objects.values().filter(move |object| object["kind"] == kind)
    }

    fn newest(&self) -> Option<&Json> {
        self.all("CompositionRevision").max_by_key(|it| it["spec"]["revision"].as_u64())
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> &Json {
        &self.objects[&(kind.to_owned(), name.to_owned())]
    }

    pub fn delete(&mut self, kind: &str, name: &str) {
        self.objects.remove(&(kind.to_owned(), name.to_owned()));
    }

    /// A merge patch.
    pub fn edit(&mut self, kind: &str, name: &str, patch: &Json) {
        let object = self.objects.get_mut(&(kind.to_owned(), name.to_owned())).unwrap();
        let before = object.clone();
        merge(object, patch);
        if *object != before {
            self.versions += 1;
            object["metadata"]["resourceVersion"] = self.versions.to_string().into();
        }
        if object["spec"] != before["spec"] {
            object["metadata"]["generation"] =
                (before["metadata"]["generation"].as_u64().unwrap() + 1).into();
        }
    }

    pub fn annotate(&mut self, kind: &str, name: &str, annotation: &str, value: impl Into<Json>) {
        self.edit(kind, name, &json!({"metadata": {"annotations": {annotation: value.into()}}}));
    }

    /// Makes the XR fail, or work again, for reasons of its own.
    pub fn set_broken(&mut self, name: &str, is_broken: bool) {
        self.edit("App", name, &json!({"spec": {"broken": is_broken}}));
        self.reconcile_xr(name);
    }

    /// Makes every XR unready with no failure, as when the cloud is down, or ends that.
    pub fn set_outage(&mut self, is_on: bool) {
        for name in self.xr_names() {
            self.set_unready(&name, is_on);
        }
    }

    pub fn set_unready(&mut self, name: &str, is_unready: bool) {
        self.edit("App", name, &json!({"spec": {"unready": is_unready}}));
        self.reconcile_xr(name);
    }

    /// Deletes the Composition with its revisions, and creates it anew.
    pub fn recreate(&mut self, revision: &str) {
        self.objects.retain(|(kind, _), _| kind != "CompositionRevision");
        self.create(self.get("Composition", "platform").clone());
        self.publish(revision);
        self.reconcile();
    }

    /// Edits the Composition, and then does as [`Self::roll`].
    #[track_caller]
    pub fn roll_to(&mut self, revision: &str) -> Vec<String> {
        self.publish(revision);
        self.roll()
    }

    pub fn xr_names(&self) -> Vec<String> {
        self.all("App").map(|xr| identity(xr).1).collect()
    }

    /// Crossplane's controllers finish their work on every XR.
    pub fn reconcile(&mut self) {
        for name in self.xr_names() {
            self.sync_claim(&name);
            self.reconcile_xr(&name);
            self.sync_claim(&name);
        }
    }

    /// A claim gives its XR the revision only once the XR's own policy is Manual.
    fn sync_claim(&mut self, name: &str) {
        let Some(claim) = self.objects.get(&("AppClaim".into(), name.into())) else { return };
        let (asked, xr) = (claim["spec"].clone(), self.get("App", name)["spec"].clone());
        let (to, from) = if xr["compositionUpdatePolicy"] == "Manual" {
            ("App", &asked)
        } else {
            ("AppClaim", &xr)
        };
        self.edit(
            to,
            name,
            &json!({"spec": {"compositionRevisionRef": from["compositionRevisionRef"]}}),
        );
        if let Some(policy) = asked.get("compositionUpdatePolicy") {
            self.edit("App", name, &json!({"spec": {"compositionUpdatePolicy": policy}}));
        }
    }

    pub fn reconcile_xr(&mut self, name: &str) {
        let xr = self.get("App", name);
        if machinery(xr)["compositionUpdatePolicy"] == "Automatic" {
            let newest =
                json!({"compositionRevisionRef": {"name": identity(self.newest().unwrap()).1}});
            let spec = if xr["spec"].get("crossplane").is_some() {
                json!({"crossplane": newest})
            } else {
                newest
            };
            self.edit("App", name, &json!({"spec": spec}));
        }
        let xr = self.get("App", name);
        let revision = self.revision_of(name);
        let works = xr["spec"]["broken"] != true
            && !revision.ends_with(BAD)
            && !revision.ends_with(&format!("{BAD}-for-{name}"))
            && self.objects.contains_key(&("CompositionRevision".into(), revision.into()));
        let is_ready = works && xr["spec"]["unready"] != true && !revision.ends_with(SLOW);
        let condition = |kind, holds| json!({"type": kind, "status": if holds { "True" } else { "False" }, "observedGeneration": xr["metadata"]["generation"]});
        let status = json!({"status": {"conditions": [condition("Synced", works), condition("Ready", is_ready)]}});
        self.edit("App", name, &status);
    }

    pub fn revision_of(&self, xr: &str) -> &str {
        machinery(self.get("App", xr))["compositionRevisionRef"]["name"]
            .as_str()
            .unwrap_or_default()
    }

    pub fn policy_of(&self, xr: &str) -> &str {
        machinery(self.get("App", xr))["compositionUpdatePolicy"].as_str().unwrap()
    }

    /// The names of the XRs on a revision.
    pub fn on(&self, revision: &str) -> String {
        let names = self.xr_names().into_iter().filter(|name| self.revision_of(name) == revision);
        names.collect::<Vec<_>>().join(" ")
    }

    /// Calls the function as an Operation does, and applies nothing.
    pub fn call(&self) -> Outcome {
        let mut case = Case(json!({"input": self.input}));
        let mut required = None;
        for _ in 0..6 {
            let outcome = case.run_at(self.now, self.versions);
            if outcome.fatal().is_some() || outcome.0.requirements == required {
                return outcome;
            }
            required = outcome.0.requirements;
            let wanted = required.iter().flat_map(|it| &it.resources);
            case.0["requiredResources"] = wanted.map(|(name, it)| (name, self.fetch(it))).collect();
        }
        panic!("the requirements did not stabilize");
    }

    fn fetch(&self, selector: &ResourceSelector) -> Json {
        let is_picked = |object: &&Json| match selector.r#match.as_ref().unwrap() {
            Match::MatchName(name) => object["metadata"]["name"] == **name,
            Match::MatchLabels(it) => {
                it.labels.iter().all(|(k, v)| object["metadata"]["labels"][k] == **v)
            }
        };
        self.all(&selector.kind).filter(is_picked).cloned().collect()
    }

    /// Returns whether the API server took it. It would create an object that names no UID.
    pub fn apply(&mut self, patch: &Json) -> bool {
        let (kind, name) = identity(patch);
        if kind != LEDGER.0 {
            assert!(patch["metadata"]["uid"].is_string(), "this could create an object: {patch}");
        } else if !self.objects.contains_key(&(kind.clone(), name.clone())) {
            self.create(patch.clone());
            return true;
        }
        let is_met = |live: &Json| {
            let holds = |field| {
                patch["metadata"].get(field).is_none_or(|it| *it == live["metadata"][field])
            };
            holds("uid") && holds("resourceVersion")
        };
        let is_taken = self.objects.get(&(kind.clone(), name.clone())).is_some_and(is_met);
        if is_taken {
            self.edit(&kind, &name, patch);
        }
        is_taken
    }

    /// One Operation, ten seconds after the last. Returns its output.
    #[track_caller]
    pub fn run(&mut self) -> Json {
        self.now += 10;
        let outcome = self.call();
        for patch in patches(&outcome) {
            assert!(self.apply(&patch), "refused: {patch}");
        }
        from_struct(outcome.0.output.as_ref().unwrap())
    }

    /// Runs Operations until nothing changes. Returns the XRs that each has moved, if any.
    #[track_caller]
    pub fn roll(&mut self) -> Vec<String> {
        let mut batches = Vec::new();
        for _ in 0..100 {
            let before = self.clone();
            self.run();
            self.reconcile();
            if self.versions == before.versions {
                return batches;
            }
            let has_moved =
                |name: &String| !["", self.revision_of(name)].contains(&before.revision_of(name));
            let moved: Vec<String> = self.xr_names().into_iter().filter(has_moved).collect();
            batches.extend((!moved.is_empty()).then(|| moved.join(" ")));
        }
        panic!("it never rests");
    }

    /// `State: message`.
    #[track_caller]
    pub fn state(&mut self) -> String {
        let output = self.run();
        format!("{}: {}", output["state"].as_str().unwrap(), output["message"].as_str().unwrap())
    }

    #[track_caller]
    pub fn assert_state(&mut self, start: &str) {
        let state = self.state();
        assert!(state.starts_with(start), "{state}");
    }

    /// Does what the message's `kubectl annotate` command says.
    #[track_caller]
    pub fn approve(&mut self) {
        let state = self.state();
        let (_, command) =
            state.split_once("kubectl annotate ").unwrap_or_else(|| panic!("{state}"));
        let words: Vec<&str> = command.split(' ').collect();
        assert_eq!(words[0], "compositionrevision.apiextensions.crossplane.io");
        let tokens = words[2].strip_prefix(&format!("{}=", names::APPROVE)).unwrap();
        self.annotate("CompositionRevision", words[1], names::APPROVE, tokens);
    }
}

#[track_caller]
pub fn patches(outcome: &Outcome) -> Vec<Json> {
    assert_eq!(outcome.fatal(), None);
    outcome.desired().resources.keys().map(|key| outcome.body(key)).collect()
}

fn identity(object: &Json) -> (String, String) {
    let text = |value: &Json| value.as_str().unwrap().to_owned();
    (text(&object["kind"]), text(&object["metadata"]["name"]))
}

fn machinery(xr: &Json) -> &Json {
    xr["spec"].get("crossplane").unwrap_or(&xr["spec"])
}

fn merge(object: &mut Json, patch: &Json) {
    let Json::Object(fields) = patch else { return object.clone_from(patch) };
    for (field, value) in fields {
        match (value, object.as_object_mut()) {
            (Json::Null, map) => drop(map.map(|map| map.remove(field))),
            _ => merge(&mut object[field], value),
        }
    }
}
