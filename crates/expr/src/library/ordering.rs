//! The functions that put values in order.

use std::cmp::Ordering;

use rollout_base::limits::Budget;

use crate::{
    EvalError,
    functions::{Call, Definition, define},
    operators::{as_double, order, wrong_types},
    parsed::Parsed,
    value::{Evaluated, ITEM_COST, Val},
};

const COMPARABLE: &str = "only numbers, only strings or only times";

pub const FUNCTIONS: &[Definition] = &[
    define("sort", 1..=1, "list.sort(), or list.sortBy(x, x.name) to sort by a key", sort),
    define("isSorted", 1..=1, "list.isSorted()", is_sorted),
    define("min", 1..=1, "list.min() or math.least(a, b)", |call| {
        extreme(call, call.only_list()?, Ordering::Less)
    }),
    define("max", 1..=1, "list.max() or math.greatest(a, b)", |call| {
        extreme(call, call.only_list()?, Ordering::Greater)
    }),
    define("compareTo", 2..=2, "a.compareTo(b), on two quantities or two semvers", |call| {
        Ok(Val::Int(compare_parsed(call)? as i64))
    }),
    define("isLessThan", 2..=2, "a.isLessThan(b), on two quantities or two semvers", |call| {
        Ok(Val::Bool(compare_parsed(call)?.is_lt()))
    }),
    define(
        "isGreaterThan",
        2..=2,
        "a.isGreaterThan(b), on two quantities or two semvers",
        |call| Ok(Val::Bool(compare_parsed(call)?.is_gt())),
    ),
];

fn compare_parsed(call: &Call) -> Evaluated<Ordering> {
    let [Val::Parsed(a), Val::Parsed(b)] = call.operands else { return Err(call.wrong_types()) };
    Parsed::order(a, b, call.budget)?.ok_or_else(|| call.wrong_types())
}

/// `None` for NaN.
fn compare(call: &Call, a: &Val, b: &Val) -> Evaluated<Option<Ordering>> {
    call.budget.spend(1)?;
    order(a, b, call.budget)?
        .ok_or_else(|| call.wrong_types_of(&[a.clone(), b.clone()], COMPARABLE))
}

/// The first of the least or the greatest items.
pub fn extreme(call: &Call, items: &[Val], better: Ordering) -> Evaluated {
    let mut best = items.first().ok_or(call.failed("the list is empty"))?;
    for item in items {
        if compare(call, item, best)? == Some(better) {
            best = item;
        }
    }
    Ok(best.clone())
}

fn is_sorted(call: &Call) -> Evaluated {
    for pair in call.only_list()?.windows(2) {
        if compare(call, &pair[0], &pair[1])? == Some(Ordering::Greater) {
            return Ok(Val::Bool(false));
        }
    }
    Ok(Val::Bool(true))
}

fn sort(call: &Call) -> Evaluated {
    let items = call.only_list()?;
    let usage = match items.first() {
        Some(Val::Map(_) | Val::List(_)) => "list.sortBy(x, x.name) to sort by a key",
        _ => COMPARABLE,
    };
    sorted("sort", usage, items, items, call.budget)
}

/// `sortBy`. Items with equal keys keep their order.
pub fn sorted_by_keys(items: &[Val], keys: &[Val], budget: &Budget) -> Evaluated {
    sorted("sortBy", "keys that are only numbers, only strings or only times", items, keys, budget)
}

fn sorted(
    function: &'static str,
    usage: &'static str,
    items: &[Val],
    keys: &[Val],
    budget: &Budget,
) -> Evaluated {
    let rounds = 1 + keys.len().max(1).ilog2() as usize;
    let mut ranked = Vec::new();
    for (key, item) in keys.iter().zip(items) {
        budget.spend(2 * ITEM_COST + rounds * (1 + key.byte_len() / 64))?;
        if order(&keys[0], key, budget)?.is_none() {
            let pair = [keys[0].clone(), key.clone()];
            let is_one_type = pair[0].type_name() == pair[1].type_name();
            return Err(wrong_types(function, &pair[is_one_type.into()..], usage, budget));
        }
        let rank = Rank::of(key).ok_or(EvalError::Failed { function, why: "NaN has no order" })?;
        ranked.push((rank, item));
    }
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    Val::list(ranked.into_iter().map(|(_, item)| item.clone()).collect())
}

/// A total order, without which Rust's sort may panic. CEL's own is not one: two large ints can
/// differ, and yet both equal one double.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'a> {
    Number { nearest_double: i64, whole_part: i128 },
    Bytes(&'a [u8]),
    Time { seconds: i64, nanoseconds: i64 },
    Bool(bool),
}

impl<'a> Rank<'a> {
    #[allow(clippy::cast_possible_truncation, reason = "the whole part only breaks ties")]
    fn of(value: &'a Val) -> Option<Self> {
        let whole_part = match value {
            Val::Int(number) => (*number).into(),
            Val::Uint(number) => (*number).into(),
            Val::Double(number) if !number.is_nan() => *number as i128,
            Val::Bool(flag) => return Some(Self::Bool(*flag)),
            Val::Text(text) => return Some(Self::Bytes(text.as_bytes())),
            Val::Bytes(bytes) => return Some(Self::Bytes(bytes)),
            _ => {
                let (seconds, nanoseconds) = value.time_parts()?;
                return Some(Self::Time { seconds, nanoseconds });
            }
        };
        // The bits of a double's magnitude grow with it.
        let double = as_double(value)?;
        let magnitude = double.abs().to_bits().cast_signed();
        let nearest_double = if double < 0.0 { -magnitude } else { magnitude };
        Some(Self::Number { nearest_double, whole_part })
    }
}
