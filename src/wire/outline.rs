//! Compares a map's tree of keys with an outline of it, without opening either.

use super::{
    Document,
    document::{encoded_entries, key_order, sort_keeping_last},
    fields::Entries,
    value::Encoded,
};

impl Document {
    /// True only if `outline` surely has each key of this map, at every depth, as `f:KEY`, has
    /// nothing under a list or a scalar, and has no other kind of key than `.`.
    pub fn is_outlined_by(&self, outline: &Self, max_depth: usize) -> bool {
        match (self, outline) {
            (Self::Encoded(map), Self::Encoded(outline)) => is_outlined(map, outline, max_depth),
            _ => false,
        }
    }
}

fn is_outlined(map: &[u8], outline: &[u8], max_depth: usize) -> bool {
    let (Some(max_depth), Ok(mut steps)) = (max_depth.checked_sub(1), encoded_entries(outline))
    else {
        return false;
    };
    steps.retain(|(step, _)| *step != b".");
    for (step, _) in &mut steps {
        let Some(key) = step.strip_prefix(b"f:") else { return false };
        *step = key;
    }
    sort_keeping_last(&mut steps, |entry| entry.0);
    Entries(map).all(|entry| {
        let Ok((key, value)) = entry else { return false };
        let Ok(at) = steps.binary_search_by(|(step, _)| key_order(step, key)) else { return false };
        match (Encoded::read(value), Encoded::read(steps[at].1)) {
            (Encoded::Map(inner), Encoded::Map(outline)) => is_outlined(inner, outline, max_depth),
            (_, Encoded::Map(outline)) => outline.is_empty(),
            _ => false,
        }
    })
}
