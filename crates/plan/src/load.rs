//! Turns `plan`'s files into a cluster and a pipeline for each XR.

mod cluster;
mod fleet;
mod live_xr;
mod paths;
mod resources;
mod scenario;
mod side;
mod steps;
mod xr;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use rollout_base::fault::{quote, suggest};
use rollout_core::fleet::Turn;
use rollout_wire::{Document, Text};
use serde_json::{Map, Value as Json};

use self::{paths::Paths, resources::Listing, scenario::Given, side::Side};
pub use self::{
    scenario::Scenario,
    steps::{PlannedStep, Runner},
    xr::{describe, inherit},
};
use crate::{
    Failure, LiveXrs,
    crds::Crds,
    files::{manifests::Unparsed, yaml},
    functions::Runtime,
};

/// What to plan. The fields have the names of `plan`'s arguments, which docs/cli.md explains.
pub struct Options {
    /// With `cluster`, it is the Composition's file.
    pub xr: PathBuf,
    pub cluster: Option<LiveXrs>,
    pub composition: Option<PathBuf>,
    pub from: Option<PathBuf>,
    pub from_xr: Option<PathBuf>,
    pub from_composition: Option<PathBuf>,
    pub from_xrd: Option<PathBuf>,
    pub observed_resources: Option<PathBuf>,
    pub required_resources: Vec<PathBuf>,
    pub context_values: Vec<String>,
    pub context_files: Vec<String>,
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

/// All the files, and the XRs to plan from them.
pub struct Subjects {
    old: Option<Side>,
    new: Side,
    chosen: Vec<Subject>,
    given: Given,
    failing: BTreeSet<Text>,
    /// What holds for every change between the two sides.
    warnings: BTreeSet<String>,
    unknowns: BTreeSet<String>,
    pub crds: Crds,
    /// The output is that of several plans.
    pub is_list: bool,
    /// The XRs that are for a Composition which was not given.
    pub passed_over: Vec<String>,
    /// The error of each file of XRs that doesn't parse.
    pub unreadable: Vec<String>,
}

/// An XR, by its position on each side that has it.
#[derive(Clone, Copy)]
enum Subject {
    New(usize),
    Old(usize),
    Both(usize, usize),
}

/// One XR, before and after the change.
pub enum Sides {
    /// There are no files from before.
    Only(Box<Scenario>),
    Added(Box<Scenario>),
    Deleted(Box<Scenario>),
    Both(Box<Scenario>, Box<Scenario>),
}

impl Subjects {
    pub fn read(options: &Options) -> Result<Self, Failure> {
        let paths = Paths::new(options)?;
        let credentials = side::objects(options.function_credentials.as_slice())?;
        let live = options.cluster.as_ref().map(|it| it.cluster.clone());
        let mut new = Side::read(&paths, options)?;
        let crds = Crds::read(&options.crds, options.required_schemas.as_deref(), &new.xrds)?
            .or_from(live.clone());
        new.compile(&credentials, &crds)?;
        let (mut old, mut warnings, mut unknowns) = (None, BTreeSet::new(), BTreeSet::new());
        if let Some(old_paths) = paths.before(options)? {
            // The change may be the fix of what a CRD refuses.
            old.insert(Side::read(&old_paths, options)?).compile(&credentials, &Crds::default())?;
            // Where the Composition has moved, what is missing has probably moved too.
            let has_moved = options.from_composition.is_some();
            for path in options.from.iter().flat_map(|_| paths.shared_with(&old_paths)) {
                let lack = format!("--from has no counterpart of {}", path.display());
                if has_moved && Some(&path) == paths.xrd.as_ref() && options.from_xrd.is_none() {
                    unknowns.insert(format!("{lack}. Name the old XRD with --from-xrd."));
                } else {
                    warnings.insert(format!("{lack}, so that is taken as unchanged"));
                }
            }
        }
        let all = pair_up(old.as_ref(), &new);
        if all.is_empty() {
            return Err(new.lack_of_xrs());
        }
        check_addresses(options, old.iter().chain([&new]))?;
        unknowns.extend(old.iter().flat_map(|old| shared_functions(old, &new)));
        let unreadable = old.iter().chain([&new]).flat_map(Side::unreadable);
        let unreadable: BTreeSet<String> = unreadable.map(|it| it.to_string()).collect();
        let mut this = Self {
            unknowns,
            given: Given {
                observed: options.observed_resources.as_deref().map(Listing::read).transpose()?,
                context: context(options)?,
                live,
            },
            failing: options.assume_failed.iter().map(|key| key.as_str().into()).collect(),
            is_list: all.len() > 1 || paths.xr.is_dir() || options.cluster.is_some(),
            passed_over: Vec::new(),
            unreadable: unreadable.into_iter().collect(),
            chosen: Vec::new(),
            old,
            new,
            warnings,
            crds,
        };
        let is_chosen = |it: &Subject| this.found(*it).any(|(_, found)| found.is_chosen);
        let (chosen, others): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_chosen);
        if chosen.is_empty() && options.cluster.is_some() {
            return Err(this.new.lack_of_xrs());
        } else if chosen.is_empty() {
            this.chosen = others;
        } else {
            this.passed_over = others.into_iter().map(|it| this.name_with_file(it)).collect();
            this.chosen = chosen;
        }
        this.passed_over.extend(this.new.unfit_siblings());
        Ok(this)
    }

