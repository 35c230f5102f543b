//! Loops that change more than they seem to, and secrets that would be published.

use std::collections::BTreeSet;

use rollout_base::fault::{Fault, quote};
use rollout_core::input::{Group, Input, Members, Replicated};
use rollout_expr::{Expression, Interpolated, Path, Variable};
use serde_json::Value as Json;

use super::items;

pub fn warnings(json: &Json, input: &Input) -> Vec<Fault> {
    let mut found = published_secrets(json, input);
    for group in &input.groups {
        if let Some(replicated) = group.replicated() {
            found.extend(loop_by_position(group, replicated, input));
            found.extend(constant_key(group));
            found.extend(read_of_own_group(group, replicated));
        }
    }
    found
}

/// The expression, and those of the variables that it uses, however indirectly.
fn with_variables<'i>(expression: &'i Expression, input: &'i Input) -> Vec<&'i Expression> {
    let (mut all, mut seen, mut next) = (vec![expression], BTreeSet::new(), 0);
    while let Some(&expression) = all.get(next) {
        next += 1;
        for name in expression.paths().iter().filter_map(|path| path.name_in(Variable::Vars)) {
            let variable = input.variables.iter().find(|it| it.name == name && seen.insert(name));
            all.extend(variable.into_iter().flat_map(|it| it.value.expressions()));
        }
    }
    all
}

fn reads(expression: &Expression, variable: Variable) -> bool {
    expression.paths().iter().any(|path| path.variable == variable)
}

fn loop_by_position(group: &Group, replicated: &Replicated, input: &Input) -> Option<Fault> {
    let mut expressions = replicated.template.expressions();
    let (expression, message) = match &replicated.members {
        Members::Counted(counted) => {
            let count = counted.replicas.computed()?.expressions();
            let count = count.into_iter().flat_map(|it| with_variables(it, input));
            let sized: Vec<Path> = count.flat_map(Expression::paths).collect();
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

/// Whoever can read an XR or its claim can read its status and conditions.
fn published_secrets(json: &Json, input: &Input) -> Vec<Fault> {
    let secrets = |list: &'static str, body: &'static str| -> Vec<&str> {
        let is_secret = |entry: &&Json| entry.get(body).unwrap_or(entry)["kind"] == "Secret";
        let entries = items(&json[list], list).map(|(_, entry)| entry);
        entries.filter(is_secret).filter_map(|entry| entry["name"].as_str()).collect()
    };
    let (resources, groups) = (secrets("resources", "resource"), secrets("groups", "template"));
    let lookups = secrets("lookups", "");
    let secret_in = |path: &Path| {
        let (names, name, rest) = match (path.variable, &path.fields[..]) {
            (Variable::Lookups, [name, rest @ ..]) => (&lookups, name, rest),
            (Variable::Groups, [name, rest @ ..]) => (&groups, name, rest),
            (
                Variable::Observed | Variable::Desired,
                ["resources", name, "resource", rest @ ..],
            ) => (&resources, name, rest),
            _ => return None,
        };
        let is_public = matches!(rest, ["metadata" | "type" | "kind" | "apiVersion", ..]);
        (names.contains(name) && !is_public).then(|| format!("the Secret {}", quote(name)))
    };
    let secret_of = |expression: &Expression| {
        let is_whole_resource = |path: &Path| {
            path.variable == Variable::Observed && matches!(path.fields[..], ["resources", _])
        };
        let is_copy = matches!(&expression.paths()[..], [only] if is_whole_resource(only))
            && expression.is_path();
        let details = (is_copy || expression.selects("connection_details"))
            .then(|| "connection details".into());
        details.or_else(|| expression.paths().iter().find_map(secret_in))
    };

    let composite = &input.composite;
    let status = composite.status.iter().flat_map(|field| field.value.expressions());
    let conditions = composite.conditions.iter().flat_map(|it| {
        it.when.iter().chain(it.reason.expressions()).chain(it.message.expressions())
    });
    let warn = |expression: &Expression| {
        let secret = with_variables(expression, input).into_iter().find_map(secret_of)?;
        let message = format!(
            "this reads {secret}, and whoever can read the XR sees the result; put a secret value in \
             composite.connectionDetails, or in a Secret"
        );
        Some(Fault::new(expression.place(), message))
    };
    // Conditions and events name keys.
    let keys = input
        .groups
        .iter()
        .filter_map(Group::for_each)
        .flat_map(|each| each.key.as_ref().unwrap_or(&each.collection).expressions());
    status.chain(conditions).chain(keys).filter_map(warn).collect()
}
