//! Hashes that depend on content alone, never on map order or on the build.
//!
//! Revisions and derived names are made of these, so they are stored formats (docs/formats.md).

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::{
    Document, Unreadable,
    document::{encoded_entries, sort_keeping_last},
    fields,
    value::Encoded,
};
use crate::limits;

/// The SHA-256 of a document's canonical form.
pub fn digest(document: &Document) -> Result<[u8; 32], Unreadable> {
    let bytes = document.to_wire();
    let mut canonical = Vec::with_capacity(bytes.len() + 16);
    put_canonical(&Encoded::Map(&bytes), 0, &mut canonical)?;
    Ok(Sha256::digest(&canonical).into())
}

fn put_canonical(value: &Encoded, depth: usize, out: &mut Vec<u8>) -> Result<(), Unreadable> {
    match *value {
        Encoded::Map(_) | Encoded::List(_) if depth >= limits::NESTING => {
            return Err(Unreadable::TooDeep);
        }
        Encoded::Null => out.push(b'z'),
        Encoded::Bool(flag) => out.push(if flag { b't' } else { b'f' }),
        Encoded::Number(number) => {
            out.push(b'n');
            // Adding zero turns -0 into 0.
            out.extend((number + 0.0).to_be_bytes());
        }
        Encoded::Text(text) => put_text(text, out),
        Encoded::List(list) => {
            out.push(b'[');
            for item in fields::repeated(list, 1) {
                put_canonical(&Encoded::read(item?), depth + 1, out)?;
            }
            out.push(b']');
        }
        Encoded::Map(map) => {
            let mut entries = encoded_entries(map)?;
            sort_keeping_last(&mut entries, |entry| entry.0);
            out.push(b'{');
            for (key, value) in entries {
                put_text(key, out);
                put_canonical(&Encoded::read(value), depth + 1, out)?;
            }
            out.push(b'}');
        }
        Encoded::Opaque => return Err(Unreadable::Malformed(super::Malformed)),
    }
    Ok(())
}

fn put_text(text: &[u8], out: &mut Vec<u8>) {
    out.push(b's');
    out.extend(u32::try_from(text.len()).unwrap_or(u32::MAX).to_be_bytes());
    out.extend_from_slice(text);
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
    let mut text = String::with_capacity(digits + 1);
    for byte in bytes.iter().take(digits.div_ceil(2)) {
        let _ = write!(text, "{byte:02x}");
    }
    text.truncate(digits);
    text
}
