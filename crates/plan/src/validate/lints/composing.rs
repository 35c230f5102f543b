//! Loops that change more than they seem to.

use rollout_base::fault::Fault;
use rollout_core::input::{Group, Input, Members, Replicated};
use rollout_expr::{Definition, Expression, Interpolated, Path, Variable};

pub fn warnings(input: &Input) -> Vec<Fault> {
    let mut found = Vec::new();
    for group in &input.groups {
        if let Some(replicated) = group.replicated() {
            found.extend(loop_by_position(group, replicated, input));
            found.extend(constant_key(group));
            found.extend(read_of_own_group(group, replicated));
        }
    }
    found
}

fn reads(expression: &Expression, variable: Variable) -> bool {
    expression.paths().iter().any(|path| path.variable == variable)
}

fn loop_by_position(group: &Group, replicated: &Replicated, input: &Input) -> Option<Fault> {
    let mut expressions = replicated.template.expressions();
    let (expression, message) = match &replicated.members {
        Members::Counted(counted) => {
            let sized = Definition::follow(&input.variables, counted.replicas.computed()?.paths());
            let picks =
                |it: &&Expression| it.selected_by_index().iter().any(|it| sized.contains(it));
            let message = "when an item is removed, those after it move to other members, and the last \
                           member is deleted; use forEach with a key in place of replicas";
            (expressions.into_iter().find(picks)?, message)
        }
        Members::ForEach(_) => {
            expressions
                .splice(..0, group.for_each()?.key.iter().flat_map(Interpolated::expressions));
            let message = "index changes when an earlier item is removed, and so would this; compute \
                           it from item";
            (expressions.into_iter().find(|it| reads(it, Variable::Index))?, message)
        }
    };
    Some(Fault::new(expression.place(), message))
}

fn constant_key(group: &Group) -> Option<Fault> {
    let key = group.for_each()?.key.as_ref()?.expressions();
    let varies = key.iter().any(|it| reads(it, Variable::Item) || reads(it, Variable::Index));
    let message = "every member would have this key; compute it from item";
    (!varies).then(|| Fault::new(format!("{}.key", group.place), message))
}

fn read_of_own_group(group: &Group, replicated: &Replicated) -> Option<Fault> {
    let is_own = |path: &Path| path.name_in(Variable::Groups) == Some(&group.name);
    let expressions = replicated.template.expressions();
    let expression = expressions.into_iter().find(|it| it.paths().iter().any(is_own))?;
    let message = "the group has no value until all of its members exist, so a new member would wait \
                   for itself; read the others from observed.resources with [?key]";
    Some(Fault::new(expression.place(), message))
}
