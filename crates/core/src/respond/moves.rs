//! Gives live objects other keys, and notes that on them.
//!
//! Crossplane finds an object by the key in its annotation, and overwrites that at each apply. So the
//! object is sent under both keys, and the last apply wins, until only the new key is observed.

use std::collections::BTreeMap;

use rollout_base::fault::{Fault, clip, quote, some_of};
use rollout_expr::holds_expression;
use rollout_wire::{Document, Resource, Text, WriteError, short_hash};
use serde_json::Value as Json;

use super::{
    Outcome,
    words::{annotate, keys},
};
use crate::{
    assess::moves::{Cause, Move, Stuck},
    call::Call,
    common::id::ResourceId,
    decide::{Action, Decision},
    kube::{hold, moved::MoveNote, names},
    render::{Composed, Roster},
    step,
};

const SHOWN: usize = 3;
const NAME_DIGITS: usize = 12;
const STEM_BYTES: usize = 50;

/// What is sent under both keys of each move.
pub fn bodies(
    call: &Call,
    roster: &Roster,
    moves: &[Move],
) -> Result<BTreeMap<ResourceId, Resource>, Fault> {
    let mut bodies = BTreeMap::new();
    for &Move { from, to } in moves {
        let (old, new) = (&roster[from], &roster[to]);
        let Some(live) = old.live else { continue };
        let wanted = new.wanted_body().cloned().unwrap_or_default();
        let held = hold::body(live, &wanted, &call.xr).map_err(|error| old.fault(error))?;
        let mut note = call.memory.notes.get(&old.key).cloned().unwrap_or_default();
        note = MoveNote { after: composed_after(call), ..note.moved(live, &old.key, &new.key) };
        // An earlier step that makes the same move knows better where it is composed.
        let earlier = call.request.desired.get(&new.key).and_then(|it| read(it.body()));
        let mut noted = held.clone();
        let written = earlier.filter(|it| it.from == note.from).unwrap_or(note).write(&mut noted);
        written.and_then(|()| keep_prefix(live, &mut noted)).map_err(|error| old.fault(error))?;
        call.budget.emit(noted.wire_len())?;
        for (id, body) in [(from, held), (to, noted)] {
            let mut resource = roster[id].wanted.clone().unwrap_or_default();
            resource.body = Some(body);
            bodies.insert(id, resource);
        }
    }
    Ok(bodies)
}

/// Crossplane repeats a live object's `generateName` only under the key that it has observed.
fn keep_prefix(live: &Document, body: &mut Document) -> Result<(), WriteError> {
    let prefix = Some(live.meta("generateName")).filter(|it| !it.is_empty());
    prefix.into_iter().try_for_each(|prefix| body.set(&["metadata", "generateName"], prefix))
}

/// Repeats each note, and gives a new resource under a vacated key a name of its own.
pub fn write_notes(call: &Call, outcome: &mut Outcome) -> Result<(), Fault> {
    let Outcome { roster, assessment, decisions, .. } = outcome;
    let leftovers = assessment.removal.iter().flat_map(|removal| &removal.leftovers);
    let leftovers: Vec<_> =
        leftovers.filter_map(|it| Some((read(&it.object)?, &it.object))).collect();
    let mut former_names: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
    let live = call
        .memory
        .notes
        .iter()
        .filter_map(|(key, note)| Some((note, roster[roster.find(key)?].live?)));
    for (note, object) in live.chain(leftovers.iter().map(|(note, object)| (note, *object))) {
        for key in &note.from {
            former_names.entry(key.clone()).or_default().push(object.meta("name"));
        }
    }
    for (resource, (id, decision)) in
        roster.resources.iter_mut().zip(ResourceId::each(&decisions.resources))
    {
        if !matches!(decision, Decision::InSync | Decision::Go(Action::Create | Action::Update)) {
            continue;
        }
        let note = note_of(call, resource, assessment.moves.is_uncomputed)
            .or_else(|| as_if_moved(call, resource, assessment.moves.missed.get(&id)?));
        let taken = former_names.get(&resource.key).filter(|_| resource.live.is_none());
        let Some(body) = resource.wanted.as_mut().map(Resource::body_mut) else { continue };
        let written = match (&note, body.annotation(names::MOVED)) {
            (Some(note), _) => note.write(body),
            (None, Some(_)) => {
                body.remove(&["metadata", "annotations", names::MOVED]).map_err(WriteError::from)
            }
            (None, None) => Ok(()),
        };
        let named = taken.map_or(Ok(()), |taken| name_apart(call, &resource.key, body, taken));
        written.and(named).map_err(|error| resource.fault(error))?;
    }
    Ok(())
}

/// `spares` lapses with its entry, so [`spare`] must renew it unless the entries are unknown.
fn note_of(call: &Call, resource: &Composed, keeps_spares: bool) -> Option<MoveNote> {
    let is_passed_on = call.position() > 0
        && resource.origin.is_none()
        && !call.handover.has_only_kept(&resource.key);
    let earlier = resource.wanted_body().filter(|_| is_passed_on).and_then(read);
    let own = || {
        let live = call.memory.notes.get(&resource.key).filter(|_| !resource.changes_kind())?;
        let after = composed_after(call).filter(|_| !live.from.is_empty());
        let spares = live.spares.clone().filter(|_| keeps_spares);
        Some(MoveNote { spares, after, ..live.clone() }).filter(|it| *it != MoveNote::default())
    };
    earlier.or_else(own)
}

