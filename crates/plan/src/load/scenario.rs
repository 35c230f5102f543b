//! One XR's cluster and pipeline.

use std::{collections::BTreeSet, sync::Arc};

use rollout_base::fault::some_of;
use rollout_simulate::Cluster;
use rollout_wire::{Document, Text, WriteError};

use super::{
    PlannedStep, Runner, cluster, live_xr,
    resources::{self, Listing, ResourceFile},
    side::{Found, Side},
    xr,
};
use crate::{Failure, Live, functions::Declared, live::Fetcher};

/// What both sides of a change have in common.
pub struct Given {
    pub observed: Option<Listing>,
    pub context: Option<Document>,
    pub live: Option<Arc<dyn Live>>,
}

pub struct Scenario {
    pub cluster: Cluster,
    pub steps: Arc<[PlannedStep]>,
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
    pub fetcher: Option<Fetcher>,
    xr: xr::Versions,
}

impl Scenario {
    /// Whether the other has another XR and another pipeline.
    pub fn has_both_changed(&self, other: &Self) -> bool {
        let inputs =
            |it: &Self| it.steps.iter().map(|step| step.written.clone()).collect::<Vec<_>>();
        self.xr.written["spec"] != other.xr.written["spec"] && inputs(self) != inputs(other)
    }
}

/// `is_one_of_many` says that the observed resources may be other XRs' too.
pub fn make(
    side: &Side,
    found: &Found,
    given: &Given,
    is_one_of_many: bool,
    before: Option<&Scenario>,
) -> Result<Scenario, Failure> {
    let ((composition, steps), file) = (side.pipeline_of(found)?, side.manifest_of(found));
    let before = before.map(|before| &before.xr);
    let versions = xr::read((file, &found.node), side.definitions.as_ref(), &side.xrds, before)?;
    let mut xr = Document::from(&versions.stored);
    let fetched = given.live.as_ref().map(|live| cluster::observed(&**live, &found.node));
    let (own, secrets) = fetched.transpose()?.unzip();
    let observed = match own.as_ref().or(given.observed.as_ref()) {
        Some(listing) if is_one_of_many && own.is_none() => listing.part_of(&xr)?,
        Some(listing) => listing.whole(&xr)?,
        None => ResourceFile::default(),
    };
    let live = observed.xr.clone().unwrap_or_default();
    take_identity(&mut xr, &observed)
        .and_then(|()| live_xr::keep_others_fields(&mut xr, &live, &versions.written))
        .and_then(|()| live_xr::keep_crossplanes_choices(&mut xr, &live))
        .and_then(|()| xr::store(&mut xr, composition))
        .map_err(|error| file.failure(found.node.position, &format!("in the XR, {error}")))?;

    let mut warnings = ignored_annotations(&side.functions, &steps);
    warnings.extend(file_warnings(&versions, &observed));
    warnings.extend(xr::unselected_revision(&versions.stored, composition));
    let mut unknowns: BTreeSet<String> = xr::doubt(composition, &found.node).into_iter().collect();
    if let Some(listing) = &given.observed {
        // The XR's own file may be what the cluster has.
        let referring = observed.xr.as_ref().unwrap_or(&xr);
        unknowns.extend(live_xr::missing_resources(referring, &observed.by_key));
        warnings.extend(observed.by_key.is_empty().then(|| {
            format!("{} holds no composed resource, so all is taken as new", listing.name)
        }));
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
    (cluster.context, cluster.others) = (given.context.clone(), side.others.clone());
    cluster.others.extend(secrets.into_iter().flatten());
    for (key, object) in observed.by_key {
        cluster
            .adopt(key.clone(), object)
            .map_err(|error| Failure::Failed(format!("the observed {key}: {error}")))?;
    }
    Ok(Scenario {
        desired: desired(side.desired.as_ref(), &cluster.xr, &steps, &mut warnings)?,
        fetcher: given.live.clone().map(|live| Fetcher::new(live, &cluster.others)),
        cluster,
        steps,
        failing: BTreeSet::new(),
        public_text: format!("{}{}", found.node.to_json(), composition.to_json()),
        warnings,
        unknowns,
        given_kinds: side.given_kinds.clone().filter(|_| given.live.is_none()),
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
    xr::inherit(xr, &live)
}

fn file_warnings(xr: &xr::Versions, observed: &ResourceFile) -> Vec<String> {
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
    warnings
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
    listing: Option<&Listing>,
    xr: &Document,
    steps: &[PlannedStep],
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<(Text, Document)>, Failure> {
    let given = listing.map(|listing| listing.whole(xr)).transpose()?.unwrap_or_default();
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
