//! Which component comes after which.

use std::collections::BTreeSet;

use super::{
    composition::{Component, StepNumber},
    oracle::Oracle,
};

/// Pairs of components, the earlier one first, directly or through others.
pub struct Order(BTreeSet<(usize, usize)>);

impl Order {
    /// The pairs whose updates must be in order.
    pub fn of_updates(oracle: &Oracle) -> Self {
        let composition = oracle.composition;
        let mut pairs = BTreeSet::new();
        for step in 1..=composition.last_step {
            let links = links(oracle, step, composition.orders_updates);
            let is_ordered = |at| is_in_turn(oracle, at, step);
            let all = Self::through(oracle, links).0.into_iter();
            pairs.extend(all.filter(|&(first, then)| is_ordered(first) && is_ordered(then)));
        }
        Self(pairs)
    }

    pub fn before(&self, at: usize) -> impl Iterator<Item = usize> {
        self.0.iter().filter(move |pair| pair.1 == at).map(|pair| pair.0)
    }

    /// Nothing passes through a component that is switched off.
    fn through(oracle: &Oracle, mut links: BTreeSet<(usize, usize)>) -> Self {
        let wanted = (0..oracle.counts.len()).filter(|at| oracle.counts[*at] > 0);
        wanted.for_each(|between| join(&mut links, between));
        Self(links)
    }
}

/// The pairs that one step orders directly: by its rules, and perhaps by what its bodies must read.
pub fn links(oracle: &Oracle, step: StepNumber, with_reads: bool) -> BTreeSet<(usize, usize)> {
    let components = &oracle.composition.components;
    let rules = oracle.rules().filter(|rule| oracle.composition.step_of(rule) == step);
    let readers = components.iter().enumerate().filter(|(_, it)| with_reads && it.step == step);
    let reads = readers.filter_map(|(at, it)| Some((it.reads?, at)));
    // A managed resource is read under a condition, which doesn't count.
    let is_required = |read: &Component| read.is_group || !read.kind.is_managed();
    let reads = reads.filter(|&(read, at)| {
        is_required(&components[read]) && oracle.counts[read] > 0 && oracle.counts[at] > 0
    });
    rules.flat_map(|rule| pairs(rule)).chain(reads).collect()
}

/// Whether this step paces the component, or orders its updates.
pub fn is_in_turn(oracle: &Oracle, at: usize, step: StepNumber) -> bool {
    let component = &oracle.composition.components[at];
    let is_linked = || links(oracle, step, true).iter().any(|pair| pair.0 == at || pair.1 == at);
    component.pacing.is_some() && component.our_step() == step
        || oracle.composition.orders_updates && is_linked()
}

/// Whether the component has a place among removals, by a rule or as a paced group.
pub fn is_placed(oracle: &Oracle, at: usize) -> bool {
    oracle.composition.components[at].pacing.is_some()
        || oracle.composition.orders_removals && oracle.rules().any(|it| it.contains(&at))
}

fn pairs(rule: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    let all = rule.iter().flat_map(move |first| rule.iter().map(move |then| (*first, *then)));
    all.filter(|(first, then)| first < then)
}

fn join(pairs: &mut BTreeSet<(usize, usize)>, between: usize) {
    let known = pairs.clone();
    for (first, _) in known.iter().filter(|pair| pair.1 == between) {
        pairs.extend(known.iter().filter(|pair| pair.0 == between).map(|pair| (*first, pair.1)));
    }
}
