//! Walks an expression's tree, paying for every step.

mod loops;

use rollout_base::limits::Budget;
use rollout_wire::Malformed;

use super::{
    Bindings, EvalError, Evaluator,
    operators::wrong_types,
    tree::{Element, Term},
    value::{Evaluated, ITEM_COST, Key, Source, Val, Zone},
};

pub fn evaluate(root: &Term, evaluator: &Evaluator, bindings: &Bindings) -> Evaluated {
    Walk { evaluator, bindings, budget: evaluator.budget, locals: Vec::new() }.node(root)
}

struct Walk<'a> {
    evaluator: &'a Evaluator<'a>,
    bindings: &'a Bindings,
    budget: &'a Budget,
    locals: Vec<Evaluated>,
}

impl Walk<'_> {
    fn node(&mut self, node: &Term) -> Evaluated {
        self.budget.spend(1)?;
        match node {
            Term::Constant(value) => Ok(value.clone()),
            Term::Variable(variable) => self.evaluator.read(*variable, self.bindings),
            Term::Named { of, name, optional } => self.evaluator.read_named(*of, name, *optional),
            Term::Local(position) => self.local(*position),
            Term::Select { of, key, optional } => self.select(of, key, *optional),
            Term::Has { of, key } => self.has(of, key).map(Val::Bool),
            Term::List(elements) => self.list(elements),
            Term::Map(entries) => self.map(entries),
            Term::Logic { decisive, operands } => {
                decide(*decisive, operands.iter().map(|operand| self.truth(operand)))
            }
            Term::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                if self.truth(condition)? { self.node(yes) } else { self.node(no) }
            }
            Term::Loop { over, body } => self.run_loop(over, body),
            // A value that fails is an error only where it is used.
            Term::Bind { value, body } => match self.node(value) {
                exhausted @ Err(EvalError::Exhausted(_)) => exhausted,
                value => self.with_local(value, |walk| walk.node(body)),
            },
            Term::Fallback { optional, otherwise, unwrap } => match self.optional(optional)? {
                Some(value) if *unwrap => Ok(value),
                Some(value) => Ok(value.some()),
                None => self.node(otherwise),
            },
            Term::MapOptional { optional, body, wrap } => match self.optional(optional)? {
                Some(value) if *wrap => {
                    self.with_local(Ok(value), |walk| walk.node(body)).map(Val::some)
                }
                Some(value) => self.with_local(Ok(value), |walk| walk.node(body)),
                None => Ok(Val::Optional(None)),
            },
            Term::Matches { text, pattern } => match self.node(text)? {
                Val::Text(text) => Ok(Val::Bool(pattern.matches(&text, self.budget)?)),
                other => {
                    Err(wrong_types("matches", &[other], "string.matches(pattern)", self.budget))
                }
            },
            Term::Call { function, arguments } => {
                let arguments = arguments.iter().map(|argument| self.node(argument));
                function.call(
                    &arguments.collect::<Evaluated<Vec<_>>>()?,
                    self.evaluator.numbers,
                    self.budget,
                )
            }
        }
    }

    fn truth(&mut self, node: &Term) -> Evaluated<bool> {
        match self.node(node)? {
            Val::Bool(truth) => Ok(truth),
            other => Err(EvalError::NotBool(other.type_name())),
        }
    }

    fn optional(&mut self, node: &Term) -> Evaluated<Option<Val>> {
        match self.node(node)? {
            optional @ Val::Optional(_) => Ok(optional.present()),
            _ => Err(EvalError::Failed {
                function: "or, orValue or optMap",
                why: "what comes before it is not optional; select it with .? as in x.?y",
            }),
        }
    }

    fn local(&self, position: usize) -> Evaluated {
        self.locals.get(position).cloned().unwrap_or(Err(EvalError::Absent))
    }

    fn with_local<T>(&mut self, value: Evaluated, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.push(value);
        let outcome = walk(self);
        self.locals.pop();
        outcome
    }

    fn select(&mut self, of: &Term, key_node: &Term, optional: bool) -> Evaluated {
        let container = self.node(of)?;
        // After one optional step, the rest of a chain is optional too.
        let optional = optional || matches!(container, Val::Optional(_));
        let Some(container) = container.present() else { return Ok(Val::Optional(None)) };
        let key = self.node(key_node)?;
        let name = if let Val::Text(name) = &key { Some(name) } else { None };
        let (found, in_status) = match (&container, key.as_key()) {
            (Val::Map(map), Some(key)) => {
                (map.get(&key, self.budget)?, map.origin.is_status(name.map(|name| &**name)))
            }
            (Val::List(list), Some(Key::Int(index))) => {
                let items = list.items(self.budget)?;
                (
                    usize::try_from(index).ok().and_then(|at| items.get(at)),
                    list.origin.is_status(None),
                )
            }
            (Val::Null, _) => (None, false),
            _ => {
                let usage = "map.field, map[key] or list[int]";
                return Err(wrong_types("selection", &[container, key], usage, self.budget));
            }
        };
        match found {
            Some(Val::Unreadable) => Err(Malformed.into()),
            Some(value) if optional => Ok(value.clone().some()),
            Some(value) => Ok(value.clone()),
            None if optional && !is_simulated(&container) => Ok(Val::Optional(None)),
            None => {
                let field = name.filter(|_| matches!(key_node, Term::Constant(_))).cloned();
                let in_object = match &container {
                    Val::Map(map) => map.origin.in_object,
                    Val::List(list) => list.origin.in_object,
                    _ => false,
                };
                Err(EvalError::Missing { field, in_status, in_object })
            }
        }
    }

    fn has(&mut self, of: &Term, key: &Val) -> Evaluated<bool> {
        match (self.node(of)?.present(), key.as_key()) {
            (Some(Val::Map(map)), Some(key)) => match map.has(&key, self.budget)? {
                false if map.origin.zone == Zone::Simulated => {
                    Err(EvalError::Missing { field: None, in_status: true, in_object: false })
                }
                has => Ok(has),
            },
            _ => Ok(false),
        }
    }

    fn element(&mut self, element: &Element) -> Evaluated<Option<Val>> {
        self.budget.spend(ITEM_COST)?;
        let value = self.node(&element.value)?;
        Ok(if element.optional { value.present() } else { Some(value) })
    }

    fn list(&mut self, elements: &[Element]) -> Evaluated {
        self.budget.spend(2 * ITEM_COST)?;
        // Collecting would make room for four items, which a shorter list has not paid for.
        let mut items = Vec::with_capacity(elements.len());
        for element in elements {
            items.extend(self.element(element)?);
        }
        Val::list(items)
    }

    fn map(&mut self, elements: &[(Term, Element)]) -> Evaluated {
        self.budget.spend(ITEM_COST * (2 + elements.len()))?;
        let mut entries = Vec::with_capacity(elements.len());
        for (key, element) in elements {
            let key = self.node(key)?;
            if let Val::Text(text) = &key {
                self.budget.spend_on_bytes(text.len())?;
            }
            let usage = "a string, an int or a bool";
            let key = key
                .as_key()
                .ok_or_else(|| wrong_types("a map's key", &[key], usage, self.budget))?;
            entries.extend(self.element(element)?.map(|value| (key, value)));
        }
        Val::map(entries, Source::Built, Zone::Plain)
    }
}

/// What it lacks is unknown, and not absent.
fn is_simulated(container: &Val) -> bool {
    matches!(container, Val::Map(map) if map.origin.zone == Zone::Simulated)
}

/// CEL's `||` and `&&`: one `decisive` operand outweighs errors in the others.
fn decide(decisive: bool, operands: impl Iterator<Item = Evaluated<bool>>) -> Evaluated {
    let mut first_error = None;
    for operand in operands {
        match operand {
            Ok(truth) if truth == decisive => return Ok(Val::Bool(decisive)),
            Ok(_) => {}
            Err(exhausted @ EvalError::Exhausted(_)) => return Err(exhausted),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.map_or(Ok(Val::Bool(!decisive)), Err)
}
