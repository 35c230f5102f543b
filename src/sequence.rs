//! Withholds the resources whose turn has not come, and orders deletion with Usages.

mod chains;
mod gate;
mod network;
mod removal;
mod usages;

pub use chains::{Chain, Chains, Set};
pub use gate::Blocker;
pub use network::Network;

use crate::{
    call::Call,
    fault::{Fault, clip, join_some},
    render::roster::Roster,
    wire::{Resource, Text},
};

/// What sequencing decided.
pub struct Order<'a> {
    pub chains: Chains<'a>,
    /// Each slot that a rule holds back, and what is at the root of that. Empty where nothing reports it.
    pub waits: Vec<(usize, Blocker)>,
    /// Sorted by key.
    pub usages: Vec<(Text, Resource)>,
    pub creation: Network,
}

pub fn run<'a>(call: &mut Call<'a>, roster: &mut Roster) -> Result<Order<'a>, Fault> {
    removal::guard(call, roster)?;
    let (chains, creation) = creation_order(call, roster)?;
    let waits = gate::withhold(call, roster, &chains, &creation)?;

    let mut usages = Vec::new();
    if let Some(settings) = call.input.usages {
        let deletion = Network::new(roster, &chains, |chain| chain.orders_deletion);
        if chains.chains.iter().any(|chain| chain.orders_deletion && !chain.orders_creation) {
            report_cycle(
                call,
                roster,
                &chains,
                &deletion,
                "their Usages would let none be deleted",
            )?;
        }
        usages = usages::compose(call, roster, &chains, &deletion, settings)?;
    }
    Ok(Order { chains, waits, usages, creation })
}

/// Only the order of creation. A cycle is reported as [`run`] does.
pub fn creation_order<'a>(
    call: &mut Call<'a>,
    roster: &Roster,
) -> Result<(Chains<'a>, Network), Fault> {
    let chains = Chains::resolve(call, roster)?;
    let creation = Network::new(roster, &chains, |chain| chain.orders_creation);
    report_cycle(call, roster, &chains, &creation, "none can be created first")?;
    Ok((chains, creation))
}

fn report_cycle(
    call: &mut Call,
    roster: &Roster,
    chains: &Chains,
    network: &Network,
    effect: &str,
) -> Result<(), Fault> {
    // Within one rule a resource has one step, so it takes two to make a cycle.
    let Some(cycle) = (chains.chains.len() > 1).then(|| network.cycle()).flatten() else {
        return Ok(());
    };
    let keys = cycle.iter().chain(cycle.first()).map(|at| clip(&roster.slots[*at].key, 80));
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
