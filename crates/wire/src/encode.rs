//! Turns a [`Document`] back into bytes. What was never opened is copied as it is.

use bytes::{BufMut, Bytes};

use super::{
    Document, List, Value,
    fields::{delimited_len, put_delimited, put_header},
};

impl Document {
    pub fn wire_len(&self) -> usize {
        match self {
            Self::Encoded(bytes) => bytes.len(),
            Self::Open(_) => measure_map(self, &mut None),
        }
    }

    pub fn to_wire(&self) -> Bytes {
        if let Self::Encoded(bytes) = self {
            return bytes.clone();
        }
        let mut lengths = Some(Vec::with_capacity(32));
        let mut out = Vec::with_capacity(measure_map(self, &mut lengths));
        let mut lengths = lengths.unwrap_or_default().into_iter();
        lengths.next();
        put_map(self, &mut lengths, &mut out);
        out.into()
    }

    /// Encodes the open maps, which take several times the memory of their bytes.
    pub fn seal(&mut self) {
        if let Self::Open(_) = self {
            *self = Self::Encoded(self.to_wire());
        }
    }
}

impl Value {
    pub fn wire_len(&self) -> usize {
        measure(self, &mut None)
    }

    /// Writes it after `header`, which gets its length and gives its field number.
    #[inline]
    pub(super) fn put(&self, out: &mut Vec<u8>, header: impl FnOnce(usize, &mut Vec<u8>) -> u8) {
        let mut lengths = Some(Vec::new());
        let (length, content) = match self {
            Self::Map(Document::Encoded(bytes)) | Self::List(List::Encoded(bytes)) => {
                (delimited_len(bytes.len()), bytes.len())
            }
            _ => (measure(self, &mut lengths), 0),
        };
        let mut lengths = lengths.unwrap_or_default().into_iter();
        let (number, content) = (header(length, out), lengths.next().unwrap_or(content));
        put_value(number, self, content, &mut lengths, out);
    }
}

/// A length comes before its content, so a first pass lists the length of each map and list in
/// the order in which the second pass meets them.
type Lengths = std::vec::IntoIter<usize>;

/// `None` where only the total is wanted.
type Notes = Option<Vec<usize>>;

#[inline]
fn noted(notes: &mut Notes, measure: impl FnOnce(&mut Notes) -> usize) -> usize {
    let at = notes.as_ref().map_or(0, Vec::len);
    if let Some(lengths) = notes {
        lengths.push(0);
    }
    let length = measure(notes);
    if let Some(lengths) = notes {
        lengths[at] = length;
    }
    length
}

fn measure_map(map: &Document, notes: &mut Notes) -> usize {
    noted(notes, |notes| match map {
        Document::Encoded(bytes) => bytes.len(),
        Document::Open(entries) => entries
            .iter()
            .map(|(key, value)| delimited_len(entry_len(key, measure(value, notes))))
            .sum(),
    })
}

fn measure_list(list: &List, notes: &mut Notes) -> usize {
    noted(notes, |notes| match list {
        List::Encoded(bytes) => bytes.len(),
        List::Open(items) => items.iter().map(|item| delimited_len(measure(item, notes))).sum(),
    })
}

#[inline]
fn measure(value: &Value, notes: &mut Notes) -> usize {
    let content = match value {
        Value::Map(map) => measure_map(map, notes),
        Value::List(list) => measure_list(list, notes),
        _ => 0,
    };
    value_len(value, content)
}

pub(super) fn entry_len(key: &str, value: usize) -> usize {
    delimited_len(key.len()) + delimited_len(value)
}

/// `content` is the length inside a map or a list.
fn value_len(value: &Value, content: usize) -> usize {
    match value {
        Value::Null | Value::Bool(_) => 2,
        Value::Number(_) => 9,
        Value::Text(text) => delimited_len(text.len()),
        Value::Map(_) | Value::List(_) => delimited_len(content),
        Value::Opaque(bytes) => bytes.len(),
    }
}

fn next_content_len(value: &Value, lengths: &mut Lengths) -> usize {
    match value {
        Value::Map(_) | Value::List(_) => lengths.next().unwrap_or(0),
        _ => 0,
    }
}

fn put_map(map: &Document, lengths: &mut Lengths, out: &mut Vec<u8>) {
    match map {
        Document::Encoded(bytes) => out.put_slice(bytes),
        Document::Open(entries) => {
            for (key, value) in entries.iter() {
                let content = next_content_len(value, lengths);
                put_header(out, 1, entry_len(key, value_len(value, content)));
                put_delimited(out, 1, key.as_bytes());
                put_value(2, value, content, lengths, out);
            }
        }
    }
}

fn put_value(number: u8, value: &Value, content: usize, lengths: &mut Lengths, out: &mut Vec<u8>) {
    put_header(out, number, value_len(value, content));
    match value {
        Value::Null => out.put_slice(&[0x08, 0]),
        Value::Bool(flag) => out.put_slice(&[0x20, u8::from(*flag)]),
        Value::Number(number) => {
            out.put_u8(0x11);
            out.put_f64_le(*number);
        }
        Value::Text(text) => put_delimited(out, 3, text.as_bytes()),
        Value::Map(map) => {
            put_header(out, 5, content);
            put_map(map, lengths, out);
        }
        Value::List(List::Encoded(bytes)) => put_delimited(out, 6, bytes),
        Value::List(List::Open(items)) => {
            put_header(out, 6, content);
            for item in items.iter() {
                let content = next_content_len(item, lengths);
                put_value(1, item, content, lengths, out);
            }
        }
        Value::Opaque(bytes) => out.put_slice(bytes),
    }
}
