//! What compiles, but is unlikely to be meant.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::keys::{self, Earlier};
use crate::{
    call::Call,
    cli::manifests::Severity,
    fault::{Fault, quote, suggest},
    input::{Dialect, Form, Input, ListStrategy, Selector},
    limits::Budget,
    pattern::{Anchoring, Pattern},
    roster::{Origin, Roster, Slot},
    sequence,
    wire::{FieldPath, Request, Resource, Segment, Text},
};

pub fn all(json: &Json, mut input: Input, earlier: &Earlier) -> Vec<(Severity, Fault)> {
    let mut warnings = Vec::new();
    for (place, source, may_be_empty) in selectors(json) {
        let message = selector(source, input.dialect, earlier, may_be_empty);
        warnings.extend(message.map(|message| Fault::new(place, message)));
    }
    let waits = input.rules.iter().any(|rule| rule.orders_creation && rule.steps.len() > 1);
    if waits && !earlier.may_mark_ready {
        let message = format!(
            "no earlier step can mark a resource ready, so only the first step of each rule is ever \
             created; put function-auto-ready before this step, or use apiVersion: {}",
            crate::names::API_VERSION
        );
        warnings.push(Fault::new("rules", message));
    }
    warnings.extend(repeated_steps(&input));
    warnings.extend(computed_ids(&input));
    warnings.extend(unreachable_lists(&input));
    let cycle = cycle(&mut input, earlier);
    warnings.into_iter().map(|fault| (Severity::Warning, fault)).chain(cycle).collect()
}

/// The place and text of each selector, and whether it is fine for it to match nothing.
fn selectors(input: &Json) -> Vec<(String, &str, bool)> {
    fn items<'j>(
        list: &'j Json,
        place: &str,
    ) -> impl Iterator<Item = (String, &'j Json)> + use<'j> {
        let place = place.to_owned();
        list.as_array()
            .into_iter()
            .flatten()
            .enumerate()
            .map(move |(at, item)| (format!("{place}[{at}]"), item))
    }
    let mut lists = vec![
        ("preventRemoval".to_owned(), &input["preventRemoval"], false),
        ("labels.except".to_owned(), &input["labels"]["except"], false),
    ];
    for (place, entries, field) in [
        ("groups", &input["groups"], "members"),
        ("readiness.checks", &input["readiness"]["checks"], "match"),
        ("templates.apply", &input["templates"]["apply"], "match"),
        ("labels.paths", &input["labels"]["paths"], "match"),
    ] {
        lists.extend(
            items(entries, place)
                .map(|(place, entry)| (format!("{place}.{field}"), &entry[field], false)),
        );
    }
    for (place, rule) in items(&input["rules"], "rules") {
        let place = format!("{place}.sequence");
        for (place, step) in items(&rule["sequence"], &place) {
            lists.push((format!("{place}.match"), &step["match"], step["optional"] == true));
            lists.push((format!("{place}.except"), &step["except"], false));
        }
        lists.push((place, &rule["sequence"], false));
    }
    let texts = lists.into_iter().flat_map(|(place, list, may_be_empty)| {
        items(list, &place)
            .filter_map(move |(place, item)| Some((place, item.as_str()?, may_be_empty)))
    });
    texts.collect()
}

fn selector(
    source: &str,
    dialect: Dialect,
    earlier: &Earlier,
    may_be_empty: bool,
) -> Option<String> {
    let is_native = dialect == Dialect::Native;
    let budget = Budget::default();
    let pattern = Pattern::new(
        source,
        if is_native { Anchoring::Grouped } else { Anchoring::Pasted },
        &budget,
    )
    .ok()?;
    if let Some(regex) = glob_as_regex(source) {
        return Some(format!(
            "{} looks like a shell glob, but in a regex * repeats the character before it; write {}",
            quote(source),
            quote(&regex)
        ));
    }
    if !is_native && !source.starts_with('^') && !source.ends_with('$') && has_outer_bar(source) {
        return Some(format!(
            "{} is anchored as ^{source}$, so it also matches longer keys; write {}",
            quote(source),
            quote(&format!("({source})"))
        ));
    }
    let is_checkable =
        earlier.knows_all_keys() && !may_be_empty && !(is_native && source.starts_with("group/"));
    if is_checkable && earlier.keys.iter().all(|key| pattern.matches(key, &budget) == Ok(false)) {
        let mend = match earlier.keys.len() {
            0 => "put this step after those that compose".to_owned(),
            _ => suggest(source, earlier.keys.iter().map(|key| &**key)),
        };
        return Some(format!(
            "{} matches nothing that is composed up to this step; {mend}",
            quote(source)
        ));
    }
    None
}

/// Each character that is neither escaped nor in a class, with its position and its depth in groups.
fn bare_characters(source: &str) -> Vec<(usize, char, usize)> {
    let (mut found, mut depth, mut in_class) = (Vec::new(), 0_usize, false);
    let mut characters = source.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '[' | ']' => in_class = c == '[',
            _ if in_class => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => found.push((at, c, depth)),
        }
    }
    found
}

