//! Whether the objects of each look-up are there and ready, for the rules that name it.

use rollout_base::fault::{Fault, clip};
use rollout_expr::Objects;
use rollout_wire::Text;

use super::readiness;
use crate::{call::Call, input::Selector};

#[derive(Default)]
pub struct LookupState {
    /// Words that complete "waits for …"; `None` if it is ready.
    pub awaited: Option<Text>,
    /// Crossplane has answered that nothing matches.
    pub is_absent: bool,
}

pub fn judge_all(call: &mut Call, lookups: &[Objects]) -> Result<Vec<LookupState>, Fault> {
    lookups.iter().enumerate().map(|(at, objects)| judge(call, at, objects)).collect()
}

fn judge(call: &mut Call, at: usize, objects: &Objects) -> Result<LookupState, Fault> {
    let input = call.input;
    let is_named = |selectors: &[Selector]| {
        selectors.iter().any(|it| matches!(it, Selector::Lookup(named) if *named == at))
    };
    if !input.rules.iter().flat_map(|rule| &rule.steps).any(|step| is_named(&step.select)) {
        return Ok(LookupState::default());
    }
    let waits = |why: &str, is_absent| {
        let awaited = format!("lookup/{}, which {why}", clip(&input.lookups[at].name, 80));
        Ok(LookupState { awaited: Some(awaited.into()), is_absent })
    };
    let found = match objects {
        Objects::Unknown(fault) if !fault.is_from_live_state => return Err(fault.clone()),
        Objects::Unknown(fault) => {
            return waits(&format!("is not known yet ({})", fault.message), false);
        }
        Objects::Absent(_) => &[],
        Objects::One(object) => std::slice::from_ref(object),
        Objects::List(objects) => &objects[..],
    };
    if found.is_empty() {
        return waits("finds nothing", true);
    }
    let check = input.readiness.checks.iter().find(|(selectors, _)| is_named(selectors));
    for object in found {
        call.budget.spend(100)?;
        if let Err(why) = readiness::judge(call, object, check.map(|(_, expression)| expression))? {
            return waits(why, false);
        }
    }
    Ok(LookupState::default())
}
