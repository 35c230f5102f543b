//! How `plan` goes on where an expression needs what only a provider can give.

mod fingerprint;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use rollout_wire::Text;

use self::fingerprint::Fingerprint;
use super::{Bindings, EvalError, Evaluator, Expression, Interpolated, value::Zone};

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
    /// By place, the fingerprint of each condition, count and list that was made up.
    guesses: RefCell<BTreeMap<String, Text>>,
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

    pub(super) fn guess(&self, place: &str, fingerprint: Text) {
        if let Some(preview) = &self.preview {
            preview.guesses.borrow_mut().insert(place.to_owned(), fingerprint);
        }
    }

    pub fn take_guesses(&self) -> BTreeMap<String, Text> {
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
                let mut fingerprint = Fingerprint::new(evaluator, bindings);
                fingerprint.add_expression(self);
                fingerprint.finish()
            }
        })
    }
}

impl Interpolated {
    /// Notes that a preview has made up what this decides.
    pub fn guess(&self, evaluator: &Evaluator, place: &str) {
        let mut fingerprint = Fingerprint::new(evaluator, Bindings::NONE);
        fingerprint.add_interpolated(self);
        evaluator.guess(place, fingerprint.finish());
    }
}
