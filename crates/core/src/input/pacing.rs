//! A group's `pacing`, `errorBudget` and `failedWhen`.

use std::collections::BTreeSet;

use rollout_base::{duration, fault::Place, limits, limits::Budget};
use rollout_expr::{Expression, Variable};
use rollout_wire::{Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    Setting,
    compiler::Compiler,
    groups::GroupSpec,
    setting::{self, Count, Dynamic, Invalid, Percent, Read},
};

const A_DURATION: &str = "a duration that is not negative, such as 30s, 5m or 1h30m";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct PacingSpec {
    /// The most members in flight at once.
    max_concurrent: Count,
    /// The same as a percentage of the group, rounded down, and at least 1. The smaller cap applies.
    max_concurrent_percent: Percent,
    /// CEL over `object` that must hold before a member counts as updated. It replaces the test of
    /// whether `status.atProvider` shows the change.
    updated_when: String,
    /// Update the members in these stages, and then the rest. Each stage includes those before it.
    stages: Vec<StageSpec>,
    /// CEL over `object`. Members are updated one value of it at a time, in natural order.
    one_location_at_a_time: String,
    /// A member that is in flight for longer has failed. A Go duration. Default `1h`.
    deadline: Dynamic<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StageSpec {
    /// How many members are updated by the end of the stage. Give this or `percent`.
    count: Count,
    /// The same as a percentage of the members of the change, rounded up.
    percent: Percent,
    /// How long they must all stay healthy. A Go duration.
    soak: Dynamic<String>,
    /// Then run these of the input's `checks`, which must all pass. A Fleet has none.
    checks: Vec<String>,
    /// Then wait for the annotation `rollout.fn.crossplane.io/approve` to hold the token that the
    /// message gives. Default false.
    approval: Dynamic<bool>,
}

#[derive(Default, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[allow(dead_code, reason = "it gives the schema; a Setting reads the value")]
pub(super) struct ErrorBudgetSpec {
    /// Failures allowed, as a number.
    allowed_count: Count,
    /// Failures allowed, as a percentage.
    allowed_percentage: Percent,
}

#[derive(Debug)]
pub struct Pacing {
    pub max_concurrent: Option<Setting<usize>>,
    pub max_concurrent_percent: Option<Setting<f64>>,
    pub updated_when: Option<Expression>,
    /// The allowed count and percentage.
    pub error_budget: Option<Setting<(usize, f64)>>,
    pub failed_when: Option<Expression>,
    pub stages: Vec<StageEntry>,
    pub location: Option<Expression>,
    /// In seconds.
    pub deadline: Option<Setting<i64>>,
}

#[derive(Debug)]
pub struct StageEntry {
    pub size: Setting<StageSize>,
    /// In seconds.
    pub soak: Setting<i64>,
    pub checks: BTreeSet<Text>,
    pub approval: Setting<bool>,
}

#[derive(Clone, Copy, Debug)]
pub enum StageSize {
    Count(usize),
    Percent(f64),
}

impl PacingSpec {
    pub fn one_at_a_time() -> Self {
        let mut spec = Self::default();
        spec.max_concurrent.0 = 1.into();
        spec
    }
}

impl Compiler {
    pub(super) fn group_pacing(&mut self, group: &GroupSpec, place: Place) -> Option<Pacing> {
        let Some(spec) = &group.pacing else {
            let set = [
                ("errorBudget", !group.error_budget.0.is_null()),
                ("failedWhen", !group.failed_when.is_empty()),
            ];
            for (field, _) in set.iter().filter(|(_, is_set)| *is_set) {
                self.faults.add(place.field(field), "needs pacing; add pacing: {maxConcurrent: 1}");
            }
            return None;
        };
        Some(self.pacing(spec, &group.error_budget.0, &group.failed_when, place))
    }

    /// `place` is that of the group, or of the fleet.
    pub(super) fn pacing(
        &mut self,
        spec: &PacingSpec,
        error_budget: &Json,
        failed_when: &str,
        place: Place,
    ) -> Pacing {
        let pacing = place.field("pacing");
        Pacing {
            max_concurrent: self.setting(
                &spec.max_concurrent.0,
                pacing.field("maxConcurrent"),
                setting::positive_count,
            ),
            max_concurrent_percent: self.setting(
                &spec.max_concurrent_percent.0,
                pacing.field("maxConcurrentPercent"),
                setting::positive_percent,
            ),
            updated_when: self.cel(
                &spec.updated_when,
                Variable::OBJECT,
                pacing.field("updatedWhen"),
            ),
            error_budget: self.setting(
                error_budget,
                place.field("errorBudget"),
                |value, budget| {
                    let [count, percent] =
                        setting::fields(value, ["allowedCount", "allowedPercentage"])?;
                    Ok((
                        setting::field("allowedCount", count, setting::count, budget)?.unwrap_or(0),
                        setting::field("allowedPercentage", percent, setting::percent, budget)?
                            .unwrap_or(0.0),
                    ))
                },
            ),
            stages: self.stages(&spec.stages, pacing.field("stages")),
            location: self.cel(
                &spec.one_location_at_a_time,
                Variable::OBJECT,
                pacing.field("oneLocationAtATime"),
            ),
            deadline: self.setting(&spec.deadline.0, pacing.field("deadline"), positive_seconds),
            failed_when: self.cel(failed_when, Variable::OBJECT, place.field("failedWhen")),
        }
    }

    pub(super) fn settle_time(&mut self, text: &str) -> i64 {
        let text = if text.is_empty() { "1m" } else { text };
        let parsed = duration::parse(text).filter(|it| it.seconds >= 0 && it.nanos >= 0);
        if parsed.is_none() {
            self.faults.add(
                "settleTime",
                format!("got {}; want {A_DURATION}", rollout_base::fault::quote(text)),
            );
        }
        parsed.map_or(0, |it| it.seconds + i64::from(it.nanos > 0))
    }

    fn stages(&mut self, specs: &[StageSpec], place: Place) -> Vec<StageEntry> {
        if specs.len() > limits::STAGES {
            self.faults.add(place, format!("has more than the limit of {} stages", limits::STAGES));
        }
        let (mut last_count, mut last_percent) = (0, 0.0);
        self.each(specs, place, |compiler, spec, place| {
            let stage = compiler.stage(spec, place)?;
            let grows = match stage.size.fixed() {
                Some(StageSize::Count(count)) => std::mem::replace(&mut last_count, *count) < *count,
                Some(StageSize::Percent(percent)) => std::mem::replace(&mut last_percent, *percent) < *percent,
                None => true,
            };
            if !grows {
                let message = "is no larger than an earlier stage; each stage includes those before it, as in 1, 5, 20";
                compiler.faults.add(place, message);
            }
            Some(stage)
        })
    }

    fn stage(&mut self, spec: &StageSpec, place: Place) -> Option<StageEntry> {
        if spec.count.0.is_null() == spec.percent.0.is_null() {
            self.faults.add(place, "give it either count or percent");
        }
        let count = self.setting(&spec.count.0, place.field("count"), |value, budget| {
            setting::positive_count(value, budget).map(StageSize::Count)
        });
        let percent = self.setting(&spec.percent.0, place.field("percent"), |value, budget| {
            setting::positive_percent(value, budget).map(StageSize::Percent)
        });
        let soak = self.setting(&spec.soak.0, place.field("soak"), seconds);
        let approval = self.setting(&spec.approval.0, place.field("approval"), setting::flag);
        let checks = self.checks_of_stage(&spec.checks, place.field("checks"));
        Some(StageEntry {
            checks,
            size: count.or(percent)?,
            soak: soak.unwrap_or_default(),
            approval: approval.unwrap_or_default(),
        })
    }
}

/// A duration that is not negative, rounded up.
fn seconds(value: &Value, _: &Budget) -> Read<i64> {
    let duration =
        value.as_str().and_then(duration::parse).filter(|it| it.seconds >= 0 && it.nanos >= 0);
    let seconds = duration.map(|it| it.seconds + i64::from(it.nanos > 0));
    seconds.ok_or(Invalid::wants(A_DURATION))
}

pub(super) fn positive_seconds(value: &Value, budget: &Budget) -> Read<i64> {
    let seconds = seconds(value, budget).ok().filter(|seconds| *seconds > 0);
    seconds.ok_or(Invalid::wants("a duration above zero, such as 30s, 5m or 1h30m"))
}
