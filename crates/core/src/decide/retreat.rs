//! When a Fleet with `onFailure: Rollback` gives up its target, and when it tries that again.

use rollout_wire::Text;

use super::{Gate, Rollout, Stop, stops::token};
use crate::{assess::Controls, kube::ledger::Retreat};

/// How many of the failed XRs the ledger names.
const FAILURES_KEPT: usize = 3;

/// The retreat that a paused change calls for. `is_way_back` says whether an XR may return to a base.
pub fn begin(
    rollout: &Rollout,
    controls: &Controls,
    is_way_back: impl Fn(&Text) -> bool,
) -> Option<Retreat> {
    let is_paused = rollout.stop.as_ref().is_some_and(Stop::is_pause)
        && (rollout.is_paused || rollout.gate == Gate::Unproven);
    let moved = || rollout.seats.iter().filter(|seat| seat.entry.is_watched());
    let failed = moved().filter(|it| it.has_failed() && !it.is_accepted).map(|it| &it.member.key);
    let failed: Vec<Text> =
        failed.chain(&rollout.dropped_failures).take(FAILURES_KEPT).cloned().collect();
    let has_way_back = moved().any(|seat| seat.entry.base.as_ref().is_some_and(&is_way_back));
    let is_due = is_paused && !failed.is_empty() && has_way_back && !controls.is_suspended;
    let change = rollout.change.as_ref().filter(|_| is_due)?;
    Some(Retreat { change: change.id.clone(), failed })
}

/// The token that tries the revision again.
pub fn retry_token(group: &str, retreat: &Retreat) -> String {
    token(group, "retry", &[&retreat.change])
}
