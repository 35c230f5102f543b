//! How far each leaving resource that `orphan` matches is from being let go.

use rollout_base::fault::Fault;

use super::Facts;
use crate::{
    call::Call,
    kube::{names, policy, recognize::says},
    render::Roster,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orphaning {
    /// Its provider would still delete the external resource.
    Due,
    Done,
    /// It is no managed resource, and Crossplane deletes any other object that leaves.
    Impossible,
}

pub fn assess(call: &Call, roster: &Roster, facts: &mut [Facts]) -> Result<(), Fault> {
    for id in roster.select(&call.input.orphan, call.budget)? {
        let leaving = roster[id].live.filter(|it| !facts[id].is_wanted() && !it.is_being_deleted());
        facts[id].orphaning = leaving.and_then(|live| match policy::is_managed(live) {
            true if policy::keeps_external(live) => Some(Orphaning::Done),
            true => Some(Orphaning::Due),
            false if says(live, names::ALLOW_DELETION) => None,
            false => Some(Orphaning::Impossible),
        });
    }
    Ok(())
}
