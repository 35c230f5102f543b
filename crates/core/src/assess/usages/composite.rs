//! The Usage of `protectComposite`.

use rollout_base::fault::Fault;
use rollout_wire::{Resource, proto::Ready};

use super::{support, usage::End};
use crate::{
    call::Call,
    kube::{names, xr_protection},
    render::Roster,
};

pub fn protection(call: &mut Call, roster: &Roster) -> Result<Option<Resource>, Fault> {
    if !call.or_warn(call.input.protect_composite.get(&call.evaluator), true)? {
        return Ok(None);
    }
    // Crossplane would abandon a live one if its key got another kind.
    let type_meta = match roster.find(names::PROTECTION).and_then(|id| roster[id].live) {
        Some(live) => Some(live.type_meta()),
        None => support::is_crossplane_1(call, roster).map(|is_legacy| {
            let (api_version, kind) = End::of_object(&call.xr).usage_type(is_legacy);
            (api_version.into(), kind.into())
        }),
    };
    Ok(type_meta.map(|type_meta| {
        let mut usage = Resource::new(xr_protection::usage(&call.xr, type_meta));
        usage.set_ready(Ready::True);
        usage.seal();
        usage
    }))
}
