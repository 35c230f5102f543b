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

pub struct Order<'a> {
    pub chains: Chains<'a>,
    pub creation: Precedence,
}

impl<'a> Order<'a> {
    pub fn resolve(call: &mut Call<'a>, roster: &Roster) -> Result<Self, Fault> {
        let chains = Chains::resolve(call, roster)?;
        let creation = Precedence::new(roster, &chains, |chain| chain.orders_creation);
        report_cycle(call, roster, &chains, &creation, "none can be created first")?;
        Ok(Self { chains, creation })
    }

    pub fn of_deletion(&self, call: &mut Call, roster: &Roster) -> Result<Precedence, Fault> {
        let chains = &self.chains;
        let deletion = Precedence::new(roster, chains, |chain| chain.orders_deletion);
        // Any other cycle is one of creation too, and has been reported.
        if chains.chains.iter().any(|chain| chain.orders_deletion && !chain.orders_creation) {
            report_cycle(
                call,
                roster,
                chains,
                &deletion,
                "their Usages would let none be deleted",
            )?;
        }
        Ok(deletion)
    }
}

fn report_cycle(
    call: &mut Call,
    roster: &Roster,
    chains: &Chains,
    precedence: &Precedence,
    effect: &str,
) -> Result<(), Fault> {
    // Within one rule a resource has one step, so it takes two to make a cycle.
    let Some(cycle) = (chains.chains.len() > 1).then(|| precedence.cycle()).flatten() else {
        return Ok(());
    };
    let keys = cycle.iter().chain(cycle.first()).map(|at| clip(&roster[*at].key, 80));
    let message = format!(
        "the rules form a cycle, so {effect}: {}; remove one of these links",
        join_some(keys, 40, " -> ")
    );
    if call.is_native() {
        return Err(Fault::new("rules", message));
    }
    call.warnings.insert(message);
    Ok(())
}
