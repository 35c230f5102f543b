//! The third stage: proposes a change for each resource, and passes it through the gates.
//!
//! It reads facts, and never a document.

mod capacity;
mod decision;
mod order;
mod protection;

pub use capacity::Rollout;
pub use decision::{Blocker, Change, Decision, Reason};

use crate::{
    assess::{Assessment, Facts, Want},
    fault::Fault,
    limits::Budget,
};

pub struct Decisions {
    /// For each resource of the roster.
    pub resources: Vec<Decision>,
    pub rollouts: Vec<Rollout>,
}

pub fn run(assessment: &Assessment, budget: &Budget) -> Result<Decisions, Fault> {
    protection::guard(&assessment.resources)?;
    let mut resources: Vec<Decision> = assessment.resources.iter().map(propose).collect();
    let mut rollouts: Vec<Rollout> = assessment.groups.iter().map(Rollout::new).collect();
    let rolling = capacity::rolling(assessment, &rollouts);
    order::gate(assessment, &rolling, &mut resources)?;
    capacity::gate(assessment, &mut rollouts, &mut resources, budget)?;
    Ok(Decisions { resources, rollouts })
}

/// What would happen to the resource if there were no other.
fn propose(facts: &Facts) -> Decision {
    let change = Change::toward_wanted(facts);
    match facts.want {
        Want::Nothing => Decision::Go(Change::Remove),
        Want::Body if facts.is_live => Decision::InSync,
        Want::Body => Decision::Go(change),
        Want::NothingYet(obstacle) => Decision::Wait(Change::Remove, Reason::Obstructed(obstacle)),
        Want::Failed(_) => Decision::Wait(change, Reason::Uncomputed),
        Want::WaitsInEarlierStep => Decision::Wait(change, Reason::EarlierStep),
        Want::Unfetched => Decision::Wait(change, Reason::Unfetched),
        Want::Replacement => Decision::Wait(Change::Remove, Reason::Replacement),
    }
}
