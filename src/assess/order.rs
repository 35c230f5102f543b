//! Which resource comes before which.

mod chains;
mod precedence;

pub use chains::{Chain, Chains, Set};
pub use precedence::Precedence;

use crate::{
    call::Call,
    fault::{Fault, clip, join_some},
    render::Roster,
};

pub const NO_CREATION: &str = "none can be created first";

pub struct Order<'a> {
    pub chains: Chains<'a>,
    pub creation: Precedence,
}

impl<'a> Order<'a> {
    pub fn resolve(call: &mut Call<'a>, roster: &Roster) -> Result<Self, Fault> {
        let chains = Chains::resolve(call, roster)?;
        let creation = checked(call, roster, &chains, |chain| chain.orders_creation, NO_CREATION)?;
        Ok(Self { chains, creation })
    }

    pub fn of_deletion(&self, call: &mut Call, roster: &Roster) -> Result<Precedence, Fault> {
        let chains = &self.chains;
        let includes = |chain: &Chain| chain.orders_deletion;
        // Any other cycle is one of creation too, and has been reported.
        if chains.chains.iter().any(|chain| chain.orders_deletion && !chain.orders_creation) {
            return checked(
                call,
                roster,
                chains,
                includes,
                "their Usages would let none be deleted",
            );
        }
        Ok(Precedence::new(roster, chains, includes))
    }
}

/// The graph of some chains. A cycle in it is Fatal, unless live state may have closed it.
fn checked(
    call: &mut Call,
    roster: &Roster,
    chains: &Chains,
    includes: fn(&Chain) -> bool,
    effect: &str,
) -> Result<Precedence, Fault> {
    let precedence = Precedence::new(roster, chains, includes);
    // Within one rule a resource has one step, so it takes two to make a cycle.
    if chains.chains.len() > 1 && precedence.cycle().is_some() {
        let is_fixed = |chain: &Chain| includes(chain) && !chain.reads_live_state;
        if let Some(fault) = cycle(roster, chains, is_fixed, effect).filter(|_| call.is_native()) {
            return Err(fault);
        }
        call.warnings.extend(cycle(roster, chains, includes, effect).map(|fault| fault.message));
    }
    Ok(precedence)
}

pub fn cycle(
    roster: &Roster,
    chains: &Chains,
    includes: impl Fn(&Chain) -> bool,
    effect: &str,
) -> Option<Fault> {
    let cycle = Precedence::new(roster, chains, includes).cycle()?;
    let keys = cycle.iter().chain(cycle.first()).map(|id| clip(&roster[*id].key, 80));
    let message = format!(
        "the rules form a cycle, so {effect}: {}; remove one of these links",
        join_some(keys, 40, " -> ")
    );
    Some(Fault::new("rules", message))
}
