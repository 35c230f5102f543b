//! The label that protects an object after the pipeline has stopped wanting it. It is a stored
//! format (docs/formats.md).

use std::fmt;

use rollout_wire::Document;
use strum::{EnumString, IntoStaticStr};

use super::names;

const VERSION: &str = "v1";
/// Of each hash in the label.
pub const DIGITS: usize = 6;
/// As many as fit in a label's value beside the other parts.
const MOST_IDENTITIES: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// It holds data, so its loss needs a token.
    #[default]
    Data,
    /// It holds data, and `allowRemoval` has matched it.
    Allowed,
    /// `preventRemoval` has matched it.
    Prevented,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guard {
    pub level: Level,
    /// How many steps of ours run before it is composed, and a hash of that pipeline. While the
    /// pipeline is the same, those steps know that it is not leaving.
    pub composed_after: Option<(usize, String)>,
    /// Hashes of what it stood for, to each step from the first that saw it wanted.
    pub identities: Vec<String>,
    /// When its loss was first held, in Unix seconds. No token of an earlier hold fits again.
    pub held_since: Option<i64>,
    /// A hash of the loss that a token has agreed to.
    pub consent: Option<String>,
}

impl Guard {
    /// A label that can't be read protects as much as any.
    pub fn read(object: &Document) -> Option<Self> {
        let strongest = || Self { level: Level::Prevented, ..Self::default() };
        Some(Self::parse(&object.label(names::GUARD)?).unwrap_or_else(strongest))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix(VERSION)?.strip_prefix('.')?.split('.');
        let mut guard = Self { level: parts.next()?.parse().ok()?, ..Self::default() };
        for part in parts {
            match part.split_at_checked(1)? {
                ("p", rest) => {
                    let (steps, pipeline) = rest.split_once('-')?;
                    guard.composed_after = Some((steps.parse().ok()?, pipeline.to_owned()));
                }
                ("i", hashes) => guard.identities = hashes.split('-').map(str::to_owned).collect(),
                ("h", time) => guard.held_since = Some(time.parse().ok()?),
                ("c", hash) => guard.consent = Some(hash.to_owned()),
                _ => return None,
            }
        }
        Some(guard)
    }

    pub fn steps_before(&self) -> usize {
        self.composed_after.as_ref().map_or(0, |(steps, _)| *steps)
    }

    /// What it stood for to the step at this position, or else to the nearest.
    pub fn identity(&self, position: usize) -> Option<&String> {
        let at = position.saturating_sub(self.steps_before());
        self.identities.get(at).or(self.identities.last())
    }

    pub fn set_identity(&mut self, position: usize, identity: String) {
        let at = position.saturating_sub(self.steps_before()).min(MOST_IDENTITIES - 1);
        self.identities.truncate(at);
        match self.identities.last().cloned() {
            Some(last) if last == identity => {}
            last => {
                self.identities.resize(at, last.unwrap_or_else(|| identity.clone()));
                self.identities.push(identity);
            }
        }
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{VERSION}.{}", <&str>::from(self.level))?;
        self.composed_after
            .iter()
            .try_for_each(|(steps, pipeline)| write!(f, ".p{steps}-{pipeline}"))?;
        if !self.identities.is_empty() {
            write!(f, ".i{}", self.identities.join("-"))?;
        }
        self.held_since.iter().try_for_each(|time| write!(f, ".h{time}"))?;
        self.consent.iter().try_for_each(|hash| write!(f, ".c{hash}"))
    }
}

#[cfg(test)]
mod tests {
    use super::{Guard, Level};
    use crate::kube::query::is_label_value;

    #[test]
    fn the_longest_label_is_valid_and_reads_back() {
        let mut guard = Guard {
            level: Level::Allowed,
            composed_after: Some((10, "abcdef".into())),
            held_since: Some(1_767_225_600),
            consent: Some("abcdef".into()),
            ..Guard::default()
        };
        (10..20).for_each(|position| guard.set_identity(position, format!("{position:06}")));
        assert!(is_label_value(&guard.to_string()), "{guard}");
        assert_eq!(Guard::parse(&guard.to_string()), Some(guard));
    }
}
