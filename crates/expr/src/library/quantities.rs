//! Kubernetes' quantity library.

use crate::{
    functions::{Call, Definition, define},
    parsed::Parsed,
    quantity::{Quantity, QuantityError},
    value::{Evaluated, Val},
};

const TOO_LARGE: &str = "a quantity is over the limit of 1e29";

pub const FUNCTIONS: &[Definition] = &[
    define("quantity", 1..=1, "quantity(string), as in quantity(string(x))", quantity),
    define("isQuantity", 1..=1, "isQuantity(string)", |call| {
        Ok(Val::Bool(!matches!(parse(call)?, Err(QuantityError::Syntax))))
    }),
    define("sign", 1..=1, "sign(quantity) or math.sign(number)", |call| {
        Ok(Val::Int(receiver(call)?.nanos().cmp(&0) as i64))
    }),
    define("isInteger", 1..=1, "quantity(string).isInteger()", |call| {
        Ok(Val::Bool(receiver(call)?.to_integer().is_some()))
    }),
    define("asInteger", 1..=1, "quantity(string).asInteger()", |call| {
        let why = "the quantity has a fraction or is too large; use asApproximateFloat";
        receiver(call)?.to_integer().map(Val::Int).ok_or(call.failed(why))
    }),
    define("asApproximateFloat", 1..=1, "quantity(string).asApproximateFloat()", |call| {
        call.budget.spend(20)?;
        Ok(Val::Double(receiver(call)?.to_double()))
    }),
    define("add", 2..=2, "quantity(string).add(quantity or int)", |call| {
        combine(call, i128::checked_add)
    }),
    define("sub", 2..=2, "quantity(string).sub(quantity or int)", |call| {
        combine(call, i128::checked_sub)
    }),
];

fn parse(call: &Call) -> Evaluated<Result<Quantity, QuantityError>> {
    let text = call.only_text()?;
    // A binary suffix multiplies the digits up to six times.
    call.budget.spend(30 + 2 * text.len())?;
    Ok(Quantity::parse(text))
}

fn quantity(call: &Call) -> Evaluated {
    match parse(call)? {
        Ok(quantity) => Parsed::Quantity(quantity).into_val(call),
        Err(QuantityError::TooLarge) => Err(call.failed(TOO_LARGE)),
        Err(QuantityError::Syntax) => {
            Err(call.failed("the text is not a quantity, such as 500m or 2Gi"))
        }
    }
}

fn receiver(call: &Call) -> Evaluated<Quantity> {
    match Parsed::receiver(call)? {
        Parsed::Quantity(quantity) => Ok(*quantity),
        _ => Err(call.wrong_types()),
    }
}

fn combine(call: &Call, operation: fn(i128, i128) -> Option<i128>) -> Evaluated {
    let other = match call.operands {
        [_, Val::Int(number)] => Quantity::from(*number),
        [_, Val::Parsed(parsed)] => match **parsed {
            Parsed::Quantity(quantity) => quantity,
            _ => return Err(call.wrong_types()),
        },
        _ => return Err(call.wrong_types()),
    };
    let result = receiver(call)?.combine(other, operation).ok_or(call.failed(TOO_LARGE))?;
    Parsed::Quantity(result).into_val(call)
}
