//! Where a `Fleet` stands: it belongs in an Operation, and in none that overlaps the next.

use rollout_core::input::Dialect;

use crate::files::{
    manifests::Severity,
    steps,
    yaml::{Node, Position},
};

/// The Operation that a CronOperation or a WatchOperation makes.
pub fn operation_of(object: &Node) -> Option<&Node> {
    object.get("spec")?.get("operationTemplate")
}

pub fn misplaced(object: &Node) -> Vec<(Position, Severity, String)> {
    let is_fleet = |input: &&Node| Dialect::of(&input.to_json()) == Dialect::Fleet;
    let pipeline = steps::pipeline(operation_of(object).unwrap_or(object));
    let mut fleets = pipeline.iter().filter_map(|step| step.input).filter(is_fleet);
    let policy = object.get("spec").map_or("", |spec| spec.text("concurrencyPolicy"));
    if steps::is_composition(object) {
        let error = |fleet: &Node| {
            (fleet.position, Severity::Error, rollout_core::fleet::misplaced().to_string())
        };
        fleets.map(error).collect()
    } else if operation_of(object).is_some() && policy != "Forbid" {
        let message =
            "two runs of this Fleet at once could pass its cap; set spec.concurrencyPolicy: Forbid";
        fleets
            .next()
            .map(|it| (it.position, Severity::Warning, message.to_owned()))
            .into_iter()
            .collect()
    } else {
        Vec::new()
    }
}
