//! Selectors that don't mean what they seem to.

use rollout_base::{
    fault::{Fault, quote, suggest},
    limits::Budget,
    pattern::{Anchoring, Pattern, glob_mistake},
};
use rollout_core::input::{Dialect, Input, Route};
use serde_json::Value as Json;

use super::{Earlier, items};

const RENAMED: &str = " (if you have renamed a live resource, also list it under moved)";

pub fn all(input: &Json, dialect: Dialect, earlier: &Earlier) -> Vec<Fault> {
    let lint = |(place, source, may_be_empty): (String, _, _)| {
        let message = check(source, dialect, earlier, may_be_empty)?;
        // Following a renamed key is the very mistake that the selector is there to stop.
        let remark = if place.starts_with("preventRemoval") { RENAMED } else { "" };
        Some(Fault::new(place, message + remark))
    };
    places(input).into_iter().filter_map(lint).collect()
}

/// An entry whose key nothing composes moves nothing, and holds the object.
pub fn moves(input: &Input, earlier: &Earlier) -> Vec<Fault> {
    let routes = input.moved.fixed_routes().into_iter().filter(|route| route.to == route.end);
    let astray = routes.filter(|it| earlier.knows_all_keys() && !earlier.keys.contains(&it.to));
    let fault = |route: Route| {
        let advice = suggest(&route.to, earlier.keys.iter().map(|key| &**key));
        let message = format!("nothing up to this step composes {}; {advice}", quote(&route.to));
        Fault::new(format!("{}.to", route.place()), message)
    };
    astray.map(fault).collect()
}

/// The place and text of each selector, and whether it is fine for it to match nothing.
fn places(input: &Json) -> Vec<(String, &str, bool)> {
    let mut lists = vec![
        ("preventRemoval".to_owned(), &input["preventRemoval"], false),
        ("labels.except".to_owned(), &input["labels"]["except"], false),
    ];
    for (place, entries, field) in [
        ("groups", &input["groups"], "members"),
        ("replace", &input["replace"], "match"),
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

fn check(source: &str, dialect: Dialect, earlier: &Earlier, may_be_empty: bool) -> Option<String> {
    let is_native = dialect == Dialect::Native;
    let budget = Budget::default();
    let anchoring = if is_native { Anchoring::Grouped } else { Anchoring::Pasted };
    let pattern = Pattern::new(source, anchoring, &budget).ok()?;
    if let Some(message) = glob_mistake(source) {
        // In the native dialect it is an error already.
        return (!is_native).then_some(message);
    }
    if !is_native && !source.starts_with('^') && !source.ends_with('$') && has_outer_bar(source) {
        return Some(format!(
            "{} is anchored as ^{source}$, so it also matches longer keys; write {}",
            quote(source),
            quote(&format!("({source})"))
        ));
    }
    let is_name = is_native && (source.starts_with("group/") || source.starts_with("lookup/"));
    let is_checkable = earlier.knows_all_keys() && !may_be_empty && !is_name;
    if is_checkable && earlier.keys.iter().all(|key| pattern.matches(key, &budget) == Ok(false)) {
        let advice = match earlier.keys.len() {
            0 => "put this step after those that compose".to_owned(),
            _ => suggest(source, earlier.keys.iter().map(|key| &**key)),
        };
        return Some(format!(
            "{} matches nothing that is composed up to this step; {advice}",
            quote(source)
        ));
    }
    None
}

/// Whether it has a `|` that is not escaped, in a class or in a group.
fn has_outer_bar(source: &str) -> bool {
    let (mut depth, mut in_class) = (0_usize, false);
    let mut characters = source.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '[' | ']' => in_class = c == '[',
            _ if in_class => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '|' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}
