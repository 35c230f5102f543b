//! A field that is either written out, and checked at once, or holds `${CEL}`, and is checked by
//! the same code on each call.

use std::{borrow::Cow, marker::PhantomData};

use rollout_base::{
    fault::{Fault, Place, clip},
    limits::Budget,
};
use rollout_expr::{Absent, Bindings, Evaluator, Interpolated, Path, Variable};
use rollout_wire::{Document, Text, Value, whole_number};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value as Json;

use super::compiler::Compiler;

/// As users write it: a `T`, or a string with an expression.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Dynamic<T>(pub Json, #[serde(skip)] PhantomData<T>);

impl<T> Default for Dynamic<T> {
    fn default() -> Self {
        Self(Json::Null, PhantomData)
    }
}

impl<T: JsonSchema> JsonSchema for Dynamic<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Dynamic{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "string", "pattern": r"\$\{"}]})
    }
}

/// A number, which may be written in quotes.
pub struct Quotable<T>(PhantomData<T>);

impl<T: JsonSchema> JsonSchema for Quotable<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Quotable{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "string", "pattern": "^[0-9.]+$"}]})
    }
}

/// A list or a map, whose content is not ours to check.
pub struct Collection;

impl JsonSchema for Collection {
    fn schema_name() -> Cow<'static, str> {
        "Collection".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<Vec<Json>>(), generator.subschema_for::<Object>()]})
    }
}

pub type Count = Dynamic<Quotable<u32>>;
pub type Percent = Dynamic<Quotable<f64>>;
/// A map whose content is not ours to check.
pub type Object = serde_json::Map<String, Json>;

/// What a value should have been.
#[derive(Debug)]
pub struct Invalid {
    /// Keys from the setting down to the value.
    pub field: Vec<Text>,
    pub wanted: Cow<'static, str>,
}

impl Invalid {
    pub fn wants(wanted: impl Into<Cow<'static, str>>) -> Self {
        Self { field: Vec::new(), wanted: wanted.into() }
    }

    pub fn under(mut self, key: &str) -> Self {
        self.field.insert(0, key.into());
        self
    }

    /// `shown` is the setting's value, if a message may show it.
    fn fault(&self, place: &str, shown: Option<&Value>) -> Fault {
        let keys: Vec<&str> = self.field.iter().map(|key| &**key).collect();
        let place =
            keys.iter().fold(place.to_owned(), |place, key| format!("{place}.{}", clip(key, 80)));
        let found = match shown {
            Some(Value::Map(map)) => map.at(&keys),
            other => other.cloned(),
        };
        let message = match found.and_then(|value| value.to_json().ok()) {
            Some(json) => format!("got {}; want {}", clip(&json.to_string(), 160), self.wanted),
            None if shown.is_some() => format!("want {}", self.wanted),
            None => format!("the expression must give {}", self.wanted),
        };
        Fault::new(place, message)
    }
}

pub type Read<T> = Result<T, Invalid>;
pub type Reader<T> = fn(&Value, &Budget) -> Read<T>;

#[derive(Debug)]
pub enum Setting<T> {
    Fixed(T),
    Computed { place: String, value: Interpolated, absent: Absent, read: Reader<T> },
}

impl<T: Default> Default for Setting<T> {
    fn default() -> Self {
        Self::Fixed(T::default())
    }
}

impl<T: Clone> Setting<T> {
    pub fn fixed(&self) -> Option<&T> {
        if let Self::Fixed(value) = self { Some(value) } else { None }
    }

    /// Its place in the input, if it holds an expression.
    pub fn computed_at(&self) -> Option<&str> {
        if let Self::Computed { place, .. } = self { Some(place) } else { None }
    }

    pub fn reads_live_state(&self) -> bool {
        matches!(self, Self::Computed { value, .. } if value.reads_live_state())
    }

    /// What it is computed from, if it holds an expression.
    pub fn computed(&self) -> Option<&Interpolated> {
        if let Self::Computed { value, .. } = self { Some(value) } else { None }
    }

    pub fn paths(&self) -> Vec<Path<'_>> {
        self.computed().map(Interpolated::paths).unwrap_or_default()
    }

    pub fn get(&self, evaluator: &Evaluator) -> Result<T, Fault> {
        self.get_with(evaluator, Bindings::NONE)
    }

    pub fn get_with(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<T, Fault> {
        let (place, source, absent, read) = match self {
            Self::Fixed(value) => return Ok(value.clone()),
            Self::Computed { place, value, absent, read } => (place, value, *absent, read),
        };
        let assumed_before = evaluator.assumptions_made();
        let value = source.render(evaluator, bindings, absent)?.unwrap_or(Value::Null);
        evaluator.budget.spend_on_bytes(4 * value.wire_len())?;
        let read = |value: &Value| read(value, evaluator.budget);
        read(&value).or_else(|invalid| {
            // In a preview the placeholder is text, so try one of each other type.
            let stand_ins =
                [Value::Number(1.0), true.into(), "global".into(), Document::default().into()];
            let assumed = evaluator.assumptions_made() > assumed_before;
            let stand_in = stand_ins.iter().filter(|_| assumed).find_map(|value| read(value).ok());
            if stand_in.is_some() {
                source.guess(evaluator, place);
            }
            stand_in.ok_or_else(|| invalid.fault(place, None).live_if(self.reads_live_state()))
        })
    }

    /// The value of a setting that may be unset.
    pub fn get_optional(setting: Option<&Self>, evaluator: &Evaluator) -> Result<Option<T>, Fault> {
        setting.map(|setting| setting.get(evaluator)).transpose()
    }
}

