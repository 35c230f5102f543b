//! An `AutoscalingGroup`'s tags, which are a list. No message here may hold a tag's value.

use std::collections::BTreeMap;

use rollout_base::fault::text;
use rollout_wire::{Document, Text, Value};

use super::layers::Stack;

#[derive(Clone, Copy)]
pub enum TagList {
    /// `{key, value, propagateAtLaunch}`.
    Typed,
    /// The oldest version's `{key, value, propagate_at_launch}`, which are all strings.
    Strings,
}

impl TagList {
    /// Merges the layers by key. The resource's own items keep their order and their other fields,
    /// and new ones follow.
    pub fn merge(self, items: &[Value], stack: &Stack) -> Result<Vec<Value>, String> {
        let tags = items.iter().map(Value::as_map).enumerate().map(|(at, item)| {
            let key = item.and_then(|item| item.get("key")?.scalar_text());
            let value = item.and_then(|item| item.get("value")).filter(|value| !value.is_null());
            let key =
                key.ok_or_else(|| format!("item {at} has no key; write {{key: …, value: …}}"))?;
            Ok((key, value.unwrap_or_else(|| "".into())))
        });
        let mut own = stack.own(&tags.collect::<Result<Vec<_>, String>>()?)?;
        let all = stack.around(&own)?.entries().map_err(text)?;
        let mut unwritten: BTreeMap<&Text, &Value> = all.iter().map(|(k, v)| (k, v)).collect();

        own.sort_by_key(|tag| tag.position);
        let mut merged = Vec::with_capacity(all.len());
        for tag in &own {
            if let Some(value) = unwritten.remove(&tag.key) {
                let item = items[tag.position].as_map().cloned().unwrap_or_default();
                merged.push(self.item(item, &tag.key, value, stack)?);
            }
        }
        for (key, value) in unwritten {
            merged.push(self.item(Document::default(), key, value, stack)?);
        }
        Ok(merged)
    }

    fn item(
        self,
        mut item: Document,
        key: &Text,
        value: &Value,
        stack: &Stack,
    ) -> Result<Value, String> {
        // The provider requires it. The instances are what the group creates.
        let (field, propagates): (_, Value) = match self {
            Self::Typed => ("propagateAtLaunch", stack.reaches_children().into()),
            Self::Strings => ("propagate_at_launch", stack.reaches_children().to_string().into()),
        };
        if item.get(field).is_none_or(|set| set.is_null()) {
            item.set(&[field], propagates).map_err(text)?;
        }
        item.set(&["key"], key).map_err(text)?;
        item.set(&["value"], value.clone()).map_err(text)?;
        Ok(item.into())
    }
}
