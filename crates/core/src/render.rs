//! The first stage: makes each wanted body. No later stage changes one, but for our own marks.

mod allowance;
pub mod checks;
mod compose;
mod composite;
mod copies;
pub mod labels;
mod lookups;
mod object_names;
mod ordered;
mod prepare;
mod replaceable;
mod resource;
pub mod revision;
mod roster;
mod templates;
mod waves;

pub use allowance::{Allowance, Stage};
pub use checks::{CheckBodies, OpenCheck};
pub use compose::Summary;
pub use composite::XrValues;
pub use copies::XrMarks;
pub use object_names::known_address;
pub use ordered::Read;
pub use replaceable::Replaceable;
pub use resource::{Body, Composed, Origin, Tracker};
use rollout_base::fault::Fault;
use rollout_expr::Objects;
pub use roster::Roster;

use self::prepare::Prepared;
use crate::{call::Call, common::id::GroupId};

pub struct Rendered<'a> {
    pub roster: Roster<'a>,
    /// The limits of each paced group; `None` if an expression in them failed.
    pub allowances: Vec<(GroupId, Option<Allowance>)>,
    /// Empty unless reads order updates or removals.
    pub reads: Vec<Read>,
    /// For each look-up of the input.
    pub lookups: Vec<Objects>,
    pub summary: Summary<'a>,
}

pub fn run<'a>(call: &mut Call<'a>) -> Result<Rendered<'a>, Fault> {
    let Prepared { memberships, lookups } = prepare::run(call)?;
    let (composed, mut summary) = compose::run(call, &memberships)?;
    let mut roster = Roster::new(call, composed)?;
    copies::remove(call, &mut roster)?;
    object_names::check(call, &mut roster)?;
    summary.templates = templates::run(call, &mut roster)?;
    labels::run(call, &mut roster)?;
    if call.input.labels.is_some() {
        // `inherit` copies labels too.
        copies::remove(call, &mut roster)?;
    }
    compose::encode_payloads(call, &mut roster)?;
    waves::read(call, &mut roster)?;
    replaceable::find(call, &mut roster)?;

    for resource in roster.resources.iter_mut().filter(|it| it.is_replaceable()) {
        resource.waits_its_turn = true;
        revision::track(resource, call)?;
    }
    let mut allowances = Vec::new();
    for (group, entry) in GroupId::each(&call.input.groups) {
        let Some(pacing) = &entry.pacing else { continue };
        let allowance = Allowance::new(pacing, call);
        for &member in &roster.groups[group] {
            let resource = &mut roster.resources[member];
            if let (Err(fault), true) = (&allowance, resource.stays()) {
                resource.fail(fault.clone(), false, call.budget)?;
            }
            resource.waits_its_turn = true;
            revision::track(resource, call)?;
        }
        revision::secret::enlist_missing(call, &mut roster, group)?;
        allowances.push((group, allowance.ok()));
    }
    let mut reads = Vec::new();
    if call.input.is_ordered_by_reads() {
        reads = ordered::reads(call, &roster)?;
        ordered::track(call, &mut roster, &reads)?;
    }
    // A window holds any update, and only a revision tells that there is one.
    for resource in roster.resources.iter_mut().filter(|_| call.input.schedule.is_some()) {
        if !resource.is_own_usage {
            revision::track(resource, call)?;
        }
    }
    summary.xr = composite::run(call)?;
    Ok(Rendered { roster, allowances, reads, lookups, summary })
}
