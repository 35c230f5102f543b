//! Conditions, and which generation they speak of.

use rollout_wire::Document;

use super::{UNSEEN, Verdict, require};

/// A report without a stamp is believed, and so is one from the future, which a restore can leave.
pub fn is_stale(report: &Document, generation: f64) -> bool {
    report.observed_generation().is_some_and(|stamp| stamp < generation)
}

/// The condition is True, and not of an older spec.
pub fn reports(live: &Document, name: &str, otherwise: &'static str) -> Verdict {
    let condition = live.condition(name).ok_or(otherwise)?;
    require(condition.is_true(), otherwise)?;
    require(!is_stale(&condition.0, live.generation()), UNSEEN)
}

/// A condition in one entry of a status that has an entry for each user of the object.
pub fn of_entry(entry: &Document, name: &str) -> Option<Document> {
    entry.list(&["conditions"]).maps().find(|it| it.text(&["type"]).is_some_and(|it| it == name))
}

pub fn has_status(condition: &Document, status: &str) -> bool {
    condition.text(&["status"]).is_some_and(|it| it == status)
}
