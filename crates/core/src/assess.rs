//! The second stage: reads the live objects, and gathers the facts that decisions rest on.

mod checks;
mod controls;
mod facts;
mod groups;
mod lookups;
pub mod moves;
mod namesakes;
pub mod order;
mod orphans;
pub mod protection;
mod readiness;
pub mod removal;
mod replacement;
mod schedule;
pub mod seed;
mod tracking;
mod unmatched;
mod usages;

pub use checks::LiveCheck;
pub use controls::{Controls, TOKEN_DIGITS, is_suspension};
pub use facts::{Facts, Obstacle, Want};
pub use groups::{Member, PacedGroup, Tenancy};
pub use orphans::Orphaning;
pub use replacement::Replacement;
use rollout_base::fault::Fault;
use rollout_wire::{Resource, Text};
pub use schedule::{Closure, Pending};
pub use tracking::{Health, LastUpdate, Standing, Tests, Tracked, judge_since};

use self::{
    moves::Moves,
    order::Order,
    protection::Protection,
    removal::{Removal, Role},
};
use crate::{
    call::Call,
    common::id::{GroupId, ResourceId},
    kube::health::Verdict,
    render::{Allowance, Body, Rendered, Roster},
};

pub struct Assessment<'a> {
    /// For each resource of the roster.
    pub resources: Vec<Facts>,
    pub groups: Vec<PacedGroup>,
    pub controls: Controls,
    pub order: Order<'a>,
    /// Only in the native dialect.
    pub removal: Option<Removal>,
    pub protection: Protection,
    /// While one is under way nothing else happens, and most other facts are left out.
    pub moves: Moves,
    /// The Usages that the live resources and the XR need.
    pub usages: Vec<(Text, Resource)>,
    /// In the order of the roster. Only with `windows` or `suspendWhen`.
    pub pending: Vec<Pending>,
    /// Multiplies every cap.
    pub stride: usize,
}

pub fn run<'a>(call: &mut Call<'a>, rendered: &mut Rendered) -> Result<Assessment<'a>, Fault> {
    let roster = &mut rendered.roster;
    unmatched::warn(call, roster)?;
    let verdicts = readiness::judge_all(call, roster)?;
    retire_replaced(roster, &verdicts);
    let mut resources = facts::gather(call, roster, verdicts);
    let moves = moves::assess(call, roster)?;
    if !moves.under_way.is_empty() {
        let order =
            Order::resolve(call, &rendered.roster, &rendered.reads, &rendered.lookups, &resources)?;
        return Ok(Assessment { moves, ..Assessment::new(resources, order) });
    }
    let mut groups = groups::assess(call, rendered, &mut resources)?;
    namesakes::find(call, &rendered.roster, &mut resources);
    replacement::assess(call, &rendered.roster, &groups, &mut resources)?;
    orphans::assess(call, &rendered.roster, &mut resources)?;
    let controls = if call.is_native() {
        Controls::read(call, &rendered.roster, &resources)
    } else {
        Controls::default()
    };
    let order =
        Order::resolve(call, &rendered.roster, &rendered.reads, &rendered.lookups, &resources)?;
    let usages = usages::run(call, &rendered.roster, &order, &mut resources)?;
    let removal = call
        .is_native()
        .then(|| removal::assess(call, rendered, &order.chains, &resources, &moves))
        .transpose()?;
    for group in &mut groups {
        // Its marks also tell of those that the group's selectors no longer match.
        let nodes = removal.iter().flat_map(|it| ResourceId::each(&it.nodes));
        let marked =
            nodes.filter(|(_, it)| it.role == Role::Leaving && it.groups.contains(&group.id));
        group.leaving.extend(marked.map(|(id, _)| id));
        group.leaving.sort_unstable();
        group.leaving.dedup();
    }
    let protection = removal
        .as_ref()
        .map(|it| protection::assess(call, &rendered.roster, &resources, it, &moves));
    let protection = protection.transpose()?.unwrap_or_default();
    let mut assessment = Assessment {
        resources,
        groups,
        controls,
        order,
        removal,
        protection,
        moves,
        usages,
        pending: Vec::new(),
        stride: call.stride,
    };
    checks::fill(call, &rendered.roster, &mut assessment)?;
    schedule::fill(call, &rendered.roster, &mut assessment)?;
    seed::fill(call, &mut assessment)?;
    Ok(assessment)
}

/// The facts of the input's only group, whose members have been judged already.
pub fn of_one_group<'a>(
    call: &mut Call<'a>,
    roster: &Roster,
    tracked: Vec<Tracked>,
    allowance: Allowance,
) -> Result<Assessment<'a>, Fault> {
    // Readiness matters here only to what comes after a member, and nothing does.
    let mut resources = facts::gather(call, roster, vec![Ok(()); tracked.len()]);
    for (facts, tracked) in resources.iter_mut().zip(tracked) {
        facts.tracked = Some(Box::new(tracked));
    }
    let groups = vec![groups::gather(call, roster, GroupId(0), Some(allowance), &resources)?];
    let (controls, order) = (
        Controls::read(call, roster, &resources),
        Order::resolve(call, roster, &[], &[], &resources)?,
    );
    let mut assessment = Assessment { groups, controls, ..Assessment::new(resources, order) };
    schedule::fill(call, roster, &mut assessment)?;
    Ok(assessment)
}

impl<'a> Assessment<'a> {
    fn new(resources: Vec<Facts>, order: Order<'a>) -> Self {
        Self {
            resources,
            groups: Vec::new(),
            controls: Controls::default(),
            order,
            removal: None,
            protection: Protection::default(),
            moves: Moves::default(),
            usages: Vec::new(),
            pending: Vec::new(),
            stride: 1,
        }
    }

    pub fn is_moving(&self) -> bool {
        !self.moves.under_way.is_empty()
    }

    /// The resources whose updates are ordered, but that are in no paced group.
    pub fn unpaced(&self) -> impl Iterator<Item = (ResourceId, &Tracked)> {
        let mut is_paced = vec![false; self.resources.len()];
        for member in self.groups.iter().flat_map(|group| &group.members) {
            is_paced[member.id] = true;
        }
        let unpaced = ResourceId::each(&self.resources).filter(move |(id, _)| !is_paced[*id]);
        unpaced.filter_map(|(id, facts)| Some((id, facts.in_turn()?)))
    }
}

/// A replaced resource is no longer wanted once its successor is ready.
fn retire_replaced(roster: &mut Roster, verdicts: &[Verdict]) {
    for at in 0..roster.resources.len() {
        let Body::Retiring(successor) = &roster.resources[at].body else { continue };
        if roster.find(successor).is_some_and(|successor| verdicts[successor].is_ok()) {
            roster.resources[at].wanted = None;
        }
    }
}
