//! A Composition's steps, each with what it needs to be run.

use std::collections::BTreeMap;

use rollout_base::fault::quote;
use rollout_core::input::Input;
use rollout_wire::{
    Document, SecretData,
    proto::{
        MatchLabels, Requirements, ResourceSelector, SchemaSelector, resource_selector::Match,
    },
};
use serde_json::Value as Json;

use crate::{
    Failure,
    conform::{self, Types},
    crds::Crds,
    files::{
        manifests::Manifest,
        steps,
        steps::{PipelineStep, Positions},
        yaml::Node,
    },
    functions::{Declared, Runtime},
    secrets,
};

pub struct PlannedStep {
    pub name: String,
    pub function: String,
    pub runner: Runner,
    /// The input as it is written.
    pub written: Option<Json>,
    /// What the Composition requires on the step's behalf.
    pub declared: Requirements,
    pub may_compose: bool,
}

pub enum Runner {
    /// It runs in this process.
    Ours(Box<Input>),
    Other {
        runtime: Runtime,
        credentials: BTreeMap<String, SecretData>,
    },
    Skipped,
}

impl PlannedStep {
    pub fn ours(&self) -> Option<&Input> {
        if let Runner::Ours(input) = &self.runner { Some(input) } else { None }
    }

    pub fn is_skipped(&self) -> bool {
        matches!(self.runner, Runner::Skipped)
    }
}

pub fn read(
    (manifest, composition): (&Manifest, &Node),
    functions: &Declared,
    credentials: &[Document],
    crds: &Crds,
) -> Result<Vec<PlannedStep>, Failure> {
    let (mut planned, mut failures) = (Vec::new(), Vec::new());
    let pipeline = steps::pipeline(composition);
    let types = Types::of_inputs(pipeline.iter().filter_map(|step| step.input));
    for step in pipeline {
        let mut compile = |node| {
            let (input, mut faults) = steps::compile(node);
            faults.extend(conform::input(&node.to_json(), &input, &types, crds));
            let positions = Positions::new(node);
            failures.extend(faults.iter().map(|fault| {
                manifest.failure(positions.of(fault), &fault.to_string()).to_string()
            }));
            input
        };
        let runner = match functions.runtimes.get(step.function) {
            _ if step.is_ours() => {
                Runner::Ours(Box::new(step.input.map(&mut compile).unwrap_or_default()))
            }
            Some(runtime) => Runner::Other {
                runtime: runtime.clone(),
                credentials: credentials_of(manifest, &step, credentials)?,
            },
            None => Runner::Skipped,
        };
        planned.push(PlannedStep {
            name: step.name.to_owned(),
            function: step.function.to_owned(),
            runner,
            written: step.input.map(Node::to_json),
            declared: step.node.get("requirements").map(requirements).unwrap_or_default(),
            may_compose: step.may_compose(),
        });
    }
    if planned.is_empty() {
        let has_resources = composition.get("spec").is_some_and(|it| it.get("resources").is_some());
        let advice =
            "; `crossplane beta convert pipeline-composition` turns spec.resources into one";
        let advice = if has_resources { advice } else { "" };
        let message = format!("the Composition has no steps in spec.pipeline{advice}");
        return Err(manifest.failure(composition.position, &message));
    }
    if failures.is_empty() { Ok(planned) } else { Err(Failure::Failed(failures.join("\nerror: "))) }
}

fn list<'n>(of: &'n Node, field: &str) -> &'n [Node] {
    of.get(field).map_or(&[], Node::items)
}

fn credentials_of(
    manifest: &Manifest,
    step: &PipelineStep,
    given: &[Document],
) -> Result<BTreeMap<String, SecretData>, Failure> {
    let mut found = BTreeMap::new();
    for entry in list(step.node, "credentials").iter().filter(|it| it.text("source") == "Secret") {
        let Some(reference) = entry.get("secretRef") else { continue };
        let (namespace, name) = (reference.text("namespace"), reference.text("name"));
        let is_named =
            |it: &&Document| it.meta("namespace") == namespace && it.meta("name") == name;
        let Some(secret) = given.iter().find(is_named) else {
            let message = format!(
                "step {} needs the Secret {namespace}/{name}; pass it with --function-credentials",
                quote(step.name)
            );
            return Err(manifest.failure(reference.position, &message));
        };
        found.insert(entry.text("name").to_owned(), secrets::data(secret));
    }
    Ok(found)
}

fn requirements(declared: &Node) -> Requirements {
    let text = |node: &Node, field| node.text(field).to_owned();
    let resource = |entry: &Node| {
        let labels =
            entry.get("matchLabels").and_then(|it| serde_json::from_value(it.to_json()).ok());
        let selector = ResourceSelector {
            api_version: text(entry, "apiVersion"),
            kind: text(entry, "kind"),
            namespace: Some(text(entry, "namespace")).filter(|it| !it.is_empty()),
            r#match: match entry.text("name") {
                "" => labels.map(|labels| Match::MatchLabels(MatchLabels { labels })),
                name => Some(Match::MatchName(name.to_owned())),
            },
        };
        (text(entry, "requirementName"), selector)
    };
    let schema = |entry: &Node| {
        let of =
            SchemaSelector { api_version: text(entry, "apiVersion"), kind: text(entry, "kind") };
        (text(entry, "requirementName"), of)
    };
    Requirements {
        resources: list(declared, "requiredResources").iter().map(resource).collect(),
        schemas: list(declared, "requiredSchemas").iter().map(schema).collect(),
        ..Requirements::default()
    }
}
