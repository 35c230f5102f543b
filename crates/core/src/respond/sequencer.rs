//! Results as function-sequencer words them, since people's alerts may match on them.

use std::{fmt::Write, sync::LazyLock};

use regex::Regex;
use rollout_base::fault::Fault;
use rollout_wire::{Response, proto::Severity};

use super::Outcome;
use crate::{assess::order::Set, call::Call, common::id::ResourceId};

pub fn explain(call: &Call, outcome: &Outcome, response: &mut Response) -> Result<(), Fault> {
    let (roster, chains) = (&outcome.roster, &outcome.assessment.order.chains);
    let mut say = |message: String| {
        call.budget
            .emit(message.len())
            .map(|()| response.add_result(Severity::Normal, None, message))
    };
    for chain in &chains.chains {
        if let Some((rule, condition)) =
            chain.rule.and_then(|rule| Some((rule, rule.condition.as_ref()?)))
            && chain.is_lifted
        {
            let condition = go_quote(condition.source());
            say(format!(
                "Skipping sequence {}: condition {condition} evaluated to false",
                rule.describe()
            ))?;
        }
        let mut steps =
            chains.steps(chain).filter(|_| chain.orders_creation).map(|set| &chains.sets[set]);
        let Some(reason) = steps.find_map(|set| incompleteness(set, outcome)) else { continue };
        for set in steps {
            let is_live = roster.find(&set.label).is_some_and(|at| roster[at].live.is_some());
            if !is_live
                || set.members.iter().any(|id| outcome.decisions.resources[*id].is_withheld())
            {
                say(format!(
                    "Delaying creation of resource(s) matching {} because {reason}",
                    go_quote(&set.label)
                ))?;
            }
        }
    }
    Ok(())
}

fn incompleteness(set: &Set, outcome: &Outcome) -> Option<String> {
    let is_ready = |id: &&ResourceId| {
        outcome.assessment.resources[**id].is_ready() && outcome.decisions.resources[**id].is_sent()
    };
    let ready = set.members.iter().filter(is_ready).count();
    match set.members.len() {
        0 => Some(format!("{} does not exist yet", go_quote(&set.label))),
        all if ready < all => {
            Some(format!("{} is not fully ready ({ready} of {all})", go_quote(&set.label)))
        }
        _ => None,
    }
}

pub fn warn(call: &Call, response: &mut Response) {
    for warning in &call.warnings {
        response.add_result(Severity::Warning, None, warning.clone());
    }
}

/// Go's `%q`.
fn go_quote(text: &str) -> String {
    static PRINTABLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[\pL\pM\pN\pP\pS]").ok());
    let is_printable =
        |c: char| PRINTABLE.as_ref().is_some_and(|re| re.is_match(c.encode_utf8(&mut [0; 4])));
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for c in text.chars() {
        let code = u32::from(c);
        let _ = match c {
            '"' | '\\' => write!(quoted, "\\{c}"),
            ' '..='~' => quoted.write_char(c),
            '\x07'..='\r' => write!(quoted, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            '\0'..='\x7f' => write!(quoted, "\\x{code:02x}"),
            _ if is_printable(c) => quoted.write_char(c),
            '\0'..='\u{ffff}' => write!(quoted, "\\u{code:04x}"),
            _ => write!(quoted, "\\U{code:08x}"),
        };
    }
    quoted.push('"');
    quoted
}

#[cfg(test)]
mod tests {
    use super::go_quote;

    #[test]
    fn quoting_follows_go() {
        assert_eq!(
            go_quote("a\\d\"'é\n\t\x07\x00\x7f\u{a0}\u{e0001}"),
            r#""a\\d\"'é\n\t\a\x00\x7f\u00a0\U000e0001""#
        );
    }
}
