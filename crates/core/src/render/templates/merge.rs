//! Deep merge. It opens only the maps that both sides have.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use rollout_base::{
    limits,
    limits::{Budget, Exhausted},
};
use rollout_wire::{
    Document, FieldPath, List, Malformed, Segment, Text, Unreadable, Value, key_order,
};

use crate::input::{ListRule, ListStrategy};

/// Steps for each entry or item that a merge handles.
const ENTRY_COST: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("an item of {path} has no {key} to merge by; add it, or use another strategy")]
    NoKey { path: FieldPath, key: String },
    #[error("what is merged is {0}")]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

impl From<Malformed> for MergeError {
    fn from(malformed: Malformed) -> Self {
        Self::Unreadable(malformed.into())
    }
}

type Merged<T> = Result<T, MergeError>;

pub struct Merger<'a> {
    lists: &'a [ListRule],
    budget: &'a Budget,
    path: Vec<Segment>,
}

impl<'a> Merger<'a> {
    pub fn new(lists: &'a [ListRule], budget: &'a Budget) -> Self {
        Self { lists, budget, path: Vec::new() }
    }

    /// `over` on top of `base`. A `null` removes the value under it, and stays if there is none.
    pub fn maps(&mut self, base: &Document, over: &Document) -> Merged<Document> {
        let (base, over) = (base.entries()?, over.entries()?);
        self.budget.spend(ENTRY_COST * (base.len() + over.len()))?;
        let mut merged = Vec::with_capacity(base.len() + over.len() + 1);
        let mut base = base.iter().peekable();
        for (key, value) in Arc::unwrap_or_clone(over) {
            merged.extend(
                std::iter::from_fn(|| base.next_if(|entry| key_order(&entry.0, &key).is_lt()))
                    .cloned(),
            );
            let under = base.next_if(|entry| entry.0 == key).map(|entry| &entry.1);
            if !value.is_null() || under.is_none_or(Value::is_null) {
                let value = self.value(under, value, Segment::Field(key.clone()))?;
                merged.push((key, value));
            }
        }
        merged.extend(base.cloned());
        Ok(Document::Open(Arc::new(merged)))
    }

    fn value(&mut self, base: Option<&Value>, over: Value, step: Segment) -> Merged<Value> {
        match (base, &over) {
            (Some(Value::Map(base)), Value::Map(over)) => {
                self.under(step, |this| this.maps(base, over)).map(Value::from)
            }
            (Some(Value::List(base)), Value::List(over)) => {
                self.under(step, |this| this.lists(base, over)).map(Value::from)
            }
            _ => Ok(over),
        }
    }

    fn under<T>(&mut self, step: Segment, merge: impl FnOnce(&mut Self) -> Merged<T>) -> Merged<T> {
        if self.path.len() + 1 >= limits::NESTING {
            return Err(Unreadable::TooDeep.into());
        }
        self.path.push(step);
        let merged = merge(self);
        self.path.pop();
        merged
    }

    fn items(&self, list: &List) -> Merged<Vec<Value>> {
        self.budget.spend(ENTRY_COST * list.len())?;
        Ok(Arc::unwrap_or_clone(list.items()?))
    }

    fn lists(&mut self, base: &List, over: &List) -> Merged<Vec<Value>> {
        self.budget.spend(self.lists.len() * self.path.len())?;
        match self.lists.iter().rfind(|rule| rule.path.names(&self.path)).map(|rule| &rule.strategy)
        {
            None | Some(ListStrategy::Replace) => self.items(over),
            Some(ListStrategy::Append) => Ok([self.items(base)?, self.items(over)?].concat()),
            Some(ListStrategy::Merge { key }) => self.merged_by(key, self.items(base)?, over),
        }
    }

    /// Items with one key pair up in order. Those without a partner go at the end.
    fn merged_by(&mut self, key: &str, mut items: Vec<Value>, over: &List) -> Merged<Vec<Value>> {
        let mut unpaired: BTreeMap<Text, VecDeque<usize>> = BTreeMap::new();
        for (at, item) in items.iter().enumerate() {
            unpaired.entry(self.identity(item, key)?).or_default().push_back(at);
        }
        for item in self.items(over)? {
            let partner =
                unpaired.get_mut(&self.identity(&item, key)?).and_then(VecDeque::pop_front);
            let at = partner.unwrap_or(items.len());
            let merged = self.value(items.get(at), item, Segment::Index(at))?;
            match items.get_mut(at) {
                Some(partner) => *partner = merged,
                None => items.push(merged),
            }
        }
        Ok(items)
    }

    fn identity(&self, item: &Value, key: &str) -> Merged<Text> {
        self.budget.spend(4 * ENTRY_COST + item.wire_len() / 64)?;
        let identity = item.as_map().and_then(|item| item.get(key)?.scalar_text());
        identity.ok_or_else(|| MergeError::NoKey {
            path: self.path.clone().into(),
            key: rollout_base::fault::quote(key),
        })
    }
}
