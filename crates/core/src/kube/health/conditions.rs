//! Conditions, and which generation they speak of.

use rollout_wire::{Document, Value};

use super::{UNSEEN, Verdict, require};

pub fn generation(live: &Document) -> f64 {
    live.number(&["metadata", "generation"]).unwrap_or(0.0)
}

/// The generation that a status or a condition speaks of. Go writes 0 where nobody has set one.
pub fn stamp(report: &Document) -> Option<f64> {
    let stamp = match report.get("observedGeneration")? {
        Value::Number(number) => Some(number),
        // Argo Rollouts writes it as text.
        Value::Text(text) => text.parse().ok(),
        _ => None,
    };
    stamp.filter(|stamp| *stamp != 0.0)
}

/// A report without a stamp is believed, and so is one from the future, which a restore can leave.
pub fn is_stale(report: &Document, generation: f64) -> bool {
    stamp(report).is_some_and(|stamp| stamp < generation)
}

/// The condition is True, and not of an older spec.
pub fn reports(live: &Document, name: &str, otherwise: &'static str) -> Verdict {
    let condition = live.condition(name).ok_or(otherwise)?;
    require(condition.is_true(), otherwise)?;
    require(!is_stale(&condition.0, generation(live)), UNSEEN)
}

/// A condition in one entry of a status that has an entry for each user of the object.
pub fn of_entry(entry: &Document, name: &str) -> Option<Document> {
    entry.list(&["conditions"]).maps().find(|it| it.text(&["type"]).is_some_and(|it| it == name))
}

pub fn has_status(condition: &Document, status: &str) -> bool {
    condition.text(&["status"]).is_some_and(|it| it == status)
}
