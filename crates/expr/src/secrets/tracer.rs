//! Follows the request through expressions without evaluating them, down every branch.

use cel::common::ast::operators;
use rollout_base::limits::{Budget, Exhausted};
use rollout_wire::Text;

use super::{
    Exposure, NON_SENSITIVE,
    flow::{Flows, Step},
};
use crate::{
    Definition, Expression, Interpolated, Variable,
    tree::{Collection, Fold, Loop, Term},
    value::Val,
};

type Traced = Result<Flows, Exhausted>;

/// Gathers what published values can expose.
pub struct Tracer<'t> {
    /// Sorted by name.
    definitions: &'t [Definition],
    budget: &'t Budget,
    /// For each definition, once it is needed.
    variables: Vec<Option<Flows>>,
    locals: Vec<Flows>,
    /// Of `item`, while a member's key is traced.
    item: Flows,
    exposures: Vec<Exposure>,
}

impl<'t> Tracer<'t> {
    /// `definitions` must be sorted by name, and form no loop.
    pub fn new(definitions: &'t [Definition], budget: &'t Budget) -> Self {
        Self {
            definitions,
            budget,
            variables: vec![None; definitions.len()],
            locals: Vec::new(),
            item: Flows::default(),
            exposures: Vec::new(),
        }
    }

    pub fn into_exposures(self) -> Vec<Exposure> {
        self.exposures
    }

    /// The expression's whole result is published.
    pub fn publish(&mut self, expression: &Expression) -> Result<(), Exhausted> {
        let flows = self.term(&expression.root)?;
        self.expose(expression, flows)
    }

    /// The keys of a `forEach` are published, and its items are not.
    pub fn publish_keys(
        &mut self,
        collection: &Interpolated,
        key: Option<&Interpolated>,
    ) -> Result<(), Exhausted> {
        let all = self.value(collection)?;
        let elements = all.select(&Step::Item);
        let in_keys = if key.is_some() { all.outline() } else { elements.clone() };
        if let Some(first) = collection.expressions().first() {
            self.expose(first, in_keys)?;
        }
        self.item = elements.and(all.select(&prefix("")).under(&field("value")));
        key.iter().flat_map(|key| key.expressions()).try_for_each(|it| self.publish(it))
    }

    fn expose(&mut self, expression: &Expression, flows: Flows) -> Result<(), Exhausted> {
        self.budget.spend(flows.cost())?;
        let (place, source) = (Text::from(expression.place()), Text::from(expression.source()));
        self.exposures.extend(flows.sources().into_iter().map(|(variable, path)| Exposure {
            place: place.clone(),
            source: source.clone(),
            variable,
            path,
        }));
        Ok(())
    }

    fn value(&mut self, value: &Interpolated) -> Traced {
        match value {
            Interpolated::Fixed(_) => Ok(Flows::default()),
            Interpolated::Whole(expression) => self.term(&expression.root),
            Interpolated::Text(_) => {
                self.computed(value.expressions().into_iter().map(|it| &it.root))
            }
            Interpolated::List(items) => {
                self.union(items, |this, item| Ok(this.value(item)?.under(&Step::Item)))
            }
            Interpolated::Map(entries) => self.union(entries, |this, (key, value)| {
                Ok(this.value(value)?.under(&Step::Field(key.clone())))
            }),
        }
    }

    fn variable(&mut self, at: usize) -> Traced {
        if let Some(flows) = &self.variables[at] {
            return Ok(flows.clone());
        }
        let definition = &self.definitions[at];
        // Those that it uses go first, or a chain of deep expressions would fill the stack.
        for used in &definition.uses {
            self.variable(*used)?;
        }
        let locals = std::mem::take(&mut self.locals);
        let flows = self.value(&definition.value);
        self.locals = locals;
        Ok(self.variables[at].insert(flows?).clone())
    }

