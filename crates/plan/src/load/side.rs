//! The files on one side of a change, read once for all their XRs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use rollout_wire::{Document, Text};
use serde_json::Value as Json;

use super::{Options, PlannedStep, cluster, paths::Paths, resources::Listing, steps, xr};
use crate::{
    Failure,
    crds::Crds,
    files::{
        manifests::{self, Manifest},
        steps::{group, is_composition, pipeline},
        yaml::Node,
    },
    functions::Declared,
    secrets,
};

pub struct Side {
    /// `None` for a cluster.
    xr_path: Option<PathBuf>,
    xr_files: Vec<Manifest>,
    composition_file: Manifest,
    compositions: Vec<Node>,
    /// By position, the steps of each Composition that an XR runs.
    pipelines: BTreeMap<usize, Arc<[PlannedStep]>>,
    pub xrs: Vec<Found>,
    pub definitions: Option<Manifest>,
    pub xrds: Vec<Json>,
    pub functions: Declared,
    /// What `--required-resources` gives.
    pub others: Vec<Document>,
    /// Their kinds. `None` if an empty file says that there are no more objects of any kind.
    pub given_kinds: Option<BTreeSet<Text>>,
    pub desired: Option<Listing>,
}

/// An XR or a claim that one of the Compositions fits.
pub struct Found {
    file: usize,
    pub node: Node,
    composition: Result<usize, Failure>,
    /// Its own choice of a Composition, if it has one, allows that one.
    pub is_chosen: bool,
    /// `Kind namespace/name`.
    pub name: String,
    /// How many earlier XRs have its name, as in a folder of examples.
    pub namesakes: usize,
}

impl Found {
    /// What makes it the same XR on the other side.
    pub fn identity(&self) -> (&str, &str) {
        (group(&self.node), &self.name)
    }
}

impl Side {
    pub fn read(paths: &Paths, options: &Options) -> Result<Self, Failure> {
        let composition_file = Manifest::read(&paths.composition)?;
        let definitions = paths.xrd.as_deref().map(Manifest::read).transpose()?;
        let xrds = definitions.as_ref().map(Manifest::objects).transpose()?.unwrap_or_default();
        let required = paths.required.chunks(1).map(objects).collect::<Result<Vec<_>, _>>()?;
        let kinds = required.iter().flatten().map(|object| object.type_meta().1);
        let compositions = composition_file.objects()?.iter().filter(|it| is_composition(it));
        let compositions: Vec<Node> = compositions.cloned().collect();
        let xr_files = match &options.cluster {
            Some(live) => cluster::xrs(live, &compositions)?,
            None => manifests::files(&paths.xr, true)?
                .iter()
                .map(|it| Manifest::read(it))
                .collect::<Result<_, _>>()?,
        };
        let mut side = Self {
            xr_path: options.cluster.is_none().then(|| paths.xr.clone()),
            xr_files,
            compositions,
            composition_file,
            pipelines: BTreeMap::new(),
            xrs: Vec::new(),
            xrds: xrds.iter().map(Node::to_json).collect(),
            definitions,
            functions: Declared::read(paths.functions.as_deref(), &options.function)?,
            given_kinds: (!required.iter().any(Vec::is_empty)).then(|| kinds.collect()),
            others: required.concat(),
            desired: paths.desired.as_deref().map(Listing::read).transpose()?,
        };
        if side.compositions.is_empty() {
            return Err(Failure::Failed(format!(
                "{} holds no Composition; the XR's file comes first, then the Composition's",
                side.composition_file.name
            )));
        }
        side.xrs = side.find_xrs();
        if let Some(failure) = side.unreadable().next().filter(|_| side.xrs.is_empty()) {
            return Err(failure);
        }
        // A folder may get its first XR, or lose its last.
        if side.xrs.is_empty() && !paths.xr.is_dir() { Err(side.lack_of_xrs()) } else { Ok(side) }
    }

    /// What is wrong with each file of XRs that doesn't parse.
    pub fn unreadable(&self) -> impl Iterator<Item = Failure> {
        self.xr_files.iter().filter_map(|file| file.objects().err())
    }

    /// Documents that no Composition fits are passed over.
    fn find_xrs(&self) -> Vec<Found> {
        let (mut found, mut seen) = (Vec::new(), BTreeMap::<_, usize>::new());
        for (file, manifest) in self.xr_files.iter().enumerate() {
            for node in manifest.objects().unwrap_or_default() {
                let (fitting, is_chosen) =
                    xr::compositions_for(node, &self.compositions, &self.xrds);
                let composition = match fitting[..] {
                    [] => continue,
                    [only] => Ok(only),
                    [_, other, ..] => Err(self.composition_file.failure(
                        self.compositions[other].position,
                        "this is a second Composition for the XR; keep one in the file, or give the \
                         XR a compositionRef",
                    )),
                };
                let read = xr::read((manifest, node), self.definitions.as_ref(), &self.xrds, None);
                let stored = read.map_or_else(|_| node.to_json(), |versions| versions.stored);
                let name = xr::describe(&Document::from(&stored));
                let count = seen.entry((group(node), name.clone())).or_default();
                let (node, namesakes) = (node.clone(), *count);
                *count += 1;
                found.push(Found { file, node, composition, is_chosen, name, namesakes });
            }
        }
        found
    }

