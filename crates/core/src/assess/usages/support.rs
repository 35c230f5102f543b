//! Keeps Usages of Crossplane 2 from Crossplane 1. That would record them in the XR's references,
//! fail to read them back, and never call a function for the XR again.

use rollout_base::fault::Fault;
use rollout_wire::proto::{ResourceSelector, resource_selector::Match};

use crate::{
    call::Call,
    input::Usages,
    kube::{
        query::{Purpose, Query},
        recognize::USAGE_GROUP,
    },
    render::Roster,
};

/// Call it only where Usages are about to be sent.
pub fn check(call: &mut Call, roster: &Roster, settings: Usages) -> Result<(), Fault> {
    if !settings.legacy && is_crossplane_1(call, roster) == Some(true) {
        let message = "this is Crossplane 1, which lacks the Usages of v2; set usageVersion: v1";
        return Err(Fault::new("usageVersion", message));
    }
    Ok(())
}

/// `None` until Crossplane has answered, which it does within the reconcile.
pub fn is_crossplane_1(call: &mut Call, roster: &Roster) -> Option<bool> {
    // Crossplane 2.0 and 2.1 advertise nothing either, and keep this layout for older XRs.
    let may_be_first = call.request.meta.capabilities.is_empty()
        && ["compositionRef", "resourceRefs"].iter().any(|it| call.xr.at(&["spec", it]).is_some());
    let mut live = roster.resources.iter().filter_map(|resource| resource.live);
    if !may_be_first || live.any(|it| it.group_and_kind().0 == USAGE_GROUP) {
        return Some(false);
    }
    // Only the form of an answer tells them apart, and the XR is sure to be there to ask for.
    let (api_version, kind) = call.xr.type_meta();
    let selector = ResourceSelector {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: None,
        r#match: Some(Match::MatchName(call.xr.meta("name").into())),
    };
    call.require(Query::new(Purpose::Version, selector)).map(|_| call.request.is_answered_by_v1)
}
