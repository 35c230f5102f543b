//! Patterns over resource keys, written in Go's regex syntax.

mod glob;
mod search;
mod translate;

use bytestring::ByteString;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Look};

pub use self::{glob::glob_mistake, search::Searcher};
use crate::{
    limits,
    limits::{Budget, Exhausted},
};

/// What a pattern with neither `^` at its start nor `$` at its end is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Anchoring {
    /// `^a|b$`, as function-sequencer has it.
    Pasted,
    /// `^(?:a|b)$`.
    Grouped,
    /// Nothing, as CEL's `matches` has it.
    Search,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    #[error("it is longer than the limit of {} bytes", limits::PATTERN_BYTES)]
    TooLong,
    #[error("it is over the limit on a pattern's compiled size; use smaller repeat counts")]
    TooCostly,
    #[error("{0}")]
    Syntax(String),
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

#[derive(Debug)]
pub struct Pattern {
    source: ByteString,
    /// Every match starts with this, so sorted keys can be searched for it.
    prefix: String,
    rest: Rest,
    shortest_match: usize,
    /// Go lets groups share a name, so the translated regex has numbers only.
    named_groups: Vec<(String, usize)>,
}

#[derive(Debug)]
enum Rest {
    Nothing,
    /// `.*$`
    Anything,
    Regex {
        regex: Regex,
        states: usize,
    },
}

const MAX_STATES: usize = 20_000;

impl Pattern {
    pub fn new(source: &str, anchoring: Anchoring, budget: &Budget) -> Result<Self, PatternError> {
        if source.len() > limits::PATTERN_BYTES {
            return Err(PatternError::TooLong);
        }
        let bare = !source.starts_with('^') && !source.ends_with('$');
        let (translated, named_groups) = match anchoring {
            Anchoring::Pasted if bare => translate::from_go(&format!("^{source}$"), budget)?,
            Anchoring::Grouped if bare => {
                let (inner, named_groups) = translate::from_go(source, budget)?;
                (format!("^(?:{inner})$"), named_groups)
            }
            _ => translate::from_go(source, budget)?,
        };
        let hir = regex_syntax::parse(&translated).map_err(|error| syntax_error(&error))?;
        let (prefix, simple_rest) = split_prefix(&hir);
        let rest = if let Some(rest) = simple_rest {
            rest
        } else {
            let (regex, states) = compile(&translated, &hir, budget)?;
            Rest::Regex { regex, states }
        };
        let shortest_match = hir.properties().minimum_len().unwrap_or(0);
        Ok(Self { source: source.into(), prefix, rest, shortest_match, named_groups })
    }

    pub fn source(&self) -> &ByteString {
        &self.source
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// In bytes.
    pub fn shortest_match(&self) -> usize {
        self.shortest_match
    }

    /// The one key that this matches, if it is a plain name.
    pub fn literal(&self) -> Option<&str> {
        matches!(self.rest, Rest::Nothing).then_some(&self.prefix)
    }

    /// Whether this is its prefix and `.*`.
    pub fn takes_any_suffix(&self) -> bool {
        matches!(self.rest, Rest::Anything)
    }

    /// Whether this spells out the key. A dot in a name counts as a dot here.
    pub fn names(&self, key: &str) -> bool {
        self.literal() == Some(key) || self.source == key
    }

    pub fn matches(&self, key: &str, budget: &Budget) -> Result<bool, Exhausted> {
        budget.spend(self.cost(key))?;
        let Some(rest) = key.strip_prefix(&self.prefix) else { return Ok(false) };
        Ok(match &self.rest {
            Rest::Nothing => rest.is_empty(),
            Rest::Anything => !rest.contains('\n'),
            Rest::Regex { regex, .. } => regex.is_match(key),
        })
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.named_groups.iter().any(|(candidate, _)| candidate == name)
    }

    /// What the named group captures in a key that matches; empty if it takes no part.
    pub fn capture(
        &self,
        key: &ByteString,
        name: &str,
        budget: &Budget,
    ) -> Result<ByteString, Exhausted> {
        budget.spend(2 * self.cost(key))?;
        let Rest::Regex { regex, .. } = &self.rest else { return Ok(ByteString::new()) };
        let found = regex.captures(key).and_then(|captures| {
            let mut groups = self.named_groups.iter().filter(|(candidate, _)| candidate == name);
            groups.find_map(|(_, number)| captures.get(*number))
        });
        Ok(found.map_or_else(ByteString::new, |found| key.slice_ref(found.as_str())))
    }

    /// The worst case of a match, in which every state is live at every byte.
    fn cost(&self, key: &str) -> usize {
        match self.rest {
            Rest::Regex { states, .. } => 4 + key.len().saturating_mul(states) / 16,
            _ => 1 + key.len() / 64,
        }
    }
}

fn syntax_error(error: &regex_syntax::Error) -> PatternError {
    // The crate's own text would show the translation, which the user never wrote.
    PatternError::Syntax(match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => "it is not a regular expression".to_owned(),
    })
}

/// The regex, and how many states it has.
fn compile(translated: &str, hir: &Hir, budget: &Budget) -> Result<(Regex, usize), PatternError> {
    let states = size(hir, |_| 1);
    let compiled_size = size(hir, |class| match class {
        Class::Unicode(class) => 1 + class.ranges().len(),
        Class::Bytes(class) => class.ranges().len(),
    });
    if states > MAX_STATES || compiled_size > 4 * MAX_STATES {
        return Err(PatternError::TooCostly);
    }
    budget.spend(4_000 + 100 * compiled_size)?;
    let regex = RegexBuilder::new(translated).dfa_size_limit(128 * 1024).build();
    Ok((regex.map_err(|_| PatternError::TooCostly)?, states))
}

/// The size of the pattern with its repeats written out.
fn size(hir: &Hir, of_class: fn(&Class) -> usize) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(class) => of_class(class),
        HirKind::Capture(capture) => size(&capture.sub, of_class).saturating_add(2),
        HirKind::Repetition(repeat) => {
            let copies = repeat.max.unwrap_or(repeat.min).max(1) as usize;
            size(&repeat.sub, of_class).saturating_mul(copies).saturating_add(1)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().fold(0, |sum, part| sum.saturating_add(size(part, of_class)))
        }
    }
}

/// The literal start of an anchored pattern, and the rest if that needs no regex.
fn split_prefix(hir: &Hir) -> (String, Option<Rest>) {
    let is = |hir: &Hir, look| *hir.kind() == HirKind::Look(look);
    let parts = match hir.kind() {
        HirKind::Concat(parts) if parts.first().is_some_and(|part| is(part, Look::Start)) => {
            &parts[1..]
        }
        _ => return (String::new(), None),
    };
    let (prefix, parts) = match parts.split_first().map(|(first, rest)| (first.kind(), rest)) {
        Some((HirKind::Literal(text), rest)) => (String::from_utf8_lossy(&text.0).into(), rest),
        _ => (String::new(), parts),
    };
    let is_dot_star = |hir: &Hir| {
        matches!(hir.kind(), HirKind::Repetition(repeat)
            if repeat.min == 0 && repeat.max.is_none() && *repeat.sub == Hir::dot(Dot::AnyCharExceptLF))
    };
    let rest = match parts {
        [end] if is(end, Look::End) => Some(Rest::Nothing),
        [any, end] if is_dot_star(any) && is(end, Look::End) => Some(Rest::Anything),
        _ => None,
    };
    (prefix, rest)
}

#[cfg(test)]
mod tests;
