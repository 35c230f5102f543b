//! cel-go's optional library, but for its macros.

use super::standard::only;
use crate::{
    EvalError,
    functions::{Call, Definition, define},
    value::{Evaluated, ITEM_COST, Val},
};

/// Go's zero time, the start of the year 1, in seconds since 1970.
const ZERO_TIMESTAMP: i64 = -62_135_596_800;

pub const FUNCTIONS: &[Definition] = &[
    define("optional.of", 1..=1, "optional.of(value)", |call| Ok(only(call)?.clone().some())),
    define("optional.none", 0..=0, "optional.none()", |_| Ok(Val::Optional(None))),
    define("optional.ofNonZeroValue", 1..=1, "optional.ofNonZeroValue(value)", of_non_zero),
    define("optional.unwrap", 1..=1, "optional.unwrap(list of optionals)", unwrap_all),
    define("unwrapOpt", 1..=1, "list.unwrapOpt(), on a list of optionals", unwrap_all),
    define("hasValue", 1..=1, "an optional, as in x.?y.hasValue()", |call| {
        Ok(Val::Bool(inner(call)?.is_some()))
    }),
    define("value", 1..=1, "an optional, as in x.?y.value()", |call| {
        inner(call)?.cloned().ok_or(EvalError::Absent)
    }),
    define("first", 1..=1, "list.first()", |call| Ok(Val::maybe(call.only_list()?.first()))),
    define("last", 1..=1, "list.last()", |call| Ok(Val::maybe(call.only_list()?.last()))),
];

fn inner<'a>(call: &Call<'a>) -> Evaluated<Option<&'a Val>> {
    let [Val::Optional(inner)] = call.operands else { return Err(call.wrong_types()) };
    Ok(inner.as_deref())
}

fn of_non_zero(call: &Call) -> Evaluated {
    let value = only(call)?;
    let is_zero = match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) => true,
        Val::Double(number) => *number == 0.0,
        Val::Text(_) | Val::Bytes(_) => value.byte_len() == 0,
        Val::List(list) => list.items(call.budget)?.is_empty(),
        Val::Map(map) => map.entries(call.budget)?.is_empty(),
        Val::Time(time) => match &**time {
            cel::Value::Duration(span) => span.is_zero(),
            cel::Value::Timestamp(at) => {
                at.timestamp() == ZERO_TIMESTAMP && at.timestamp_subsec_nanos() == 0
            }
            _ => false,
        },
        _ => false,
    };
    Ok(Val::maybe((!is_zero).then_some(value)))
}

fn unwrap_all(call: &Call) -> Evaluated {
    let items = call.only_list()?;
    call.budget.spend(ITEM_COST * (2 + items.len()))?;
    if items.iter().any(|item| !matches!(item, Val::Optional(_))) {
        return Err(call.failed("an item is not optional"));
    }
    Val::list(items.iter().cloned().filter_map(Val::present).collect())
}
