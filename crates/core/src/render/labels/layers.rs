//! Stacks the layers of labels. No message here may hold a label's value.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{
    fault::{Fault, quote, some_of, text},
    limits::Budget,
};
use rollout_wire::{Document, Entry, Text};

use super::{
    layer::{Edits, Label, Patterns, any_matches},
    profile::Profile,
    syntax::{Part, Syntax},
};
use crate::{
    call::Call,
    input::{Labels, OnInvalid, Setting},
    kube::names,
};

/// Which layers a map gets, besides its own labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It is only normalized.
    Nothing,
    OnlyOwnership,
    AsConfigured,
    /// As configured, and ownership in any case.
    WithOwnership,
}

/// The `labels` section, with its expressions computed.
pub struct Layers {
    pub children: bool,
    reject: bool,
    rename: Vec<(Text, Text)>,
    remove: Patterns,
    defaults: Document,
    inherited: Document,
    overrides: Document,
    ownership: bool,
    /// The ownership labels that every resource shares.
    owner: Vec<(&'static str, Text)>,
    normalized: BTreeMap<Syntax, Normalized>,
}

/// The layers that all resources share, in one syntax.
struct Normalized {
    edits: Edits,
    /// Defaults, then inherited labels; or why they are invalid.
    under: Result<Vec<Label>, String>,
    overrides: Result<Vec<Label>, String>,
    owner: Vec<Entry>,
}

/// The layers for one map of one resource.
pub struct Stack<'a> {
    layers: &'a Layers,
    shared: &'a Normalized,
    pub profile: Profile,
    reach: Reach,
    resource_key: &'a Text,
    budget: &'a Budget,
}

impl Layers {
    pub fn new(settings: &Labels, call: &Call) -> Result<Self, Fault> {
        let evaluator = &call.evaluator;
        let patterns = |settings: &[Setting<_>]| {
            settings.iter().map(|s| s.get(evaluator)).collect::<Result<Vec<_>, _>>()
        };
        let rename = settings.rename.get(evaluator)?.entries().unwrap_or_default();
        let owner = [
            ("crossplane-composite", call.xr.meta("name")),
            ("crossplane-namespace", call.xr.meta("namespace")),
        ];
        Ok(Self {
            rename: rename
                .iter()
                .filter_map(|(old, new)| Some((old.clone(), new.scalar_text()?)))
                .collect(),
            reject: settings.on_invalid.get(evaluator)? == OnInvalid::Reject,
            remove: patterns(&settings.remove)?,
            inherited: inherited(&patterns(&settings.inherit)?, call)?,
            defaults: settings.defaults.get(evaluator)?,
            children: settings.children.get(evaluator)?,
            overrides: settings.overrides.get(evaluator)?,
            ownership: settings.ownership.get(evaluator)?,
            owner: owner.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
            normalized: BTreeMap::new(),
        })
    }

    pub fn stack<'a>(
        &'a mut self,
        profile: Profile,
        reach: Reach,
        resource_key: &'a Text,
        budget: &'a Budget,
    ) -> Stack<'a> {
        if !self.normalized.contains_key(&profile.added) {
            self.normalized.insert(profile.added, self.normalize(profile.added, budget));
        }
        let shared = &self.normalized[&profile.added];
        Stack { layers: self, shared, profile, reach, resource_key, budget }
    }

    fn normalize(&self, syntax: Syntax, budget: &Budget) -> Normalized {
        let edits = Edits::new(syntax, self.reject, &self.rename, self.remove.clone());
        let layer = |name: &str, labels: &Document| {
            let entries = labels.entries().map_err(text);
            let layer = entries.and_then(|entries| edits.apply(&entries, syntax, budget));
            layer.map_err(|why| format!("in {name}, {why}"))
        };
        let under = layer("labels.defaults", &self.defaults).and_then(|mut under| {
            under.extend(layer("the labels inherited from the XR", &self.inherited)?);
            Ok(under)
        });
        let overrides = layer("labels.overrides", &self.overrides);
        let owner = self.owner.iter().map(|(key, value)| ownership(key, value, syntax)).collect();
        Normalized { edits, under, overrides, owner }
    }
}

fn inherited(patterns: &Patterns, call: &Call) -> Result<Document, Fault> {
    let labels = call.xr.map(&["metadata", "labels"]).filter(|_| !patterns.is_empty());
    let labels =
        labels.unwrap_or_default().entries().map_err(|e| Fault::new("the XR's labels", e))?;
    let mut inherited = Vec::new();
    for entry in labels.iter() {
        // An XR that is a member itself has our marks, which are no business of its resources.
        if !names::is_mark(&entry.0) && any_matches(patterns, &entry.0, call.budget)? {
            inherited.push(entry.clone());
        }
    }
    Ok(inherited.into_iter().collect())
}

/// Always normalized, since a user can't fix these.
fn ownership(key: &'static str, value: &Text, syntax: Syntax) -> Entry {
    (Text::from_static(key), syntax.normalize(value, Part::Value).into())
}

