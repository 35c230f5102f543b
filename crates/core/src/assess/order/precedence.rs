//! The chains as one graph, whose size is resources plus steps, and never their product.
//!
//! Each set has an entry node that leads to its members, and an exit node that they lead to. Each
//! step after a chain's first has a gate, which the exit and the gate before it lead to.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use rollout_base::limits::{Budget, Exhausted};

use super::{Chain, Chains};
use crate::{
    common::{
        graph::Graph,
        id::{ResourceId, SetId},
    },
    render::Roster,
};

pub struct Precedence {
    pub graph: Graph,
    /// The nodes below this are the roster's resources.
    resources: usize,
    /// The nodes after each exit that [`Self::precedes`] has walked from.
    after_exit: RefCell<BTreeMap<usize, BTreeSet<usize>>>,
}

impl Precedence {
    pub fn new(roster: &Roster, chains: &Chains, includes: impl Fn(&Chain) -> bool) -> Self {
        let resources = roster.resources.len();
        let mut precedence = Self {
            graph: Graph::new(resources + 2 * chains.sets.len()),
            resources,
            after_exit: RefCell::default(),
        };
        let (mut entered, mut exited) =
            (vec![false; chains.sets.len()], vec![false; chains.sets.len()]);
        for chain in chains.chains.iter().filter(|chain| includes(chain)) {
            let mut last_gate = None;
            for (before, after) in chains.steps(chain).zip(chains.steps(chain).skip(1)) {
                let (exit, entry) = (precedence.exit(before), precedence.exit(after) + 1);
                let graph = &mut precedence.graph;
                let gate = graph.add_node();
                graph.add(exit, gate);
                graph.add(gate, entry);
                if let Some(last_gate) = last_gate.replace(gate) {
                    graph.add(last_gate, gate);
                }
                if !std::mem::replace(&mut exited[before], true) {
                    chains.sets[before].members.iter().for_each(|member| graph.add(member.0, exit));
                }
                if !std::mem::replace(&mut entered[after], true) {
                    chains.sets[after].members.iter().for_each(|member| graph.add(entry, member.0));
                }
            }
        }
        precedence
    }

    pub fn exit(&self, set: SetId) -> usize {
        self.resources + 2 * set.0
    }

    pub fn resource(&self, node: usize) -> Option<ResourceId> {
        (node < self.resources).then_some(ResourceId(node))
    }

    /// Whether anything comes after the resource.
    pub fn leads_on(&self, ResourceId(node): ResourceId) -> bool {
        self.graph.successors(node).next().is_some()
    }

    /// The resources of a cycle, each before the next, from the one with the lowest key.
    pub fn cycle(&self) -> Option<Vec<ResourceId>> {
        let nodes = self.graph.postorder().err()?;
        let mut cycle: Vec<_> = nodes.into_iter().filter_map(|node| self.resource(node)).collect();
        let lowest = (0..cycle.len()).min_by_key(|position| cycle[*position])?;
        cycle.rotate_left(lowest);
        Some(cycle)
    }

    /// Whether one resource comes before another, however far.
    pub fn precedes(
        &self,
        ResourceId(first): ResourceId,
        ResourceId(later): ResourceId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let mut after_exit = self.after_exit.borrow_mut();
        for exit in self.graph.successors(first) {
            let mut steps = 1;
            let after = after_exit.entry(exit).or_insert_with(|| {
                let mut reached = BTreeSet::new();
                self.graph.flood(exit, |node| reached.insert(node));
                steps += 4 * reached.len();
                reached
            });
            budget.spend(steps)?;
            if after.contains(&later) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
