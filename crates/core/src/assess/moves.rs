//! Which live objects are to get another key, by an entry of `moved` or because one was reverted.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{Fault, quote};
use rollout_wire::{Document, Text};

use crate::{
    call::Call,
    common::id::ResourceId,
    input::Route,
    kube::{moved::MoveNote, names, recognize::address},
    memory,
    render::Roster,
    step,
};

#[derive(Default)]
pub struct Moves {
    pub under_way: Vec<Move>,
    pub stuck: Vec<Stuck>,
    /// The resources under a vacated key, each with the key that its entry leads to.
    pub newcomers: Vec<(ResourceId, Text)>,
    /// The former key of each missing resource whose entry finds no object to move.
    pub missed: BTreeMap<ResourceId, Text>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: ResourceId,
    pub to: ResourceId,
}

/// Live objects that would be lost, and that may be meant to move.
pub struct Stuck {
    pub kept: Vec<ResourceId>,
    pub cause: Cause,
}

pub enum Cause {
    /// Both keys are live. Without the `place` of an entry, the move would be one back.
    Taken {
        place: Option<String>,
        pair: Move,
    },
    /// Nothing wants the key that the entry leads to.
    Unwanted {
        place: String,
        to: Text,
    },
    Uncomputed(Fault),
    /// The pipeline has changed, and one reconcile shows whether a later step still composes it.
    Unconfirmed,
}

impl Moves {
    pub fn kept(&self) -> impl Iterator<Item = ResourceId> {
        self.stuck.iter().flat_map(|stuck| &stuck.kept).copied()
    }
}

pub fn assess(call: &mut Call, roster: &Roster) -> Result<Moves, Fault> {
    let mut finder = Finder { roster, moves: Moves::default(), settled: BTreeSet::new() };
    if !call.is_native() {
        return Ok(finder.moves);
    }
    for (to, from) in &call.handover.moves {
        let from = from.as_str().and_then(|from| roster.find(from));
        if let Some((from, to)) = from.zip(roster.find(to)) {
            finder.start(Move { from, to });
        }
    }
    match call.input.moved.routes(&call.evaluator) {
        Ok(routes) => routes.iter().try_for_each(|route| finder.follow(call, route))?,
        Err(fault) if fault.is_from_live_state => {
            let resources = roster.iter().filter(|(_, it)| !it.is_own_usage);
            finder.keep(resources.map(|(id, _)| id), Cause::Uncomputed(fault));
        }
        Err(fault) => return Err(fault),
    }
    for (key, note) in &call.memory.notes {
        roster.find(key).into_iter().for_each(|id| finder.undo(call, id, note));
    }
    Ok(finder.moves)
}

struct Finder<'r> {
    roster: &'r Roster<'r>,
    moves: Moves,
    /// Each key has a part in one move at most.
    settled: BTreeSet<ResourceId>,
}

