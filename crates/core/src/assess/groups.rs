//! The paced groups, and the tracked resources in and beside them.

use std::collections::BTreeSet;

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
    kube::record::Record,
    render::{Allowance, Composed, Rendered, Roster, Tracker},
};

pub struct PacedGroup {
    pub id: GroupId,
    pub name: Text,
    /// `None` while an expression in the limits fails. No member can be sent then.
    pub allowance: Option<Allowance>,
    pub has_error_budget: bool,
    /// Without it, the members and their revisions tell one change from another.
    pub change: Option<NamedChange>,
    /// A member that is down is out of service, so its update needs no stage. That is not so for an
    /// XR, which one resource of many makes unready.
    pub repairs_skip_stages: bool,
    pub members: Vec<Member>,
}

/// The present change of a group whose members come and go.
#[derive(Clone)]
pub struct NamedChange {
    pub name: Text,
    /// The highest number that a change has had, also on members that have left the group.
    pub last_number: u32,
}

pub struct Member {
    pub id: ResourceId,
    /// Known only with `oneLocationAtATime`, for a live member that is not at rest.
    pub location: Option<Text>,
}

/// Steps for one member of one paced group. Deciding on it takes about 450 bytes.
const MEMBER_COST: usize = 45;

/// The location of a member for which none can be computed. It sorts last.
const NOWHERE: Text = Text::from_static("\u{10ffff}");

pub fn assess(
    call: &mut Call,
    rendered: &Rendered,
    facts: &mut [Facts],
) -> Result<Vec<PacedGroup>, Fault> {
    let (input, roster) = (call.input, &rendered.roster);
    let is_tracked = |resource: &Composed| resource.tracker != Tracker::Nobody;
    if rendered.allowances.is_empty() && !input.order_updates && !input.order_removals {
        return Ok(Vec::new());
    }
    let mut tests = vec![Tests::default(); facts.len()];
    for (group, allowance) in &rendered.allowances {
        for member in &roster.groups[*group] {
            let tests = &mut tests[*member];
            tests.pacings.extend(&input.groups[*group].pacing);
            tests.deadline = tests
                .deadline
                .into_iter()
                .chain(allowance.as_ref().and_then(|it| it.deadline))
                .min();
        }
    }
    for (id, resource) in roster.iter().filter(|(_, resource)| is_tracked(resource)) {
        let tracked = tracking::judge(call, resource, facts[id].readiness, &tests[id])?;
        facts[id].is_unsynced |= tracked.health == Health::Failed;
        facts[id].tracked = Some(Box::new(tracked));
    }
    gather(call, roster, &rendered.allowances, facts)
}

/// The groups of members that have been judged.
pub fn gather(
    call: &mut Call,
    roster: &Roster,
    allowances: &[(GroupId, Option<Allowance>)],
    facts: &mut [Facts],
) -> Result<Vec<PacedGroup>, Fault> {
    let input = call.input;
    let paced = allowances.iter().map(|(id, _)| &*input.groups[*id].name).collect();
    let mut groups = Vec::new();
    for (id, allowance) in allowances {
        let entry = &input.groups[*id];
        let Some(pacing) = &entry.pacing else { continue };
        call.budget.spend(MEMBER_COST * roster.groups[*id].len())?;
        let mut members = Vec::new();
        let has_gates = allowance.iter().flat_map(|it| &it.stages).any(|it| it.is_gated());
        for &id in &roster.groups[*id] {
            if let Some(tracked) = &mut facts[id].tracked {
                if has_gates && roster[id].tracker == Tracker::ThisStep {
                    inherit_trial(tracked, &entry.name, &paced);
                }
                let location = locate(call, pacing.location.as_ref(), &roster[id], tracked)?;
                members.push(Member { id, location });
            }
        }
        groups.push(PacedGroup {
            id: *id,
            name: entry.name.clone(),
            allowance: allowance.clone(),
            has_error_budget: pacing.error_budget.is_some(),
            change: None,
            repairs_skip_stages: true,
            members,
        });
    }
    Ok(groups)
}

/// A record names its groups, and renaming one must not end a soak or an approval.
fn inherit_trial(tracked: &mut Tracked, group: &str, paced: &BTreeSet<&str>) {
    let has_passed = tracked.progress.is_some_and(|progress| progress.passed);
    let record = tracked.record.as_mut().filter(|it| !has_passed && !it.groups.contains_key(group));
    let Some(Record { groups, .. }) = record else { return };
    let former = groups.iter().find(|(name, it)| it.gated && !paced.contains(name.as_str()));
    if let Some(admission) = former.map(|(name, _)| name.clone()).and_then(|it| groups.remove(&it))
    {
        groups.insert(group.to_owned(), admission);
    }
}

fn locate(
    call: &mut Call,
    expression: Option<&Expression>,
    resource: &Composed,
    tracked: &Tracked,
) -> Result<Option<Text>, Fault> {
    let is_at_rest = tracked.standing == Standing::Current && tracked.health == Health::Settled;
    let Some((expression, live)) = expression.zip(resource.live).filter(|_| !is_at_rest) else {
        return Ok(None);
    };
    match expression.text(&call.evaluator, &Bindings::object(live)) {
        Err(fault) if fault.is_from_live_state => {
            call.warnings.insert(format!("{fault}; members without a location are updated last"));
            Ok(Some(NOWHERE))
        }
        location => location.map(Some),
    }
}
