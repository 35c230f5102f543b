//! Finds where a pattern matches, for the functions that need more than yes or no.

use regex::{Captures, Regex};

use super::{PatternError, compile, syntax_error, translate};
use crate::{
    limits,
    limits::{Budget, Exhausted},
};

/// Steps for one match, besides those for the text that it reads.
const MATCH_COST: usize = 10;

#[derive(Debug)]
pub struct Searcher {
    regex: Regex,
    states: usize,
    /// `None` if a match can have any length.
    longest_match: Option<usize>,
}

impl Searcher {
    pub fn new(source: &str, budget: &Budget) -> Result<Self, PatternError> {
        if source.len() > limits::PATTERN_BYTES {
            return Err(PatternError::TooLong);
        }
        let (translated, _) = translate::from_go(source, budget)?;
        let hir = regex_syntax::parse(&translated).map_err(|error| syntax_error(&error))?;
        let (regex, states) = compile(&translated, &hir, budget)?;
        // A search keeps 32 bytes for every group in every state.
        budget.spend(8 * states * regex.captures_len())?;
        Ok(Self { regex, states, longest_match: hir.properties().maximum_len() })
    }

    /// How many groups the pattern captures.
    pub fn groups(&self) -> usize {
        self.regex.captures_len() - 1
    }

    /// The matches from left to right. Each is paid for, at its worst case, before it is sought.
    ///
    /// Together the searches pass over the text once. But each may also read on past its match, to
    /// rule out a longer one, and the next reads that part again.
    pub fn matches<'a>(
        &'a self,
        text: &'a str,
        budget: &'a Budget,
    ) -> impl Iterator<Item = Result<Captures<'a>, Exhausted>> {
        let per_byte = self.states * (2 + self.groups() / 4);
        let mut matches = self.regex.captures_iter(text);
        let mut unpaid = text.len();
        std::iter::from_fn(move || {
            let cost = MATCH_COST + self.groups() + unpaid.saturating_mul(per_byte) / 16;
            if let Err(exhausted) = budget.spend(cost) {
                return Some(Err(exhausted));
            }
            let found = matches.next()?;
            let rest = text.len() - found.get_match().end();
            unpaid = self.longest_match.map_or(rest, |longest| rest.min(longest + 1));
            Some(Ok(found))
        })
    }
}