    pub fn len(&self) -> usize {
        self.chosen.len()
    }

    /// The order in which Fleets move the live XRs. Only a pinned XR is worth the look.
    pub fn fleet_order(&self) -> Result<Vec<(String, Turn)>, Failure> {
        let Some(cluster) = &self.given.live else { return Ok(Vec::new()) };
        let pinned =
            self.new.xrs.iter().filter(|it| it.is_chosen && xr::is_pinned(&it.node.to_json()));
        let compositions = pinned.filter_map(|it| self.new.pipeline_of(it).ok()?.0.get("metadata"));
        let names: BTreeSet<&str> = compositions.map(|metadata| metadata.text("name")).collect();
        let orders = names.into_iter().map(|name| fleet::order(&**cluster, name));
        Ok(orders.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The XR as its file has it.
    pub fn name(&self, at: usize) -> String {
        self.name_of(self.chosen[at])
    }

    /// The name with its file, if an earlier XR has that name too.
    pub fn distinguish(&self, at: usize, name: &str) -> String {
        match self.found(self.chosen[at]).next() {
            Some((side, found)) if found.namesakes > 0 => {
                format!("{name} ({})", side.file_of(found))
            }
            _ => name.to_owned(),
        }
    }

    pub fn sides(&self, at: usize) -> Result<Sides, Failure> {
        let scenario = |side: &Side, at, before: Option<&Scenario>| {
            scenario::make(side, &side.xrs[at], &self.given, self.is_list, before).map(Box::new)
        };
        let newer = |at, before| {
            let mut new = scenario(&self.new, at, before)?;
            new.failing.clone_from(&self.failing);
            Ok(new)
        };
        Ok(match (self.chosen[at], &self.old) {
            (Subject::Both(old_at, new_at), Some(side)) => {
                let old = scenario(side, old_at, None)?;
                let mut new = newer(new_at, Some(&old))?;
                new.warnings.extend(self.warnings.iter().cloned());
                new.unknowns.extend(self.unknowns.iter().cloned());
                if !self.is_list && old.has_both_changed(&new) {
                    new.warnings.insert(both_change(side.file_of(&side.xrs[old_at])));
                }
                Sides::Both(old, new)
            }
            (Subject::Old(_) | Subject::New(_), Some(_)) if !self.unreadable.is_empty() => {
                let why = "only one side has this XR, but it may be in a file that can't be read";
                return Err(Failure::failed(why));
            }
            (Subject::Old(at), Some(side)) if self.new.has_unfit(&side.xrs[at]) => {
                let why = "the new files still have this XR, and the Composition is no longer for its kind";
                return Err(Failure::failed(why));
            }
            (Subject::Old(at), Some(side)) => Sides::Deleted(scenario(side, at, None)?),
            (Subject::New(at), Some(_)) => Sides::Added(newer(at, None)?),
            (Subject::New(at) | Subject::Old(at) | Subject::Both(_, at), None) => {
                Sides::Only(newer(at, None)?)
            }
        })
    }

    /// The newer comes first.
    fn found(&self, subject: Subject) -> impl Iterator<Item = (&Side, &side::Found)> {
        let (old, new) = match subject {
            Subject::New(new) => (None, Some(new)),
            Subject::Old(old) => (Some(old), None),
            Subject::Both(old, new) => (Some(old), Some(new)),
        };
        let sides = [Some(&self.new).zip(new), self.old.as_ref().zip(old)];
        sides.into_iter().flatten().map(|(side, at)| (side, &side.xrs[at]))
    }

    fn name_with_file(&self, subject: Subject) -> String {
        let named =
            |(side, it): (&Side, &side::Found)| format!("{} ({})", it.name, side.file_of(it));
        self.found(subject).next().map(named).unwrap_or_default()
    }

    fn name_of(&self, subject: Subject) -> String {
        self.found(subject).next().map(|(_, found)| found.name.clone()).unwrap_or_default()
    }
}

/// The new side's XRs in their order, and then those that only the old side has.
fn pair_up(old: Option<&Side>, new: &Side) -> Vec<Subject> {
    let mut unpaired: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, found) in old.iter().flat_map(|old| &old.xrs).enumerate() {
        unpaired.entry(found.identity()).or_default().push(at);
    }
    let mut subjects: Vec<Subject> = (0..new.xrs.len()).map(Subject::New).collect();
    // Examples often share a name, so those in the same file come first.
    for needs_same_file in [true, false] {
        for subject in &mut subjects {
            let (Subject::New(at), Some(old)) = (*subject, old) else { continue };
            let Some(namesakes) = unpaired.get_mut(&new.xrs[at].identity()) else { continue };
            let fits = |it: &usize| {
                !needs_same_file || old.place_of(&old.xrs[*it]) == new.place_of(&new.xrs[at])
            };
            if let Some(position) = namesakes.iter().position(fits) {
                *subject = Subject::Both(namesakes.remove(position), at);
            }
        }
    }
    subjects.extend(unpaired.into_values().flatten().map(Subject::Old));
    subjects
}

fn both_change(old_file: &str) -> String {
    format!(
        "the XR changes along with the Composition, so an XR that stays as it was may get something \
         else; to see that, give {old_file} as the XR and as --from-xr"
    )
}

/// One running function can't stand for two versions.
fn shared_functions(old: &Side, new: &Side) -> Vec<String> {
    let differs = |step: &PlannedStep| {
        let Runner::Other { runtime: runtime @ Runtime::Address(_), .. } = &step.runner else {
            return None;
        };
        let name = &step.function;
        let (was, is) = old.functions.packages.get(name).zip(new.functions.packages.get(name))?;
        (was != is && old.functions.runtimes.get(name) == Some(runtime)).then(|| {
            format!("{name} goes from {was} to {is}, and one running function answers for both.")
        })
    };
    new.steps().filter_map(differs).collect()
}

fn check_addresses<'s>(
    options: &Options,
    sides: impl Iterator<Item = &'s Side> + Clone,
) -> Result<(), Failure> {
    let unused: BTreeSet<&str> = sides.clone().flat_map(Side::function_names).collect();
    let steps: Vec<&PlannedStep> = sides.flat_map(Side::steps).collect();
    for (name, _) in &options.function {
        let why = match steps.iter().find(|step| step.function == *name) {
            Some(step) if step.ours().is_none() => continue,
            Some(_) => "its steps run inside plan, so leave this out".to_owned(),
            // No XR runs the Composition that calls it.
            None if unused.contains(&**name) => continue,
            None => {
                let known: BTreeSet<&str> = steps.iter().map(|step| &*step.function).collect();
                format!("no step calls this function; {}", suggest(name, known))
            }
        };
        return Err(Failure::Usage(format!("--function {}: {why}", quote(name))));
    }
    Ok(())
}

/// As in `crossplane render`, a value beats a file.
fn context(options: &Options) -> Result<Option<Document>, Failure> {
    let mut context = Map::new();
    for pair in &options.context_files {
        let wrong = || Failure::Usage(format!("--context-files {}: write KEY=FILE", quote(pair)));
        let (key, path) = pair.split_once('=').ok_or_else(wrong)?;
        context.insert(key.to_owned(), Unparsed::read(path.as_ref())?.parse_value()?);
    }
    for pair in &options.context_values {
        let wrong = |why: &str| Failure::Usage(format!("--context-values {}: {why}", quote(pair)));
        let (key, text) = pair.split_once('=').ok_or_else(|| wrong("write KEY=VALUE"))?;
        let value = yaml::parse_value(text).map_err(|error| wrong(&error.message))?;
        context.insert(key.to_owned(), value);
    }
    Ok((!context.is_empty()).then(|| Document::from(&Json::Object(context))))
}
