//! What this step and the earlier ones of ours have to say on the XR.
//!
//! Steps with one `conditionPrefix` share their conditions, and Crossplane keeps the last. So each
//! step says the worst that any of them has found.

use std::collections::BTreeSet;

use rollout_base::fault::{for_status, join_some};
use rollout_wire::Text;

use super::{Outcome, offers, rollouts, state, waiting, words::keys_with};
use crate::{
    assess::{moves::Cause, protection::Need},
    call::Call,
    common::id::ResourceId,
    decide::Reason,
    kube::{guard::Level, handover::PastStep, ledger::RolloutState, names, xr_protection},
};

const WARNINGS_SHOWN: usize = 10;

pub struct Report {
    /// This step is the last.
    pub steps: Vec<PastStep>,
    /// The prefixes of earlier steps that have reported on something that this one wants after all.
    pub corrected: BTreeSet<String>,
    /// A later step is likely to correct this one, so an event would only alarm.
    pub is_tentative: bool,
    /// When the next soak or deadline ends.
    pub changes_at: Option<i64>,
    /// The resources that report a failure; empty if none does.
    pub failing: String,
    pub protection: Option<Level>,
}

impl Report {
    pub fn new(call: &Call, outcome: &Outcome) -> Self {
        let Outcome { roster, assessment, decisions, .. } = outcome;
        let (mut steps, mut corrected) = (call.handover.steps.clone(), BTreeSet::new());
        for step in steps.iter_mut().filter(|step| !step.leaving.is_empty()) {
            let is_moving = |id| assessment.moves.under_way.iter().any(|pair| pair.from == id);
            let is_wanted = |key: &Text| {
                roster.find(key).is_some_and(|id| roster[id].is_wanted() || is_moving(id))
            };
            step.leaving.retain(|key| !is_wanted(key));
            if step.leaving.is_empty() && step.state != step.otherwise {
                step.state = step.otherwise;
                step.offers.retain(|it| step.otherwise > RolloutState::Waiting || !it.is_awaited());
                if step.otherwise == RolloutState::Released {
                    waiting::NOTHING.clone_into(&mut step.message);
                }
                corrected.insert(step.prefix.clone());
            }
        }

        let is_leaving = |id: ResourceId| {
            state::is_ordered_out(outcome, id)
                || assessment.resources[id].orphaning.is_some()
                || matches!(
                    decisions.resources[id].reason(),
                    Some(
                        Reason::Protected
                            | Reason::Unmoved
                            | Reason::Postponed
                            | Reason::BesideReplacement
                    )
                )
        };
        let leaving = roster.iter().filter(|(id, it)| !it.is_wanted() && is_leaving(*id));
        let state = state::of_step(outcome);
        steps.push(PastStep {
            digest: call.input.digest.clone(),
            id: call.step_id.clone(),
            prefix: call.input.condition_prefix.clone(),
            pages: assessment.groups.iter().map(|group| group.ledger_name.clone()).collect(),
            state,
            message: for_status(&waiting::summarize(call, outcome, state)),
            offers: offers::all(outcome),
            warnings: String::new(),
            sets_health: outcome
                .summary
                .xr
                .conditions
                .iter()
                .any(|it| it.r#type == names::RESOURCES_HEALTHY),
            leaving: leaving.map(|(_, resource)| resource.key.clone()).collect(),
            otherwise: state::apart_from_removals(outcome),
            unplaced: assessment
                .moves
                .unplaced()
                .map(|it| (it.at, it.from.clone(), it.end.clone()))
                .collect(),
        });

        let failing = ResourceId::each(&assessment.resources).filter(|(_, it)| it.reports_failure);
        Self {
            steps,
            corrected,
            is_tentative: assessment
                .protection
                .losses
                .iter()
                .any(|it| it.need == Need::Confirmation)
                || assessment.moves.stuck.iter().any(|it| matches!(it.cause, Cause::Unconfirmed)),
            protection: if assessment.is_moving() {
                xr_protection::published_level(&call.xr)
            } else {
                assessment.protection.strongest()
            },
            changes_at: rollouts::next_moment(call, outcome),
            failing: keys_with(roster, &failing.map(|(id, _)| id).collect::<Vec<_>>(), |_| None),
        }
    }

    /// The last of them are known only once the response is built.
    pub fn add_warnings(&mut self, call: &Call) {
        if let Some(own) = self.steps.last_mut() {
            let warnings = join_some(&call.warnings, WARNINGS_SHOWN, "; ");
            own.warnings = for_status(&warnings);
        }
    }

    pub fn under<'r>(&'r self, prefix: &'r str) -> impl Iterator<Item = &'r PastStep> {
        self.steps.iter().filter(move |step| step.prefix == prefix)
    }

    pub fn state(&self, prefix: &str) -> RolloutState {
        self.under(prefix).map(|step| step.state).max().unwrap_or_default()
    }
}