    pub fn compile(&mut self, credentials: &[Document], crds: &Crds) -> Result<(), Failure> {
        let used: BTreeSet<&usize> = self.xrs.iter().flat_map(|it| &it.composition).collect();
        for &at in used {
            let composition = (&self.composition_file, &self.compositions[at]);
            let steps = steps::read(composition, &self.functions, credentials, crds)?;
            self.pipelines.insert(at, steps.into());
        }
        Ok(())
    }

    pub fn steps(&self) -> impl Iterator<Item = &PlannedStep> {
        self.pipelines.values().flat_map(|steps| steps.iter())
    }

    /// Those that any of the Compositions calls.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.compositions.iter().flat_map(pipeline).map(|step| step.function)
    }

    /// The documents among the XRs' files that no Composition is for.
    fn unfit(&self) -> impl Iterator<Item = (&Manifest, &Node)> {
        let nodes = self
            .xr_files
            .iter()
            .flat_map(|file| file.objects().unwrap_or_default().iter().map(move |it| (file, it)));
        nodes
            .filter(|(_, it)| xr::compositions_for(it, &self.compositions, &self.xrds).0.is_empty())
    }

    /// Whether it has an XR of the other side as such a document.
    pub fn has_unfit(&self, other: &Found) -> bool {
        let identity =
            |it: &Node| (group(it).to_owned(), xr::describe(&Document::from(&it.to_json())));
        self.unfit().any(|(_, it)| identity(it) == identity(&other.node))
    }

    /// The names of those that share the API group or the kind with a Composition, and so look like a mistake.
    pub fn unfit_siblings(&self) -> Vec<String> {
        let is_sibling = |it: &Node| {
            let mut wanted = self.compositions.iter().filter_map(xr::type_ref);
            wanted
                .any(|wanted| group(wanted) == group(it) || wanted.text("kind") == it.text("kind"))
        };
        let name = |(file, it): (&Manifest, &Node)| {
            format!("{} ({})", xr::describe(&Document::from(&it.to_json())), file.name)
        };
        self.unfit().filter(|(_, it)| is_sibling(it)).map(name).collect()
    }

    /// Its file, within the folder of XRs.
    pub fn place_of(&self, found: &Found) -> &Path {
        let file = Path::new(self.file_of(found));
        self.xr_path.as_ref().and_then(|folder| file.strip_prefix(folder).ok()).unwrap_or(file)
    }

    pub fn manifest_of(&self, found: &Found) -> &Manifest {
        &self.xr_files[found.file]
    }

    pub fn file_of(&self, found: &Found) -> &str {
        &self.manifest_of(found).name
    }

    pub fn pipeline_of(&self, found: &Found) -> Result<(&Node, Arc<[PlannedStep]>), Failure> {
        let at = found.composition.clone()?;
        Ok((&self.compositions[at], self.pipelines.get(&at).cloned().unwrap_or_default()))
    }

    pub fn lack_of_xrs(&self) -> Failure {
        let Some(path) = &self.xr_path else {
            let advice = "check its metadata.name, and --namespace and --selector";
            return Failure::Failed(format!("no live XR runs this Composition; {advice}"));
        };
        let wanted = self.compositions.first().and_then(xr::type_ref);
        let wanted = wanted.map_or("none".to_owned(), |wanted| {
            format!("{} of {}", wanted.text("kind"), wanted.text("apiVersion"))
        });
        let hint = if self.xrds.is_empty() { "; for a claim, pass --xrd" } else { "" };
        Failure::Failed(format!(
            "{} holds no XR of the Composition's compositeTypeRef ({wanted}){hint}",
            path.display()
        ))
    }
}

/// The objects in some files and folders, as the API server would store them.
pub fn objects(paths: &[PathBuf]) -> Result<Vec<Document>, Failure> {
    let mut found = Vec::new();
    for path in paths {
        for manifest in manifests::read_all(path)? {
            for node in manifest.objects()? {
                let stored = secrets::stored(Document::from(&node.to_json()));
                found.push(stored.map_err(|why| manifest.failure(node.position, &why))?);
            }
        }
    }
    Ok(found)
}
