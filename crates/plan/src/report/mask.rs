//! Finds secrets in a plan's values and messages, and hides them.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use rollout_expr::UNKNOWN;
use serde_json::{Map, Value as Json};

use super::{spellings, spellings::DISTINCTIVE_BYTES};
use crate::{
    Failure,
    plan::Plan,
    secrets::{DATA_FIELDS, MASK, Secrets, WORD_BYTES, is_secret},
};

/// This much of a secret from outside the pipeline is hidden wherever it stands.
const RUN_BYTES: usize = 12;
/// The fields of the JSON output whose keys are the user's.
const KEYED: [&str; 3] = ["resources", "neverCreated", "assumedRecovered"];

#[derive(Default)]
pub struct Mask {
    /// Finds the [`folded`] spellings. `None` if nothing is masked.
    spellings: Option<AhoCorasick>,
    tiny: BTreeSet<Vec<u8>>,
    /// Each [`folded`] run in the secrets from outside the pipeline that no public text has.
    runs: HashSet<[u8; RUN_BYTES]>,
    /// The secrets from outside the pipeline, of which a value may be a part.
    given: String,
    public: String,
}

/// Labels and names change the case and the punctuation of what goes into them.
fn folded(text: &[u8]) -> Vec<u8> {
    let fold =
        |byte: &u8| if byte.is_ascii_punctuation() { b'_' } else { byte.to_ascii_lowercase() };
    text.iter().map(fold).collect()
}

impl Mask {
    pub fn none() -> Self {
        Self::default()
    }

    /// A Secret's `database: shop` must not hide the XR `shop` from its own plan. So a value is
    /// masked only inside its Secret if it is part of a name that the reader knows anyway.
    pub fn of(secrets: Secrets) -> Result<Self, Failure> {
        let hashes: Vec<Vec<u8>> = secrets.hashes().collect();
        let identifiers = secrets.identifiers.into_iter().collect::<Vec<_>>().join("\n");
        let is_in =
            |text: &str, value: &[u8]| str::from_utf8(value).is_ok_and(|it| text.contains(it));
        let is_name = |value: &[u8]| is_in(&identifiers, value);
        let mut given = secrets.given;
        given.retain(|value| !(is_name(value) && is_in(&secrets.public, value)));
        let mut composed = secrets.composed;
        composed.retain(|value| !is_name(value));
        composed.extend(hashes);
        Self::new(&given, &composed, secrets.public, &identifiers).map_err(Failure::failed)
    }

    fn new(
        given: &BTreeSet<Vec<u8>>,
        composed: &BTreeSet<Vec<u8>>,
        public: String,
        identifiers: &str,
    ) -> Result<Self, BuildError> {
        let is_private = |part: &&[u8]| !public.contains(&*String::from_utf8_lossy(part));
        let parts = given.iter().flat_map(|secret| spellings::parts(secret)).filter(is_private);
        let whole = given.iter().chain(composed).flat_map(|it| [it.as_slice(), it.trim_ascii()]);
        let (tiny, words): (BTreeSet<&[u8]>, BTreeSet<&[u8]>) = (whole.chain(parts))
            .filter(|secret| {
                !matches!(*secret, b"" | b"true" | b"false") && *secret != MASK.as_bytes()
            })
            .partition(|secret| secret.len() < WORD_BYTES);
        let patterns: BTreeSet<Vec<u8>> =
            words.into_iter().flat_map(spellings::all).map(|it| folded(&it)).collect();
        let mut runs = HashSet::new();
        for secret in given.iter().filter(|secret| !secret.starts_with(UNKNOWN.as_bytes())) {
            let folded = folded(secret);
            let both = secret.windows(RUN_BYTES).zip(folded.array_windows());
            runs.extend(both.filter(|(run, _)| spellings::may_be_random(run)).map(|(_, run)| *run));
        }
        for run in folded(format!("{public}\n{identifiers}").as_bytes()).array_windows() {
            runs.remove(run);
        }
        let mut builder = AhoCorasick::builder();
        Ok(Self {
            spellings: Some(builder.kind(Some(AhoCorasickKind::ContiguousNFA)).build(patterns)?),
            tiny: tiny.into_iter().map(<[u8]>::to_vec).collect(),
            runs,
            given: given.iter().map(|secret| String::from_utf8_lossy(secret) + "\0").collect(),
            public,
        })
    }

