//! Where a map or a list comes from.

use rollout_base::limits;
use rollout_wire::{Document, Unreadable};

use super::{Evaluated, Numbers, Val};

/// Who writes a value of the request. `plan` needs it to tell what it can't know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Plain,
    /// The top level of an observed object.
    Object,
    /// The same, of a composed resource in a preview.
    Previewed,
    Status,
    /// A status that no provider has written, and so may lack any field.
    Simulated,
}

#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub numbers: Numbers,
    pub zone: Zone,
    /// Levels of the request above a value that was read; levels below one that was built.
    pub depth: u16,
    /// It is `object`, or part of that.
    pub in_object: bool,
}

impl Origin {
    pub fn root(numbers: Numbers, zone: Zone) -> Self {
        Self { numbers, zone, depth: 0, in_object: false }
    }

    pub(super) fn built<'a>(children: impl Iterator<Item = &'a Val>) -> Evaluated<Self> {
        let depth = 1 + children.map(Val::built_depth).max().unwrap_or(0);
        if usize::from(depth) > limits::NESTING {
            return Err(Unreadable::TooDeep.into());
        }
        Ok(Self { numbers: Numbers::WholeAreInts, zone: Zone::Plain, depth, in_object: false })
    }

    pub fn is_status(self, key: Option<&str>) -> bool {
        // A provider also writes annotations, such as the external name, and the API server the UID.
        match self.zone {
            Zone::Plain => false,
            Zone::Object | Zone::Previewed => matches!(key, Some("status" | "metadata")),
            Zone::Status | Zone::Simulated => true,
        }
    }

    /// An object from a cluster has all the status there is, and so has one that is not ready yet.
    /// A resource whose creation has failed in a preview will get no further status.
    pub(super) fn of_object(self, object: &Document) -> Self {
        if self.zone != Zone::Previewed {
            return self;
        }
        let is_simulated = object.meta("resourceVersion").is_empty();
        let has_failed = || object.condition("Synced").is_some_and(|synced| synced.is_false());
        let zone = match object.condition("Ready").filter(|_| is_simulated) {
            Some(ready) if ready.is_true() => Zone::Previewed,
            Some(ready) if ready.field("reason") == "Creating" && has_failed() => Zone::Plain,
            _ => Zone::Object,
        };
        Self { zone, ..self }
    }

    pub(super) fn child(self, key: Option<&str>) -> Evaluated<Self> {
        if usize::from(self.depth) >= limits::NESTING {
            return Err(Unreadable::TooDeep.into());
        }
        let zone = match (self.zone, key) {
            (Zone::Simulated, Some("conditions")) => Zone::Status,
            (Zone::Simulated, _) | (Zone::Previewed, Some("status")) => Zone::Simulated,
            _ if self.is_status(key) => Zone::Status,
            _ => Zone::Plain,
        };
        Ok(Self { zone, depth: self.depth + 1, ..self })
    }
}
