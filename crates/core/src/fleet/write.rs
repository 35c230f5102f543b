//! The only code that writes to an XR, a claim or the ledger.
//!
//! Crossplane force-applies what an Operation desires, and would create what is missing. Each write
//! names the object's UID and version, so it is refused unless the object is just as it was read.

use rollout_base::fault::{Fault, text};
use rollout_wire::{Document, Resource, Response, Text, WriteError};

use super::{
    fetch::ledger_name,
    moves::Moves,
    tenant::{MANUAL, POLICY, REVISION, Tenant},
};
use crate::{
    call::Call,
    input::Fleet,
    kube::{fleet_mark::FleetMark, ledger, managed_fields::outlasts_omission, names},
};

pub fn pins(moves: &Moves, response: &mut Response) -> Result<(), Fault> {
    for (tenant, revision) in moves.writes.values() {
        add(
            response,
            pinned(tenant, revision.as_ref())
                .map_err(|error| Fault::resource(&tenant.key, error))?,
        );
    }
    Ok(())
}

/// Writes the ledger if it has changed.
pub fn ledger(
    call: &Call,
    fleet: &Fleet,
    moves: &Moves,
    response: &mut Response,
) -> Result<(), Fault> {
    let (memory, labels) = (&call.memory, ledger::labels(moves.state));
    let Some(next) = moves.ledger.as_ref().filter(|_| !memory.is_unreadable()) else {
        return Ok(());
    };
    let live = memory.live.clone().unwrap_or_default();
    let has_label = |(name, value): &(&str, Text)| live.label(name).as_ref() == Some(value);
    if *next == memory.ledger && (memory.live.is_none() || labels.iter().all(has_label)) {
        return Ok(());
    }
    let name = ledger_name(fleet);
    let fault = |why: String| Fault::resource(&name, why);
    let mut object = ledger::object(false, next.to_data().map_err(fault)?, memory.live.as_ref());
    object.set(&["metadata", "name"], name.clone()).map_err(text).map_err(fault)?;
    for label in labels {
        let path = ["metadata", "labels", label.0];
        if !(has_label(&label) && outlasts_omission(&live, &path)) {
            object.set(&path, label.1).map_err(text).map_err(fault)?;
        }
    }
    add(response, object);
    Ok(())
}

/// A write to the object that changes nothing yet, and can't bring it back if it has been deleted.
pub fn patch_of(object: &Document) -> Document {
    let (api_version, kind) = object.type_meta();
    let field = |name| (name, object.at(&["metadata", name]));
    let metadata = Document::of_present(["name", "namespace", "uid"].map(field));
    Document::of([
        ("apiVersion", api_version.into()),
        ("kind", kind.into()),
        ("metadata", metadata.into()),
    ])
}

pub fn add(response: &mut Response, mut patch: Document) {
    let key =
        format!("fleet/{}/{}/{}", patch.group_kind(), patch.meta("namespace"), patch.meta("name"));
    patch.seal();
    response.desired.resources.push((key.into(), Resource::new(patch)));
}

fn pinned(tenant: &Tenant, revision: Option<&Text>) -> Result<Document, WriteError> {
    let holder = tenant.holder;
    let mut patch = patch_of(holder);
    patch.set(&["metadata", "resourceVersion"], holder.meta("resourceVersion"))?;
    let mark = FleetMark::annotation(revision.map_or("", |it| it));
    patch.set(&["metadata", "annotations", names::FLEET_MEMBER], mark)?;
    let (policy, revision) = match revision {
        None => ("Automatic", tenant.mark.revision.as_str().into()),
        Some(revision) => (MANUAL, revision.clone()),
    };
    let machinery = if tenant.xr.is_legacy { &["spec"][..] } else { &["spec", "crossplane"] };
    for (field, value) in [(POLICY, Text::from_static(policy)), (REVISION, revision)] {
        let field = [machinery, field].concat();
        if holder.text(&field).as_ref() != Some(&value) || !outlasts_omission(holder, &field) {
            patch.set(&field, value)?;
        }
    }
    Ok(patch)
}
