//! AWS's rules for a tag's key and value.

use std::sync::LazyLock;

use regex::Regex;
use rollout_wire::Text;
use unicode_normalization::UnicodeNormalization;

use super::{Part, fits, is_in, shorten};

const MAX_KEY: usize = 128;
const MAX_VALUE: usize = 256;

pub const ADVICE: &str =
    "a key of 1 to 128 characters that doesn't start with aws:, and a value of up to 256";

pub fn is_portable(c: char) -> bool {
    static WIDER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[\p{L}\p{Z}\p{N}]").ok());
    c.is_ascii_alphanumeric()
        || matches!(c, ' ' | '_' | '.' | ':' | '/' | '=' | '+' | '-' | '@')
        || is_in(&WIDER, c)
}

fn needs_prefix(text: &str, part: Part) -> bool {
    let is_reserved = || text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"));
    part == Part::Key && (text.is_empty() || is_reserved())
}

pub fn normalize(text: &Text, part: Part, is_allowed: impl Fn(char) -> bool) -> Text {
    let longest = if part == Part::Key { MAX_KEY } else { MAX_VALUE };
    let has_valid_characters = text.chars().all(&is_allowed);
    if has_valid_characters && fits(text, longest) && !needs_prefix(text, part) {
        return text.clone();
    }
    let mut corrected: String = if has_valid_characters {
        text.to_string()
    } else {
        // A combining accent is not allowed, but the letter that it makes is.
        text.nfc().take(longest + 1).map(|c| if is_allowed(c) { c } else { '-' }).collect()
    };
    if needs_prefix(&corrected, part) {
        corrected.insert_str(0, "x-");
    }
    shorten(corrected, text, longest)
}
