//! Conversions to and from `serde_json`, for the few values that are read whole.

use rollout_base::limits;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Document, Malformed, Text, Value, whole_number};

/// Why a value can't be read whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("nested deeper than the limit of {} levels", limits::NESTING)]
    TooDeep,
    #[error("not JSON, since a number in it is not finite")]
    NotFinite,
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

impl Value {
    /// Keys come out sorted, and whole numbers as integers.
    pub fn to_json(&self) -> Result<Json, Unreadable> {
        to_json(self, 0)
    }
}

impl Document {
    pub fn to_json(&self) -> Result<Json, Unreadable> {
        Value::Map(self.clone()).to_json()
    }
}

fn to_json(value: &Value, depth: usize) -> Result<Json, Unreadable> {
    Ok(match value {
        Value::Map(_) | Value::List(_) if depth >= limits::NESTING => {
            return Err(Unreadable::TooDeep);
        }
        Value::Null => Json::Null,
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Number(number) => match whole_number(*number) {
            Some(whole) => whole.into(),
            None => serde_json::Number::from_f64(*number).ok_or(Unreadable::NotFinite)?.into(),
        },
        Value::Text(text) => Json::String(text.to_string()),
        Value::List(list) => {
            list.items()?.iter().map(|item| to_json(item, depth + 1)).collect::<Result<_, _>>()?
        }
        Value::Map(map) => Json::Object(
            map.entries()?
                .iter()
                .map(|(key, value)| Ok((key.to_string(), to_json(value, depth + 1)?)))
                .collect::<Result<_, Unreadable>>()?,
        ),
        Value::Opaque(_) => return Err(Malformed.into()),
    })
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => Self::Text(text.as_str().into()),
            Json::Array(items) => items.iter().map(Self::from).collect::<Vec<_>>().into(),
            Json::Object(_) => Self::Map(json.into()),
        }
    }
}

/// Anything but an object gives an empty document.
impl From<&Json> for Document {
    fn from(json: &Json) -> Self {
        let entries = json.as_object().into_iter().flatten();
        entries.map(|(key, value)| (Text::from(key.as_str()), Value::from(value))).collect()
    }
}

/// Parses JSON text of at most `max_depth` levels. `serde_json` alone stops at 128.
pub fn parse_json(text: &str, max_depth: usize) -> Option<Json> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in text.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > max_depth {
            return None;
        }
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let json = Json::deserialize(&mut parser).ok()?;
    parser.end().ok().map(|()| json)
}
