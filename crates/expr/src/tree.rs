//! An expression as we evaluate it, with its names resolved.

use rollout_base::pattern::Pattern;
use rollout_wire::Text;

use super::{Variable, functions::Function, value::Val};

#[derive(Debug)]
pub enum Term {
    Constant(Val),
    Variable(Variable),
    /// `vars.name`, `groups.name` or `lookups.name`, which is computed when it is read.
    Named {
        of: Variable,
        name: Text,
        optional: bool,
    },
    /// A macro's variable, counted from the outermost.
    Local(usize),
    /// `of.key` and `of[key]`; `optional` for `of.?key` and `of[?key]`.
    Select {
        of: Box<Term>,
        key: Box<Term>,
        optional: bool,
    },
    Has {
        of: Box<Term>,
        key: Val,
    },
    List(Vec<Element>),
    Map(Vec<(Term, Element)>),
    /// `||` if `decisive` is true, `&&` if it is false.
    Logic {
        decisive: bool,
        operands: Vec<Term>,
    },
    /// The condition and the two branches.
    Conditional(Box<[Term; 3]>),
    Loop {
        over: Box<Term>,
        body: Box<Loop>,
    },
    /// `cel.bind`.
    Bind {
        value: Box<Term>,
        body: Box<Term>,
    },
    /// `or`, or `orValue` if `unwrap`.
    Fallback {
        optional: Box<Term>,
        otherwise: Box<Term>,
        unwrap: bool,
    },
    /// `optFlatMap`, or `optMap` if `wrap`.
    MapOptional {
        optional: Box<Term>,
        body: Box<Term>,
        wrap: bool,
    },
    /// `matches` with a pattern that is written out.
    Matches {
        text: Box<Term>,
        pattern: Box<Pattern>,
    },
    Call {
        function: Function,
        arguments: Vec<Term>,
    },
}

impl Term {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) | Self::Variable(_) | Self::Named { .. } | Self::Local(_) => {
                Vec::new()
            }
            Self::Has { of: only, .. } | Self::Matches { text: only, .. } => vec![only],
            Self::Select { of: first, key: second, .. }
            | Self::Bind { value: first, body: second }
            | Self::Fallback { optional: first, otherwise: second, .. }
            | Self::MapOptional { optional: first, body: second, .. } => vec![first, second],
            Self::List(elements) => elements.iter().map(|element| &element.value).collect(),
            Self::Map(entries) => {
                entries.iter().flat_map(|(key, element)| [key, &element.value]).collect()
            }
            Self::Logic { operands: all, .. } | Self::Call { arguments: all, .. } => {
                all.iter().collect()
            }
            Self::Conditional(parts) => parts.iter().collect(),
            Self::Loop { over, body } => match &body.fold {
                Fold::Quantifier { predicate: step, .. }
                | Fold::ExistsOne(step)
                | Fold::SortBy(step) => vec![over, step],
                Fold::Collect { keep, item, .. } => {
                    [&**over, item].into_iter().chain(keep).collect()
                }
            },
        }
    }
}

/// An item of a list or a map; `optional` if it is written with `?`.
#[derive(Debug)]
pub struct Element {
    pub value: Term,
    pub optional: bool,
}

#[derive(Debug)]
pub struct Loop {
    /// Whether it names an index or a key, and then a value.
    pub binds_pair: bool,
    pub fold: Fold,
}

#[derive(Debug)]
pub enum Fold {
    /// `exists` if `decisive` is true, `all` if it is false.
    Quantifier {
        decisive: bool,
        predicate: Term,
    },
    ExistsOne(Term),
    SortBy(Term),
    /// `map`, `filter` and the `transform` macros.
    Collect {
        keep: Option<Term>,
        item: Term,
        into: Collection,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Collection {
    List,
    /// Each item goes under the key that was visited.
    Map,
    /// Each item is a map, and gives its entries.
    MergedMaps,
}