impl Finder<'_> {
    fn follow(&mut self, call: &mut Call, route: &Route) -> Result<(), Fault> {
        let roster = self.roster;
        let to = roster.find(&route.end);
        let Some(from) = roster.find(&route.from) else {
            // Its object may be deleted for a replacement, or may have failed.
            if let Some(to) = to.filter(|to| roster[*to].live.is_none()) {
                call.budget.spend(10 * call.input.groups.len())?;
                memory::follow_entry(call, &route.from, &route.end);
                self.moves.missed.insert(to, route.from.clone());
            }
            return Ok(());
        };
        let note = call.memory.notes.get(&route.from);
        let is_spared = note.is_some_and(|note| note.spares.as_ref() == Some(&route.to));
        let Some(live) = self.roster[from].live else {
            self.moves.newcomers.push((from, route.to.clone()));
            return Ok(());
        };
        let is_taken = to.is_some_and(|to| self.is_taken(call, to, live));
        match to {
            Some(to) if is_taken && self.is_wanted(from) && self.is_wanted(to) => {
                self.moves.newcomers.push((from, route.to.clone()));
            }
            Some(to) if is_taken => {
                let cause = Cause::Taken { place: Some(route.place()), pair: Move { from, to } };
                self.keep([from, to], cause);
            }
            _ if is_spared && self.is_wanted(from) => {
                self.moves.newcomers.push((from, route.to.clone()));
            }
            Some(to) if self.is_wanted(to) && self.is_unsettled([from, to]) => {
                if let Some(wanted) = self.other_kind(to, live) {
                    let message = format!(
                        "{} is live as a {}, and {} is a {wanted}; an object can't change its kind, so \
                         remove the entry",
                        quote(&route.from),
                        live.group_kind(),
                        quote(&route.end),
                    );
                    return Err(Fault::new(route.place(), message));
                }
                self.start(Move { from, to });
            }
            Some(to) if self.is_wanted(to) && !self.is_wanted(from) => {
                let cause = Cause::Taken { place: Some(route.place()), pair: Move { from, to } };
                self.keep([from], cause);
            }
            _ if self.is_wanted(from) => {}
            _ => self.keep([from], Cause::Unwanted { place: route.place(), to: route.end.clone() }),
        }
        Ok(())
    }

    /// Moves an object back, if its key is no longer wanted and a former one is.
    fn undo(&mut self, call: &Call, from: ResourceId, note: &MoveNote) {
        let Some(live) = self.roster[from].live else { return };
        let formers = || note.from.iter().rev().filter_map(|key| self.roster.find(key));
        // Crossplane can see one object under both keys, and would delete it for the one left out.
        let twin =
            formers().find(|it| self.roster[*it].live.is_some() && !self.is_taken(call, *it, live));
        if let Some(twin) = twin {
            let (from, to) = if self.is_wanted(from) { (twin, from) } else { (from, twin) };
            return self.start(Move { from, to });
        }
        let is_fit = |to: &ResourceId| self.is_wanted(*to) && self.other_kind(*to, live).is_none();
        let Some(to) = formers().find(is_fit).filter(|_| !self.is_wanted(from)) else { return };
        match note.after.as_ref().filter(|(steps, _)| *steps > call.position()) {
            Some((_, pipeline)) if *pipeline == step::pipeline(call) => {}
            Some(_) => self.keep([from], Cause::Unconfirmed),
            None if self.roster[to].live.is_none() && self.is_unsettled([from, to]) => {
                self.start(Move { from, to });
            }
            None => self.keep([from], Cause::Taken { place: None, pair: Move { from, to } }),
        }
    }

    fn start(&mut self, pair: Move) {
        if self.is_unsettled([pair.from, pair.to]) {
            self.settled.extend([pair.from, pair.to]);
            self.moves.under_way.push(pair);
        }
    }

    /// Keeps those of the resources that would be deleted, and that nobody has let go.
    fn keep(&mut self, ids: impl IntoIterator<Item = ResourceId>, cause: Cause) {
        let is_let_go =
            |live: &Document| live.annotation(names::ALLOW_DELETION).is_some_and(|it| it == "true");
        let is_at_risk = |id: &ResourceId| {
            !self.roster[*id].is_wanted()
                && self.is_unsettled([*id])
                && self.roster[*id]
                    .live
                    .is_some_and(|live| !is_let_go(live) && !live.is_being_deleted())
        };
        let kept: Vec<ResourceId> = ids.into_iter().filter(is_at_risk).collect();
        if !kept.is_empty() {
            self.settled.extend(&kept);
            self.moves.stuck.push(Stuck { kept, cause });
        }
    }

    /// A live resource that is only held, in case it is a group's member, is not known to be wanted.
    fn is_wanted(&self, id: ResourceId) -> bool {
        let resource = &self.roster[id];
        resource.stays() && !(resource.defers() && resource.live.is_some())
    }

    /// Whether the key has another object than this one.
    fn is_taken(&self, call: &Call, key: ResourceId, object: &Document) -> bool {
        let differs = |other| address(other, &call.xr) != address(object, &call.xr);
        self.roster[key].live.is_some_and(differs)
    }

    fn is_unsettled<const N: usize>(&self, ids: [ResourceId; N]) -> bool {
        ids.iter().all(|id| !self.settled.contains(id))
    }

    /// The kind that is wanted under the key, if that is known and not the object's.
    fn other_kind(&self, key: ResourceId, object: &Document) -> Option<String> {
        let wanted = self.roster[key].wanted_body()?.group_kind();
        (!wanted.kind.is_empty() && wanted != object.group_kind()).then(|| wanted.to_string())
    }
}
