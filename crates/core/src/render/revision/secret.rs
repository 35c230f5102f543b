//! The revision of a Secret, or of an Object that wraps one. The ledger and the tokens repeat a
//! revision to people who can't read the Secret, and they must not be able to test guesses at it.

use std::fmt::Display;

use rollout_base::fault::Fault;
use rollout_wire::{Document, Resource, Text, Unreadable, short_hash};

use super::{DIGITS, of};
use crate::{
    call::Call,
    common::id::{GroupId, ResourceId},
    kube::{effect, ledger::Entry, names, record::Progress},
    render::{Composed, Roster},
};

const WRAPPED: &[&str] = &["spec", "forProvider", "manifest"];

/// Where the body has a Secret, if it is one or wraps one.
pub fn path_in(body: &Document) -> Option<&'static [&'static str]> {
    let is_secret = |object: &Document| object.group_and_kind() == ("", "Secret");
    match body.group_and_kind() {
        ("", "Secret") => Some(&[]),
        (_, "Object") => body.map(WRAPPED).filter(is_secret).map(|_| WRAPPED),
        _ => None,
    }
}

pub fn revision(
    call: &Call,
    key: &str,
    body: &Document,
    path: &[&str],
    live: Option<&Document>,
) -> Result<Text, Unreadable> {
    let entry = call.memory.ledger.groups.values().find_map(|group| group.members.get(key));
    let Some(live) = live else {
        // A member that someone has deleted comes back as the ledger knows it, and is no change.
        let known = entry.and_then(Entry::goal).cloned();
        return known.map_or_else(|| without_data(body, path), Ok);
    };
    let keyed = Text::from(short_hash(&[&live.meta("uid"), &of(body)?], DIGITS));
    // A new name for the same body would restart the change that has brought it.
    let is_under_way = |revision: &Text| {
        entry.is_some_and(|entry| entry.target.as_ref() == Some(revision))
            || matches!(Progress::read(live, revision), Ok(Some(it)) if it.settled.is_none())
    };
    let kept = live
        .annotation(names::REVISION)
        .filter(|it| *it != keyed && is_under_way(it) && is_as_applied(call, body, live));
    Ok(kept.unwrap_or(keyed))
}

/// Nothing tells whether a missing Secret's data is still that of its base. So while its group has
/// a change, it takes its turn in that.
pub fn enlist_missing(call: &Call, roster: &mut Roster, group: GroupId) -> Result<(), Fault> {
    let page = call.memory.ledger.groups.get(&call.ledger_name(&call.input.groups[group]));
    let base = |it: &Composed| page?.members.get(&it.key)?.base.as_ref();
    let members = || roster.groups[group].iter().map(|id| (*id, &roster[*id]));
    let is_changed = |it: &Composed| {
        it.live.is_some()
            && !it.is_as_applied
            && base(it).zip(it.revision.as_ref()).is_some_and(|(a, b)| a != b)
    };
    let missing = members().filter(|(_, it)| {
        it.live.is_none() && it.revision.is_some() && base(it) == it.revision.as_ref()
    });
    let missing: Vec<ResourceId> = missing.map(|(id, _)| id).collect();
    if missing.is_empty() || !members().any(|(_, it)| is_changed(it)) {
        return Ok(());
    }
    for id in missing {
        let resource = &mut roster.resources[id];
        let fault = |error: &dyn Display| Fault::resource(&resource.key, error);
        let Some(body) = resource.wanted.as_mut().map(Resource::body_mut) else { continue };
        let Some(path) = path_in(body) else { continue };
        let revision = without_data(body, path).map_err(|it| fault(&it))?;
        body.set(&["metadata", "annotations", names::REVISION], &revision)
            .map_err(|it| fault(&it))?;
        resource.revision = Some(revision);
    }
    Ok(())
}

/// Whether the live object has this body. Its revision can't tell if it is from the creation, from
/// before a restore, or not keyed.
pub fn is_as_applied(call: &Call, body: &Document, live: &Document) -> bool {
    let agrees = |body: &Document| effect::alters_only_marks(live, body, &call.xr);
    of(body).ok() == live.annotation(names::REVISION)
        || agrees(body)
        // After a restore, nothing tells whether it was applied as `data` or as `stringData`.
        || agrees(&effect::as_stored(body))
}

/// Before it exists there is no UID, so the hash must not cover the data.
fn without_data(body: &Document, path: &[&str]) -> Result<Text, Unreadable> {
    let mut body = body.clone();
    for field in ["data", "stringData"] {
        body.remove(&[path, &[field]].concat())?;
    }
    of(&body)
}
