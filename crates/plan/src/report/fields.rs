//! The lines that show how a resource's fields change.

use serde_json::Value as Json;
use similar::{ChangeTag, TextDiff};

use super::lines::{Line, Mark};
use crate::{diff, diff::Field, secrets::MASK};

/// Unchanged lines to show around each change to a text of several.
const CONTEXT_LINES: usize = 2;

pub fn lines(fields: &[Field]) -> Vec<Line> {
    let mut lines = Vec::new();
    for field in fields {
        let path = diff::spell(&field.path);
        let note = if field.immutable.is_some() { "  # immutable" } else { "" };
        let (mark, values) = match (&field.old, &field.new) {
            (Some(old), Some(new)) => (Mark::Changed, format!("{} -> {}", value(old), value(new))),
            (Some(old), None) => (Mark::Removed, value(old)),
            (None, new) => (Mark::Added, new.as_ref().map(value).unwrap_or_default()),
        };
        let texts =
            [&field.old, &field.new].map(|side| side.as_ref().map_or(Some(""), Json::as_str));
        match texts {
            [Some(old), Some(new)] if [old, new].iter().any(|it| it.trim_end().contains('\n')) => {
                lines.push(Line { mark, depth: 1, text: format!("{path}: |{note}") });
                lines.extend(text_lines(old, new));
            }
            _ => lines.push(Line { mark, depth: 1, text: format!("{path}: {values}{note}") }),
        }
    }
    lines
}

fn value(value: &Json) -> String {
    if value == MASK { MASK.to_owned() } else { value.to_string() }
}

fn text_lines(old: &str, new: &str) -> Vec<Line> {
    let (diff, mut lines) = (TextDiff::from_lines(old, new), Vec::new());
    for (number, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((number > 0).then(|| Line { mark: Mark::None, depth: 2, text: "...".into() }));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let mark = match change.tag() {
                ChangeTag::Equal => Mark::None,
                ChangeTag::Delete => Mark::Removed,
                ChangeTag::Insert => Mark::Added,
            };
            // An unchanged line has a blank where the others have their mark.
            let indent = if mark == Mark::None { "  " } else { "" };
            let text = format!("{indent}{}", change.value().trim_end_matches('\n'));
            lines.push(Line { mark, depth: 2, text });
        }
    }
    lines
}
