//! CEL's string functions, and its strings extension.

use rollout_base::pattern::{Anchoring, Pattern};

use super::{format::format, lists};
use crate::{
    functions::{Call, Definition, define},
    scalars::delegate,
    value::{Evaluated, ITEM_COST, Val},
};

pub const FUNCTIONS: &[Definition] = &[
    define("contains", 2..=2, "string.contains(string), or value in list", |call| {
        test(call, |text, part| text.contains(part))
    }),
    define("startsWith", 2..=2, "string.startsWith(string)", |call| {
        test(call, |text, part| text.starts_with(part))
    }),
    define("endsWith", 2..=2, "string.endsWith(string)", |call| {
        test(call, |text, part| text.ends_with(part))
    }),
    define("matches", 2..=2, "string.matches(pattern)", matches),
    define("charAt", 2..=2, "string.charAt(int)", delegate),
    define("indexOf", 2..=3, "string.indexOf(string[, start]) or list.indexOf(value)", |call| {
        search(call, lists::index_of)
    }),
    define(
        "lastIndexOf",
        2..=3,
        "string.lastIndexOf(string[, start]) or list.lastIndexOf(value)",
        |call| search(call, lists::last_index_of),
    ),
    define("lowerAscii", 1..=1, "string.lowerAscii()", delegate),
    define("upperAscii", 1..=1, "string.upperAscii()", delegate),
    define("substring", 2..=3, "string.substring(start[, end])", delegate),
    define("trim", 1..=1, "string.trim()", delegate),
    define("join", 1..=2, "list.join([string]), on a list of strings", join),
    define("split", 2..=3, "string.split(string[, count])", split),
    define("replace", 3..=4, "string.replace(string, string[, count])", replace),
    define("reverse", 1..=1, "string.reverse() or list.reverse()", reverse),
    define("strings.quote", 1..=1, "strings.quote(string)", quote),
    define("format", 2..=2, "string.format(list), as in '%s-%d'.format([name, 1])", format),
];

/// How many times to do something, from the operands that may say so. Negative means no limit.
pub fn at_most(call: &Call, count: &[Val]) -> Evaluated<usize> {
    match count {
        [] => Ok(usize::MAX),
        [Val::Int(count)] => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
        _ => Err(call.wrong_types()),
    }
}

/// `007` is `7`, and `00` is `0`.
pub fn without_leading_zeros(mut number: &str) -> &str {
    while matches!(number.as_bytes(), [b'0', b'0'..=b'9', ..]) {
        number = &number[1..];
    }
    number
}

fn test(call: &Call, holds: fn(&str, &str) -> bool) -> Evaluated {
    let [Val::Text(text), Val::Text(part)] = call.operands else { return Err(call.wrong_types()) };
    call.budget.spend_on_bytes(text.len() + part.len())?;
    Ok(Val::Bool(holds(text, part)))
}

fn matches(call: &Call) -> Evaluated {
    let [Val::Text(text), Val::Text(source)] = call.operands else {
        return Err(call.wrong_types());
    };
    let pattern = Pattern::new(source, Anchoring::Search, call.budget);
    Ok(Val::Bool(pattern.map_err(|error| call.bad_pattern(&error))?.matches(text, call.budget)?))
}

fn search(call: &Call, in_list: fn(&Call) -> Evaluated) -> Evaluated {
    if let [Val::List(_), ..] = call.operands {
        return in_list(call);
    }
    // The crate tries the part at every position.
    let lengths = call.operands.iter().map(|operand| operand.byte_len().max(1));
    call.budget.spend_on_bytes(lengths.fold(4, usize::saturating_mul))?;
    delegate(call)
}

fn join(call: &Call) -> Evaluated {
    let (list, glue) = match call.operands {
        [Val::List(list)] => (list, ""),
        [Val::List(list), Val::Text(glue)] => (list, &**glue),
        _ => return Err(call.wrong_types()),
    };
    let texts = list.items(call.budget)?.iter().map(|item| match item {
        Val::Text(text) => {
            call.budget.spend(1 + (text.len() + glue.len()) / 8)?;
            Ok(&**text)
        }
        other => Err(call.wrong_types_of(
            std::slice::from_ref(other),
            "a list of strings, as in list.map(x, string(x)).join(',')",
        )),
    });
    Ok(Val::Text(texts.collect::<Evaluated<Vec<_>>>()?.join(glue).into()))
}

fn split(call: &Call) -> Evaluated {
    let [Val::Text(text), Val::Text(separator), count @ ..] = call.operands else {
        return Err(call.wrong_types());
    };
    let count = at_most(call, count)?;
    call.budget.spend_on_bytes(text.len() + separator.len())?;
    // Rust finds an empty separator before the first character and after the last too.
    let by_character = separator.is_empty();
    let pieces = text.splitn(count.saturating_add(by_character.into()), &**separator);
    let pieces = pieces.skip(by_character.into());
    let pieces = pieces.filter(|piece| !by_character || !piece.is_empty()).map(|piece| {
        call.budget.spend(ITEM_COST)?;
        Ok(Val::Text(text.slice_ref(piece)))
    });
    Val::list(pieces.collect::<Evaluated<_>>()?)
}

fn replace(call: &Call) -> Evaluated {
    let [Val::Text(text), Val::Text(old), Val::Text(new), count @ ..] = call.operands else {
        return Err(call.wrong_types());
    };
    call.budget.spend_on_bytes(text.len() + old.len())?;
    let places = text.matches(&**old).take(at_most(call, count)?).count();
    call.budget.spend(places)?;
    call.budget.spend_on_bytes(places.saturating_mul(new.len()))?;
    Ok(Val::Text(text.replacen(&**old, new, places).into()))
}

fn reverse(call: &Call) -> Evaluated {
    let [Val::Text(text)] = call.operands else { return lists::reverse(call) };
    call.budget.spend(ITEM_COST + text.len() / 4)?;
    Ok(Val::Text(text.chars().rev().collect::<String>().into()))
}

fn quote(call: &Call) -> Evaluated {
    let [Val::Text(text)] = call.operands else { return Err(call.wrong_types()) };
    call.budget.spend(ITEM_COST + text.len() / 4)?;
    let mut quoted = String::from('"');
    for character in text.chars() {
        let escape = match character {
            '\x07' => 'a',
            '\x08' => 'b',
            '\x0c' => 'f',
            '\n' => 'n',
            '\r' => 'r',
            '\t' => 't',
            '\x0b' => 'v',
            '\\' | '"' => character,
            _ => {
                quoted.push(character);
                continue;
            }
        };
        quoted.extend(['\\', escape]);
    }
    quoted.push('"');
    Ok(Val::Text(quoted.into()))
}
