//! What makes a key or a value valid, and how an invalid one is corrected.

mod aws;
mod azure;
mod gcp;
mod kubernetes;

use std::sync::LazyLock;

use regex::Regex;
use rollout_wire::{Text, short_hash};

pub use self::{
    aws::{AwsCharacters, AwsRules},
    azure::AzureKeys,
};

const HASH_DIGITS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Key,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Syntax {
    Gcp,
    Aws(AwsRules),
    Azure(AzureKeys),
    Kubernetes,
    Any,
}

impl Syntax {
    /// Valid text never changes.
    pub fn normalize(self, text: &Text, part: Part) -> Text {
        match self {
            Self::Gcp => gcp::normalize(text, part),
            Self::Aws(rules) => aws::normalize(text, part, rules),
            Self::Azure(keys) => azure::normalize(text, part, keys),
            Self::Kubernetes => kubernetes::normalize(text, part),
            Self::Any => text.clone(),
        }
    }

    /// Whether a label with this key is left alone, value and all.
    pub fn is_exempt(self, key: &str) -> bool {
        self == Self::Gcp && gcp::is_reserved(key)
    }

    pub fn key(self, key: &Text) -> Text {
        if self.is_exempt(key) { key.clone() } else { self.normalize(key, Part::Key) }
    }

    pub fn ignores_case(self) -> bool {
        matches!(self, Self::Azure(_) | Self::Aws(AwsRules { ignores_case: true, .. }))
    }

    /// Two valid keys name one label if this is the same for both.
    pub fn identity(self, key: &Text) -> Text {
        if self.ignores_case() {
            key.chars().flat_map(char::to_lowercase).collect::<String>().into()
        } else {
            key.clone()
        }
    }

    /// What a refused label is not, and the fix.
    pub fn advice(self) -> String {
        match self {
            Self::Gcp => "a GCP label; use up to 63 lower-case letters, digits, - and _, with a \
                          letter first in a key"
                .into(),
            Self::Aws(rules) => format!("an AWS tag; {}", rules.advice()),
            Self::Azure(keys) => format!("an Azure tag; {}", keys.advice()),
            Self::Kubernetes | Self::Any => {
                "a Kubernetes label; use up to 63 ASCII letters, digits and -_., with a letter or \
                 digit at each end, after an optional domain and / in a key"
                    .into()
            }
        }
    }
}

/// The regex crate's tables, and not the compiler's, so that a toolchain can't change a label.
fn is_in(class: &LazyLock<Option<Regex>>, c: char) -> bool {
    !c.is_ascii() && class.as_ref().is_some_and(|class| class.is_match(c.encode_utf8(&mut [0; 4])))
}

fn fits(text: &str, characters: usize) -> bool {
    text.len() <= characters || text.chars().nth(characters).is_none()
}

/// If `corrected` is too long, it is cut to end in a hash of the original, so that two stay apart.
fn shorten(corrected: String, original: &str, characters: usize) -> Text {
    if fits(&corrected, characters) {
        return corrected.into();
    }
    let start: String = corrected.chars().take(characters - 1 - HASH_DIGITS).collect();
    format!("{start}-{}", short_hash(&[original], HASH_DIGITS)).into()
}
