//! What is wanted, worked out from the docs and without the function.

use std::collections::{BTreeMap, BTreeSet};

use rollout_core::kube::names;
use serde_json::{Value as Json, json};

use super::{
    composition::{Component, Composition, Kind, StepNumber, Template},
    spelling::Spelling,
    status::{is_ready, is_terminating},
};
use crate::harness::SECRET;

/// The key and name of the template that a predecessor composes.
pub const TEMPLATE_KEY: &str = "template";
/// Another function's resource, which no step of ours names.
pub const BYSTANDER: &str = "bystander";

/// Every provider fails at this version.
pub const BAD_VERSION: u8 = 4;

/// An imported resource has another external name at this version.
pub const MOVED_VERSION: u8 = 3;

/// Admission gives it to a new object that has no `class`.
pub const DEFAULT_CLASS: &str = "default";

/// Objects by key.
pub type Objects = BTreeMap<String, Json>;

/// What people have asked for so far.
#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "independent settings")]
pub struct Oracle<'a> {
    pub composition: &'a Composition,
    /// By component.
    pub counts: Vec<usize>,
    pub versions: Vec<u8>,
    pub is_replaced: Vec<bool>,
    pub spellings: Vec<Spelling>,
    /// Whether `preventRemoval` has the component's present keys.
    pub is_protected: Vec<bool>,
    /// The step whose `allowRemoval` has all of its keys.
    pub allowed_in: Vec<Option<StepNumber>>,
    /// The `conditionPrefix` of each step of ours.
    pub prefixes: [&'static str; 2],
    pub team: u8,
    pub unit_kind: u8,
    /// By their positions in the Composition.
    pub deleted_rules: BTreeSet<usize>,
    pub is_suspended: bool,
    /// It is outside the windows, or `suspendWhen` is true.
    pub is_shut: bool,
    /// The tokens in the XR's annotation.
    pub approvals: BTreeSet<String>,
    /// The tokens that someone has copied from the XR, to give them later.
    pub copied: Vec<String>,
    pub has_usages: bool,
    /// Nobody wants this, but it is part of the story so far.
    pub is_usage_controller_down: bool,
    /// The keys whose objects have lost their `managedFields`.
    pub unowned: BTreeSet<String>,
    /// Whether Crossplane answers look-ups by label.
    pub has_answers: bool,
    /// The content of the template in the cluster, if it is there.
    pub fetched: Option<u8>,
    /// The same for the object that look-ups read.
    pub site: Option<u8>,
}

impl<'a> Oracle<'a> {
    pub fn new(composition: &'a Composition) -> Self {
        let components = || composition.components.iter();
        let counts: Vec<usize> = components().map(|it| it.count).collect();
        Self {
            composition,
            has_usages: composition.has_usages,
            is_usage_controller_down: false,
            versions: vec![1; counts.len()],
            is_replaced: vec![false; counts.len()],
            spellings: vec![Spelling::Plain; counts.len()],
            is_protected: components().map(|it| it.is_protected).collect(),
            allowed_in: components().map(|it| it.is_allowed.then(|| it.our_step())).collect(),
            prefixes: ["", if composition.has_prefix { "Later" } else { "" }],
            copied: Vec::new(),
            deleted_rules: BTreeSet::new(),
            is_suspended: false,
            is_shut: false,
            approvals: BTreeSet::new(),
            unowned: BTreeSet::new(),
            has_answers: true,
            counts,
            team: 1,
            unit_kind: 1,
            fetched: Some(1),
            site: Some(1),
        }
    }

    pub fn xr_spec(&self) -> Json {
        let mut spec = json!({"team": format!("Team{}", self.team)});
        spec["isShut"] = self.is_shut.into();
        spec["unitKind"] = format!("store{}", self.unit_kind).into();
        for (at, component) in self.composition.components.iter().enumerate() {
            spec[&component.name] = self.settings(at);
            spec[&component.name]["count"] = self.counts[at].into();
            // Their order must not matter.
            spec[&component.name]["items"] =
                self.keys_of(at).into_iter().rev().map(|key| json!({"id": key.get(2..)})).collect();
            spec[&component.name]["tens"] = if self.is_replaced[at] { "1" } else { "" }.into();
        }
        spec
    }

    pub fn xr_annotations(&self) -> Json {
        let tokens: Vec<&str> = self.approvals.iter().map(String::as_str).collect();
        json!({names::APPROVE: tokens.join(","), names::SUSPEND: self.is_suspended.to_string()})
    }

