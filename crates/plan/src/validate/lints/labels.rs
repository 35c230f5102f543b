//! Label paths that get GCP's rules, or a cloud's, where others are likely meant.

use rollout_base::{fault::Fault, limits::Budget};
use rollout_core::input::{Cloud, Input, LabelPath, Labels, ProviderGroup, Selector};
use rollout_wire::Segment;
use serde_json::Value as Json;

use super::{bodies, keys};

pub fn warnings(json: &Json, input: &Input) -> Vec<Fault> {
    let Some(labels) = &input.labels else { return Vec::new() };
    let without_rules = labels.paths.iter().filter(|entry| entry.rules.is_none());
    without_rules
        .filter_map(|entry| {
            let message = suggestion(entry, labels, &selected_api_versions(entry, json, input))?;
            Some(Fault::new(format!("{}.path", entry.place), message))
        })
        .collect()
}

fn suggestion(entry: &LabelPath, labels: &Labels, api_versions: &[&str]) -> Option<String> {
    if entry.path.keys().is_some_and(|keys| keys == ["metadata", "labels"]) {
        let message = "these are Kubernetes labels, but what the layers add may follow GCP's \
                       rules; add rules: kubernetes";
        return Some(message.into());
    }
    let groups = api_versions.iter().filter_map(|it| ProviderGroup::parse(it.split('/').next()?));
    let mut clouds = groups.map(|group| group.cloud);
    if let Some(cloud) = clouds.find(|cloud| *cloud != Cloud::Gcp && !labels.enables(*cloud)) {
        let name = cloud.name();
        return Some(format!(
            "the layers are written by GCP's rules to a resource of {name}; add rules: {name}, or \
             add {name} to labels.clouds"
        ));
    }
    // The kinds that an earlier step composes are not known, so the field's name must do.
    let is_tags =
        matches!(entry.path.segments().last(), Some(Segment::Field(name)) if name == "tags");
    let enables_tags = labels.enables(Cloud::Aws) || labels.enables(Cloud::Azure);
    (is_tags && api_versions.is_empty() && !enables_tags).then(|| {
        "the layers are written to these tags by GCP's rules; add rules: aws, azure or none, or \
         rules: gcp if that is meant"
            .into()
    })
}

/// It covers only the resources that the input composes itself.
fn selected_api_versions<'j>(entry: &LabelPath, json: &'j Json, input: &Input) -> Vec<&'j str> {
    let budget = Budget::default();
    let selects_key = |key: &str| {
        entry.select.iter().any(|selector| {
            matches!(selector, Selector::Pattern(pattern) if pattern.matches(key, &budget) == Ok(true))
        })
    };
    let selects_group = |name: &str| {
        let mut groups = input.groups.iter().enumerate().filter(|(_, group)| group.name == name);
        groups.any(|(at, group)| {
            entry.select.iter().any(|it| matches!(it, Selector::Group(selected) if *selected == at))
                || group
                    .replicated()
                    .is_some_and(|it| keys::members(it).iter().any(|key| selects_key(key)))
        })
    };
    let selected = bodies(json).filter(|(composed, place, _)| {
        let name = composed["name"].as_str().unwrap_or_default();
        if place.starts_with("groups") { selects_group(name) } else { selects_key(name) }
    });
    selected.filter_map(|(_, _, body)| body["apiVersion"].as_str()).collect()
}
