//! Every expression of an input.

use rollout_base::{
    fault::{Fault, Faults, Place},
    limits::Budget,
};
use rollout_core::input::{Dialect, Input};
use rollout_expr::{Aliases, Expression, Interpolated, Selection, Variable};
use serde_json::Value as Json;

/// The input's own compiling has checked which of them each field may name.
const VARIABLES: [&[Variable]; 3] = [Variable::ITEM_MEMBER, Variable::OBJECT, Variable::CHECK];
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

/// What `misread` has to say of each field that an expression spells out.
pub fn misreads(
    json: &Json,
    input: &Input,
    mut misread: impl FnMut(&Selection) -> Option<String>,
) -> Vec<Fault> {
    let vars = input.variables.iter().map(|it| (&*it.name, &it.value)).collect();
    let mut found = Vec::new();
    each(json, input.dialect, &mut |expression| {
        let is_within = |place: &str| expression.place().starts_with(place);
        let group = input.groups.iter().find(|group| is_within(&group.place));
        let collection = group.and_then(|group| Some(&group.for_each()?.collection));
        let selections = expression.selections(Aliases { vars: &vars, collection });
        let messages = selections.iter().filter_map(&mut misread);
        found.extend(messages.map(|message| Fault::new(expression.place(), message)));
    });
    found
}

/// Visits those that compile.
fn each(input: &Json, dialect: Dialect, visit: &mut impl FnMut(&Expression)) {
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
