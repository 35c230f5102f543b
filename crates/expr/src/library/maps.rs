//! kro's `merge` and `deepMerge`.

use std::collections::BTreeMap;

use rollout_base::limits::Budget;

use crate::{
    functions::{Call, Definition, define},
    value::{Evaluated, ITEM_COST, Key, Map, Source, Val, Zone},
};

pub const FUNCTIONS: &[Definition] = &[
    define("merge", 2..=2, "map.merge(map), or + for lists", |call| merge(call, Depth::Top)),
    define("deepMerge", 2..=2, "map.deepMerge(map)", |call| merge(call, Depth::All)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Top,
    All,
}

/// Pays for an entry of a new map, and for sorting it among the others.
pub fn pay_for_entry(key: &Key, budget: &Budget) -> Evaluated<()> {
    let bytes = if let Key::Text(text) = key { text.len() } else { 0 };
    Ok(budget.spend(4 * ITEM_COST + bytes / 8)?)
}

fn merge(call: &Call, depth: Depth) -> Evaluated {
    let [Val::Map(under), Val::Map(over)] = call.operands else { return Err(call.wrong_types()) };
    merged(under, over, depth, call.budget)
}

fn merged(under: &Map, over: &Map, depth: Depth, budget: &Budget) -> Evaluated {
    budget.spend(4 * ITEM_COST)?;
    let mut entries = BTreeMap::new();
    for (key, value) in under.entries(budget)?.iter().chain(over.entries(budget)?) {
        pay_for_entry(key, budget)?;
        let value = match (entries.get(key), value) {
            (Some(Val::Map(under)), Val::Map(over)) if depth == Depth::All => {
                merged(under, over, depth, budget)?
            }
            _ => value.clone(),
        };
        entries.insert(key.clone(), value);
    }
    // A provider may yet add to a status, and so to what is merged from one.
    let is_status = under.origin.is_status(None) || over.origin.is_status(None);
    let zone = if is_status { Zone::Status } else { Zone::Plain };
    Val::map(entries.into_iter().collect(), Source::Built, zone)
}
