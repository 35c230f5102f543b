//! `moved`: the keys that live objects are to get.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{
    fault::{Fault, Place, quote},
    limits::{Budget, KEY_BYTES},
};
use rollout_expr::Evaluator;
use rollout_wire::{Text, Value};
use schemars::JsonSchema;
use serde_json::Value as Json;

use super::{
    Setting,
    compiler::Compiler,
    setting::{self, Invalid, Read},
};
use crate::kube::names;

const PLACE: &str = "moved";

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "it gives the schema, and a computed list is read as a value")]
pub struct MoveSpec {
    /// The key that the live object has.
    from: String,
    /// The key under which the pipeline wants it now.
    to: String,
}

/// The entries as they are written or computed.
#[derive(Debug, Default)]
pub struct Moved(pub Setting<Vec<Value>>);

/// One entry, with the chain that goes on from it.
#[derive(Clone)]
pub struct Route {
    /// Its position in the list.
    pub at: usize,
    pub from: Text,
    pub to: Text,
    /// Where the chain ends.
    pub end: Text,
}

impl Route {
    pub fn place(&self) -> String {
        place(self.at)
    }
}

impl Moved {
    pub fn routes(&self, evaluator: &Evaluator) -> Result<Vec<Route>, Fault> {
        routes(&self.0.get(evaluator)?, evaluator.budget)
    }

    /// Empty if the list is computed.
    pub fn fixed_routes(&self) -> Vec<Route> {
        self.0.fixed().and_then(|it| routes(it, &Budget::default()).ok()).unwrap_or_default()
    }
}

impl Compiler {
    pub(super) fn moved(&mut self, json: &Json) -> Moved {
        let entries = self.setting(json, Place::top(PLACE), list).unwrap_or_default();
        if let Some(fixed) = entries.fixed() {
            self.faults.note(routes(fixed, &self.budget));
        }
        Moved(entries)
    }
}

fn place(at: usize) -> String {
    format!("{PLACE}[{at}]")
}

fn list(value: &Value, _: &Budget) -> Read<Vec<Value>> {
    let items = if let Value::List(list) = value { list.items().ok() } else { None };
    Ok(items.ok_or(Invalid::wants("a list of {from: KEY, to: KEY}"))?.to_vec())
}

fn routes(entries: &[Value], budget: &Budget) -> Result<Vec<Route>, Fault> {
    budget.spend(40 * entries.len())?;
    let mut routes: Vec<Route> =
        entries.iter().enumerate().map(|(at, it)| route(at, it)).collect::<Result<_, _>>()?;
    let (mut by_from, mut by_to) = (BTreeMap::new(), BTreeMap::new());
    for Route { at, from, to, .. } in &routes {
        for (field, key, seen) in [("from", from, &mut by_from), ("to", to, &mut by_to)] {
            if let Some(other) = seen.insert(key.clone(), *at) {
                let message = format!("{} has {} too; keep one of them", place(other), quote(key));
                return Err(Fault::new(format!("{}.{field}", place(*at)), message));
            }
        }
    }

    // No key has two entries that lead to it, so walking back from each end finds all but cycles.
    let mut unreached: BTreeSet<usize> = (0..routes.len()).collect();
    for end in by_to.keys().filter(|to| !by_from.contains_key(*to)) {
        let mut key = end.clone();
        while let Some(route) = by_to.get(&key).and_then(|at| routes.get_mut(*at)) {
            unreached.remove(&route.at);
            (route.end, key) = (end.clone(), route.from.clone());
        }
    }
    match unreached.first().and_then(|at| routes.get(*at)) {
        None => Ok(routes),
        Some(route) => Err(Fault::new(
            route.place(),
            format!(
                "the entries lead from {} back to it; to undo a move, remove its entry",
                quote(&route.from)
            ),
        )),
    }
}

fn route(at: usize, entry: &Value) -> Result<Route, Fault> {
    let [from, to] = setting::fields(entry, ["from", "to"])
        .map_err(|invalid| Fault::new(place(at), format!("want {}", invalid.wanted)))?;
    let is_key = |key: &str| {
        (1..=KEY_BYTES).contains(&key.len())
            && !key.contains(char::is_control)
            && !key.starts_with(names::PREFIX)
    };
    let key = |field: &str, value: Option<Value>| match value {
        Some(Value::Text(key)) if is_key(&key) => Ok(key),
        _ => Err(Fault::new(
            format!("{}.{field}", place(at)),
            format!("want a resource's key: 1 to {KEY_BYTES} bytes, and no control characters"),
        )),
    };
    let (from, to) = (key("from", from)?, key("to", to)?);
    Ok(Route { at, from, end: to.clone(), to })
}
