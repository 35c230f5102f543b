//! Turns `plan`'s files into a cluster and a pipeline.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json};

use super::Args;
use crate::{
    cli::{
        Failure,
        manifests::{self, Manifest},
        steps::{self, Positions},
        yaml::{self, Node, Position},
    },
    expr::UNKNOWN,
    fault::quote,
    input::{Form, Input},
    kube::{
        names,
        recognize::{is_generated_usage, native_rollout_kind},
    },
    simulate::Cluster,
    wire::{Document, Text, WriteError},
};

pub struct Scenario {
    pub cluster: Cluster,
    pub steps: Vec<PlannedStep>,
    /// What other functions compose, sorted by key.
    pub desired: Vec<(Text, Document)>,
}

pub struct PlannedStep {
    pub name: String,
    pub function: String,
    /// `None` for another function's step.
    pub input: Option<Input>,
    pub may_compose: bool,
}

pub(in crate::cli) fn scenario(args: &Args) -> Result<Scenario, Failure> {
    let folder = args.composition.is_none().then_some(&args.xr);
    if folder.is_some_and(|folder| !folder.is_dir()) {
        let message = format!(
            "{} is not a folder; give a folder, or an XR's file and a Composition's",
            args.xr.display()
        );
        return Err(Failure::Usage(message));
    }
    let in_folder = |name: &str| folder.map(|folder| folder.join(name));
    let or_in_folder = |given: Option<&PathBuf>, name| {
        given.cloned().or_else(|| in_folder(name).filter(|path| path.exists()))
    };

    let compositions = Manifest::read(
        &in_folder("composition.yaml").or(args.composition.clone()).unwrap_or_default(),
    )?;
    let xrs = Manifest::read(&in_folder("xr.yaml").unwrap_or(args.xr.clone()))?;
    let (composition, xr) = pair(&compositions, &xrs)?;
    let steps = compile_steps(&compositions, composition)?;
    let mut xr = xr.to_json();
    if let Some(xrd) = or_in_folder(args.xrd.as_ref(), "xrd.yaml") {
        apply_xrd(&mut xr, &Manifest::read(&xrd)?)?;
    }

    let mut cluster = Cluster::new(
        as_stored(&xr).map_err(|error| Failure::Failed(format!("in the XR, {error}")))?,
    );
    cluster.context = context(&args.context_values)?;
    let required = or_in_folder(args.required_resources.first(), "required-resources.yaml");
    for path in required.iter().chain(args.required_resources.iter().skip(1)) {
        for manifest in read_all(path)? {
            cluster
                .others
                .extend(manifest.objects()?.iter().map(|object| Document::from(&object.to_json())));
        }
    }
    for (key, object) in composed_resources(args.observed_resources.as_deref(), &cluster.xr)? {
        cluster
            .adopt(key.clone(), object)
            .map_err(|error| Failure::Failed(format!("the observed {key}: {error}")))?;
    }
    let mut desired = composed_resources(
        or_in_folder(args.desired.as_ref(), "desired.yaml").as_deref(),
        &cluster.xr,
    )?;
    // What render prints includes what our own steps composed.
    let inputs = || steps.iter().filter_map(|step| step.input.as_ref());
    desired.retain(|(key, body)| !inputs().any(|input| composes(input, key, body)));
    Ok(Scenario { cluster, steps, desired })
}

/// The XR with what the API server and Crossplane add before any step runs.
fn as_stored(xr: &Json) -> Result<Document, WriteError> {
    let mut xr = Document::from(xr);
    let added: [(&[&str], Text); 2] = [
        (&["metadata", "uid"], UNKNOWN.into()),
        (&["metadata", "labels", "crossplane.io/composite"], xr.meta("name")),
    ];
    for (path, value) in added {
        if xr.at(path).is_none() {
            xr.set(path, value)?;
        }
    }
    Ok(xr)
}

fn read_all(path: &Path) -> Result<Vec<Manifest>, Failure> {
    manifests::files(path, false)?.iter().map(|file| Manifest::read(file)).collect()
}

/// The one Composition and XR that belong together. Other documents are passed over.
fn pair<'m>(
    compositions: &'m Manifest,
    xrs: &'m Manifest,
) -> Result<(&'m Node, &'m Node), Failure> {
    let candidates: Vec<&Node> =
        compositions.objects()?.iter().filter(|object| steps::is_composition(object)).collect();
    let Some(first) = candidates.first() else {
        return Err(Failure::Failed(format!(
            "{} holds no Composition; the XR's file comes first, then the Composition's",
            compositions.name
        )));
    };
    let type_ref = |composition: &'m Node| composition.get("spec")?.get("compositeTypeRef");
    let mut pairs = Vec::new();
    for xr in xrs.objects()? {
        let fits = |wanted: &Node| {
            wanted.text("kind") == xr.text("kind") && steps::group(wanted) == steps::group(xr)
        };
        pairs.extend(
            candidates
                .iter()
                .filter(|c| type_ref(c).is_some_and(fits))
                .map(|composition| (*composition, xr)),
        );
    }
    match pairs[..] {
        [only] => Ok(only),
        [] => {
            let wanted = type_ref(first).map_or("none".to_owned(), |r| {
                format!("{} of {}", r.text("kind"), r.text("apiVersion"))
            });
            Err(Failure::Failed(format!(
                "{} holds no XR of the Composition's compositeTypeRef ({wanted})",
                xrs.name
            )))
        }
        [(_, xr), (_, other), ..] if !std::ptr::eq(xr, other) => {
            Err(xrs.failure(other.position, "this is a second XR; keep one in the file"))
        }
        [_, (other, _), ..] => Err(compositions.failure(
            other.position,
            "this is a second Composition for the XR; keep one in the file",
        )),
    }
}

