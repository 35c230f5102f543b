//! Field paths with wildcards, such as `spec.containers[*].env`.

use std::{fmt, str::FromStr};

use rollout_base::limits;

use super::Text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// A key of a map. Where it meets a list, it stands for that key of each item.
    Field(Text),
    Index(usize),
    /// Every item or key that exists.
    Wildcard,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldPath(Vec<Segment>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("a field name is empty; write it like spec.items[*].name")]
    EmptyField,
    #[error("a bracket is not closed, or not followed by a dot; write it like spec.items[*].name")]
    Bracket,
    #[error("it is longer than the limit of {} levels", limits::NESTING)]
    TooLong,
}

impl FromStr for FieldPath {
    type Err = PathError;

    fn from_str(mut rest: &str) -> Result<Self, PathError> {
        let mut segments = Vec::new();
        loop {
            let (segment, after) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside)?,
                None => match rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())) {
                    ("", _) => return Err(PathError::EmptyField),
                    ("*", after) => (Segment::Wildcard, after),
                    (name, after) => (Segment::Field(name.into()), after),
                },
            };
            segments.push(segment);
            if segments.len() > limits::NESTING {
                return Err(PathError::TooLong);
            }
            rest = match after.strip_prefix('.') {
                Some(next) => next,
                None if after.is_empty() => return Ok(Self(segments)),
                None if after.starts_with('[') => after,
                None => return Err(PathError::Bracket),
            };
        }
    }
}

fn bracketed(text: &str) -> Result<(Segment, &str), PathError> {
    for (open, close) in [('"', "\"]"), ('\'', "']")] {
        if let Some(quoted) = text.strip_prefix(open) {
            let (name, after) = quoted.split_once(close).ok_or(PathError::Bracket)?;
            return Ok((Segment::Field(name.into()), after));
        }
    }
    let (inside, after) = text.split_once(']').ok_or(PathError::Bracket)?;
    let segment = match inside {
        "" => return Err(PathError::EmptyField),
        "*" => Segment::Wildcard,
        _ => inside.parse().map_or_else(|_| Segment::Field(inside.into()), Segment::Index),
    };
    Ok((segment, after))
}

impl FieldPath {
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The keys, if the path holds nothing else.
    pub fn keys(&self) -> Option<Vec<&str>> {
        self.0
            .iter()
            .map(|s| if let Segment::Field(key) = s { Some(&**key) } else { None })
            .collect()
    }

    /// Whether this names the place that the `concrete` keys and indexes lead to.
    pub fn names(&self, concrete: &[Segment]) -> bool {
        let mut wanted = self.0.iter().peekable();
        let followed = concrete.iter().all(|step| match (wanted.peek(), step) {
            (Some(Segment::Field(_)), Segment::Index(_)) => true,
            _ => wanted.next().is_some_and(|next| *next == Segment::Wildcard || next == step),
        });
        followed && wanted.next().is_none()
    }
}

impl From<Vec<Segment>> for FieldPath {
    fn from(segments: Vec<Segment>) -> Self {
        Self(segments)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Field(key) if key.contains(['.', '[', ']']) => write!(f, "[\"{key}\"]")?,
                Segment::Field(key) if position == 0 => write!(f, "{key}")?,
                Segment::Field(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Wildcard => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}
