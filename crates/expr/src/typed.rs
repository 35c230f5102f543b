//! `${…}` whose value doesn't go straight into JSON, and so keeps CEL's types.

use bytes::Bytes;
use rollout_base::{fault::Fault, limits::Budget};
use rollout_wire::Text;

use super::{
    Bindings, EvalError, Evaluator, Expression, Interpolated,
    interpolate::Piece,
    value::{Evaluated, ITEM_COST, Key, Origin, Source, Val, Zone},
};

/// An element of a `forEach`.
#[derive(Clone)]
pub struct Item {
    pub(super) value: Evaluated,
    /// The element as text, or its key in a map. `None` unless that is a string or a number.
    pub label: Option<Text>,
}

impl Item {
    /// Whether it stands, in a preview, for all the items that only a provider can give.
    pub fn is_unknown(&self) -> bool {
        self.value.is_err()
    }
}

/// An error, and the expression that it came from.
pub(super) struct Failure<'e>(Option<&'e Expression>, EvalError);

impl<E: Into<EvalError>> From<E> for Failure<'_> {
    fn from(error: E) -> Self {
        Self(None, error.into())
    }
}

impl Failure<'_> {
    /// In a preview, what only a provider can give has a placeholder. All else is a fault.
    fn placeholder(
        self,
        evaluator: &Evaluator,
        bindings: &Bindings,
        place: &str,
    ) -> Result<Text, Fault> {
        let Self(Some(expression), error) = self else { return Err(Fault::new(place, self.1)) };
        expression.placeholder(&error, evaluator, bindings).ok_or_else(|| expression.fault(&error))
    }

    /// The error of a variable, as the expressions that read it get it.
    pub(super) fn for_readers(self, evaluator: &Evaluator) -> EvalError {
        match self {
            // A chain of variables is told by its first failure.
            Self(_, error @ (EvalError::Exhausted(_) | EvalError::Named(_)))
            | Self(None, error) => error,
            Self(_, error @ EvalError::Missing { in_status: true, .. })
                if evaluator.is_preview() =>
            {
                error
            }
            Self(Some(expression), error) => EvalError::Named(expression.fault(&error).into()),
        }
    }
}

impl Interpolated {
    /// An absent optional leaves its field or item out.
    pub(super) fn typed(
        &self,
        evaluator: &Evaluator,
        bindings: &Bindings,
    ) -> Result<Val, Failure<'_>> {
        evaluator.budget.spend(ITEM_COST)?;
        Ok(match self {
            Self::Fixed(value) => Val::read(value, Origin::root(evaluator.numbers, Zone::Plain)),
            Self::Whole(expression) => expression
                .evaluate(evaluator, bindings)
                .map_err(|error| Failure(Some(expression), error))?,
            Self::Text(pieces) => {
                let mut text = String::new();
                for piece in pieces {
                    text.push_str(
                        &piece.converted(evaluator, bindings, |value| {
                            value.to_text(evaluator.budget)
                        })?,
                    );
                }
                Val::Text(text.into())
            }
            Self::List(items) => {
                let mut values = Vec::with_capacity(items.len());
                for item in items {
                    values.extend(item.typed(evaluator, bindings)?.present());
                }
                Val::list(values)?
            }
            Self::Map(entries) => {
                let mut values = Vec::with_capacity(entries.len());
                for (key, value) in entries {
                    let value = value.typed(evaluator, bindings)?.present();
                    values.extend(value.map(|value| (Key::Text(key.clone()), value)));
                }
                Val::map(values, Source::Built, Zone::Plain)?
            }
        })
    }

    /// The elements of a list, or the entries of a map in the order of their keys.
    pub fn items(&self, evaluator: &Evaluator, place: &str) -> Result<Vec<Item>, Fault> {
        let collection = match self.typed(evaluator, Bindings::NONE) {
            Ok(collection) => collection,
            Err(failure) => {
                failure.placeholder(evaluator, Bindings::NONE, place)?;
                self.guess(evaluator, place);
                let value =
                    Err(EvalError::Missing { field: None, in_status: true, in_object: false });
                return Ok(vec![Item { value, label: None }]);
            }
        };
        let refuse = |why: &dyn std::fmt::Display| {
            Fault::new(place, why)
                .live_if(self.reads_live_state() && !evaluator.budget.is_exhausted())
        };
        match items(collection, evaluator.budget) {
            Ok(Ok(items)) => Ok(items),
            Ok(Err(found)) => Err(refuse(&format_args!(
                "the expression must give a list or a map, and gives {found}; if there may be none, \
                 end it with .orValue([]), as in xr.spec.?items.orValue([])"
            ))),
            Err(error) => Err(refuse(&error)),
        }
    }

    /// A string, a number or a boolean, as text.
    pub fn scalar(
        &self,
        evaluator: &Evaluator,
        bindings: &Bindings,
        place: &str,
    ) -> Result<Text, Fault> {
        let text = self.converted(evaluator, bindings, |value| value.scalar_text(evaluator.budget));
        text.or_else(|failure| failure.placeholder(evaluator, bindings, place))
    }

    /// The value as it would stand inside text. `None` if it is absent or null.
    pub fn text(&self, evaluator: &Evaluator, place: &str) -> Result<Option<Text>, Fault> {
        let text =
            |value: Val| value.unless_null().map(|it| it.to_text(evaluator.budget)).transpose();
        let text = self.converted(evaluator, Bindings::NONE, text);
        text.or_else(|failure| failure.placeholder(evaluator, Bindings::NONE, place).map(Some))
    }

    /// Like [`Self::text`], but as a Secret holds it: bytes stay bytes, also inside text.
    pub fn bytes(&self, evaluator: &Evaluator, place: &str) -> Result<Option<Bytes>, Fault> {
        let raw = |value: Val| match value.unless_null().ok_or(EvalError::Absent)? {
            Val::Bytes(bytes) => {
                evaluator.budget.spend_on_bytes(bytes.len())?;
                Ok(bytes)
            }
            other => other.to_text(evaluator.budget).map(Text::into_bytes),
        };
        let bytes = if let Self::Text(pieces) = self {
            let parts = pieces.iter().map(|piece| piece.converted(evaluator, Bindings::NONE, raw));
            parts.collect::<Result<Vec<_>, _>>().map(|parts| Some(parts.concat().into()))
        } else {
            self.converted(evaluator, Bindings::NONE, |it| it.unless_null().map(raw).transpose())
        };
        bytes.or_else(|failure| {
            Ok(Some(failure.placeholder(evaluator, Bindings::NONE, place)?.into_bytes()))
        })
    }

    fn converted<T>(
        &self,
        evaluator: &Evaluator,
        bindings: &Bindings,
        convert: impl FnOnce(Val) -> Evaluated<T>,
    ) -> Result<T, Failure<'_>> {
        convert(self.typed(evaluator, bindings)?)
            .map_err(|error| Failure(self.expressions().pop(), error))
    }
}

