//! Works out each resource's marks, and the order that they give together.
//!
//! A resource keeps a place that the input no longer gives it for as long as the chain matters:
//! while anything in it is leaving, or has yet to settle after losing its own place.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::limits::{Budget, Exhausted};
use rollout_wire::Text;

use super::{RemovalNode, Role};
use crate::{
    common::graph::Graph,
    kube::order_marks::{OrderMarks, Place, TypeMeta},
};

pub struct Layout {
    marks: Vec<OrderMarks>,
    is_unnoted: Vec<bool>,
    order: Graph,
    /// Some mark could go, if nothing that it is there for still terminates.
    pub has_stale_marks: bool,
}

impl Layout {
    /// No mark is dropped unless the nodes are known to include all leftovers.
    pub fn new(
        nodes: &[RemovalNode],
        is_complete: bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let former = |node: &'_ RemovalNode| -> Vec<Place> {
            node.live_marks.places.difference(&node.places).cloned().collect()
        };
        let busy = nodes.iter().filter(|node| node.role != Role::AtRest);
        let open: BTreeSet<Text> = busy.flat_map(former).map(|place| place.chain).collect();
        let keeps_all = |node: &RemovalNode| !is_complete || node.is_unowned;
        let mut marks = Vec::with_capacity(nodes.len());
        let mut has_stale_marks = false;
        for node in nodes {
            let mut kept = former(node);
            has_stale_marks |= !kept.is_empty();
            kept.retain(|place| keeps_all(node) || open.contains(&place.chain));
            marks.push(OrderMarks {
                places: node.places.iter().cloned().chain(kept).collect(),
                ..OrderMarks::default()
            });
        }
        let mut order = graph(&marks, budget)?;
        // A resource that has moved has its old place and its new one, which can form a cycle. No
        // order follows from such a resource.
        if has_stale_marks && order.postorder().is_err() {
            let is_cyclic = order.cyclic();
            let stays = |at: usize| nodes.get(at).is_some_and(|node| node.role.stays());
            order = order.ending_at(|at| is_cyclic[at] && stays(at));
        }
        let mut layout =
            Self { marks, is_unnoted: vec![false; nodes.len()], order, has_stale_marks };
        layout.note_kinds(nodes, budget)?;
        let mut must_forget = false;
        for (node, marks) in nodes.iter().zip(&mut layout.marks) {
            let has_stale_kind = !node.live_marks.kinds.is_subset(&marks.kinds);
            layout.has_stale_marks |= has_stale_kind;
            must_forget |=
                has_stale_kind && node.role != Role::Terminating && !marks.places.is_empty();
            if keeps_all(node) {
                marks.kinds.extend(node.live_marks.kinds.iter().cloned());
            }
        }
        // What goes next may take the kind's CRD along, and a look-up would then block Crossplane.
        if must_forget {
            layout.is_unnoted.fill(true);
        }
        Ok(layout)
    }

    /// Gives each resource the kinds of those after it. Only the kinds of objects that exist are
    /// noted, since asking for one whose CRD is missing would fail the reconcile.
    fn note_kinds(&mut self, nodes: &[RemovalNode], budget: &Budget) -> Result<(), Exhausted> {
        let mut by_kind: BTreeMap<&TypeMeta, Vec<usize>> = BTreeMap::new();
        for (at, node) in nodes.iter().enumerate().filter(|(_, node)| node.exists()) {
            by_kind.entry(&node.kind).or_default().push(at);
        }
        let backward = self.order.reversed();
        for (kind, objects) in by_kind {
            budget.spend(2 * backward.len())?;
            let is_before = backward.reach(objects.iter().copied());
            // A paced group's cap counts its terminating members of every kind.
            let places: BTreeSet<&Place> =
                objects.iter().flat_map(|at| &nodes[*at].live_marks.places).collect();
            let is_beside = |node: &RemovalNode| {
                node.live_marks.places.iter().any(|it| it.is_of_group() && places.contains(it))
            };
            let mut lacking = Vec::new();
            for (at, node) in nodes.iter().enumerate().filter(|(_, node)| node.kind != *kind) {
                if is_before[at] || is_beside(node) {
                    self.marks[at].kinds.insert(kind.clone());
                }
                let can_note = node.exists() && node.role != Role::Terminating;
                lacking.extend(
                    (is_before[at] && can_note && !node.live_marks.kinds.contains(kind))
                        .then_some(at),
                );
            }
            let is_after_lacking = self.order.reach(lacking);
            for at in objects {
                self.is_unnoted[at] = is_after_lacking[at];
            }
        }
        Ok(())
    }

    /// Returns the order.
    pub fn apply(self, nodes: &mut [RemovalNode]) -> Graph {
        for ((node, marks), is_unnoted) in nodes.iter_mut().zip(self.marks).zip(self.is_unnoted) {
            node.marks = marks;
            node.is_unnoted |= is_unnoted;
        }
        self.order
    }
}

/// Each place has an entry node that leads to its resources, and an exit node that they lead to.
/// So the graph's size is resources plus places, and never their product.
fn graph(marks: &[OrderMarks], budget: &Budget) -> Result<Graph, Exhausted> {
    type Lanes<'m> = BTreeMap<Option<&'m Text>, BTreeMap<i64, (usize, usize)>>;
    let mut graph = Graph::new(marks.len());
    let mut chains: BTreeMap<&Text, Lanes> = BTreeMap::new();
    for (at, marks) in marks.iter().enumerate() {
        for place in &marks.places {
            let lane =
                chains.entry(&place.chain).or_default().entry(place.lane.as_ref()).or_default();
            let (entry, exit) =
                *lane.entry(place.position).or_insert_with(|| (graph.add_node(), graph.add_node()));
            graph.add(entry, at);
            graph.add(at, exit);
        }
    }
    for mut lanes in chains.into_values() {
        let shared = lanes.remove(&None).unwrap_or_default();
        if lanes.is_empty() {
            lanes.insert(None, BTreeMap::new());
        }
        for lane in lanes.into_values() {
            let mut places: Vec<_> = lane.iter().chain(&shared).collect();
            budget.spend(10 * places.len())?;
            places.sort();
            let mut before: Option<usize> = None;
            for position in places.chunk_by(|a, b| a.0 == b.0) {
                let after = graph.add_node();
                for (_, (entry, exit)) in position {
                    before.inspect(|before| graph.add(*before, *entry));
                    graph.add(*exit, after);
                }
                before.replace(after).inspect(|before| graph.add(*before, after));
            }
        }
    }
    Ok(graph)
}
