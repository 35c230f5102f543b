//! Gathers the secrets that a plan has met, so that its output can be masked.

use std::{collections::BTreeSet, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use memchr::memmem;
use regex::Regex;
use rollout_base::fault::quote;
use rollout_core::kube::names;
use rollout_expr::UNKNOWN;
use rollout_simulate::Cluster;
use rollout_wire::{Document, SecretData, Text, Value};
use serde_json::Value as Json;

pub const MASK: &str = "(sensitive)";
/// A secret that is shorter than this counts only where it is a whole value.
pub const WORD_BYTES: usize = 4;
pub const DATA_FIELDS: [&str; 2] = ["data", "stringData"];
/// Where provider-kubernetes has the object that it wraps.
const WRAPPED: [&str; 3] = ["spec", "forProvider", "manifest"];

#[derive(Default)]
pub struct Secrets {
    /// From outside the pipeline: credentials, connection details and required Secrets.
    pub given: BTreeSet<Vec<u8>>,
    /// The data of composed Secrets.
    pub composed: BTreeSet<Vec<u8>>,
    /// The text of the XRs and the Compositions.
    pub public: String,
    /// The keys, names and types of the resources.
    pub identifiers: BTreeSet<String>,
    /// The marks that hold the revision of a body with a secret.
    of_revisions: BTreeSet<Vec<u8>>,
    tokens: BTreeSet<Vec<u8>>,
    /// The last one, which alone is shown.
    ledger: Option<Text>,
}

impl Secrets {
    pub fn add_public(&mut self, text: &str) {
        self.public.push_str(text);
    }

    pub fn add_given(&mut self, data: SecretData) {
        self.given.extend(data.into_values());
    }

    /// A Secret may be anywhere in what is given, as in an Object's status or in the context.
    pub fn add_all_within(&mut self, value: &Value) {
        match value {
            Value::Map(map) => {
                self.add_given(data(map));
                map.entries()
                    .unwrap_or_default()
                    .iter()
                    .for_each(|(_, it)| self.add_all_within(it));
            }
            Value::List(list) => {
                list.items().unwrap_or_default().iter().for_each(|it| self.add_all_within(it));
            }
            _ => {}
        }
    }

    /// A live object may have a secret whose source the new pipeline no longer reads, or that has been
    /// rotated since. Only the name of its field tells that.
    pub fn add_named_within(&mut self, value: &Value) {
        static SECRET_NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new("(?i)(passw(or)?d|secret|token|(access|api|private|secret).?key|connection.?string)$").ok()
        });
        let is_named = |name: &str| SECRET_NAME.as_ref().is_some_and(|it| it.is_match(name));
        match value {
            Value::Map(map) => {
                for (field, value) in map.entries().unwrap_or_default().iter() {
                    let name = if field == "value" { map.str(&["name"]) } else { field };
                    match value.as_str() {
                        Some(text) if is_named(name) && !self.public.contains(text) => {
                            self.composed.insert(text.as_bytes().to_vec());
                        }
                        _ => self.add_named_within(value),
                    }
                }
            }
            Value::List(list) => {
                list.items().unwrap_or_default().iter().for_each(|it| self.add_named_within(it));
            }
            _ => {}
        }
    }

    pub fn add_composed(&mut self, key: &str, object: &Document) {
        let (api_version, kind) = object.type_meta();
        let names = [key, &api_version, &kind, &object.meta("name"), &object.meta("namespace")];
        self.identifiers.extend(names.map(String::from));
        let wrapped = object.map(&WRAPPED).unwrap_or_default();
        if [object, &wrapped].iter().any(|it| it.group_kind().is("", "Secret"))
            || self.is_in(object)
        {
            self.add_hashes(object);
        }
        self.add_data_of(object);
    }

    /// A Secret that never gets to be sent may still have lent its data to another resource.
    pub fn add_data_of(&mut self, object: &Document) {
        let wrapped = object.map(&WRAPPED).unwrap_or_default();
        let values = [object, &wrapped].into_iter().flat_map(|it| data(it).into_values());
        // Masking one placeholder would mask them all.
        self.composed.extend(values.filter(|value| !value.starts_with(UNKNOWN.as_bytes())));
    }

    /// Notes what the function has hashed from the revisions so far.
    pub fn add_rollout(&mut self, cluster: &Cluster) {
        self.ledger = cluster.get(names::LEDGER).and_then(|it| it.text(&["data", "ledger"]));
        let command = format!("{}=", names::APPROVE);
        for condition in cluster.xr.conditions() {
            let lists = condition.field("message").split(&command).skip(1);
            let tokens =
                lists.filter_map(|rest| rest.split(' ').next()).flat_map(|it| it.split(','));
            self.tokens.extend(tokens.map(|token| token.as_bytes().to_vec()));
        }
    }

    /// Whether the object has a secret that was given, as it is or in base64.
    fn is_in(&self, object: &Document) -> bool {
        let real = self
            .given
            .iter()
            .filter(|it| it.len() >= WORD_BYTES && !it.starts_with(UNKNOWN.as_bytes()));
        let mut spellings =
            real.flat_map(|it| [it.clone(), STANDARD.encode(it).into_bytes()]).peekable();
        let body = spellings.peek().map(|_| object.to_wire()).unwrap_or_default();
        spellings.any(|secret| memmem::find(&body, &secret).is_some())
    }

    /// A plan's UIDs are predictable, so a reader could test guesses at the data against these.
    fn add_hashes(&mut self, secret: &Document) {
        let marks = [
            names::REVISION,
            names::EARLIER_REVISIONS,
            names::RECORD,
            names::FIELDS,
            names::REPLACE,
        ]
        .map(|name| secret.annotation(name));
        let marks = marks.into_iter().chain([secret.label(names::PROGRESS)]).flatten();
        self.of_revisions.extend(marks.map(|mark| mark.as_bytes().to_vec()));
    }

    /// The hashes that may cover a Secret's data.
    pub fn hashes(&self) -> impl Iterator<Item = Vec<u8>> {
        let ledger = self.ledger.iter().map(|text| text.as_bytes().to_vec());
        let derived = self.tokens.iter().cloned().chain(ledger);
        self.of_revisions.iter().cloned().chain(derived.filter(|_| !self.of_revisions.is_empty()))
    }
}