/// Notes that the entry from this body's key to another is not meant for it. That goes on whatever is
/// sent, also a hold or the move that brings it here, so that no object follows an entry twice.
pub fn spare(to: &Text, body: &mut Document) -> Result<(), WriteError> {
    MoveNote { spares: Some(to.clone()), ..read(body).unwrap_or_default() }.write(body)
}

/// An object that is created under an entry's `to` moves too, if the edit is reverted.
fn as_if_moved(call: &Call, resource: &Composed, from: &Text) -> Option<MoveNote> {
    let note = MoveNote::default().moved(resource.wanted_body()?, from, &resource.key);
    Some(MoveNote { after: composed_after(call), ..note })
}

/// Makes a held object this step's to move back, unless a later step composes it after all.
pub fn claim(call: &Call, key: &Text, held: &mut Document) -> Result<(), WriteError> {
    let note = call.memory.notes.get(key).cloned().unwrap_or_default();
    MoveNote { after: composed_after(call), ..note }.write(held)
}

fn read(object: &Document) -> Option<MoveNote> {
    MoveNote::read(object).ok().flatten()
}

fn composed_after(call: &Call) -> Option<(usize, String)> {
    (call.position() > 0).then(|| (call.position(), step::pipeline(call)))
}

/// A generated name follows from the XR and the key, so it would be the moved object's.
fn name_apart(
    call: &Call,
    key: &str,
    body: &mut Document,
    taken: &[Text],
) -> Result<(), WriteError> {
    if !body.meta("name").is_empty() {
        return Ok(());
    }
    let prefix = Some(body.meta("generateName")).filter(|it| !it.is_empty());
    let prefix =
        prefix.or_else(|| call.xr.label(names::COMPOSITE)).unwrap_or_else(|| call.xr.meta("name"));
    let stem = prefix[..prefix.floor_char_boundary(STEM_BYTES)].trim_end_matches(['-', '.']);
    let uid = call.xr.meta("uid");
    let parts: Vec<&str> = [&uid, key].into_iter().chain(taken.iter().map(|it| &**it)).collect();
    body.set(&["metadata", "name"], format!("{stem}-{}", short_hash(&parts, NAME_DIGITS)))
}

/// The entry of `moved` for a rename, to be pasted.
pub fn entry(from: &str, to: &str) -> Option<String> {
    let is_plain = |key: &str| {
        key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
            && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"]
                .contains(&&*key.to_lowercase())
    };
    let spell =
        |key: &str| if is_plain(key) { key.to_owned() } else { Json::from(key).to_string() };
    (!holds_expression(from) && !holds_expression(to))
        .then(|| format!("{{from: {}, to: {}}}", spell(from), spell(to)))
}

/// The parts of the `Sequenced` condition.
pub fn causes(Outcome { roster, assessment, .. }: &Outcome) -> Vec<String> {
    let name = |id: ResourceId| clip(&roster[id].key, 80);
    let moves =
        assessment.moves.under_way.iter().map(|it| format!("{} to {}", name(it.from), name(it.to)));
    let moving = assessment.is_moving().then(|| {
        format!("moving {}; nothing else changes until that has landed", some_of(moves, SHOWN))
    });
    let stuck = assessment.moves.stuck.iter().take(SHOWN).map(|stuck| describe(roster, stuck));
    moving.into_iter().chain(stuck).collect()
}

fn describe(roster: &Roster, stuck: &Stuck) -> String {
    let (kept, name) = (keys(roster, &stuck.kept), |id: ResourceId| quote(&roster[id].key));
    let first = stuck.kept.first().and_then(|id| roster[*id].live);
    let lose = first.map(|live| annotate(live, names::ALLOW_DELETION, "true")).unwrap_or_default();
    let lose =
        format!("to lose {}, run: {lose} ", keys(roster, stuck.kept.get(..1).unwrap_or_default()));
    match &stuck.cause {
        Cause::Taken { place: Some(place), pair } => format!(
            "{place}: {} can't move to {}, which has another object; correct or remove the entry, or {lose}",
            name(pair.from),
            name(pair.to),
        ),
        Cause::Taken { place: None, pair } => format!(
            "{} can't move back to {}, which has another object; if it is meant to leave, list it \
             under orphan or allowRemoval, or {lose}",
            name(pair.from),
            name(pair.to),
        ),
        Cause::Unwanted(route) => format!(
            "{}: keeping {kept}, since nothing up to this step composes {}; correct or remove the \
             entry, or {lose}",
            route.place(),
            quote(&route.end)
        ),
        Cause::Spared(route) => format!(
            "{}: keeping {kept}, which came after the entry and doesn't follow it; remove the entry, or {lose}",
            route.place()
        ),
        Cause::Uncomputed(fault) => {
            format!("keeping {kept} until the moves are known ({})", clip(&fault.to_string(), 600))
        }
        Cause::Unconfirmed => format!("keeping {kept} in case no later step composes that"),
    }
}
