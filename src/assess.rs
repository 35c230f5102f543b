//! The second stage: reads the live objects, and gathers the facts that decisions rest on.

mod controls;
mod facts;
mod groups;
mod lookups;
pub mod order;
mod readiness;
pub mod removal;
mod tracking;
mod usages;

pub use controls::{Controls, TOKEN_DIGITS};
pub use facts::{Facts, Obstacle, Want};
pub use groups::{Member, PacedGroup};
pub use tracking::{Health, Standing, Tracked, whole};

use self::{order::Order, removal::Removal};
use crate::{
    call::Call,
    fault::Fault,
    kube::health::Verdict,
    render::{Body, Rendered, Roster},
    wire::{Resource, Text},
};

pub struct Assessment<'a> {
    /// For each resource of the roster.
    pub resources: Vec<Facts>,
    pub groups: Vec<PacedGroup>,
    pub controls: Controls,
    pub order: Order<'a>,
    /// Only with `orderRemovals`.
    pub removal: Option<Removal>,
    /// The Usages that the live resources need, sorted by key.
    pub usages: Vec<(Text, Resource)>,
}

pub fn run<'a>(call: &mut Call<'a>, rendered: &mut Rendered) -> Result<Assessment<'a>, Fault> {
    let roster = &mut rendered.roster;
    let verdicts = readiness::judge_all(call, roster)?;
    retire_replaced(roster, &verdicts);
    let mut resources = facts::gather(call, roster, verdicts)?;
    let groups = groups::assess(call, rendered, &mut resources)?;
    let is_tracking = !groups.is_empty() || call.input.order_updates;
    let controls =
        if is_tracking { Controls::read(call, &rendered.roster) } else { Controls::default() };
    let order = Order::resolve(call, rendered)?;
    let usages = usages::run(call, &rendered.roster, &order, &mut resources)?;
    let removal = call
        .input
        .order_removals
        .then(|| removal::assess(call, rendered, &order.chains, &resources))
        .transpose()?;
    Ok(Assessment { resources, groups, controls, order, removal, usages })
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
