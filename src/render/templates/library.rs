//! Finds each chosen template: inline, pinned on the live resource, or fetched by Crossplane.

use std::collections::BTreeMap;

use super::{
    Merger,
    choice::Choice,
    pins::{self, Pin},
};
use crate::{
    call::Call,
    fault::{quote, text},
    input::{ApplyStrategy, Source, Strategies, Templates, UpdateStrategy},
    kube::names,
    wire::{
        Document, Malformed, Text, Value,
        proto::{Capability, ResourceSelector, resource_selector::Match},
        short_hash,
    },
};

/// A resource's templates, merged.
pub enum Stack {
    /// Nothing was chosen.
    Empty,
    Unfetched,
    Merged(Merged),
}

pub struct Merged {
    pub base: Document,
    pub pins: Option<Text>,
    pub pins_a_body: bool,
    pub status: Value,
    /// The most that it adds to a resource.
    pub bytes: usize,
}

#[derive(Clone)]
enum Found {
    Unfetched,
    Missing,
    Template { uid: Text, body: Document },
}

pub struct Library<'a> {
    settings: &'a Templates,
    fetched: BTreeMap<Text, Found>,
}

impl<'a> Library<'a> {
    pub fn new(settings: &'a Templates) -> Self {
        Self { settings, fetched: BTreeMap::new() }
    }

    pub fn stack(
        &mut self,
        choices: &[&Choice],
        live_pins: Option<&str>,
        call: &mut Call,
    ) -> Result<Stack, String> {
        if choices.is_empty() {
            return Ok(Stack::Empty);
        }
        call.budget.spend(20 * choices.len() + live_pins.map_or(0, str::len) / 2).map_err(text)?;
        let live_pins = live_pins.map(pins::read).transpose()?.unwrap_or_default();
        let mut found = BTreeMap::new();
        let strategies = self.cluster_strategies(choices)?;
        for (name, strategies) in &strategies {
            found.insert(*name, self.resolve(name, *strategies, live_pins.get(*name), call)?);
        }
        if found.values().any(|found| matches!(found, Found::Unfetched)) {
            return Ok(Stack::Unfetched);
        }

        let (mut base, mut status, mut pins) = (Document::default(), Vec::new(), Vec::new());
        let mut unpinned = strategies;
        for Choice { name, .. } in choices {
            let (uid, body) = match (self.settings.inline.get(name), found.get(name)) {
                (Some(inline), _) => (None, usable_part(inline).map_err(text)?),
                (None, Some(Found::Template { uid, body })) => (Some(uid), body.clone()),
                _ => continue,
            };
            let mut merger = Merger::new(&self.settings.lists, call.budget);
            base = merger
                .maps(&base, &body)
                .map_err(|error| format!("template {}: {error}", quote(name)))?;
            status.push(
                Document::of_present([("name", Some(name.into())), ("uid", uid.map(Value::from))])
                    .into(),
            );
            if let Some((uid, strategies)) = uid.zip(unpinned.remove(name)) {
                let body = (strategies.update == UpdateStrategy::OnCreate).then_some(body);
                pins.push((name, Pin { uid: uid.clone(), body }));
            }
        }
        let annotation = (!pins.is_empty()).then(|| pins::write(&pins, call.budget)).transpose()?;
        Ok(Stack::Merged(Merged {
            bytes: base.wire_len() + annotation.as_deref().map_or(0, str::len),
            base,
            pins: annotation,
            pins_a_body: pins.iter().any(|(_, pin)| pin.body.is_some()),
            status: status.into(),
        }))
    }

