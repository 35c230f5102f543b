//! The plan as a Mermaid flowchart. The members of a replicated group share one node.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use crate::{
    plan::{Action, Plan, in_natural_order},
    report::{groups::Group, mask::Mask},
};

pub fn chart(nodes: &str) -> String {
    format!("flowchart LR\n{nodes}")
}

pub fn chart_of_groups(groups: &[Group]) -> String {
    let subgraph = |(at, group): (usize, &Group)| {
        let title = escape(&format!("{}: {}", group.title(), group.first.report.headline));
        format!("  subgraph g{at}[\"{title}\"]\n{}  end\n", group.first.rendered)
    };
    chart(&groups.iter().enumerate().map(subgraph).collect::<Vec<_>>().concat())
}

/// A plan's `position` in a list keeps its nodes apart from the other plans'.
pub fn nodes(plan: &Plan, mask: &Mask, position: Option<usize>) -> String {
    let own = position.map(|at| format!("x{at}")).unwrap_or_default();
    let escape = |text: &str| escape(&mask.text(text));
    let with = |action| plan.changes.iter().filter(move |change| change.action == action);
    let fates =
        [(Action::Move, "moved"), (Action::Change, "changed"), (Action::Replace, "replaced")];
    let fates: BTreeMap<&str, &str> = (fates.into_iter())
        .flat_map(|(action, fate)| with(action).map(move |change| (&*change.key, fate)))
        .collect();
    let mut keys = in_natural_order(plan.resources.keys());
    keys.sort_by_key(|key| (plan.never_created.contains_key(*key), plan.resources[*key].created));

    // Keys may hold anything, so nodes are numbered.
    let (mut nodes, mut node_of, mut by_name) =
        (Vec::<Vec<&str>>::new(), BTreeMap::new(), BTreeMap::new());
    for key in keys {
        let group = plan.resources[key].group.as_deref();
        let name = (group.ok_or(key), plan.never_created.contains_key(key));
        let node = *by_name.entry(name).or_insert(nodes.len());
        nodes.resize_with(nodes.len().max(node + 1), Vec::new);
        nodes[node].push(key);
        node_of.insert(key, node);
    }

    let mut out = String::new();
    if !plan.skipped_steps.is_empty() {
        let _ = writeln!(out, "  {own}incomplete[\"This plan is incomplete: a step was not run\"]");
    }
    let mut edges = BTreeSet::new();
    for (node, keys) in nodes.iter().enumerate() {
        let Some(first) = keys.first() else { continue };
        let planned = &plan.resources[*first];
        let name = match &planned.group {
            Some(group) if keys.len() > 1 => format!("{group} × {}", keys.len()),
            _ => (*first).to_owned(),
        };
        let never = plan.never_created.contains_key(*first).then_some("never created");
        let fate = never.or_else(|| keys.iter().find_map(|key| fates.get(key).copied()));
        let fate = fate.map(|it| format!("<br>{it}")).unwrap_or_default();
        let _ = writeln!(
            out,
            "  {own}n{node}[\"{}<br>{}{fate}\"]",
            escape(&name),
            escape(&planned.kind)
        );
        let before = keys.iter().flat_map(|key| &plan.resources[*key].waits_for);
        edges.extend(
            before
                .filter_map(|key| Some((*node_of.get(key.as_str())?, node)))
                .filter(|(from, to)| from != to),
        );
    }
    for (node, change) in with(Action::Remove).chain(with(Action::Orphan)).enumerate() {
        let (key, kind) = (escape(&change.key), escape(&change.kind));
        let fate = if change.action == Action::Orphan { "orphaned" } else { "removed" };
        let _ = writeln!(out, "  {own}r{node}[\"{key}<br>{kind}<br>{fate}\"]");
    }
    for (from, to) in edges {
        let _ = writeln!(out, "  {own}n{from} --> {own}n{to}");
    }
    out
}

fn escape(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " -_./:×".contains(c);
    text.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
        .collect()
}
