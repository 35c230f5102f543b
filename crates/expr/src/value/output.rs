//! Turns the result of an expression into a value of the response.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_base::limits::Budget;
use rollout_wire::{Document, Malformed, Unreadable, Value};

use super::{Evaluated, ITEM_COST, List, Map, Source, Val};
use crate::{EvalError, scalars};

impl Val {
    /// The JSON form; `None` for an absent optional. What came from the request is not copied.
    pub fn to_value(&self, budget: &Budget) -> Evaluated<Option<Value>> {
        budget.spend(3 * ITEM_COST)?;
        Ok(Some(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => exact((*number).into())?,
            Self::Uint(number) => exact((*number).into())?,
            Self::Double(number) if number.is_finite() => Value::Number(*number),
            Self::Double(_) => return Err(Unreadable::NotFinite.into()),
            Self::Text(text) => Value::Text(text.clone()),
            Self::Bytes(bytes) => {
                budget.spend_on_bytes(2 * bytes.len())?;
                STANDARD.encode(bytes).into()
            }
            Self::Time(time) => time_text(time, budget)?.into(),
            Self::Parsed(parsed) => parsed.text(budget)?.into(),
            Self::Optional(None) => return Ok(None),
            Self::Optional(Some(inner)) => return inner.to_value(budget),
            Self::List(list) => list_to_value(list, budget)?,
            Self::Map(map) => map_to_value(map, budget)?,
            Self::Type(_) => return Err(EvalError::NotJson("type")),
            Self::Unreadable => return Err(Malformed.into()),
        }))
    }
}

/// The protocol has only doubles.
#[expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    reason = "it checks for both"
)]
fn exact(number: i128) -> Evaluated<Value> {
    let double = number as f64;
    if double as i128 == number {
        return Ok(Value::Number(double));
    }
    let why = "it is above 2^53, and would lose its last digits; convert it with string()";
    Err(EvalError::Failed { function: "writing a whole number", why })
}

pub fn time_text(time: &cel::Value, budget: &Budget) -> Evaluated<String> {
    budget.spend(scalars::CALL_COST + 3 * ITEM_COST)?;
    match scalars::call("string", false, vec![time.clone()]) {
        Ok(cel::Value::String(text)) => Ok(Arc::unwrap_or_clone(text)),
        _ => Err(EvalError::NotJson("time")),
    }
}

fn list_to_value(list: &List, budget: &Budget) -> Evaluated<Value> {
    if let Some(source) = &list.source {
        return Ok(Value::List((**source).clone()));
    }
    let items = list.items(budget)?.iter().filter_map(|item| item.to_value(budget).transpose());
    Ok(items.collect::<Evaluated<Vec<_>>>()?.into())
}

fn map_to_value(map: &Map, budget: &Budget) -> Evaluated<Value> {
    if let Source::Document(document) = map.source() {
        return Ok(document.clone().into());
    }
    let mut entries = Vec::new();
    for (key, value) in map.entries(budget)? {
        let key = key.json_text()?;
        budget.spend(ITEM_COST + key.len() / 64)?;
        entries.extend(value.to_value(budget)?.map(|value| (key.clone(), value)));
    }
    Ok(Document::from_iter(entries).into())
}
