//! Whether `status --wait` is done.

use rollout_core::{
    assess::is_suspension,
    kube::{ledger::RolloutState, names, offer::Purpose},
};
use rollout_wire::Document;

use crate::{Found, steer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pending,
    Released,
    /// It goes on only when a person acts, or a window opens.
    Stopped(RolloutState),
    /// No step with our own input has reported on it.
    Unknowable,
}

/// A report on an earlier spec, or from before a token or a resumption, decides nothing.
pub fn verdict(found: &Found) -> Verdict {
    let (xr, rollout) = (Document::from(&found.subject), &found.rollout);
    let Some(observed) = xr.condition(names::OBSERVED) else {
        return if rollout.synced == Some(true) { Verdict::Unknowable } else { Verdict::Pending };
    };
    let is_current = observed.field("message").parse().is_ok_and(|it: f64| it >= xr.generation());
    let is_shut_out = rollout.offers.iter().any(|offer| offer.purpose == Purpose::SkipWindows);
    let is_resumed = !is_shut_out && !is_suspension(xr.annotation(names::SUSPEND).as_deref());
    match rollout.state {
        _ if !is_current || steer::given(found).next().is_some() => Verdict::Pending,
        None | Some(RolloutState::Released)
            if rollout.ready == Some(true) && rollout.synced == Some(true) && !rollout.failing =>
        {
            Verdict::Released
        }
        Some(RolloutState::Suspended) if is_resumed => Verdict::Pending,
        Some(state) if state >= RolloutState::AwaitingApproval => Verdict::Stopped(state),
        _ => Verdict::Pending,
    }
}
