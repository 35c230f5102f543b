//! The schemas of composed kinds, from their CRDs.

mod openapi;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::Value as Json;

use crate::{
    Failure, Live,
    files::{
        manifests,
        manifests::{Manifest, Unparsed},
        schemas, xr_fields,
        yaml::Node,
    },
};

/// A provider has a thousand CRDs, so a file is parsed only once a kind that it names is needed.
#[derive(Default)]
pub struct Crds(Mutex<Library>);

#[derive(Default)]
struct Library {
    cluster: Option<Arc<dyn Live>>,
    /// The API versions whose document the cluster has been asked for.
    fetched: BTreeSet<String>,
    unparsed: Vec<Unparsed>,
    definitions: Vec<Json>,
    /// As the API server publishes them.
    documents: Vec<Json>,
    /// By `apiVersion` and `kind`. Null where there is none.
    schemas: BTreeMap<(String, String), Arc<Json>>,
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
        Ok(Self(Mutex::new(library)))
    }

    /// The cluster's schemas stand in for those that no file has.
    pub fn or_from(self, cluster: Option<Arc<dyn Live>>) -> Self {
        let library = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        Self(Mutex::new(Library { cluster, ..library }))
    }

    /// Null for a kind that no CRD defines.
    pub fn schema(&self, api_version: &str, kind: &str) -> Result<Arc<Json>, Failure> {
        let library = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = library.schemas.get(&key) {
            return Ok(Arc::clone(known));
        }
        if let Some((group, _)) = api_version.split_once('/') {
            let may_define =
                |file: &mut Unparsed| file.text.contains(group) && file.text.contains(kind);
            for file in library.unparsed.extract_if(.., may_define) {
                let manifest = file.parse();
                library.definitions.extend(manifest.objects()?.iter().map(Node::to_json));
            }
        }
        let mut definitions = library.definitions.iter();
        let defined = definitions.find_map(|definition| {
            let schema = schemas::of_version(definition, api_version, kind)?.clone();
            let is_xrd = definition["kind"] == "CompositeResourceDefinition";
            Some(if is_xrd { xr_fields::with_crossplanes(schema) } else { schema })
        });
        if let Some(cluster) = &library.cluster
            && defined.is_none()
            && library.fetched.insert(api_version.to_owned())
        {
            library.documents.extend(cluster.schemas(api_version)?);
        }
        let published =
            library.documents.iter().find_map(|it| openapi::schema(it, api_version, kind));
        let schema = Arc::new(published.or(defined).unwrap_or_default());
        library.schemas.insert(key, Arc::clone(&schema));
        Ok(schema)
    }
}
