//! What the XR in the cluster says about the files that a plan was given.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{quote, some_of};
use rollout_core::kube::{names, recognize::address};
use rollout_wire::{Document, Text, WriteError};
use serde_json::{Value as Json, json};

use super::xr;
use crate::{
    diff,
    files::xr_fields::{ADDED_TO_SPEC, ADDED_TO_STATUS},
};

/// Sentences on why the plan may not be what happens to the live XR.
pub fn doubts(live: &Document, file: &Json, composition: &str) -> Vec<String> {
    let mut doubts = Vec::new();
    let namespace = live.meta("namespace");
    if let Some(written) = file["metadata"]["namespace"].as_str()
        && !namespace.is_empty()
        && namespace != written
    {
        doubts.push(format!(
            "The live XR is in the namespace {namespace}, and its file in {written}."
        ));
    }
    if live.is_being_deleted() {
        doubts.push("The live XR is being deleted, and all its resources with it.".to_owned());
    }
    // Crossplane writes the reference, and then no longer looks at a selector.
    let reference =
        |xr: &Json| xr::choices(xr)["compositionRef"]["name"].as_str().map(String::from);
    if let (None, Some(name)) = (reference(file), live.to_json().ok().as_ref().and_then(reference))
        && name != composition
    {
        doubts.push(format!("The live XR runs the Composition {}. Give that one.", quote(&name)));
    }
    doubts
}

/// A sentence on the resources that the XR refers to, and that were not given.
pub fn missing_resources(live: &Document, given: &BTreeMap<Text, Document>) -> Option<String> {
    let given: BTreeSet<_> = given.values().map(|object| address(object, live)).collect();
    let lists = [&["spec", "crossplane", "resourceRefs"][..], &["spec", "resourceRefs"]];
    let missing = lists.into_iter().flat_map(|path| live.list(path).maps()).filter_map(|it| {
        let [name, namespace] = it.strs(["name", "namespace"]);
        let own = Some(live.meta("namespace")).filter(|own| !own.is_empty());
        let wanted = (name.into(), own.unwrap_or(namespace.into()), it.group_kind());
        let slash = if namespace.is_empty() { "" } else { "/" };
        (!name.is_empty() && !given.contains(&wanted))
            .then(|| format!("{} {namespace}{slash}{name}", wanted.2.kind))
    });
    let missing = some_of(missing, 6);
    (!missing.is_empty())
        .then(|| format!("The live XR composes {missing}, which --observed-resources lacks."))
}

/// What users set on an XR.
fn settings(xr: &Json) -> Json {
    let mut spec = xr["spec"].as_object().cloned().unwrap_or_default();
    spec.retain(|name, _| !ADDED_TO_SPEC.contains(&&**name));
    let [labels, annotations] = ["labels", "annotations"].map(|name| &xr["metadata"][name]);
    json!({"spec": spec, "metadata": {"labels": labels, "annotations": annotations}})
}

/// The paths of the fields that only `has` has. A list counts as one.
fn only_in(has: &Json, lacks: &Json) -> BTreeSet<Vec<String>> {
    let fields = diff::between(settings(has), settings(lacks), &Json::Null).into_iter();
    let keys = |field: diff::Field| {
        let key = |step| if let diff::Segment::Field(key) = step { Some(key) } else { None };
        field.path.into_iter().map_while(key).collect::<Vec<_>>()
    };
    let is_lacking = |path: &Vec<String>| path.iter().fold(lacks, |json, key| &json[key]).is_null();
    fields.map(keys).filter(is_lacking).collect()
}

/// Gives the XR what others have set on the live one, since applying the file leaves that alone.
/// Whoever owns a field that the file has may be the one who applies it.
pub fn keep_others_fields(
    xr: &mut Document,
    live: &Document,
    file: &Json,
) -> Result<(), WriteError> {
    let owners = |path: &Vec<String>| {
        let steps: Vec<String> = path.iter().map(|key| format!("f:{key}")).collect();
        let steps: Vec<&str> =
            ["fieldsV1"].into_iter().chain(steps.iter().map(String::as_str)).collect();
        let entries = live.list(&["metadata", "managedFields"]).maps();
        let owning = entries.filter(|entry| entry.at(&steps).is_some());
        owning.filter_map(|entry| entry.text(&["manager"])).collect::<BTreeSet<_>>()
    };
    let appliers: BTreeSet<Text> = only_in(file, &Json::Null).iter().flat_map(owners).collect();
    for path in only_in(&live.to_json().unwrap_or_default(), file) {
        let keys: Vec<&str> = path.iter().map(String::as_str).collect();
        if !appliers.is_empty()
            && !owners(&path).is_subset(&appliers)
            && let Some(value) = live.at(&keys)
        {
            xr.set(&keys, value)?;
        }
    }
    Ok(())
}

/// Gives the XR what Crossplane has filled in on the live one.
pub fn keep_crossplanes_choices(xr: &mut Document, live: &Document) -> Result<(), WriteError> {
    for name in ["claimRef", "compositionRef", "compositionRevisionRef", "compositionUpdatePolicy"]
    {
        for path in [&["spec", name][..], &["spec", "crossplane", name]] {
            if let (None, Some(value)) = (xr.at(path), live.at(path)) {
                xr.set(path, value)?;
            }
        }
    }
    Ok(())
}

/// A warning of what the live XR has and the planned one lacks. Whether applying the file removes
/// that depends on who has set it.
pub fn dropped_fields(live: &Document, planned: &Document, file: &Json) -> Option<String> {
    let steers = |keys: &[&str]| match keys {
        ["metadata", "annotations", name] => [names::SUSPEND, names::PAUSED].contains(name),
        ["metadata", "labels", name] => !name.starts_with("crossplane.io/"),
        _ => keys.len() > 1 && keys[0] == "spec",
    };
    let value = |xr: &Document, keys: &[&str]| xr.at(keys)?.to_json().ok();
    let dropped = only_in(&live.to_json().ok()?, file).into_iter().filter(|path| {
        let keys: Vec<&str> = path.iter().map(String::as_str).collect();
        steers(&keys) && value(live, &keys) != value(planned, &keys)
    });
    let spell = |path: Vec<String>| {
        diff::spell(&path.into_iter().map(diff::Segment::Field).collect::<Vec<_>>())
    };
    let dropped = some_of(dropped.map(spell), 6);
    (!dropped.is_empty()).then(|| {
        format!(
            "the live XR has {dropped}, and its file does not; the plan takes that as removed, but \
             what someone else has set stays when the file is applied"
        )
    })
}

/// The fields of its status that go when the pipeline no longer writes them.
pub fn pipelines_status(live: &Document) -> Vec<Text> {
    let is_foreign = |entry: &Document| {
        entry.text(&["manager"]).is_some_and(|manager| !manager.contains("crossplane"))
    };
    let entries = live.list(&["metadata", "managedFields"]).maps();
    let foreign: Vec<Document> = entries.filter(is_foreign).collect();
    let is_pipelines = |field: &Text| {
        let path = ["fieldsV1", "f:status", &format!("f:{field}")];
        !ADDED_TO_STATUS.contains(&&**field) && foreign.iter().all(|it| it.at(&path).is_none())
    };
    let status = live.map(&["status"]).unwrap_or_default().entries().unwrap_or_default();
    status.iter().map(|(field, _)| field.clone()).filter(is_pipelines).collect()
}
