//! What a function is: its definition, a use of it in an expression, and one call of it.

use std::ops::RangeInclusive;

use rollout_base::{
    fault::{quote, suggest},
    limits::Budget,
    pattern::{PatternError, Searcher},
};

use super::{
    EvalError, Numbers, library,
    lower::MACROS,
    operators::wrong_types,
    value::{Evaluated, Val},
};

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    /// How many operands it takes, its receiver included.
    pub operands: RangeInclusive<usize>,
    /// Follows "use" in the message for a call that doesn't fit.
    pub usage: &'static str,
    pub run: fn(&Call) -> Evaluated,
}

pub const fn define(
    name: &'static str,
    operands: RangeInclusive<usize>,
    usage: &'static str,
    run: fn(&Call) -> Evaluated,
) -> Definition {
    Definition { name, operands, usage, run }
}

#[derive(Debug)]
pub struct Function {
    definition: &'static Definition,
    is_method: bool,
    /// The pattern of a regex function, if the expression writes it out.
    searcher: Option<Box<Searcher>>,
}

impl Function {
    pub fn resolve(name: &str, is_method: bool, operands: usize) -> Result<Self, String> {
        if let Some(definition) = library::find(name) {
            if !definition.operands.contains(&operands) {
                let usage = definition.usage;
                return Err(format!("{name} has the wrong number of arguments; use {usage}"));
            }
            return Ok(Self { definition, is_method, searcher: None });
        }
        if let Some((_, usage)) = MACROS.iter().find(|(known, _)| *known == name) {
            return Err(format!("{name} is not written that way; use {usage}"));
        }
        Err(format!("there is no function {}; {}", quote(name), suggest(name, names())))
    }

    pub fn name(&self) -> &'static str {
        self.definition.name
    }

    pub fn with_searcher(self, searcher: Searcher) -> Self {
        Self { searcher: Some(Box::new(searcher)), ..self }
    }

    pub fn call(&self, operands: &[Val], numbers: Numbers, budget: &Budget) -> Evaluated {
        budget.spend(1)?;
        (self.definition.run)(&Call { function: self, operands, numbers, budget })
    }
}

/// Every function and macro that is called by name.
pub fn names() -> impl Iterator<Item = &'static str> {
    let functions = library::definitions().map(|definition| definition.name);
    let named = functions.filter(|name| name.starts_with(char::is_alphabetic));
    named.chain(MACROS.iter().map(|(name, _)| *name))
}

/// A method's receiver is its first operand.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    function: &'a Function,
    pub operands: &'a [Val],
    pub numbers: Numbers,
    pub budget: &'a Budget,
}

impl<'a> Call<'a> {
    pub fn name(&self) -> &'static str {
        self.function.definition.name
    }

    pub fn is_method(&self) -> bool {
        self.function.is_method
    }

    pub fn searcher(&self) -> Option<&'a Searcher> {
        self.function.searcher.as_deref()
    }

    /// The same call with other operands.
    pub fn with(&self, operands: &'a [Val]) -> Self {
        Self { operands, ..*self }
    }

    /// The items of the only operand, which must be a list.
    pub fn only_list(&self) -> Evaluated<&'a [Val]> {
        let [Val::List(list)] = self.operands else { return Err(self.wrong_types()) };
        list.items(self.budget)
    }

    /// The only operand, which must be a string. Pays for parsing it.
    pub fn only_text(&self) -> Evaluated<&'a str> {
        let [Val::Text(text)] = self.operands else { return Err(self.wrong_types()) };
        self.pay_to_parse(text)?;
        Ok(text)
    }

    pub fn pay_to_parse(&self, text: &str) -> Evaluated<()> {
        Ok(self.budget.spend(10 + text.len())?)
    }

    /// The parser names an operator `_+_` or `@in`.
    fn shown_name(&self) -> &'static str {
        self.name().trim_matches(['_', '@'])
    }

    pub fn wrong_types(&self) -> EvalError {
        self.wrong_types_of(self.operands, self.function.definition.usage)
    }

    pub fn wrong_types_of(&self, operands: &[Val], usage: &'static str) -> EvalError {
        wrong_types(self.shown_name(), operands, usage, self.budget)
    }

    pub fn failed(&self, why: &'static str) -> EvalError {
        EvalError::Failed { function: self.shown_name(), why }
    }

    pub fn over_limit(&self, what: &'static str, limit: usize, unit: &'static str) -> EvalError {
        EvalError::OverLimit { function: self.shown_name(), what, limit, unit }
    }

    /// The reason is left out, since it may quote a pattern that was computed from a secret.
    pub fn bad_pattern(&self, error: &PatternError) -> EvalError {
        match error {
            PatternError::Exhausted(exhausted) => (*exhausted).into(),
            _ => self.failed("the pattern is not valid, or too large"),
        }
    }
}
