//! The first stage: makes each wanted body. No later stage changes one, but for our own marks.

mod allowance;
mod compose;
mod labels;
mod resource;
pub mod revision;
mod roster;
mod templates;
mod waves;

pub use allowance::Allowance;
pub use compose::Summary;
pub use resource::{Body, Composed, Origin};
pub use roster::Roster;

use crate::{call::Call, common::id::GroupId, fault::Fault};

pub struct Rendered<'a> {
    pub roster: Roster<'a>,
    /// The limits of each paced group; `None` if an expression in them failed.
    pub allowances: Vec<(GroupId, Option<Allowance>)>,
    pub summary: Summary,
}

pub fn run<'a>(call: &mut Call<'a>) -> Result<Rendered<'a>, Fault> {
    let (composed, mut summary) = compose::run(call)?;
    let mut roster = Roster::new(call, composed)?;
    summary.templates = templates::run(call, &mut roster)?;
    labels::run(call, &mut roster)?;

    waves::read(call, &mut roster)?;

    let mut allowances = Vec::new();
    for (group, entry) in GroupId::each(&call.input.groups) {
        let Some(pacing) = &entry.pacing else { continue };
        let allowance = Allowance::new(pacing, call);
        for &member in &roster.groups[group] {
            let resource = &mut roster.resources[member];
            if let (Err(fault), true) = (&allowance, resource.stays()) {
                resource.fail(fault.clone(), false, call.budget)?;
            }
            if let Err(fault) = revision::stamp(resource, call) {
                resource.refuse(fault, call.budget)?;
            }
        }
        allowances.push((group, allowance.ok()));
    }
    Ok(Rendered { roster, allowances, summary })
}
