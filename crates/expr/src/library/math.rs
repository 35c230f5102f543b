//! CEL's math extension.

use std::cmp::Ordering;

use super::ordering::extreme;
use crate::{
    Numbers,
    functions::{Call, Definition, define},
    operators::as_double,
    scalars::delegate,
    value::{Evaluated, Val},
};

pub const FUNCTIONS: &[Definition] = &[
    define("math.abs", 1..=1, "math.abs(number)", delegate),
    define("math.sign", 1..=1, "math.sign(number)", delegate),
    define("math.sqrt", 1..=1, "math.sqrt(number)", delegate),
    define("math.ceil", 1..=1, "math.ceil(double)", of_double),
    define("math.floor", 1..=1, "math.floor(double)", of_double),
    define("math.round", 1..=1, "math.round(double)", of_double),
    define("math.trunc", 1..=1, "math.trunc(double)", of_double),
    define("math.isFinite", 1..=1, "math.isFinite(double)", of_double),
    define("math.isInf", 1..=1, "math.isInf(double)", of_double),
    define("math.isNaN", 1..=1, "math.isNaN(double)", of_double),
    define("math.bitAnd", 2..=2, "math.bitAnd(int, int)", delegate),
    define("math.bitOr", 2..=2, "math.bitOr(int, int)", delegate),
    define("math.bitXor", 2..=2, "math.bitXor(int, int)", delegate),
    define("math.bitNot", 1..=1, "math.bitNot(int)", delegate),
    define("math.bitShiftLeft", 2..=2, "math.bitShiftLeft(int, int)", delegate),
    define("math.bitShiftRight", 2..=2, "math.bitShiftRight(int, int)", delegate),
    define("math.greatest", 1..=usize::MAX, "math.greatest(number, …) or (list)", |call| {
        extreme_operand(call, Ordering::Greater)
    }),
    define("math.least", 1..=usize::MAX, "math.least(number, …) or (list)", |call| {
        extreme_operand(call, Ordering::Less)
    }),
];

/// Where 2.0 in an XR reads as an int, neither the outcome nor its type may depend on that.
fn of_double(call: &Call) -> Evaluated {
    match call.operands {
        [whole @ Val::Int(_)] if call.numbers == Numbers::WholeAreInts => {
            delegate(&call.with(as_double(whole).map(Val::Double).as_slice()))
        }
        _ => delegate(call),
    }
}

fn extreme_operand(call: &Call, better: Ordering) -> Evaluated {
    match call.operands {
        [Val::List(list)] => extreme(call, list.items(call.budget)?, better),
        [only] if as_double(only).is_none() => Err(call.wrong_types()),
        operands => extreme(call, operands, better),
    }
}
