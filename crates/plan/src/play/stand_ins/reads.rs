//! What a pipeline's inputs seem to read of what only a provider can give.
//!
//! Another function's input may be in any language, so this goes by its text.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;
use rollout_wire::{FieldPath, Segment};
use serde_json::Value as Json;

use super::{patches, patches::Expected};
use crate::load::{PlannedStep, Runner};

const PATCH_AND_TRANSFORM: &str = "pt.fn.crossplane.io/";
/// Such as `status.atProvider.id`, `status?.ips[0]` and `atProvider.id`.
const DOTTED: &str = r"\b(status|atProvider)((?:\)*\??\.[A-Za-z_]\w*|\[\d\])+)(\()?";
/// Such as `dig "atProvider" "id"`, `index .status.atProvider "id"` and `["atProvider"]["id"]`.
const QUOTED: &str = r#"\batProvider["']?[\])]?\s*(?:\[|\.get\()?["'](\w+)["']"#;
/// A Go template's `$at := … "atProvider" …}}`.
const ALIAS: &str = r#"(\$\w+)\s*:?=[^}]*\batProvider(?:["']\s+[^"'\s]|["']?\)*\s*[-|}])"#;
const DETAIL: &str =
    r#"(?i)\bconnection_?details(?:\)*\??\.\??(\w+)|["']?[\])]?\s*(?:\[\??)?["']([\w.-]+)["'])"#;

#[derive(Default)]
pub struct Reads {
    /// Paths under `status`, of any resource. The longer of two comes first.
    pub status: Vec<Vec<Segment>>,
    pub by_key: BTreeMap<String, Expected>,
    /// The keys of connection details.
    pub details: BTreeSet<String>,
}

impl Reads {
    pub fn of<'s>(steps: impl Iterator<Item = &'s PlannedStep>) -> Result<Self, regex::Error> {
        static PATTERNS: LazyLock<[Result<Regex, regex::Error>; 4]> =
            LazyLock::new(|| [DOTTED, QUOTED, DETAIL, ALIAS].map(Regex::new));
        let [dotted, quoted, detail, alias] =
            PATTERNS.each_ref().map(|it| it.as_ref().map_err(Clone::clone));
        let (dotted, quoted, detail, alias) = (dotted?, quoted?, detail?, alias?);
        let (mut reads, mut paths) = (Self::default(), BTreeSet::new());
        for step in steps {
            let Some(input) = &step.written else { continue };
            let is_other = matches!(step.runner, Runner::Other { .. });
            let is_structured =
                input["apiVersion"].as_str().is_some_and(|it| it.starts_with(PATCH_AND_TRANSFORM));
            if is_other && is_structured {
                patches::add(input, &mut reads.by_key);
            }
            each_text(input, "", &mut |field, text| {
                reads.details.extend((field == "fromConnectionSecretKey").then(|| text.to_owned()));
                let keys = detail.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
                reads.details.extend(keys.map(|key| key.as_str().to_owned()));
                if is_other && !is_structured {
                    let aliases = alias.captures_iter(text).map(|it| format!("{}.", &it[1]));
                    let text =
                        &aliases.fold(text.to_owned(), |it, name| it.replace(&name, "atProvider."));
                    paths.extend(dotted.captures_iter(text).map(|found| dotted_path(&found)));
                    paths.extend(
                        quoted
                            .captures_iter(text)
                            .map(|it| format!("status.atProvider.{}", &it[1])),
                    );
                }
            });
        }
        reads.status = paths.iter().rev().filter_map(|path| under_status(path)).collect();
        Ok(reads)
    }
}

fn dotted_path(found: &regex::Captures) -> String {
    let start = if &found[1] == "status" { "status" } else { "status.atProvider" };
    let path = format!("{start}{}", found[2].replace(['?', ')'], ""));
    let is_method = found.get(3).is_some();
    path.rsplit_once('.').filter(|_| is_method).map_or(&*path, |(of, _)| of).to_owned()
}

/// Conditions are the simulator's to write.
pub fn under_status(path: &str) -> Option<Vec<Segment>> {
    match path.parse::<FieldPath>().ok()?.segments() {
        [_, Segment::Field(first), ..] if first == "conditions" => None,
        [_, Segment::Field(only)] if only == "atProvider" => None,
        [Segment::Field(status), rest @ ..] if status == "status" && !rest.is_empty() => {
            Some(rest.to_vec())
        }
        _ => None,
    }
}

fn each_text(json: &Json, field: &str, visit: &mut impl FnMut(&str, &str)) {
    match json {
        Json::String(text) => visit(field, text),
        Json::Array(items) => items.iter().for_each(|item| each_text(item, field, visit)),
        Json::Object(map) => map.iter().for_each(|(name, value)| each_text(value, name, visit)),
        _ => {}
    }
}
