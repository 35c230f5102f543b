//! The schemas of composed kinds, from their CRDs.

mod openapi;

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde_json::Value as Json;

use crate::{
    Failure,
    files::{
        manifests,
        manifests::{Manifest, Unparsed},
        schemas,
        yaml::Node,
    },
};

/// A provider has a thousand CRDs, so a file is parsed only once a kind that it names is needed.
#[derive(Default)]
pub struct Crds(RefCell<Library>);

#[derive(Default)]
struct Library {
    unparsed: Vec<Unparsed>,
    definitions: Vec<Json>,
    /// As the API server publishes them.
    documents: Vec<Json>,
    /// By `apiVersion` and `kind`. Null where there is none.
    schemas: BTreeMap<(String, String), Rc<Json>>,
}

impl Crds {
    pub fn read(
        paths: &[PathBuf],
        documents: Option<&Path>,
        xrds: &[Json],
    ) -> Result<Self, Failure> {
        let mut library = Library { definitions: xrds.to_vec(), ..Library::default() };
        for file in documents.map(|it| manifests::files(it, true)).transpose()?.unwrap_or_default()
        {
            let manifest = Manifest::read(&file)?;
            library.documents.extend(manifest.objects()?.iter().map(Node::to_json));
        }
        for path in paths {
            let before = library.unparsed.len();
            for file in manifests::files(path, true)? {
                let file = Unparsed::read(&file)?;
                library.unparsed.extend(file.text.contains("ResourceDefinition").then_some(file));
            }
            if library.unparsed.len() == before {
                return Err(Failure::Failed(format!("{} holds no CRD", path.display())));
            }
        }
        Ok(Self(RefCell::new(library)))
    }

    /// Null for a kind that no CRD defines.
    pub fn schema(&self, api_version: &str, kind: &str) -> Result<Rc<Json>, Failure> {
        let library = &mut *self.0.borrow_mut();
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = library.schemas.get(&key) {
            return Ok(Rc::clone(known));
        }
        if let Some((group, _)) = api_version.split_once('/') {
            let may_define =
                |file: &mut Unparsed| file.text.contains(group) && file.text.contains(kind);
            for file in library.unparsed.extract_if(.., may_define) {
                let manifest = file.parse();
                library.definitions.extend(manifest.objects()?.iter().map(Node::to_json));
            }
        }
        let published =
            library.documents.iter().find_map(|it| openapi::schema(it, api_version, kind));
        let mut definitions = library.definitions.iter();
        let schema = definitions.find_map(|it| schemas::of_version(it, api_version, kind));
        let schema = Rc::new(published.or(schema.cloned()).unwrap_or_default());
        library.schemas.insert(key, Rc::clone(&schema));
        Ok(schema)
    }
}
