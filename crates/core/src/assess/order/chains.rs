//! Resolves the rules against a call's resources, into chains of sets of resources.

use std::collections::{BTreeMap, btree_map::Entry};

use rollout_base::{fault::Fault, limits::Budget};
use rollout_expr::{Bindings, Expression};
use rollout_wire::Text;

use crate::{
    assess::lookups::LookupState,
    call::Call,
    common::id::{ResourceId, SetId},
    input::{Form, Input, Rule, Selector, Step},
    render::{Body, Composed, Roster},
};

/// Steps for each set, and each place in a chain. The rate bounds their memory.
const SET_COST: usize = 20;

/// The resources of one step.
#[derive(Default)]
pub struct Set {
    /// The step as the user wrote it.
    pub label: Text,
    /// The captured value that this part of the step is for.
    pub value: Option<Text>,
    /// The resources that are wanted.
    pub members: Vec<ResourceId>,
    /// The resources that are live, and no longer wanted.
    pub leaving: Vec<ResourceId>,
    /// Having no members, it is passed over instead of blocking the steps after it.
    pub is_passed_over: bool,
    /// A look-up of the step that is not ready, in words that complete "waits for …".
    pub awaited_lookup: Option<Text>,
}

/// One application of a rule.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Chain<'a> {
    /// `None` for the rule that wave annotations form, and for a read.
    pub rule: Option<&'a Rule>,
    /// The applications of a rule may share some.
    pub sets: Vec<SetId>,
    /// The rule's condition is false.
    pub is_lifted: bool,
    pub orders_creation: bool,
    pub orders_deletion: bool,
    /// Live state has a part in whether, or how, it orders.
    pub reads_live_state: bool,
    /// It puts a resource before those whose bodies read it.
    pub is_read: bool,
}

#[derive(Default)]
pub struct Chains<'a> {
    pub sets: Vec<Set>,
    pub chains: Vec<Chain<'a>>,
}

impl<'a> Chains<'a> {
    pub fn resolve(call: &mut Call<'a>, roster: &Roster) -> Result<Self, Fault> {
        Self::with_lookups(call, roster, &[])
    }

    pub fn with_lookups(
        call: &mut Call<'a>,
        roster: &Roster,
        lookups: &[LookupState],
    ) -> Result<Self, Fault> {
        let mut chains = Self::default();
        // For each resource, the last rule that gave it a step, and that step.
        let mut owners = vec![None; roster.resources.len()];
        for (position, rule) in call.input.rules.iter().enumerate() {
            let holds = rule
                .condition
                .as_ref()
                .map_or(Ok(true), |c| c.test(&call.evaluator, Bindings::NONE));
            let holds = call.or_warn(holds, true)?;
            let mut sets = divide(call, rule, position, roster, &mut owners)?;
            for (set, step) in sets.iter_mut().zip(&rule.steps).filter(|_| !lookups.is_empty()) {
                set.await_lookups(step, lookups);
            }
            let applications = match &rule.per {
                Some(name) => chains.per_value(rule, name, sets, roster, call.budget)?,
                None => vec![sets.into_iter().map(|set| chains.add(set)).collect()],
            };
            chains.chains.extend(applications.into_iter().map(|sets| Chain {
                rule: Some(rule),
                sets,
                is_lifted: !holds,
                orders_creation: rule.orders_creation && holds,
                orders_deletion: rule.orders_deletion,
                reads_live_state: rule.condition.as_ref().is_some_and(Expression::reads_live_state),
                is_read: false,
            }));
        }
        chains.add_waves(roster);
        Ok(chains)
    }

    /// The sets of a chain that take part in ordering.
    pub fn steps<'s>(&'s self, chain: &'s Chain) -> impl Iterator<Item = SetId> + Clone + 's {
        chain.sets.iter().copied().filter(|set| !self.sets[*set].is_passed_over)
    }

    fn add(&mut self, set: Set) -> SetId {
        self.sets.push(set);
        SetId(self.sets.len() - 1)
    }

