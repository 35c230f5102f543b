//! Which resource comes before which.

mod chains;
mod precedence;

pub use chains::{Chain, Chains, Set};
pub use precedence::Precedence;
use rollout_base::fault::{Fault, clip, join_some};
use rollout_expr::Objects;

use super::Facts;
use crate::{
    call::Call,
    common::id::ResourceId,
    render::{Read, Roster},
};

pub const NO_CREATION: &str = "none can be created first";

pub struct Order<'a> {
    pub chains: Chains<'a>,
    pub creation: Precedence,
    /// The same with reads, if there are any.
    with_reads: Option<Precedence>,
}

impl<'a> Order<'a> {
    pub fn resolve(
        call: &mut Call<'a>,
        roster: &Roster,
        reads: &[Read],
        lookups: &[Objects],
        facts: &[Facts],
    ) -> Result<Self, Fault> {
        let lookups = super::lookups::judge_all(call, lookups)?;
        let mut chains = Chains::with_lookups(call, roster, &lookups)?;
        let reads = if call.input.order_updates { reads } else { &[] };
        for Read { sources, readers, .. } in reads {
            // A claim may be bound only once its reader runs, so a reader that is down doesn't wait
            // for what has never been ready.
            let (new, old) = sources.iter().partition(|id| facts[**id].is_being_created());
            let serving = readers
                .iter()
                .copied()
                .filter(|id| facts[*id].readiness.is_ok() || !facts[*id].is_live);
            chains.add_read(old, readers.clone());
            chains.add_read(new, serving.collect());
        }
        let creation = checked(call, roster, &chains, |chain| chain.orders_creation, NO_CREATION)?;
        let includes = |chain: &Chain| chain.orders_creation || chain.is_read;
        let mut with_reads =
            (!reads.is_empty()).then(|| Precedence::new(roster, &chains, includes));
        if let Some(cycle) = with_reads.as_ref().and_then(Precedence::cycle) {
            call.warnings.insert(format!(
                "reads order no update, since they form a cycle: {}; read one of these with .? instead",
                spell_out(&cycle, roster)
            ));
            with_reads = None;
        }
        Ok(Self { chains, creation, with_reads })
    }

    pub fn of_updates(&self) -> &Precedence {
        self.with_reads.as_ref().unwrap_or(&self.creation)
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
    let message = format!(
        "the rules form a cycle, so {effect}: {}; remove one of these links",
        spell_out(&cycle, roster)
    );
    Some(Fault::new("rules", message))
}

fn spell_out(cycle: &[ResourceId], roster: &Roster) -> String {
    join_some(cycle.iter().chain(cycle.first()).map(|id| clip(&roster[*id].key, 80)), 40, " -> ")
}
