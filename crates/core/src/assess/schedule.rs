//! What `windows` and `suspendWhen` say of each resource that is about to change.

use rollout_base::fault::{Fault, clip};
use rollout_expr::Bindings;
use rollout_wire::{Document, Text, short_hash};

use super::{Assessment, Facts, Standing, Want, removal::Role};
use crate::{
    call::Call,
    common::{id::ResourceId, window::Window},
    input::{Schedule, WindowEntry},
    kube::{ledger::GroupLedger, names, order_marks},
    render::Roster,
};

/// Steps to find a window's next opening.
const WINDOW_COST: usize = 40;

/// Why no change may start now.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closure {
    /// Until the next opening, if there is one.
    Outside {
        opens: Option<i64>,
        windows: Text,
    },
    SuspendWhen,
    /// With the fault.
    Uncomputed(Text),
}

impl Closure {
    pub fn opening(&self) -> Option<i64> {
        if let Self::Outside { opens, .. } = self { *opens } else { None }
    }
}

/// A resource that is missing, outdated, to be replaced or unwanted.
pub struct Pending {
    pub id: ResourceId,
    /// Tells what is to happen to it from anything that happens to it at another time.
    pub occasion: Text,
    pub closure: Option<Closure>,
    /// Another step of ours paces it, and rolls it back.
    pub returns_in_another_step: bool,
}

pub fn fill(call: &mut Call, roster: &Roster, assessment: &mut Assessment) -> Result<(), Fault> {
    let Some(schedule) = &call.input.schedule else { return Ok(()) };
    let is_fleet = call.input.fleet.is_some();
    let of_step = if is_fleet { None } else { closure(call, schedule, Bindings::NONE)? };
    let is_later = |name: &Text| {
        assessment.groups.iter().all(|group| group.ledger_name != *name)
            && call.handover.steps.iter().all(|step| !step.pages.contains(name))
    };
    let pages = call.memory.ledger.groups.iter().filter(|(name, _)| is_later(name));
    let later_pages: Vec<GroupLedger> = pages.map(|(_, page)| page.clone()).collect();
    for (id, facts) in ResourceId::each(&assessment.resources) {
        let live = roster[id].live;
        let role = assessment.removal.as_ref().map_or(Role::Bystander, |it| it.nodes[id].role);
        let is_pending = match facts.tracked.as_deref() {
            _ if facts.replacement.is_some() => true,
            Some(tracked) => matches!(tracked.standing, Standing::Missing | Standing::Outdated),
            None => live.is_some_and(|live| is_leaving(call, facts, role, live)),
        };
        if !is_pending {
            continue;
        }
        call.budget.spend(20)?;
        let closure = match live.filter(|_| is_fleet) {
            Some(xr) => closure(call, schedule, &Bindings::object(xr))?,
            None => of_step.clone(),
        };
        assessment.pending.push(Pending {
            id,
            occasion: occasion(call, facts, live),
            closure,
            returns_in_another_step: call.handover.returning.binary_search(&facts.key).is_ok()
                || is_wanted_at_base(facts, &later_pages),
        });
    }
    for member in assessment.groups.iter_mut().filter(|_| is_fleet).flat_map(|it| &mut it.members) {
        let at = assessment.pending.binary_search_by_key(&member.id, |it| it.id);
        let closure = at.ok().and_then(|at| assessment.pending[at].closure.as_ref());
        member.is_shut_out = closure.is_some();
        member.has_no_opening = closure.is_some_and(|it| it.opening().is_none());
    }
    Ok(())
}

/// Whether an unfinished change in one of the pages has the wanted revision as the member's base.
fn is_wanted_at_base(facts: &Facts, pages: &[GroupLedger]) -> bool {
    let wanted = facts.tracked.as_ref().and_then(|it| it.wanted_revision.as_ref());
    let mut entries = pages.iter().filter_map(|page| page.members.get(&facts.key));
    wanted.is_some() && entries.any(|entry| entry.target.is_some() && entry.base.as_ref() == wanted)
}

/// A live resource that the step is not sent may be a later step's. But the step has given a
/// revision to all that it has seen wanted.
fn is_leaving(call: &Call, facts: &Facts, role: Role, live: &Document) -> bool {
    let was_seen = || {
        live.annotation(names::REVISION).is_some()
            && !order_marks::has_position_after(live, call.position())
    };
    let is_hurried = live.annotation(names::REMOVE_NOW).is_some_and(|it| it == "true");
    matches!(facts.want, Want::Nothing)
        && !is_hurried
        && !live.is_being_deleted()
        && (role == Role::Leaving || was_seen())
}

fn occasion(call: &Call, facts: &Facts, live: Option<&Document>) -> Text {
    let tracked = facts.tracked.as_deref();
    let uid = live.map(|live| live.meta("uid")).unwrap_or_default();
    let landed = tracked.and_then(|it| it.progress).map_or(0, |it| it.landed).to_string();
    let from = tracked.and_then(|it| it.live_revision.as_deref()).unwrap_or_default();
    let to = tracked.and_then(|it| it.wanted_revision.as_deref()).unwrap_or_default();
    short_hash(&[&call.step_id, &facts.key, &uid, &landed, from, to], 16).into()
}

/// No fault is Fatal here, since that would stop a rollback too, or all of a Fleet for one XR.
fn closure(
    call: &mut Call,
    schedule: &Schedule,
    bindings: &Bindings,
) -> Result<Option<Closure>, Fault> {
    judge(call, schedule, bindings).or_else(|fault| {
        let why = clip(&fault.to_string(), 600).into_owned();
        call.warn_or_fail(fault.live_if(true), "changes wait")?;
        Ok(Some(Closure::Uncomputed(why.into())))
    })
}

fn judge(call: &Call, schedule: &Schedule, bindings: &Bindings) -> Result<Option<Closure>, Fault> {
    let Call { evaluator, now, .. } = call;
    call.budget.spend(WINDOW_COST * schedule.windows.len())?;
    let get = |entry: &WindowEntry| entry.get(evaluator, bindings);
    let windows = schedule.windows.iter().map(get).collect::<Result<Vec<Window>, Fault>>()?;
    if schedule.suspend_when.as_ref().map_or(Ok(false), |it| it.test(evaluator, bindings))? {
        return Ok(Some(Closure::SuspendWhen));
    }
    // A plan can't know when its change will be made, so it always shows the wait.
    if windows.is_empty() || !evaluator.is_preview() && windows.iter().any(|it| it.is_open(*now)) {
        return Ok(None);
    }
    Ok(Some(Closure::Outside {
        opens: windows.iter().filter_map(|window| window.next_opening(*now)).min(),
        windows: windows.iter().map(Window::describe).collect::<Vec<_>>().join(", or ").into(),
    }))
}
