//! Reads YAML and JSON as Kubernetes does, and keeps where each value was written.

mod reader;
mod scalars;

use serde_json::Value as Json;

use crate::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// In bytes, from the start of the text.
    pub offset: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1, offset: 0 };
}

#[derive(Clone)]
pub struct Node {
    pub position: Position,
    pub content: Content,
}

#[derive(Clone)]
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

impl From<&Json> for Node {
    fn from(json: &Json) -> Self {
        let entry = |(key, value): (&String, &Json)| (key.clone(), Position::START, value.into());
        let content = match json {
            Json::Array(items) => Content::List(items.iter().map(Self::from).collect()),
            Json::Object(map) => Content::Map(map.iter().map(entry).collect()),
            scalar => Content::Scalar(scalar.clone()),
        };
        Self { position: Position::START, content }
    }
}

pub struct SyntaxError {
    pub position: Position,
    pub message: String,
}

/// UTF-8, or UTF-16 after a byte-order mark. The text comes with an error too, to show its place.
pub fn decode(bytes: &[u8]) -> (String, Option<SyntaxError>) {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    let error = had_errors.then(|| {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let position = Position {
            line: 1 + before.matches('\n').count(),
            column: 1 + before.chars().rev().take_while(|c| *c != '\n').count(),
            offset: before.len(),
        };
        let message =
            "the file is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8";
        SyntaxError { position, message: message.to_owned() }
    });
    (text.into_owned(), error)
}

/// Every object of a stream of documents.
pub fn parse(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let mut objects = Vec::new();
    reader::documents(text)?.into_iter().for_each(|document| document.into_objects(&mut objects));
    Ok(objects)
}

pub fn parse_value(text: &str) -> Result<Json, SyntaxError> {
    Ok(reader::documents(text)?.first().map_or(Json::Null, Node::to_json))
}

/// The line that holds a position, and the bytes of it that come before.
pub fn line_at(text: &str, position: Position) -> (&str, usize) {
    let offset = text.floor_char_boundary(position.offset);
    let start = text[..offset].rfind(['\n', '\r']).map_or(0, |at| at + 1);
    (text[start..].split(['\n', '\r']).next().unwrap_or_default(), offset - start)
}

pub fn to_text(json: &Json) -> Result<String, Failure> {
    serde_saphyr::to_string(json).map_err(Failure::failed)
}
