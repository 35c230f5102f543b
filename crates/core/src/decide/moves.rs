//! While an object is on its way to another key, nothing else happens: earlier steps don't see it
//! under that key yet, so whatever they want may be wrong.

use super::{Action, Decision, Decisions, Reason};
use crate::{
    assess::{
        Assessment, Facts,
        moves::{Cause, Moves},
    },
    kube::ledger::Ledger,
};

pub fn only(assessment: &Assessment) -> Decisions {
    let wait = |facts: &Facts| {
        let action = if facts.is_wanted() { Action::toward_wanted(facts) } else { Action::Remove };
        Decision::Wait(action, Reason::Moving)
    };
    let mut resources: Vec<Decision> = assessment.resources.iter().map(wait).collect();
    for pair in &assessment.moves.under_way {
        resources[pair.to] = Decision::Go(Action::Move);
    }
    Decisions {
        resources,
        rollouts: Vec::new(),
        stop: None,
        consent: None,
        waiver: None,
        returning: Vec::new(),
        ledger: Ledger::default(),
        queries: Vec::new(),
    }
}

/// Holds both objects of a move that can't be made.
pub fn gate(moves: &Moves, decisions: &mut [Decision]) {
    for stuck in &moves.stuck {
        let pair = if let Cause::Taken { pair, .. } = stuck.cause { Some(pair) } else { None };
        for id in pair.into_iter().flat_map(|it| [it.from, it.to]).chain(stuck.kept.clone()) {
            decisions[id] = Decision::Wait(decisions[id].action(), Reason::Unmoved);
        }
    }
}
