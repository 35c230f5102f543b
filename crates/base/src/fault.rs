//! What went wrong, and where.

use std::{borrow::Cow, fmt};

use crate::limits::{Exhausted, MESSAGE_BYTES};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}{}{message}", if place.is_empty() { "" } else { ": " })]
pub struct Fault {
    /// A path in the input, such as `rules[0].sequence`, or a resource; empty for the whole call.
    pub place: String,
    /// What is wrong, and the fix.
    pub message: String,
    /// Live state may have caused it. No edit is sure to cure that, so it is never Fatal.
    pub is_from_live_state: bool,
    pub kind: FaultKind,
}

/// The faults that a reader treats apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    General,
    /// The key is at fault, and not its value.
    UnknownField,
    /// A preview needs a status that only a provider can give.
    Unreported,
}

impl Fault {
    pub fn new(place: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            place: place.to_string(),
            message: message.to_string(),
            is_from_live_state: false,
            kind: FaultKind::General,
        }
    }

    pub fn of_kind(self, kind: FaultKind) -> Self {
        Self { kind, ..self }
    }

    /// The same, put down to live state if what failed `reads_live_state`.
    pub fn live_if(mut self, reads_live_state: bool) -> Self {
        self.is_from_live_state |= reads_live_state;
        self
    }

    pub fn resource(key: &str, message: impl fmt::Display) -> Self {
        Self::new(format_args!("resource {}", quote(key)), message)
    }
}

impl From<Exhausted> for Fault {
    fn from(exhausted: Exhausted) -> Self {
        Self::new("", exhausted)
    }
}

/// The mistakes in one input. Past a number that nobody would read, the search for more stops.
#[derive(Default)]
pub struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, place: impl fmt::Display, message: impl fmt::Display) {
        self.push(Fault::new(place, message));
    }

    pub fn push(&mut self, fault: Fault) {
        if !self.is_full() {
            self.0.push(fault);
        }
    }

    /// The value, or else `None` with the fault noted.
    pub fn note<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.add(fault.place, fault.message)).ok()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= 200
    }

    pub fn into_vec(self) -> Vec<Fault> {
        self.0
    }
}

/// A path in the input. It is spelled out only when something needs it.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Root,
    Field(&'a Place<'a>, &'a str),
    Item(&'a Place<'a>, usize),
}

impl<'a> Place<'a> {
    pub const fn top(name: &'a str) -> Self {
        Self::Field(&Self::Root, name)
    }

    pub fn field(&'a self, name: &'a str) -> Self {
        Self::Field(self, name)
    }

    pub fn item(&'a self, index: usize) -> Self {
        Self::Item(self, index)
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) => f.write_str(&clip(name, 80)),
            Self::Field(parent, name) => write!(f, "{parent}.{}", clip(name, 80)),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// An error as a message, for a caller that adds the place.
pub fn text(error: impl fmt::Display) -> String {
    error.to_string()
}

/// The text, cut to about `limit` bytes.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(limit)]).into()
}

/// The text as a condition or an annotation may have it. The API server refuses an apply that has
/// certain control characters, and a resource's own report may bring those.
pub fn for_status(text: &str) -> String {
    let is_refused =
        |it: char| it.is_control() && it != '\n' || matches!(it, '\u{fffe}' | '\u{ffff}');
    clip(text, MESSAGE_BYTES).replace(is_refused, " ")
}

/// The text in quotes, short enough for a message.
pub fn quote(text: &str) -> String {
    format!("{:?}", clip(text, 160))
}

/// The first few names, and a count of the rest.
pub fn some_of<T: fmt::Display>(names: impl IntoIterator<Item = T>, shown: usize) -> String {
    join_some(names, shown, ", ")
}

pub fn join_some<T: fmt::Display>(
    items: impl IntoIterator<Item = T>,
    shown: usize,
    separator: &str,
) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(shown).map(|item| item.to_string()).collect();
    match items.count() {
        0 => first.join(separator),
        more => format!("{} and {more} more", first.join(separator)),
    }
}

/// The fix for an unknown name: the nearest known one, or else all of them.
pub fn suggest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().take(200).collect();
    let unknown = clip(unknown, 64).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&unknown, &name.to_lowercase());
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(name) if likeness(name) > 0.8 => format!("did you mean {}?", quote(name)),
        Some(_) => format!("use one of {}", some_of(known.iter().map(|name| quote(name)), 24)),
        None => "there are none".to_owned(),
    }
}