impl Compiler {
    /// `None` if the field is unset, or has a mistake.
    pub fn setting<T>(&mut self, json: &Json, place: Place, read: Reader<T>) -> Option<Setting<T>> {
        self.setting_where(Absent::Fail, json, place, read)
    }

    /// A map of labels, whose values no message may show.
    pub fn label_map(&mut self, json: &Json, place: Place) -> Setting<Document> {
        self.setting_where(Absent::LeaveOut, json, place, string_map).unwrap_or_default()
    }

    pub(super) fn setting_where<T>(
        &mut self,
        absent: Absent,
        json: &Json,
        place: Place,
        read: Reader<T>,
    ) -> Option<Setting<T>> {
        self.compile_setting(Variable::NATIVE, absent, json, place, read)
    }

    /// A setting whose expressions have these variables.
    pub(super) fn setting_over<T>(
        &mut self,
        variables: &[Variable],
        json: &Json,
        place: Place,
        read: Reader<T>,
    ) -> Option<Setting<T>> {
        self.compile_setting(variables, Absent::Fail, json, place, read)
    }

    fn compile_setting<T>(
        &mut self,
        variables: &[Variable],
        absent: Absent,
        json: &Json,
        place: Place,
        read: Reader<T>,
    ) -> Option<Setting<T>> {
        if json.is_null() {
            return None;
        }
        match self.interpolated(json, variables, place) {
            Interpolated::Fixed(value) => {
                let hidden = Value::Map(Document::default());
                let shown = if absent == Absent::Fail { &value } else { &hidden };
                let fault = |invalid: Invalid| invalid.fault(&place.to_string(), Some(shown));
                self.faults.note(read(&value, &self.budget).map_err(fault)).map(Setting::Fixed)
            }
            value => Some(Setting::Computed { place: place.to_string(), value, absent, read }),
        }
    }
}

pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Number(number) => Some(*number),
        Value::Text(text) if text.bytes().all(|b| b == b'.' || b.is_ascii_digit()) => {
            text.parse().ok()
        }
        _ => None,
    }
}

pub fn count(value: &Value, _: &Budget) -> Read<usize> {
    let count = number(value).and_then(whole_number).and_then(|whole| i32::try_from(whole).ok());
    let count = count.and_then(|count| usize::try_from(count).ok());
    count.ok_or(Invalid::wants("a whole number from 0 to 2147483647"))
}

pub fn positive_count(value: &Value, budget: &Budget) -> Read<usize> {
    let count = count(value, budget).ok().filter(|count| *count > 0);
    count.ok_or(Invalid::wants("a whole number from 1 to 2147483647"))
}

pub fn percent(value: &Value, _: &Budget) -> Read<f64> {
    let percent = number(value).filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or(Invalid::wants("a number from 0 to 100"))
}

pub fn positive_percent(value: &Value, budget: &Budget) -> Read<f64> {
    let percent = percent(value, budget).ok().filter(|percent| *percent > 0.0);
    percent.ok_or(Invalid::wants("a number above 0 and at most 100"))
}

pub fn flag(value: &Value, _: &Budget) -> Read<bool> {
    if let Value::Bool(flag) = value { Ok(*flag) } else { Err(Invalid::wants("true or false")) }
}

pub fn text(value: &Value, _: &Budget) -> Read<Text> {
    match value {
        Value::Text(text) if !text.is_empty() => Ok(text.clone()),
        _ => Err(Invalid::wants("a string that is not empty")),
    }
}

/// One string, or a list of them.
pub fn texts(value: &Value, budget: &Budget) -> Read<Vec<Text>> {
    let items = match value {
        Value::List(list) => list.items().ok(),
        _ => Some(vec![value.clone()].into()),
    };
    let texts = items.and_then(|items| items.iter().map(|item| text(item, budget).ok()).collect());
    texts.ok_or(Invalid::wants("strings that are not empty"))
}

/// A map whose numbers and booleans become text, and whose nulls are left out.
pub fn string_map(value: &Value, _: &Budget) -> Read<Document> {
    let entries = match value {
        Value::Null => return Ok(Document::default()),
        Value::Map(map) => map.entries().ok(),
        _ => None,
    };
    let entries = entries.ok_or(Invalid::wants("a map"))?;
    let as_text = |(key, value): &(Text, Value)| match value.scalar_text() {
        Some(text) => Ok((key.clone(), text.into())),
        None => Err(Invalid::wants("a string, a number or a boolean").under(key)),
    };
    entries.iter().filter(|(_, value)| !value.is_null()).map(as_text).collect()
}

/// The fields of a map that may have only these.
pub fn fields<const N: usize>(value: &Value, names: [&str; N]) -> Read<[Option<Value>; N]> {
    let entries = value.as_map().and_then(|map| map.entries().ok());
    match (value.as_map(), entries) {
        (Some(map), Some(entries)) if entries.iter().all(|(key, _)| names.contains(&&**key)) => {
            Ok(map.pick(names).map(|value| value.filter(|value| !value.is_null())))
        }
        _ => Err(Invalid::wants(format!("a map with no field but {}", names.join(" and ")))),
    }
}

/// Reads a field that [`fields`] found.
pub fn field<T>(
    name: &str,
    value: Option<Value>,
    read: Reader<T>,
    budget: &Budget,
) -> Read<Option<T>> {
    value.map(|value| read(&value, budget).map_err(|invalid| invalid.under(name))).transpose()
}
