//! Rules that can't give the order that they seem to.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::Value as Json;

use super::{Earlier, bodies, keys};
use crate::{
    assess::order::{Order, Precedence},
    call::Call,
    cli::manifests::Severity,
    common::id::GroupId,
    fault::{Fault, quote},
    input::{Dialect, Form, Input, Selector, Step},
    kube::names,
    limits::Budget,
    render::{Composed, Origin, Roster},
    wire::{Request, Resource, Text},
};

pub fn all(json: &Json, mut input: Input, earlier: &Earlier) -> Vec<(Severity, Fault)> {
    let mut found: Vec<_> =
        shadowed_steps(&input).into_iter().map(|fault| (Severity::Warning, fault)).collect();
    let orders_creation: Vec<bool> = input.rules.iter().map(|rule| rule.orders_creation).collect();
    for rule in &mut input.rules {
        rule.orders_creation &= rule.condition.take().is_none();
    }
    if let Err(cycle) = with_order(&input, earlier, |_, _| Vec::new()) {
        found.push((
            if input.dialect == Dialect::Native { Severity::Error } else { Severity::Warning },
            cycle,
        ));
        return found;
    }
    input
        .rules
        .iter_mut()
        .zip(orders_creation)
        .for_each(|(rule, orders)| rule.orders_creation = orders);
    let warnings =
        with_order(&input, earlier, |roster, order| unordered_reads(json, &input, roster, order))
            .unwrap_or_else(|cycle| {
                vec![Fault::new(
                    cycle.place,
                    format!("if their conditions hold at once, {}", cycle.message),
                )]
            });
    found.extend(warnings.into_iter().map(|fault| (Severity::Warning, fault)));
    found
}

/// Runs the engine's own ordering over a sketch of the resources. The error is a cycle.
fn with_order(
    input: &Input,
    earlier: &Earlier,
    inspect: impl FnOnce(&Roster, &Precedence) -> Vec<Fault>,
) -> Result<Vec<Fault>, Fault> {
    let (request, budget) = (Request::default(), Budget::default());
    let Ok(roster) = Roster::new(&request, sketch(input, earlier), input, &budget) else {
        return Ok(Vec::new());
    };
    let mut call = Call::new(input, &request, &budget);
    match (Order::resolve(&mut call, &roster), call.warnings.pop_first()) {
        _ if budget.is_exhausted() => Ok(Vec::new()),
        (_, Some(cycle)) => Err(Fault::new("rules", cycle)),
        (order, None) => Ok(inspect(&roster, &order?.creation)),
    }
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
            prefixes.extend(
                pattern.filter(|pattern| pattern.takes_any_suffix()).map(|p| (p.prefix(), step)),
            );
        }
    }
    found
}

/// Bodies that read an observed resource that no rule puts before them.
fn unordered_reads(json: &Json, input: &Input, roster: &Roster, order: &Precedence) -> Vec<Fault> {
    let Ok(read) = Regex::new(r"observed\.resources(?:\.(\w+)\.|\['([^']+)'\])") else {
        return Vec::new();
    };
    let is_guarded =
        |text: &str| ["has(", " in observed", names::WAVE].iter().any(|guard| text.contains(guard));
    let mut found = Vec::new();
    for (entry, place, body) in bodies(json).filter(|(entry, ..)| entry["condition"].is_null()) {
        let name = entry["name"].as_str().unwrap_or_default();
        let group =
            input.groups.iter().position(|group| place.starts_with("groups") && group.name == name);
        let reader =
            group.map_or_else(|| roster.find(name), |group| roster.groups[group].first().copied());
        let text = Some(body.to_string()).filter(|text| !is_guarded(text)).unwrap_or_default();
        for key in read.captures_iter(&text).map(|found| found.extract::<1>().1[0]) {
            let is_ordered =
                |(first, later)| order.precedes(first, later, &Budget::default()) != Ok(false);
            if !roster.find(key).zip(reader).is_none_or(is_ordered) {
                let message = format!(
                    "it reads {}, which no rule puts before it, so a new XR gets a Fatal result; add a rule",
                    quote(key)
                );
                found.push(Fault::new(&place, message));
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
