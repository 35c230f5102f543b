//! A directed graph over numbered nodes. Nothing here recurses, so a long chain is safe.

const NONE: usize = usize::MAX;

/// Each node's edges form a linked list in one array, which saves an allocation for every node.
pub struct Graph {
    last_edge: Vec<usize>,
    /// Each edge's target, and the edge that its source had before it.
    edges: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    OnPath,
    Done,
}

impl Graph {
    pub fn new(nodes: usize) -> Self {
        Self { last_edge: vec![NONE; nodes], edges: Vec::with_capacity(2 * nodes) }
    }

    pub fn len(&self) -> usize {
        self.last_edge.len()
    }

    pub fn add_node(&mut self) -> usize {
        self.last_edge.push(NONE);
        self.len() - 1
    }

    pub fn add(&mut self, from: usize, to: usize) {
        let previous = std::mem::replace(&mut self.last_edge[from], self.edges.len());
        self.edges.push((to, previous));
    }

    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        let first = self.edges.get(self.last_edge[node]);
        std::iter::successors(first, |(_, previous)| self.edges.get(*previous)).map(|edge| edge.0)
    }

    /// The same nodes, with every edge turned around.
    pub fn reversed(&self) -> Self {
        let mut reversed = Self::new(self.len());
        for from in 0..self.len() {
            self.successors(from).for_each(|to| reversed.add(to, from));
        }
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
        let mut visits = vec![Visit::New; self.len()];
        let mut order = Vec::with_capacity(self.len());
        let mut path = Vec::new();
        for root in 0..self.len() {
            let mut entering = (visits[root] == Visit::New).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    visits[node] = Visit::OnPath;
                    path.push((node, self.successors(node)));
                }
                let Some((node, successors)) = path.last_mut() else { break };
                match successors.next().map(|next| (next, visits[next])) {
                    Some((next, Visit::New)) => entering = Some(next),
                    Some((next, Visit::OnPath)) => {
                        let nodes = path.iter().map(|(node, _)| *node);
                        return Err(nodes.skip_while(|node| *node != next).collect());
                    }
                    Some((_, Visit::Done)) => {}
                    None => {
                        visits[*node] = Visit::Done;
                        order.push(*node);
                        path.pop();
                    }
                }
            }
        }
        Ok(order)
    }

    /// For each node, whether it lies on a cycle. This is Kosaraju's algorithm.
    pub fn cyclic(&self) -> Vec<bool> {
        let (mut is_seen, mut finished) = (vec![false; self.len()], Vec::new());
        let mut pending: Vec<(usize, bool)> = (0..self.len()).map(|node| (node, false)).collect();
        while let Some((node, is_finished)) = pending.pop() {
            if is_finished {
                finished.push(node);
            } else if !std::mem::replace(&mut is_seen[node], true) {
                pending.push((node, true));
                pending.extend(self.successors(node).map(|next| (next, false)));
            }
        }
        let (backward, mut is_cyclic) = (self.reversed(), vec![false; self.len()]);
        let mut is_placed = vec![false; self.len()];
        for root in finished.into_iter().rev() {
            if !is_placed[root] {
                backward.flood(root, |node| {
                    let is_new = !std::mem::replace(&mut is_placed[node], true);
                    is_cyclic[node] |= is_new;
                    is_new
                });
                is_placed[root] = true;
            }
        }
        is_cyclic
    }

    /// The same, without the edges that leave some nodes.
    pub fn ending_at(&self, is_end: impl Fn(usize) -> bool) -> Self {
        let kept = |(node, edge): (usize, &usize)| if is_end(node) { NONE } else { *edge };
        let last_edge = self.last_edge.iter().enumerate().map(kept).collect();
        Self { last_edge, edges: self.edges.clone() }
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
