//! Stacks the layers of labels. No message here may hold a label's value.

use std::{collections::BTreeMap, sync::Arc};

use super::normalize::{Part, is_reserved, is_valid, normalize};
use crate::{
    call::Call,
    common::pattern::Pattern,
    fault::{Fault, quote, some_of},
    input::{Labels, OnInvalid, Setting},
    kube::names,
    limits::{Budget, Exhausted},
    wire::{Document, Entry, Text, Value},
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

pub struct Layers {
    pub children: bool,
    rules: Rules,
    /// Defaults, then inherited labels; or why they are invalid.
    under: Result<Vec<Entry>, String>,
    overrides: Result<Vec<Entry>, String>,
    ownership: bool,
    /// The ownership labels that every resource shares.
    owner: Vec<Entry>,
}

#[derive(Default)]
struct Rules {
    reject: bool,
    /// By the old key as typed, and as normalized.
    rename: BTreeMap<Text, Text>,
    remove: Vec<Arc<Vec<Pattern>>>,
}

impl Layers {
    pub fn new(settings: &Labels, call: &Call) -> Result<Self, Fault> {
        let (evaluator, budget) = (&call.evaluator, call.budget);
        let patterns = |settings: &[Setting<_>]| {
            settings.iter().map(|s| s.get(evaluator)).collect::<Result<Vec<_>, _>>()
        };
        let renames = settings.rename.get(evaluator)?.entries().unwrap_or_default();
        let renames =
            renames.iter().filter_map(|(old, new)| Some((old.clone(), new.scalar_text()?)));
        let rules = Rules {
            reject: settings.on_invalid.get(evaluator)? == OnInvalid::Reject,
            rename: renames
                .clone()
                .map(|(old, new)| (normalize_key(&old), new))
                .chain(renames)
                .collect(),
            remove: patterns(&settings.remove)?,
        };
        let inherit = patterns(&settings.inherit)?;
        let mut inherited = Vec::new();
        let xr_labels = call.xr.map(&["metadata", "labels"]).filter(|_| !inherit.is_empty());
        for entry in xr_labels
            .unwrap_or_default()
            .entries()
            .map_err(|e| Fault::new("the XR's labels", e))?
            .iter()
        {
            // An XR that is a member itself has our marks, which are no business of its resources.
            if !names::is_mark(&entry.0) && any_matches(&inherit, &entry.0, budget)? {
                inherited.push(entry.clone());
            }
        }
        let layer = |name: &str, labels: &Document| {
            rules.layer(labels, budget).map_err(|why| format!("in {name}, {why}"))
        };
        let under =
            layer("labels.defaults", &settings.defaults.get(evaluator)?).and_then(|defaults| {
                Ok([
                    defaults,
                    layer("the labels inherited from the XR", &inherited.into_iter().collect())?,
                ]
                .concat())
            });
        let owner = [
            ("crossplane-composite", call.xr.meta("name")),
            ("crossplane-namespace", call.xr.meta("namespace")),
        ];
        Ok(Self {
            children: settings.children.get(evaluator)?,
            under,
            overrides: layer("labels.overrides", &settings.overrides.get(evaluator)?),
            ownership: settings.ownership.get(evaluator)?,
            owner: owner
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, value)| ownership(key, value))
                .collect(),
            rules,
        })
    }

    /// The labels of one map, whose own are `own`.
    pub fn over(
        &self,
        own: Option<&Value>,
        reach: Reach,
        key: &Text,
        limit: usize,
        call: &Call,
    ) -> Result<Document, String> {
        if own.is_none() && reach == Reach::Nothing {
            return Ok(Document::default());
        }
        let own = match own {
            None | Some(Value::Null) => Document::default(),
            Some(Value::Map(own)) => own.clone(),
            Some(Value::Text(text)) if call.evaluator.is_placeholder(text) => Document::default(),
            Some(other) => {
                return Err(format!("is {}, but must be a map of labels", other.describe()));
            }
        };
        let mut labels = Vec::with_capacity(8);
        if matches!(reach, Reach::AsConfigured | Reach::WithOwnership) {
            labels.extend_from_slice(self.under.as_ref()?);
            labels.extend(self.rules.layer(&own, call.budget)?);
            labels.extend_from_slice(self.overrides.as_ref()?);
        } else {
            labels =
                Rules { reject: self.rules.reject, ..Rules::default() }.layer(&own, call.budget)?;
        }
        if reach != Reach::Nothing && (self.ownership || reach != Reach::AsConfigured) {
            labels.extend_from_slice(&self.owner);
            labels.push(ownership("crossplane-resource", key));
        }
        call.budget.spend(8 * labels.len()).map_err(|exhausted| exhausted.to_string())?;
        let labels: Document = labels.into_iter().collect();
        // The label that the limit keeps room for.
        let count = labels.len() - usize::from(labels.get("goog-terraform-provisioned").is_some());
        if count > limit {
            let entries = labels.entries().unwrap_or_default();
            let keys = some_of(entries.iter().map(|(key, _)| quote(key)), limit + 8);
            return Err(format!(
                "{count} labels are over the limit of {limit}; remove some of {keys}"
            ));
        }
        Ok(labels)
    }
}

