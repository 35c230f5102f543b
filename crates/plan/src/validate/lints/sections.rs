//! Resources, groups, RolloutKinds and templates that are unlikely to work.

use std::collections::BTreeMap;

use rollout_base::fault::{Fault, quote};
use rollout_core::{
    input::{Input, ListStrategy},
    kube::names,
};
use rollout_expr::holds_expression;
use rollout_wire::{FieldPath, Segment};
use serde_json::Value as Json;

use super::{bodies, keys};

pub fn warnings(input: &Input) -> Vec<Fault> {
    unreachable_lists(input).into_iter().chain(closed_source(input)).collect()
}

/// What is Fatal whenever the entry is composed.
pub fn errors(json: &Json, input: &Input) -> Vec<Fault> {
    let mut found = Vec::new();
    for (entry, place, body) in bodies(json) {
        let is_literal =
            |value: &Json| !value.is_null() && !value.as_str().is_some_and(holds_expression);
        let wave = &body["metadata"]["annotations"][names::WAVE];
        if is_literal(wave) && wave.as_str().is_none_or(|text| text.parse::<i64>().is_err()) {
            let place = format!("{place}.metadata.annotations.{}", names::WAVE);
            found.push(Fault::new(
                place,
                format!("got {wave}; want an integer in quotes, such as \"1\""),
            ));
        }
        if is_literal(&body["metadata"]["name"]) && entry["replicas"].as_u64() > Some(1) {
            let message = "every member would have this name; leave it out, or put ${index} in it";
            found.push(Fault::new(format!("{place}.metadata.name"), message));
        }
    }
    let unconditional = input.resources.iter().filter(|entry| entry.condition.is_none());
    let mut owners: BTreeMap<_, _> =
        unconditional.map(|entry| (entry.name.clone(), &entry.place)).collect();
    for group in &input.groups {
        let Some(replicated) = group.replicated() else { continue };
        let count =
            keys::counted(replicated).and_then(|it| it.replicas.fixed()).map_or(0, |count| *count);
        let mut keys = keys::members(replicated).into_iter().take(count);
        if let Some((key, owner)) =
            keys.find_map(|key| Some((key.clone(), owners.insert(key, &group.place)?)))
        {
            let message = format!(
                "the key {} is already composed by {owner}; use a pattern with {{0}} that no other key fits",
                quote(&key)
            );
            found.push(Fault::new(format!("{}.namePattern", group.place), message));
        }
    }
    found
}

fn closed_source(input: &Input) -> Option<Fault> {
    let templates = input
        .templates
        .as_ref()
        .filter(|t| t.inline.is_empty() && t.source.match_labels.is_none())?;
    let is_open = |apply: &rollout_core::input::Apply| {
        apply.from_composite || apply.names.iter().any(|name| name.fixed().is_none())
    };
    let message = "a name from an annotation or an expression is fetched only if \
                   templates.source.matchLabels is set; set it, if only to {}";
    templates
        .apply
        .iter()
        .position(is_open)
        .map(|at| Fault::new(format!("templates.apply[{at}]"), message))
}

fn unreachable_lists(input: &Input) -> Vec<Fault> {
    let lists = input.templates.as_ref().map_or(&[][..], |templates| &templates.lists);
    let mut found = Vec::new();
    for rule in lists {
        let segments = rule.path.segments();
        let Some(last_wildcard) =
            segments.iter().rposition(|segment| *segment == Segment::Wildcard)
        else {
            continue;
        };
        let outer = FieldPath::from(segments[..last_wildcard].to_vec());
        let is_merged = lists.iter().any(|other| {
            other.path == outer && matches!(other.strategy, ListStrategy::Merge { .. })
        });
        // A wildcard may as well stand for the keys of a map, so only the well-known lists count.
        let is_list = matches!(outer.segments().last(), Some(Segment::Field(name)) if name.to_lowercase().ends_with("containers"));
        if is_list && !is_merged {
            let message = format!(
                "this has no effect while {outer} is replaced whole; add {{path: {outer}, strategy: merge, key: name}}"
            );
            found.push(Fault::new(format!("{}.path", rule.place), message));
        }
    }
    found
}
