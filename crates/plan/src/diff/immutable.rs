//! Which fields a CRD, or Kubernetes, says can't change.

use std::sync::LazyLock;

use regex::Regex;
use rollout_core::kube;
use rollout_wire::Document;
use serde::Serialize;
use serde_json::Value as Json;

use super::{Field, Segment};
use crate::files::schemas;

/// How a CRD says that a field can't change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Immutable {
    /// The API server enforces it.
    Rule,
    Description,
}

/// Whether the field, or something around it, can't change. A rule on a field applies only while
/// the object has that field both before and after, which holds for the first `kept` steps.
pub fn immutable(mut schema: &Json, path: &[Segment], kept: usize) -> Option<Immutable> {
    let mut found = None;
    for (depth, step) in path.iter().enumerate() {
        let parent = schema;
        schema = match step {
            Segment::Field(name) => schemas::field(parent, name),
            Segment::Index(_) | Segment::Named(_) => &parent["items"],
        };
        let by_parent =
            matches!(step, Segment::Field(name) if has_rule(parent, &format!(".{name}")));
        if depth < kept && (by_parent || has_rule(schema, "")) {
            return Some(Immutable::Rule);
        }
        // A block's description often speaks of just one of its fields.
        let is_value = schema["properties"].is_null() && schema["items"]["properties"].is_null();
        if is_value && schema["description"].as_str().is_some_and(says_immutable) {
            found = Some(Immutable::Description);
        }
    }
    found
}

/// Marks the changes to fields that Kubernetes can't change in this object.
pub fn mark_built_in(object: &Document, changes: &mut [Field]) {
    for fixed in kube::immutable::fields(object) {
        let keys = fixed.keys().unwrap_or_default();
        let is_under = |change: &&mut Field| {
            let is_same = |(step, key): (&Segment, &&str)| matches!(step, Segment::Field(name) if name == key);
            change.path.len() >= keys.len() && change.path.iter().zip(&keys).all(is_same)
        };
        changes.iter_mut().filter(is_under).for_each(|it| it.immutable = Some(Immutable::Rule));
    }
}

/// Whether a rule demands that `self` and `oldSelf` agree, at this suffix of both.
fn has_rule(schema: &Json, suffix: &str) -> bool {
    let forms =
        [format!("self{suffix}==oldSelf{suffix}"), format!("oldSelf{suffix}==self{suffix}")];
    let rules = schema["x-kubernetes-validations"].as_array().into_iter().flatten();
    rules.filter_map(|entry| entry["rule"].as_str()).any(|rule| {
        let rule: String = rule.chars().filter(|c| !c.is_whitespace()).collect();
        let mut alternatives = rule.split("||").filter(|part| !part.starts_with("!has("));
        alternatives.next().is_some_and(|only| forms.iter().any(|form| form == only))
            && alternatives.next().is_none()
    })
}

fn says_immutable(description: &str) -> bool {
    static PHRASES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let phrases = [
            r"forces\s+(a\s+)?(new|re-?creation|replacement)",
            r"(^|\.\s+|\()immutable[.)]",
            r"(field|property|value|this|it)(\s+is|'s)\s+immutable",
            r"can(not|'t)\s+be\s+(changed|modified|updated)(\.|\s+(after|once))",
        ];
        Regex::new(&format!("(?i){}", phrases.join("|"))).ok()
    });
    PHRASES.as_ref().is_some_and(|phrases| phrases.is_match(description))
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;

    use super::{Immutable, Segment, immutable};

    #[test]
    fn a_field_is_immutable_by_a_rule_or_by_its_description() {
        let rule = |rule: &str| format!("x-kubernetes-validations: [{{rule: '{rule}'}}]");
        let (by_rule, by_words) = (Some(Immutable::Rule), Some(Immutable::Description));
        for (parent, field, kept, expected) in [
            (String::new(), rule("self == oldSelf"), 1, by_rule),
            (String::new(), rule("self == oldSelf"), 0, None),
            (String::new(), rule("self >= oldSelf"), 1, None),
            (rule("self.zone == oldSelf.zone"), String::new(), 1, by_rule),
            (rule("!has(oldSelf.zone) || self.zone == oldSelf.zone"), String::new(), 1, by_rule),
            (rule("self.moves || self.zone == oldSelf.zone"), String::new(), 1, None),
            (rule("self.zones == oldSelf.zones"), String::new(), 1, None),
            (String::new(), "description: Changing this forces a new disk".into(), 0, by_words),
            (String::new(), "description: Immutable. The zone.".into(), 1, by_words),
            (String::new(), "description: Makes the blobs immutable".into(), 1, None),
        ] {
            let schema = yaml(&format!("{{properties: {{zone: {{{field}}}}}, {parent}}}"));
            let found = immutable(&schema, &[Segment::Field("zone".into())], kept);
            assert_eq!(found, expected, "{schema}");
        }
    }
}
