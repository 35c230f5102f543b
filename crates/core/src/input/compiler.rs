//! What every section needs while it compiles. A part with a mistake is noted and left out, so
//! that one pass finds them all.

use std::collections::{BTreeMap, BTreeSet};

use prost_types::Duration;
use rollout_base::{
    duration,
    fault::{Fault, Faults, Place, quote, suggest},
    limits::{Budget, KEY_BYTES},
    pattern::{Anchoring, Pattern, glob_mistake},
};
use rollout_expr::{Expression, Interpolated, Scope, Variable, holds_expression};
use rollout_wire::{FieldPath, Text};
use serde_json::Value as Json;

use super::{Dialect, Selector};
use crate::kube::names;

pub struct Compiler {
    pub dialect: Dialect,
    pub faults: Faults,
    pub budget: Budget,
    /// Each group's position in [`super::Input::groups`].
    pub groups: BTreeMap<String, usize>,
    /// The same for [`super::Input::lookups`].
    pub lookups: BTreeMap<String, usize>,
    pub check_names: BTreeSet<String>,
    pub scope: Scope,
    /// The groups that an expression so far reads.
    pub read_groups: BTreeSet<Text>,
}

impl Compiler {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            faults: Faults::default(),
            budget: Budget::default(),
            groups: BTreeMap::new(),
            lookups: BTreeMap::new(),
            check_names: BTreeSet::new(),
            scope: Scope::default(),
            read_groups: BTreeSet::new(),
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
        if self.dialect != Dialect::Sequencer && holds_expression(text) {
            let message = format!(
                "{} holds ${{…}}, which this field does not evaluate; write it out",
                quote(text)
            );
            self.faults.add(place, message);
            return None;
        }
        Some(text)
    }

    pub fn check_api_version(&mut self, found: &str) {
        if !found.is_empty() && found != names::API_VERSION {
            self.faults
                .add("apiVersion", format!("got {}; want {}", quote(found), names::API_VERSION));
        }
    }

    /// A fleet has no XR of its own, so its expressions have only `object`.
    fn available<'v>(&self, variables: &'v [Variable]) -> &'v [Variable] {
        match self.dialect {
            Dialect::Fleet if variables.contains(&Variable::Object) => &[Variable::Object],
            Dialect::Fleet => &[],
            Dialect::Native | Dialect::Sequencer => variables,
        }
    }

    /// Notes a fault if a section has more entries than its limit.
    pub fn is_within(&mut self, entries: usize, limit: usize, place: Place) -> bool {
        if entries > limit {
            let message =
                format!("has {entries} entries, over the limit of {limit}; split the step");
            self.faults.add(place, message);
        }
        entries <= limit
    }

    /// Notes a fault for each of the fields that is set.
    pub fn refuse_fields<'j>(
        &mut self,
        fields: impl IntoIterator<Item = (&'j str, &'j Json)>,
        entry: Place,
        why: &str,
    ) {
        for (field, _) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            self.faults.add(entry.field(field), why);
        }
    }

    /// The `name` of an entry, which none in `taken` may have.
    pub fn name(&mut self, name: &str, entry: Place, taken: &mut BTreeSet<String>) -> Text {
        let place = entry.field("name");
        self.plain(name, place);
        if name.is_empty() || name.len() > KEY_BYTES || name.contains(char::is_control) {
            let rule = format!("1 to {KEY_BYTES} bytes, and no control characters");
            self.faults.add(place, format!("{} must have {rule}", quote(name)));
        } else if !taken.insert(name.to_owned()) {
            self.faults.add(place, format!("{} is used twice; rename one", quote(name)));
        }
        name.into()
    }

    /// A selector of composed resources.
    pub fn selector(&mut self, source: &str, place: Place) -> Option<Selector> {
        let selector = self.selector_or_lookup(source, place)?;
        if let Selector::Lookup(_) = selector {
            self.faults.add(place, "only a rule's step and a readiness check can name a look-up");
            return None;
        }
        Some(selector)
    }

    pub fn selector_or_lookup(&mut self, source: &str, place: Place) -> Option<Selector> {
        self.plain(source, place)?;
        // In an input without look-ups it is a pattern, as it always was.
        if let Some(name) = source.strip_prefix("lookup/").filter(|_| !self.lookups.is_empty()) {
            return self
                .faults
                .note(position(&self.lookups, "look-up", name, place))
                .map(Selector::Lookup);
        }
        let anchoring = match (self.dialect, source.strip_prefix("group/")) {
            (Dialect::Native, Some(name)) => {
                return self
                    .faults
                    .note(position(&self.groups, "group", name, place))
                    .map(Selector::Group);
            }
            (Dialect::Native | Dialect::Fleet, _) => Anchoring::Grouped,
            (Dialect::Sequencer, _) => Anchoring::Pasted,
        };
        if let Some(message) = glob_mistake(source).filter(|_| self.dialect != Dialect::Sequencer) {
            self.faults.add(place, message);
            return None;
        }
        let pattern = Pattern::new(source, anchoring, &self.budget).map_err(|error| {
            Fault::new(place, format!("cannot compile regex {}: {error}", quote(source)))
        });
        self.faults.note(pattern).map(Selector::Pattern)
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
        let mut expression = self.faults.note(Expression::compile(
            source,
            self.available(variables),
            place,
            &self.budget,
        ))?;
        self.resolve(vec![&mut expression]);
        Some(expression)
    }

    pub fn interpolated(
        &mut self,
        json: &Json,
        variables: &[Variable],
        place: Place,
    ) -> Interpolated {
        let mut value = Interpolated::compile(
            json,
            self.available(variables),
            place,
            &self.budget,
            &mut self.faults,
        );
        self.resolve(value.expressions_mut());
        value
    }

    pub(super) fn resolve(&mut self, expressions: Vec<&mut Expression>) {
        for expression in expressions {
            self.faults.note(expression.resolve(&self.scope));
            let paths = expression.paths();
            let groups = paths.iter().filter_map(|path| path.name_in(Variable::Groups));
            self.read_groups.extend(groups.map(Text::from));
        }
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

fn position(
    known: &BTreeMap<String, usize>,
    what: &str,
    name: &str,
    place: Place,
) -> Result<usize, Fault> {
    known.get(name).copied().ok_or_else(|| {
        let fix = suggest(name, known.keys().map(String::as_str));
        Fault::new(place, format!("no {what} is named {}; {fix}", quote(name)))
    })
}
