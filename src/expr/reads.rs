//! What an expression reads, told from its tree.

use std::collections::BTreeSet;

use super::{Variable, tree::Node, value::Val};
use crate::wire::Text;

/// Whether it reads anything but what the XR's author writes, and a member's index and key.
///
/// The context and the desired state count, since earlier steps make them from live objects.
pub fn reads_live_state(node: &Node) -> bool {
    let Some((variable, fields)) = path(node) else {
        return node.children().into_iter().any(reads_live_state);
    };
    match (variable, &fields[..]) {
        (Variable::Index | Variable::Key, _) => false,
        (Variable::Xr, [field, ..])
        | (Variable::Observed, ["composite", "resource", field, ..]) => {
            !matches!(*field, "apiVersion" | "kind" | "metadata" | "spec")
        }
        _ => true,
    }
}

/// Adds the keys that it spells out under `observed.resources`, and can have no value without.
pub fn add_required_resources(node: &Node, keys: &mut BTreeSet<Text>) {
    let always_evaluated = match node {
        Node::Select { of, key, optional: false } => {
            if let (Some((Variable::Observed, fields)), Node::Constant(Val::Text(key))) =
                (path(of), &**key)
                && fields == ["resources"]
            {
                keys.insert(key.clone());
            }
            node.children()
        }
        Node::Logic { .. } => Vec::new(),
        Node::Conditional(parts) => vec![&parts[0]],
        Node::Loop { over: first, .. }
        | Node::Fallback { optional: first, .. }
        | Node::MapOptional { optional: first, .. } => vec![&**first],
        _ => node.children(),
    };
    for child in always_evaluated {
        add_required_resources(child, keys);
    }
}

/// The variable and the fields, if the node is no more than `variable.a.b`.
fn path(node: &Node) -> Option<(Variable, Vec<&str>)> {
    let (of, field) = match node {
        Node::Variable(variable) => return Some((*variable, Vec::new())),
        Node::Has { of, key: Val::Text(field) } => (of, field),
        Node::Select { of, key, .. } => match &**key {
            Node::Constant(Val::Text(field)) => (of, field),
            _ => return None,
        },
        _ => return None,
    };
    let (variable, mut fields) = path(of)?;
    fields.push(field);
    Some((variable, fields))
}
