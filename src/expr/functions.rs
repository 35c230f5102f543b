//! CEL's functions. Those over scalars go to the cel crate; those whose result can outgrow their
//! operands are computed here, so that they are paid for first.

use std::{cmp::Ordering, sync::Arc};

use cel::{ExecutionError, common::ast::operators};

use super::{
    EvalError, Numbers,
    operators::{Arithmetic, arithmetic, contains, equal, order, wrong_types},
    scalars,
    value::{Evaluated, ITEM_COST, Val},
};
use crate::{
    common::pattern::{Anchoring, Pattern, PatternError},
    fault::{quote, suggest},
    limits::Budget,
};

#[derive(Debug)]
pub struct Function {
    name: &'static str,
    is_method: bool,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Arithmetic(Arithmetic),
    Compare(fn(Ordering) -> bool),
    Own,
    Crate,
}

/// Each function's name, and the least and the most operands, its receiver included.
const FUNCTIONS: &[(&str, Kind, usize, usize)] = &[
    (operators::ADD, Kind::Arithmetic(Arithmetic::Add), 2, 2),
    (operators::SUBSTRACT, Kind::Arithmetic(Arithmetic::Subtract), 2, 2),
    (operators::MULTIPLY, Kind::Arithmetic(Arithmetic::Multiply), 2, 2),
    (operators::DIVIDE, Kind::Arithmetic(Arithmetic::Divide), 2, 2),
    (operators::MODULO, Kind::Arithmetic(Arithmetic::Remainder), 2, 2),
    (operators::LESS, Kind::Compare(Ordering::is_lt), 2, 2),
    (operators::LESS_EQUALS, Kind::Compare(Ordering::is_le), 2, 2),
    (operators::GREATER, Kind::Compare(Ordering::is_gt), 2, 2),
    (operators::GREATER_EQUALS, Kind::Compare(Ordering::is_ge), 2, 2),
    (operators::EQUALS, Kind::Own, 2, 2),
    (operators::NOT_EQUALS, Kind::Own, 2, 2),
    (operators::IN, Kind::Own, 2, 2),
    (operators::LOGICAL_NOT, Kind::Own, 1, 1),
    (operators::NEGATE, Kind::Own, 1, 1),
    ("size", Kind::Own, 1, 1),
    ("type", Kind::Own, 1, 1),
    ("dyn", Kind::Own, 1, 1),
    ("contains", Kind::Own, 2, 2),
    ("startsWith", Kind::Own, 2, 2),
    ("endsWith", Kind::Own, 2, 2),
    ("matches", Kind::Own, 2, 2),
    ("join", Kind::Own, 1, 2),
    ("split", Kind::Own, 2, 2),
    ("replace", Kind::Own, 3, 3),
    ("hasValue", Kind::Own, 1, 1),
    ("value", Kind::Own, 1, 1),
    ("optional.of", Kind::Own, 1, 1),
    ("optional.none", Kind::Own, 0, 0),
    ("bool", Kind::Crate, 1, 1),
    ("bytes", Kind::Crate, 1, 1),
    ("double", Kind::Crate, 1, 1),
    ("duration", Kind::Crate, 1, 1),
    ("int", Kind::Crate, 1, 1),
    ("string", Kind::Crate, 1, 1),
    ("timestamp", Kind::Crate, 1, 1),
    ("uint", Kind::Crate, 1, 1),
    ("charAt", Kind::Crate, 2, 2),
    ("indexOf", Kind::Crate, 2, 3),
    ("lastIndexOf", Kind::Crate, 2, 3),
    ("lowerAscii", Kind::Crate, 1, 1),
    ("upperAscii", Kind::Crate, 1, 1),
    ("substring", Kind::Crate, 2, 3),
    ("trim", Kind::Crate, 1, 1),
    ("base64.decode", Kind::Crate, 1, 1),
    ("base64.encode", Kind::Crate, 1, 1),
    ("math.abs", Kind::Crate, 1, 1),
    ("math.ceil", Kind::Crate, 1, 1),
    ("math.floor", Kind::Crate, 1, 1),
    ("math.round", Kind::Crate, 1, 1),
    ("math.greatest", Kind::Own, 2, usize::MAX),
    ("math.least", Kind::Own, 2, usize::MAX),
    ("getDate", Kind::Crate, 1, 2),
    ("getDayOfMonth", Kind::Crate, 1, 2),
    ("getDayOfWeek", Kind::Crate, 1, 2),
    ("getDayOfYear", Kind::Crate, 1, 2),
    ("getFullYear", Kind::Crate, 1, 2),
    ("getHours", Kind::Crate, 1, 2),
    ("getMilliseconds", Kind::Crate, 1, 2),
    ("getMinutes", Kind::Crate, 1, 2),
    ("getMonth", Kind::Crate, 1, 2),
    ("getSeconds", Kind::Crate, 1, 2),
];

