//! What an expression reads, told from its tree.

use std::collections::BTreeSet;

use super::{
    Bindings, Evaluator, Expression, Interpolated, Path, Variable, eval, tree::Node, value::Val,
};
use crate::wire::Text;

/// The live resources that a value can't be computed without.
#[derive(Default)]
pub struct Needs {
    pub keys: BTreeSet<Text>,
    pub groups: BTreeSet<Text>,
    /// The variables whose own needs are among these.
    vars: BTreeSet<Text>,
}

impl Needs {
    /// Adds the groups and the keys that the value spells out, also through variables.
    pub fn add(&mut self, value: &Interpolated, evaluator: &Evaluator) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            each_always_evaluated(value, evaluator, |node| match (node, observed_key(node)) {
                (_, Some(Node::Constant(Val::Text(key)))) => drop(self.keys.insert(key.clone())),
                (Node::Named { of: Variable::Groups, name, .. }, _) => {
                    self.groups.insert(name.clone());
                }
                (Node::Named { of: Variable::Vars, name, .. }, _)
                    if self.vars.insert(name.clone()) =>
                {
                    pending.extend(evaluator.definition(name).map(|definition| &definition.value));
                }
                _ => {}
            });
        }
    }

    /// Adds the keys that it computes for one member, as in `observed.resources['db-' + item]`.
    pub fn add_computed(&mut self, value: &Interpolated, evaluator: &Evaluator, member: &Bindings) {
        each_always_evaluated(value, evaluator, |node| {
            // Apart from its expression, a key has no value for a name that `cel.bind` gave.
            let is_apart = |key: &&Node| !nodes(key).any(|it| matches!(it, Node::Local(_)));
            let key = observed_key(node)
                .filter(is_apart)
                .map(|key| eval::evaluate(key, evaluator, member));
            if let Some(Ok(Val::Text(key))) = key {
                self.keys.insert(key);
            }
        });
    }
}

/// `KEY`, if the node is `observed.resources[KEY]`.
fn observed_key(node: &Node) -> Option<&Node> {
    let Node::Select { of, key, optional: false } = node else { return None };
    let is_resources = |of: Path| of.variable == Variable::Observed && of.fields == ["resources"];
    path(of).is_some_and(is_resources).then_some(key)
}

fn each_always_evaluated(
    value: &Interpolated,
    evaluator: &Evaluator,
    mut visit: impl FnMut(&Node),
) {
    let mut pending: Vec<&Node> = value.expressions().into_iter().map(|it| &it.root).collect();
    // Overspending shows at the next step.
    while let Some(node) = pending.pop().filter(|_| evaluator.budget.spend(2).is_ok()) {
        visit(node);
        match node {
            Node::Logic { .. } => {}
            Node::Conditional(parts) => pending.push(&parts[0]),
            Node::Loop { over: first, .. }
            | Node::Fallback { optional: first, .. }
            | Node::MapOptional { optional: first, .. } => pending.push(first),
            _ => pending.extend(node.children()),
        }
    }
}

impl Expression {
    /// Each use of a variable, as far as it is spelled out.
    pub fn paths(&self) -> Vec<Path<'_>> {
        paths(&self.root)
    }

    /// Whether it is no more than `variable.a.b`, and so gives what is there.
    pub fn is_path(&self) -> bool {
        !matches!(self.root, Node::Has { .. }) && path(&self.root).is_some()
    }

    /// Whether it selects a field of this name from anything.
    pub fn selects(&self, field: &str) -> bool {
        nodes(&self.root).any(|node| {
            matches!(node, Node::Select { key, .. }
                if matches!(&**key, Node::Constant(Val::Text(name)) if name == field))
        })
    }

    /// What it selects from by a member's number, such as `list` in `list[index - 1]`.
    pub fn selected_by_index(&self) -> Vec<Path<'_>> {
        let reads_index = |key| paths(key).iter().any(|path| path.variable == Variable::Index);
        let selected = nodes(&self.root).filter_map(|node| match node {
            Node::Select { of, key, .. } if reads_index(key) => path(of),
            _ => None,
        });
        selected.collect()
    }
}

pub(super) fn nodes(root: &Node) -> impl Iterator<Item = &Node> {
    let mut pending = vec![root];
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children())))
}

fn paths(node: &Node) -> Vec<Path<'_>> {
    path(node).map_or_else(|| node.children().into_iter().flat_map(paths).collect(), |it| vec![it])
}

/// The node, if it is no more than `variable.a.b`.
pub(super) fn path(node: &Node) -> Option<Path<'_>> {
    let (of, field) = match node {
        Node::Variable(variable) => return Some(Path { variable: *variable, fields: Vec::new() }),
        Node::Named { of, name, .. } => return Some(Path { variable: *of, fields: vec![name] }),
        Node::Has { of, key: Val::Text(field) } => (of, field),
        Node::Select { of, key, .. } => match &**key {
            Node::Constant(Val::Text(field)) => (of, field),
            _ => return None,
        },
        _ => return None,
    };
    let mut path = path(of)?;
    path.fields.push(field);
    Some(path)
}