    /// For each name that is not inline, the stricter strategies of all that chose it.
    fn cluster_strategies<'c>(
        &self,
        choices: &[&'c Choice],
    ) -> Result<BTreeMap<&'c Text, Strategies>, String> {
        let mut by_name = BTreeMap::new();
        for choice in
            choices.iter().filter(|choice| !self.settings.inline.contains_key(&choice.name))
        {
            if !choice.is_literal && self.settings.source.match_labels.is_none() {
                return Err(format!(
                    "template {} is not inline, and its name comes from an annotation or an expression; \
                     set templates.source.matchLabels to the labels of the objects that may be chosen, \
                     or to {{}} for all",
                    quote(&choice.name)
                ));
            }
            let strictest: &mut Strategies =
                by_name.entry(&choice.name).or_insert(choice.strategies);
            strictest.update = strictest.update.min(choice.strategies.update);
            strictest.apply = strictest.apply.min(choice.strategies.apply);
        }
        Ok(by_name)
    }

    fn resolve(
        &mut self,
        name: &Text,
        strategies: Strategies,
        pin: Option<&Pin>,
        call: &mut Call,
    ) -> Result<Found, String> {
        let pinned = match pin {
            Some(Pin { uid, body: Some(body) }) => {
                Some(Found::Template { uid: uid.clone(), body: usable_part(body).map_err(text)? })
            }
            _ => None,
        };
        if let (Some(pinned), UpdateStrategy::OnCreate) = (&pinned, strategies.update) {
            return Ok(pinned.clone());
        }
        if !self.fetched.contains_key(name) {
            self.fetched.insert(name.clone(), fetch(&self.settings.source, name, call)?);
        }
        let missing = |why: &str| {
            let Source { kind, match_labels, .. } = &self.settings.source;
            let labelled = if match_labels.iter().flatten().next().is_some() {
                " with the labels in source.matchLabels"
            } else {
                ""
            };
            Err(format!(
                "template {} is not inline, and no {kind}{labelled} has that name; {why}",
                quote(name)
            ))
        };
        match (self.fetched.get(name), strategies.apply, pinned) {
            (Some(Found::Missing), ApplyStrategy::Enforce, _) => {
                missing("create it, or use applyStrategy: optional")
            }
            (Some(Found::Missing), ApplyStrategy::Optional, Some(pinned)) => Ok(pinned),
            (Some(Found::Missing), ApplyStrategy::Optional, None) if pin.is_some() => missing(
                "the live resource uses it and would lose its fields, so create it again, or stop naming it",
            ),
            (found, ..) => Ok(found.cloned().unwrap_or(Found::Unfetched)),
        }
    }
}

/// Asks for the object, on this call as on every other, and reads Crossplane's answer.
fn fetch(source: &Source, name: &str, call: &mut Call) -> Result<Found, String> {
    if name.len() > 253 || name.contains(['/', '%']) || name == "." || name == ".." {
        return Err(format!(
            "template {} is not inline, and no object can have that name",
            quote(name)
        ));
    }
    call.budget.spend(2_000).map_err(text)?;
    // Crossplane may answer with what an earlier reconcile asked for under the same name, so the
    // name follows the selector.
    let namespace = source.namespace.as_deref().unwrap_or_default();
    let hash = short_hash(&[&source.api_version, &source.kind, namespace, name], 12);
    let requirement = format!("rollout-template-{name}-{hash}");
    let selector = ResourceSelector {
        api_version: source.api_version.clone(),
        kind: source.kind.clone(),
        namespace: source.namespace.clone(),
        r#match: Some(Match::MatchName(name.to_owned())),
    };
    // 1.x reads only the old field, and can't be told from 2.0 and 2.1.
    if !call.request.advertises(Capability::RequiredResources) {
        call.requirements.extra_resources.insert(requirement.clone(), selector.clone());
    }
    call.requirements.resources.insert(requirement.clone(), selector);

    let Some(answer) = call.request.required_resources.get(requirement.as_str()) else {
        return Ok(Found::Unfetched);
    };
    let is_open = |object: &&Document| {
        source
            .match_labels
            .iter()
            .flatten()
            .all(|(key, value)| object.label(key).is_some_and(|v| v == *value))
    };
    let Some(object) = answer.first().filter(is_open) else { return Ok(Found::Missing) };
    match object.at(&source.field_path.keys().unwrap_or_default()) {
        Some(Value::Map(body)) => {
            Ok(Found::Template { uid: object.meta("uid"), body: usable_part(&body).map_err(text)? })
        }
        other => Err(format!(
            "template {} has {} at {}; put a partial resource there, or set templates.source.fieldPath",
            quote(name),
            other.map_or("nothing", |value| value.describe()),
            source.field_path
        )),
    }
}

/// A template without the fields that could change a resource's identity, or steer this function.
fn usable_part(template: &Document) -> Result<Document, Malformed> {
    let is_reserved =
        |key: &str| key.starts_with("crossplane.io/") || key.starts_with(names::PREFIX);
    let mut metadata = Vec::new();
    for field in ["labels", "annotations"] {
        match template.at(&["metadata", field]) {
            Some(Value::Map(map)) => {
                let entries = map.entries()?;
                let allowed: Document =
                    entries.iter().filter(|(key, _)| !is_reserved(key)).cloned().collect();
                metadata.extend((!allowed.is_empty()).then(|| (field, allowed.into())));
            }
            Some(Value::Null) => metadata.push((field, Value::Null)),
            _ => {}
        }
    }
    let metadata = (!metadata.is_empty())
        .then(|| (Text::from_static("metadata"), Document::of(metadata).into()));
    let is_ignored = |key: &str| matches!(key, "apiVersion" | "kind" | "metadata" | "status");
    Ok(template
        .entries()?
        .iter()
        .filter(|(key, _)| !is_ignored(key))
        .cloned()
        .chain(metadata)
        .collect())
}
