//! Finds the XR and its Composition, and makes the XR what the first step would see.

use rollout_base::fault::quote;
use rollout_core::kube::names;
use rollout_simulate::xr_uid;
use rollout_wire::{Document, WriteError, short_hash};
use serde_json::{Value as Json, json};

use crate::{
    Failure,
    files::{
        manifests::Manifest,
        schemas, steps, xr_fields,
        yaml::{Node, Position},
    },
};

pub fn type_ref(composition: &Node) -> Option<&Node> {
    composition.get("spec")?.get("compositeTypeRef")
}

/// The positions of the Compositions that the XR or claim picks, and true. If it picks none of them,
/// those of its kind, and false.
pub fn compositions_for(xr: &Node, compositions: &[Node], xrds: &[Json]) -> (Vec<usize>, bool) {
    let kind = claimed_kind(xr, xrds).unwrap_or(xr.text("kind"));
    let fits =
        |wanted: &Node| wanted.text("kind") == kind && steps::group(wanted) == steps::group(xr);
    let fitting =
        (0..compositions.len()).filter(|at| type_ref(&compositions[*at]).is_some_and(fits));
    let (chosen, others): (Vec<_>, _) = fitting.partition(|at| is_chosen(&compositions[*at], xr));
    if chosen.is_empty() { (others, false) } else { (chosen, true) }
}

/// `Kind namespace/name`.
pub fn describe(xr: &Document) -> String {
    let namespace = xr.meta("namespace");
    let slash = if namespace.is_empty() { "" } else { "/" };
    format!("{} {namespace}{slash}{}", xr.type_meta().1, xr.meta("name"))
}

/// Whether the XR's `compositionRef` and `compositionSelector`, if it has any, allow the Composition.
fn is_chosen(composition: &Node, xr: &Node) -> bool {
    let json = |node: &Node, field| node.get(field).map(Node::to_json).unwrap_or_default();
    let (metadata, spec) = (json(composition, "metadata"), json(xr, "spec"));
    let choice = spec.get("crossplane").unwrap_or(&spec);
    let mut labels = choice["compositionSelector"]["matchLabels"].as_object().into_iter().flatten();
    match choice["compositionRef"].get("name") {
        Some(name) => metadata["name"] == *name,
        None => labels.all(|(key, value)| metadata["labels"][key] == *value),
    }
}

/// The kind of the XR, if this is a claim.
fn claimed_kind<'x>(object: &Node, xrds: &'x [Json]) -> Option<&'x str> {
    let offers = |spec: &&Json| {
        spec["claimNames"]["kind"] == object.text("kind") && spec["group"] == steps::group(object)
    };
    xrds.iter().map(|xrd| &xrd["spec"]).find(offers)?["names"]["kind"].as_str()
}

/// An XR as its file has it, and as the API server stores it.
pub struct Versions {
    pub written: Json,
    pub stored: Json,
    /// The paths of the fields that the XRD lacks.
    pub pruned: Vec<String>,
}

/// A claim gives the XR that Crossplane would make for it. `before` is what the file replaces.
pub fn read(
    (file, node): (&Manifest, &Node),
    definitions: Option<&Manifest>,
    xrds: &[Json],
    before: Option<&Versions>,
) -> Result<Versions, Failure> {
    if node.get("metadata").is_none_or(|metadata| metadata.text("name").is_empty()) {
        let message = "this XR has no metadata.name, which its resources are named after; add one";
        return Err(file.failure(node.position, message));
    }
    let mut xr = match claimed_kind(node, xrds) {
        Some(kind) => from_claim(&node.to_json(), kind),
        None => node.to_json(),
    };
    let (written, mut pruned) = (xr.clone(), Vec::new());
    if let Some(definitions) = definitions {
        let (api_version, kind) = (node.text("apiVersion"), xr["kind"].as_str().unwrap_or(""));
        let found = |xrd| Some((xrd, schemas::of_version(xrd, api_version, kind)?));
        let Some((xrd, schema)) = xrds.iter().find_map(found) else {
            let message = format!("no XRD here defines {kind} of {api_version}");
            return Err(definitions.failure(Position::START, &message));
        };
        pruned = xr_fields::prune(&mut xr, schema);
        if let Some(before) = before {
            keep_defaults(&mut xr, &before.written, &before.stored);
            xr_fields::prune(&mut xr, schema);
        }
        schemas::apply_defaults(&mut xr, schema);
        // As kubectl does.
        let is_v2 = xrd["apiVersion"] == "apiextensions.crossplane.io/v2";
        let is_namespaced = xrd["spec"].get("scope").map_or(is_v2, |scope| scope == "Namespaced");
        if is_namespaced && xr["metadata"]["namespace"].is_null() {
            xr["metadata"]["namespace"] = "default".into();
        }
    }
    Ok(Versions { written, stored: xr, pruned })
}

