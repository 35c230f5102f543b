//! Checks an input against the schema of its types.
//!
//! serde stops at the first mistake and can't suggest a name. This finds them all, and removes
//! what is wrong or null, so that the rest can still be deserialized and checked.

use rollout_base::fault::{Fault, FaultKind, Faults, Place, clip, quote, suggest};
use rollout_expr::holds_expression;
use serde_json::{Map, Value as Json, json};

use super::{Dialect, schema};

pub fn check(input: &mut Json, dialect: Dialect) -> Vec<Fault> {
    let mut checker = Checker { dialect, faults: Faults::default() };
    checker.value(input, schema::of(dialect), Place::Root);
    checker.faults.into_vec()
}

struct Checker {
    dialect: Dialect,
    faults: Faults,
}

impl Checker {
    /// False if the value can't be used.
    fn value(&mut self, value: &mut Json, schema: &Json, place: Place) -> bool {
        let branches = schema::branches(schema);
        if value.as_str().is_some_and(holds_expression)
            && branches.iter().any(|b| schema::is_expression(b))
        {
            return true;
        }
        let mut written_out = branches.iter().filter(|branch| !schema::is_expression(branch));
        let Some(schema) = written_out.find(|branch| has_type(value, branch)) else {
            self.wrong_type(value, branches[0], place);
            return false;
        };
        match value {
            Json::Object(map) => self.map(map, schema, place),
            Json::Array(items) => self.list(items, &schema["items"], place),
            Json::String(text) => return self.choice(text, schema, place),
            _ => {}
        }
        true
    }

    fn wrong_type(&mut self, value: &Json, schema: &Json, place: Place) {
        let fix = match (schema["type"].as_str(), value) {
            (Some("string"), Json::Bool(_)) => {
                "a string; YAML reads yes, no, on, off, y and n as booleans, so put it in quotes"
            }
            (Some("string"), Json::Number(_)) => "a string, so put it in quotes",
            (Some("string"), _) => "a string",
            (Some("boolean"), _) => "true or false",
            (Some("integer"), _) => "a whole number",
            (Some("number"), _) => "a number",
            (Some("array"), _) => "a list, as in [a, b]",
            _ => "a map",
        };
        let found = match value {
            Json::Object(_) => "a map".to_owned(),
            Json::Array(_) => "a list".to_owned(),
            // It may be labels or a resource, written as text.
            Json::String(_) if schema["additionalProperties"] == true => "a string".to_owned(),
            scalar => clip(&scalar.to_string(), 160).into_owned(),
        };
        self.faults.add(place, format!("got {found}; want {fix}"));
    }

    fn choice(&mut self, text: &str, schema: &Json, place: Place) -> bool {
        let Some(choices) = schema["enum"].as_array() else { return true };
        let known = choices.iter().any(|choice| choice == text);
        if !known {
            let fix = suggest(text, choices.iter().filter_map(Json::as_str));
            self.faults.add(place, format!("unknown value {}; {fix}", quote(text)));
        }
        known
    }

    fn list(&mut self, items: &mut [Json], schema: &Json, place: Place) {
        for (index, item) in items.iter_mut().enumerate() {
            // Go reads a null item as the zero value.
            let is_zero = item.is_null() && self.dialect == Dialect::Sequencer;
            if is_zero || !self.value(item, schema, place.item(index)) {
                *item = stand_in(schema::branches(schema)[0]);
            }
        }
    }

    fn map(&mut self, map: &mut Map<String, Json>, schema: &Json, place: Place) {
        let (properties, others) =
            (schema["properties"].as_object(), &schema["additionalProperties"]);
        if properties.is_none() && !others.is_object() {
            return;
        }
        map.retain(|_, value| !value.is_null());
        let mut missing: Vec<&str> =
            schema::required(schema).filter(|name| !map.contains_key(*name)).collect();
        map.retain(|key, value| match properties {
            _ if self.faults.is_full() => false,
            None => self.value(value, others, place.field(key)),
            Some(properties) if properties.contains_key(key) => {
                self.value(value, &properties[key], place.field(key))
            }
            Some(properties) => {
                let fix = self.fix_for_unknown(key, properties, place);
                // One typo is one mistake, not also a missing field.
                missing.retain(|name| fix != format!("did you mean {}?", quote(name)));
                let fault = Fault::new(place.field(key), format!("unknown field; {fix}"));
                self.faults.push(fault.of_kind(FaultKind::UnknownField));
                false
            }
        });
        for name in missing {
            self.faults.add(place.field(name), "is required; add it");
        }
    }

    fn fix_for_unknown(&self, key: &str, known: &Map<String, Json>, place: Place) -> String {
        let at_top = matches!(place, Place::Root);
        if at_top && key == "sequence" {
            return "a sequence belongs in a rule, as in rules: [{sequence: [a, b]}]".to_owned();
        }
        if at_top
            && self.dialect == Dialect::Sequencer
            && schema::of(Dialect::Native)["properties"].get(key).is_some()
        {
            return format!("it needs apiVersion: {}", crate::kube::names::API_VERSION);
        }
        suggest(key, known.keys().map(String::as_str))
    }
}

/// An item that deserializes, so that the items after a wrong one keep their places.
fn stand_in(schema: &Json) -> Json {
    match schema["enum"].get(0) {
        Some(choice) => choice.clone(),
        None if schema["type"] == "object" => json!({}),
        None => json!(""),
    }
}

fn has_type(value: &Json, schema: &Json) -> bool {
    match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        _ => true,
    }
}
