//! A cluster that `plan` may read. Nothing here can write.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use rollout_core::kube::recognize::is_owned_by;
use rollout_wire::{
    Document,
    proto::{ResourceSelector, resource_selector::Match},
};
use serde_json::Value as Json;

use crate::Failure;

/// An `apiVersion` and a `kind`.
pub type TypeMeta<'t> = (&'t str, &'t str);

/// A namespace plays no part for a kind that has none.
pub trait Live: Send + Sync {
    fn get(&self, of: TypeMeta, namespace: &str, name: &str) -> Result<Option<Json>, Failure>;

    /// An empty namespace stands for all, and an empty label selector for every object.
    fn list(&self, of: TypeMeta, namespace: &str, selector: &str) -> Result<Vec<Json>, Failure>;

    /// The OpenAPI v3 document of an API version, which every user may read.
    fn schemas(&self, api_version: &str) -> Result<Option<Json>, Failure>;
}

/// The live XRs to plan.
pub struct LiveXrs {
    pub cluster: Arc<dyn Live>,
    pub namespace: String,
    pub selector: String,
}

/// Answers one XR's requirements from the cluster, each once.
pub struct Fetcher {
    cluster: Arc<dyn Live>,
    asked: RefCell<BTreeSet<String>>,
    addresses: RefCell<BTreeSet<String>>,
    pub found: RefCell<Vec<Document>>,
}

impl Fetcher {
    /// `given` are the objects that files have, which beat their live namesakes.
    pub fn new(cluster: Arc<dyn Live>, given: &[Document]) -> Self {
        let addresses = RefCell::new(given.iter().map(address).collect());
        Self { cluster, asked: RefCell::default(), addresses, found: RefCell::new(given.to_vec()) }
    }

    /// Returns whether there is anything new. The plan has its own view of the XR's resources.
    pub fn fetch(&self, selector: &ResourceSelector, xr: &Document) -> Result<bool, Failure> {
        if !self.asked.borrow_mut().insert(format!("{selector:?}")) {
            return Ok(false);
        }
        let objects = select(&*self.cluster, selector)?;
        let is_new =
            |it: &Document| !is_owned_by(it, xr) && self.addresses.borrow_mut().insert(address(it));
        let mut found = self.found.borrow_mut();
        let known = found.len();
        found.extend(objects.into_iter().filter(is_new));
        Ok(found.len() > known)
    }
}

/// What Crossplane would answer to a requirement.
pub fn select(cluster: &dyn Live, selector: &ResourceSelector) -> Result<Vec<Document>, Failure> {
    let (of, namespace) = ((&*selector.api_version, &*selector.kind), selector.namespace());
    let objects = match &selector.r#match {
        Some(Match::MatchName(name)) => cluster.get(of, namespace, name)?.into_iter().collect(),
        Some(Match::MatchLabels(wanted)) => {
            let pairs: Vec<_> =
                wanted.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
            cluster.list(of, namespace, &pairs.join(","))?
        }
        None => cluster.list(of, namespace, "")?,
    };
    Ok(objects.iter().map(Document::from).collect())
}

fn address(object: &Document) -> String {
    format!("{} {} {}", object.group_kind(), object.meta("namespace"), object.meta("name"))
}
