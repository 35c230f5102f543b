//! Kubernetes' and cel-go's list functions, but for those that order or deduplicate.

use cel::common::ast::operators;

use crate::{
    functions::{Call, Definition, define},
    operators::{Arithmetic, arithmetic, equal},
    scalars::delegate_to,
    value::{Evaluated, ITEM_COST, Val},
};

pub const FUNCTIONS: &[Definition] = &[
    define("lists.range", 1..=1, "lists.range(int)", range),
    define("slice", 3..=3, "list.slice(start, end), or substring for a string", slice),
    define("flatten", 1..=2, "list.flatten([depth])", flatten),
    define("sum", 1..=1, "list.sum()", sum),
];

fn pay_for_list(call: &Call, items: usize) -> Evaluated<()> {
    Ok(call.budget.spend(items.saturating_add(2).saturating_mul(ITEM_COST))?)
}

fn range(call: &Call) -> Evaluated {
    let [Val::Int(end)] = call.operands else { return Err(call.wrong_types()) };
    let length = usize::try_from(*end).map_err(|_| call.failed("the length is negative"))?;
    pay_for_list(call, length)?;
    Val::list((0..*end).map(Val::Int).collect())
}

fn slice(call: &Call) -> Evaluated {
    let [Val::List(list), Val::Int(start), Val::Int(end)] = call.operands else {
        return Err(call.wrong_types());
    };
    let items = list.items(call.budget)?;
    let bounds = usize::try_from(*start).ok().zip(usize::try_from(*end).ok());
    let part = bounds.and_then(|(start, end)| items.get(start..end));
    let part = part.ok_or(call.failed("it needs 0 <= start <= end <= size(list)"))?;
    pay_for_list(call, part.len())?;
    Val::list(part.to_vec())
}

pub fn reverse(call: &Call) -> Evaluated {
    let items = call.only_list()?;
    pay_for_list(call, items.len())?;
    Val::list(items.iter().rev().cloned().collect())
}

fn flatten(call: &Call) -> Evaluated {
    let (list, depth) = match call.operands {
        [Val::List(list)] => (list, 1),
        [Val::List(_), Val::Int(..0)] => return Err(call.failed("the depth is negative")),
        [Val::List(list), Val::Int(depth)] => (list, *depth),
        _ => return Err(call.wrong_types()),
    };
    let mut flat = Vec::new();
    add_flattened(call, list.items(call.budget)?, depth, &mut flat)?;
    Val::list(flat)
}

fn add_flattened(call: &Call, items: &[Val], depth: i64, flat: &mut Vec<Val>) -> Evaluated<()> {
    pay_for_list(call, items.len())?;
    for item in items {
        match item {
            Val::List(inner) if depth > 0 => {
                add_flattened(call, inner.items(call.budget)?, depth - 1, flat)?;
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}

fn sum(call: &Call) -> Evaluated {
    let items = call.only_list()?;
    call.budget.spend(2 * items.len())?;
    let adds_up = |item: &&Val| matches!(item.type_name(), "int" | "uint" | "double" | "duration");
    if let Some(other) = items.iter().find(|item| !adds_up(item)) {
        let usage = "a list of numbers or of durations";
        return Err(call.wrong_types_of(std::slice::from_ref(other), usage));
    }
    let Some((first, rest)) = items.split_first() else { return Ok(Val::Int(0)) };
    rest.iter().try_fold(first.clone(), |total, item| {
        match arithmetic(Arithmetic::Add, &total, item, call.numbers, call.budget)? {
            Some(total) => Ok(total),
            None => delegate_to(operators::ADD, false, &call.with(&[total, item.clone()])),
        }
    })
}

pub fn index_of(call: &Call) -> Evaluated {
    position(call, |length| 0..length)
}

pub fn last_index_of(call: &Call) -> Evaluated {
    position(call, |length| (0..length).rev())
}

fn position<I: Iterator<Item = usize>>(call: &Call, positions: fn(usize) -> I) -> Evaluated {
    let [Val::List(list), wanted] = call.operands else { return Err(call.wrong_types()) };
    let items = list.items(call.budget)?;
    for at in positions(items.len()) {
        if equal(&items[at], wanted, call.budget)? {
            return Ok(Val::count(at));
        }
    }
    Ok(Val::Int(-1))
}
