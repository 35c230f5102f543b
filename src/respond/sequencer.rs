//! Results as function-sequencer words them, since people's alerts may match on them.

use std::{fmt::Write, sync::LazyLock};

use regex::Regex;

use crate::{
    call::Call,
    fault::Fault,
    render::roster::{Hold, Roster},
    sequence::{Chains, Set},
    wire::{Response, proto::Severity},
};

pub fn explain(
    call: &Call,
    roster: &Roster,
    chains: &Chains,
    response: &mut Response,
) -> Result<(), Fault> {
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
        let Some(reason) = steps.find_map(|set| incompleteness(set, roster)) else { continue };
        for set in steps {
            let is_live =
                roster.find(&set.label).is_some_and(|at| roster.slots[at].observed.is_some());
            if !is_live || set.members.iter().any(|at| roster.slots[*at].hold.is_some()) {
                say(format!(
                    "Delaying creation of resource(s) matching {} because {reason}",
                    go_quote(&set.label)
                ))?;
            }
        }
    }
    Ok(())
}

fn incompleteness(set: &Set, roster: &Roster) -> Option<String> {
    let slots = set.members.iter().map(|at| &roster.slots[*at]);
    let ready = slots.filter(|slot| slot.is_ready() && slot.hold != Some(Hold::Withheld)).count();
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