    /// Those that the Composition has now.
    pub fn rules(&self) -> impl Iterator<Item = &'a Vec<usize>> {
        let rules = self.composition.rules.iter().enumerate();
        rules.filter(|(at, _)| !self.deleted_rules.contains(at)).map(|(_, rule)| rule)
    }

    /// Version 2 has a field that the others lack. Later ones set a field that has a default.
    pub fn settings(&self, at: usize) -> Json {
        let mut settings = json!({"version": format!("v{}", self.versions[at])});
        if self.versions[at] == 2 {
            settings["feature"] = "on".into();
        } else if self.versions[at] > 2 {
            settings["class"] = "chosen".into();
        }
        if self.composition.components[at].is_imported {
            let has_moved = self.versions[at] == MOVED_VERSION;
            settings["store"] = if has_moved { "second" } else { "first" }.into();
        }
        settings
    }

    pub fn prefix(&self, step: StepNumber) -> &'static str {
        self.prefixes[step - 1]
    }

    /// The key of a single resource, whether or not it is wanted.
    pub fn key_of(&self, at: usize) -> String {
        self.composition.components[at].keys(1, self.is_replaced[at]).remove(0)
    }

    /// Whether a selector of `preventRemoval` matches the key now.
    pub fn prevents_removal(&self, key: &str) -> bool {
        self.component(key).is_some_and(|(at, component)| {
            let keys = component.keys(usize::MAX, self.is_replaced[at]);
            self.is_protected[at] && keys.iter().any(|it| it == key)
        })
    }

    /// Whether `replace` must delete the object for its wanted version.
    pub fn replaces(&self, key: &str, live: &Json) -> bool {
        self.component(key).filter(|(_, it)| it.is_replaceable && self.wants(key)).is_some_and(
            |(at, it)| {
                let settings = settings_path(it.kind).iter().fold(live, |json, field| &json[field]);
                settings["version"] != self.settings(at)["version"]
            },
        )
    }

    /// Whether it is leaving, and its external resource is to stay.
    pub fn orphans(&self, key: &str) -> bool {
        !self.wants(key) && self.component(key).is_some_and(|(_, it)| it.is_orphaned)
    }

    /// Whether the function can tell which of the component's keys are wanted.
    pub fn is_decided(&self, component: &Component, seen: &Objects) -> bool {
        !component.count_reads
            || !component.reads_live_state()
            || !self.peer(component, seen).is_null()
    }

    pub fn keys_of(&self, at: usize) -> Vec<String> {
        self.composition.components[at].keys(self.counts[at], self.is_replaced[at])
    }

    /// Without Usages and Requests.
    pub fn keys(&self) -> Vec<String> {
        let template = self.composition.composes_template().then(|| TEMPLATE_KEY.to_owned());
        let components = (0..self.counts.len()).flat_map(|at| self.keys_of(at));
        components.chain(template).chain([BYSTANDER.to_owned()]).collect()
    }

    pub fn wants(&self, key: &str) -> bool {
        match self.component(key) {
            Some((at, _)) => self.keys_of(at).iter().any(|wanted| wanted == key),
            None => key == BYSTANDER || key == TEMPLATE_KEY && self.composition.composes_template(),
        }
    }

    /// Whether or not the key is wanted now.
    pub fn component(&self, key: &str) -> Option<(usize, &'a Component)> {
        let mut components = self.composition.components.iter().enumerate();
        components.find(|(_, it)| it.owns(key))
    }

    /// The body that the pipeline should give the key, without our marks. Null stands for a value
    /// that can't be known yet. `None` for a Usage or a Request.
    pub fn body(&self, key: &str, seen: &Objects) -> Option<Json> {
        let Some((at, component)) = self.component(key) else {
            return match key {
                TEMPLATE_KEY => Some(template_object(TEMPLATE_KEY, "composed")),
                BYSTANDER => Some(bystander()),
                _ => None,
            };
        };
        let mut settings = self.settings(at);
        if component.reads_live_state() {
            settings["peer"] = self.peer(component, seen);
        }
        let mut body = body(component.kind, key, &settings);
        if let Some((source, _)) = component.template {
            let pinned = seen.get(key).map(|live| live["spec"]["forProvider"]["tier"].clone());
            let fetched = json!(self.fetched.map(|content| format!("fetched{content}")));
            body["spec"]["forProvider"]["args"] = json!(["base", "own"]);
            body["spec"]["forProvider"]["tier"] = match source {
                Template::Inline => "inline".into(),
                Template::Composed => "composed".into(),
                Template::Pinned => pinned.unwrap_or(fetched),
                Template::Followed => fetched,
            };
        }
        if component.kind.has_labels() && self.composition.labels_step >= Some(component.step) {
            let (field, labels) = match component.kind {
                Kind::Bucket => ("labels", json!({"team": format!("team{}", self.team)})),
                _ => ("tags", json!({"Team": format!("Team{}", self.team)})),
            };
            body["spec"]["forProvider"][field] = labels;
        }
        Some(body)
    }

    /// What the component reads of live state. Null if that is not there.
    pub fn peer(&self, component: &Component, seen: &Objects) -> Json {
        let Some(at) = component.reads else {
            return json!(self.site.map(|it| format!("site{it}")));
        };
        let read = &self.composition.components[at];
        if read.is_group {
            let keys = self.keys_of(at);
            let is_listed = |key| seen.get(key).is_some_and(|it| !is_terminating(it));
            return json!(
                (self.is_decided(read, seen) && keys.iter().all(is_listed))
                    .then(|| format!("of {}", keys.join(" ")))
            );
        }
        let live = seen.get(&self.key_of(at)).unwrap_or(&Json::Null);
        let field = if self.settings(at).get("feature").is_some() { "feature" } else { "id" };
        match read.kind {
            Kind::ConfigMap => live["data"]["version"].clone(),
            Kind::Deployment => json!(live["status"].get("readyReplicas").map(Json::to_string)),
            Kind::Bucket | Kind::Subnet | Kind::Account | Kind::Release | Kind::Object => {
                live["status"]["atProvider"][field].clone()
            }
        }
    }

    /// A wanted key that a rule puts before this one, and that is not ready.
    pub fn blocker(&self, key: &str, seen: &Objects) -> Option<String> {
        let (at, component) = self.component(key)?;
        let rules = self.rules().filter(|rule| rule.contains(&at));
        let earlier = rules.flatten().filter(|&&other| other < at);
        let template = matches!(component.template, Some((Template::Composed, _)));
        (earlier.flat_map(|&other| self.keys_of(other)))
            .chain(template.then(|| TEMPLATE_KEY.to_owned()))
            .find(|before| !seen.get(before).is_some_and(is_ready))
    }
}

