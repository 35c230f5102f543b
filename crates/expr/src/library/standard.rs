//! The operators, the conversions, and what else applies to values of several types.

use std::cmp::Ordering;

use cel::common::ast::operators;

use crate::{
    Numbers,
    functions::{Call, Definition, define},
    operators::{Arithmetic, arithmetic, contains, equal, order},
    scalars::delegate,
    secrets::NON_SENSITIVE,
    value::{Evaluated, ITEM_COST, Val},
};

const CONVERT: &str = "int(), double() or string() to convert one side";

pub const FUNCTIONS: &[Definition] = &[
    define(operators::ADD, 2..=2, CONVERT, |call| compute(call, Arithmetic::Add)),
    define(operators::SUBSTRACT, 2..=2, CONVERT, |call| compute(call, Arithmetic::Subtract)),
    define(operators::MULTIPLY, 2..=2, CONVERT, |call| compute(call, Arithmetic::Multiply)),
    define(operators::DIVIDE, 2..=2, CONVERT, |call| compute(call, Arithmetic::Divide)),
    define(operators::MODULO, 2..=2, CONVERT, |call| compute(call, Arithmetic::Remainder)),
    define(operators::LESS, 2..=2, CONVERT, |call| compare(call, Ordering::is_lt)),
    define(operators::LESS_EQUALS, 2..=2, CONVERT, |call| compare(call, Ordering::is_le)),
    define(operators::GREATER, 2..=2, CONVERT, |call| compare(call, Ordering::is_gt)),
    define(operators::GREATER_EQUALS, 2..=2, CONVERT, |call| compare(call, Ordering::is_ge)),
    define(operators::EQUALS, 2..=2, "a == b", |call| are_equal(call).map(Val::Bool)),
    define(operators::NOT_EQUALS, 2..=2, "a != b", |call| Ok(Val::Bool(!are_equal(call)?))),
    define(operators::IN, 2..=2, "value in list", is_in),
    define(operators::LOGICAL_NOT, 1..=1, "a bool, such as a comparison or has(…)", not),
    define(operators::NEGATE, 1..=1, "an int or a double", negate),
    define("size", 1..=1, "size(x), where x is a list, a map, a string or bytes", size),
    define("type", 1..=1, "type(value)", |call| Ok(Val::Type(only(call)?.full_type_name()))),
    define("dyn", 1..=1, "dyn(value)", |call| only(call).cloned()),
    define(NON_SENSITIVE, 1..=1, "nonSensitive(value)", |call| only(call).cloned()),
    define("bool", 1..=1, "bool(string)", delegate),
    define("bytes", 1..=1, "bytes(string)", delegate),
    define("double", 1..=1, "double(number) or double(string)", delegate),
    define("int", 1..=1, "int(number), int(string) or int(timestamp)", delegate),
    define("uint", 1..=1, "uint(number) or uint(string)", delegate),
    define("string", 1..=1, "string(scalar), or json.marshal(value) for a list or a map", string),
];

pub fn only<'a>(call: &Call<'a>) -> Evaluated<&'a Val> {
    call.operands.first().ok_or_else(|| call.wrong_types())
}

fn pair<'a>(call: &Call<'a>) -> Evaluated<(&'a Val, &'a Val)> {
    let [left, right] = call.operands else { return Err(call.wrong_types()) };
    Ok((left, right))
}

fn compute(call: &Call, operator: Arithmetic) -> Evaluated {
    let (left, right) = pair(call)?;
    if let Some(result) = arithmetic(operator, left, right, call.numbers, call.budget)? {
        return Ok(result);
    }
    let usage = match (operator, left, right) {
        (Arithmetic::Add, Val::Map(_), Val::Map(_)) => "a.merge(b) or a.deepMerge(b) for maps",
        (Arithmetic::Add, Val::List(_), _) | (Arithmetic::Add, _, Val::List(_)) => {
            "a list on both sides, as in list + [item]"
        }
        (Arithmetic::Subtract, Val::List(_), _) => "a.filter(x, !(x in b)) for lists",
        (_, Val::Map(_) | Val::List(_), _) | (_, _, Val::Map(_) | Val::List(_)) => {
            "a field or an item of it, or its size()"
        }
        (_, Val::Parsed(_), _) | (_, _, Val::Parsed(_)) => {
            "string() to make text of it, or add() and sub() for quantities"
        }
        _ => return delegate(call),
    };
    Err(call.wrong_types_of(call.operands, usage))
}

fn compare(call: &Call, holds: fn(Ordering) -> bool) -> Evaluated {
    let (left, right) = pair(call)?;
    let usage = match (order(left, right, call.budget)?, left, right) {
        (Some(ordering), ..) => return Ok(Val::Bool(ordering.is_some_and(holds))),
        (_, Val::Parsed(_), _) | (_, _, Val::Parsed(_)) => {
            "isLessThan, isGreaterThan or compareTo for quantities and versions"
        }
        (_, Val::Map(_) | Val::List(_), _) | (_, _, Val::Map(_) | Val::List(_)) => {
            "a field or an item of it, or its size()"
        }
        _ => CONVERT,
    };
    Err(call.wrong_types_of(call.operands, usage))
}

fn are_equal(call: &Call) -> Evaluated<bool> {
    let (left, right) = pair(call)?;
    equal(left, right, call.budget)
}

fn is_in(call: &Call) -> Evaluated {
    let (wanted, container) = pair(call)?;
    contains(container, wanted, call.budget).map(Val::Bool)
}

fn not(call: &Call) -> Evaluated {
    let [Val::Bool(truth)] = call.operands else { return Err(call.wrong_types()) };
    Ok(Val::Bool(!truth))
}

fn negate(call: &Call) -> Evaluated {
    match call.operands {
        [Val::Double(number)] => Ok(Val::Double(-number)),
        [Val::Int(number)] => {
            number.checked_neg().map(Val::Int).ok_or(call.failed("an integer overflows"))
        }
        _ => Err(call.wrong_types()),
    }
}

fn size(call: &Call) -> Evaluated {
    Ok(Val::count(match call.operands {
        [Val::List(list)] => list.items(call.budget)?.len(),
        [Val::Map(map)] => map.entries(call.budget)?.len(),
        [Val::Bytes(bytes)] => bytes.len(),
        [Val::Text(text)] => {
            call.budget.spend_on_scan(text.len())?;
            text.chars().count()
        }
        _ => return Err(call.wrong_types()),
    }))
}

fn string(call: &Call) -> Evaluated {
    match call.operands {
        [Val::Double(number)] if call.numbers == Numbers::AllDoubles => {
            call.budget.spend(10)?;
            Ok(Val::Text(go_format(*number).into()))
        }
        [Val::Parsed(parsed)] => {
            call.budget.spend(ITEM_COST)?;
            Ok(Val::Text(parsed.text(call.budget)?.into()))
        }
        _ => delegate(call),
    }
}

/// Go's `%g`, which conditions that were written for function-sequencer compare with.
fn go_format(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        None if number.is_infinite() => format!("{}Inf", if number < 0.0 { '-' } else { '+' }),
        _ => number.to_string(),
    }
}