impl Piece {
    fn converted<T>(
        &self,
        evaluator: &Evaluator,
        bindings: &Bindings,
        convert: impl FnOnce(Val) -> Evaluated<T>,
    ) -> Result<T, Failure<'_>> {
        match self {
            Self::Literal(text) => Ok(convert(Val::Text(text.as_str().into()))?),
            Self::Expression(expression) => expression
                .evaluate(evaluator, bindings)
                .and_then(convert)
                .map_err(|error| Failure(Some(expression), error)),
        }
    }
}

impl Val {
    fn unless_null(self) -> Option<Self> {
        self.present().filter(|value| !matches!(value, Self::Null))
    }

    pub(super) fn scalar_text(&self, budget: &Budget) -> Evaluated<Text> {
        match self.clone().unless_null() {
            None | Some(Self::List(_) | Self::Map(_)) => Err(EvalError::NotScalar),
            Some(scalar) => scalar.to_text(budget),
        }
    }

    /// As it stands inside text: a scalar as it is, and a map or a list as JSON with sorted keys.
    pub(super) fn to_text(&self, budget: &Budget) -> Evaluated<Text> {
        let value = match self.clone().present() {
            // A double, which is all that the protocol has, would lose their last digits.
            Some(Self::Int(number)) => number.to_string().into(),
            Some(Self::Uint(number)) => number.to_string().into(),
            _ => {
                self.to_value(budget)?.filter(|value| !value.is_null()).ok_or(EvalError::Absent)?
            }
        };
        if let Some(text) = value.scalar_text() {
            budget.spend_on_bytes(text.len())?;
            return Ok(text);
        }
        budget.spend(2 * value.wire_len())?;
        Ok(value.to_json()?.to_string().into())
    }
}

/// The inner error is what the value is instead of a collection.
fn items(collection: Val, budget: &Budget) -> Evaluated<Result<Vec<Item>, &'static str>> {
    let label = |value: &Val| {
        budget.spend(4 * ITEM_COST)?;
        let is_label = matches!(value, Val::Text(_) | Val::Int(_) | Val::Uint(_) | Val::Double(_));
        is_label.then(|| value.to_text(budget)).transpose()
    };
    let items: Evaluated<Vec<Item>> = match collection.present() {
        Some(Val::List(list)) => {
            let item = |value: &Val| Ok(Item { label: label(value)?, value: Ok(value.clone()) });
            list.items(budget)?.iter().map(item).collect()
        }
        Some(Val::Map(map)) => {
            let item = |(key, value): &(Key, Val)| {
                let key = Val::from(key);
                let label = label(&key)?;
                let fields = [("key", key), ("value", value.clone())];
                let fields = fields.map(|(name, it)| (Key::Text(Text::from_static(name)), it));
                Ok(Item { label, value: Ok(Val::map(fields.into(), Source::Built, Zone::Plain)?) })
            };
            map.entries(budget)?.iter().map(item).collect()
        }
        None => return Ok(Err("nothing")),
        Some(Val::Null) => return Ok(Err("null")),
        Some(other) => return Ok(Err(other.type_name())),
    };
    items.map(Ok)
}
