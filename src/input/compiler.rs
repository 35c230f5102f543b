//! What every section needs while it compiles. A part with a mistake is noted and left out, so
//! that one pass finds them all.

use std::collections::{BTreeMap, BTreeSet};

use prost_types::Duration;
use serde_json::Value as Json;

use super::{Dialect, Selector, duration};
use crate::{
    common::pattern::{Anchoring, Pattern},
    expr::{Expression, Interpolated, Variable, holds_expression},
    fault::{Fault, Faults, Place, quote, suggest},
    limits::Budget,
    wire::{FieldPath, Text},
};

const MAX_NAME_BYTES: usize = 253;

pub struct Compiler {
    pub dialect: Dialect,
    pub faults: Faults,
    pub budget: Budget,
    /// Each group's position in [`super::Input::groups`].
    pub groups: BTreeMap<String, usize>,
}

impl Compiler {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            faults: Faults::default(),
            budget: Budget::default(),
            groups: BTreeMap::new(),
        }
    }

    /// Compiles each item of a list.
    pub fn each<S, T>(
        &mut self,
        specs: impl IntoIterator<Item = S>,
        place: Place,
        mut compile: impl FnMut(&mut Self, S, Place) -> Option<T>,
    ) -> Vec<T> {
        let mut compiled = Vec::new();
        for (index, spec) in specs.into_iter().enumerate() {
            if self.faults.is_full() {
                break;
            }
            compiled.extend(compile(self, spec, place.item(index)));
        }
        compiled
    }

    /// Notes a fault if text that is never evaluated holds an expression.
    pub fn plain<'a>(&mut self, text: &'a str, place: Place) -> Option<&'a str> {
        if self.dialect == Dialect::Native && holds_expression(text) {
            let message = format!(
                "{} holds ${{…}}, which this field does not evaluate; write it out",
                quote(text)
            );
            self.faults.add(place, message);
            return None;
        }
        Some(text)
    }

    /// The `name` of an entry, which none in `taken` may have.
    pub fn name(&mut self, name: &str, entry: Place, taken: &mut BTreeSet<String>) -> Text {
        let place = entry.field("name");
        self.plain(name, place);
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            self.faults
                .add(place, format!("{} must have 1 to {MAX_NAME_BYTES} bytes", quote(name)));
        } else if !taken.insert(name.to_owned()) {
            self.faults.add(place, format!("{} is used twice; rename one", quote(name)));
        }
        name.into()
    }

    pub fn selector(&mut self, source: &str, place: Place) -> Option<Selector> {
        self.plain(source, place)?;
        let anchoring = match (self.dialect, source.strip_prefix("group/")) {
            (Dialect::Native, Some(name)) => return self.group(name, place),
            (Dialect::Native, None) => Anchoring::Grouped,
            (Dialect::Sequencer, _) => Anchoring::Pasted,
        };
        let pattern = Pattern::new(source, anchoring, &self.budget).map_err(|error| {
            Fault::new(place, format!("cannot compile regex {}: {error}", quote(source)))
        });
        self.faults.note(pattern).map(Selector::Pattern)
    }

    fn group(&mut self, name: &str, place: Place) -> Option<Selector> {
        let index = self.groups.get(name).copied();
        if index.is_none() {
            let mend = suggest(name, self.groups.keys().map(String::as_str));
            self.faults.add(place, format!("no group is named {}; {mend}", quote(name)));
        }
        index.map(Selector::Group)
    }

    pub fn selectors(&mut self, sources: &[String], place: Place) -> Vec<Selector> {
        self.each(sources, place, |compiler, source, place| compiler.selector(source, place))
    }

    /// A field that is CEL. Empty means unset.
    pub fn cel(
        &mut self,
        source: &str,
        variables: &[Variable],
        place: Place,
    ) -> Option<Expression> {
        if source.is_empty() {
            return None;
        }
        self.faults.note(Expression::compile(source, variables, place, &self.budget))
    }

    pub fn interpolated(
        &mut self,
        json: &Json,
        variables: &[Variable],
        place: Place,
    ) -> Interpolated {
        Interpolated::compile(json, variables, place, &self.budget, &mut self.faults)
    }

    /// A Go duration. Empty means unset.
    pub fn duration(&mut self, text: &str, place: Place) -> Option<Duration> {
        if text.is_empty() {
            return None;
        }
        let message =
            || format!("{} is not a duration; write it like 30s, 5m or 1h30m", quote(text));
        self.faults.note(duration::parse(text).ok_or_else(|| Fault::new(place, message())))
    }

    pub fn path(&mut self, text: &str, place: Place) -> Option<FieldPath> {
        let path = self.plain(text, place)?.parse();
        self.faults.note(
            path.map_err(|e| Fault::new(place, format!("{} is not a path: {e}", quote(text)))),
        )
    }

    /// A path of keys alone.
    pub fn key_path(&mut self, text: &str, place: Place) -> Option<FieldPath> {
        let path = self.path(text, place)?;
        if path.keys().is_none() {
            self.faults
                .add(place, format!("{} has a wildcard or an index; name one field", quote(text)));
            return None;
        }
        Some(path)
    }
}
