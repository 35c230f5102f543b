//! The ledger and the checks as a call finds them, and what live objects note of their moves.
//!
//! They are taken out of the request first, so that no selector, rule or expression can meet them.

use std::{borrow::Cow, collections::BTreeMap};

use rollout_base::{
    fault::Fault,
    limits::{Budget, Exhausted},
};
use rollout_wire::{Document, Request, Resource, State, Text};

use crate::{
    call::Call,
    kube::{
        ledger::{Defect, Ledger},
        moved::MoveNote,
        names,
        order_marks::{OrderMarks, Place},
    },
    step,
};

#[derive(Default)]
pub struct Memory {
    /// Empty if the live one can't be read.
    pub ledger: Ledger,
    pub defect: Option<Defect>,
    pub live: Option<Document>,
    /// What earlier steps of ours have written.
    pub earlier: Option<Resource>,
    /// By key, those of every step of ours.
    pub live_checks: BTreeMap<Text, Document>,
    pub earlier_checks: Vec<(Text, Resource)>,
    /// By the object's present key.
    pub notes: BTreeMap<Text, MoveNote>,
    /// The live ledger has some member under a former key.
    pub has_former_keys: bool,
}

pub fn read(call: &mut Call) -> Result<(), Fault> {
    call.memory.read_ledger(call.budget)?;
    for (key, live) in &call.request.observed.resources {
        let note = MoveNote::read(live.body()).map_err(|message| Fault::resource(key, message))?;
        if let Some(note) = note {
            call.budget.spend(100 + 30 * call.memory.ledger.groups.len())?;
            follow_move(call, key, live.body(), &note);
            call.memory.notes.insert(key.clone(), note);
        }
    }
    Ok(())
}

/// Gives a missing member what the ledger has under the key that an entry of `moved` leads from.
pub fn follow_entry(call: &mut Call, from: &Text, to: &Text) {
    for group in &call.input.groups {
        rename_member(call, &call.ledger_name(group), [from], to);
    }
    if call.memory.ledger.replacing.remove(from) {
        call.memory.ledger.replacing.insert(to.clone());
        call.memory.has_former_keys = true;
    }
}

fn rename_member<'k>(
    call: &mut Call,
    page: &Text,
    formers: impl IntoIterator<Item = &'k Text>,
    key: &Text,
) {
    let page = call.memory.ledger.groups.get_mut(page);
    if let Some(page) = page.filter(|page| !page.members.contains_key(key))
        && let Some(entry) = formers.into_iter().find_map(|former| page.members.remove(former))
    {
        page.members.insert(key.clone(), entry);
        call.memory.has_former_keys = true;
    }
}

/// Gives a moved object what the ledger has under its former key. The note lands with the move, so
/// this needs no write to the ledger that could be lost.
fn follow_move(call: &mut Call, key: &Text, live: &Document, note: &MoveNote) {
    let observed = &call.request.observed;
    let vacated = || note.from.iter().rev().filter(|former| observed.get(former).is_none());
    let marks = OrderMarks::read(live, &call.step_id).ok().flatten().unwrap_or_default();
    // The edit may have renamed its group too, so this goes by the ledger and not by the input.
    let is_own = |page: &&Text| {
        step::group_of(call.input, page, &call.handover.steps)
            .is_some_and(|group| marks.places.contains(&Place::of_group(group)))
    };
    for page in call.memory.ledger.groups.keys().filter(is_own).cloned().collect::<Vec<_>>() {
        rename_member(call, &page, vacated(), key);
    }
    let (accepted, revision) = (&mut call.memory.ledger.accepted, live.annotation(names::REVISION));
    let former = vacated().find(|it| revision.is_some() && accepted.get(*it) == revision.as_ref());
    if let Some(revision) = former.and_then(|former| accepted.remove(former)) {
        accepted.insert(key.clone(), revision);
        call.memory.has_former_keys = true;
    }
}

impl Memory {
    /// Returns the request without the checks, and without the ledger, which is still to be [`read`].
    pub fn take_from(request: &Request) -> (Cow<'_, Request>, Self) {
        let [live, sent] = [&request.observed, &request.desired].map(|it| it.get(names::LEDGER));
        let [live_checks, mut earlier_checks] =
            [&request.observed, &request.desired].map(|state| {
                let checks =
                    state.resources.iter().filter(|(key, _)| key.starts_with(names::CHECK_PREFIX));
                checks.cloned().collect::<Vec<_>>()
            });
        if live.is_none() && sent.is_none() && live_checks.is_empty() && earlier_checks.is_empty() {
            return (Cow::Borrowed(request), Self::default());
        }
        let mut rest = request.clone();
        for State { resources, .. } in [&mut rest.observed, &mut rest.desired] {
            resources.retain(|(key, _)| !names::is_own_key(key));
        }
        // A function that copies all that is observed sends the live one, which has a creation time.
        let is_ours = |sent: &Resource| sent.body().meta("creationTimestamp").is_empty();
        earlier_checks.retain(|(_, sent)| is_ours(sent));
        let memory = Self {
            live: live.map(|it| it.body().clone()),
            earlier: sent.filter(|sent| is_ours(sent)).cloned(),
            live_checks: live_checks
                .into_iter()
                .map(|(key, it)| (key, it.body().clone()))
                .collect(),
            earlier_checks,
            ..Self::default()
        };
        (Cow::Owned(rest), memory)
    }

    pub fn read_ledger(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        let Some(live) = &self.live else {
            self.defect = Some(Defect::Missing);
            return Ok(());
        };
        budget.spend(live.wire_len() / 2)?;
        (self.ledger, self.defect) = match Ledger::read(live) {
            Ok(ledger) => (ledger, live.is_being_deleted().then_some(Defect::Terminating)),
            Err(defect) => (Ledger::default(), Some(defect)),
        };
        Ok(())
    }

    /// Whether the live ledger must stay as it is, for someone to repair or delete.
    pub fn is_unreadable(&self) -> bool {
        matches!(self.defect, Some(Defect::Corrupt | Defect::Newer))
    }
}
