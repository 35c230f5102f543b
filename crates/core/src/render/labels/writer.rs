//! Writes the labels of one map into a body.

use rollout_base::fault::text;
use rollout_wire::{Document, Entry, FieldPath, Value};

use super::{layers::Stack, rewrite::Rewrite, syntax::Syntax};
use crate::call::Call;

pub struct Writer<'a> {
    pub stack: Stack<'a>,
    /// A change would replace the live resource, so it keeps the labels that it has.
    pub keeps_live: bool,
    /// Whether a place that is missing or empty gets the layers.
    pub may_fill: bool,
    pub ensure: bool,
    pub call: &'a Call<'a>,
}

impl Writer<'_> {
    /// Writes at every place that `path` names, and returns whether there was one.
    pub fn write_all(
        &self,
        path: &FieldPath,
        creatable_depth: usize,
        body: &mut Document,
        live: Option<&Document>,
    ) -> Result<bool, String> {
        let mut is_reached = false;
        let leaf = &mut |current: &mut Option<Value>, observed: Option<&Value>| {
            is_reached = true;
            self.write(current, observed)
        };
        Rewrite { path, creatable_depth, budget: self.call.budget, leaf }.apply(body, live)?;
        Ok(is_reached)
    }

    /// Returns whether anything changed. Absent, `null` and empty count as equal.
    fn write(&self, current: &mut Option<Value>, observed: Option<&Value>) -> Result<bool, String> {
        let own = current.as_ref().filter(|own| !own.is_null());
        let labels = match own {
            _ if self.keeps_live => self.as_live(own, observed)?,
            _ if !self.may_fill && own.is_none_or(|own| self.count(own) == Some(0)) => self.empty(),
            _ => self.layered(own)?,
        };
        self.call.budget.emit(labels.wire_len()).map_err(text)?;
        let wanted = (self.ensure || self.has_labels(&labels)).then_some(labels);
        let changes = wanted.is_some() || own.is_some_and(|own| self.has_labels(own));
        if changes {
            *current = wanted;
        }
        Ok(changes)
    }

    fn has_labels(&self, value: &Value) -> bool {
        self.count(value).is_some_and(|count| count > 0)
    }

    /// `None` if it has the wrong type.
    fn count(&self, value: &Value) -> Option<usize> {
        match (value, self.stack.profile.list) {
            (Value::Map(map), None) => Some(map.len()),
            (Value::List(list), Some(_)) => Some(list.len()),
            _ => None,
        }
    }

    fn empty(&self) -> Value {
        if self.stack.profile.list.is_some() {
            Vec::new().into()
        } else {
            Document::default().into()
        }
    }

    fn as_live(&self, own: Option<&Value>, observed: Option<&Value>) -> Result<Value, String> {
        let profile = &self.stack.profile;
        match observed.filter(|live| self.count(live).is_some()) {
            // AWS's provider writes its tags into the live spec. Copying them would give the
            // resource a new revision just after it is created.
            Some(Value::Map(live)) if profile.added != Syntax::Gcp => {
                let own = own.and_then(Value::as_map);
                let is_kept = |(key, _): &&Entry| {
                    !profile.providers_keys.contains(&&**key)
                        || own.is_some_and(|own| own.get(key).is_some())
                };
                let live = live.entries().map_err(text)?;
                Ok(live.iter().filter(is_kept).cloned().collect::<Document>().into())
            }
            live => Ok(live.cloned().unwrap_or_else(|| self.empty())),
        }
    }

    fn layered(&self, own: Option<&Value>) -> Result<Value, String> {
        let is_unknown =
            |value: &Value| value.as_str().is_some_and(|it| self.call.evaluator.is_placeholder(it));
        match (own.filter(|own| !is_unknown(own)), self.stack.profile.list) {
            (None, None) => Ok(self.stack.merge(&[])?.into()),
            (Some(Value::Map(own)), None) => {
                Ok(self.stack.merge(&own.entries().map_err(text)?)?.into())
            }
            (Some(other), None) => {
                Err(format!("is {}, but must be a map of labels", other.describe()))
            }
            (None, Some(list)) => Ok(list.merge(&[], &self.stack)?.into()),
            (Some(Value::List(own)), Some(list)) => {
                let mut items = own.items().map_err(text)?.to_vec();
                items.retain(|item| !item.is_null() && !is_unknown(item));
                Ok(list.merge(&items, &self.stack)?.into())
            }
            (Some(other), Some(_)) => Err(format!(
                "is {}, but must be a list of {{key, value, propagateAtLaunch}}",
                other.describe()
            )),
        }
    }
}
