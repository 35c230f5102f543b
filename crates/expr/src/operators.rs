//! Equality, order and arithmetic.

use std::cmp::Ordering;

use rollout_base::limits::Budget;
use rollout_wire::Malformed;

use super::{
    EvalError, Numbers,
    value::{Evaluated, ITEM_COST, Val},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// `usage` says what to write instead.
pub fn wrong_types(
    function: &'static str,
    operands: &[Val],
    usage: &'static str,
    budget: &Budget,
) -> EvalError {
    // An error can be absorbed by `||` and made again, so it is not free.
    if let Err(exhausted) = budget.spend(10) {
        return exhausted.into();
    }
    let types: Vec<_> = operands.iter().map(Val::type_name).collect();
    let is_optional = operands.iter().any(|operand| matches!(operand, Val::Optional(_)));
    let usage = if is_optional { "orValue(…) to give the optional a default" } else { usage };
    EvalError::Types { function, types: types.join(", "), usage }
}

#[allow(clippy::cast_precision_loss, reason = "CEL compares across number types this way")]
pub fn as_double(value: &Val) -> Option<f64> {
    match value {
        Val::Int(number) => Some(*number as f64),
        Val::Uint(number) => Some(*number as f64),
        Val::Double(number) => Some(*number),
        _ => None,
    }
}

/// `None` if the types have no order between them; `Some(None)` for NaN.
#[allow(clippy::option_option, reason = "the two kinds of absence differ")]
pub fn order(left: &Val, right: &Val, budget: &Budget) -> Evaluated<Option<Option<Ordering>>> {
    let bytes = |a: &[u8], b: &[u8]| budget.spend_on_scan(a.len().min(b.len())).map(|()| a.cmp(b));
    Ok(Some(match (left, right) {
        (Val::Int(_) | Val::Uint(_), Val::Int(_) | Val::Uint(_)) | (Val::Bool(_), Val::Bool(_)) => {
            Some(left.as_key().cmp(&right.as_key()))
        }
        (Val::Text(a), Val::Text(b)) => Some(bytes(a.as_bytes(), b.as_bytes())?),
        (Val::Bytes(a), Val::Bytes(b)) => Some(bytes(a, b)?),
        (Val::Time(a), Val::Time(b)) if left.type_name() == right.type_name() => a.partial_cmp(b),
        _ => match as_double(left).zip(as_double(right)) {
            Some((a, b)) => a.partial_cmp(&b),
            None => return Ok(None),
        },
    }))
}

pub fn equal(left: &Val, right: &Val, budget: &Budget) -> Evaluated<bool> {
    budget.spend(1)?;
    match (left, right) {
        (Val::Unreadable, _) | (_, Val::Unreadable) => Err(Malformed.into()),
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => Ok(true),
        (Val::Type(a), Val::Type(b)) => Ok(a == b),
        (Val::Parsed(a), Val::Parsed(b)) => a.equals(b, budget),
        (Val::Optional(Some(a)), Val::Optional(Some(b))) => equal(a, b, budget),
        (Val::List(a), Val::List(b)) => {
            pairwise(a.items(budget)?, b.items(budget)?, |a, b| equal(a, b, budget))
        }
        (Val::Map(a), Val::Map(b)) => pairwise(a.entries(budget)?, b.entries(budget)?, |a, b| {
            Ok(equal(&(&a.0).into(), &(&b.0).into(), budget)? && equal(&a.1, &b.1, budget)?)
        }),
        _ => Ok(order(left, right, budget)? == Some(Some(Ordering::Equal))),
    }
}

fn pairwise<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> Evaluated<bool>) -> Evaluated<bool> {
    if a.len() != b.len() {
        return Ok(false);
    }
    a.iter()
        .zip(b)
        .map(|(a, b)| same(a, b))
        .find(|same| !matches!(same, Ok(true)))
        .unwrap_or(Ok(true))
}

pub fn contains(container: &Val, wanted: &Val, budget: &Budget) -> Evaluated<bool> {
    match container {
        Val::List(list) => {
            let mut comparisons =
                list.items(budget)?.iter().map(|item| equal(item, wanted, budget));
            comparisons.find(|same| !matches!(same, Ok(false))).unwrap_or(Ok(false))
        }
        Val::Map(map) => wanted.as_key().map_or(Ok(false), |key| map.has(&key, budget)),
        _ => {
            let usage = "a list or a map after it, or string.contains(string)";
            Err(wrong_types("in", &[wanted.clone(), container.clone()], usage, budget))
        }
    }
}

/// `None` for the operands that the cel crate computes with.
pub fn arithmetic(
    operator: Arithmetic,
    left: &Val,
    right: &Val,
    numbers: Numbers,
    budget: &Budget,
) -> Evaluated<Option<Val>> {
    use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
    // Where 2.0 in an XR reads as an int, `ratio * 1.5` must not depend on the ratio's value.
    let mixes = numbers == Numbers::WholeAreInts;
    Ok(Some(match (operator, left, right) {
        (_, Val::Int(a), Val::Int(b)) => {
            let result = match operator {
                Add => a.checked_add(*b),
                Subtract => a.checked_sub(*b),
                Multiply => a.checked_mul(*b),
                Divide => a.checked_div(*b),
                Remainder => a.checked_rem(*b),
            };
            let why = "an integer overflows or is divided by zero";
            Val::Int(result.ok_or(EvalError::Failed { function: "arithmetic", why })?)
        }
        (_, Val::Double(_), Val::Int(_)) | (_, Val::Int(_), Val::Double(_)) if !mixes => {
            return Ok(None);
        }
        (_, Val::Double(_) | Val::Int(_), Val::Double(_) | Val::Int(_)) => {
            let (a, b) = as_double(left).zip(as_double(right)).unwrap_or_default();
            Val::Double(match operator {
                Add => a + b,
                Subtract => a - b,
                Multiply => a * b,
                Divide => a / b,
                Remainder => return Ok(None),
            })
        }
        (Add, Val::Text(a), Val::Text(b)) => {
            budget.spend(ITEM_COST)?;
            budget.spend_on_bytes(a.len() + b.len())?;
            Val::Text([&**a, &**b].concat().into())
        }
        (Add, Val::List(a), Val::List(b)) => {
            let (a, b) = (a.items(budget)?, b.items(budget)?);
            budget.spend(ITEM_COST * (2 + a.len() + b.len()))?;
            Val::list([a, b].concat())?
        }
        _ => return Ok(None),
    }))
}
