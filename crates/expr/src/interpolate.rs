//! A JSON value of the input with `${CEL}` in its strings.

mod render;

pub use render::Absent;
use rollout_base::{
    fault::{Fault, Faults, Place},
    limits::Budget,
};
use rollout_wire::{Document, Text, Value};
use serde_json::Value as Json;

use super::{Expression, Path, Variable};

#[derive(Debug)]
pub enum Interpolated {
    Fixed(Value),
    /// A string that is one expression, and so keeps its type.
    Whole(Box<Expression>),
    Text(Vec<Piece>),
    Map(Vec<(Text, Interpolated)>),
    List(Vec<Interpolated>),
}

#[derive(Debug)]
pub enum Piece {
    Literal(String),
    Expression(Box<Expression>),
}

pub fn holds_expression(text: &str) -> bool {
    text.contains("${")
}

impl Interpolated {
    /// Compiles every expression in `json`, and adds those that don't compile to `faults`.
    pub fn compile(
        json: &Json,
        variables: &[Variable],
        place: Place,
        budget: &Budget,
        faults: &mut Faults,
    ) -> Self {
        let compiled = match json {
            Json::String(text) if holds_expression(text) => {
                let compiled =
                    (!faults.is_full()).then(|| Self::compile_text(text, variables, place, budget));
                return compiled
                    .and_then(|text| faults.note(text))
                    .unwrap_or(Self::Text(Vec::new()));
            }
            Json::Object(map) => Self::Map(
                map.iter()
                    .map(|(key, v)| {
                        (
                            key.as_str().into(),
                            Self::compile(v, variables, place.field(key), budget, faults),
                        )
                    })
                    .collect(),
            ),
            Json::Array(items) => Self::List(
                items
                    .iter()
                    .enumerate()
                    .map(|(at, v)| Self::compile(v, variables, place.item(at), budget, faults))
                    .collect(),
            ),
            _ => Self::Fixed(json.into()),
        };
        compiled.folded()
    }

    /// A map or list without expressions becomes one value, which every rendering shares.
    fn folded(self) -> Self {
        let folded = match &self {
            Self::Map(entries) => entries
                .iter()
                .map(|(key, value)| Some((key.clone(), value.fixed()?.clone())))
                .collect::<Option<Document>>()
                .map(|mut map| {
                    map.seal();
                    map.into()
                }),
            Self::List(items) => items
                .iter()
                .map(|item| item.fixed().cloned())
                .collect::<Option<Vec<_>>>()
                .map(Value::from),
            _ => None,
        };
        folded.map_or(self, Self::Fixed)
    }

    fn compile_text(
        text: &str,
        variables: &[Variable],
        place: Place,
        budget: &Budget,
    ) -> Result<Self, Fault> {
        let (mut pieces, mut literal, mut rest) = (Vec::new(), String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                literal.extend([before, "${"]);
                rest = after;
                continue;
            }
            let Some(end) = closing_brace(after) else {
                let message = "a \"${\" is not closed; write $${ for a literal ${";
                return Err(Fault::new(place, message));
            };
            let expression =
                Expression::compile(&after[..end], variables, place, budget).map_err(|fault| {
                    Fault { message: fault.message + " (write $${ for a literal ${)", ..fault }
                })?;
            literal.push_str(before);
            if !literal.is_empty() {
                pieces.push(Piece::Literal(std::mem::take(&mut literal)));
            }
            pieces.push(Piece::Expression(Box::new(expression)));
            rest = &after[end + 1..];
        }
        literal.push_str(rest);
        if !literal.is_empty() {
            pieces.push(Piece::Literal(literal));
        }
        Ok(match <[Piece; 1]>::try_from(pieces) {
            Ok([Piece::Literal(text)]) => Self::Fixed(text.into()),
            Ok([Piece::Expression(expression)]) => Self::Whole(expression),
            Err(pieces) => Self::Text(pieces),
        })
    }

    /// The value, if it holds no expression.
    pub fn fixed(&self) -> Option<&Value> {
        if let Self::Fixed(value) = self { Some(value) } else { None }
    }

    /// A string of a map, if it is written out.
    pub fn fixed_field(&self, name: &str) -> Option<Text> {
        match self {
            Self::Fixed(value) => value.as_map()?.text(&[name]),
            Self::Map(entries) => {
                entries.iter().find(|(key, _)| key == name)?.1.fixed()?.scalar_text()
            }
            _ => None,
        }
    }

    pub fn reads_live_state(&self) -> bool {
        self.expressions().into_iter().any(Expression::reads_live_state)
    }

    /// Each use of a variable, as far as it is spelled out.
    pub fn paths(&self) -> Vec<Path<'_>> {
        self.expressions().into_iter().flat_map(Expression::paths).collect()
    }

    /// The text before its first expression.
    pub fn prefix(&self) -> &str {
        match self {
            Self::Fixed(value) => value.as_str().unwrap_or_default(),
            Self::Text(pieces) => match pieces.first() {
                Some(Piece::Literal(text)) => text,
                _ => "",
            },
            _ => "",
        }
    }

    /// The text after its last expression.
    pub fn suffix(&self) -> &str {
        match self {
            Self::Text(pieces) => match pieces.last() {
                Some(Piece::Literal(text)) => text,
                _ => "",
            },
            _ => "",
        }
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expression> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Whole(expression) => vec![expression],
            Self::Text(pieces) => pieces
                .iter_mut()
                .filter_map(|piece| match piece {
                    Piece::Literal(_) => None,
                    Piece::Expression(expression) => Some(&mut **expression),
                })
                .collect(),
            Self::Map(entries) => {
                entries.iter_mut().flat_map(|(_, v)| v.expressions_mut()).collect()
            }
            Self::List(items) => items.iter_mut().flat_map(Self::expressions_mut).collect(),
        }
    }

    pub fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Whole(expression) => vec![expression],
            Self::Text(pieces) => pieces
                .iter()
                .filter_map(|piece| match piece {
                    Piece::Literal(_) => None,
                    Piece::Expression(expression) => Some(&**expression),
                })
                .collect(),
            Self::Map(entries) => entries.iter().flat_map(|(_, v)| v.expressions()).collect(),
            Self::List(items) => items.iter().flat_map(Self::expressions).collect(),
        }
    }
}

/// Where the expression that starts `text` ends. Braces of maps and inside strings don't count.
fn closing_brace(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match *bytes.get(at)? {
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            b'{' => depth += 1,
            b'"' | b'\'' => at = string_end(bytes, at)? - 1,
            _ => {}
        }
        at += 1;
    }
}

/// The position after the CEL string whose opening quote is at `start`.
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let triple = [bytes[start]; 3];
    let closing = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let is_raw = matches!(bytes[..start], [.., b'r' | b'R']);
    let mut at = start + closing.len();
    while !bytes.get(at..)?.starts_with(closing) {
        at += if *bytes.get(at)? == b'\\' && !is_raw { 2 } else { 1 };
    }
    Some(at + closing.len())
}
