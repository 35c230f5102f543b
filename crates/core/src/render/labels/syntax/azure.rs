//! Azure's rules for a tag's key and value.

use rollout_wire::Text;

use super::{Part, fits, shorten};

const MAX_VALUE: usize = 256;

/// Some services are stricter about keys than the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AzureKeys {
    Usual,
    StorageAccount,
    Dns,
    TrafficManager,
    FrontDoor,
}

impl AzureKeys {
    fn longest(self) -> usize {
        if self == Self::StorageAccount { 128 } else { 512 }
    }

    fn allows(self, c: char) -> bool {
        let is_usual = !c.is_control() && !matches!(c, '<' | '>' | '%' | '&' | '\\' | '?' | '/');
        match self {
            Self::Usual | Self::StorageAccount => is_usual,
            Self::Dns => c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'),
            Self::TrafficManager => is_usual && !matches!(c, ' ' | '#' | ':'),
            Self::FrontDoor => is_usual && !matches!(c, '#' | ':'),
        }
    }

    fn needs_prefix(self, key: &str) -> bool {
        let refuses_digit = matches!(self, Self::Dns | Self::TrafficManager);
        key.chars().next().is_none_or(|first| refuses_digit && first.is_ascii_digit())
    }

    pub(super) fn advice(self) -> String {
        let characters = match self {
            Self::Usual | Self::StorageAccount => r"without <>%&\?/",
            Self::Dns => "from ASCII letters, digits and -_., with no digit first",
            Self::TrafficManager => r"without spaces or <>%&\?/#:, with no digit first",
            Self::FrontDoor => r"without <>%&\?/#:",
        };
        format!(
            "use a key of 1 to {} characters {characters}, and a value of up to {MAX_VALUE}",
            self.longest()
        )
    }
}

/// Azure takes any character in these, such as the resource ID in `hidden-link:/subscriptions/…`.
fn is_link(key: &str) -> bool {
    key.starts_with("hidden-") || key.starts_with("link:")
}

pub fn normalize(text: &Text, part: Part, keys: AzureKeys) -> Text {
    if part == Part::Value {
        return if fits(text, MAX_VALUE) {
            text.clone()
        } else {
            shorten(text.to_string(), text, MAX_VALUE)
        };
    }
    let is_link = is_link(text);
    let is_allowed = |c| is_link || keys.allows(c);
    if fits(text, keys.longest()) && !keys.needs_prefix(text) && text.chars().all(is_allowed) {
        return text.clone();
    }
    let mut corrected = text.replace(|c| !is_allowed(c), "-");
    if keys.needs_prefix(&corrected) {
        corrected.insert_str(0, "x-");
    }
    shorten(corrected, text, keys.longest())
}
