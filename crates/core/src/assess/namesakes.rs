//! Finds new resources whose `metadata.name` a live object has under another key. Applying one would
//! overwrite that object.

use std::collections::BTreeMap;

use super::{Facts, Want};
use crate::{
    call::Call,
    common::id::ResourceId,
    kube::recognize::Address,
    render::{Roster, known_address},
};

pub fn find(call: &Call, roster: &Roster, facts: &mut [Facts]) {
    let mut holders: Option<BTreeMap<Address, ResourceId>> = None;
    let live = || roster.iter().filter_map(|(id, it)| Some((known_address(call, it.live?)?, id)));
    for (id, resource) in roster.iter().filter(|(_, it)| call.is_native() && it.live.is_none()) {
        let wanted = resource.wanted_body().filter(|_| matches!(facts[id].want, Want::Body));
        if let Some(address) = wanted.and_then(|wanted| known_address(call, wanted)) {
            facts[id].namesake =
                holders.get_or_insert_with(|| live().collect()).get(&address).copied();
        }
    }
}
