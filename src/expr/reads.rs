//! What an expression reads, told from its tree.

use super::{
    tree::{Node, Variable},
    value::Val,
};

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
