//! Kubernetes' regex library, and cel-go's.

use rollout_base::pattern::Searcher;
use rollout_wire::Text;

use super::strings::at_most;
use crate::{
    functions::{Call, Definition, define},
    value::{Evaluated, ITEM_COST, Val},
};

/// The second operand of each is its pattern.
pub const FUNCTIONS: &[Definition] = &[
    define("find", 2..=2, "string.find(pattern)", |call| search(call, find)),
    define("findAll", 2..=3, "string.findAll(pattern[, count])", |call| search(call, find_all)),
    define("regex.extract", 2..=2, "regex.extract(string, pattern)", |call| search(call, extract)),
    define("regex.extractAll", 2..=2, "regex.extractAll(string, pattern)", |call| {
        search(call, extract_all)
    }),
    define("regex.replace", 3..=4, "regex.replace(string, pattern, string[, count])", |call| {
        search(call, replace)
    }),
];

pub fn searches(function: &str) -> bool {
    FUNCTIONS.iter().any(|definition| definition.name == function)
}

struct Search<'a> {
    call: &'a Call<'a>,
    text: &'a Text,
    searcher: &'a Searcher,
    /// The operands after the pattern.
    rest: &'a [Val],
}

fn search(call: &Call, run: fn(&Search) -> Evaluated) -> Evaluated {
    let [Val::Text(text), Val::Text(source), rest @ ..] = call.operands else {
        return Err(call.wrong_types());
    };
    if let Some(searcher) = call.searcher() {
        return run(&Search { call, text, searcher, rest });
    }
    let searcher = Searcher::new(source, call.budget).map_err(|error| call.bad_pattern(&error))?;
    run(&Search { call, text, searcher: &searcher, rest })
}

impl Search<'_> {
    /// What `group` captures in each of the first `count` matches. A group that captures nothing
    /// gives no item, but an empty match does.
    fn captured(&self, group: usize, count: usize) -> Evaluated<Vec<Val>> {
        let mut found = Vec::new();
        for captures in self.searcher.matches(self.text, self.call.budget).take(count) {
            let part = captures?.get(group).map_or("", |part| part.as_str());
            self.call.budget.spend(ITEM_COST)?;
            if !part.is_empty() {
                found.push(Val::Text(self.text.slice_ref(part)));
            } else if group == 0 {
                found.push(Val::Text(Text::new()));
            }
        }
        Ok(found)
    }

    /// The pattern's one group, or else the whole match.
    fn extracted_group(&self) -> Evaluated<usize> {
        match self.searcher.groups() {
            group @ (0 | 1) => Ok(group),
            _ => Err(self.call.failed("the pattern has several groups; write the others as (?:…)")),
        }
    }
}

fn find(search: &Search) -> Evaluated {
    Ok(search.captured(0, 1)?.pop().unwrap_or(Val::Text(Text::new())))
}

fn find_all(search: &Search) -> Evaluated {
    Val::list(search.captured(0, at_most(search.call, search.rest)?)?)
}

fn extract(search: &Search) -> Evaluated {
    Ok(Val::maybe(search.captured(search.extracted_group()?, 1)?.first()))
}

fn extract_all(search: &Search) -> Evaluated {
    Val::list(search.captured(search.extracted_group()?, usize::MAX)?)
}

fn replace(&Search { call, text, searcher, rest }: &Search) -> Evaluated {
    let [Val::Text(replacement), count @ ..] = rest else { return Err(call.wrong_types()) };
    let mut out = String::new();
    let mut push = |part: &str| {
        call.budget.spend(1 + part.len() / 8)?;
        out.push_str(part);
        Evaluated::Ok(())
    };
    let mut copied = 0;
    for captures in searcher.matches(text, call.budget).take(at_most(call, count)?) {
        let captures = captures?;
        let whole = captures.get_match();
        push(&text[copied..whole.start()])?;
        copied = whole.end();

        let mut rest = &**replacement;
        while let Some((literal, escape)) = rest.split_once('\\') {
            push(literal)?;
            let mut characters = escape.chars();
            let escaped = characters.next();
            match escaped.and_then(|digit| digit.to_digit(10)).map(|group| group as usize) {
                Some(group) if group <= searcher.groups() => {
                    push(captures.get(group).map_or("", |part| part.as_str()))?;
                }
                Some(_) => return Err(call.failed("the pattern lacks a group that is used")),
                None if escaped == Some('\\') => push("\\")?,
                None => return Err(call.failed(r"a \ in the replacement needs a digit or a \")),
            }
            rest = characters.as_str();
        }
        push(rest)?;
    }
    push(&text[copied..])?;
    Ok(Val::Text(out.into()))
}
