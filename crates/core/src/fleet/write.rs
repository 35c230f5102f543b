//! The only code that writes to an XR or a claim.
//!
//! Crossplane force-applies what an Operation desires, and would create what is missing. Each write
//! names the object's UID and version, so it is refused unless the object is just as it was read.

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Response, Text, WriteError};

use super::{
    fetch::Found,
    member::{MANUAL, Member, POLICY, REVISION},
    moves::Moves,
};
use crate::kube::{fleet_mark::FleetMark, names};

pub fn members(moves: &Moves, found: &Found, response: &mut Response) -> Result<(), Fault> {
    for (member, mark) in &moves.writes {
        let patch =
            pinned(member, mark, found).map_err(|error| Fault::resource(&member.key, error))?;
        add(response, patch);
    }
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

fn pinned(member: &Member, mark: &FleetMark, found: &Found) -> Result<Document, WriteError> {
    let holder = member.holder;
    let mut patch = patch_of(holder);
    patch.set(&["metadata", "resourceVersion"], holder.meta("resourceVersion"))?;
    let annotation = mark.clone().into_annotation(holder, &found.composition_uid);
    patch.set(&["metadata", "annotations", names::FLEET_MEMBER], annotation)?;

    let (policy, revision) = match &*mark.revision {
        "" => ("Automatic", found.target.meta("name")),
        revision => (MANUAL, revision.into()),
    };
    let machinery = if member.xr.is_legacy { &["spec"][..] } else { &["spec", "crossplane"] };
    for (field, value) in [(POLICY, Text::from_static(policy)), (REVISION, revision)] {
        let field = [machinery, field].concat();
        if holder.text(&field).as_ref() != Some(&value) || !outlasts_omission(holder, &field) {
            patch.set(&field, value)?;
        }
    }
    Ok(patch)
}

/// Whether a field stays if this write leaves it out.
///
/// Each Operation applies under a new manager, which its retries share, and a field is removed when
/// its last manager omits it. So a field must be repeated. But each manager that repeats it keeps an
/// entry in `managedFields` for good, and two are enough, since at most one is this Operation's.
fn outlasts_omission(object: &Document, path: &[&str]) -> bool {
    let fields: Vec<String> = path.iter().map(|key| format!("f:{key}")).collect();
    let owned: Vec<&str> =
        ["fieldsV1"].into_iter().chain(fields.iter().map(String::as_str)).collect();
    let entries = object.list(&["metadata", "managedFields"]).maps();
    entries.filter(|entry| entry.at(&owned).is_some()).count() >= 2
}
