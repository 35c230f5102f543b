//! What the Composition's author has written out in a value, whatever the request holds.

use rollout_base::limits;
use rollout_wire::{Document, Value};

use super::{Evaluator, Interpolated, Variable, tree::Term, value::Val};

/// The keys that lead to a value. `None` is any item of a list.
type Keys<'k> = &'k [Option<&'k str>];

impl Interpolated {
    /// The value with null in place of each expression.
    pub fn sketch(&self) -> Value {
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Whole(_) | Self::Text(_) => Value::Null,
            Self::List(items) => items.iter().map(Self::sketch).collect::<Vec<_>>().into(),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| (key.clone(), value.sketch()));
                entries.collect::<Document>().into()
            }
        }
    }

    /// Whether a value at `path` is the author's: its keys are written out, here or in a variable,
    /// and no map from the request can supply or replace it.
    pub fn writes(&self, path: Keys, evaluator: &Evaluator) -> bool {
        let supplier = Reader { evaluator, depth: 0 }.value(self, path);
        matches!(supplier, Supplier::Author | Supplier::AuthorAtTimes)
    }
}

/// Who can supply the value at a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Supplier {
    Nobody,
    /// The author does in some branches, and nobody in the others.
    AuthorAtTimes,
    Author,
    Request,
}

#[derive(Clone, Copy)]
struct Reader<'r> {
    evaluator: &'r Evaluator<'r>,
    depth: usize,
}

impl Reader<'_> {
    fn value(self, value: &Interpolated, path: Keys) -> Supplier {
        match (value, path) {
            (_, []) => Supplier::Author,
            (Interpolated::Fixed(value), _) => fixed(value, path),
            (Interpolated::Whole(expression), _) => self.term(&expression.root, path),
            (Interpolated::Map(entries), [Some(name), rest @ ..]) => {
                any(entries.iter().filter(|it| it.0 == *name).map(|it| self.value(&it.1, rest)))
            }
            (Interpolated::List(items), [None, rest @ ..]) => {
                any(items.iter().map(|item| self.value(item, rest)))
            }
            _ => Supplier::Nobody,
        }
    }

    fn term(self, term: &Term, path: Keys) -> Supplier {
        // Overspending shows at the next step.
        if self.depth >= limits::EXPRESSION_DEPTH || self.evaluator.budget.spend(2).is_err() {
            return Supplier::Request;
        }
        let inner = Self { depth: self.depth + 1, ..self };
        match (term, path) {
            (_, []) => Supplier::Author,
            (Term::Constant(_), _) => Supplier::Nobody,
            (Term::Named { of: Variable::Vars, name, .. }, _) => {
                let definition = self.evaluator.definition(name);
                definition.map_or(Supplier::Nobody, |it| inner.value(&it.value, path))
            }
            (Term::Select { of, key, .. }, _) => match &**key {
                Term::Constant(Val::Text(key)) => inner.term(of, &[&[Some(&**key)], path].concat()),
                _ => Supplier::Request,
            },
            (Term::Map(entries), [Some(name), rest @ ..]) => {
                any(entries.iter().map(|(key, element)| match key {
                    Term::Constant(Val::Text(key)) if key == name => {
                        inner.term(&element.value, rest)
                    }
                    Term::Constant(_) => Supplier::Nobody,
                    _ => Supplier::Request,
                }))
            }
            (Term::Conditional(parts), _) => {
                match (inner.term(&parts[1], path), inner.term(&parts[2], path)) {
                    (yes, no) if yes == no => yes,
                    (Supplier::Request, _) | (_, Supplier::Request) => Supplier::Request,
                    _ => Supplier::AuthorAtTimes,
                }
            }
            (Term::Call { function, arguments }, _) => match (function.name(), &arguments[..]) {
                ("merge" | "deepMerge", [under, over]) => match inner.term(over, path) {
                    Supplier::Author => Supplier::Author,
                    over => over.max(inner.term(under, path)),
                },
                _ => Supplier::Request,
            },
            _ => Supplier::Request,
        }
    }
}

fn any(suppliers: impl Iterator<Item = Supplier>) -> Supplier {
    suppliers.max().unwrap_or(Supplier::Nobody)
}

fn fixed(value: &Value, path: Keys) -> Supplier {
    match (value, path) {
        (_, []) => Supplier::Author,
        (Value::Map(map), [Some(name), rest @ ..]) => {
            any(map.get(name).iter().map(|child| fixed(child, rest)))
        }
        (Value::List(list), [None, rest @ ..]) => {
            any(list.items().unwrap_or_default().iter().map(|item| fixed(item, rest)))
        }
        _ => Supplier::Nobody,
    }
}
