//! The label that protects an object after the pipeline has stopped wanting it. It is a stored
//! format (docs/formats.md).

use std::fmt;

use rollout_wire::Document;
use strum::{EnumString, IntoStaticStr};

use super::names;

const VERSION: &str = "v1";
const STEP_DIGITS: usize = 4;
/// As many as fit in a label's value beside the other parts.
const MOST_STEPS: usize = 9;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// It holds data, so its removal needs a token.
    #[default]
    Data,
    /// It holds data, and `allowRemoval` or a token has let it go.
    Allowed,
    /// `preventRemoval` has matched it.
    Prevented,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guard {
    pub level: Level,
    /// The position of the first step of ours that saw an external name in its body.
    pub named_at: Option<usize>,
    /// When its removal was first held, in Unix seconds. No token of an earlier hold fits again.
    pub held_since: Option<i64>,
    /// The steps of ours that run before it is composed, and so must not take it for leaving.
    pub passed_by: String,
}

impl Guard {
    /// For a resource that none of the steps with these digests has seen wanted.
    pub fn after<'d>(level: Level, digests: impl Iterator<Item = &'d str>) -> Self {
        Self { level, passed_by: digests.take(MOST_STEPS).map(short).collect(), ..Self::default() }
    }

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
                ("n", position) => guard.named_at = Some(position.parse().ok()?),
                ("h", time) => guard.held_since = Some(time.parse().ok()?),
                ("p", digests) => digests.clone_into(&mut guard.passed_by),
                _ => return None,
            }
        }
        Some(guard)
    }

    /// Whether a step with this very input has let it pass before.
    pub fn is_passed_by(&self, digest: &str) -> bool {
        self.passed_by.as_bytes().chunks(STEP_DIGITS).any(|it| it == short(digest).as_bytes())
    }

    /// Whether it was composed after the step of ours that had this position.
    pub fn was_composed_after(&self, position: usize) -> bool {
        self.passed_by.len() / STEP_DIGITS > position
    }
}

fn short(digest: &str) -> &str {
    digest.get(..STEP_DIGITS).unwrap_or(digest)
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{VERSION}.{}", <&str>::from(self.level))?;
        self.named_at.iter().try_for_each(|position| write!(f, ".n{position}"))?;
        self.held_since.iter().try_for_each(|time| write!(f, ".h{time}"))?;
        if self.passed_by.is_empty() { Ok(()) } else { write!(f, ".p{}", self.passed_by) }
    }
}
