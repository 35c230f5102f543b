//! Kubernetes' rules for a label's key and value.

use rollout_wire::{Text, short_hash};

use super::{HASH_DIGITS, Part, shorten};

const MAX_NAME: usize = 63;
const MAX_DOMAIN: usize = 253;

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_ascii_alphanumeric())
}

fn is_name(text: &str) -> bool {
    (1..=MAX_NAME).contains(&text.len()) && trim(text) == text && text.chars().all(is_allowed)
}

/// In any case of letters.
fn is_domain(text: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && trim(part) == part
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    text.len() <= MAX_DOMAIN && text.split('.').all(is_part)
}

fn corrected_name(text: &str) -> Text {
    match trim(text) {
        "" => short_hash(&[text], HASH_DIGITS).into(),
        trimmed => shorten(trimmed.replace(|c| !is_allowed(c), "-"), text, MAX_NAME),
    }
}

pub fn normalize(text: &Text, part: Part) -> Text {
    match text.split_once('/').filter(|(domain, _)| part == Part::Key && is_domain(domain)) {
        Some((domain, name)) if is_name(name) && !domain.contains(char::is_uppercase) => {
            text.clone()
        }
        Some((domain, name)) => {
            format!("{}/{}", domain.to_ascii_lowercase(), corrected_name(name)).into()
        }
        None if is_name(text) || part == Part::Value && text.is_empty() => text.clone(),
        None => corrected_name(text),
    }
}
