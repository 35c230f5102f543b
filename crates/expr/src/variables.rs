//! What expressions can read in one call.

use std::cell::OnceCell;

use rollout_base::limits::Budget;
use rollout_wire::{Document, Request, Resource, State, Text};

use super::{
    EvalError, Item, Numbers, Variable,
    named::Named,
    preview::Preview,
    value::{Evaluated, Origin, Source, Val, Zone},
};

/// Evaluates expressions against one request. A variable is built when it is first read.
pub struct Evaluator<'a> {
    pub(super) request: &'a Request,
    pub(super) numbers: Numbers,
    pub budget: &'a Budget,
    xr: OnceCell<Val>,
    observed: OnceCell<Val>,
    desired: OnceCell<Val>,
    context: OnceCell<Val>,
    pub(super) named: Named<'a>,
    pub(super) preview: Option<Preview>,
}

/// The variables that differ between evaluations of one expression.
#[derive(Default)]
pub struct Bindings {
    index: Option<usize>,
    key: Option<Text>,
    /// `object`, a member's `item`, or a check's `members`.
    subject: Option<Evaluated>,
}

impl Bindings {
    pub const NONE: &'static Self = &Self { index: None, key: None, subject: None };

    pub fn member(index: usize, key: Option<Text>, item: Option<&Item>) -> Self {
        Self { index: Some(index), key, subject: item.map(|item| item.value.clone()) }
    }

    pub fn object(object: &Document) -> Self {
        let origin =
            Origin { in_object: true, ..Origin::root(Numbers::WholeAreInts, Zone::Object) };
        let object = Val::lazy_map(Source::Document(object.clone()), origin);
        Self { subject: Some(Ok(object)), ..Self::default() }
    }

    pub fn members(evaluator: &Evaluator, members: Vec<Document>) -> Self {
        let origin = Origin::root(evaluator.numbers, evaluator.composed_zone());
        let members = members.into_iter().map(|it| Val::lazy_map(Source::Document(it), origin));
        Self { subject: Some(Val::list(members.collect())), ..Self::default() }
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
            preview: None,
        }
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
            Variable::Object | Variable::Item | Variable::Members | Variable::Plan => {
                bindings.subject.clone().unwrap_or(Err(EvalError::Absent))
            }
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
        let zone = if zone == Zone::Object { self.composed_zone() } else { zone };
        let resources = Source::Resources(state.resources.clone());
        let resources = Val::lazy_map(resources, Origin { zone, ..origin });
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
