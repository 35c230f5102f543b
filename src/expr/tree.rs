//! An expression as we evaluate it, with its names resolved.

use super::{Variable, functions::Function, value::Val};
use crate::{common::pattern::Pattern, wire::Text};

#[derive(Debug)]
pub enum Node {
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
        of: Box<Node>,
        key: Box<Node>,
        optional: bool,
    },
    Has {
        of: Box<Node>,
        key: Val,
    },
    List(Vec<Element>),
    Map(Vec<(Node, Element)>),
    /// `||` if `decisive` is true, `&&` if it is false.
    Logic {
        decisive: bool,
        operands: Vec<Node>,
    },
    /// The condition and the two branches.
    Conditional(Box<[Node; 3]>),
    Loop {
        over: Box<Node>,
        body: Box<Loop>,
    },
    /// `cel.bind`.
    Bind {
        value: Box<Node>,
        body: Box<Node>,
    },
    /// `or`, or `orValue` if `unwrap`.
    Fallback {
        optional: Box<Node>,
        otherwise: Box<Node>,
        unwrap: bool,
    },
    /// `optFlatMap`, or `optMap` if `wrap`.
    MapOptional {
        optional: Box<Node>,
        body: Box<Node>,
        wrap: bool,
    },
    /// `matches` with a pattern that is written out.
    Matches {
        text: Box<Node>,
        pattern: Box<Pattern>,
    },
    Call {
        function: Function,
        arguments: Vec<Node>,
    },
}

impl Node {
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
    pub value: Node,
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
        predicate: Node,
    },
    ExistsOne(Node),
    SortBy(Node),
    /// `map`, `filter` and the `transform` macros.
    Collect {
        keep: Option<Node>,
        item: Node,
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
