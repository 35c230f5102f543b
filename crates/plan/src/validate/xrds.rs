//! The XRDs that fields are checked against.

use std::path::PathBuf;

use serde_json::Value as Json;

use crate::{
    Failure,
    files::{manifests, manifests::Manifest, schemas, yaml::Node},
};

pub struct Xrds {
    given: Vec<Json>,
    found: Vec<Json>,
    /// `--xrd` was used, so a Composition without one is worth a word.
    is_asked_for: bool,
}

impl Xrds {
    pub fn read(paths: &[PathBuf], checked: &[Manifest]) -> Result<Self, Failure> {
        let mut given = Vec::new();
        for path in paths {
            let before = given.len();
            for manifest in manifests::read_all(path)? {
                given.extend(among(manifest.objects()?));
            }
            if given.len() == before {
                return Err(Failure::Failed(format!("{} holds no XRD", path.display())));
            }
        }
        let parsed = checked.iter().filter_map(|manifest| manifest.objects.as_deref().ok());
        Ok(Self { given, found: parsed.flat_map(among).collect(), is_asked_for: !paths.is_empty() })
    }

    /// `None` also where the paths hold several that disagree, as a folder of examples may.
    pub fn schema(&self, api_version: &str, kind: &str) -> Option<&Json> {
        let schema = |xrd| schemas::of_version(xrd, api_version, kind);
        self.given.iter().find_map(schema).or_else(|| {
            let mut found = self.found.iter().filter_map(schema);
            found.next().filter(|first| found.all(|other| other == *first))
        })
    }

    /// Why a kind has no [`Self::schema`], if the user may think that it has.
    pub fn lack(&self, api_version: &str, kind: &str) -> Option<&'static str> {
        let group = api_version.split('/').next().unwrap_or_default();
        let is_of_kind =
            |xrd: &Json| xrd["spec"]["group"] == group && xrd["spec"]["names"]["kind"] == kind;
        let is_defined = |xrd| schemas::of_version(xrd, api_version, kind).is_some();
        match () {
            () if self.schema(api_version, kind).is_some() => None,
            () if self.found.iter().any(is_defined) => Some(
                "several XRDs define this kind differently, so its fields are not checked; pick one with --xrd",
            ),
            () if self.is_asked_for || self.found.iter().any(is_of_kind) => Some(
                "no XRD that was given defines this kind and version, so its fields are not checked",
            ),
            () => None,
        }
    }

    /// For a bare input, which names no kind: the version that Compositions use, of the one XRD.
    pub fn only_one(&self) -> Option<&Json> {
        let [xrd] = &self.given[..] else { return None };
        let versions = xrd["spec"]["versions"].as_array()?;
        let version = versions.iter().find(|it| it["referenceable"] == true).or(versions.first())?;
        Some(&version["schema"]["openAPIV3Schema"])
    }
}

fn among(objects: &[Node]) -> impl Iterator<Item = Json> {
    objects.iter().filter(|object| schemas::is_xrd(object)).map(Node::to_json)
}