impl Stack<'_> {
    fn is_configured(&self) -> bool {
        matches!(self.reach, Reach::AsConfigured | Reach::WithOwnership)
    }

    fn has_ownership(&self) -> bool {
        match self.reach {
            Reach::Nothing => false,
            Reach::AsConfigured => self.layers.ownership,
            Reach::OnlyOwnership | Reach::WithOwnership => true,
        }
    }

    pub fn adds_labels(&self) -> bool {
        let is_empty = |layer: &Result<Vec<Label>, String>| layer.as_ref().is_ok_and(Vec::is_empty);
        self.has_ownership()
            || self.is_configured()
                && !(is_empty(&self.shared.under) && is_empty(&self.shared.overrides))
    }

    pub fn reaches_children(&self) -> bool {
        self.layers.children
    }

    /// All the labels of a map that has `entries` itself.
    pub fn merge(&self, entries: &[Entry]) -> Result<Document, String> {
        if !self.profile.has_marks {
            return self.around(&self.own(entries)?);
        }
        let is_ours = |key: &str| key.starts_with(names::PREFIX);
        let (ours, own): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(|it| is_ours(&it.0));
        let layered = self.around(&self.own(&own)?)?.entries().map_err(text)?;
        Ok(layered.iter().filter(|it| !is_ours(&it.0)).cloned().chain(ours).collect())
    }

    /// The resource's own layer.
    pub fn own(&self, entries: &[Entry]) -> Result<Vec<Label>, String> {
        if self.is_configured() {
            // A mistake in a lower layer is told first.
            self.shared.under.as_ref()?;
            return self.shared.edits.apply(entries, self.profile.own, self.budget);
        }
        let only_normalize = Edits::new(self.profile.added, self.layers.reject, &[], Vec::new());
        only_normalize.apply(entries, self.profile.own, self.budget)
    }

    /// The other layers, under and over the resource's own.
    pub fn around(&self, own: &[Label]) -> Result<Document, String> {
        let (under, overrides): (&[Label], &[Label]) = if self.is_configured() {
            (self.shared.under.as_ref()?, self.shared.overrides.as_ref()?)
        } else {
            (&[], &[])
        };
        let mut labels = Vec::with_capacity(under.len() + own.len() + overrides.len() + 3);
        if self.profile.own == self.profile.added {
            labels.extend(under.iter().chain(own).chain(overrides).map(Label::entry));
        } else {
            self.keep_own_keys(under, own, overrides, &mut labels)?;
        }
        if self.has_ownership() {
            labels.extend_from_slice(&self.shared.owner);
            labels.push(ownership("crossplane-resource", self.resource_key, self.profile.added));
        }
        self.budget.spend(8 * labels.len()).map_err(text)?;
        if self.profile.own.ignores_case() {
            let identified = labels.into_iter().map(|it| (self.profile.own.identity(&it.0), it));
            labels = identified.collect::<BTreeMap<_, _>>().into_values().collect();
        }
        self.within_limit(labels.into_iter().collect())
    }

    /// Where the resource's own keys follow other rules, one label can have two forms: its own
    /// `R&D`, and a layer's `R-D`. It keeps the resource's key, and gets the winning value.
    fn keep_own_keys(
        &self,
        under: &[Label],
        own: &[Label],
        overrides: &[Label],
        labels: &mut Vec<Entry>,
    ) -> Result<(), String> {
        let compared = under.iter().chain(own).chain(overrides).map(|it| it.spelling.len()).sum();
        self.budget.spend_on_bytes(compared).map_err(text)?;
        let name = |label: &Label| self.profile.own.identity(&label.spelling);
        let taken: BTreeSet<Text> = own.iter().map(name).collect();
        let is_new = |label: &&Label| !taken.contains(&name(label));
        let forced: BTreeMap<Text, &Label> = overrides.iter().map(|it| (name(it), it)).collect();
        labels.extend(under.iter().filter(is_new).map(Label::entry));
        labels.extend(own.iter().map(|label| match forced.get(&name(label)) {
            // One that needed no correction may differ in case, and the winner gives the spelling.
            Some(winner) if winner.key == winner.spelling => winner.entry(),
            Some(winner) => (label.key.clone(), winner.value.clone().into()),
            None => label.entry(),
        }));
        labels.extend(overrides.iter().filter(is_new).map(Label::entry));
        Ok(())
    }

    fn within_limit(&self, labels: Document) -> Result<Document, String> {
        let Profile { limit, providers_keys, added, .. } = self.profile;
        if labels.len() <= limit {
            return Ok(labels);
        }
        let count = labels.len() - providers_keys.iter().filter_map(|key| labels.get(key)).count();
        if count <= limit {
            return Ok(labels);
        }
        let entries = labels.entries().unwrap_or_default();
        let keys = some_of(entries.iter().map(|(key, _)| quote(key)), limit + 8);
        let noun = if added == Syntax::Gcp { "labels" } else { "tags" };
        let room = match providers_keys.len() {
            0 | 1 => String::new(),
            several => format!(" (the provider adds {several} more)"),
        };
        Err(format!("{count} {noun} are over the limit of {limit}{room}; remove some of {keys}"))
    }
}
