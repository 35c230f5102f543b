//! What the XR in the cluster says about the files that a plan was given.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::xr::Versions;
use crate::{
    cli::{
        plan::diff,
        xr_fields::{ADDED_TO_SPEC, ADDED_TO_STATUS},
    },
    fault::some_of,
    kube::names,
    wire::{Document, Text},
};

/// A sentence on the resources that the XR refers to, and that were not given.
pub fn missing_resources(live: &Document, given: &BTreeMap<Text, Document>) -> Option<String> {
    let given: BTreeSet<_> = given.values().map(|it| (it.group_kind(), it.meta("name"))).collect();
    let lists = [&["spec", "crossplane", "resourceRefs"][..], &["spec", "resourceRefs"]];
    let references = lists.into_iter().flat_map(|path| live.list(path).maps());
    let missing = references
        .map(|it| (it.group_kind(), it.text(&["name"]).unwrap_or_default()))
        .filter(|reference| !given.contains(reference));
    let missing = some_of(missing.map(|(of, name)| format!("{} {name}", of.kind)), 6);
    (!missing.is_empty())
        .then(|| format!("The live XR composes {missing}, which --observed-resources lacks."))
}

/// A warning of what the live XR has and its file lacks. Whether applying the file removes that
/// depends on who has set it.
pub fn dropped_fields(live: &Document, file: &Versions) -> Option<String> {
    let steering = |xr: &Json| {
        let mut spec = xr["spec"].as_object().cloned().unwrap_or_default();
        spec.retain(|name, _| !ADDED_TO_SPEC.contains(&&**name));
        let mut annotations =
            xr["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.retain(|name, _| name == names::SUSPEND || name == names::PAUSED);
        json!({"spec": spec, "metadata": {"annotations": annotations}})
    };
    let live = steering(&live.to_json().ok()?);
    let lacked = diff::between(live.clone(), steering(&file.written), &Json::Null);
    let differing = diff::between(live, steering(&file.stored), &Json::Null);
    let dropped = lacked.iter().filter(|field| {
        let is_in_list = field.path.iter().any(|step| !matches!(step, diff::Step::Field(_)));
        field.new.is_none()
            && !is_in_list
            && differing.iter().any(|it| it.path.starts_with(&field.path))
    });
    let dropped = some_of(dropped.map(|field| diff::spell(&field.path)), 6);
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
