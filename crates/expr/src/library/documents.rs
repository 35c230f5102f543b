//! JSON and YAML as text: kro's `json.*`, and `yaml.marshal`.

use std::io;

use rollout_base::{limits, limits::Budget};
use rollout_wire::whole_number;
use serde::Serialize;
use serde_json::{Value as Json, ser::Formatter};

use super::standard::only;
use crate::{
    EvalError, Numbers,
    functions::{Call, Definition, define},
    value::{Evaluated, ITEM_COST, Key, Source, Val, Zone},
};

/// Steps for a map or a list, besides those for its items. Even a small one takes 500 bytes.
const MAP_COST: usize = 16 * ITEM_COST;

pub const FUNCTIONS: &[Definition] = &[
    define("json.unmarshal", 1..=1, "json.unmarshal(string)", unmarshal),
    define("json.marshal", 1..=1, "json.marshal(value)", marshal_json),
    define("yaml.marshal", 1..=1, "yaml.marshal(value)", marshal_yaml),
];

fn unmarshal(call: &Call) -> Evaluated {
    if only(call)?.byte_len() > limits::PARSED_BYTES {
        return Err(call.over_limit("the text", limits::PARSED_BYTES, "bytes"));
    }
    let text = call.only_text()?;
    // Every three bytes can be a map, which takes far more memory than they do.
    call.budget.spend(text.len())?;
    match serde_json::from_str(text) {
        Ok(json) => from_json(call, json, 0),
        // The parser's own limit is a little above ours.
        Err(error) if error.to_string().starts_with("recursion limit") => Err(too_deep(call)),
        Err(_) => Err(call.failed("the text is not JSON")),
    }
}

fn too_deep(call: &Call) -> EvalError {
    call.over_limit("the text's nesting", limits::PARSED_DEPTH, "levels")
}

/// Numbers read as they would in the request, but that a large integer keeps its digits.
fn from_json(call: &Call, json: Json, depth: usize) -> Evaluated {
    call.budget.spend(if json.is_object() || json.is_array() {
        MAP_COST
    } else {
        2 * ITEM_COST
    })?;
    match json {
        Json::Null => Ok(Val::Null),
        Json::Bool(flag) => Ok(Val::Bool(flag)),
        Json::String(text) => Ok(Val::Text(text.into())),
        Json::Number(number) => {
            let double = number.as_f64().unwrap_or(f64::NAN);
            let whole = number.as_i64().or(whole_number(double));
            let whole = whole.filter(|_| call.numbers == Numbers::WholeAreInts);
            Ok(whole.map_or(Val::Double(double), Val::Int))
        }
        Json::Array(_) | Json::Object(_) if depth >= limits::PARSED_DEPTH => Err(too_deep(call)),
        Json::Array(items) => {
            let items = items.into_iter().map(|item| from_json(call, item, depth + 1));
            Val::list(items.collect::<Evaluated<_>>()?)
        }
        Json::Object(entries) => {
            let entry = |(key, value): (String, Json)| {
                Ok((Key::Text(key.into()), from_json(call, value, depth + 1)?))
            };
            let entries = entries.into_iter().map(entry).collect::<Evaluated<_>>()?;
            Val::map(entries, Source::Built, Zone::Plain)
        }
    }
}

/// Also pays for writing the result, with its escapes and its indentation.
fn to_json(value: &Val, depth: usize, budget: &Budget) -> Evaluated<Json> {
    let line_cost = 4 * ITEM_COST + depth;
    let pay_for_text = |text: &str| {
        budget.spend(text.len())?;
        budget.spend(line_cost * (1 + memchr::memchr_iter(b'\n', text.as_bytes()).count()))
    };
    budget.spend(line_cost)?;
    Ok(match value {
        Val::Int(number) => (*number).into(),
        Val::Uint(number) => (*number).into(),
        Val::Optional(None) => Json::Null,
        Val::Optional(Some(inner)) => to_json(inner, depth, budget)?,
        Val::List(list) => {
            let items = list.items(budget)?.iter().map(|item| to_json(item, depth + 1, budget));
            items.collect::<Evaluated<_>>()?
        }
        Val::Map(map) => {
            let entry = |(key, value): &(Key, Val)| {
                let key = key.json_text()?;
                pay_for_text(key)?;
                Ok((key.to_string(), to_json(value, depth + 1, budget)?))
            };
            budget.spend(MAP_COST)?;
            Json::Object(map.entries(budget)?.iter().map(entry).collect::<Evaluated<_>>()?)
        }
        scalar => {
            let scalar = scalar.to_value(budget)?.ok_or(EvalError::Absent)?;
            pay_for_text(scalar.as_str().unwrap_or_default())?;
            scalar.to_json()?
        }
    })
}

fn marshal_json(call: &Call) -> Evaluated {
    let json = to_json(only(call)?, 0, call.budget)?;
    let mut out = Vec::new();
    let written = json.serialize(&mut serde_json::Serializer::with_formatter(&mut out, AsInGo));
    let text = written.ok().and_then(|()| String::from_utf8(out).ok());
    Ok(Val::Text(text.ok_or(call.failed("the value has no JSON form"))?.into()))
}

/// Writes the bytes that Go's encoding/json does, so that a hash of them is the same as in kro.
struct AsInGo;

impl Formatter for AsInGo {
    fn write_f64<W: ?Sized + io::Write>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        match number.abs() {
            ..1e-6 => write!(out, "{number:e}"),
            1e21.. => out.write_all(format!("{number:e}").replace('e', "e+").as_bytes()),
            _ => write!(out, "{number}"),
        }
    }

    fn write_string_fragment<W>(&mut self, out: &mut W, fragment: &str) -> io::Result<()>
    where
        W: ?Sized + io::Write,
    {
        let mut written = 0;
        for (at, special) in fragment.char_indices() {
            if matches!(special, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') {
                write!(out, "{}\\u{:04x}", &fragment[written..at], u32::from(special))?;
                written = at + special.len_utf8();
            }
        }
        out.write_all(&fragment.as_bytes()[written..])
    }
}

fn marshal_yaml(call: &Call) -> Evaluated {
    let json = to_json(only(call)?, 0, call.budget)?;
    // A long line stays one line.
    let options = serde_saphyr::ser_options! {
        compact_list_indent: true,
        folded_wrap_chars: usize::MAX,
    };
    let text = serde_saphyr::to_string_with_options(&json, options);
    Ok(Val::Text(text.map_err(|_| call.failed("the value has no YAML form"))?.into()))
}
