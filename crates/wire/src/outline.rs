//! Compares a map's tree of keys with an outline of it, without opening either.

use super::{Document, fields::Entries, sorted::head, value::Encoded};

/// The search is linear, so a larger map is not compared.
const MAX_STEPS: usize = 64;

impl Document {
    /// True only if `outline` surely has each key of this map, at every depth, as `f:KEY`, has
    /// nothing under a list or a scalar, and has no other kind of key than `.`.
    pub fn is_outlined_by(&self, outline: &Self, max_depth: usize) -> bool {
        match (self, outline) {
            (Self::Encoded(map), Self::Encoded(outline)) => {
                is_outlined(map, outline, max_depth, &mut Vec::with_capacity(MAX_STEPS))
            }
            _ => false,
        }
    }
}

/// An entry of an outline, without the `f:` of its key.
struct Step<'a> {
    head: u64,
    key: &'a [u8],
    children: &'a [u8],
}

/// `steps` has those of the outer maps.
fn is_outlined<'a>(
    map: &[u8],
    outline: &'a [u8],
    max_depth: usize,
    steps: &mut Vec<Step<'a>>,
) -> bool {
    let Some(max_depth) = max_depth.checked_sub(1) else { return false };
    let start = steps.len();
    for entry in Entries(outline) {
        match entry {
            Ok((b".", _)) => {}
            Ok(([b'f', b':', key @ ..], children)) if steps.len() - start < MAX_STEPS => {
                steps.push(Step { head: head(key), key, children });
            }
            _ => return false,
        }
    }
    let is_whole = Entries(map).all(|entry| {
        let Ok((key, value)) = entry else { return false };
        let head = head(key);
        let step = steps[start..].iter().rfind(|step| step.head == head && step.key == key);
        match (step.map(|step| Encoded::read(step.children)), Encoded::read(value)) {
            (Some(Encoded::Map(outline)), Encoded::Map(inner)) => {
                is_outlined(inner, outline, max_depth, steps)
            }
            (Some(Encoded::Map(outline)), _) => outline.is_empty(),
            _ => false,
        }
    });
    steps.truncate(start);
    is_whole
}
