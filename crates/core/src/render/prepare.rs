//! Works out what bodies depend on: the look-ups, each group's members, and `groups.NAME`.

mod listing;
mod membership;

pub use membership::{Membership, Replica};
use rollout_base::fault::Fault;
use rollout_expr::{Objects, Variable};

use super::lookups;
use crate::{call::Call, input::Preparation};

pub struct Prepared {
    /// For each group of the input; `None` unless it has a template.
    pub memberships: Vec<Option<Membership>>,
    /// For each look-up of the input.
    pub lookups: Vec<Objects>,
}

pub fn run(call: &mut Call) -> Result<Prepared, Fault> {
    let input = call.input;
    let mut prepared = Prepared {
        memberships: input.groups.iter().map(|_| None).collect(),
        lookups: vec![Objects::List(Vec::new()); input.lookups.len()],
    };
    let mut composed = 0;
    for preparation in &input.preparations {
        match *preparation {
            Preparation::Lookup(at) => {
                let objects = lookups::fetch(call, &input.lookups[at])?;
                call.evaluator.provide(
                    Variable::Lookups,
                    &input.lookups[at].name,
                    objects.clone(),
                )?;
                prepared.lookups[at] = objects;
            }
            Preparation::Group { id, is_read } => {
                let group = &input.groups[id];
                if let Some(replicated) = group.replicated() {
                    let membership = Membership::new(
                        call,
                        group,
                        &replicated.members,
                        &prepared.memberships,
                        &mut composed,
                    )?;
                    prepared.memberships[id] = Some(membership);
                }
                if is_read {
                    let objects = listing::live_objects(call, id, &prepared.memberships)?;
                    call.evaluator.provide(Variable::Groups, &group.name, objects)?;
                }
            }
        }
    }
    // Only now is the kind of every object known.
    input.exposures.iter().try_for_each(|exposure| exposure.check(&call.evaluator))?;
    Ok(prepared)
}
