//! What has happened so far, as an onlooker knows it. It reads none of the function's records.
//!
//! The function learns of things only when it is called, so a check that forbids something goes by
//! the earliest time at which the function may have known it.

mod group;
mod member;

use std::collections::{BTreeMap, BTreeSet};

use self::member::Edition;
pub use self::{
    group::{Group, Live},
    member::{Member, is_record_written},
};
use super::{
    checks::Round,
    composition::StepNumber,
    oracle::{Objects, Oracle},
    order::{is_placed, links},
    status::{is_ledger, is_sequenced},
};

#[derive(Clone, Default)]
pub struct History {
    /// The live resources of all components, by key.
    pub members: BTreeMap<String, Member>,
    /// The components that a lagging cache has shown wrongly since the XR last said that nothing waits.
    doubted: BTreeSet<usize>,
    /// What each key has had before its present edition, or its present object.
    former: Vec<(String, Edition)>,
    /// Something is wanted at a former edition.
    may_roll_back: bool,
    /// Which object a step put directly before which, when both were last wanted.
    precedences: BTreeSet<(StepNumber, String, String)>,
    /// The objects that were ordered or paced when they were last wanted.
    placed: BTreeSet<String>,
    /// The keys whose objects a replacement has deleted, and has yet to create again.
    replacing: BTreeSet<String>,
}

impl History {
    /// Takes in what a reconcile is about to see.
    pub fn look(&mut self, oracle: &Oracle, seen: &Objects, live: &Objects) {
        let gone = self.members.extract_if(.., |key, _| !live.contains_key(key));
        self.former.extend(gone.map(|(key, member)| (key, member.edition)));
        for (key, member) in &mut self.members {
            member.look(oracle, key, seen, &live[key]);
        }
        for (key, _) in seen.iter().filter(|(key, it)| live.get(*key) != Some(it)) {
            self.doubted.extend(oracle.component(key).map(|(at, _)| at));
            self.doubted.extend((0..oracle.counts.len()).filter(|_| is_ledger(key)));
        }
        self.replacing.retain(|key| oracle.wants(key) && !live.contains_key(key));
        let is_wanted =
            |(key, it): &(String, Edition)| Edition::wanted(oracle, key, seen).as_ref() == Some(it);
        self.may_roll_back = self.former.iter().any(is_wanted);
    }

    pub fn replacing(&self) -> impl Iterator<Item = &str> {
        self.replacing.iter().map(String::as_str)
    }

    pub fn may_roll_back(&self) -> bool {
        self.may_roll_back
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
        let updated = round.updated.iter();
        history
            .former
            .extend(updated.map(|key| (key.clone(), history.members[key].edition.clone())));
        let is_applied = |key: &String| round.is_applied(key) && !round.is_stale(key);
        if is_sequenced(&round.cluster.xr) && round.seen.keys().all(is_applied) {
            history.doubted.clear();
        }
        let members =
            round.after.keys().filter_map(|key| Some((key.clone(), Member::after(key, round)?)));
        history.members = members.collect();
        let deleted = round.outcome.iter().flat_map(|done| &done.deleted).map(ToString::to_string);
        history.replacing.extend(deleted.filter(|key| round.oracle.wants(key)));
        history.note_order(round);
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
        if round.outcome.is_err() || round.is_moving {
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
        for step in
            (1..=oracle.composition.last_step).filter(|_| oracle.composition.orders_removals)
        {
            for (first, then) in links(oracle, step, true) {
                for first in marked(first) {
                    self.precedences.extend(marked(then).map(|then| (step, first.clone(), then)));
                }
            }
        }
    }
}
