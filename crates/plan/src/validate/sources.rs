//! The files to check. A repository holds much else, which is no mistake of a Composition's.

use std::path::{Path, PathBuf};

use crate::{
    Failure,
    files::{
        manifests,
        manifests::{Manifest, Unparsed},
    },
};

/// A file without any of these holds no Composition, input or XRD.
const TELLTALES: [&str; 4] =
    ["apiextensions.crossplane.io", "fn.crossplane.io", "functionRef", "sequence"];
/// A file that does not parse is ours to judge only with one of these.
const OURS: [&str; 4] = ["rollout.fn.crossplane.io", "sequencer", "functionRef", "sequence:"];

#[derive(Default)]
pub struct Sources {
    pub manifests: Vec<Manifest>,
    /// Templates of Helm charts that would be checked, if they were rendered.
    pub templates: Vec<PathBuf>,
}

impl Sources {
    pub fn read(paths: &[PathBuf]) -> Result<Self, Failure> {
        let mut sources = Self::default();
        for path in paths {
            if path.is_dir() {
                manifests::files(path, true)?
                    .into_iter()
                    .try_for_each(|file| sources.found(file))?;
            } else {
                sources.manifests.push(Manifest::read(path)?);
            }
        }
        Ok(sources)
    }

    fn found(&mut self, file: PathBuf) -> Result<(), Failure> {
        let unparsed = Unparsed::read(&file)?;
        let text = &unparsed.text;
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if !has(&TELLTALES) {
            return Ok(());
        }
        if text.contains("{{") && is_in_chart(&file) {
            self.templates.extend((has(&OURS[..2])).then_some(file));
            return Ok(());
        }
        let is_ours = has(&OURS);
        let manifest = unparsed.parse();
        let is_worth_it = manifest.objects.as_ref().map_or(is_ours, |all| !all.is_empty());
        self.manifests.extend(is_worth_it.then_some(manifest));
        Ok(())
    }
}

fn is_in_chart(file: &Path) -> bool {
    let is_of_chart = |folder: &Path| folder.with_file_name("Chart.yaml").is_file();
    file.ancestors().any(|folder| folder.ends_with("templates") && is_of_chart(folder))
}
