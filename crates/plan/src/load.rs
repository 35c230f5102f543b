//! Turns `plan`'s files into a cluster and a pipeline.

mod live_xr;
mod paths;
mod resources;
mod steps;
mod xr;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use rollout_base::fault::{quote, some_of, suggest};
use rollout_simulate::Cluster;
use rollout_wire::{Document, Text, WriteError};
use serde_json::{Map, Value as Json};

use self::{paths::Paths, resources::ResourceFile};
pub use self::{
    steps::{PlannedStep, Runner},
    xr::inherit,
};
use crate::{
    Failure,
    files::{manifests, manifests::Manifest, yaml, yaml::Node},
    functions::Declared,
    secrets,
};

/// What to plan. The fields have the names of `plan`'s arguments, which docs/cli.md explains.
pub struct Options {
    pub xr: PathBuf,
    pub composition: Option<PathBuf>,
    pub from: Option<PathBuf>,
    pub observed_resources: Option<PathBuf>,
    pub required_resources: Vec<PathBuf>,
    pub context_values: Vec<String>,
    pub xrd: Option<PathBuf>,
    pub crds: Vec<PathBuf>,
    pub required_schemas: Option<PathBuf>,
    pub assume_failed: Vec<String>,
    pub functions: Option<PathBuf>,
    /// Each running function's name and address.
    pub function: Vec<(String, String)>,
    pub function_credentials: Option<PathBuf>,
    pub function_timeout: std::time::Duration,
    pub container_engine: Option<String>,
    pub desired: Option<PathBuf>,
    pub show_secrets: bool,
}

pub struct Scenario {
    pub cluster: Cluster,
    pub steps: Vec<PlannedStep>,
    /// What the steps that are not run compose, sorted by key.
    pub desired: Vec<(Text, Document)>,
    /// The keys that fail on their change.
    pub failing: BTreeSet<Text>,
    /// The XR and the Composition, which whoever reads the plan can read too.
    pub public_text: String,
    pub warnings: BTreeSet<String>,
    /// What the files leave open, in sentences.
    pub unknowns: BTreeSet<String>,
    /// The kinds that `--required-resources` has. `None` if an empty file says that it has all.
    pub given_kinds: Option<BTreeSet<Text>>,
    pub xrds: Vec<Json>,
    xr: xr::Versions,
}

/// The one before the change, if `--from` gives it, and the one after.
pub fn scenarios(options: &Options) -> Result<(Option<Scenario>, Scenario), Failure> {
    let paths = Paths::new(options)?;
    let credentials = objects(options.function_credentials.as_slice())?;
    let old = options.from.as_deref().map(|folder| {
        let old_paths = paths.before(folder)?;
        let shared = paths.shared_with(&old_paths);
        Ok((scenario(&old_paths, options, &credentials, None)?, shared))
    });
    let old: Result<_, Failure> = old.transpose();
    let before = old.iter().flatten().map(|(old, _)| &old.xr).next();
    let mut new = scenario(&paths, options, &credentials, before)?;
    new.failing = options.assume_failed.iter().map(|key| key.as_str().into()).collect();
    let (old, shared) = old?.unzip();
    new.warnings.extend(shared.iter().flatten().map(|path| {
        format!("--from has no counterpart of {}, so that is taken as unchanged", path.display())
    }));

    let steps = || old.iter().chain([&new]).flat_map(|scenario| &scenario.steps);
    for (name, _) in &options.function {
        let why = match steps().find(|step| step.function == *name) {
            Some(step) if step.ours().is_none() => continue,
            Some(_) => "its steps run inside plan, so leave this out".to_owned(),
            None => {
                let known: BTreeSet<&str> = steps().map(|step| &*step.function).collect();
                format!("no step calls this function; {}", suggest(name, known))
            }
        };
        return Err(Failure::Usage(format!("--function {}: {why}", quote(name))));
    }
    Ok((old, new))
}