pub fn is_secret(object: &Json) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

/// A Secret's data; empty for any other object. What is not base64 is taken as it stands.
pub fn data(object: &Document) -> SecretData {
    let mut found = SecretData::new();
    if object.group_kind().is("", "Secret") {
        for field in DATA_FIELDS {
            for (key, text) in texts(object, field) {
                let decoded = (field == "data").then(|| decode(&text)).flatten();
                found.insert(key, decoded.unwrap_or(text.into_bytes()));
            }
        }
    }
    found
}

fn texts(object: &Document, field: &str) -> Vec<(String, String)> {
    let entries = object.map(&[field]).unwrap_or_default().entries().unwrap_or_default();
    let text = |(key, value): &(_, Value)| Some((format!("{key}"), value.scalar_text()?.into()));
    entries.iter().filter_map(text).collect()
}

/// Go passes over line breaks.
fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text.replace(['\r', '\n'], "")).ok()
}

/// The object as the API server would store it, or why that would refuse it.
pub fn stored(object: Document) -> Result<Document, String> {
    if !object.group_kind().is("", "Secret") {
        return Ok(object);
    }
    if let Some((key, _)) = texts(&object, "data").iter().find(|(_, text)| decode(text).is_none()) {
        return Err(format!("data[{}] is not base64; put plain text in stringData", quote(key)));
    }
    let mut json = object.to_json().map_err(|error| format!("this Secret is {error}"))?;
    fold_string_data(&mut json);
    Ok(Document::from(&json))
}

/// Gives the content of a Secret `after` an update the keys that have left its `stringData` but stay
/// in the API server, and returns them. They go only with what was applied as `data`.
pub fn keep_dropped_keys(
    [old, new]: [&Document; 2],
    before: &Json,
    after: &mut Json,
) -> Vec<String> {
    let [old_data, new_data] = [old, new].map(|it| it.map(&["data"]).unwrap_or_default());
    let is_emptied = new_data.is_empty() && !old_data.is_empty();
    if is_emptied || !is_secret(after) || !(after["data"].is_object() || after["data"].is_null()) {
        return Vec::new();
    }
    let mut dropped: Vec<String> = texts(old, "stringData").into_iter().map(|it| it.0).collect();
    dropped.retain(|key| after["data"].get(key).is_none() && old_data.get(key).is_none());
    for key in &dropped {
        after["data"][key] = before["data"][key].clone();
    }
    dropped
}

/// Moves a Secret's `stringData` into its `data`, as the API server does.
pub fn fold_string_data(object: &mut Json) {
    let is_foldable = is_secret(object) && (object["data"].is_object() || object["data"].is_null());
    let plain =
        object.as_object_mut().filter(|_| is_foldable).and_then(|it| it.remove("stringData"));
    let Some(Json::Object(plain)) = plain else { return };
    for (key, value) in plain {
        let text = value.as_str().filter(|text| *text != MASK);
        object["data"][key] = text.map(|text| STANDARD.encode(text).into()).unwrap_or(value);
    }
}
