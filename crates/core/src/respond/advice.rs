//! Tells how to judge a resource whose kind has no rule, and whose status has no `Ready` condition.

use std::collections::BTreeSet;

use rollout_base::fault::{clip, some_of};
use rollout_wire::Document;
use serde_json::Value as Json;

use super::{Outcome, words::literal_selector};
use crate::{
    common::id::ResourceId,
    decide::{Blocker, Reason},
    kube::{health::NO_READY_CONDITION, recognize},
};

const RESOURCES_SHOWN: usize = 2;
const CONDITIONS_SHOWN: usize = 6;
const WORD_BYTES: usize = 64;
/// An entry must be printed whole, so a longer key gets none.
const KEY_BYTES: usize = 253;

/// How the types of conditions that stand for readiness end, the likeliest first.
const GOOD_ENDINGS: [&str; 7] =
    ["Available", "Healthy", "Ready", "Succeeded", "Complete", "Reconciled", "Synced"];

/// Advice on the first few such resources that something waits for.
pub fn on_unknown_kinds(outcome: &Outcome) -> Vec<String> {
    let blockers: BTreeSet<ResourceId> = (outcome.decisions.resources.iter())
        .filter_map(|decision| match decision.reason() {
            Some(Reason::After(Blocker::Resource(id))) => Some(id),
            _ => None,
        })
        .collect();
    ResourceId::each(&outcome.assessment.resources)
        .filter(|(_, facts)| facts.readiness == Err(NO_READY_CONDITION))
        .filter(|(id, facts)| facts.tracked.is_some() || blockers.contains(id))
        .filter_map(|(id, facts)| advise(&facts.key, outcome.roster[id].live?))
        .take(RESOURCES_SHOWN)
        .collect()
}

fn advise(key: &str, live: &Document) -> Option<String> {
    let status = live.map(&["status"]).filter(|it| !it.is_empty())?;
    // A managed resource or an XR will report `Ready`, and a check would release too early.
    let is_crossplanes =
        live.at(&["spec", "forProvider"]).is_some() || recognize::is_composite(live);
    if is_crossplanes || key.len() > KEY_BYTES {
        return None;
    }
    let listed: Vec<Document> = status.list(&["conditions"]).maps().collect();
    // Sorted, since a controller may write them in any order.
    let conditions: BTreeSet<[&str; 2]> =
        listed.iter().map(|it| it.strs(["type", "status"])).collect();
    let field = ["phase", "state"].map(|name| (name, status.str(&[name])));
    let field = field.into_iter().find(|(_, value)| is_word(value));

    let shown = (field.iter().map(|(name, value)| format!("status.{name}={value}"))).chain(
        conditions.iter().map(|[name, state]| {
            format!("{}={}", clip(name, WORD_BYTES), clip(state, "Unknown".len()))
        }),
    );
    let shown = some_of(shown, CONDITIONS_SHOWN);
    let (goal, expression) = suggest(&conditions, field);
    Some(format!(
        "{} has {}, so to {goal}, add to readiness.checks: {{match: [{}], expression: {}}}",
        clip(key, 80),
        if shown.is_empty() { "no condition, phase or state" } else { &shown },
        Json::from(literal_selector(key)),
        Json::from(expression),
    ))
}

/// What a check could wait for, in words and in CEL.
fn suggest(conditions: &BTreeSet<[&str; 2]>, field: Option<(&str, &str)>) -> (String, String) {
    let usable = || conditions.iter().filter(|[name, _]| is_word(name));
    let is_good = |name: &str, end| name.strip_suffix(end).is_some_and(|it| !it.ends_with("Not"));
    let good = GOOD_ENDINGS.iter().find_map(|end| usable().find(|[name, _]| is_good(name, *end)));
    let any_true = || usable().find(|[_, state]| *state == "True").filter(|_| field.is_none());
    match (good.or_else(any_true), field) {
        (Some([name, _]), _) => (
            format!("wait for {name}=True"),
            format!("object.status.conditions.exists(c, c.type == '{name}' && c.status == 'True')"),
        ),
        (None, Some((name, value))) => {
            (format!("take {value} as ready"), format!("object.status.{name} == '{value}'"))
        }
        (None, None) => ("take it as ready once it exists".into(), "true".into()),
    }
}

/// Free text may hold a secret, change at each call, or break out of its quotes.
fn is_word(text: &str) -> bool {
    (1..=WORD_BYTES).contains(&text.len())
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_./".contains(&it))
}