    /// One application for each value that the group `name` captures in a desired key.
    fn per_value(
        &mut self,
        rule: &Rule,
        name: &str,
        sets: Vec<Set>,
        roster: &Roster,
        budget: &Budget,
    ) -> Result<Vec<Vec<SetId>>, Fault> {
        let mut split = Vec::new();
        let mut values = std::collections::BTreeSet::new();
        for (step, set) in rule.steps.iter().zip(&sets) {
            let mut by_value: BTreeMap<Option<Text>, Vec<ResourceId>> = BTreeMap::new();
            for &at in set.members.iter().chain(&set.leaving) {
                let value = captured(step, name, &roster[at], budget)?;
                values.extend(value.clone().filter(|_| roster[at].is_wanted()).map(Some));
                by_value.entry(value).or_default().push(at);
            }
            split.push(by_value);
        }
        if values.is_empty() {
            values.insert(None);
        }
        budget.spend(SET_COST.saturating_mul(values.len()).saturating_mul(sets.len()))?;
        let mut applications = vec![Vec::new(); values.len()];
        for ((step, set), by_value) in rule.steps.iter().zip(sets).zip(split) {
            if !step.select.iter().any(|selector| selector.captures(name)) {
                let shared = self.add(set);
                for sets in &mut applications {
                    sets.push(shared);
                }
                continue;
            }
            for (value, sets) in values.iter().zip(&mut applications) {
                let own = value.as_ref().and_then(|_| by_value.get(value));
                let resources: Vec<ResourceId> =
                    by_value.get(&None).into_iter().chain(own).flatten().copied().collect();
                budget.spend(resources.len())?;
                let mut part = Set::new(step, resources, roster, set.is_passed_over);
                part.awaited_lookup.clone_from(&set.awaited_lookup);
                part.is_passed_over &= set.awaited_lookup.is_none();
                sets.push(self.add(Set { value: value.clone(), ..part }));
            }
        }
        Ok(applications)
    }

    pub fn add_read(&mut self, sources: Vec<ResourceId>, readers: Vec<ResourceId>) {
        if !sources.is_empty() && !readers.is_empty() {
            let sets =
                [sources, readers].map(|members| self.add(Set { members, ..Set::default() }));
            self.chains.push(Chain { sets: sets.into(), is_read: true, ..Chain::default() });
        }
    }

    fn add_waves(&mut self, roster: &Roster) {
        let mut waves: BTreeMap<i64, Vec<ResourceId>> = BTreeMap::new();
        let mut reads_live_state = false;
        for (id, resource) in roster.iter().filter(|(_, resource)| resource.is_wanted()) {
            if let Some(wave) = resource.wave {
                waves.entry(wave).or_default().push(id);
                reads_live_state |=
                    resource.reads_live_state() || !matches!(resource.body, Body::Whole);
            }
        }
        if waves.len() > 1 {
            let set = |(wave, members)| Set {
                label: format!("wave {wave}").into(),
                members,
                ..Set::default()
            };
            let sets = waves.into_iter().map(|wave| self.add(set(wave))).collect();
            self.chains.push(Chain {
                sets,
                orders_creation: true,
                orders_deletion: true,
                reads_live_state,
                ..Chain::default()
            });
        }
    }
}

impl Set {
    fn new(step: &Step, mut members: Vec<ResourceId>, roster: &Roster, was_emptied: bool) -> Self {
        let leaving = members.extract_if(.., |at| !roster[*at].is_wanted()).collect();
        let has_pattern = step.select.iter().any(|it| matches!(it, Selector::Pattern(_)));
        let is_passed_over = members.is_empty() && (step.optional || !has_pattern || was_emptied);
        Self { label: step.label.clone(), members, leaving, is_passed_over, ..Self::default() }
    }

    fn await_lookups(&mut self, step: &Step, lookups: &[LookupState]) {
        self.awaited_lookup = step.select.iter().find_map(|selector| {
            let Selector::Lookup(at) = selector else { return None };
            let state = &lookups[*at];
            state.awaited.clone().filter(|_| !(step.optional && state.is_absent))
        });
        self.is_passed_over &= self.awaited_lookup.is_none();
    }
}

