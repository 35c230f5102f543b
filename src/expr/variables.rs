//! What expressions can read in one call.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
};

use super::{
    EvalError, Item, Numbers, Variable,
    named::Named,
    value::{Evaluated, Origin, Source, Val, Zone},
};
use crate::{
    limits::Budget,
    wire::{Document, Request, Resource, State, Text, short_hash},
};

/// In a preview, stands for a value that only a provider can give. It is a valid name and label.
pub const UNKNOWN: &str = "known-after-apply";

#[derive(Clone, Copy)]
pub enum Placeholders {
    Alike,
    /// Each expression has its own, so that reading something else shows as a change.
    Distinct,
}

/// Evaluates expressions against one request. A variable is built when it is first read.
pub struct Evaluator<'a> {
    request: &'a Request,
    pub(super) numbers: Numbers,
    pub budget: &'a Budget,
    xr: OnceCell<Val>,
    observed: OnceCell<Val>,
    desired: OnceCell<Val>,
    context: OnceCell<Val>,
    pub(super) named: Named<'a>,
    /// In a preview, the place and source of each expression that needed a provider's status.
    assumptions: Option<RefCell<Vec<(String, String)>>>,
    placeholders: Placeholders,
}

/// The variables that differ between evaluations of one expression.
#[derive(Default)]
pub struct Bindings {
    index: Option<usize>,
    key: Option<Text>,
    /// `object`, or a member's `item`.
    subject: Option<Val>,
}

impl Bindings {
    pub const NONE: &'static Self = &Self { index: None, key: None, subject: None };

    pub fn member(index: usize, key: Option<Text>, item: Option<&Item>) -> Self {
        Self { index: Some(index), key, subject: item.map(|item| item.value.clone()) }
    }

    pub fn object(object: &Document) -> Self {
        let origin = Origin::root(Numbers::WholeAreInts, Zone::Object);
        let object = Val::lazy_map(Source::Document(object.clone()), origin);
        Self { subject: Some(object), ..Self::default() }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(request: &'a Request, numbers: Numbers, budget: &'a Budget) -> Self {
        Self {
            request,
            numbers,
            budget,
            xr: OnceCell::new(),
            observed: OnceCell::new(),
            desired: OnceCell::new(),
            context: OnceCell::new(),
            named: Named::default(),
            assumptions: None,
            placeholders: Placeholders::Alike,
        }
    }

    /// Makes a status field that is missing a placeholder instead of an error.
    pub fn preview(self, placeholders: Placeholders) -> Self {
        Self { assumptions: Some(RefCell::default()), placeholders, ..self }
    }

    pub(super) fn placeholder(&self, source: &str) -> Text {
        match self.placeholders {
            Placeholders::Alike => UNKNOWN.into(),
            Placeholders::Distinct => {
                format!("{UNKNOWN}-{}", short_hash(&[source.trim()], 6)).into()
            }
        }
    }

    pub fn is_preview(&self) -> bool {
        self.assumptions.is_some()
    }

    /// Whether the text stands, in a preview, for what only a provider can give.
    pub fn is_placeholder(&self, text: &str) -> bool {
        self.is_preview() && text.contains(UNKNOWN)
    }

    pub fn take_assumptions(&self) -> BTreeSet<(String, String)> {
        self.assumptions.as_ref().map(RefCell::take).unwrap_or_default().into_iter().collect()
    }

    pub fn assumptions_made(&self) -> usize {
        self.assumptions.as_ref().map_or(0, |assumptions| assumptions.borrow().len())
    }

    /// In a preview, notes that it goes on without this expression's value. False outside one.
    pub(super) fn assume(&self, place: &str, source: &str) -> bool {
        let Some(assumptions) = &self.assumptions else { return false };
        assumptions.borrow_mut().push((place.to_owned(), source.to_owned()));
        true
    }

    pub(super) fn read(&self, variable: Variable, bindings: &Bindings) -> Evaluated {
        let request = self.request;
        let document = |document, zone| {
            Ok(Val::lazy_map(Source::Document(document), Origin::root(self.numbers, zone)))
        };
        match variable {
            Variable::Xr => {
                cached(&self.xr, || document(request.observed.xr(), self.observed_zone()))
            }
            Variable::Context => cached(&self.context, || {
                document(request.context.clone().unwrap_or_default(), Zone::Plain)
            }),
            Variable::Observed => {
                cached(&self.observed, || self.state(&request.observed, self.observed_zone()))
            }
            Variable::Desired => {
                cached(&self.desired, || self.state(&request.desired, Zone::Plain))
            }
            Variable::Object | Variable::Item => bindings.subject.clone().ok_or(EvalError::Absent),
            Variable::Index => bindings
                .index
                .and_then(|index| index.try_into().ok())
                .map(Val::Int)
                .ok_or(EvalError::Absent),
            Variable::Key => bindings.key.clone().map(Val::Text).ok_or(EvalError::Absent),
            Variable::Vars | Variable::Groups | Variable::Lookups => Err(EvalError::Absent),
        }
    }

    /// Before anything is composed, nobody can have written what the XR lacks.
    fn observed_zone(&self) -> Zone {
        if self.request.observed.resources.is_empty() { Zone::Plain } else { Zone::Object }
    }

    fn state(&self, state: &State, zone: Zone) -> Evaluated {
        let origin = Origin::root(self.numbers, zone);
        let composite =
            Val::resource(state.composite.as_ref().unwrap_or(&Resource::default()), origin)?;
        let resources = Val::lazy_map(Source::Resources(state.resources.clone()), origin);
        Val::message([
            ("composite", composite, state.composite.is_some()),
            ("resources", resources, !state.resources.is_empty()),
        ])
    }
}

fn cached(cell: &OnceCell<Val>, build: impl FnOnce() -> Evaluated) -> Evaluated {
    match cell.get() {
        Some(value) => Ok(value.clone()),
        None => build().map(|value| cell.get_or_init(|| value).clone()),
    }
}