    /// Where the text has a secret. A short one must stand as a word of its own.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let Some(spellings) = self.spellings.as_ref().filter(|it| it.patterns_len() > 0) else {
            return Vec::new();
        };
        let bytes = folded(text.as_bytes());
        let is_edge = |at: Option<usize>| {
            !at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let counts = |at: &Range<usize>| {
            at.len() >= DISTINCTIVE_BYTES
                || is_edge(at.start.checked_sub(1)) && is_edge(Some(at.end))
        };
        let spelled = spellings.find_overlapping_iter(&bytes).map(|found| found.range());
        let runs = bytes.array_windows().enumerate().filter(|(_, run)| self.runs.contains(*run));
        spelled.filter(counts).chain(runs.map(|(at, _)| at..at + RUN_BYTES)).collect()
    }

    /// A message or a name, with each secret in it replaced.
    pub fn text(&self, text: &str) -> String {
        let mut found = self.find(text);
        found.sort_by_key(|range| range.start);
        let (mut masked, mut done) = (String::new(), 0);
        for range in found {
            let start = text.floor_char_boundary(range.start);
            if start > done || done == 0 {
                masked.extend([&text[done..start], MASK]);
            }
            done = done.max(text.ceil_char_boundary(range.end));
        }
        masked + &text[done..]
    }

    fn holds_secret(&self, text: &str) -> bool {
        let is_part = || self.given.contains(text) && !self.public.contains(text);
        self.tiny.contains(text.as_bytes())
            || text.len() >= DISTINCTIVE_BYTES && is_part()
            || !self.find(text).is_empty()
    }

    /// Masks each scalar that holds a secret, and says whether there was one.
    fn value(&self, value: &mut Json, is_data: bool) -> bool {
        let is_secret = is_secret(value);
        let is_found = match value {
            Json::Array(items) => {
                return items.iter_mut().fold(false, |any, item| self.value(item, is_data) | any);
            }
            Json::Object(map) => {
                let mut any = self.keys(map);
                for (name, child) in map {
                    any |=
                        self.value(child, is_data || is_secret && DATA_FIELDS.contains(&&**name));
                }
                return any;
            }
            Json::Null => false,
            _ if is_data => true,
            Json::String(text) => self.holds_secret(text),
            Json::Number(number) => !self.find(&number.to_string()).is_empty(),
            Json::Bool(_) => false,
        };
        if is_found {
            *value = MASK.into();
        }
        is_found
    }

    /// A field's name is more likely to equal a short or plain secret than to come from it.
    fn keys(&self, map: &mut Map<String, Json>) -> bool {
        let is_name = |key: &str| key.chars().all(char::is_alphabetic) || self.public.contains(key);
        let secret = map.keys().filter(|key| !self.find(key).is_empty() && !is_name(key));
        let secret: Vec<String> = secret.cloned().collect();
        for key in &secret {
            let mut masked = self.text(key);
            while map.contains_key(&masked) {
                masked.push('\'');
            }
            let value = map.remove(key).unwrap_or_default();
            map.insert(masked, value);
        }
        !secret.is_empty()
    }

    /// Masks the resources' fields. Where one side of a change is secret, so is the other: it may
    /// be an older secret, which we have not seen.
    pub fn values(&self, plan: &mut Plan) {
        if self.spellings.is_none() {
            return;
        }
        for field in plan.changes.iter_mut().flat_map(|change| &mut change.fields) {
            for side in field.old.iter_mut().chain(&mut field.new) {
                field.sensitive |= self.value(side, false);
            }
            for side in field.old.iter_mut().chain(&mut field.new).filter(|_| field.sensitive) {
                *side = MASK.into();
            }
        }
        for object in &mut plan.final_objects {
            self.value(object, false);
        }
    }

    /// The JSON output, with its names and messages masked too.
    pub fn json(&self, plan: &Plan) -> serde_json::Result<String> {
        // A `Value` sorts the fields, so it is used only where something has to be masked.
        let unmasked = serde_json::to_string_pretty(plan)?;
        if self.find(&unmasked).is_empty() {
            return Ok(unmasked);
        }
        let mut json = serde_json::to_value(plan)?;
        self.texts(&mut json);
        for name in KEYED {
            if let Json::Object(map) = &mut json[name] {
                self.keys(map);
            }
        }
        serde_json::to_string_pretty(&json)
    }

    fn texts(&self, json: &mut Json) {
        match json {
            Json::String(text) => *text = self.text(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.texts(item)),
            Json::Object(map) => map.values_mut().for_each(|value| self.texts(value)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use base64::{Engine, engine::general_purpose::STANDARD};

    use super::Mask;

    fn mask(secret: &str) -> Mask {
        Mask::new(&[secret.into()].into(), &BTreeSet::new(), "eu-west-1".into(), "").unwrap()
    }

    #[test]
    fn a_secret_is_found_in_each_of_its_spellings() {
        let secret = "P@ss \"w0rd\"/2026";
        for (spelling, text) in [
            ("inside other text", format!("postgres://app:{secret}@db")),
            ("base64", STANDARD.encode(secret)),
            ("base64 after one byte", STANDARD.encode(format!("a{secret}b"))),
            ("base64 after two bytes", STANDARD.encode(format!("a:{secret}b"))),
            ("base64 twice", STANDARD.encode(STANDARD.encode(secret))),
            ("in a URL", "x?p=P%40ss+%22w0rd%22%2F2026".into()),
            ("in JSON", r#"{"p":"P@ss \"w0rd\"/2026"}"#.into()),
            ("as bytes", format!("{:?}", secret.as_bytes()).replace(',', "")),
            ("upper case", secret.to_uppercase()),
            ("cut short", secret[..9].into()),
            ("cut short inside other text", format!("Bearer {}", &secret[..12])),
            ("in a URL's path", "/P%40ss%20%22w0rd%22%2F2026".into()),
            ("in HTML", "P@ss &#34;w0rd&#34;/2026".into()),
        ] {
            assert!(mask(secret).holds_secret(&text), "{spelling}");
        }
    }

    #[test]
    fn a_secret_is_found_as_go_and_yaml_escape_it() {
        for text in [r"a\u0026b'c\u003cd1", "a&b''c<d1"] {
            assert!(mask("a&b'c<d1").holds_secret(text), "{text}");
        }
    }

    #[test]
    fn the_password_in_a_url_or_after_a_slash_is_secret_by_itself() {
        assert_eq!(mask("postgres://app:Swordfish@db/x").text("-p Swordfish"), "-p (sensitive)");
        assert_eq!(mask("USER=a\nPASSWORD=Swordfish").text("-pSwordfish"), "-p(sensitive)");
        assert_eq!(mask("admin/Passw0rd").text("xPassw0rd"), "x(sensitive)");
    }

    #[test]
    fn a_part_of_a_file_is_secret_unless_the_composition_has_it_too() {
        let mask = mask(r#"{"key": "k3y-0f-a-user", "region": "eu-west-1"}"#);
        assert_eq!(mask.text("k3y-0f-a-user in eu-west-1"), "(sensitive) in eu-west-1");
    }

    #[test]
    fn the_domain_of_a_secret_address_is_no_secret() {
        let mask = mask("ci@a.iam.gserviceaccount.com db.eu-north-1.rds.amazonaws.com");
        let text = "web@b.iam.gserviceaccount.com cache.eu-north-1.rds.amazonaws.com";
        assert_eq!(mask.text(text), text);
    }

    #[test]
    fn a_short_secret_counts_only_as_a_word() {
        assert_eq!(mask("root").text("root, a rooted root"), "(sensitive), a rooted (sensitive)");
    }

    #[test]
    fn a_tiny_secret_counts_only_as_a_whole_value() {
        assert_eq!(["42", "42 m"].map(|text| mask("42").holds_secret(text)), [true, false]);
    }
}
