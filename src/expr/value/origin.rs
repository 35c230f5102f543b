//! Where a map or a list comes from.

use super::{Evaluated, Numbers, Val};
use crate::{limits, wire::Unreadable};

/// Who writes a value of the request. `plan` needs it to tell what it can't know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Plain,
    /// The top level of an observed object.
    Object,
    Status,
}

#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub numbers: Numbers,
    pub zone: Zone,
    /// Levels of the request above a value that was read; levels below one that was built.
    pub depth: usize,
}

impl Origin {
    pub fn root(numbers: Numbers, zone: Zone) -> Self {
        Self { numbers, zone, depth: 0 }
    }

    pub(super) fn built<'a>(children: impl Iterator<Item = &'a Val>) -> Evaluated<Self> {
        let depth = 1 + children.map(Val::built_depth).max().unwrap_or(0);
        if depth > limits::NESTING {
            return Err(Unreadable::TooDeep.into());
        }
        Ok(Self { numbers: Numbers::WholeAreInts, zone: Zone::Plain, depth })
    }

    pub fn is_status(self, key: Option<&str>) -> bool {
        // A provider also writes annotations, such as the external name, and the API server the UID.
        self.zone == Zone::Status
            || self.zone == Zone::Object && matches!(key, Some("status" | "metadata"))
    }

    pub(super) fn child(self, key: Option<&str>) -> Evaluated<Self> {
        if self.depth >= limits::NESTING {
            return Err(Unreadable::TooDeep.into());
        }
        let zone = if self.is_status(key) { Zone::Status } else { Zone::Plain };
        Ok(Self { zone, depth: self.depth + 1, ..self })
    }
}
