//! The fields of the request that an expression selects, also through the names that it gives them.

use std::collections::BTreeMap;

use rollout_wire::{Segment, Text};

use super::{Expression, Interpolated, Variable, tree::Term, value::Val};

/// Variables may stand for one another in a loop, which is an error of its own.
const DEEPEST_ALIAS: usize = 8;

/// A variable, and the way from it to a value. A wildcard is a key or an item that is computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub variable: Variable,
    pub path: Vec<Segment>,
}

/// What `vars.NAME` and `item` stand for.
#[derive(Clone, Copy)]
pub struct Aliases<'a> {
    pub vars: &'a BTreeMap<&'a str, &'a Interpolated>,
    /// The collection of the group's `forEach`.
    pub collection: Option<&'a Interpolated>,
}

impl Expression {
    /// One for each field that it spells out, which is the last of the selection's path.
    pub fn selections(&self, aliases: Aliases) -> Vec<Selection> {
        let mut walk = Walk { aliases, locals: Vec::new(), found: Vec::new() };
        walk.node(&self.root);
        walk.found
    }
}

struct Walk<'a> {
    aliases: Aliases<'a>,
    locals: Vec<Option<Selection>>,
    found: Vec<Selection>,
}

impl Selection {
    fn then(mut self, segment: Segment) -> Self {
        self.path.push(segment);
        self
    }
}

impl Walk<'_> {
    /// Returns the part of the request that the node's value is, if it is one.
    fn node(&mut self, node: &Term) -> Option<Selection> {
        match node {
            Term::Variable(Variable::Item) => {
                Some(alias(self.aliases.collection?, self.aliases, 0)?.then(Segment::Index(0)))
            }
            Term::Variable(variable) => Some(Selection { variable: *variable, path: Vec::new() }),
            Term::Named { of: Variable::Vars, name, .. } => {
                alias(self.aliases.vars.get(&**name)?, self.aliases, 0)
            }
            Term::Local(position) => self.locals.get(*position)?.clone(),
            Term::Has { of, key: Val::Text(name) } => self.field(of, name).and(None),
            Term::Select { of, key, .. } => {
                if let Term::Constant(Val::Text(name)) = &**key {
                    return self.field(of, name);
                }
                self.node(key);
                Some(self.node(of)?.then(Segment::Wildcard))
            }
            Term::Fallback { optional, otherwise, .. } => {
                self.node(otherwise);
                self.node(optional).filter(|_| is_empty(otherwise))
            }
            Term::Bind { value, body } | Term::MapOptional { optional: value, body, .. } => {
                let bound = self.node(value);
                self.within(vec![bound], &[body])
            }
            Term::Loop { over, body } => {
                let over = self.node(over);
                // Alone, the name is a list's item or a map's key. An index fits only the first.
                let bound = if body.binds_pair {
                    vec![None, over.map(|it| it.then(Segment::Wildcard))]
                } else {
                    vec![over.map(|it| it.then(Segment::Index(0)))]
                };
                self.within(bound, &node.children()[1..]).and(None)
            }
            _ => {
                for child in node.children() {
                    self.node(child);
                }
                None
            }
        }
    }

    fn field(&mut self, of: &Term, name: &Text) -> Option<Selection> {
        let selected = self.node(of)?.then(Segment::Field(name.clone()));
        self.found.push(selected.clone());
        Some(selected)
    }

    fn within(&mut self, bound: Vec<Option<Selection>>, nodes: &[&Term]) -> Option<Selection> {
        let outer = self.locals.len();
        self.locals.extend(bound);
        let last = nodes.iter().fold(None, |_, node| self.node(node));
        self.locals.truncate(outer);
        last
    }
}

/// What a value stands for, if it only selects. Its own fields are found there, not at each use.
fn alias(value: &Interpolated, aliases: Aliases, depth: usize) -> Option<Selection> {
    fn follow(node: &Term, aliases: Aliases, depth: usize) -> Option<Selection> {
        match node {
            Term::Variable(variable) => Some(Selection { variable: *variable, path: Vec::new() }),
            Term::Named { of: Variable::Vars, name, .. } => {
                alias(aliases.vars.get(&**name)?, aliases, depth + 1)
            }
            Term::Select { of, key, .. } => Some(follow(of, aliases, depth)?.then(match &**key {
                Term::Constant(Val::Text(name)) => Segment::Field(name.clone()),
                _ => Segment::Wildcard,
            })),
            Term::Fallback { optional, otherwise, .. } if is_empty(otherwise) => {
                follow(optional, aliases, depth)
            }
            _ => None,
        }
    }
    let Interpolated::Whole(expression) = value else { return None };
    (depth < DEEPEST_ALIAS).then(|| follow(&expression.root, aliases, depth))?
}

/// Any other default may have fields that the value which it stands in for lacks.
fn is_empty(default: &Term) -> bool {
    matches!(default, Term::Constant(_) | Term::List(_) | Term::Map(_))
        && default.children().is_empty()
}