fn scenario(
    paths: &Paths,
    options: &Options,
    credentials: &[Document],
    before: Option<&xr::Versions>,
) -> Result<Scenario, Failure> {
    let compositions = Manifest::read(&paths.composition)?;
    let xr_file = Manifest::read(&paths.xr)?;
    let definitions = paths.xrd.as_deref().map(Manifest::read).transpose()?;
    let xrds = definitions.as_ref().map(Manifest::objects).transpose()?.unwrap_or_default();
    let xrds: Vec<Json> = xrds.iter().map(Node::to_json).collect();
    let (composition, xr_node) = xr::pair(&compositions, &xr_file, &xrds)?;
    let functions = Declared::read(paths.functions.as_deref(), &options.function)?;
    let steps = steps::read(&compositions, composition, &functions, credentials)?;
    let mut warnings = ignored_annotations(&functions, &steps);

    let versions = xr::read((&xr_file, xr_node), definitions.as_ref(), &xrds, before)?;
    let mut xr = Document::from(&versions.stored);
    let observed = ResourceFile::read(options.observed_resources.as_deref(), &xr)?;
    let live = observed.xr.clone().unwrap_or_default();
    take_identity(&mut xr, &observed)
        .and_then(|()| live_xr::keep_others_fields(&mut xr, &live, &versions.written))
        .and_then(|()| xr::store(&mut xr, composition))
        .map_err(|error| xr_file.failure(xr_node.position, &format!("in the XR, {error}")))?;
    warnings.extend(file_warnings(options, &versions, &observed));
    let mut unknowns: BTreeSet<String> = xr::doubt(composition, xr_node).into_iter().collect();

    if options.observed_resources.is_some() {
        // The XR's own file may be what the cluster has.
        let referring = observed.xr.as_ref().unwrap_or(&xr);
        unknowns.extend(live_xr::missing_resources(referring, &observed.by_key));
    }

    let mut cluster = Cluster::new(xr);
    if !live.meta("resourceVersion").is_empty() {
        warnings.extend(live_xr::dropped_fields(&live, &cluster.xr, &versions.written));
        let name = composition.get("metadata").map_or("", |metadata| metadata.text("name"));
        unknowns.extend(live_xr::doubts(&live, &versions.written, name));
        if !steps.iter().any(PlannedStep::is_skipped) {
            cluster.status_fields = live_xr::pipelines_status(&live);
        }
    }
    cluster.context = context(&options.context_values)?;
    let required = paths.required.chunks(1).map(objects).collect::<Result<Vec<_>, _>>()?;
    let is_exhaustive = required.iter().any(Vec::is_empty);
    cluster.others = required.concat();
    let given_kinds = cluster.others.iter().map(|object| object.type_meta().1).collect();
    for (key, object) in observed.by_key {
        cluster
            .adopt(key.clone(), object)
            .map_err(|error| Failure::Failed(format!("the observed {key}: {error}")))?;
    }
    Ok(Scenario {
        desired: desired(paths.desired.as_deref(), &cluster.xr, &steps, &mut warnings)?,
        cluster,
        steps,
        failing: BTreeSet::new(),
        public_text: format!("{}{}", xr_node.to_json(), composition.to_json()),
        warnings,
        unknowns,
        given_kinds: (!is_exhaustive).then_some(given_kinds),
        xrds,
        xr: versions,
    })
}

/// Makes the XR the one that the observed resources belong to.
fn take_identity(xr: &mut Document, observed: &ResourceFile) -> Result<(), WriteError> {
    let mut live = observed.xr.clone().unwrap_or_default();
    if let Some((name, uid)) = observed.owner(xr) {
        xr.set(&["metadata", "name"], name)?;
        if !uid.is_empty() {
            live.set(&["metadata", "uid"], uid)?;
        }
    }
    inherit(xr, &live)
}

fn file_warnings(options: &Options, xr: &xr::Versions, observed: &ResourceFile) -> Vec<String> {
    let live = observed.xr.iter().filter_map(|live| xr::delay(&live.to_json().ok()?));
    let delays = xr::delay(&xr.stored).into_iter().chain(live);
    let mut warnings: Vec<String> = delays.map(String::from).collect();
    if !xr.pruned.is_empty() {
        let pruned = some_of(&xr.pruned, 6);
        warnings.push(format!("the XRD lacks {pruned}, so the API server drops that from the XR"));
    }
    if observed.lacking_managed_fields().next().is_some() {
        warnings.push(format!(
            "{} came without managedFields, so fields that a controller has set show as removed; \
             use kubectl get --show-managed-fields",
            some_of(observed.lacking_managed_fields(), 4)
        ));
    }
    if let Some(path) = options.observed_resources.as_ref().filter(|_| observed.by_key.is_empty()) {
        let path = path.display();
        warnings.push(format!("{path} holds no composed resource, so all is taken as new"));
    }
    warnings
}

/// The objects in some files and folders, as the API server would store them.
fn objects(paths: &[PathBuf]) -> Result<Vec<Document>, Failure> {
    let mut found = Vec::new();
    for path in paths {
        for manifest in manifests::read_all(path)? {
            for node in manifest.objects()? {
                let object = Document::from(&node.to_json());
                let stored = secrets::stored(object);
                found.push(stored.map_err(|why| manifest.failure(node.position, &why))?);
            }
        }
    }
    Ok(found)
}

fn ignored_annotations(functions: &Declared, steps: &[PlannedStep]) -> BTreeSet<String> {
    let called = steps.iter().filter(|step| step.ours().is_none());
    let ignored = called.filter_map(|step| functions.ignored.get_key_value(&step.function));
    let warning = |(function, annotations): (&String, &Vec<String>)| {
        format!(
            "{function} is published on loopback and removed afterwards, in spite of {}",
            annotations.join(", ")
        )
    };
    ignored.filter(|(_, annotations)| !annotations.is_empty()).map(warning).collect()
}

fn desired(
    path: Option<&Path>,
    xr: &Document,
    steps: &[PlannedStep],
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<(Text, Document)>, Failure> {
    let given = ResourceFile::read(path, xr)?;
    let is_run = |step: &PlannedStep| matches!(step.runner, Runner::Other { .. });
    if steps.iter().any(is_run) && !steps.iter().any(PlannedStep::is_skipped) {
        return Ok(Vec::new());
    }
    let inputs = || steps.iter().filter_map(PlannedStep::ours);
    if inputs().next().is_some() && given.may_lack_withheld(xr) {
        warnings.insert(
            "--desired has the output of crossplane render, which lacks all that was withheld, so \
             later waves may be missing; pass --functions, or render without our steps"
                .to_owned(),
        );
    }
    // What render prints includes what our own steps composed.
    let is_foreign = |(key, body): &(Text, Document)| {
        !inputs().any(|input| resources::composes(input, key, body))
    };
    Ok(given.by_key.into_iter().filter(is_foreign).collect())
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
