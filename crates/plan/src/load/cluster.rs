//! Takes from a cluster what the files would otherwise give.

use std::collections::BTreeSet;

use rollout_core::kube::recognize::machinery;
use rollout_wire::Document;
use serde_json::Value as Json;

use super::{resources::Listing, xr};
use crate::{
    Failure, Live, LiveXrs,
    files::{manifests::Manifest, yaml::Node},
};

/// Stands where an error would name a file.
const SOURCE: &str = "the cluster";

/// One for each XR of the kinds that the Compositions are for.
pub fn xrs(live: &LiveXrs, compositions: &[Node]) -> Result<Vec<Manifest>, Failure> {
    let kinds = compositions.iter().filter_map(xr::type_ref);
    let kinds: BTreeSet<_> = kinds.map(|it| (it.text("apiVersion"), it.text("kind"))).collect();
    let mut manifests = Vec::new();
    for kind in kinds {
        let listed = live.cluster.list(kind, &live.namespace, &live.selector)?;
        manifests.extend(listed.iter().map(|xr| Manifest::of_object(SOURCE, xr)));
    }
    Ok(manifests)
}

/// The XR with its resources, and apart from those, their connection Secrets.
pub fn observed(cluster: &dyn Live, xr: &Node) -> Result<(Listing, Vec<Document>), Failure> {
    let (mut objects, mut secrets) = (vec![xr.to_json()], Vec::new());
    let xr = Document::from(&objects[0]);
    let namespace = |of: &Document, around: &Document| {
        Some(around.meta("namespace"))
            .filter(|it| !it.is_empty())
            .or(of.text(&["namespace"]))
            .unwrap_or_default()
    };
    for reference in machinery(&xr).list(&["resourceRefs"]).maps() {
        let [api_version, kind, name] = reference.strs(["apiVersion", "kind", "name"]);
        // Crossplane notes a resource before it creates it.
        let Some(json) = cluster.get((api_version, kind), &namespace(&reference, &xr), name)?
        else {
            continue;
        };
        let object = Document::from(&json);
        if let Some(secret) = object.map(&["spec", "writeConnectionSecretToRef"]) {
            let found = cluster.get(
                ("v1", "Secret"),
                &namespace(&secret, &object),
                secret.str(&["name"]),
            )?;
            secrets.extend(found.as_ref().map(Document::from));
        }
        objects.push(json);
    }
    let manifests = objects.iter().map(|object: &Json| Manifest::of_object(SOURCE, object));
    Ok((Listing::of(SOURCE.to_owned(), manifests.collect())?, secrets))
}
