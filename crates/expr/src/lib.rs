//! CEL conditions, and `${…}` inside values.
//!
//! The cel crate parses, and computes the functions over scalars. The walk over the tree is ours,
//! because the crate's has no cost limit, visits maps in a random order, copies what it reads, and
//! puts operands into its errors.

mod error;
mod eval;
mod fields;
mod functions;
mod interpolate;
mod library;
mod lower;
mod named;
mod operators;
mod parsed;
mod preview;
mod quantity;
mod reads;
mod scalars;
mod scope;
mod secrets;
mod tree;
mod typed;
mod value;
mod variables;
mod written;

pub use error::EvalError;
pub use fields::{Aliases, Selection};
pub use interpolate::{Absent, Interpolated, holds_expression};
pub use named::{Definition, Objects};
pub use preview::{Placeholders, UNKNOWN};
pub use quantity::Quantity;
pub use reads::Needs;
use rollout_base::{
    fault::{Fault, Place, quote},
    limits::Budget,
};
use rollout_wire::Text;
pub use scope::{Path, Scope, Variable};
pub use secrets::{Exposure, Tracer};
pub use typed::Item;
pub use value::Numbers;
pub use variables::{Bindings, Evaluator};

use self::{tree::Term, value::Val};

/// A compiled CEL expression.
#[derive(Debug)]
pub struct Expression {
    place: String,
    source: String,
    root: Term,
    reads_live_state: bool,
}

impl Expression {
    /// Compiles `source`, which may name only `variables`.
    pub fn compile(
        source: &str,
        variables: &[Variable],
        place: Place,
        budget: &Budget,
    ) -> Result<Self, Fault> {
        let place = place.to_string();
        budget.spend_on_bytes(place.len())?;
        match lower::compile(source, variables, budget) {
            Ok(root) => Ok(Self { place, source: source.to_owned(), root, reads_live_state: true }),
            Err(why) => Err(uncompiled(&place, source, &why)),
        }
    }

    /// Checks the declared names that it uses, and learns whether it reads live state.
    pub fn resolve(&mut self, scope: &Scope) -> Result<(), Fault> {
        let paths = self.paths();
        let checked = paths.iter().try_for_each(|path| scope.check(path));
        self.reads_live_state = paths.iter().any(|path| scope.is_live(path));
        checked.map_err(|why| uncompiled(&self.place, &self.source, &why))
    }

    pub fn place(&self) -> &str {
        &self.place
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn reads_live_state(&self) -> bool {
        self.reads_live_state
    }

    pub fn test(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<bool, Fault> {
        self.truth(evaluator, bindings).or_else(|error| {
            let placeholder = self.placeholder(&error, evaluator, bindings);
            evaluator.guess(&self.place, placeholder.ok_or_else(|| self.fault(&error))?);
            Ok(true)
        })
    }

    /// A string, a number or a boolean, as text.
    pub fn text(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<Text, Fault> {
        let text =
            self.evaluate(evaluator, bindings).and_then(|it| it.scalar_text(evaluator.budget));
        text.map_err(|error| self.fault(&error))
    }

    /// Like [`Self::test`], but a field that is missing or null makes it false.
    pub fn holds_yet(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<bool, Fault> {
        match self.truth(evaluator, bindings) {
            Err(EvalError::Missing { .. } | EvalError::Absent) => Ok(false),
            Err(EvalError::Types { types, .. }) if types.contains(Val::Null.type_name()) => {
                Ok(false)
            }
            truth => truth.map_err(|error| self.fault(&error)),
        }
    }

    /// Like [`Self::holds_yet`], but what is missing from anything but `object` is a fault.
    pub fn holds_of_object(
        &self,
        evaluator: &Evaluator,
        object: &rollout_wire::Document,
    ) -> Result<bool, Fault> {
        let bindings = Bindings::object(object);
        if self.paths().iter().all(|path| path.variable == Variable::Object) {
            return self.holds_yet(evaluator, &bindings);
        }
        match self.truth(evaluator, &bindings) {
            Err(EvalError::Missing { in_object: true, .. }) => Ok(false),
            truth => truth.map_err(|error| self.fault(&error)),
        }
    }

    fn truth(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<bool, EvalError> {
        match self.evaluate(evaluator, bindings)?.present() {
            Some(Val::Bool(truth)) => Ok(truth),
            None | Some(Val::Null) => Err(EvalError::Absent),
            Some(other) => Err(EvalError::NotBool(other.type_name())),
        }
    }

    fn evaluate(&self, evaluator: &Evaluator, bindings: &Bindings) -> Result<Val, EvalError> {
        eval::evaluate(&self.root, evaluator, bindings)
    }

    fn fault(&self, error: &EvalError) -> Fault {
        let is_from_live_state = match error {
            EvalError::Exhausted(_) => false,
            EvalError::Named(fault) => fault.is_from_live_state,
            _ => self.reads_live_state,
        };
        Fault::new(&self.place, format!("cannot evaluate {}: {error}", quote(&self.source)))
            .live_if(is_from_live_state)
    }
}

fn uncompiled(place: &str, source: &str, why: &str) -> Fault {
    Fault::new(place, format!("cannot compile {}: {why}", quote(source)))
}

/// Checks the syntax of CEL that someone else evaluates.
pub fn check_syntax(source: &str, budget: &Budget) -> Result<(), String> {
    lower::parse(source, budget).map(drop)
}

#[cfg(test)]
mod tests;
