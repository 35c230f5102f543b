//! Says what waits for a window or for `suspendWhen`, and until when.

use super::{
    Outcome,
    rollouts::{command, time},
    words::keys,
};
use crate::{
    assess::{Closure, Pending},
    call::Call,
    common::id::ResourceId,
    decide::Reason,
};

fn postponed<'o>(outcome: &'o Outcome) -> impl Iterator<Item = (ResourceId, &'o Closure)> {
    let is_held =
        |it: &&Pending| outcome.decisions.resources[it.id].reason() == Some(Reason::Postponed);
    let held = outcome.assessment.pending.iter().filter(is_held);
    held.filter_map(|it| Some((it.id, it.closure.as_ref()?)))
}

/// When the first of the postponed resources may go.
pub fn next_opening(outcome: &Outcome) -> Option<i64> {
    postponed(outcome).filter_map(|(_, closure)| closure.opening()).min()
}

/// Why the step is suspended, if anything waits for that.
pub fn closure<'o>(outcome: &'o Outcome) -> Option<&'o Closure> {
    postponed(outcome).next().map(|(_, closure)| closure)
}

/// Each XR of a Fleet may wait for something else, so this names them by the kind of cause.
pub fn describe(call: &Call, outcome: &Outcome) -> Option<String> {
    let waiver = outcome.decisions.waiver.as_ref()?;
    let mut causes: Vec<(String, Vec<ResourceId>)> = Vec::new();
    let next = next_opening(outcome).map(time).unwrap_or_default();
    let mut first_fault = None;
    for (id, closure) in postponed(outcome) {
        let cause = match closure {
            Closure::Outside { opens: Some(_), .. } => {
                format!("waiting for a window (the next opens at {next})")
            }
            Closure::Outside { opens: None, .. } => {
                "waiting for a window, and none ever opens".to_owned()
            }
            Closure::SuspendWhen => "suspended while suspendWhen is true".to_owned(),
            Closure::Uncomputed(fault) => {
                format!(
                    "suspended until this can be computed ({})",
                    first_fault.get_or_insert(fault)
                )
            }
        };
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, ids)) => ids.push(id),
            None => causes.push((cause, vec![id])),
        }
    }
    let way_past = if waiver.is_given {
        "noting that a token lets this change through; if that lasts, the events say why".to_owned()
    } else {
        format!("to let this change through now, run: {} ", command(call, &waiver.token))
    };
    let causes =
        causes.iter().map(|(cause, ids)| format!("{cause}: {}", keys(&outcome.roster, ids)));
    Some(causes.chain([way_past]).collect::<Vec<_>>().join("; "))
}
