//! The third stage: proposes a change for each resource, and passes it through the gates.
//!
//! It reads facts, and never a document.

mod capacity;
mod change;
mod decision;
mod order;
mod protection;
mod removal;
mod rollout;
mod stages;

pub use decision::{Blocker, Change, Decision, Reason};
pub use rollout::{Rollout, State};
use rollout_base::{fault::Fault, limits::Budget};
pub use stages::Gate;

use crate::{
    assess::{Assessment, Facts, Standing, Want},
    kube::query::Query,
};

pub struct Decisions {
    /// For each resource of the roster.
    pub resources: Vec<Decision>,
    pub rollouts: Vec<Rollout>,
    /// The look-ups that creations wait for, or have waited for.
    pub queries: Vec<Query>,
}

pub fn run(assessment: &Assessment, now: i64, budget: &Budget) -> Result<Decisions, Fault> {
    protection::guard(&assessment.resources)?;
    let propose = |facts| propose(facts, assessment.controls.is_suspended);
    let mut resources: Vec<Decision> = assessment.resources.iter().map(propose).collect();
    let mut rollouts = rollout::survey(assessment, now, budget)?;
    let is_awaited = order::awaited(assessment);
    order::gate(assessment, &rollouts, &is_awaited, &mut resources, budget)?;
    let mut queries = Vec::new();
    if let Some(removal) = &assessment.removal {
        removal::gate(removal, &mut resources, budget)?;
        queries = removal::gate_creations(removal, &mut resources);
    }
    capacity::gate(assessment, &mut rollouts, &is_awaited, &mut resources, budget)?;
    Ok(Decisions { resources, rollouts, queries })
}

/// What would happen to the resource if there were no other.
fn propose(facts: &Facts, is_suspended: bool) -> Decision {
    let change = Change::toward_wanted(facts);
    match facts.want {
        Want::Nothing => Decision::Go(Change::Remove),
        Want::Body if facts.is_live => {
            match facts.tracked.as_ref().filter(|it| it.standing == Standing::Outdated) {
                None => Decision::InSync,
                Some(outdated) if !outdated.waits_its_turn => Decision::Go(change),
                Some(outdated) if outdated.is_reconcile_paused => {
                    Decision::Wait(change, Reason::ReconcilePaused)
                }
                Some(_) if is_suspended => Decision::Wait(change, Reason::Suspended),
                Some(_) => Decision::Go(change),
            }
        }
        Want::Body => Decision::Go(change),
        Want::NothingYet(obstacle) => Decision::Wait(Change::Remove, Reason::Obstructed(obstacle)),
        Want::Failed(_) => Decision::Wait(change, Reason::Uncomputed),
        Want::WaitsInEarlierStep => Decision::Wait(change, Reason::EarlierStep),
        Want::Unfetched => Decision::Wait(change, Reason::Unfetched),
        Want::Replacement => Decision::Wait(Change::Remove, Reason::Replacement),
    }
}
