//! `string.format(list)`, as cel-spec defines it.

use rollout_base::limits;

use super::digests::hex;
use crate::{
    functions::Call,
    operators::as_double,
    value::{Evaluated, ITEM_COST, Val, time_text},
};

const DEFAULT_PRECISION: usize = 6;
/// Steps to write a double, which can have over 300 digits.
const DOUBLE_COST: usize = 50;

pub fn format(call: &Call) -> Evaluated {
    let [Val::Text(template), Val::List(values)] = call.operands else {
        return Err(call.wrong_types());
    };
    call.budget.spend(ITEM_COST + template.len() / 4)?;
    let mut values = values.items(call.budget)?.iter();
    let mut writer = Writer { call, out: String::new() };
    let mut rest = &**template;
    while let Some((literal, clause)) = rest.split_once('%') {
        writer.push(literal)?;
        if let Some(after) = clause.strip_prefix('%') {
            writer.push("%")?;
            rest = after;
            continue;
        }
        let (precision, clause) = precision(call, clause)?;
        let mut characters = clause.chars();
        let verb = characters.next().ok_or(call.failed("the format ends in %; write %% for it"))?;
        let value = values.next().ok_or(call.failed("the list has too few values"))?;
        writer.clause(verb, precision, value)?;
        rest = characters.as_str();
    }
    writer.push(rest)?;
    Ok(Val::Text(writer.out.into()))
}

/// Splits `.3f…` into 3 and `f…`.
fn precision<'a>(call: &Call, clause: &'a str) -> Evaluated<(usize, &'a str)> {
    let Some(clause) = clause.strip_prefix('.') else { return Ok((DEFAULT_PRECISION, clause)) };
    let rest = clause.trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = &clause[..clause.len() - rest.len()];
    match digits.parse() {
        Ok(precision) if precision <= limits::FORMAT_PRECISION => Ok((precision, rest)),
        _ if digits.is_empty() => Err(call.failed("a precision needs digits, as in %.2f")),
        _ => Err(call.over_limit("a precision", limits::FORMAT_PRECISION, "digits")),
    }
}

struct Writer<'a> {
    call: &'a Call<'a>,
    out: String,
}

impl Writer<'_> {
    fn push(&mut self, text: &str) -> Evaluated<()> {
        self.call.budget.spend(1 + text.len() / 8)?;
        self.out.push_str(text);
        Ok(())
    }

    fn clause(&mut self, verb: char, precision: usize, value: &Val) -> Evaluated<()> {
        let call = self.call;
        call.budget.spend(2 * ITEM_COST)?;
        let misfit = |usage| call.wrong_types_of(std::slice::from_ref(value), usage);
        let text = match (verb, value) {
            ('s', _) | ('d', Val::Int(_) | Val::Uint(_) | Val::Double(_)) => {
                return self.value(value);
            }
            ('d', _) => return Err(misfit("a number for %d, or %s for any value")),
            ('f' | 'e', _) => {
                let number = as_double(value).ok_or_else(|| misfit("a number for %f and %e"))?;
                call.budget.spend(4 * (DOUBLE_COST + precision))?;
                match not_finite(number) {
                    Some(name) => name.to_owned(),
                    None if verb == 'f' => format!("{number:.precision$}"),
                    None => scientific(number, precision),
                }
            }
            ('b', Val::Bool(flag)) => u8::from(*flag).to_string(),
            ('x' | 'X', Val::Text(text)) => hex(text.as_bytes(), call.budget)?,
            ('x' | 'X', Val::Bytes(bytes)) => hex(bytes, call.budget)?,
            ('b' | 'o' | 'x' | 'X', Val::Int(number)) => in_base(verb, (*number).into()),
            ('b' | 'o' | 'x' | 'X', Val::Uint(number)) => in_base(verb, (*number).into()),
            ('b' | 'o' | 'x' | 'X', _) => return Err(misfit("an int for %b, %o and %x")),
            _ => {
                return Err(call.failed(
                    "a clause is not one of %s, %d, %f, %e, %b, %o, %x and %X; none takes a width",
                ));
            }
        };
        self.push(&if verb == 'X' { text.to_ascii_uppercase() } else { text })
    }

    /// `%s`
    fn value(&mut self, value: &Val) -> Evaluated<()> {
        let budget = self.call.budget;
        budget.spend(ITEM_COST)?;
        match value {
            Val::Null => self.push("null"),
            Val::Bool(flag) => self.push(&flag.to_string()),
            Val::Int(number) => self.push(&number.to_string()),
            Val::Uint(number) => self.push(&number.to_string()),
            Val::Double(number) => {
                budget.spend(DOUBLE_COST)?;
                self.push(&not_finite(*number).map_or_else(|| number.to_string(), str::to_owned))
            }
            Val::Text(text) => self.push(text),
            Val::Bytes(bytes) => {
                budget.spend(bytes.len() / 2)?;
                self.push(&String::from_utf8_lossy(bytes))
            }
            Val::Time(time) => self.push(&time_text(time, budget)?),
            Val::Parsed(parsed) => self.push(&parsed.text(budget)?),
            Val::Type(name) => self.push(name),
            Val::List(list) => {
                self.push("[")?;
                for (at, item) in list.items(budget)?.iter().enumerate() {
                    self.push(if at == 0 { "" } else { ", " })?;
                    self.value(item)?;
                }
                self.push("]")
            }
            Val::Map(map) => {
                let mut entries = Vec::new();
                for (key, value) in map.entries(budget)? {
                    let mut key_writer = Writer { call: self.call, out: String::new() };
                    key_writer.value(&key.into())?;
                    entries.push((key_writer.out, value));
                }
                // By their text, so 10 comes before 9.
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                self.push("{")?;
                for (at, (key, value)) in entries.into_iter().enumerate() {
                    self.push(if at == 0 { "" } else { ", " })?;
                    self.push(&(key + ": "))?;
                    self.value(value)?;
                }
                self.push("}")
            }
            Val::Optional(_) | Val::Unreadable => {
                Err(self.call.wrong_types_of(std::slice::from_ref(value), "a value for %s"))
            }
        }
    }
}

fn not_finite(number: f64) -> Option<&'static str> {
    if number.is_nan() {
        return Some("NaN");
    }
    number.is_infinite().then_some(if number < 0.0 { "-Infinity" } else { "Infinity" })
}

/// With a sign and at least two digits in the exponent, which Rust's own form lacks.
fn scientific(number: f64, precision: usize) -> String {
    let text = format!("{number:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", power.parse::<i32>().unwrap_or(0))
}

fn in_base(verb: char, number: i128) -> String {
    let (sign, magnitude) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    match verb {
        'b' => format!("{sign}{magnitude:b}"),
        'o' => format!("{sign}{magnitude:o}"),
        _ => format!("{sign}{magnitude:x}"),
    }
}
