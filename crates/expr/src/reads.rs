//! What an expression reads, told from its tree.

use std::collections::BTreeSet;

use rollout_wire::Text;

use super::{
    Bindings, Evaluator, Expression, Interpolated, Path, Variable, eval, tree::Term, value::Val,
};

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
                (_, Some(Term::Constant(Val::Text(key)))) => drop(self.keys.insert(key.clone())),
                (Term::Named { of: Variable::Groups, name, .. }, _) => {
                    self.groups.insert(name.clone());
                }
                (Term::Named { of: Variable::Vars, name, .. }, _)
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
            let is_apart = |key: &&Term| !nodes(key).any(|it| matches!(it, Term::Local(_)));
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
fn observed_key(node: &Term) -> Option<&Term> {
    let Term::Select { of, key, optional: false } = node else { return None };
    let is_resources = |of: Path| of.variable == Variable::Observed && of.fields == ["resources"];
    path(of).is_some_and(is_resources).then_some(key)
}

fn each_always_evaluated(
    value: &Interpolated,
    evaluator: &Evaluator,
    mut visit: impl FnMut(&Term),
) {
    let mut pending: Vec<&Term> = value.expressions().into_iter().map(|it| &it.root).collect();
    // Overspending shows at the next step.
    while let Some(node) = pending.pop().filter(|_| evaluator.budget.spend(2).is_ok()) {
        visit(node);
        match node {
            Term::Logic { .. } => {}
            Term::Conditional(parts) => pending.push(&parts[0]),
            Term::Loop { over: first, .. }
            | Term::Fallback { optional: first, .. }
            | Term::MapOptional { optional: first, .. } => pending.push(first),
            _ => pending.extend(node.children()),
        }
    }
}

impl Expression {
    /// Each use of a variable, as far as it is spelled out.
    pub fn paths(&self) -> Vec<Path<'_>> {
        paths(&self.root)
    }

    /// Whether it selects a field of this name from anything.
    pub fn selects(&self, field: &str) -> bool {
        nodes(&self.root).any(|node| {
            matches!(node, Term::Select { key, .. }
                if matches!(&**key, Term::Constant(Val::Text(name)) if name == field))
        })
    }

    /// What it selects from by a member's number, such as `list` in `list[index - 1]`.
    pub fn selected_by_index(&self) -> Vec<Path<'_>> {
        let reads_index = |key| paths(key).iter().any(|path| path.variable == Variable::Index);
        let selected = nodes(&self.root).filter_map(|node| match node {
            Term::Select { of, key, .. } if reads_index(key) => path(of),
            _ => None,
        });
        selected.collect()
    }
}

pub(super) fn nodes(root: &Term) -> impl Iterator<Item = &Term> {
    let mut pending = vec![root];
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children())))
}

fn paths(node: &Term) -> Vec<Path<'_>> {
    path(node).map_or_else(|| node.children().into_iter().flat_map(paths).collect(), |it| vec![it])
}

/// The node, if it is no more than `variable.a.b`.
pub(super) fn path(node: &Term) -> Option<Path<'_>> {
    let (of, field) = match node {
        Term::Variable(variable) => return Some(Path { variable: *variable, fields: Vec::new() }),
        Term::Named { of, name, .. } => return Some(Path { variable: *of, fields: vec![name] }),
        Term::Has { of, key: Val::Text(field) } => (of, field),
        Term::Select { of, key, .. } => match &**key {
            Term::Constant(Val::Text(field)) => (of, field),
            _ => return None,
        },
        _ => return None,
    };
    let mut path = path(of)?;
    path.fields.push(field);
    Some(path)
}
