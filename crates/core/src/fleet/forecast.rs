//! The order in which a Fleet would move its XRs to its target, for `plan`.

use rollout_base::{fault::Fault, limits::Budget};
use rollout_wire::{Document, Request, proto::Requirements};

use super::{
    fetch,
    moves::Moves,
    tenant::{self, Pin},
};
use crate::{call::Call, input::Input};

pub enum Forecast {
    /// Answer these, and ask again.
    Needs(Requirements),
    /// Each XR of the Composition. Those that the Fleet moves are in their order.
    Turns(Vec<(Document, Turn)>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// It is not enrolled, and follows the Composition.
    AtOnce,
    /// From 1.
    Stage(usize),
    AfterStages,
    /// It is skipped, or outside the filter.
    Never,
}

pub fn forecast(input: &Input, request: &Request, now: i64) -> Result<Forecast, Fault> {
    let fleet = input.fleet.as_ref().ok_or_else(|| Fault::new("kind", "must be Fleet"))?;
    let budget = Budget::default();
    let call = &mut Call::new(input, request, now, &budget);
    let Some(found) = fetch::run(call, fleet)? else {
        return Ok(Forecast::Needs(std::mem::take(&mut call.requirements)));
    };
    call.set_subject(found.target);
    let tenants = tenant::sort_out(call, &found)?;
    let Some(moves) = Moves::roll_out(call, fleet, &tenants, &found)? else {
        return Ok(Forecast::Needs(std::mem::take(&mut call.requirements)));
    };
    let is_held = fleet.releases || fleet.revision.is_some();
    let mut turns: Vec<_> = tenants.iter().map(|it| (usize::MAX, it, Turn::Never)).collect();
    for (position, (key, stage)) in moves.queue.iter().enumerate().filter(|_| !is_held) {
        if let Ok(at) = tenants.binary_search_by(|tenant| tenant.key.cmp(key)) {
            turns[at] = (position, &tenants[at], stage.map_or(Turn::AfterStages, Turn::Stage));
        }
    }
    for (_, tenant, turn) in &mut turns {
        *turn = if matches!(tenant.pin, Pin::Automatic(_)) { Turn::AtOnce } else { *turn };
    }
    turns.sort_by_key(|(position, _, turn)| (*turn, *position));
    Ok(Forecast::Turns(
        turns.into_iter().map(|(_, it, turn)| (it.xr.object.clone(), turn)).collect(),
    ))
}
