//! Stands in for what providers report beyond readiness: status fields, external names and
//! connection details. Our own expressions go on without a status field, but other functions can't.

mod patches;
mod placeholders;
mod reads;

use std::collections::{BTreeMap, BTreeSet};

use rollout_core::kube::{health, names};
use rollout_simulate::Cluster;
use rollout_wire::{Document, Resource, SecretData, Segment, State, Text};
use serde_json::{Value as Json, json};

use self::reads::Reads;
use crate::{
    Failure,
    crds::Crds,
    files::schemas,
    load::{PlannedStep, Runner},
    secrets,
};

pub struct StandIns<'a> {
    reads: Reads,
    crds: &'a Crds,
    /// The UIDs of the objects that come from a cluster, whose status is all there is.
    real: BTreeSet<Text>,
    /// A function has left the pipeline. Our steps then observe what that did, so that the same reads
    /// give the same values.
    pub is_port: bool,
}

impl<'a> StandIns<'a> {
    /// `former` are the steps from before the change.
    pub fn new(
        steps: &[PlannedStep],
        former: &[PlannedStep],
        cluster: &Cluster,
        crds: &'a Crds,
    ) -> Result<Self, Failure> {
        let is_real = |object: &&Document| {
            object.get("status").is_some() && !object.meta("resourceVersion").is_empty()
        };
        let objects = cluster.keys().filter_map(|key| cluster.get(key));
        let real = objects.filter(is_real).map(|object| object.meta("uid")).collect();
        let has_left = |old: &&PlannedStep| {
            matches!(old.runner, Runner::Other { .. })
                && old.may_compose
                && steps.iter().all(|step| step.function != old.function)
        };
        let left: Vec<&PlannedStep> = former.iter().filter(has_left).collect();
        let is_port = !left.is_empty();
        let reads = Reads::of(steps.iter().chain(left)).map_err(Failure::failed)?;
        Ok(Self { reads, crds, real, is_port })
    }

    /// What every step observes: with connection details, and the `data` of Secrets.
    pub fn observe(&self, cluster: &Cluster) -> Result<State, Failure> {
        let mut state = cluster.observe();
        let composed = state.resources.iter().map(|(_, resource)| resource.body());
        let secrets: BTreeMap<(Text, Text), Document> = (cluster.others.iter().chain(composed))
            .filter(|object| object.str(&["kind"]) == "Secret")
            .map(|secret| ((secret.meta("namespace"), secret.meta("name")), secret.clone()))
            .collect();
        let given = |object: &Document| {
            connection_secret(object).map(|name| secrets.get(&name).map(secrets::data))
        };
        if let Some((details, xr)) = given(&cluster.xr).flatten().zip(state.composite.as_mut()) {
            connect(xr, details)?;
        }
        for (_, resource) in &mut state.resources {
            if resource.body().get("stringData").is_some() {
                let stored = secrets::stored(resource.body().clone()).unwrap_or_default();
                if let Some(data) = stored.get("data") {
                    resource.body_mut().set(&["data"], data).map_err(Failure::failed)?;
                }
            }
            if let Some(details) = given(resource.body()) {
                let details = details.unwrap_or_else(|| self.connection_details(resource.body()));
                connect(resource, details)?;
            }
        }
        Ok(state)
    }

