//! Computes an [`Interpolated`] value for the response.

use rollout_base::fault::Fault;
use rollout_wire::{At, Text, Value, Writer};

use super::{Interpolated, Piece};
use crate::{
    Bindings, EvalError, Evaluator, Expression,
    value::{ITEM_COST, Val},
};

/// The bytes that one step pays for, when a map or a list is moved to make room for its header.
const MOVED_BYTES_PER_STEP: usize = 512;

/// What becomes of an expression whose result is an absent optional or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absent {
    /// An absent optional leaves its field or item out, and null stays null.
    LeaveOut,
    Fail,
}

impl Interpolated {
    /// The value; `None` only under [`Absent::LeaveOut`].
    pub fn render(
        &self,
        evaluator: &Evaluator,
        bindings: &Bindings,
        absent: Absent,
    ) -> Result<Option<Value>, Fault> {
        match self.render_partly(evaluator, bindings, absent) {
            (value, None) => Ok(value),
            (_, Some(fault)) => Err(fault),
        }
    }

    /// The value without the expressions that fail, and the first of their faults.
    pub fn render_partly(
        &self,
        evaluator: &Evaluator,
        bindings: &Bindings,
        absent: Absent,
    ) -> (Option<Value>, Option<Fault>) {
        let mut rendering =
            Rendering { evaluator, bindings, absent, text: String::new(), fault: None };
        (rendering.value(self), rendering.fault)
    }
}

struct Rendering<'a> {
    evaluator: &'a Evaluator<'a>,
    bindings: &'a Bindings,
    absent: Absent,
    /// The last text that was put together.
    text: String,
    fault: Option<Fault>,
}

impl Rendering<'_> {
    fn value(&mut self, node: &Interpolated) -> Option<Value> {
        self.spend(ITEM_COST)?;
        match node {
            Interpolated::Fixed(value) => Some(value.clone()),
            Interpolated::Whole(expression) => self.recorded(expression, self.whole(expression))?,
            Interpolated::Text(pieces) => Some(Text::from(self.text(pieces)?).into()),
            Interpolated::List(items) => {
                let mut out = Writer::default();
                self.items(items, &mut out);
                Some(Value::List(out.into_list()))
            }
            Interpolated::Map(entries) => {
                let mut out = Writer::default();
                self.entries(entries, &mut out)?;
                Some(out.into_map().into())
            }
        }
    }

    /// Like [`Self::value`], inside a map or a list. With `None`, it has written nothing.
    fn write(&mut self, at: At, node: &Interpolated, out: &mut Writer) -> Option<()> {
        self.spend(ITEM_COST)?;
        let start = out.position();
        match node {
            Interpolated::Fixed(value) => out.value(at, value),
            Interpolated::Text(pieces) => out.text(at, self.text(pieces)?),
            Interpolated::Whole(expression) => {
                let value = self.recorded(expression, self.whole(expression))??;
                let paid = self.evaluator.budget.spend_on_bytes(value.wire_len());
                self.recorded(expression, paid.map_err(EvalError::from))?;
                out.value(at, &value);
            }
            Interpolated::List(items) => {
                self.items(items, out);
                out.close_list(at, start);
            }
            Interpolated::Map(entries) => {
                self.entries(entries, out)?;
                out.close_map(at, start);
            }
        }
        self.spend((out.position() - start) / MOVED_BYTES_PER_STEP);
        Some(())
    }

    fn items(&mut self, items: &[Interpolated], out: &mut Writer) {
        for item in items {
            self.write(At::End, item, out);
        }
    }

    fn entries(&mut self, entries: &[(Text, Interpolated)], out: &mut Writer) -> Option<()> {
        let start = out.position();
        for (key, value) in entries {
            self.write(At::Key(key), value, out);
        }
        // A hold reads `{}` as written on purpose.
        (self.fault.is_none() || out.position() > start).then_some(())
    }

    fn text(&mut self, pieces: &[Piece]) -> Option<&str> {
        self.text.clear();
        for piece in pieces {
            match piece {
                Piece::Literal(literal) => {
                    // Overspending shows at the next step.
                    let _ = self.evaluator.budget.spend_on_bytes(literal.len());
                    self.text.push_str(literal);
                }
                Piece::Expression(expression) => {
                    let result =
                        self.evaluate(expression).and_then(|it| it.to_text(self.evaluator.budget));
                    let text = self.recorded(expression, result)?;
                    self.text.push_str(&text);
                }
            }
        }
        Some(&self.text)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        let exhausted = self.evaluator.budget.spend(steps).err();
        if let Some(exhausted) = exhausted {
            self.fault.get_or_insert_with(|| exhausted.into());
        }
        exhausted.is_none().then_some(())
    }

    fn evaluate(&self, expression: &Expression) -> Result<Val, EvalError> {
        expression.evaluate(self.evaluator, self.bindings).or_else(|error| {
            expression
                .placeholder(&error, self.evaluator, self.bindings)
                .map(Val::Text)
                .ok_or(error)
        })
    }

    fn whole(&self, expression: &Expression) -> Result<Option<Value>, EvalError> {
        let value = self.evaluate(expression)?.to_value(self.evaluator.budget)?;
        if self.absent == Absent::Fail && value.as_ref().is_none_or(Value::is_null) {
            return Err(EvalError::Absent);
        }
        Ok(value)
    }

    fn recorded<T>(&mut self, expression: &Expression, result: Result<T, EvalError>) -> Option<T> {
        // A mistake in the input is not hidden behind a field that is yet to be reported.
        let outranks = |first: &Fault| first.is_from_live_state && !expression.reads_live_state();
        if let Err(error) = &result
            && self.fault.as_ref().is_none_or(outranks)
        {
            self.fault = Some(expression.fault(error));
        }
        result.ok()
    }
}
