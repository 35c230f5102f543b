//! How far each member of a paced group is.

use super::Facts;
use crate::{
    call::Call,
    common::id::{GroupId, ResourceId},
    expr::Bindings,
    fault::Fault,
    input::Pacing,
    kube::names,
    render::{Allowance, Composed, Roster},
    wire::Document,
};

pub struct PacedGroup {
    pub id: GroupId,
    /// `None` while an expression in the limits fails.
    pub allowance: Option<Allowance>,
    pub has_error_budget: bool,
    pub members: Vec<(ResourceId, Progress)>,
}

/// The first three need an operation, and get it in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Outdated, and not ready.
    Down,
    /// Outdated and ready, but still busy with an earlier revision.
    Unsettled,
    /// Outdated and healthy, or not created yet.
    Due,
    /// At its revision, and in flight.
    Settling,
    Failed,
    Updated,
}

pub fn of_groups(
    call: &mut Call,
    roster: &Roster,
    facts: &mut [Facts],
    allowances: &[(GroupId, Option<Allowance>)],
) -> Result<Vec<PacedGroup>, Fault> {
    let mut groups = Vec::new();
    for &(id, allowance) in allowances {
        let Some(pacing) = &call.input.groups[id].pacing else { continue };
        let mut members = Vec::new();
        for &member in roster.groups[id].iter().filter(|member| roster[**member].stays()) {
            let resource = &roster[member];
            call.budget.spend(100 + resource.live.map_or(0, Document::wire_len) / 64)?;
            let progress = judge(resource, facts[member].is_ready(), pacing, call)
                .map_err(|fault| resource.fault(fault))?;
            if progress != Progress::Updated {
                let synced = resource.live.and_then(|live| live.condition("Synced"));
                facts[member].is_unsynced = synced.is_some_and(|synced| synced.is_false());
            }
            members.push((member, progress));
        }
        let has_error_budget = pacing.error_budget.is_some();
        groups.push(PacedGroup { id, allowance, has_error_budget, members });
    }
    Ok(groups)
}

fn judge(
    resource: &Composed,
    is_ready: bool,
    pacing: &Pacing,
    call: &mut Call,
) -> Result<Progress, Fault> {
    let Some(live) = resource.live else { return Ok(Progress::Due) };
    let is_current =
        resource.revision.is_some() && live.annotation(names::REVISION) == resource.revision;
    let is_ready = is_ready && !live.is_being_deleted();
    let object = Bindings::object(live);
    call.budget.spend(10 * live.list(&["status", "conditions"]).len())?;
    let reports = Reports::read(live);

    if is_current && reports.is_caught_up {
        let has_failed = match &pacing.failed_when {
            Some(failed_when) => {
                call.or_warn(failed_when.holds_yet(&call.evaluator, &object), false)?
            }
            None => reports.is_unsynced,
        };
        if has_failed {
            return Ok(Progress::Failed);
        }
    }
    let mut is_settled = is_ready && reports.is_caught_up && !reports.has_open_operation;
    if let Some(updated_when) = pacing.updated_when.as_ref().filter(|_| is_settled) {
        is_settled = call.or_warn(updated_when.holds_yet(&call.evaluator, &object), false)?
            || updated_when.assume(&call.evaluator);
    }
    Ok(match (is_current, is_settled) {
        (true, true) => Progress::Updated,
        (true, false) => Progress::Settling,
        (false, true) => Progress::Due,
        (false, false) if is_ready => Progress::Unsettled,
        (false, false) => Progress::Down,
    })
}

/// What the member's controller says of it.
struct Reports {
    /// Every `observedGeneration` has reached `metadata.generation`.
    is_caught_up: bool,
    /// Upjet stays Ready while an update runs, and after one has failed.
    has_open_operation: bool,
    is_unsynced: bool,
}

impl Reports {
    fn read(live: &Document) -> Self {
        let generation = live.number(&["metadata", "generation"]).unwrap_or(0.0);
        let has_seen = |report: &Document| {
            report.number(&["observedGeneration"]).is_none_or(|seen| seen >= generation)
        };
        let is_caught_up = live.map(&["status"]).is_none_or(|status| has_seen(&status));
        let mut reports = Self { is_caught_up, has_open_operation: false, is_unsynced: false };
        for condition in live.conditions() {
            reports.is_caught_up &= has_seen(&condition.0);
            match &*condition.field("type") {
                "AsyncOperation" | "LastAsyncOperation" => {
                    reports.has_open_operation |= condition.is_false();
                }
                "Synced" => reports.is_unsynced = condition.is_false(),
                _ => {}
            }
        }
        reports
    }
}
