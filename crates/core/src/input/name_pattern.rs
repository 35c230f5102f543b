//! How a group's members are keyed: `web-{0}`, `web-{}` or `web-{0:03d}`.

use std::fmt::Write;

use rollout_wire::Text;

use super::setting::{Invalid, Read};

const MAX_BYTES: usize = 253;
const MAX_WIDTH: usize = 20;
/// The digits of the largest count.
const MAX_DIGITS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamePattern {
    prefix: String,
    /// Each number's width, and the text after it.
    numbers: Vec<(usize, String)>,
}

impl NamePattern {
    /// `<group>-{0}`.
    pub fn for_group(name: &str) -> Self {
        Self { prefix: format!("{name}-"), numbers: vec![(0, String::new())] }
    }

    pub(super) fn parse(text: &str) -> Read<Self> {
        let wanted = || {
            Invalid::wants(format!(
                "a key of 1 to {MAX_BYTES} bytes in which {{0}} or {{}} is the number, and \
                 {{0:03d}} pads it, to a limit of {MAX_WIDTH} digits"
            ))
        };
        if text.contains(char::is_control) {
            return Err(Invalid::wants("a key without control characters"));
        }
        let mut parts = text.split('{');
        let prefix = parts.next().unwrap_or_default().to_owned();
        let number = |part: &str| {
            let (inside, after) = part.split_once('}').filter(|(_, after)| !after.contains('}'))?;
            Some((width(inside)?, after.to_owned()))
        };
        if text.is_empty() || text.len() > MAX_BYTES || prefix.contains('}') {
            return Err(wanted());
        }
        Ok(Self { prefix, numbers: parts.map(number).collect::<Option<_>>().ok_or_else(wanted)? })
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn key(&self, index: usize) -> Text {
        let mut key = self.prefix.clone();
        for (width, after) in &self.numbers {
            let _ = write!(key, "{index:0width$}{after}");
        }
        key.into()
    }

    /// The number of the member that has this key.
    pub fn index_of(&self, key: &str) -> Option<usize> {
        let rest = key.strip_prefix(&self.prefix)?;
        if self.numbers.is_empty() {
            return rest.is_empty().then_some(1);
        }
        // The text after the number may start with a digit too.
        let digits = rest.trim_start_matches('0');
        let candidates = (1..=MAX_DIGITS).map_while(|length| digits.get(..length)?.parse().ok());
        candidates.into_iter().find(|index| self.key(*index) == key)
    }
}

fn width(placeholder: &str) -> Option<usize> {
    let (argument, format) = placeholder.split_once(':').unwrap_or((placeholder, ""));
    let padding = format.strip_suffix('d').unwrap_or(format);
    match (argument, padding) {
        ("" | "0", "") => Some(0),
        ("" | "0", _) if padding.starts_with('0') => {
            padding.parse().ok().filter(|w| *w <= MAX_WIDTH)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::NamePattern;

    #[test]
    fn a_key_and_its_number_map_both_ways() {
        for (pattern, index, key) in [
            ("web-{0}", 12, "web-12"),
            ("{}-web", 1, "1-web"),
            ("web-{0:03d}", 7, "web-007"),
            ("web-{:02}", 123, "web-123"),
            ("{0}0-{0:d}", 10, "100-10"),
            ("{0:020d}", 5, "00000000000000000005"),
            ("only", 1, "only"),
        ] {
            let pattern = NamePattern::parse(pattern).unwrap();
            assert_eq!(pattern.key(index), key);
            assert_eq!(pattern.index_of(key), Some(index));
        }
        for stranger in ["web-0", "web-01", "web-", "web-1x", "db-1"] {
            assert_eq!(NamePattern::for_group("web").index_of(stranger), None, "{stranger}");
        }
    }

    #[test]
    fn other_placeholders_are_refused() {
        for bad in [
            "",
            "{1}",
            "{name}",
            "{0",
            "0}",
            "{0}}",
            "{0:3d}",
            "{0:021d}",
            "{0:099999999999999999999d}",
        ] {
            assert!(NamePattern::parse(bad).is_err(), "{bad}");
        }
    }
}
