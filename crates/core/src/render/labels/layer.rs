//! Renames, filters and normalizes one layer of labels. No message here may hold a label's value.

use std::{collections::BTreeMap, sync::Arc};

use rollout_base::{
    fault::{quote, text},
    limits::{Budget, Exhausted},
    pattern::Pattern,
};
use rollout_wire::{Entry, Text};

use super::syntax::{Part, Syntax};

pub type Patterns = Vec<Arc<Vec<Pattern>>>;

pub struct Label {
    pub key: Text,
    pub value: Text,
    /// The key after `rename`, and before it was normalized.
    pub spelling: Text,
    /// Among the entries that the layer was made from.
    pub position: usize,
}

impl Label {
    pub fn entry(&self) -> Entry {
        (self.key.clone(), self.value.clone().into())
    }
}

pub struct Edits {
    /// For the keys that the input names.
    syntax: Syntax,
    reject: bool,
    /// By the old key as typed, and as normalized.
    rename: BTreeMap<Text, Text>,
    remove: Patterns,
}

impl Edits {
    pub fn new(syntax: Syntax, reject: bool, rename: &[(Text, Text)], remove: Patterns) -> Self {
        let normalized =
            rename.iter().map(|(old, new)| (syntax.identity(&syntax.key(old)), new.clone()));
        Self { syntax, reject, rename: normalized.chain(rename.iter().cloned()).collect(), remove }
    }

    /// The labels, made valid by `syntax`.
    pub fn apply(
        &self,
        entries: &[Entry],
        syntax: Syntax,
        budget: &Budget,
    ) -> Result<Vec<Label>, String> {
        let mut layer = Vec::with_capacity(entries.len());
        for (position, (typed, value)) in entries.iter().enumerate() {
            if value.is_null() {
                continue;
            }
            let Some(value) = value.scalar_text() else {
                return Err(format!(
                    "the value of {} is {}, but must be text",
                    quote(typed),
                    value.describe()
                ));
            };
            budget.spend(4 + typed.len() / 2 + value.len() / 2).map_err(text)?;
            let renamed = self.renamed(typed);
            let (spelling, key_syntax) = renamed.map_or((typed, syntax), |new| (new, self.syntax));
            if self.removes(spelling, budget).map_err(text)? {
                continue;
            }
            let key = key_syntax.key(spelling);
            let is_exempt = syntax.is_exempt(spelling);
            let valid =
                if is_exempt { value.clone() } else { syntax.normalize(&value, Part::Value) };
            if self.reject && key != *spelling {
                return Err(refusal("the key", spelling, key_syntax));
            }
            if self.reject && valid != value {
                return Err(refusal("the value of", spelling, syntax));
            }
            layer.push(Label { key, value: valid, spelling: spelling.clone(), position });
        }
        if syntax.ignores_case() {
            layer.sort_by_cached_key(|label| syntax.identity(&label.key));
        } else {
            layer.sort_by(|a, b| a.key.cmp(&b.key));
        }
        let collide = |[a, b]: &&[Label; 2]| {
            a.value != b.value && syntax.identity(&a.key) == syntax.identity(&b.key)
        };
        match layer.array_windows().find(collide) {
            Some([first, second]) => Err(collision(first, second, entries)),
            None => Ok(layer),
        }
    }

    fn normalized(&self, key: &Text) -> Text {
        self.syntax.identity(&self.syntax.key(key))
    }

    fn renamed(&self, key: &Text) -> Option<&Text> {
        if self.rename.is_empty() {
            return None;
        }
        self.rename.get(key).or_else(|| self.rename.get(&self.normalized(key)))
    }

    fn removes(&self, key: &Text, budget: &Budget) -> Result<bool, Exhausted> {
        if self.remove.is_empty() {
            return Ok(false);
        }
        let valid = self.syntax.key(key);
        let identity = self.syntax.identity(&valid);
        Ok(any_matches(&self.remove, key, budget)?
            || valid != *key && any_matches(&self.remove, &valid, budget)?
            || identity != valid && any_matches(&self.remove, &identity, budget)?)
    }
}

pub fn any_matches(patterns: &Patterns, key: &str, budget: &Budget) -> Result<bool, Exhausted> {
    let mut outcomes =
        patterns.iter().flat_map(|list| list.iter()).map(|pattern| pattern.matches(key, budget));
    outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
}

fn refusal(what: &str, key: &str, syntax: Syntax) -> String {
    format!("{what} {} is not {}, or set labels.onInvalid: normalize", quote(key), syntax.advice())
}

fn collision(first: &Label, second: &Label, entries: &[Entry]) -> String {
    let [one, other] = [first, second].map(|label| &entries[label.position].0);
    let clash = if one == other {
        format!("the key {} is there twice", quote(one))
    } else if first.key == second.key {
        format!("the keys {} and {} both become {}", quote(one), quote(other), quote(&first.key))
    } else {
        format!(
            "the keys {} and {} are one here, as this kind ignores case",
            quote(one),
            quote(other)
        )
    };
    format!("{clash}, with different values; remove or rename one")
}
