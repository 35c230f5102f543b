//! How many operations a paced group may have in flight, and how many failures.

use crate::{
    call::Call,
    fault::Fault,
    input::{Pacing, Setting},
};

#[derive(Clone, Copy)]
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

    /// The most members in flight. Of 10 members, 25% gives 2, and 1% gives 1.
    pub fn cap(&self, members: usize) -> usize {
        let by_percent = self.percent.map(|percent| share(percent, members).max(1));
        self.count.into_iter().chain(by_percent).min().unwrap_or(usize::MAX)
    }

    /// The most failures before the rollout pauses; `None` without an error budget.
    pub fn failures(&self, members: usize) -> Option<usize> {
        self.error_budget.map(|(count, percent)| count.max(share(percent, members)))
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
