//! Whether a live object is healthy: by the rule of its kind, or else by its `Ready` condition.

mod conditions;
mod kinds;
mod ready;
mod routes;
mod rule;
mod sign;
mod workloads;

pub use kinds::{ANY, RULES, rule_of};
pub use ready::{NO_READY_CONDITION, by_ready_condition};
use rollout_wire::Document;
pub use rule::Rule;
pub use sign::{Reasons, Sign};

/// Ready, or why not, in words that complete "which …".
pub type Verdict = Result<(), &'static str>;

pub fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

const UNSEEN: &str = "has a spec that its controller has not seen yet";

/// `None` for a kind that goes by the default.
pub fn judge(live: &Document) -> Option<Verdict> {
    rule_of(live)?.judge(live)
}