/// A default that was once stored stays, whatever the XRD's default is now.
fn keep_defaults(new: &mut Json, written: &Json, stored: &Json) {
    let Some((new, stored)) = new.as_object_mut().zip(stored.as_object()) else { return };
    for (name, value) in stored {
        match new.get_mut(name) {
            Some(child) => keep_defaults(child, &written[name], value),
            None if written.get(name).is_none() => drop(new.insert(name.clone(), value.clone())),
            None => {}
        }
    }
}

/// Why the Composition may not be what the XR runs.
pub fn doubt(composition: &Node, xr: &Node) -> Option<String> {
    let name = composition.get("metadata").map_or("", |metadata| metadata.text("name"));
    (!is_chosen(composition, xr)).then(|| {
        format!(
            "The XR's compositionRef or compositionSelector does not pick {}. Give the Composition \
             that it picks.",
            quote(name)
        )
    })
}

/// A warning that the XR stays on an older revision. A revision has its Composition's labels, and
/// some of Crossplane's.
pub fn unselected_revision(xr: &Json, composition: &Node) -> Option<String> {
    let metadata = composition.get("metadata").map(Node::to_json).unwrap_or_default();
    let mut wanted = choices(xr)["compositionRevisionSelector"]["matchLabels"].as_object()?.iter();
    let (label, _) = wanted.find(|(label, value)| {
        !label.starts_with("crossplane.io/composition-") && metadata["labels"][label] != **value
    })?;
    Some(format!(
        "the XR's compositionRevisionSelector wants another value of the label {} than this \
         Composition has, so the XR does not get this revision; the plan takes it to",
        quote(label)
    ))
}

/// Where an XR chooses its Composition and its revision.
pub fn choices(xr: &Json) -> &Json {
    xr["spec"].get("crossplane").unwrap_or(&xr["spec"])
}

pub fn is_pinned(xr: &Json) -> bool {
    choices(xr)["compositionUpdatePolicy"] == "Manual"
}

/// Why a change may not reach the XR at once.
pub fn delay(xr: &Json) -> Option<&'static str> {
    if xr["metadata"]["annotations"][names::PAUSED] == "true" {
        Some("the XR is paused, so nothing happens until it is resumed")
    } else if is_pinned(xr) {
        Some("the XR's compositionUpdatePolicy is Manual; the plan takes it to be on this revision")
    } else {
        None
    }
}

fn from_claim(claim: &Json, kind: &str) -> Json {
    let name = claim["metadata"]["name"].as_str().unwrap_or_default();
    let namespace = claim["metadata"]["namespace"].as_str().unwrap_or("default");
    let map = |value: &Json| value.as_object().cloned().unwrap_or_default();
    let (mut labels, mut spec) = (map(&claim["metadata"]["labels"]), map(&claim["spec"]));
    labels.extend(names::CLAIM.map(String::from).into_iter().zip([name.into(), namespace.into()]));
    for claims_own in ["compositeDeletePolicy", "resourceRef", "writeConnectionSecretToRef"] {
        spec.remove(claims_own);
    }
    let reference = json!({
        "apiVersion": claim["apiVersion"], "kind": claim["kind"], "name": name, "namespace": namespace,
    });
    spec.insert("claimRef".to_owned(), reference);
    let generated = format!("{name}-{}", short_hash(&[namespace, name], 5));
    let xr_name = claim["spec"]["resourceRef"]["name"].as_str().unwrap_or(&generated);
    let mut metadata = json!({"name": xr_name, "labels": labels});
    if let Some(annotations) = claim["metadata"].get("annotations") {
        metadata["annotations"] = annotations.clone();
    }
    json!({"apiVersion": claim["apiVersion"], "kind": kind, "metadata": metadata, "spec": spec})
}

/// Takes from the live XR what an edit does not touch, unless the file has it too.
pub fn inherit(xr: &mut Document, live: &Document) -> Result<(), WriteError> {
    let kept: [&[&str]; 4] = [
        &["status"],
        &["metadata", "uid"],
        &["metadata", "creationTimestamp"],
        &["metadata", "labels", names::COMPOSITE],
    ];
    for path in kept {
        if let (None, Some(value)) = (xr.at(path), live.at(path)) {
            xr.set(path, value)?;
        }
    }
    Ok(())
}

/// Adds what the API server and Crossplane do before any step runs.
pub fn store(xr: &mut Document, composition: &Node) -> Result<(), WriteError> {
    let added =
        json!({"metadata": {"uid": xr_uid(xr), "labels": {names::COMPOSITE: *xr.meta("name")}}});
    inherit(xr, &Document::from(&added))?;
    let namespace = composition.get("spec").map(|it| it.text("writeConnectionSecretsToNamespace"));
    let path = ["spec", "writeConnectionSecretToRef"];
    let is_legacy = xr.meta("namespace").is_empty();
    if let Some(namespace) = namespace.filter(|it| is_legacy && !it.is_empty())
        && xr.at(&path).is_none()
    {
        xr.set(&path, &json!({"name": *xr.meta("uid"), "namespace": namespace}))?;
    }
    Ok(())
}
