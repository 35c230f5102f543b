//! The revision of a Secret, or of an Object that wraps one. The ledger and the tokens repeat a
//! revision to people who can't read the Secret, and they must not be able to test guesses at it.

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_wire::{Document, Text, Unreadable, short_hash};

use super::{DIGITS, of};
use crate::{
    call::Call,
    kube::{effect, ledger::Entry, names, record::Progress},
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

/// Whether the live object has this body. Its revision can't tell if it is from the creation, from
/// before a restore, or not keyed.
pub fn is_as_applied(call: &Call, body: &Document, live: &Document) -> bool {
    let agrees = |body: &Document| effect::alters_only_marks(live, body, &call.xr);
    of(body).ok() == live.annotation(names::REVISION)
        || agrees(body)
        || as_stored(body).is_some_and(|stored| agrees(&stored))
}

/// With `stringData` in `data`. After a restore, nothing tells which of the two was applied.
fn as_stored(body: &Document) -> Option<Document> {
    let mut stored = body.clone();
    for (key, text) in body.map(&["stringData"])?.entries().ok()?.iter() {
        stored.set(&["data", key], STANDARD.encode(text.as_str()?)).ok()?;
    }
    stored.remove(&["stringData"]).ok().map(|()| stored)
}

/// Before it exists there is no UID, so the hash must not cover the data.
fn without_data(body: &Document, path: &[&str]) -> Result<Text, Unreadable> {
    let mut body = body.clone();
    for field in ["data", "stringData"] {
        body.remove(&[path, &[field]].concat())?;
    }
    of(&body)
}
