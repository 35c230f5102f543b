//! Hashes that depend on content alone, never on map order or on the build.
//!
//! Revisions and derived names are made of these, so they are stored formats (docs/formats.md).

use rollout_base::limits;
use sha2::{Digest, Sha256};

use super::{
    Document, List, Unreadable, Value, fields,
    sorted::{EncodedEntry, push_entries},
    value::Encoded,
};

/// The SHA-256 of a document's canonical form.
pub fn digest(document: &Document) -> Result<[u8; 32], Unreadable> {
    let mut canonical =
        Canonical { out: Vec::with_capacity(4096), entries: Vec::with_capacity(64) };
    canonical.put_document(document, 0)?;
    Ok(Sha256::digest(&canonical.out).into())
}

struct Canonical<'a> {
    out: Vec<u8>,
    /// Those of each map that is being written, the innermost last.
    entries: Vec<EncodedEntry<'a>>,
}

impl<'a> Canonical<'a> {
    fn put_document(&mut self, document: &'a Document, depth: usize) -> Result<(), Unreadable> {
        let entries = match document {
            Document::Encoded(bytes) => return self.put_map(bytes, depth),
            Document::Open(entries) => entries,
        };
        self.out.push(b'{');
        for (key, value) in entries.iter() {
            self.put_text(key.as_bytes());
            self.put_value(value, depth + 1)?;
        }
        self.out.push(b'}');
        Ok(())
    }

    fn put_value(&mut self, value: &'a Value, depth: usize) -> Result<(), Unreadable> {
        let encoded = match value {
            Value::Map(_) | Value::List(_) if depth >= limits::NESTING => {
                return Err(Unreadable::TooDeep);
            }
            Value::Map(map) => return self.put_document(map, depth),
            Value::List(List::Open(items)) => {
                self.out.push(b'[');
                items.iter().try_for_each(|item| self.put_value(item, depth + 1))?;
                self.out.push(b']');
                return Ok(());
            }
            Value::List(List::Encoded(bytes)) => Encoded::List(bytes),
            Value::Null => Encoded::Null,
            Value::Bool(flag) => Encoded::Bool(*flag),
            Value::Number(number) => Encoded::Number(*number),
            Value::Text(text) => Encoded::Text(text.as_bytes()),
            Value::Opaque(bytes) => Encoded::read(bytes),
        };
        self.put(&encoded, depth)
    }

    #[allow(clippy::inline_always, reason = "most values are scalars, which then need no call")]
    #[inline(always)]
    fn put(&mut self, value: &Encoded<'a>, depth: usize) -> Result<(), Unreadable> {
        match *value {
            Encoded::Map(_) | Encoded::List(_) if depth >= limits::NESTING => {
                return Err(Unreadable::TooDeep);
            }
            Encoded::Null => self.out.push(b'z'),
            Encoded::Bool(flag) => self.out.push(if flag { b't' } else { b'f' }),
            Encoded::Number(number) => {
                self.out.push(b'n');
                // Adding zero turns -0 into 0.
                self.out.extend((number + 0.0).to_be_bytes());
            }
            Encoded::Text(text) => self.put_text(text),
            Encoded::List(list) => self.put_list(list, depth)?,
            Encoded::Map(map) => self.put_map(map, depth)?,
            Encoded::Opaque => return Err(Unreadable::Malformed(super::Malformed)),
        }
        Ok(())
    }

    fn put_list(&mut self, list: &'a [u8], depth: usize) -> Result<(), Unreadable> {
        self.out.push(b'[');
        for item in fields::repeated(list, 1) {
            self.put(&Encoded::read(item?), depth + 1)?;
        }
        self.out.push(b']');
        Ok(())
    }

    fn put_map(&mut self, map: &'a [u8], depth: usize) -> Result<(), Unreadable> {
        let start = self.entries.len();
        push_entries(map, &mut self.entries)?;
        self.out.push(b'{');
        for at in start..self.entries.len() {
            let EncodedEntry { key, value, .. } = self.entries[at];
            self.put_text(key);
            self.put(&Encoded::read(value), depth + 1)?;
        }
        self.out.push(b'}');
        self.entries.truncate(start);
        Ok(())
    }

    #[inline]
    fn put_text(&mut self, text: &[u8]) {
        let [a, b, c, d] = u32::try_from(text.len()).unwrap_or(u32::MAX).to_be_bytes();
        self.out.extend_from_slice(&[b's', a, b, c, d]);
        self.out.extend_from_slice(text);
    }
}

/// The first `digits` hex digits of the SHA-256 of the parts, joined by NUL bytes.
pub fn short_hash(parts: &[&str], digits: usize) -> String {
    let mut hasher = Sha256::new();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            hasher.update([0]);
        }
        hasher.update(part);
    }
    hex(&hasher.finalize(), digits)
}

/// The first `digits` hex digits of `bytes`.
pub fn hex(bytes: &[u8], digits: usize) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]).take(digits);
    let mut text = String::with_capacity(digits);
    text.extend(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)));
    text
}
