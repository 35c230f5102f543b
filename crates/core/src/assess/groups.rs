//! The paced groups, as plain facts about their members.

use rollout_base::fault::Fault;
use rollout_expr::{Bindings, Expression};
use rollout_wire::Text;

use super::{
    Facts, Health, Standing,
    tracking::{self, Tests, Tracked},
};
use crate::{
    call::Call,
    common::id::{GroupId, ResourceId},
    kube::ledger::{Entry, GroupLedger},
    render::{Allowance, Composed, Rendered, Roster, Tracker},
};

pub struct PacedGroup {
    pub id: GroupId,
    pub name: Text,
    /// Its name in the ledger.
    pub ledger_name: Text,
    /// `None` while an expression in the limits fails. No member can be sent then.
    pub allowance: Option<Allowance>,
    pub members: Vec<Member>,
    /// Its live members that are no longer wanted.
    pub leaving: Vec<ResourceId>,
    /// What to start from, if the ledger doesn't know the group.
    pub seed: Option<GroupLedger>,
    /// Every member on trial has been looked at since this time.
    pub seen_since: i64,
}

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Member {
    pub id: ResourceId,
    pub key: Text,
    /// Known only where the input has checks.
    pub uid: Text,
    /// Its live revision: `None` if it is missing, and empty if it has no marks.
    pub live: Option<Text>,
    /// `None` while its body is not known.
    pub wanted: Option<Text>,
    pub health: Health,
    /// Known only with `oneLocationAtATime`, for a member of a change.
    pub location: Option<Text>,
    /// When its health last changed, if a change has touched it.
    pub steady_since: Option<i64>,
    pub tenancy: Tenancy,
    pub is_no_evidence: bool,
    pub is_at_own_gate: bool,
    pub is_reconcile_paused: bool,
    pub is_terminating: bool,
    pub is_remarked: bool,
    /// It is re-marked, and had no revision, so no change of ours has updated it.
    pub gets_first_marks: bool,
    pub has_no_record: bool,
    /// It is an outdated XR of a Fleet, and its own windows or `suspendWhen` keep it waiting.
    pub is_shut_out: bool,
    /// Nor is there a window to wait for.
    pub has_no_opening: bool,
}

/// What an XR's own affairs mean for a Fleet. The members of a group have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenancy {
    Ordinary,
    /// It has just been created, on a revision that Crossplane chose.
    New,
    /// It is unhealthy or suspended, and no unfinished change has touched it.
    Troubled,
}

/// Steps for one member of one paced group. Deciding on it takes about 900 bytes.
const MEMBER_COST: usize = 90;

pub fn assess(
    call: &mut Call,
    rendered: &Rendered,
    facts: &mut [Facts],
) -> Result<Vec<PacedGroup>, Fault> {
    let (input, roster) = (call.input, &rendered.roster);
    if !call.is_native() {
        return Ok(Vec::new());
    }
    let mut tests = vec![Tests::default(); facts.len()];
    for (group, _) in &rendered.allowances {
        let pages = &call.memory.ledger.groups;
        // A group without a page may be a renamed one, and inherits from any.
        let own = pages.get(&call.ledger_name(&input.groups[*group]));
        let pages: Vec<_> = own.map_or_else(|| pages.values().collect(), |own| vec![own]);
        call.budget.spend(pages.len() * roster.groups[*group].len())?;
        for member in &roster.groups[*group] {
            let entries = pages.iter().filter_map(|page| page.members.get(&roster[*member].key));
            tests[*member].bases.extend(entries.filter_map(|entry| entry.base.clone()));
            tests[*member].pacings.extend(&input.groups[*group].pacing);
        }
    }
    let entries = call.memory.ledger.groups.values().flat_map(|group| &group.members);
    for (key, _) in entries.filter(|(_, entry)| entry.part.is_touched()) {
        roster.find(key).into_iter().for_each(|id| tests[id].is_touched = true);
    }
    for (id, resource) in roster.iter().filter(|(_, it)| it.tracker != Tracker::Nobody) {
        let tracked = tracking::judge(call, resource, facts[id].readiness, &tests[id])?;
        facts[id].is_unsynced |= tracked.health == Health::Failed;
        facts[id].tracked = Some(Box::new(tracked));
    }
    rendered
        .allowances
        .iter()
        .map(|(id, allowance)| gather(call, roster, *id, allowance.clone(), facts))
        .collect()
}

/// One group, whose members have been judged.
pub fn gather(
    call: &mut Call,
    roster: &Roster,
    id: GroupId,
    allowance: Option<Allowance>,
    facts: &[Facts],
) -> Result<PacedGroup, Fault> {
    let group = &call.input.groups[id];
    let ledger_name = call.ledger_name(group);
    call.budget.spend(MEMBER_COST * roster.groups[id].len())?;
    let mut members = Vec::with_capacity(roster.groups[id].len());
    for &id in &roster.groups[id] {
        let Some(tracked) = facts[id].tracked.as_deref() else { continue };
        let mut member = Member::new(id, roster[id].key.clone(), tracked);
        if let Some(expression) = group.pacing.as_ref().and_then(|pacing| pacing.location.as_ref())
        {
            let entry = call
                .memory
                .ledger
                .groups
                .get(&ledger_name)
                .and_then(|it| it.members.get(&member.key));
            if tracked.standing != Standing::Current || entry.is_some_and(Entry::is_forward) {
                member.location = Some(locate(call, expression, &roster[id])?);
            }
        }
        members.push(member);
    }
    let leaving = roster.groups[id].iter().copied().filter(|it| !facts[*it].is_wanted()).collect();
    Ok(PacedGroup {
        id,
        leaving,
        name: group.name.clone(),
        ledger_name,
        allowance,
        members,
        seed: None,
        seen_since: call.now,
    })
}

impl Member {
    pub fn new(id: ResourceId, key: Text, tracked: &Tracked) -> Self {
        let live = match tracked.standing {
            Standing::Missing => None,
            Standing::Current => tracked.wanted_revision.clone(),
            Standing::Outdated | Standing::Unknown => {
                Some(tracked.live_revision.clone().unwrap_or_default())
            }
        };
        Self {
            id,
            key,
            uid: Text::default(),
            is_shut_out: false,
            has_no_opening: false,
            live,
            wanted: tracked.wanted_revision.clone(),
            health: tracked.health,
            location: None,
            steady_since: tracked.steady_since,
            tenancy: Tenancy::Ordinary,
            is_no_evidence: tracked.is_no_evidence,
            is_at_own_gate: tracked.is_at_own_gate,
            is_reconcile_paused: tracked.is_reconcile_paused,
            is_terminating: tracked.is_terminating,
            is_remarked: tracked.is_remarked,
            gets_first_marks: tracked.is_remarked && tracked.live_revision.is_none(),
            has_no_record: tracked.has_no_record,
        }
    }

    pub fn is_outdated(&self) -> bool {
        self.live.is_some() && self.wanted.is_some() && self.live != self.wanted
    }
}

/// A member for which none can be computed gets one of its own, which sorts last.
fn locate(call: &mut Call, expression: &Expression, resource: &Composed) -> Result<Text, Fault> {
    let object = resource.live.or(resource.wanted_body()).cloned().unwrap_or_default();
    match expression.text(&call.evaluator, &Bindings::object(&object)) {
        Err(fault) if fault.is_from_live_state => {
            if resource.live.is_some() {
                call.warn_or_fail(fault, "members without a location go last, one at a time")?;
            }
            Ok(format!("\u{10ffff}{}", resource.key).into())
        }
        location => location,
    }
}
