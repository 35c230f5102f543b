//! What the CRDs of composed kinds say: their schemas, and which fields can't change.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::LazyLock,
};

use regex::Regex;
use serde::Serialize;
use serde_json::Value as Json;

use super::{diff::Step, openapi};
use crate::cli::{
    Failure,
    manifests::{self, Manifest, Unparsed},
    schemas,
    yaml::Node,
};

/// A provider has a thousand CRDs, so a file is parsed only once a kind that it names is needed.
#[derive(Default)]
pub struct Crds(RefCell<Library>);

#[derive(Default)]
struct Library {
    unparsed: Vec<Unparsed>,
    definitions: Vec<Json>,
    /// As the API server publishes them.
    documents: Vec<Json>,
    /// By `apiVersion` and `kind`. Null where there is none.
    schemas: BTreeMap<(String, String), Rc<Json>>,
}

/// How a CRD says that a field can't change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Immutable {
    /// The API server enforces it.
    Rule,
    Description,
}

impl Crds {
    pub(in crate::cli) fn read(
        paths: &[PathBuf],
        documents: Option<&Path>,
        xrds: &[Json],
    ) -> Result<Self, Failure> {
        let mut library = Library { definitions: xrds.to_vec(), ..Library::default() };
        for file in documents.map(|it| manifests::files(it, true)).transpose()?.unwrap_or_default()
        {
            let manifest = Manifest::read(&file)?;
            library.documents.extend(manifest.objects()?.iter().map(Node::to_json));
        }
        for path in paths {
            let before = library.unparsed.len();
            for file in manifests::files(path, true)? {
                let file = Unparsed::read(&file)?;
                library.unparsed.extend(file.text.contains("ResourceDefinition").then_some(file));
            }
            if library.unparsed.len() == before {
                return Err(Failure::Failed(format!("{} holds no CRD", path.display())));
            }
        }
        Ok(Self(RefCell::new(library)))
    }

    /// Null for a kind that no CRD defines.
    pub(in crate::cli) fn schema(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Rc<Json>, Failure> {
        let library = &mut *self.0.borrow_mut();
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(known) = library.schemas.get(&key) {
            return Ok(Rc::clone(known));
        }
        if let Some((group, _)) = api_version.split_once('/') {
            let may_define =
                |file: &mut Unparsed| file.text.contains(group) && file.text.contains(kind);
            for file in library.unparsed.extract_if(.., may_define) {
                let manifest = file.parse();
                library.definitions.extend(manifest.objects()?.iter().map(Node::to_json));
            }
        }
        let published =
            library.documents.iter().find_map(|it| openapi::schema(it, api_version, kind));
        let mut definitions = library.definitions.iter();
        let schema = definitions.find_map(|it| schemas::of_version(it, api_version, kind));
        let schema = Rc::new(published.or(schema.cloned()).unwrap_or_default());
        library.schemas.insert(key, Rc::clone(&schema));
        Ok(schema)
    }
}

/// Whether the field, or something around it, can't change. A rule on a field applies only while
/// the object has that field both before and after, which holds for the first `kept` steps.
pub fn immutable(mut schema: &Json, path: &[Step], kept: usize) -> Option<Immutable> {
    let mut found = None;
    for (depth, step) in path.iter().enumerate() {
        let parent = schema;
        schema = match step {
            Step::Field(name) => schemas::field(parent, name),
            Step::Index(_) | Step::Named(_) => &parent["items"],
        };
        let by_parent = matches!(step, Step::Field(name) if has_rule(parent, &format!(".{name}")));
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
    use super::{Immutable, Step, immutable};
    use crate::testing::yaml;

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
            let found = immutable(&schema, &[Step::Field("zone".into())], kept);
            assert_eq!(found, expected, "{schema}");
        }
    }
}