impl Function {
    pub const NAMESPACES: [&str; 3] = ["base64", "math", "optional"];

    pub fn resolve(name: &str, is_method: bool, operands: usize) -> Result<Self, String> {
        match FUNCTIONS.iter().find(|function| function.0 == name) {
            Some(&(name, kind, least, most)) if (least..=most).contains(&operands) => {
                Ok(Self { name, is_method, kind })
            }
            Some(_) => Err(format!("{name} has the wrong number of arguments")),
            None => {
                let names = FUNCTIONS.iter().map(|function| function.0);
                let known = names.filter(|name| name.starts_with(char::is_alphabetic));
                let known = known.chain(["or", "orValue", "optMap", "optFlatMap"]);
                Err(format!("there is no function {}; {}", quote(name), suggest(name, known)))
            }
        }
    }

    pub fn call(&self, operands: &[Val], numbers: Numbers, budget: &Budget) -> Evaluated {
        budget.spend(1)?;
        match (self.kind, operands) {
            (Kind::Arithmetic(operator), [left, right]) => {
                arithmetic(operator, left, right, numbers, budget)?
                    .map_or_else(|| self.call_crate(operands, budget), Ok)
            }
            (Kind::Compare(holds), [left, right]) => match order(left, right, budget)? {
                Some(ordering) => Ok(Val::Bool(ordering.is_some_and(holds))),
                None => Err(self.wrong_types(operands, budget)),
            },
            (Kind::Crate, [Val::Double(number)])
                if self.name == "string" && numbers == Numbers::AllDoubles =>
            {
                budget.spend(10)?;
                Ok(Val::Text(go_format(*number).into()))
            }
            (Kind::Crate, _) => self.call_crate(operands, budget),
            _ => self.call_own(operands, budget),
        }
    }

