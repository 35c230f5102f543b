//! Which files make up the state after a change, and the one before it.

use std::path::{Path, PathBuf};

use crate::{Failure, load::Options};

#[derive(Clone)]
pub struct Paths {
    pub xr: PathBuf,
    pub composition: PathBuf,
    pub xrd: Option<PathBuf>,
    pub required: Vec<PathBuf>,
    pub desired: Option<PathBuf>,
    pub functions: Option<PathBuf>,
    /// The one that holds the files under their usual names.
    folder: Option<PathBuf>,
}

impl Paths {
    pub fn new(options: &Options) -> Result<Self, Failure> {
        let folder =
            (options.composition.is_none() && options.cluster.is_none()).then_some(&options.xr);
        if folder.is_some_and(|folder| !folder.is_dir()) {
            return Err(Failure::Usage(format!(
                "{} is not a folder; give a folder, or an XR's file and a Composition's",
                options.xr.display()
            )));
        }
        let in_folder = |name: &str| folder.map(|folder| folder.join(name));
        let existing = |name| in_folder(name).filter(|path| path.exists());
        let mut required = options.required_resources.clone();
        required.extend(existing("required-resources.yaml").filter(|_| required.is_empty()));
        Ok(Self {
            xr: in_folder("xr.yaml").unwrap_or(options.xr.clone()),
            composition: (in_folder("composition.yaml").or(options.composition.clone()))
                .unwrap_or(options.xr.clone()),
            xrd: options.xrd.clone().or_else(|| existing("xrd.yaml")),
            required,
            desired: options.desired.clone().or_else(|| existing("desired.yaml")),
            functions: options.functions.clone(),
            folder: folder.cloned(),
        })
    }

    /// `None` unless an option names something from before the change.
    pub fn before(&self, options: &Options) -> Result<Option<Self>, Failure> {
        let (xr, composition) = (options.from_xr.clone(), options.from_composition.clone());
        let xrd = options.from_xrd.clone();
        match &options.from {
            Some(folder) => {
                let old = self.in_folder(folder, xr, composition)?;
                Ok(Some(Self { xrd: xrd.or(old.xrd), ..old }))
            }
            None if xr.is_none() && composition.is_none() && xrd.is_none() => Ok(None),
            None => Ok(Some(Self {
                xrd: xrd.or(self.xrd.clone()),
                xr: xr.unwrap_or(self.xr.clone()),
                composition: composition.unwrap_or(self.composition.clone()),
                ..self.clone()
            })),
        }
    }

    /// The same files in an older checkout, or in a folder that has them under their usual names.
    /// Any but the XR and the Composition may be missing there, and is then taken as unchanged.
    fn in_folder(
        &self,
        folder: &Path,
        xr: Option<PathBuf>,
        composition: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        if !folder.is_dir() {
            return Err(Failure::Usage(format!("--from {}: no such folder", folder.display())));
        }
        let here = std::env::current_dir().unwrap_or_default();
        let under = |folder: &Path, base: &Path, new: &Path| {
            let old = folder.join(new.strip_prefix(base).unwrap_or(new));
            // An absolute path, or one with `..`, may lead from either folder to the new file.
            let is_other = old.canonicalize().is_ok_and(|it| new.canonicalize().ok() != Some(it));
            is_other.then_some(old)
        };
        let old_xr = under(folder, &here, &self.xr).filter(|_| self.folder.is_some());
        let old_folder = old_xr.as_deref().and_then(Path::parent).unwrap_or(folder);
        let same_path = |new: &Path| {
            under(folder, &here, new).or_else(|| under(old_folder, self.folder.as_ref()?, new))
        };
        let named = |name: &str| Some(old_folder.join(name)).filter(|old| old.exists());
        let needed = |given: Option<PathBuf>, new: &Path, role: &str| {
            let name = format!("{role}.yaml");
            given.or_else(|| same_path(new)).or_else(|| named(&name)).ok_or_else(|| {
                Failure::Usage(format!(
                    "--from {} has neither {} nor {name}; name the old file with --from-{role}",
                    folder.display(),
                    new.display()
                ))
            })
        };
        let optional = |new: &Option<PathBuf>, name| {
            new.as_deref().and_then(same_path).or_else(|| named(name)).or(new.clone())
        };
        let has_same_paths = self.required.iter().any(|new| same_path(new).is_some());
        let required = match named("required-resources.yaml") {
            Some(old) if !has_same_paths && self.required.len() < 2 => vec![old],
            _ => self.required.iter().map(|new| same_path(new).unwrap_or(new.clone())).collect(),
        };
        Ok(Self {
            xr: needed(xr, &self.xr, "xr")?,
            composition: needed(composition, &self.composition, "composition")?,
            xrd: optional(&self.xrd, "xrd.yaml"),
            required,
            desired: optional(&self.desired, "desired.yaml"),
            // Nothing is ever started unless --functions asks for it.
            functions: optional(&self.functions, "functions.yaml")
                .filter(|_| self.functions.is_some()),
            folder: None,
        })
    }

    /// The files with objects that the old side reads for want of its own.
    pub fn shared_with(&self, old: &Self) -> Vec<PathBuf> {
        let files = |of: &Self| [&of.required, of.xrd.as_slice(), of.desired.as_slice()].concat();
        let is_beside_old_xr = |path: &Path| path.parent() == old.xr.parent();
        let (mut shared, old) = (files(self), files(old));
        shared.retain(|path| old.contains(path) && !is_beside_old_xr(path));
        shared
    }
}
