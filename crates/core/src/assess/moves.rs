//! Which live objects are to get another key, by an entry of `moved` or because one was reverted.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{Fault, quote};
use rollout_wire::{Document, Text};

use crate::{
    call::Call,
    common::id::ResourceId,
    input::Route,
    kube::{
        moved::MoveNote,
        names,
        recognize::{address, says},
    },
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
    /// The list of entries can't be computed now.
    pub is_uncomputed: bool,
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
    Unwanted(Route),
    /// The object came to the entry's `from` after the entry, and is no longer wanted there.
    Spared(Route),
    Uncomputed(Fault),
    /// The pipeline has changed, and one reconcile shows whether a later step still composes it.
    Unconfirmed,
}

impl Moves {
    /// The entries whose `to` a later step may yet compose.
    pub fn unplaced(&self) -> impl Iterator<Item = &Route> {
        self.stuck.iter().filter_map(|it| {
            if let Cause::Unwanted(route) = &it.cause { Some(route) } else { None }
        })
    }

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
    let unplaced = call.handover.steps.iter().flat_map(|step| step.unplaced.clone());
    for (at, from, to) in unplaced.collect::<Vec<_>>() {
        if roster.find(&to).is_some_and(|to| finder.is_wanted(to)) {
            finder.follow(call, &Route { at, from, end: to.clone(), to })?;
        }
    }
    match call.input.moved.routes(&call.evaluator) {
        Ok(routes) => {
            let by_from: BTreeMap<&Text, &Route> = routes.iter().map(|it| (&it.from, it)).collect();
            for route in &routes {
                // A chain passes only through keys that are neither live nor wanted.
                let mut end = &route.to;
                while let Some(next) = by_from.get(end).filter(|_| roster.find(end).is_none()) {
                    call.budget.spend(10)?;
                    end = &next.to;
                }
                finder.follow(call, &Route { end: end.clone(), ..route.clone() })?;
            }
        }
        Err(fault) if fault.is_from_live_state => {
            finder.moves.is_uncomputed = true;
            let resources = roster.iter().filter(|(_, it)| !it.is_own_usage);
            finder.keep(resources.map(|(id, _)| id), Cause::Uncomputed(fault));
        }
        Err(fault) => return Err(fault),
    }
    if call.memory.notes.is_empty() {
        return Ok(finder.moves);
    }
    let orphaned = roster.select(&call.input.orphan, call.budget)?;
    let allowed = roster.select(&call.input.allow_removal, call.budget)?;
    for (key, note) in &call.memory.notes {
        roster
            .find(key)
            .into_iter()
            .for_each(|id| finder.undo(call, id, note, &orphaned, &allowed));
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
        let live = self.roster[from].live;
        let is_taken = to.zip(live).is_some_and(|(to, live)| self.is_taken(call, to, live));
        let are_both_wanted = self.is_wanted(from) && to.is_some_and(|to| self.is_wanted(to));
        // An entry may come before the rename, and is then for whatever has its `from`.
        if live.is_none() && to.is_some() || is_spared || is_taken && are_both_wanted {
            self.moves.newcomers.push((from, route.to.clone()));
        }
        let Some(live) = live else { return Ok(()) };
        match to {
            _ if is_taken && are_both_wanted => {}
            Some(to) if is_taken => {
                let cause = Cause::Taken { place: Some(route.place()), pair: Move { from, to } };
                self.keep([from, to], cause);
            }
            _ if is_spared => self.keep([from], Cause::Spared(route.clone())),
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
            _ => self.keep([from], Cause::Unwanted(route.clone())),
        }
        Ok(())
    }

    /// Moves an object back, if its key is no longer wanted and a former one is. It leaves
    /// instead if `orphan` singles it out, or if it can't move and the input lets it go.
    fn undo(
        &mut self,
        call: &Call,
        from: ResourceId,
        note: &MoveNote,
        orphaned: &[ResourceId],
        allowed: &[ResourceId],
    ) {
        let has = |ids: &[ResourceId], id| ids.binary_search(&id).is_ok();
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
        if has(orphaned, from) && !has(orphaned, to) {
            return;
        }
        match note.after.as_ref().filter(|(steps, _)| *steps > call.position()) {
            Some((_, pipeline)) if *pipeline == step::pipeline(call) => {}
            Some(_) => self.keep([from], Cause::Unconfirmed),
            None if self.roster[to].live.is_none() && self.is_unsettled([from, to]) => {
                self.start(Move { from, to });
            }
            None if has(orphaned, from) || has(allowed, from) => {}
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
        let is_let_go = |live: &Document| says(live, names::ALLOW_DELETION);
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
