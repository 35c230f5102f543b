//! How `plan` goes on where an expression needs what only a provider can give.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    Bindings, EvalError, Evaluator, Expression, Variable, eval,
    reads::{observed_key, path},
    value::{Evaluated, Key, Map, Source, Val, Zone},
};
use crate::{
    limits::Budget,
    wire::{Text, short_hash},
};

/// Stands for a value that only a provider can give. It is a valid name and label.
pub const UNKNOWN: &str = "known-after-apply";

#[derive(Clone, Copy)]
pub enum Placeholders {
    Alike,
    /// Each follows its expression and all else that this reads, so that a change to either shows.
    Distinct,
}

pub(super) struct Preview {
    placeholders: Placeholders,
    /// The place and source of each expression that needed a provider's status.
    assumptions: RefCell<Vec<(String, String)>>,
    /// By their placeholders, the places of those that decide whether something is composed.
    guesses: RefCell<BTreeMap<Text, String>>,
}

impl Evaluator<'_> {
    /// Makes a status field that is missing a placeholder instead of an error.
    pub fn preview(mut self, placeholders: Placeholders) -> Self {
        let (assumptions, guesses) = Default::default();
        self.preview = Some(Preview { placeholders, assumptions, guesses });
        self
    }

    pub fn is_preview(&self) -> bool {
        self.preview.is_some()
    }

    /// Whether the text stands, in a preview, for what only a provider can give.
    pub fn is_placeholder(&self, text: &str) -> bool {
        self.is_preview() && text.contains(UNKNOWN)
    }

    pub fn take_assumptions(&self) -> BTreeSet<(String, String)> {
        self.preview.iter().flat_map(|preview| preview.assumptions.take()).collect()
    }

    pub fn assumptions_made(&self) -> usize {
        self.preview.as_ref().map_or(0, |preview| preview.assumptions.borrow().len())
    }

    /// Notes that a condition or a count was made up for this placeholder.
    pub fn guess(&self, placeholder: Text, place: &str) {
        if let Some(preview) = &self.preview {
            preview.guesses.borrow_mut().insert(placeholder, place.to_owned());
        }
    }

    pub fn take_guesses(&self) -> BTreeMap<Text, String> {
        self.preview.as_ref().map(|preview| preview.guesses.take()).unwrap_or_default()
    }

    /// The zone of a composed resource.
    pub(super) fn composed_zone(&self) -> Zone {
        if self.is_preview() { Zone::Previewed } else { Zone::Object }
    }
}

impl Expression {
    /// Whether a preview goes on without the value. A real call never does.
    pub fn assume(&self, evaluator: &Evaluator) -> bool {
        let Some(preview) = &evaluator.preview else { return false };
        preview.assumptions.borrow_mut().push((self.place.clone(), self.source.clone()));
        true
    }

    /// What stands for the value in a preview, if the error is that no provider has reported it.
    pub(super) fn placeholder(
        &self,
        error: &EvalError,
        evaluator: &Evaluator,
        bindings: &Bindings,
    ) -> Option<Text> {
        let preview = evaluator.preview.as_ref()?;
        if !matches!(error, EvalError::Missing { in_status: true, .. }) {
            return None;
        }
        self.assume(evaluator);
        Some(match preview.placeholders {
            Placeholders::Alike => UNKNOWN.into(),
            Placeholders::Distinct => {
                let inputs = Inputs::of(self, evaluator, bindings);
                let inputs: Vec<&str> = inputs.iter().map(|it| &**it).collect();
                format!("{UNKNOWN}-{}", short_hash(&inputs, 6)).into()
            }
        })
    }
}

/// An expression's source, and what is known of all that it reads.
struct Inputs {
    texts: Vec<Text>,
    /// An object that is read as a whole is known by its name, and by its spec if that may be read.
    reads_specs: bool,
    /// A real call does none of this work, so it is not the call's to pay for.
    budget: Budget,
}

impl Inputs {
    fn of(expression: &Expression, evaluator: &Evaluator, bindings: &Bindings) -> Vec<Text> {
        let mut inputs = Self { texts: Vec::new(), reads_specs: false, budget: Budget::default() };
        let (mut expressions, mut seen) = (vec![expression], BTreeSet::new());
        while let Some(expression) = expressions.pop() {
            inputs.texts.push(expression.source.trim().into());
            inputs.reads_specs |= expression.selects("spec");
            let mut nodes = vec![&expression.root];
            while let Some(node) = nodes.pop() {
                let Some(path) = path(node) else {
                    nodes.extend(observed_key(node).map_or_else(|| node.children(), |it| vec![it]));
                    continue;
                };
                let known =
                    eval::evaluate(node, evaluator, bindings).and_then(|it| inputs.add(&it));
                inputs.texts.push(Text::default());
                if let (Err(_), Variable::Vars, Some(name)) =
                    (known, path.variable, path.fields.first())
                    && seen.insert(name.to_string())
                {
                    let definition = evaluator.definition(name);
                    expressions.extend(definition.iter().flat_map(|it| it.value.expressions()));
                }
            }
        }
        inputs.texts
    }

    fn add(&mut self, value: &Val) -> Evaluated<()> {
        match value.clone().present() {
            None | Some(Val::Null) => {}
            Some(Val::Map(map)) => self.add_map(&map)?,
            Some(Val::List(list)) => {
                list.items(&self.budget)?.iter().try_for_each(|item| self.add(item))?;
            }
            // It may be this very placeholder, which would then change with every reconcile.
            Some(Val::Text(text)) if text.contains(UNKNOWN) => {}
            Some(scalar) => self.texts.push(scalar.to_text(&self.budget)?),
        }
        Ok(())
    }

    fn add_map(&mut self, map: &Map) -> Evaluated<()> {
        let zone = map.origin.zone;
        if let (Source::Document(object), Zone::Object | Zone::Previewed) = (map.source(), zone) {
            self.texts.push(object.meta("name"));
            let spec = map.get(&Key::Text(Text::from_static("spec")), &self.budget)?;
            return spec.filter(|_| self.reads_specs).map_or(Ok(()), |spec| self.add(spec));
        }
        for (key, value) in map.entries(&self.budget)? {
            // The simulator's reports have times and generations in them.
            let is_report = matches!(key, Key::Text(name) if name == "conditions");
            if zone == Zone::Plain || zone != Zone::Simulated && !is_report {
                self.add(&key.into())?;
                self.add(value)?;
            }
        }
        Ok(())
    }
}