/// Always normalized, since a user can't fix these.
fn ownership(key: &'static str, value: &Text) -> Entry {
    (Text::from_static(key), normalize(value, Part::Value).into())
}

fn normalize_key(key: &Text) -> Text {
    if is_reserved(key) { key.clone() } else { normalize(key, Part::Key) }
}

fn any_matches(
    patterns: &[Arc<Vec<Pattern>>],
    key: &str,
    budget: &Budget,
) -> Result<bool, Exhausted> {
    let mut outcomes =
        patterns.iter().flat_map(|list| list.iter()).map(|pattern| pattern.matches(key, budget));
    outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
}

impl Rules {
    /// One layer, renamed, filtered and normalized.
    fn layer(&self, labels: &Document, budget: &Budget) -> Result<Vec<Entry>, String> {
        let spent = |exhausted: Exhausted| exhausted.to_string();
        let entries = labels.entries().map_err(|malformed| malformed.to_string())?;
        let mut layer: Vec<(Text, Text, &Text)> = Vec::with_capacity(entries.len());
        for (typed, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
            let Some(value) = value.scalar_text() else {
                return Err(format!(
                    "the value of {} is {}, but must be text",
                    quote(typed),
                    value.describe()
                ));
            };
            budget.spend(4 + typed.len() / 2 + value.len() / 2).map_err(spent)?;
            let normal = normalize_key(typed);
            let (key, normal) = match self.rename.get(typed).or_else(|| self.rename.get(&normal)) {
                Some(renamed) => (renamed, normalize_key(renamed)),
                None => (typed, normal),
            };
            let removes = |key| any_matches(&self.remove, key, budget).map_err(spent);
            if removes(key)? || *key != normal && removes(&normal)? {
                continue;
            }
            if self.reject && !is_reserved(key) {
                reject_invalid(key, &value)?;
            }
            let value = if is_reserved(key) { value } else { normalize(&value, Part::Value) };
            layer.push((normal, value, typed));
        }
        layer.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some([first, second]) = layer.array_windows().find(|[a, b]| a.0 == b.0 && a.1 != b.1)
        {
            return Err(format!(
                "the keys {} and {} both become {}, with different values; remove or rename one",
                quote(first.2),
                quote(second.2),
                quote(&first.0)
            ));
        }
        Ok(layer.into_iter().map(|(key, value, _)| (key, value.into())).collect())
    }
}

fn reject_invalid(key: &str, value: &str) -> Result<(), String> {
    let what = match (is_valid(key, Part::Key), is_valid(value, Part::Value)) {
        (true, true) => return Ok(()),
        (false, _) => "the key",
        (true, false) => "the value of",
    };
    Err(format!(
        "{what} {} is not a GCP label; use up to 63 lower-case letters, digits, - and _, with a \
         letter first in a key, or set labels.onInvalid: normalize",
        quote(key)
    ))
}
