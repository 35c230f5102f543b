//! A JSON value whose maps and lists stay encoded until they are read.

use std::sync::Arc;

use bytes::Bytes;

use super::{
    Document, Malformed,
    fields::{self, Payload},
};

/// A string that shares the request's memory.
pub type Text = bytestring::ByteString;

/// A `google.protobuf.Value`. Cloning one copies no data.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    Map(Document),
    List(List),
    /// An encoding that we can't read. It is neither absent nor null, and goes back as it came.
    Opaque(Bytes),
}

/// One level of an encoded value.
pub(super) enum Encoded<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(&'a [u8]),
    Map(&'a [u8]),
    List(&'a [u8]),
    Opaque,
}

impl<'a> Encoded<'a> {
    #[allow(clippy::inline_always, reason = "every caller matches on the result at once")]
    #[inline(always)]
    pub(super) fn read(value: &'a [u8]) -> Self {
        match fields::field(value) {
            Some((1, Payload::Varint(_), [])) => Self::Null,
            Some((2, Payload::Fixed64(bits), [])) => Self::Number(f64::from_le_bytes(bits)),
            Some((3, Payload::Bytes(text), [])) => Self::Text(text),
            Some((4, Payload::Varint(flag), [])) => Self::Bool(flag != 0),
            Some((5, Payload::Bytes(map), [])) => Self::Map(map),
            Some((6, Payload::Bytes(list), [])) => Self::List(list),
            _ => Self::Opaque,
        }
    }
}

impl Value {
    /// Reads `value`, which is a slice of `owner`.
    #[inline]
    pub(super) fn decode(owner: &Bytes, value: &[u8]) -> Self {
        let opaque = || Self::Opaque(owner.slice_ref(value));
        match Encoded::read(value) {
            Encoded::Null => Self::Null,
            Encoded::Bool(flag) => Self::Bool(flag),
            Encoded::Number(number) => Self::Number(number),
            Encoded::Text(text) => {
                Text::try_from(owner.slice_ref(text)).map_or_else(|_| opaque(), Self::Text)
            }
            Encoded::Map(map) => Self::Map(Document::from_wire(owner.slice_ref(map))),
            Encoded::List(list) => Self::List(List::Encoded(owner.slice_ref(list))),
            Encoded::Opaque => opaque(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_map(&self) -> Option<&Document> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// A string, number or boolean as text.
    pub fn scalar_text(&self) -> Option<Text> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some((number + 0.0).to_string().into()),
            Self::Bool(flag) => Some(Text::from_static(if *flag { "true" } else { "false" })),
            _ => None,
        }
    }

    /// The type, for a message that may not show the value.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "a string",
            Self::Map(_) => "a map",
            Self::List(_) => "a list",
            Self::Opaque(_) => "an unreadable value",
        }
    }
}

/// The number as an integer, if a double holds it exactly.
#[allow(clippy::cast_possible_truncation, reason = "the range is checked first")]
pub fn whole_number(number: f64) -> Option<i64> {
    const EXACT: f64 = 9_007_199_254_740_992.0;
    (number.fract() == 0.0 && number.abs() <= EXACT).then_some(number as i64)
}

/// A `google.protobuf.ListValue`.
#[derive(Clone, Debug)]
pub enum List {
    Encoded(Bytes),
    Open(Arc<Vec<Value>>),
}

impl List {
    /// The number of items, counted without opening them.
    pub fn len(&self) -> usize {
        match self {
            Self::Encoded(bytes) => fields::Fields(bytes).count(),
            Self::Open(items) => items.len(),
        }
    }

    pub fn items(&self) -> Result<Arc<Vec<Value>>, Malformed> {
        match self {
            Self::Open(items) => Ok(Arc::clone(items)),
            Self::Encoded(_) => self.clone().values().collect::<Result<_, _>>().map(Arc::new),
        }
    }

    /// The items, one at a time. It ends after the first error.
    pub fn values(self) -> impl Iterator<Item = Result<Value, Malformed>> {
        let mut position = 0;
        std::iter::from_fn(move || match &self {
            Self::Open(items) => {
                position += 1;
                items.get(position - 1).cloned().map(Ok)
            }
            Self::Encoded(bytes) => {
                let mut fields = fields::Fields(&bytes[position..]);
                let item = fields.by_ref().find_map(|field| fields::payload(field, 1))?;
                position = bytes.len() - if item.is_ok() { fields.0.len() } else { 0 };
                Some(item.map(|item| Value::decode(bytes, item)))
            }
        })
    }

    /// The items that are maps, one at a time.
    pub fn maps(self) -> impl Iterator<Item = Document> {
        self.values()
            .filter_map(|item| if let Ok(Value::Map(map)) = item { Some(map) } else { None })
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::List(List::Open(Arc::new(items)))
    }
}

impl From<Document> for Value {
    fn from(map: Document) -> Self {
        Self::Map(map)
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl From<&Text> for Value {
    fn from(text: &Text) -> Self {
        Self::Text(text.clone())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<&'static str> for Value {
    fn from(text: &'static str) -> Self {
        Self::Text(Text::from_static(text))
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<usize> for Value {
    #[allow(clippy::cast_precision_loss, reason = "counts are far below 2^53")]
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}
