//! Nothing wedges: only `preventRemoval` and an enforced template of a released resource are Fatal.

use super::{Finding, Round};
use crate::combined::{composition::Template, consent::would_lose, oracle::TEMPLATE_KEY};

pub fn check(round: &Round, message: &str) -> Finding {
    let is_deliberate = message.contains("preventRemoval") && removes_protected(round)
        || message.contains("template") && lacks_template(round);
    (!is_deliberate).then(|| message.to_owned())
}

fn removes_protected(Round { oracle, seen, .. }: &Round) -> bool {
    seen.iter().any(|(key, live)| oracle.prevents_removal(key) && would_lose(oracle, key, live))
}

fn lacks_template(Round { oracle, seen, before, .. }: &Round) -> bool {
    oracle.keys().iter().any(|key| {
        let is_live = seen.contains_key(key);
        match oracle.component(key).and_then(|(_, component)| component.template) {
            Some((Template::Pinned, _)) => oracle.fetched.is_none() && !is_live,
            Some((Template::Followed, _)) => oracle.fetched.is_none(),
            // Only a lagging cache shows the predecessor while the look-up finds nothing.
            Some((Template::Composed, _)) => {
                seen.contains_key(TEMPLATE_KEY) && !before.contains_key(TEMPLATE_KEY)
            }
            Some((Template::Inline, _)) | None => false,
        }
    })
}