    fn term(&mut self, term: &Term) -> Traced {
        let flows = match term {
            Term::Variable(of @ (Variable::Observed | Variable::Desired | Variable::Context)) => {
                Flows::copy_of(*of, Vec::new())
            }
            Term::Variable(Variable::Item) => self.item.clone(),
            // Whoever reads the XR's status can read the XR.
            Term::Constant(_) | Term::Variable(_) => Flows::default(),
            Term::Named { of: Variable::Vars, name, .. } => {
                let at = self.definitions.binary_search_by(|it| it.name.cmp(name));
                at.map_or(Ok(Flows::default()), |at| self.variable(at))?
            }
            Term::Named { of, name, .. } => Flows::copy_of(*of, vec![field(name)]),
            Term::Local(position) => self.locals.get(*position).cloned().unwrap_or_default(),
            Term::Select { of, key, .. } => {
                self.term(of)?.select(&step_by(key)).and(self.term(key)?.computed())
            }
            Term::Has { of, .. } => self.term(of)?.outline(),
            Term::List(elements) => self.union(elements, |this, element| {
                Ok(this.term(&element.value)?.under(&Step::Item))
            })?,
            Term::Map(entries) => self.union(entries, |this, (key, element)| {
                Ok(this.term(&element.value)?.under(&key_by(key)).and(this.term(key)?.computed()))
            })?,
            Term::Logic { .. } | Term::Matches { .. } => self.computed(term.children())?,
            // A test of a secret gives it away too, guess by guess.
            Term::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                self.term(condition)?.computed().and(self.term(yes)?).and(self.term(no)?)
            }
            Term::Fallback { optional, otherwise, .. } => {
                self.term(optional)?.and(self.term(otherwise)?)
            }
            Term::Bind { value, body } => {
                let value = self.term(value)?;
                self.with_locals(vec![value], |this| this.term(body))?
            }
            Term::MapOptional { optional, body, .. } => {
                let value = self.term(optional)?;
                value.outline().and(self.with_locals(vec![value], |this| this.term(body))?)
            }
            Term::Loop { over, body } => self.run_loop(over, body)?,
            Term::Call { function, arguments } => self.call(function.name(), arguments)?,
        };
        self.budget.spend(1 + flows.cost())?;
        Ok(flows)
    }

    fn run_loop(&mut self, over: &Term, Loop { binds_pair, fold }: &Loop) -> Traced {
        let over = self.term(over)?;
        // A single variable gets a list's items, but only a map's keys.
        let locals = if *binds_pair {
            vec![over.outline(), over.select(&Step::Any)]
        } else {
            vec![over.select(&Step::Item)]
        };
        let folded = self.with_locals(locals, |this| match fold {
            Fold::Quantifier { predicate, .. } | Fold::ExistsOne(predicate) => {
                this.computed([predicate])
            }
            Fold::SortBy(key) => Ok(this.computed([key])?.and(over.clone())),
            Fold::Collect { keep, item, into } => {
                let item = this.term(item)?;
                let collected = match into {
                    Collection::List => item.under(&Step::Item),
                    Collection::Map => item.under(&prefix("")),
                    Collection::MergedMaps => item,
                };
                Ok(collected.and(this.computed(keep)?))
            }
        })?;
        Ok(folded.and(over.outline()))
    }

    /// A function that is not named here may put all of its operands anywhere in its result.
    fn call(&mut self, name: &str, arguments: &[Term]) -> Traced {
        Ok(match (name, arguments) {
            (NON_SENSITIVE, _) => Flows::default(),
            ("hasValue" | "type", [of])
            | (operators::EQUALS | operators::NOT_EQUALS, [of, Term::Constant(Val::Null)]) => {
                self.term(of)?.outline()
            }
            ("size", [of]) => self.term(of)?.select(&Step::Size).computed(),
            ("first" | "last", [of]) => self.term(of)?.select(&Step::Item),
            (operators::IN, [needle, within]) => {
                self.term(needle)?.and(self.term(within)?.select(&Step::Item)).computed()
            }
            ("flatten", [of]) => {
                let list = self.term(of)?;
                list.select(&Step::Item).and(list)
            }
            // These move their operands, or their children, and change none.
            (
                operators::ADD
                | "deepMerge"
                | "dyn"
                | "merge"
                | "optional.of"
                | "optional.unwrap"
                | "reverse"
                | "unwrapOpt"
                | "value",
                _,
            ) => self.union(arguments, Self::term)?,
            ("slice", [of, bounds @ ..]) => self.term(of)?.and(self.computed(bounds)?),
            _ => self.computed(arguments)?,
        })
    }

    fn computed<'e>(&mut self, terms: impl IntoIterator<Item = &'e Term>) -> Traced {
        self.union(terms, Self::term).map(Flows::computed)
    }

    fn union<T>(
        &mut self,
        parts: impl IntoIterator<Item = T>,
        mut trace: impl FnMut(&mut Self, T) -> Traced,
    ) -> Traced {
        parts.into_iter().try_fold(Flows::default(), |all, part| {
            let flows = trace(self, part)?;
            self.budget.spend(flows.cost())?;
            Ok(all.and(flows))
        })
    }

    fn with_locals(
        &mut self,
        locals: Vec<Flows>,
        trace: impl FnOnce(&mut Self) -> Traced,
    ) -> Traced {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let flows = trace(self);
        self.locals.truncate(outer);
        flows
    }
}

fn field(name: &str) -> Step {
    Step::Field(name.into())
}

fn prefix(text: &str) -> Step {
    Step::Prefix(text.into())
}

/// What `x[key]` can select.
fn step_by(key: &Term) -> Step {
    match key {
        Term::Constant(Val::Text(name)) => Step::Field(name.clone()),
        Term::Call { function, arguments } if function.name() == operators::ADD => {
            match arguments.first().map(step_by) {
                Some(Step::Field(start) | Step::Prefix(start)) => Step::Prefix(start),
                _ => Step::Any,
            }
        }
        _ => Step::Any,
    }
}

/// Where `{key: …}` can put its value, which is never in a list.
fn key_by(key: &Term) -> Step {
    Some(step_by(key)).filter(|step| *step != Step::Any).unwrap_or_else(|| prefix(""))
}
