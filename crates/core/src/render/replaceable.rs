//! The resources that `replace` matches, and the fields at which each is replaced.

use rollout_base::fault::{Fault, quote, some_of};
use rollout_wire::FieldPath;

use super::{Body, Roster};
use crate::{
    call::Call,
    kube::{immutable, job},
};

#[derive(Default)]
pub struct Replaceable {
    /// An entry of this step matches it.
    pub is_matched: bool,
    pub when: Vec<FieldPath>,
    /// An earlier step of ours has found that it must be replaced.
    pub is_due: bool,
    /// That step waits for its Usages to go.
    pub is_used: bool,
}

pub fn find(call: &mut Call, roster: &mut Roster) -> Result<(), Fault> {
    for entry in &call.input.replace {
        let (mut expiring, mut unknown) = (Vec::new(), Vec::new());
        for id in roster.select(&entry.select, call.budget)? {
            let resource = &mut roster.resources[id];
            let Some(wanted) = resource.wanted_body().filter(|_| resource.stays()) else {
                continue;
            };
            call.budget.spend(50 * (1 + entry.when.len()))?;
            let mut when = entry.when.clone();
            if when.is_empty() && matches!(resource.body, Body::Whole) {
                when = immutable::fields(resource.live.unwrap_or(wanted));
                unknown.extend((!immutable::is_known(wanted)).then(|| quote(&resource.key)));
            }
            let replaceable = resource.replaceable.get_or_insert_default();
            replaceable.is_matched = true;
            replaceable.when.extend(when);

            let had_ttl = resource.whole_body().map_or(Ok(false), job::keep_when_finished);
            if had_ttl.map_err(|error| resource.fault(error))? {
                expiring.push(quote(&resource.key));
            }
        }
        let place = &entry.place;
        call.warnings.extend((!unknown.is_empty()).then(|| {
            format!(
                "{place}: the kind of {} has no fields that are known to be immutable, so nothing \
                 replaces it; list them under when",
                some_of(unknown, 5)
            )
        }));
        call.warnings.extend((!expiring.is_empty()).then(|| {
            format!(
                "{place}: ttlSecondsAfterFinished is taken out of {}, since Crossplane would run a \
                 deleted Job again; remove it",
                some_of(expiring, 5)
            )
        }));
    }
    Ok(())
}
