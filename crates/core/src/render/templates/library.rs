//! Finds each chosen template: inline, pinned on the live resource, or fetched by Crossplane.

use std::collections::BTreeMap;

use rollout_base::fault::text;
use rollout_wire::{
    Document, Malformed, Text, Value,
    proto::{ResourceSelector, resource_selector::Match},
    short_hash,
};

use super::{
    Merger,
    choice::Choice,
    pins::{self, Pin},
};
use crate::{
    call::Call,
    input::{ApplyStrategy, Source, Strategies, Templates, UpdateStrategy},
    kube::{
        names,
        query::{Purpose, Query, is_object_name},
    },
    render::lookups::{Answer, Reach, Search},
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

/// Why a resource's templates can't be merged.
#[derive(Clone)]
pub struct Unusable {
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone)]
pub enum Cause {
    /// The choice of names, an inline template, or a stored format.
    Input,
    /// What the cluster holds.
    LiveState,
    /// The template of this name is enforced, and missing or unfit.
    Enforced(Text),
}

impl From<String> for Unusable {
    fn from(message: String) -> Self {
        Self { message, cause: Cause::Input }
    }
}

/// A name that the cluster has to supply, with the stricter strategies of all that chose it.
#[derive(Clone, Copy)]
struct Wanted<'c> {
    choice: &'c Choice,
    strategies: Strategies,
}

#[derive(Clone)]
enum Found {
    Unfetched,
    Missing,
    /// Why the search has no clear answer.
    Unclear(&'static str),
    /// It has this, and not a map, at the field path.
    Unfit(&'static str),
    Template {
        uid: Text,
        body: Document,
    },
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
        annotations: &[Text],
        call: &mut Call,
    ) -> Result<Stack, Unusable> {
        if choices.is_empty() {
            return Ok(Stack::Empty);
        }
        call.budget
            .spend(20 * choices.len() + annotations.iter().map(|it| it.len() / 2).sum::<usize>())
            .map_err(text)?;
        let mut live_pins = BTreeMap::new();
        for annotation in annotations {
            live_pins.extend(pins::read(annotation)?);
        }
        let wanted = self.wanted_from_cluster(choices)?;
        // All are asked for before any is refused, so that every call has the same requirements.
        let found: Vec<_> = wanted
            .iter()
            .map(|(name, wanted)| Ok((*name, self.resolve(*wanted, live_pins.get(*name), call)?)))
            .collect();
        let found = found.into_iter().collect::<Result<BTreeMap<_, _>, Unusable>>()?;
        if found.values().any(|found| matches!(found, Found::Unfetched)) {
            return Ok(Stack::Unfetched);
        }

        let (mut base, mut status, mut pins) = (Document::default(), Vec::new(), Vec::new());
        let cause = if wanted.is_empty() { Cause::Input } else { Cause::LiveState };
        let unusable = |message| Unusable { message, cause: cause.clone() };
        let mut unpinned = wanted;
        for choice @ Choice { name, .. } in choices {
            let (uid, body) = match (self.settings.inline.get(name), found.get(name)) {
                (Some(inline), _) => (None, usable_part(inline).map_err(text)?),
                (None, Some(Found::Template { uid, body })) => (Some(uid), body.clone()),
                _ => continue,
            };
            let mut merger = Merger::new(&self.settings.lists, call.budget);
            base = merger
                .maps(&base, &body)
                .map_err(|error| unusable(format!("{choice}: {error}")))?;
            status.push(
                Document::of_present([("name", Some(name.into())), ("uid", uid.map(Value::from))])
                    .into(),
            );
            if let Some((uid, Wanted { strategies, .. })) = uid.zip(unpinned.remove(name)) {
                let body = (strategies.update == UpdateStrategy::OnCreate).then_some(body);
                pins.push((name, Pin { uid: uid.clone(), body }));
            }
        }
        let annotation = (!pins.is_empty())
            .then(|| pins::write(&pins, call.budget))
            .transpose()
            .map_err(unusable)?;
        Ok(Stack::Merged(Merged {
            bytes: base.wire_len() + annotation.as_deref().map_or(0, str::len),
            base,
            pins: annotation,
            pins_a_body: pins.iter().any(|(_, pin)| pin.body.is_some()),
            status: status.into(),
        }))
    }

    fn wanted_from_cluster<'c>(
        &self,
        choices: &[&'c Choice],
    ) -> Result<BTreeMap<&'c Text, Wanted<'c>>, String> {
        let mut by_name = BTreeMap::new();
        for choice in
            choices.iter().filter(|choice| !self.settings.inline.contains_key(&choice.name))
        {
            if choice.named_by.is_some() && self.settings.source.match_labels.is_none() {
                return Err(format!(
                    "{choice} is not inline; \
                     set templates.source.matchLabels to the labels of the objects that may be chosen, \
                     or to {{}} for all"
                ));
            }
            let wanted = Wanted { choice, strategies: choice.strategies };
            let strictest = &mut by_name.entry(&choice.name).or_insert(wanted).strategies;
            strictest.update = strictest.update.min(choice.strategies.update);
            strictest.apply = strictest.apply.min(choice.strategies.apply);
        }
        Ok(by_name)
    }

    fn resolve(
        &mut self,
        Wanted { choice, strategies }: Wanted,
        pin: Option<&Pin>,
        call: &mut Call,
    ) -> Result<Found, Unusable> {
        let (name, source) = (&choice.name, &self.settings.source);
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
            self.fetched.insert(name.clone(), fetch(source, choice, call)?);
        }
        let found = self.fetched.get(name).cloned().unwrap_or(Found::Unfetched);
        let missing = |fix: &str| {
            let is_filtered = source.match_labels.iter().flatten().next().is_some();
            let labelled = if is_filtered { " with the labels in source.matchLabels" } else { "" };
            format!("{choice} is not inline, and no {}{labelled} has that name; {fix}", source.kind)
        };
        let is_enforced = strategies.apply == ApplyStrategy::Enforce;
        let message = match (found, pinned) {
            (Found::Unclear(why), _) => {
                let message = format!("{choice}, from templates.source: {why}");
                return Err(Unusable { message, cause: Cause::LiveState });
            }
            (Found::Unfit(found), _) => format!(
                "{choice} has {found} at {}; put a partial resource there, or set templates.source.fieldPath",
                source.field_path
            ),
            (Found::Missing, _) if is_enforced => {
                missing("create it, or use applyStrategy: optional")
            }
            (Found::Missing, None) if pin.is_some() => missing(
                "the live resource uses it and would lose its fields, so create it again, or stop naming it",
            ),
            (Found::Missing, Some(found)) | (found, _) => return Ok(found),
        };
        let cause = if is_enforced { Cause::Enforced(name.clone()) } else { Cause::LiveState };
        Err(Unusable { message, cause })
    }
}

