//! A `Fleet`: one run of an Operation that moves a Composition's XRs to a new revision.
//!
//! An XR is a member of one paced group, so `assess` and `decide` do the pacing. This module finds
//! the XRs, tells which of them count, and writes their pins.

mod fetch;
mod member;
mod moves;
mod report;
mod write;

use prost_types::Duration;
use rollout_base::fault::Fault;
use rollout_wire::Response;

use self::{member::Member, moves::Moves};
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
        call.xr = found.target.clone();
        let members: Vec<Member> = member::sort_out(call, &found)?;
        let moves = if fleet.releases {
            Moves::release(&members, &found)
        } else {
            Moves::roll_out(call, fleet, &members, &found)?
        };
        write::members(&moves, &found, &mut response)?;
        report::write(call, &moves, &found, &mut response)?;
        response.desired.sort();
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
