//! What a paced group allows in this call: operations in flight, failures and stages.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_wire::Text;

use crate::{
    call::Call,
    input::{DEFAULT_DEADLINE, Pacing, Setting, StageSize},
    kube::ledger::PassedGate,
};

#[derive(Clone, Default)]
pub struct Allowance {
    pub count: Option<usize>,
    pub percent: Option<f64>,
    pub error_budget: Option<(usize, f64)>,
    pub stages: Vec<Stage>,
    /// In seconds.
    pub deadline: i64,
    /// In seconds, for each check that a stage names.
    pub timeouts: BTreeMap<Text, i64>,
}

#[derive(Clone)]
pub struct Stage {
    pub size: StageSize,
    /// In seconds.
    pub soak: i64,
    pub checks: BTreeSet<Text>,
    pub approval: bool,
}

impl Stage {
    /// What its gate asks of a change to this many members.
    pub fn gate(&self, touched: usize) -> PassedGate {
        PassedGate {
            members: self.target(touched),
            soak: self.soak,
            approval: self.approval,
            checks: self.checks.clone(),
        }
    }

    /// How many of the touched members are updated by its end. Of 5 members, 50% gives 3.
    pub fn target(&self, touched: usize) -> usize {
        match self.size {
            StageSize::Count(count) => count,
            StageSize::Percent(percent) => {
                (touched - share(100.0 - percent, touched).min(touched)).max(1)
            }
        }
    }
}

impl Allowance {
    pub fn new(pacing: &Pacing, call: &Call) -> Result<Self, Fault> {
        let evaluator = &call.evaluator;
        let (mut stages, mut timeouts) = (Vec::new(), BTreeMap::new());
        for entry in &pacing.stages {
            let (size, soak) = (entry.size.get(evaluator)?, entry.soak.get(evaluator)?);
            let (checks, approval) = (entry.checks.clone(), entry.approval.get(evaluator)?);
            for (name, check) in call.input.checks.iter().filter(|it| checks.contains(it.0)) {
                timeouts.insert(name.clone(), check.timeout.get(evaluator)?);
            }
            stages.push(Stage { size, soak, checks, approval });
        }
        Ok(Self {
            stages,
            timeouts,
            deadline: Setting::get_optional(pacing.deadline.as_ref(), evaluator)?
                .unwrap_or(DEFAULT_DEADLINE),
            count: Setting::get_optional(pacing.max_concurrent.as_ref(), evaluator)?,
            percent: Setting::get_optional(pacing.max_concurrent_percent.as_ref(), evaluator)?,
            error_budget: Setting::get_optional(pacing.error_budget.as_ref(), evaluator)?,
        })
    }

    /// The same, with no more than `most` in flight.
    pub fn at_most(self, most: usize) -> Self {
        Self { count: Some(self.count.map_or(most, |count| count.min(most))), ..self }
    }

    /// The most members in flight. Of 10 members, 25% gives 2, and 1% gives 1.
    pub fn cap(&self, members: usize) -> usize {
        let by_percent = self.percent.map(|percent| share(percent, members).max(1));
        self.count.into_iter().chain(by_percent).min().unwrap_or(usize::MAX)
    }

    /// The most failures before the rollout pauses.
    pub fn failures(&self, members: usize) -> usize {
        self.error_budget.map_or(0, |(count, percent)| count.max(share(percent, members)))
    }

    pub fn timeout(&self, check: &str) -> i64 {
        self.timeouts.get(check).copied().unwrap_or_default()
    }

    pub fn has_written_budget(&self) -> bool {
        self.error_budget.is_some()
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
