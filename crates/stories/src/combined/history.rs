//! What has happened so far, as an onlooker knows it. It reads none of the function's records.
//!
//! The function learns of things only when it is called, and remembers them only if its write lands.
//! So many facts have two bounds: what it may know, and what it must. A check that forbids something
//! takes the bound that allows more, and one that demands something takes the other.

mod group;
mod member;
mod rollout;

use std::collections::{BTreeMap, BTreeSet};

pub use self::{
    group::{Group, Live},
    member::{Member, is_record_written},
};
use self::{member::Edition, rollout::Rollout};
use super::{
    checks::Round,
    composition::{Composition, StepNumber},
    oracle::{Objects, Oracle},
    order::{is_placed, links},
};

#[derive(Clone)]
pub struct History {
    /// The live resources of all components, by key.
    pub members: BTreeMap<String, Member>,
    /// By component. Only those of paced groups move.
    rollouts: Vec<Rollout>,
    /// Which object a step put directly before which, when both were last wanted.
    precedences: BTreeSet<(StepNumber, String, String)>,
    /// The objects that were ordered or paced when they were last wanted.
    placed: BTreeSet<String>,
}

impl History {
    pub fn new(composition: &Composition) -> Self {
        let rollouts = vec![Rollout::default(); composition.components.len()];
        Self {
            members: BTreeMap::new(),
            rollouts,
            precedences: BTreeSet::new(),
            placed: BTreeSet::new(),
        }
    }

    /// Takes in what a reconcile is about to see.
    pub fn look(&mut self, oracle: &Oracle, seen: &Objects, live: &Objects, now: i64) {
        self.members.retain(|key, _| live.contains_key(key));
        for (key, member) in &mut self.members {
            member.look(oracle, key, seen, &live[key], now);
        }
        let stale = seen.iter().filter(|(key, it)| live.get(*key) != Some(it));
        for (at, _) in stale.filter_map(|(key, _)| oracle.component(key)) {
            self.rollouts[at].is_in_doubt = true;
        }
        let groups = Group::all(oracle, self, live, now);
        for (at, rollout) in groups.map(|it| (it.at, Rollout::seen(&it))).collect::<Vec<_>>() {
            self.rollouts[at] = rollout;
        }
    }

    /// The live resources that have another edition now.
    pub fn updates(&self, oracle: &Oracle, after: &Objects) -> Vec<String> {
        let has_moved = |(key, member): &(&String, &Member)| {
            let edition = after.get(*key).and_then(|live| Edition::of(oracle, key, live));
            edition.is_some_and(|edition| edition != member.edition)
        };
        self.members.iter().filter(has_moved).map(|(key, _)| key.clone()).collect()
    }

    /// The history once a reconcile is over.
    pub fn after(round: &Round) -> Self {
        let mut history = round.history.clone();
        for group in Group::all(round.oracle, round.history, round.before, round.cluster.now) {
            history.rollouts[group.at] = Rollout::after(&group, round);
        }
        let members =
            round.after.keys().filter_map(|key| Some((key.clone(), Member::after(key, round)?)));
        history.members = members.collect();
        if round.oracle.composition.orders_removals {
            history.note_order(round);
        }
        history
    }

    /// The objects that come after this one in the order of removal, directly or through others.
    pub fn followers(&self, key: &str, exists: impl Fn(&str) -> bool) -> BTreeSet<&str> {
        let steps: BTreeSet<StepNumber> = self.precedences.iter().map(|(step, ..)| *step).collect();
        let mut followers = BTreeSet::new();
        for step in steps {
            let mut pending = vec![key];
            while let Some(first) = pending.pop() {
                let next = self.precedences.iter().filter(|it| it.0 == step && it.1 == first);
                for then in next.map(|it| it.2.as_str()).filter(|then| exists(then)) {
                    followers.insert(then);
                    pending.push(then);
                }
            }
        }
        followers
    }

    pub fn was_placed(&self, key: &str) -> bool {
        self.placed.contains(key)
    }

    fn note_order(&mut self, round: &Round) {
        let oracle = round.oracle;
        let lasts =
            |key: &String| round.before.contains_key(key) || round.leftovers.contains_key(key);
        self.precedences.retain(|(_, first, then)| lasts(first) && lasts(then));
        self.placed.retain(lasts);
        if round.outcome.is_err() {
            return;
        }
        // An edit changes the order of what stays.
        let stays = |key: &String| oracle.wants(key) && round.after.contains_key(key);
        self.precedences.retain(|(_, first, then)| !(stays(first) && stays(then)));
        let is_marked = |key: &String| stays(key) && round.is_applied(key) && !round.is_stale(key);
        let marked = |at| oracle.keys_of(at).into_iter().filter(is_marked);
        self.placed.retain(|key| !stays(key));
        self.placed
            .extend((0..oracle.counts.len()).filter(|at| is_placed(oracle, *at)).flat_map(marked));
        for step in 1..=oracle.composition.last_step {
            for (first, then) in links(oracle, step, true) {
                for first in marked(first) {
                    self.precedences.extend(marked(then).map(|then| (step, first.clone(), then)));
                }
            }
        }
    }
}
