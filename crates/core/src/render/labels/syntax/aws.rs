//! AWS's rules for a tag's key and value.

use std::sync::LazyLock;

use regex::Regex;
use rollout_wire::Text;
use unicode_normalization::UnicodeNormalization;

use super::{Part, fits, is_in, shorten};

const MAX_KEY: usize = 128;
const MAX_VALUE: usize = 256;

/// What a service takes, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum AwsCharacters {
    Any,
    /// Letters, numbers and spaces of any script, and `_.:/=+-@`.
    #[default]
    Usual,
    Ascii,
    AsciiWithoutAt,
    AsciiWithoutAtOrSpace,
}

impl AwsCharacters {
    fn allows(self, c: char) -> bool {
        static WIDER: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"[\p{L}\p{Z}\p{N}]").ok());
        match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '.' | ':' | '/' | '=' | '+' | '-' => true,
            ' ' => self <= Self::AsciiWithoutAt,
            '@' => self <= Self::Ascii,
            _ => self == Self::Any || self == Self::Usual && is_in(&WIDER, c),
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Any => "characters",
            Self::Usual => "letters, digits, spaces and _.:/=+-@",
            Self::Ascii => "ASCII letters, digits, spaces and _.:/=+-@",
            Self::AsciiWithoutAt => "ASCII letters, digits, spaces and _.:/=+-",
            Self::AsciiWithoutAtOrSpace => "ASCII letters, digits and _.:/=+-",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AwsRules {
    pub keys: AwsCharacters,
    pub values: AwsCharacters,
    /// A value can't be empty.
    pub needs_value: bool,
    /// How far the longest key and value fall short of the usual.
    pub shorter_by: usize,
    pub ignores_case: bool,
    /// The keys appear in an instance's metadata.
    pub is_exposed: bool,
}

impl AwsRules {
    /// Some services take more than they document, and a resource's author knows which.
    #[must_use]
    pub fn for_own_tags(self) -> Self {
        Self { keys: AwsCharacters::Any, values: AwsCharacters::Any, needs_value: false, ..self }
    }

    fn longest(self, part: Part) -> usize {
        (if part == Part::Key { MAX_KEY } else { MAX_VALUE }) - self.shorter_by
    }

    fn allows(self, c: char, part: Part) -> bool {
        let fits_metadata = || c.is_ascii_alphanumeric() || "+-=,._:@".contains(c);
        match part {
            Part::Key => self.keys.allows(c) && (!self.is_exposed || fits_metadata()),
            Part::Value => self.values.allows(c),
        }
    }

    /// What must go in front of the text, if it is reserved or empty.
    fn prefix(self, text: &str, part: Part) -> Option<&'static str> {
        if part == Part::Value {
            return (self.needs_value && text.is_empty()).then_some("-");
        }
        let is_reserved = text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"))
            || self.is_exposed && matches!(text, "." | ".." | "_index");
        (text.is_empty() || is_reserved).then_some("x-")
    }

    pub(super) fn advice(self) -> String {
        let keys = if self.is_exposed {
            "ASCII letters, digits and _.:=+-@, as instanceMetadataTags requires,"
        } else {
            self.keys.describe()
        };
        format!(
            "use a key of 1 to {} {keys} that doesn't start with aws:, and a value of {} to {} {}",
            self.longest(Part::Key),
            u8::from(self.needs_value),
            self.longest(Part::Value),
            self.values.describe()
        )
    }
}

pub fn normalize(text: &Text, part: Part, rules: AwsRules) -> Text {
    let (longest, is_allowed) = (rules.longest(part), |c| rules.allows(c, part));
    let has_valid_characters = text.chars().all(is_allowed);
    if has_valid_characters && fits(text, longest) && rules.prefix(text, part).is_none() {
        return text.clone();
    }
    let mut corrected: String = if has_valid_characters {
        text.to_string()
    } else {
        // A combining accent is not allowed, but the letter that it makes is.
        text.nfc().take(longest + 1).map(|c| if is_allowed(c) { c } else { '-' }).collect()
    };
    corrected.insert_str(0, rules.prefix(&corrected, part).unwrap_or_default());
    shorten(corrected, text, longest)
}
