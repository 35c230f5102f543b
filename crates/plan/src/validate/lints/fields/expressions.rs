//! Every expression of an input.

use rollout_base::{
    fault::{Faults, Place},
    limits::Budget,
};
use rollout_core::input::Dialect;
use rollout_expr::{Expression, Interpolated, Variable};
use serde_json::Value as Json;

/// The input's own compiling has checked which of them each field may name.
const VARIABLES: [&[Variable]; 2] = [Variable::ITEM_MEMBER, Variable::OBJECT];
/// The fields that are CEL without `${}`.
const BARE: [&str; 6] =
    ["condition", "expression", "failedWhen", "oneLocationAtATime", "updatedWhen", "when"];
/// The fields that hold the user's own maps, in which any name is data.
const FREE: [&str; 8] = [
    "connectionDetails",
    "defaults",
    "matchLabels",
    "overrides",
    "resource",
    "status",
    "template",
    "variables",
];

/// Visits those that compile.
pub fn each(input: &Json, dialect: Dialect, visit: &mut impl FnMut(&Expression)) {
    let mut walk =
        Walk { dialect, variables: VARIABLES.concat(), budget: Budget::default(), visit };
    walk.value(input, Place::Root);
}

struct Walk<'v, V> {
    dialect: Dialect,
    variables: Vec<Variable>,
    budget: Budget,
    visit: &'v mut V,
}

impl<V: FnMut(&Expression)> Walk<'_, V> {
    fn value(&mut self, json: &Json, place: Place) {
        let field = if let Place::Field(_, name) = place { name } else { "" };
        match json {
            _ if field == "inline" => {}
            Json::String(source) if BARE.contains(&field) => {
                let compiled = Expression::compile(source, &self.variables, place, &self.budget);
                compiled.iter().for_each(&mut *self.visit);
            }
            Json::Object(map) if !FREE.contains(&field) => {
                for (name, value) in map {
                    self.value(value, place.field(name));
                }
            }
            Json::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    self.value(item, place.item(at));
                }
            }
            _ if self.dialect == Dialect::Native => {
                let faults = &mut Faults::default();
                let value =
                    Interpolated::compile(json, &self.variables, place, &self.budget, faults);
                value.expressions().into_iter().for_each(&mut *self.visit);
            }
            _ => {}
        }
    }
}