fn compile_steps(manifest: &Manifest, composition: &Node) -> Result<Vec<PlannedStep>, Failure> {
    let (mut planned, mut failures) = (Vec::new(), Vec::new());
    for step in steps::pipeline(composition) {
        let mut compile = |node| {
            let (input, faults) = steps::compile(node);
            let positions = Positions::new(node);
            failures.extend(faults.iter().map(|fault| {
                manifest.failure(positions.of(fault), &fault.to_string()).to_string()
            }));
            input
        };
        let input = step.is_ours().then(|| step.input.map(&mut compile).unwrap_or_default());
        planned.push(PlannedStep {
            name: step.name.to_owned(),
            function: step.function.to_owned(),
            input,
            may_compose: step.may_compose(),
        });
    }
    if planned.is_empty() {
        return Err(
            manifest.failure(composition.position, "the Composition has no steps in spec.pipeline")
        );
    }
    if failures.is_empty() { Ok(planned) } else { Err(Failure::Failed(failures.join("\nerror: "))) }
}

/// The resources in a file or folder, by key. The XR and render's own documents are passed over.
fn composed_resources(
    path: Option<&Path>,
    xr: &Document,
) -> Result<Vec<(Text, Document)>, Failure> {
    let mut found = std::collections::BTreeMap::new();
    for manifest in path.map(read_all).transpose()?.unwrap_or_default() {
        for node in manifest.objects()? {
            let object = Document::from(&node.to_json());
            let is_xr =
                object.group_kind() == xr.group_kind() && object.meta("name") == xr.meta("name");
            if is_xr || steps::group(node) == "render.crossplane.io" {
                continue;
            }
            let Some(key) = object.annotation(names::RESOURCE_KEY).filter(|key| !key.is_empty())
            else {
                return Err(manifest.failure(
                    node.position,
                    &format!(
                        "this resource has no key; add the annotation {}",
                        names::RESOURCE_KEY
                    ),
                ));
            };
            if found.insert(key.clone(), object).is_some() {
                return Err(manifest.failure(
                    node.position,
                    &format!("a second resource has the key {}; keep one", quote(&key)),
                ));
            }
        }
    }
    Ok(found.into_iter().collect())
}

fn composes(input: &Input, key: &str, body: &Document) -> bool {
    let group = body.label(names::GROUP);
    let entry_name = native_rollout_kind(key, body).unwrap_or(key);
    input.resources.iter().any(|entry| entry.name == key)
        || input
            .groups
            .iter()
            .any(|g| matches!(g.form, Form::Replicated(_)) && Some(&g.name) == group.as_ref())
        || input.rollout_kinds.iter().any(|entry| entry.name == entry_name)
        || input.usages.is_some() && is_generated_usage(body)
}

fn context(values: &[String]) -> Result<Option<Document>, Failure> {
    let mut context = Map::new();
    for pair in values {
        let wrong = |why: &str| Failure::Usage(format!("--context-values {}: {why}", quote(pair)));
        let (key, text) = pair.split_once('=').ok_or_else(|| wrong("write KEY=VALUE"))?;
        context.insert(
            key.to_owned(),
            yaml::parse_value(text).map_err(|error| wrong(&error.message))?,
        );
    }
    Ok((!context.is_empty()).then(|| Document::from(&Json::Object(context))))
}

fn apply_xrd(xr: &mut Json, xrds: &Manifest) -> Result<(), Failure> {
    let version = xr["apiVersion"]
        .as_str()
        .and_then(|text| text.rsplit('/').next())
        .unwrap_or_default()
        .to_owned();
    let xrd = xrds
        .objects()?
        .iter()
        .map(Node::to_json)
        .find(|xrd| xrd["spec"]["names"]["kind"] == xr["kind"]);
    let versions = xrd.as_ref().and_then(|xrd| xrd["spec"]["versions"].as_array());
    let Some(entry) = versions.into_iter().flatten().find(|entry| entry["name"] == version) else {
        return Err(xrds.failure(
            Position::START,
            &format!("no XRD here defines version {version} of the XR's kind"),
        ));
    };
    apply_defaults(xr, &entry["schema"]["openAPIV3Schema"]);
    Ok(())
}

fn apply_defaults(value: &mut Json, schema: &Json) {
    match value {
        Json::Array(items) => {
            for item in items {
                apply_defaults(item, &schema["items"]);
            }
        }
        Json::Object(map) => {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) =
                    property.get("default").filter(|_| map.get(name).is_none_or(Json::is_null))
                {
                    map.insert(name.clone(), default.clone());
                }
            }
            for (name, child) in map {
                apply_defaults(
                    child,
                    schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]),
                );
            }
        }
        _ => {}
    }
}