    /// The live resources whose connection details are read, but were not given.
    pub fn lacking_details<'c>(&self, cluster: &'c Cluster) -> Vec<&'c Text> {
        let lacks = |key: &&Text| {
            let live = cluster.get(key).filter(|live| self.real.contains(&live.meta("uid")));
            live.and_then(connection_secret).is_some_and(|name| {
                !cluster.others.iter().any(|it| (it.meta("namespace"), it.meta("name")) == name)
            })
        };
        cluster.keys().filter(|_| !self.reads.details.is_empty()).filter(lacks).collect()
    }

    pub fn has_guessed(&self, observed: &State) -> bool {
        let is_read = !self.reads.status.is_empty() || !self.reads.by_key.is_empty();
        is_read
            && observed.resources.iter().any(|(_, it)| !self.real.contains(&it.body().meta("uid")))
    }

    fn connection_details(&self, object: &Document) -> SecretData {
        let name = object.meta("name");
        let detail = |key: &String| (key.clone(), placeholders::connection_detail(&name, key));
        self.reads.details.iter().map(detail).collect()
    }

    /// What other functions observe: also with the status fields that they seem to read.
    pub fn with_statuses(&self, observed: &State) -> Result<State, Failure> {
        let mut state = observed.clone();
        for (key, resource) in &mut state.resources {
            let body = resource.body_mut();
            if !self.real.contains(&body.meta("uid")) && body.condition_is_true("Ready") {
                self.report(key, body)?;
            }
        }
        Ok(state)
    }

    fn report(&self, key: &str, object: &mut Document) -> Result<(), Failure> {
        let (api_version, kind) = object.type_meta();
        let schema = self.crds.schema(&api_version, &kind)?;
        let name = format!("{kind} {}", object.meta("name"));
        let wanted = object.map(&["spec", "forProvider"]);
        let at_provider = Segment::Field("atProvider".into());
        let id = vec![at_provider.clone(), Segment::Field("id".into())];

        // A managed resource reports under `atProvider`, and an XR beside it.
        let is_xr = wanted.is_none() && health::judge(object).is_none();
        let fits = |path: &&Vec<Segment>| {
            if path.first() == Some(&at_provider) { wanted.is_some() } else { is_xr }
        };
        let guessed = self.reads.status.iter().chain([&id]).filter(fits).map(|path| (path, &None));
        let expected = self.reads.by_key.get(key);
        let fields = expected.iter().flat_map(|it| &it.fields).map(|(path, value)| (path, value));

        let mut status =
            object.map(&["status"]).unwrap_or_default().to_json().map_err(Failure::failed)?;
        let mirror = wanted.as_ref().map(Document::to_json).transpose().map_err(Failure::failed)?;
        let mirror = json!({"atProvider": mirror});
        for (path, value) in fields.chain(guessed) {
            let declared =
                path.iter().fold(schemas::field(&schema, "status"), |schema, segment| {
                    if let Segment::Field(name) = segment {
                        schemas::field(schema, name)
                    } else {
                        &schema["items"]
                    }
                });
            placeholders::fill(&mut status, path, || {
                let known = value.as_ref().or_else(|| at(&mirror, path)).cloned();
                known.unwrap_or_else(|| placeholders::value(&name, path, declared))
            });
        }
        if let Some(conditions) = status["conditions"].as_array_mut() {
            for condition in expected.iter().flat_map(|it| &it.conditions) {
                let is_new = conditions.iter().all(|known| known["type"] != condition["type"]);
                conditions.extend(is_new.then(|| condition.clone()));
            }
        }
        object.set(&["status"], &status).map_err(Failure::failed)?;
        if wanted.is_some() && object.annotation(names::EXTERNAL_NAME).is_none() {
            let external_name = placeholders::text(&name, names::EXTERNAL_NAME);
            let path = ["metadata", "annotations", names::EXTERNAL_NAME];
            object.set(&path, external_name).map_err(Failure::failed)?;
        }
        object.seal();
        Ok(())
    }
}

fn connect(resource: &mut Resource, details: SecretData) -> Result<(), Failure> {
    let details: Vec<_> =
        details.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    resource.set_connection_details(&details).map_err(Failure::failed)
}

fn at<'j>(json: &'j Json, path: &[Segment]) -> Option<&'j Json> {
    path.iter().try_fold(json, |json, segment| match segment {
        Segment::Field(name) => json.get(&**name),
        Segment::Index(index) => json.get(index),
        Segment::Wildcard => json.get(0),
    })
}

/// The namespace and the name of the Secret that an object writes its connection details to.
fn connection_secret(object: &Document) -> Option<(Text, Text)> {
    let reference = object.map(&["spec", "writeConnectionSecretToRef"])?;
    let own = Some(object.meta("namespace")).filter(|namespace| !namespace.is_empty());
    Some((own.or(reference.text(&["namespace"])).unwrap_or_default(), reference.text(&["name"])?))
}
