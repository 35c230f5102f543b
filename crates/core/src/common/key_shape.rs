//! What is known of a group's keys while the keys themselves are not.

use rollout_base::pattern::Pattern;

/// The usual kinds of text that stand between a prefix and a suffix.
const SAMPLES: [&str; 6] = ["x", "7", "xyz", "70", "xyz70", "xyz-70"];

#[derive(Clone, Copy, Default)]
pub struct KeyShape<'a> {
    pub prefix: &'a str,
    pub suffix: &'a str,
}

impl<'a> KeyShape<'a> {
    pub fn fits(self, key: &str) -> bool {
        key.strip_prefix(self.prefix).is_some_and(|rest| rest.ends_with(self.suffix))
    }

    /// Whether every key fits.
    pub fn is_open(self) -> bool {
        self.prefix.is_empty() && self.suffix.is_empty()
    }

    /// False only if the pattern surely matches no key of this shape.
    pub fn may_match(self, pattern: &Pattern) -> bool {
        match pattern.literal() {
            Some(key) => self.fits(key),
            None => {
                pattern.prefix().starts_with(self.prefix)
                    || self.prefix.starts_with(pattern.prefix())
            }
        }
    }

    /// A pattern that matches one of these was likely written for such keys.
    pub fn samples(self) -> [String; SAMPLES.len()] {
        SAMPLES.map(|middle| [self.prefix, middle, self.suffix].concat())
    }

    /// The key that stands for the group's members, so that rules wait for them. It is never sent,
    /// but is handed to later steps as withheld.
    pub fn stand_in(self, group: &str) -> String {
        format!("{}*{} (group/{group})", self.prefix, self.suffix)
    }

    pub fn of_stand_in(key: &'a str) -> Option<Self> {
        let (shape, _) = key.strip_suffix(')')?.rsplit_once(" (group/")?;
        shape.split_once('*').map(|(prefix, suffix)| Self { prefix, suffix })
    }
}
