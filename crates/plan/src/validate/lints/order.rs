//! Rules that can't give the order that they seem to.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::{
    fault::{Fault, quote},
    limits::Budget,
};
use rollout_core::{
    assess::{
        order,
        order::{Chain, Chains},
    },
    call::Call,
    common::id::GroupId,
    input::{Dialect, Form, Input, Selector, Step},
    render::{Composed, Origin, Roster},
};
use rollout_wire::{Request, Resource, Text};

use super::{Earlier, keys};
use crate::files::manifests::Severity;

pub fn all(mut input: Input, earlier: &Earlier) -> Vec<(Severity, Fault)> {
    let mut found: Vec<_> = [shadowed_steps(&input), vanishing_steps(&input, earlier)]
        .into_iter()
        .flatten()
        .map(|fault| (Severity::Warning, fault))
        .collect();
    let creates = |chain: &Chain| chain.orders_creation;
    let orders_creation: Vec<bool> = input.rules.iter().map(|rule| rule.orders_creation).collect();
    for rule in &mut input.rules {
        rule.orders_creation &= rule.condition.take().is_none();
    }
    if let Some(cycle) = cycle(&input, earlier, creates, order::NO_CREATION) {
        let is_fatal = input.dialect == Dialect::Native;
        found.push((if is_fatal { Severity::Error } else { Severity::Warning }, cycle));
        return found;
    }
    for (rule, orders) in input.rules.iter_mut().zip(orders_creation) {
        rule.orders_creation = orders;
    }
    if let Some(cycle) = cycle(&input, earlier, creates, order::NO_CREATION) {
        let message = format!("if their conditions hold at once, {}", cycle.message);
        found.push((Severity::Warning, Fault::new(cycle.place, message)));
    } else if input.order_removals {
        let cycle = cycle(&input, earlier, |chain| chain.orders_deletion, "they order no removal");
        found.extend(cycle.map(|cycle| (Severity::Warning, cycle)));
    }
    found
}

/// Runs the function's own ordering over a sketch of the resources.
fn cycle(
    input: &Input,
    earlier: &Earlier,
    includes: fn(&Chain) -> bool,
    effect: &str,
) -> Option<Fault> {
    let (request, budget) = (Request::default(), Budget::default());
    let mut call = Call::new(input, &request, 0, &budget);
    let roster = Roster::new(&call, sketch(input, earlier)).ok()?;
    let chains = Chains::resolve(&mut call, &roster).ok()?;
    order::cycle(&roster, &chains, includes, effect)
}

/// Steps whose resources all belong to an earlier step of their rule.
fn shadowed_steps(input: &Input) -> Vec<Fault> {
    let mut found = Vec::new();
    for rule in &input.rules {
        let (mut seen, mut prefixes) = (BTreeSet::new(), Vec::<(&str, &Step)>::new());
        for (at, step) in rule.steps.iter().enumerate().filter(|(_, step)| step.except.is_empty()) {
            let pattern =
                if let [Selector::Pattern(only)] = &step.select[..] { Some(only) } else { None };
            let pattern = pattern.filter(|pattern| pattern.literal().is_none());
            let wider = pattern
                .and_then(|p| prefixes.iter().find(|(prefix, _)| p.prefix().starts_with(prefix)));
            let earlier =
                if seen.insert(&step.label) { wider.map(|(_, wider)| *wider) } else { Some(step) };
            found.extend(earlier.map(|earlier| {
                let message = format!(
                    "all that {} matches is in the earlier step {} already, so this step is passed over; \
                     narrow or remove one",
                    quote(&step.label),
                    quote(&earlier.label)
                );
                Fault::new(format!("{}.sequence[{at}]", rule.place), message)
            }));
            // In the native dialect, the narrower step keeps its resources.
            let shadows = input.dialect == Dialect::Sequencer;
            let wide = pattern.filter(|pattern| shadows && pattern.takes_any_suffix());
            prefixes.extend(wide.map(|pattern| (pattern.prefix(), step)));
        }
    }
    found
}

/// Steps that a `condition` can leave empty, while a later one goes on waiting for them.
fn vanishing_steps(input: &Input, earlier: &Earlier) -> Vec<Fault> {
    let budget = Budget::default();
    let conditions: BTreeMap<&Text, &str> = (input.resources.iter())
        .filter_map(|entry| Some((&entry.name, entry.condition.as_ref()?.source().trim())))
        .collect();
    // The conditions of what a step matches, if each has one.
    let conditions_of = |step: &Step| -> Option<BTreeSet<&str>> {
        let mut found = BTreeSet::new();
        for selector in &step.select {
            let Selector::Pattern(pattern) = selector else { return None };
            let is_known = pattern.literal().is_some() || earlier.knows_all_keys();
            is_known.then_some(())?;
            for key in earlier.keys.iter().filter(|key| pattern.matches(key, &budget) == Ok(true)) {
                found.insert(*conditions.get(key)?);
            }
        }
        Some(found)
    };
    let mut found = Vec::new();
    let rules = input.rules.iter().filter(|rule| rule.orders_creation && rule.condition.is_none());
    for rule in rules.filter(|_| !conditions.is_empty()) {
        let all: Vec<_> = rule.steps.iter().map(conditions_of).collect();
        for (at, step) in rule.steps.iter().enumerate().filter(|(_, step)| !step.optional) {
            // Several conditions may be alternatives, of which one always holds.
            let Some(own) = all[at].as_ref().filter(|own| own.len() == 1).and_then(BTreeSet::first)
            else {
                continue;
            };
            let goes_too = |later: &Option<BTreeSet<&str>>| {
                later.as_ref().is_some_and(|later| later.iter().all(|it| it.contains(own)))
            };
            if let Some(waiter) = (at + 1..all.len()).find(|later| !goes_too(&all[*later])) {
                let message = format!(
                    "while the condition of {} is false this step matches nothing, and {} waits for \
                     ever; write {{match: [{}], optional: true}}",
                    quote(&step.label),
                    quote(&rule.steps[waiter].label),
                    step.label
                );
                found.push(Fault::new(format!("{}.sequence[{at}]", rule.place), message));
            }
        }
    }
    found
}

/// The known keys, and one made-up key for each other pattern.
fn sketch(input: &Input, earlier: &Earlier) -> Vec<Composed<'static>> {
    let budget = Budget::default();
    let mut groups: BTreeMap<Text, Option<GroupId>> =
        earlier.keys.iter().map(|key| (key.clone(), None)).collect();
    let mut selectors: Vec<&Selector> =
        input.rules.iter().flat_map(|rule| &rule.steps).flat_map(|step| &step.select).collect();
    for (position, group) in GroupId::each(&input.groups) {
        match &group.form {
            Form::Members(members) => selectors.extend(members),
            Form::Replicated(replicated) => groups
                .extend(keys::members(replicated).into_iter().map(|key| (key, Some(position)))),
        }
    }
    for selector in selectors {
        let Selector::Pattern(pattern) = selector else { continue };
        let matches = |key: &str| pattern.matches(key, &budget) == Ok(true);
        if pattern.literal().is_some() || !earlier.keys.iter().any(|key| matches(key)) {
            let examples = [
                pattern.source().to_string(),
                pattern.prefix().to_owned(),
                format!("{}1", pattern.prefix()),
            ];
            if let Some(example) = examples.into_iter().find(|example| matches(example)) {
                groups.entry(example.into()).or_default();
            }
        }
    }
    let resource = |(key, group)| Composed {
        origin: Some(Box::new(Origin { group, ..Origin::default() })),
        ..Composed::new(key, Some(Resource::default()))
    };
    groups.into_iter().map(resource).collect()
}
