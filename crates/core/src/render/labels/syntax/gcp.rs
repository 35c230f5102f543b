//! GCP's rules for a label's key and value.

use std::sync::LazyLock;

use regex::Regex;
use rollout_wire::{Text, short_hash};
use unicode_normalization::UnicodeNormalization;

use super::{HASH_DIGITS, Part, is_in};

const MAX_CHARACTERS: usize = 63;
const MAX_BYTES: usize = 128;

/// Google's own keys, which follow other rules.
pub fn is_reserved(key: &str) -> bool {
    key.starts_with("goog-") || key.contains('/') && key.contains(".googleapis.com/")
}

fn is_letter(c: char) -> bool {
    static LETTER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[\p{Ll}\p{Lo}]").ok());
    c.is_ascii_lowercase() || is_in(&LETTER, c)
}

fn is_allowed(c: char) -> bool {
    static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\p{N}").ok());
    matches!(c, '-' | '_' | '0'..='9') || is_letter(c) || is_in(&NUMBER, c)
}

fn fits(text: &str) -> bool {
    text.len() <= MAX_CHARACTERS
        || text.len() <= MAX_BYTES && text.chars().count() <= MAX_CHARACTERS
}

fn is_valid(text: &str, part: Part) -> bool {
    fits(text)
        && (part == Part::Value || text.starts_with(is_letter))
        && text.chars().all(is_allowed)
}

pub fn normalize(text: &Text, part: Part) -> Text {
    if is_valid(text, part) {
        return text.clone();
    }
    // Only the start can survive, and the hash below covers the rest.
    let start: String = text.nfc().take(MAX_CHARACTERS + 1).collect();
    let mut corrected = start.to_lowercase().replace(|c| !is_allowed(c), "-");
    if part == Part::Key && !corrected.starts_with(is_letter) {
        corrected.insert_str(0, "x-");
    }
    if !fits(&corrected) {
        let tail = 1 + HASH_DIGITS;
        corrected = corrected.chars().take(MAX_CHARACTERS - tail).collect();
        corrected.truncate(corrected.floor_char_boundary(MAX_BYTES - tail));
        corrected.extend(["-", &short_hash(&[text], HASH_DIGITS)]);
    }
    corrected.into()
}
