//! A `Fleet`: one run of an Operation that moves a Composition's XRs to a new revision.
//!
//! The XRs are the members of one paced group, so `decide` does the pacing. This module finds the
//! XRs, judges them, and writes their pins.

mod course;
mod fetch;
mod forecast;
mod inspect;
mod judge;
mod moves;
mod report;
mod tenant;
mod write;

use prost_types::Duration;
use rollout_base::fault::Fault;
use rollout_wire::Response;

use self::moves::Moves;
pub use self::{
    fetch::{COMPOSITION_LABEL, LEDGER_PREFIX},
    forecast::{Forecast, Turn, forecast},
};
use crate::{call::Call, input::Fleet};

pub fn run<'a>(call: &mut Call<'a>, fleet: &'a Fleet) -> Result<Response, Fault> {
    let request = call.request;
    if request.observed.composite.is_some() {
        return Err(misplaced());
    }
    // Every run starts with the same request, so a cached response would be a stale one.
    let mut response = Response::new(request, request.desired.clone(), Duration::default());
    if let Some(found) = fetch::run(call, fleet)? {
        // Approvals and suspensions are on the revision, as they are on the XR for a group.
        call.set_subject(found.target);
        let tenants = tenant::sort_out(call, &found)?;
        let moves = if fleet.releases {
            Some(Moves::release(&tenants, &found))
        } else {
            Moves::roll_out(call, fleet, &tenants, &found)?
        };
        if let Some(moves) = moves {
            write::pins(&moves, &mut response)?;
            write::ledger(call, fleet, &moves, &mut response)?;
            report::write(call, fleet, &moves, &found, &mut response)?;
            response.desired.sort();
        }
    }
    response.requirements = Some(std::mem::take(&mut call.requirements));
    Ok(response)
}

/// The mistake of a Fleet in a Composition.
pub fn misplaced() -> Fault {
    let message = "a Fleet moves all XRs of a Composition, so it can't be a step of one; put it in the \
                   pipeline of a CronOperation, or use kind: Input";
    Fault::new("kind", message)
}