/// Where a kind keeps the settings that come from the XR.
pub fn settings_path(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Bucket | Kind::Subnet | Kind::Account | Kind::Release | Kind::Object => {
            &["spec", "forProvider"]
        }
        Kind::Deployment => &["spec", "template", "metadata", "annotations"],
        Kind::ConfigMap => &["data"],
    }
}

/// A resource as its author writes it. The settings are values or expressions.
pub fn body(kind: Kind, name: &str, settings: &Json) -> Json {
    let managed = json!({"spec": {"forProvider": {
        "args": ["own"], "disk": {}, "backend": [{"groupSelector": {"matchControllerRef": true}}],
    }}});
    let pod = json!({"spec": {"containers": [{"name": "app", "image": "app"}]}});
    let (api_version, mut body) = match kind {
        Kind::Bucket => ("storage.gcp.m.upbound.io/v1beta1", managed),
        Kind::Subnet => ("ec2.aws.m.upbound.io/v1beta1", managed),
        Kind::Account => ("storage.azure.m.upbound.io/v1beta1", managed),
        Kind::Release => ("helm.m.crossplane.io/v1beta1", managed),
        Kind::Object => ("kubernetes.m.crossplane.io/v1alpha1", managed),
        Kind::Deployment => ("apps/v1", json!({"spec": {"template": pod}})),
        Kind::ConfigMap => ("v1", json!({})),
    };
    body["apiVersion"] = api_version.into();
    body["kind"] = format!("{kind:?}").into();
    body["metadata"] = json!({"name": name});
    if let Some(store) = settings.get("store") {
        body["metadata"]["annotations"][names::EXTERNAL_NAME] = store.clone();
    }
    let place = settings_path(kind).iter().fold(&mut body, |json, field| &mut json[field]);
    place["password"] = SECRET.into();
    for (field, value) in settings.as_object().unwrap() {
        place[field] = value.clone();
    }
    body
}

pub fn bystander() -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": BYSTANDER}, "data": {"a": "b"}})
}

pub fn template(tier: &str) -> Json {
    json!({"spec": {"forProvider": {"args": ["base"], "tier": tier}}})
}

pub fn template_object(name: &str, tier: &str) -> Json {
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig",
        "metadata": {"name": name}, "data": template(tier),
    })
}

pub fn without_our_marks(object: &Json) -> Json {
    let mut object = object.clone();
    if let Some(metadata) = object["metadata"].as_object_mut() {
        for field in ["annotations", "labels"] {
            let Some(Json::Object(marks)) = metadata.get_mut(field) else { continue };
            marks.retain(|name, _| !name.starts_with(names::PREFIX));
            if marks.is_empty() {
                metadata.remove(field);
            }
        }
    }
    object
}

/// Whether a live value has all that is wanted. Others may add fields and containers.
pub fn covers(live: &Json, wanted: &Json) -> bool {
    match (live, wanted) {
        (_, Json::Null) => false,
        (Json::Object(live), Json::Object(wanted)) => {
            wanted.iter().all(|(field, it)| live.get(field).is_some_and(|live| covers(live, it)))
        }
        (Json::Array(live), Json::Array(wanted)) if wanted[0].get("name").is_some() => {
            wanted.iter().all(|item| live.contains(item))
        }
        _ => live == wanted,
    }
}

/// The JSON pointers of all fields, down to lists.
pub fn pointers(value: &Json) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let below = |(field, inner): (&String, &Json)| {
        let field = field.replace('/', "~1");
        let deeper = pointers(inner).into_iter().chain([String::new()]);
        deeper.map(move |rest| format!("/{field}{rest}"))
    };
    fields.flat_map(below).collect()
}
