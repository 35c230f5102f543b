//! Walks over objects by their schema: what they set, and how they merge, differ and shrink.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::{Map, Value as Json};

use super::{fields::Fields, schema::Schema};

type Parts<'a> = Vec<(String, &'a Json)>;

/// What can be owned separately inside a value, by step. `None` if the value is owned whole.
fn parts<'a>(value: &'a Json, schema: &Schema) -> Option<Parts<'a>> {
    let items: Parts = match (value, schema) {
        (Json::Object(map), Schema::Struct(_) | Schema::Map(_) | Schema::Free) => {
            return Some(map.iter().map(|(name, value)| (["f:", name].concat(), value)).collect());
        }
        (Json::Array(items), Schema::Set) => {
            items.iter().map(|item| (format!("v:{item}"), item)).collect()
        }
        (Json::Array(items), Schema::Keyed(keys, _)) => {
            let step = |item: &Json| {
                // The one key of a built-in list that has a default.
                let default = |key| (key == "protocol").then(|| Json::from("TCP"));
                let part = |key| item.get(key).cloned().or_else(|| default(key));
                let key = keys.iter().filter_map(|&key| Some((key.to_owned(), part(key)?)));
                format!("k:{}", Json::Object(key.collect()))
            };
            items.iter().map(|item| (step(item), item)).collect()
        }
        _ => return None,
    };
    // The API server refuses repeated keys, but in a plan they may be placeholders.
    let distinct = items.iter().map(|(step, _)| step).collect::<BTreeSet<_>>().len();
    (distinct == items.len()).then_some(items)
}

/// The opposite of [`parts`].
fn assemble(like: &Json, parts: Vec<(String, Json)>) -> Json {
    if like.is_array() {
        return parts.into_iter().map(|(_, item)| item).collect();
    }
    parts.into_iter().map(|(mut step, value)| (step.split_off("f:".len()), value)).collect()
}

/// The paths that a manager owns by applying this value.
pub fn fields_of(value: &Json, schema: &'static Schema) -> Fields {
    let Some(parts) = parts(value, schema) else { return Fields::new(true, []) };
    let children = parts.into_iter().map(|(step, part)| {
        let mut child = fields_of(part, schema.below(&step));
        child.is_member |= !schema.declares_fields() || part.as_object().is_some_and(Map::is_empty);
        (step, child)
    });
    Fields::new(false, children)
}

/// The applied parts keep their order, and the live ones keep their places between them.
pub fn merge(live: &Json, applied: &Json, schema: &'static Schema) -> Json {
    if live == applied {
        return applied.clone();
    }
    let Some((old, new)) = parts(live, schema).zip(parts(applied, schema)) else {
        return applied.clone();
    };
    let live_parts: BTreeMap<String, &Json> = old.iter().cloned().collect();
    let applied_steps: BTreeSet<String> = new.iter().map(|(step, _)| step.clone()).collect();
    let merge_part = |(step, part): (String, &Json)| {
        let below = schema.below(&step);
        let merged = live_parts.get(&step).map_or_else(|| part.clone(), |l| merge(l, part, below));
        (step, merged)
    };
    let (mut pending, mut merged) = (VecDeque::from(new), Vec::new());
    for (step, part) in old {
        if !applied_steps.contains(&step) {
            merged.push((step, part.clone()));
        } else if let Some(at) = pending.iter().position(|(next, _)| live_parts.contains_key(next))
            && pending[at].0 == step
        {
            merged.extend(pending.drain(..=at).map(merge_part));
        }
    }
    merged.extend(pending.into_iter().map(merge_part));
    assemble(applied, merged)
}

/// A map or list that this empties becomes null.
pub fn without(value: &Json, unwanted: &Fields, schema: &'static Schema) -> Json {
    let Some(parts) = parts(value, schema) else { return value.clone() };
    let kept = parts.into_iter().filter_map(|(step, part)| {
        let rest = match unwanted.child(&step) {
            None => part.clone(),
            Some(child) if child.is_member => return None,
            Some(child) => without(part, child, schema.below(&step)),
        };
        Some((step, rest))
    });
    let kept: Vec<_> = kept.collect();
    if kept.is_empty() { Json::Null } else { assemble(value, kept) }
}

/// Whether a null that was not applied stands where the schema wants a map or a list.
pub fn has_hole(value: &Json, applied: Option<&Json>, schema: &'static Schema) -> bool {
    if matches!(schema, Schema::Free) && !value.is_null() {
        return false;
    }
    let applied_parts: BTreeMap<String, &Json> =
        applied.and_then(|it| parts(it, schema)).into_iter().flatten().collect();
    value.is_null() && applied != Some(value)
        || parts(value, schema).into_iter().flatten().any(|(step, part)| {
            has_hole(part, applied_parts.get(&step).copied(), schema.below(&step))
        })
}

#[derive(Default)]
pub struct Difference {
    /// Added or modified.
    pub written: Fields,
    pub removed: Fields,
}

pub fn compare(old: Option<&Json>, new: Option<&Json>, schema: &'static Schema) -> Difference {
    let mut difference = Difference::default();
    if old == new {
        return difference;
    }
    let [old_parts, new_parts] = [old, new].map(|value| parts(value?, schema));
    difference.removed.is_member = new.is_none();
    // Beside a map or a list, null is an empty one.
    let is_emptied = |value: Option<&Json>, other: &Option<Parts>| {
        value == Some(&Json::Null) && other.as_ref().is_some_and(|parts| !parts.is_empty())
    };
    let has_parts = old_parts.is_some() && new_parts.is_some()
        || is_emptied(old, &new_parts)
        || is_emptied(new, &old_parts);
    difference.written.is_member = new.is_some() && !has_parts;
    let mut pairs: BTreeMap<String, [Option<&Json>; 2]> = BTreeMap::new();
    for (side, parts) in [old_parts, new_parts].into_iter().enumerate() {
        for (step, part) in parts.unwrap_or_default() {
            pairs.entry(step).or_default()[side] = Some(part);
        }
    }
    for (step, [old, new]) in pairs {
        let below = compare(old, new, schema.below(&step));
        difference.written.insert(step.clone(), below.written);
        difference.removed.insert(step, below.removed);
    }
    difference
}