fn fetch(source: &Source, choice: &Choice, call: &mut Call) -> Result<Found, String> {
    let name = &*choice.name;
    if !is_object_name(name) {
        return Err(format!("{choice} is not inline, and no object can have that name"));
    }
    call.budget.spend(2_000).map_err(text)?;
    let search = Search {
        api_version: &source.api_version,
        kind: &source.kind,
        name: Some(choice.name.clone()),
        labels: source.match_labels.clone().unwrap_or_default(),
        reach: Reach::new(source.namespace.as_deref().map(Text::from), source.all_namespaces),
    };
    let object = match search.run(call, |selector| query(name, selector)).map_err(text)? {
        Answer::Pending => return Ok(Found::Unfetched),
        Answer::Unclear(why) => return Ok(Found::Unclear(why)),
        Answer::Found { mut objects, .. } => objects.pop(),
    };
    let Some(object) = object else { return Ok(Found::Missing) };
    match object.at(&source.field_path.keys().unwrap_or_default()) {
        Some(Value::Map(body)) => {
            Ok(Found::Template { uid: object.meta("uid"), body: usable_part(&body).map_err(text)? })
        }
        other => Ok(Found::Unfit(other.map_or("nothing", |value| value.describe()))),
    }
}

/// Templates that are found by their labels share one list.
fn query(name: &str, selector: ResourceSelector) -> Query {
    if !matches!(selector.r#match, Some(Match::MatchName(_))) {
        return Query::new(Purpose::Lookup, selector);
    }
    let hash = short_hash(&[&selector.api_version, &selector.kind, selector.namespace(), name], 12);
    Query { name: format!("rollout-template-{name}-{hash}"), selector }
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
