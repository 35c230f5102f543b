//! Builds nodes from the parser's events, with aliases and merge keys expanded.

use std::collections::{BTreeSet, HashMap};

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};
use rollout_base::limits::{self, MIB};
use serde_json::Value as Json;

use super::{Content, Node, Position, SyntaxError, line_at, scalars};

/// A Composition nests a step's input this much deeper.
const MOST_DEPTH: usize = limits::NESTING + 8;
const MOST_VALUES: usize = 2_000_000;
const MOST_ALIASED_VALUES: usize = 100_000;
const MOST_ALIASED_BYTES: usize = 64 * MIB;

type Entry = (String, Position, Node);

struct Reader<'t> {
    text: &'t str,
    events: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Node>,
    values: usize,
    aliased_values: usize,
    aliased_bytes: usize,
}

pub fn documents(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let events = Parser::new_from_str(text);
    let mut reader = Reader {
        text,
        events,
        anchors: HashMap::new(),
        values: 0,
        aliased_values: 0,
        aliased_bytes: 0,
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, span) if event.is_node() => documents.push(reader.node(event, &span, 0)?),
            _ => {}
        }
    }
}

fn position(marker: &Marker) -> Position {
    let offset = marker.byte_offset().unwrap_or_default();
    Position { line: marker.line(), column: marker.col() + 1, offset }
}

impl<'t> Reader<'t> {
    fn next(&mut self) -> Result<(Event<'t>, Span), SyntaxError> {
        match self.events.find(|event| !matches!(event, Ok((Event::Comment { .. }, _)))) {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => Err(self.explain(position(error.marker()), &error.info())),
            None => Err(refusal(Position::START, "the file ends too early")),
        }
    }

    /// The parser's message, with the likely cause.
    fn explain(&self, position: Position, message: &str) -> SyntaxError {
        let (line, _) = line_at(self.text, position);
        let mut near = self.text.lines().skip(position.line.saturating_sub(2)).take(2);
        let advice = if near.any(|near| near.contains('\u{a0}')) {
            "; replace the non-breaking space near here with a plain one"
        } else if line.starts_with("```") {
            "; remove the Markdown fence"
        } else if line.contains("${") {
            "; put a value that holds ${…} in quotes"
        } else {
            ""
        };
        refusal(position, format!("{message}{advice}"))
    }

    fn node(&mut self, event: Event, span: &Span, depth: usize) -> Result<Node, SyntaxError> {
        let (position, anchor) = (position(&span.start), event.anchor_id());
        self.values += 1;
        if self.values > MOST_VALUES {
            return Err(refusal(position, format!("a file may have {MOST_VALUES} values")));
        }
        check_depth(position, depth)?;
        let content = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, position, depth),
            Event::Scalar { value, style, tag, .. } => {
                let scalar = scalars::resolve(&value, style, tag.as_deref());
                Content::Scalar(scalar.map_err(|why| refusal(position, why))?)
            }
            Event::SequenceStart { .. } => Content::List(self.items(depth + 1)?),
            _ => Content::Map(self.entries(depth + 1)?),
        };
        let node = Node { position, content };
        self.anchors.extend(anchor.map(|anchor| (anchor, node.clone())));
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, at: Position, depth: usize) -> Result<Node, SyntaxError> {
        let node =
            self.anchors.get(&anchor).ok_or_else(|| refusal(at, "this alias holds itself"))?;
        let mut pending = vec![(node, depth)];
        while let Some((node, depth)) = pending.pop() {
            check_depth(at, depth)?;
            self.aliased_values += 1;
            match &node.content {
                Content::Scalar(scalar) => {
                    self.aliased_bytes += scalar.as_str().map_or(0, str::len);
                }
                Content::List(items) => pending.extend(items.iter().map(|it| (it, depth + 1))),
                Content::Map(entries) => {
                    self.aliased_bytes += entries.iter().map(|entry| entry.0.len()).sum::<usize>();
                    pending.extend(entries.iter().map(|entry| (&entry.2, depth + 1)));
                }
            }
        }
        if self.aliased_values > MOST_ALIASED_VALUES || self.aliased_bytes > MOST_ALIASED_BYTES {
            let limit =
                format!("{MOST_ALIASED_VALUES} values and {} MiB", MOST_ALIASED_BYTES / MIB);
            return Err(refusal(at, format!("a file's aliases may expand to {limit}")));
        }
        Ok(node.clone())
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (event, span) if event.is_node() => items.push(self.node(event, &span, depth)?),
                _ => return Ok(items),
            }
        }
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, SyntaxError> {
        let (mut entries, mut merged, mut names) = (Vec::new(), Vec::new(), BTreeSet::new());
        loop {
            let (event, span) = self.next()?;
            if !event.is_node() {
                break;
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.node(event, &span, depth)?;
            let (at, name) = (key.position, key_text(key)?);
            let (event, span) = self.next()?;
            let value = self.node(event, &span, depth)?;
            if is_merge {
                merge(value, &mut merged)?;
            } else if names.insert(name.clone()) {
                entries.push((name, at, value));
            } else {
                return Err(refusal(at, format!("duplicate key {name:?}; keep one")));
            }
        }
        // A map's own keys beat those that it merges, and an earlier map beats a later one.
        entries.extend(merged.into_iter().filter(|entry| names.insert(entry.0.clone())));
        Ok(entries)
    }
}

fn key_text(key: Node) -> Result<String, SyntaxError> {
    match key.content {
        Content::Scalar(Json::String(name)) => Ok(name),
        Content::Scalar(scalar) if !scalar.is_null() => Ok(scalar.to_string()),
        _ => Err(refusal(
            key.position,
            "a key must be text; if this is a template such as {{ x }}, render it first",
        )),
    }
}

fn merge(value: Node, merged: &mut Vec<Entry>) -> Result<(), SyntaxError> {
    match value.content {
        Content::Map(entries) => merged.extend(entries),
        Content::List(maps) => maps.into_iter().try_for_each(|map| merge(map, merged))?,
        Content::Scalar(_) => {
            return Err(refusal(value.position, "<< takes a map, or a list of maps"));
        }
    }
    Ok(())
}

fn check_depth(position: Position, depth: usize) -> Result<(), SyntaxError> {
    if depth > MOST_DEPTH {
        return Err(refusal(position, format!("values may nest {MOST_DEPTH} levels deep")));
    }
    Ok(())
}

fn refusal(position: Position, message: impl Into<String>) -> SyntaxError {
    SyntaxError { position, message: message.into() }
}