/// Gives each resource one step of the rule: the one that names it, else the narrowest that matches,
/// else the first. function-sequencer's dialect knows no narrowest.
fn divide(
    call: &Call,
    rule: &Rule,
    position: usize,
    roster: &Roster,
    owners: &mut [Option<(usize, usize)>],
) -> Result<Vec<Set>, Fault> {
    let budget = call.budget;
    budget.spend(SET_COST * rule.steps.len())?;
    let mut matches = Vec::with_capacity(rule.steps.len());
    for step in &rule.steps {
        let resources = roster.select_step(step, budget)?;
        budget.spend(resources.len().saturating_mul(step.select.len()) / 4)?;
        matches.push(resources);
    }
    for (index, (step, resources)) in rule.steps.iter().zip(&matches).enumerate() {
        let mut is_narrower_than = BTreeMap::new();
        for &at in resources {
            let takes = match owners[at].filter(|(rule, _)| *rule == position) {
                None => true,
                Some((_, owner)) if names(&rule.steps[owner], &roster[at]) => false,
                Some(_) if names(step, &roster[at]) => true,
                Some(_) if !call.is_native() => false,
                Some((_, owner)) => match is_narrower_than.entry(owner) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(unknown) => {
                        budget.spend(resources.len())?;
                        let other = (&rule.steps[owner], &matches[owner][..]);
                        *unknown.insert(is_narrower(call.input, (step, resources), other))
                    }
                },
            };
            if takes {
                owners[at] = Some((position, index));
            }
        }
    }
    let sets = rule.steps.iter().zip(matches).enumerate().map(|(index, (step, mut resources))| {
        let matched_any = resources.iter().any(|at| roster[*at].is_wanted());
        resources.retain(|at| owners[*at] == Some((position, index)));
        Set::new(step, resources, roster, matched_any)
    });
    Ok(sets.collect())
}

/// Whether a step matches a strict subset of the other's resources. While both match the same, their
/// selectors decide, so that `db-user-1` is in `db-user-.*` whether or not `db-.*` matches more.
fn is_narrower(
    input: &Input,
    (step, resources): (&Step, &[ResourceId]),
    (other, others): (&Step, &[ResourceId]),
) -> bool {
    let detail = |step: &Step| {
        let least = step.select.iter().filter_map(|selector| detail(input, selector)).min();
        (least, !step.except.is_empty())
    };
    resources.iter().all(|at| others.binary_search(at).is_ok())
        && (resources.len() < others.len() || detail(step) > detail(other))
}

/// How many bytes of a key the selector asks for, and whether it limits the rest. A selector that
/// can match only a part of another's keys never asks for less.
fn detail(input: &Input, selector: &Selector) -> Option<(usize, bool)> {
    let of_pattern = |selector: &Selector| match selector {
        Selector::Pattern(it) => Some((it.shortest_match(), !it.takes_any_suffix())),
        Selector::Group(_) | Selector::Lookup(_) => None,
    };
    let Selector::Group(group) = selector else { return of_pattern(selector) };
    match &input.groups[*group].form {
        Form::Members(members) => members.iter().filter_map(of_pattern).min(),
        Form::Replicated(replicated) => {
            let shape = replicated.members.shape();
            Some((shape.prefix.len() + shape.suffix.len(), true))
        }
    }
}

fn names(step: &Step, resource: &Composed) -> bool {
    step.select.iter().any(|selector| {
        matches!(selector, Selector::Pattern(pattern)
            if pattern.names(&resource.key) || resource.rollout_kind().is_some_and(|entry| pattern.names(entry.name)))
    })
}

/// `None` if only a selector without the group matches, which puts it in every application.
fn captured(
    step: &Step,
    name: &str,
    resource: &Composed,
    budget: &Budget,
) -> Result<Option<Text>, Fault> {
    for selector in step.select.iter().filter(|selector| selector.captures(name)) {
        let Selector::Pattern(pattern) = selector else { continue };
        for key in
            resource.rollout_kind().map(|entry| entry.name).into_iter().chain([&resource.key])
        {
            if pattern.matches(key, budget)? {
                return Ok(Some(pattern.capture(key, name, budget)?));
            }
        }
    }
    Ok(None)
}
