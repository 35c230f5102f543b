//! A directed graph over numbered nodes. Nothing here recurses, so a long chain is safe.

use petgraph::{
    algo::{kosaraju_scc, toposort},
    graph::{DiGraph, NodeIndex},
};

#[derive(Clone)]
pub struct Graph(DiGraph<(), ()>);

impl Graph {
    pub fn new(nodes: usize) -> Self {
        let mut graph = Self(DiGraph::with_capacity(nodes, 2 * nodes));
        for _ in 0..nodes {
            graph.add_node();
        }
        graph
    }

    pub fn len(&self) -> usize {
        self.0.node_count()
    }

    pub fn add_node(&mut self) -> usize {
        self.0.add_node(()).index()
    }

    pub fn add(&mut self, from: usize, to: usize) {
        self.0.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
    }

    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.neighbors(NodeIndex::new(node)).map(NodeIndex::index)
    }

    /// The same nodes, with every edge turned around.
    pub fn reversed(&self) -> Self {
        let mut reversed = self.clone();
        reversed.0.reverse();
        reversed
    }

    /// For each node, whether an edge or more lead to it from one of `starts`.
    pub fn reach(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        for start in starts {
            self.flood(start, |node| !std::mem::replace(&mut reached[node], true));
        }
        reached
    }

    /// Every node, after all that it leads to; or else the nodes of a cycle, in order.
    pub fn postorder(&self) -> Result<Vec<usize>, Vec<usize>> {
        let order = toposort(&self.0, None).map_err(|_| self.first_cycle())?;
        Ok(order.into_iter().rev().map(NodeIndex::index).collect())
    }

    /// Starts at the first node that leads to a cycle, and keeps to such nodes until one repeats.
    fn first_cycle(&self) -> Vec<usize> {
        let is_cyclic = self.cyclic();
        let leads_to_cycle = self.reversed().reach((0..self.len()).filter(|node| is_cyclic[*node]));
        let (mut path, mut position) = (Vec::new(), vec![None; self.len()]);
        let mut next = leads_to_cycle.iter().position(|leads| *leads);
        while let Some(node) = next {
            if let Some(start) = position[node].replace(path.len()) {
                return path.split_off(start);
            }
            path.push(node);
            next = self.successors(node).find(|successor| leads_to_cycle[*successor]);
        }
        path
    }

    /// For each node, whether it lies on a cycle.
    pub fn cyclic(&self) -> Vec<bool> {
        let mut is_cyclic = vec![false; self.len()];
        for component in kosaraju_scc(&self.0) {
            for node in &component {
                is_cyclic[node.index()] = component.len() > 1 || self.0.contains_edge(*node, *node);
            }
        }
        is_cyclic
    }

    /// The same, without the edges that leave some nodes.
    pub fn ending_at(&self, is_end: impl Fn(usize) -> bool) -> Self {
        let is_kept = |edge| self.0.edge_endpoints(edge).filter(|(from, _)| !is_end(from.index()));
        Self(self.0.filter_map(|_, ()| Some(()), |edge, ()| is_kept(edge).map(drop)))
    }

    /// Walks out from `start`, and goes on from each node for which `enter` is true.
    pub fn flood(&self, start: usize, mut enter: impl FnMut(usize) -> bool) {
        let mut pending = Vec::new();
        let mut current = Some(start);
        while let Some(node) = current {
            pending.extend(self.successors(node).filter(|next| enter(*next)));
            current = pending.pop();
        }
    }
}
