//! Reads YAML and JSON as Kubernetes does, and keeps where each value was written.

use std::{fmt, ops::Range};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value as Json;
use serde_saphyr::Spanned;

use super::Failure;
use crate::limits::{self, MIB};

/// From 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    fn of(location: serde_saphyr::Location) -> Self {
        let count = |count: u64| usize::try_from(count).unwrap_or(1).max(1);
        Self { line: count(location.line()), column: count(location.column()) }
    }
}

pub struct Node {
    pub position: Position,
    pub content: Content,
    /// Its bytes in the text.
    span: Option<Range<usize>>,
}

pub enum Content {
    Scalar(Json),
    List(Vec<Node>),
    /// Each key, where it was written, and its value.
    Map(Vec<(String, Position, Node)>),
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.2)
    }

    /// The string under a key; empty if there is none.
    pub fn text(&self, key: &str) -> &str {
        match self.get(key).map(|node| &node.content) {
            Some(Content::Scalar(Json::String(text))) => text,
            _ => "",
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    pub fn to_json(&self) -> Json {
        match &self.content {
            Content::Scalar(scalar) => scalar.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => Json::Object(
                entries.iter().map(|(key, _, value)| (key.clone(), value.to_json())).collect(),
            ),
        }
    }

    /// Corrects the plain scalars that the parser reads otherwise than Kubernetes does.
    fn align_scalars(&mut self, text: &str) {
        let untagged = self.span.clone().filter(|span| {
            !text.get(..span.start).is_some_and(|before| before.ends_with("!!str "))
        });
        let written = untagged.and_then(|span| text.get(span)).unwrap_or_default();
        match &mut self.content {
            Content::List(items) => items.iter_mut().for_each(|item| item.align_scalars(text)),
            Content::Map(entries) => {
                for (_, _, value) in entries {
                    value.align_scalars(text);
                }
            }
            Content::Scalar(scalar) => {
                let has = |is: fn(&u8) -> bool| written.as_bytes().iter().skip(1).any(is);
                let is_word = written.bytes().all(|b| b.is_ascii_alphabetic());
                let is_mixed_case =
                    has(u8::is_ascii_uppercase) && written.bytes().any(|b| b.is_ascii_lowercase());
                if scalar.is_boolean() && is_word && is_mixed_case {
                    *scalar = written.into();
                } else if *scalar == written
                    && written.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
                {
                    // Such as 08, which is no octal, and 1_0.5.
                    let number = written.replace('_', "").parse().ok().and_then(json_number);
                    *scalar = number.unwrap_or_else(|| scalar.take());
                }
            }
        }
    }

    /// The objects in a document: itself, or the items of a list of them.
    fn into_objects(self, objects: &mut Vec<Self>) {
        let is_list = self.text("kind").ends_with("List") && self.get("items").is_some();
        match self.content {
            Content::List(items) => items.into_iter().for_each(|item| item.into_objects(objects)),
            Content::Map(entries) if is_list => {
                entries
                    .into_iter()
                    .filter(|entry| entry.0 == "items")
                    .for_each(|entry| entry.2.into_objects(objects));
            }
            Content::Map(_) => objects.push(self),
            Content::Scalar(_) => {}
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Content>::deserialize(deserializer)?;
        let span = spanned.defined.span();
        let [start, length] =
            [span.byte_offset(), span.byte_len()].map(|n| usize::try_from(n?).ok());
        let span = start.zip(length).map(|(start, length)| start..start + length);
        Ok(Self { position: Position::of(spanned.defined), content: spanned.value, span })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

/// As the protocol's doubles are read, so that 3.0 is the whole number 3.
fn json_number(number: f64) -> Option<Json> {
    crate::wire::Value::Number(number).to_json().ok()
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Json::Null))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Content, E> {
        Ok(Content::Scalar(flag.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Content, E> {
        Ok(Content::Scalar(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Content, E> {
        Ok(Content::Scalar(number.into()))
    }

    fn visit_f64<E: serde::de::Error>(self, number: f64) -> Result<Content, E> {
        json_number(number)
            .map(Content::Scalar)
            .ok_or_else(|| E::custom("JSON has no infinity or NaN; put it in quotes"))
    }

    #[allow(clippy::cast_precision_loss, reason = "Kubernetes reads it as a double too")]
    fn visit_u128<E: serde::de::Error>(self, number: u128) -> Result<Content, E> {
        self.visit_f64(number as f64)
    }

    #[allow(clippy::cast_precision_loss, reason = "Kubernetes reads it as a double too")]
    fn visit_i128<E: serde::de::Error>(self, number: i128) -> Result<Content, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(Content::Scalar(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Content, A::Error> {
        use serde::de::Error;
        let (mut entries, mut keys) = (Vec::new(), std::collections::BTreeSet::new());
        while let Some(key) = map.next_key::<Node>()? {
            let name = match key.content {
                Content::Scalar(Json::String(name)) => name,
                Content::Scalar(scalar) if !scalar.is_null() => scalar.to_string(),
                _ => {
                    return Err(A::Error::custom(
                        "a key must be text; if this is a template such as {{ x }}, render it first",
                    ));
                }
            };
            if !keys.insert(name.clone()) {
                return Err(A::Error::custom(format!(
                    "two keys both read as {name:?}; put them in quotes"
                )));
            }
            entries.push((name, key.position, map.next_value()?));
        }
        Ok(Content::Map(entries))
    }
}

pub struct SyntaxError {
    pub position: Position,
    pub message: String,
}

/// UTF-8, or UTF-16 after a byte-order mark. The text is as good as it can be made, for showing.
pub fn decode(bytes: &[u8]) -> (String, Option<SyntaxError>) {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    let unreadable =
        text.find(|c| c == '\0' || had_errors && c == char::REPLACEMENT_CHARACTER).map(|at| {
            let line = text[..at].rsplit('\n').next().unwrap_or_default();
            SyntaxError {
                position: Position {
                    line: 1 + text[..at].matches('\n').count(),
                    column: 1 + line.chars().count(),
                },
                message:
                    "the file is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8"
                        .to_owned(),
            }
        });
    (text.replace("\r\n", "\n").replace('\r', "\n"), unreadable)
}

/// Every object of a stream of documents.
pub fn parse(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let mut objects = Vec::new();
    documents(text)?.into_iter().for_each(|document| document.into_objects(&mut objects));
    Ok(objects)
}

pub fn parse_value(text: &str) -> Result<Json, SyntaxError> {
    Ok(documents(text)?.first().map_or(Json::Null, Node::to_json))
}

fn documents(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        emit_comments: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 100_000 },
        budget: serde_saphyr::budget! {
            max_depth: limits::NESTING + 8,
            max_documents: 100_000,
            max_nodes: 2_000_000,
            max_events: 4_000_000,
            max_total_scalar_bytes: 64 * MIB,
            enforce_alias_anchor_ratio: false,
        },
    };
    let mut documents: Vec<Node> = serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| explain(&error, text))?;
    for document in &mut documents {
        document.align_scalars(text);
    }
    Ok(documents)
}

fn explain(error: &serde_saphyr::Error, text: &str) -> SyntaxError {
    let position = error.location().map_or(Position::START, Position::of);
    let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let cause = message.split_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = text.lines().nth(position.line - 1).unwrap_or_default();
    let advice = if cause.contains("too large") || cause.contains("limit") {
        "; that is counted with its aliases expanded"
    } else if text
        .lines()
        .skip(position.line.saturating_sub(2))
        .take(2)
        .any(|near| near.contains('\u{a0}'))
    {
        "; replace the non-breaking space near here with a plain one"
    } else if line.starts_with("```") {
        "; remove the Markdown fence"
    } else if line.contains("${") {
        "; put a value that holds ${…} in quotes"
    } else {
        ""
    };
    SyntaxError { position, message: format!("{cause}{advice}") }
}

pub(super) fn to_text(json: &Json) -> Result<String, Failure> {
    serde_saphyr::to_string(json).map_err(Failure::failed)
}