    fn shown_name(&self) -> &'static str {
        self.name.trim_matches(['_', '@'])
    }

    fn wrong_types(&self, operands: &[Val], budget: &Budget) -> EvalError {
        wrong_types(self.shown_name(), operands, budget)
    }

    fn failed(&self, why: &'static str) -> EvalError {
        EvalError::Failed { function: self.shown_name(), why }
    }

    fn call_own(&self, operands: &[Val], budget: &Budget) -> Evaluated {
        let count = |count: usize| Val::Int(i64::try_from(count).unwrap_or(i64::MAX));
        Ok(match (self.name, operands) {
            (operators::EQUALS, [a, b]) => Val::Bool(equal(a, b, budget)?),
            (operators::NOT_EQUALS, [a, b]) => Val::Bool(!equal(a, b, budget)?),
            (operators::IN, [wanted, container]) => Val::Bool(contains(container, wanted, budget)?),
            (operators::LOGICAL_NOT, [Val::Bool(truth)]) => Val::Bool(!truth),
            (operators::NEGATE, [Val::Double(number)]) => Val::Double(-number),
            (operators::NEGATE, [Val::Int(number)]) => {
                Val::Int(number.checked_neg().ok_or(self.failed("an integer overflows"))?)
            }
            ("size", [Val::List(list)]) => count(list.items(budget)?.len()),
            ("size", [Val::Map(map)]) => count(map.entries(budget)?.len()),
            ("size", [Val::Bytes(bytes)]) => count(bytes.len()),
            ("size", [Val::Text(text)]) => {
                budget.spend_on_scan(text.len())?;
                count(text.chars().count())
            }
            ("type", [value]) => Val::Type(value.type_name()),
            ("dyn", [value]) => value.clone(),
            ("optional.of", [value]) => value.clone().some(),
            ("optional.none", []) => Val::Optional(None),
            ("hasValue", [Val::Optional(inner)]) => Val::Bool(inner.is_some()),
            ("value", [Val::Optional(inner)]) => {
                inner.as_deref().cloned().ok_or(EvalError::Absent)?
            }
            ("math.greatest", _) => self.extreme(operands, Ordering::Greater, budget)?,
            ("math.least", _) => self.extreme(operands, Ordering::Less, budget)?,
            ("join", [Val::List(list)]) => self.join(list.items(budget)?, "", budget)?,
            ("join", [Val::List(list), Val::Text(glue)]) => {
                self.join(list.items(budget)?, glue, budget)?
            }
            _ => self.call_on_text(operands, budget)?,
        })
    }

    fn call_on_text(&self, operands: &[Val], budget: &Budget) -> Evaluated {
        let [Val::Text(text), Val::Text(part), rest @ ..] = operands else {
            return Err(self.wrong_types(operands, budget));
        };
        budget.spend_on_bytes(text.len() + part.len())?;
        Ok(match (self.name, rest) {
            ("contains", []) => Val::Bool(text.contains(&**part)),
            ("startsWith", []) => Val::Bool(text.starts_with(&**part)),
            ("endsWith", []) => Val::Bool(text.ends_with(&**part)),
            ("matches", []) => match Pattern::new(part, Anchoring::Search, budget) {
                Ok(pattern) => Val::Bool(pattern.matches(text, budget)?),
                Err(PatternError::Exhausted(exhausted)) => return Err(exhausted.into()),
                Err(_) => return Err(self.failed("the pattern is not valid, or too large")),
            },
            ("split", []) => {
                let pieces =
                    text.split(&**part).filter(|piece| !part.is_empty() || !piece.is_empty());
                let pieces = pieces.map(|piece| {
                    budget.spend(ITEM_COST)?;
                    Ok(Val::Text(text.slice_ref(piece)))
                });
                Val::list(pieces.collect::<Evaluated<_>>()?)?
            }
            ("replace", [Val::Text(replacement)]) => {
                let places = text.matches(&**part).count();
                budget.spend(places)?;
                budget.spend_on_bytes(places.saturating_mul(replacement.len()))?;
                Val::Text(text.replace(&**part, replacement).into())
            }
            _ => return Err(self.wrong_types(operands, budget)),
        })
    }

    fn join(&self, items: &[Val], glue: &str, budget: &Budget) -> Evaluated {
        let texts = items.iter().map(|item| match item {
            Val::Text(text) => {
                budget.spend(1 + (text.len() + glue.len()) / 8)?;
                Ok(&**text)
            }
            other => Err(self.wrong_types(std::slice::from_ref(other), budget)),
        });
        Ok(Val::Text(texts.collect::<Evaluated<Vec<_>>>()?.join(glue).into()))
    }

    fn extreme(&self, operands: &[Val], better: Ordering, budget: &Budget) -> Evaluated {
        let mut best = operands.first().ok_or(EvalError::Absent)?;
        for operand in operands {
            let ordering = order(operand, best, budget)?;
            if ordering.ok_or_else(|| self.wrong_types(operands, budget))? == Some(better) {
                best = operand;
            }
        }
        Ok(best.clone())
    }

    fn call_crate(&self, operands: &[Val], budget: &Budget) -> Evaluated {
        budget.spend(scalars::CALL_COST)?;
        let lengths = operands.iter().map(|operand| match operand {
            Val::Text(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            _ => 0,
        });
        budget.spend_on_bytes(if self.name.ends_with("ndexOf") {
            lengths.fold(4, |product, length| length.max(1).saturating_mul(product))
        } else {
            4 * lengths.sum::<usize>()
        })?;

        let values = operands.iter().map(to_crate).collect::<Option<_>>();
        let values = values.ok_or_else(|| self.wrong_types(operands, budget))?;
        match scalars::call(self.name, self.is_method, values) {
            Ok(value) => from_crate(value).ok_or_else(|| self.wrong_types(operands, budget)),
            Err(
                ExecutionError::NoSuchOverload(_)
                | ExecutionError::UnsupportedBinaryOperator(..)
                | ExecutionError::UndeclaredReference(_),
            ) => Err(self.wrong_types(operands, budget)),
            Err(_) => Err(self.failed("a value is out of range or not in the expected form")),
        }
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

fn to_crate(value: &Val) -> Option<cel::Value> {
    Some(match value {
        Val::Null => cel::Value::Null,
        Val::Bool(flag) => cel::Value::Bool(*flag),
        Val::Int(number) => cel::Value::Int(*number),
        Val::Uint(number) => cel::Value::UInt(*number),
        Val::Double(number) => cel::Value::Float(*number),
        Val::Text(text) => (&**text).into(),
        Val::Bytes(bytes) => bytes.to_vec().into(),
        Val::Time(time) => (**time).clone(),
        _ => return None,
    })
}

fn from_crate(value: cel::Value) -> Option<Val> {
    Some(match value {
        cel::Value::Bool(flag) => Val::Bool(flag),
        cel::Value::Int(number) => Val::Int(number),
        cel::Value::UInt(number) => Val::Uint(number),
        cel::Value::Float(number) => Val::Double(number),
        cel::Value::String(text) => Val::Text(Arc::unwrap_or_clone(text).into()),
        cel::Value::Bytes(bytes) => Val::Bytes(Arc::unwrap_or_clone(bytes).into()),
        cel::Value::Duration(_) | cel::Value::Timestamp(_) => Val::Time(Arc::new(value)),
        _ => return None,
    })
}
