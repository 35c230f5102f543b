//! Encodes a map or a list as it is made. That is several times cheaper than building it of open
//! maps, encoding those and dropping them.

use super::{
    Document, List, Value,
    encode::entry_len,
    fields::{delimited_len, put_delimited, put_header},
};

/// Where a value goes: under a key of a map, or at the end of a list.
#[derive(Clone, Copy)]
pub enum At<'a> {
    Key(&'a str),
    End,
}

impl At<'_> {
    /// Writes what comes before a value of this length. Returns the value's field number.
    #[inline]
    fn open(self, length: usize, out: &mut Vec<u8>) -> u8 {
        let Self::Key(key) = self else { return 1 };
        put_header(out, 1, entry_len(key, length));
        put_delimited(out, 1, key.as_bytes());
        2
    }

    /// The same, and the value's own start, for a text, a map or a list with this much content.
    #[inline]
    fn open_delimited(self, kind: u8, content: usize, out: &mut Vec<u8>) {
        let number = self.open(delimited_len(content), out);
        put_header(out, number, delimited_len(content));
        put_header(out, kind, content);
    }
}

/// The field numbers of `google.protobuf.Value`.
const TEXT: u8 = 3;
const MAP: u8 = 5;
const LIST: u8 = 6;

pub struct Writer(Vec<u8>);

impl Default for Writer {
    /// It has room for a usual resource.
    fn default() -> Self {
        Self(Vec::with_capacity(4096))
    }
}

impl Writer {
    /// The bytes so far. What is written from here on can become a map or a list.
    pub fn position(&self) -> usize {
        self.0.len()
    }

    pub fn value(&mut self, at: At, value: &Value) {
        value.put(&mut self.0, |length, out| at.open(length, out));
    }

    pub fn text(&mut self, at: At, text: &str) {
        at.open_delimited(TEXT, text.len(), &mut self.0);
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Makes a map of the entries that were written since `start`.
    pub fn close_map(&mut self, at: At, start: usize) {
        self.close(at, MAP, start);
    }

    /// Makes a list of the items that were written since `start`.
    pub fn close_list(&mut self, at: At, start: usize) {
        self.close(at, LIST, start);
    }

    /// A length comes before its content, so the header is written last, and moved to the front.
    fn close(&mut self, at: At, kind: u8, start: usize) {
        let end = self.0.len();
        at.open_delimited(kind, end - start, &mut self.0);
        let header = self.0.len() - end;
        self.0[start..].rotate_right(header);
    }

    pub fn into_map(self) -> Document {
        Document::Encoded(self.0.into_boxed_slice().into())
    }

    pub fn into_list(self) -> List {
        List::Encoded(self.0.into_boxed_slice().into())
    }
}
