//! How many operations a paced group may have in flight, and how many failures.

use super::Rollout;
use crate::{
    call::Call,
    fault::Fault,
    input::{Pacing, Setting},
};

pub struct Allowance {
    count: Option<usize>,
    percent: Option<f64>,
    error_budget: Option<(usize, f64)>,
}

impl Allowance {
    pub fn new(pacing: &Pacing, call: &Call) -> Result<Self, Fault> {
        let evaluator = &call.evaluator;
        Ok(Self {
            count: Setting::get_optional(pacing.max_concurrent.as_ref(), evaluator)?,
            percent: Setting::get_optional(pacing.max_concurrent_percent.as_ref(), evaluator)?,
            error_budget: Setting::get_optional(pacing.error_budget.as_ref(), evaluator)?,
        })
    }

    /// Works out whether the rollout is paused, and how many slots it has free.
    pub fn apply(&self, rollout: &mut Rollout) {
        let by_percent = self.percent.map(|percent| share(percent, rollout.total).max(1));
        let cap = self.count.into_iter().chain(by_percent).min().unwrap_or(usize::MAX);
        let mut taken = rollout.settling.len();
        match self.error_budget {
            Some((count, percent)) => {
                rollout.is_paused = rollout.failed.len() > count.max(share(percent, rollout.total));
            }
            None => taken += rollout.failed.len(),
        }
        rollout.free_slots = if rollout.is_paused { 0 } else { cap.saturating_sub(taken) };
    }
}

#[allow(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    clippy::cast_sign_loss,
    reason = "a share of a count"
)]
fn share(percent: f64, total: usize) -> usize {
    // The nudge keeps 0.7% of 1,000 from rounding down to 6.
    (percent * total as f64 / 100.0 + 1e-9) as usize
}
