//! What an input of function-patch-and-transform expects each of its resources to report.

use std::collections::BTreeMap;

use regex_syntax::hir::{Class, Hir, HirKind};
use rollout_wire::Segment;
use serde_json::{Value as Json, json};

use super::{placeholders, reads::under_status};

/// As many as an AWS account's ID has.
const DIGITS: usize = 12;
const MOST_REPEATS: usize = 64;

#[derive(Default)]
pub struct Expected {
    /// Paths under `status`, each with a value if not just any will do. The first for a path counts.
    pub fields: Vec<(Vec<Segment>, Option<Json>)>,
    pub conditions: Vec<Json>,
}

pub fn add(input: &Json, by_key: &mut BTreeMap<String, Expected>) {
    for resource in items(&input["resources"]) {
        let key = resource["name"].as_str().unwrap_or_default();
        let expected = by_key.entry(key.to_owned()).or_default();
        let mut add = |path: &Json, value| {
            expected.fields.extend(path.as_str().and_then(under_status).map(|path| (path, value)));
        };
        for check in items(&resource["readinessChecks"]) {
            add(&check["fieldPath"], passing(check));
        }
        let in_set = |patch: &Json| {
            let mut sets = items(&input["patchSets"]);
            sets.find(|set| set["name"] == patch["patchSetName"]).map(|set| &set["patches"])
        };
        let own = items(&resource["patches"]);
        let patches = own.clone().chain(own.filter_map(in_set).flat_map(items));
        for patch in patches.filter(|it| it["type"].as_str().is_some_and(|it| it.contains("To"))) {
            let path = &patch["fromFieldPath"];
            let placeholder = placeholders::text(key, path.as_str().unwrap_or_default());
            add(path, accepted(&patch["transforms"][0], &placeholder));
            items(&patch["combine"]["variables"]).for_each(|it| add(&it["fromFieldPath"], None));
        }
        items(&resource["connectionDetails"]).for_each(|it| add(&it["fromFieldPath"], None));
        expected
            .fields
            .sort_by_key(|(path, value)| (value.is_none(), std::cmp::Reverse(path.len())));
        let checks = items(&resource["readinessChecks"]);
        expected.conditions.extend(checks.filter_map(|check| check.get("matchCondition").cloned()));
    }
}

fn items(list: &Json) -> std::slice::Iter<'_, Json> {
    list.as_array().map(|items| items.iter()).unwrap_or_default()
}

fn passing(check: &Json) -> Option<Json> {
    match check["type"].as_str()? {
        "MatchString" => Some(check["matchString"].clone()),
        "MatchInteger" => Some(check["matchInteger"].clone()),
        "MatchTrue" => Some(json!(true)),
        "MatchFalse" => Some(json!(false)),
        _ => None,
    }
}

/// A value that the transform takes, if it would fail on a plain placeholder.
fn accepted(transform: &Json, placeholder: &str) -> Option<Json> {
    if let Some(pattern) = transform["string"]["regexp"]["match"].as_str() {
        return Some(example(&regex_syntax::parse(pattern).ok()?, placeholder).into());
    }
    match (transform["type"].as_str()?, transform["convert"]["toType"].as_str()) {
        ("math", _) | ("convert", Some("int" | "int64" | "float64")) => Some(json!(1)),
        ("convert", Some("bool")) => Some(json!(true)),
        ("convert", Some("object")) => Some(json!("{}")),
        ("convert", Some("array")) => Some(json!("[]")),
        ("map", _) => transform["map"].as_object()?.keys().next().map(|key| json!(key)),
        _ if transform["string"]["type"] == "Join" => Some(json!([placeholder])),
        _ => None,
    }
}

/// A text that the pattern matches, with the placeholder wherever that fits.
fn example(pattern: &Hir, placeholder: &str) -> String {
    let allows = |pattern: &Hir, wanted: char| {
        matches!(pattern.kind(), HirKind::Class(Class::Unicode(class))
            if class.iter().any(|range| (range.start()..=range.end()).contains(&wanted)))
    };
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let first = class.iter().next().map(regex_syntax::hir::ClassUnicodeRange::start);
            "0a".chars().find(|it| allows(pattern, *it)).or(first).into_iter().collect()
        }
        HirKind::Repetition(repeated) => {
            let is_open = repeated.max.is_none();
            if is_open && placeholder.chars().all(|it| allows(&repeated.sub, it)) {
                return placeholder.to_owned();
            }
            let least = usize::try_from(repeated.min).unwrap_or(0).min(MOST_REPEATS);
            let is_number = is_open && allows(&repeated.sub, '0');
            let once = example(&repeated.sub, placeholder);
            once.repeat(if is_number {
                least.max(DIGITS)
            } else if once.len() > MOST_REPEATS {
                least.min(1)
            } else {
                least
            })
        }
        HirKind::Capture(group) => example(&group.sub, placeholder),
        HirKind::Concat(parts) => parts.iter().map(|part| example(part, placeholder)).collect(),
        HirKind::Alternation(choices) => {
            choices.iter().take(1).map(|first| example(first, placeholder)).collect()
        }
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::example;

    #[test]
    fn a_placeholder_matches_the_regex_that_will_read_it() {
        for (pattern, expected) in [
            (r"arn:aws:iam::(\d+):.*", "arn:aws:iam::000000000000:some-1"),
            (r"^projects/([^/]+)/(zones|regions)/[a-z]{2}$", "projects/some-1/zones/aa"),
        ] {
            assert_eq!(example(&regex_syntax::parse(pattern).unwrap(), "some-1"), expected);
        }
    }
}