fn has_outer_bar(source: &str) -> bool {
    bare_characters(source).iter().any(|(_, c, depth)| *c == '|' && *depth == 0)
}

fn glob_as_regex(source: &str) -> Option<String> {
    let bare = bare_characters(source);
    let follows_literal = |at: usize| {
        at == 0
            || bare.iter().any(|(before, c, _)| {
                before + 1 == at && (c.is_ascii_alphanumeric() || "-_".contains(*c))
            })
    };
    let stars: Vec<usize> = bare
        .iter()
        .filter(|(at, c, _)| *c == '*' && follows_literal(*at))
        .map(|star| star.0)
        .collect();
    let mut regex = source.to_owned();
    stars.iter().rev().for_each(|at| regex.insert(*at, '.'));
    (!stars.is_empty()).then_some(regex)
}

fn repeated_steps(input: &Input) -> Vec<Fault> {
    let mut found = Vec::new();
    for rule in &input.rules {
        let mut seen = std::collections::BTreeSet::new();
        for (at, step) in rule.steps.iter().enumerate().filter(|(_, step)| step.except.is_empty()) {
            if !seen.insert(&step.label) {
                let message = format!(
                    "{} is in this rule already, and a resource has only its first step; remove one",
                    quote(&step.label)
                );
                found.push(Fault::new(format!("{}.sequence[{at}]", rule.place), message));
            }
        }
    }
    found
}

fn computed_ids(input: &Input) -> impl Iterator<Item = Fault> {
    let computed = input
        .rollout_kinds
        .iter()
        .filter(|entry| entry.id.as_ref().is_some_and(|id| id.fixed().is_none()));
    computed.map(|entry| {
        let message = "a provider adopts whatever has this ID, so if it comes from the XR, the XR's author \
                       can take over or delete any RolloutKind in the project; leave it out to derive one";
        Fault::new(format!("{}.rolloutKindId", entry.place), message)
    })
}

fn unreachable_lists(input: &Input) -> Vec<Fault> {
    let lists = input.templates.as_ref().map_or(&[][..], |templates| &templates.lists);
    let mut found = Vec::new();
    for rule in lists {
        let segments = rule.path.segments();
        let Some(last_wildcard) =
            segments.iter().rposition(|segment| *segment == Segment::Wildcard)
        else {
            continue;
        };
        let outer = FieldPath::from(segments[..last_wildcard].to_vec());
        let is_merged = lists.iter().any(|other| {
            other.path == outer && matches!(other.strategy, ListStrategy::Merge { .. })
        });
        // A wildcard may as well stand for the keys of a map, so only the well-known lists count.
        let is_list = matches!(outer.segments().last(), Some(Segment::Field(name)) if name.to_lowercase().ends_with("containers"));
        if is_list && !is_merged {
            let message = format!(
                "this has no effect while {outer} is replaced whole; add {{path: {outer}, strategy: merge, key: name}}"
            );
            found.push(Fault::new(format!("{}.path", rule.place), message));
        }
    }
    found
}

/// Runs the engine's own search over the known keys, and one made-up key for each other pattern.
fn cycle(input: &mut Input, earlier: &Earlier) -> Option<(Severity, Fault)> {
    let orders_creation: Vec<bool> = input.rules.iter().map(|rule| rule.orders_creation).collect();
    for rule in &mut input.rules {
        rule.orders_creation &= rule.condition.take().is_none();
    }
    if let Some(fault) = find_cycle(input, earlier) {
        return Some((
            if input.dialect == Dialect::Native { Severity::Error } else { Severity::Warning },
            fault,
        ));
    }
    input
        .rules
        .iter_mut()
        .zip(orders_creation)
        .for_each(|(rule, orders)| rule.orders_creation = orders);
    let fault = find_cycle(input, earlier)?;
    Some((
        Severity::Warning,
        Fault::new(fault.place, format!("if their conditions hold at once, {}", fault.message)),
    ))
}

fn find_cycle(input: &Input, earlier: &Earlier) -> Option<Fault> {
    let budget = Budget::default();
    let mut groups: BTreeMap<Text, Option<usize>> =
        earlier.keys.iter().map(|key| (key.clone(), None)).collect();
    let mut selectors: Vec<&Selector> =
        input.rules.iter().flat_map(|rule| &rule.steps).flat_map(|step| &step.select).collect();
    for (position, group) in input.groups.iter().enumerate() {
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
    let slot = |(key, group)| Slot {
        origin: Some(Box::new(Origin { group, ..Origin::default() })),
        ..Slot::new(key, Some(Resource::default()))
    };
    let request = Request::default();
    let roster =
        Roster::new(&request, groups.into_iter().map(slot).collect(), &input.groups, &budget)
            .ok()?;
    let mut call = Call::new(input, &request, &budget);
    let found =
        sequence::check_for_cycle(&mut call, &roster).err().filter(|_| !budget.is_exhausted());
    found.or_else(|| call.warnings.pop_first().map(|warning| Fault::new("rules", warning)))
}
