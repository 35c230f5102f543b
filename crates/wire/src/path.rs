//! Field paths with wildcards, such as `spec.containers[*].env`.

use std::{fmt, str::FromStr};

use rollout_base::limits;

use super::{Document, Text, Value};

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
        self.follow(concrete) == Some((0, 0))
    }

    /// Whether this names that place, one around it, or one inside it.
    pub fn overlaps(&self, concrete: &[Segment]) -> bool {
        self.follow(concrete).is_some()
    }

    /// How many segments of each are left when one of them ends. `None` if they part before that.
    fn follow(&self, mut concrete: &[Segment]) -> Option<(usize, usize)> {
        let mut own = &self.0[..];
        while let ([next, own_rest @ ..], [step, rest @ ..]) = (own, concrete) {
            match (next, step) {
                (Segment::Field(_), Segment::Index(_)) => {}
                _ if *next == Segment::Wildcard || next == step => own = own_rest,
                _ => return None,
            }
            concrete = rest;
        }
        Some((own.len(), concrete.len()))
    }

    /// All that it names in the document, but for nulls.
    pub fn values_in(&self, document: &Document) -> Vec<Value> {
        let children = |value: &Value, segment: &Segment| -> Vec<Value> {
            match (value, segment) {
                (Value::Map(map), Segment::Field(key)) => map.get(key).into_iter().collect(),
                (Value::Map(map), Segment::Wildcard) => {
                    map.entries().unwrap_or_default().iter().map(|it| it.1.clone()).collect()
                }
                (Value::List(list), Segment::Field(key)) => {
                    list.clone().maps().filter_map(|item| item.get(key)).collect()
                }
                (Value::List(list), Segment::Index(at)) => {
                    list.items().unwrap_or_default().get(*at).cloned().into_iter().collect()
                }
                (Value::List(list), Segment::Wildcard) => list.items().unwrap_or_default().to_vec(),
                _ => Vec::new(),
            }
        };
        self.0.iter().fold(vec![document.clone().into()], |values: Vec<Value>, segment| {
            let found = values.iter().flat_map(|value| children(value, segment));
            found.filter(|value| !value.is_null()).collect()
        })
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
