//! One account of the group's change: what it is, when it starts again, and when it finishes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Round, gates::Gates};
use crate::promises::setup::{Index, Version};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Progress {
    /// A change has begun, and not finished.
    pub is_open: bool,
    pub gates: Gates,
    /// The members whose failures stand.
    pub failed: BTreeSet<Index>,
    /// Those that the change has given a version, even if it has taken that back.
    moved: BTreeSet<Index>,
    base: BTreeMap<Index, Version>,
    /// What each member was last wanted at, even if it has been dropped since.
    targets: BTreeMap<Index, Version>,
    /// How many members were last wanted.
    size: usize,
}

impl Progress {
    /// Whether the member's wanted version is its base.
    pub fn is_bound_for_base(&self, round: &Round, at: Index) -> bool {
        self.base.get(&at) == round.asked.wanted.get(at)
    }

    /// Whether the change has given the member anything but its base.
    pub fn has_touched(&self, round: &Round, at: Index) -> bool {
        let given = round.members[&at].given;
        self.is_open && given.zip(self.base.get(&at)).is_some_and(|(given, base)| given != *base)
    }

    pub fn may_have_touched(&self, round: &Round, at: Index) -> bool {
        self.has_touched(round, at) || self.moved.contains(&at)
    }

    /// The members that need room in a stage: none at rest, or in a rollback.
    pub fn staged(&self, round: &Round) -> BTreeSet<Index> {
        let wanted = 0..round.asked.wanted.len();
        let away: BTreeSet<Index> =
            wanted.filter(|at| !self.is_bound_for_base(round, *at)).collect();
        if away.iter().any(|at| self.base.contains_key(at)) { away } else { BTreeSet::new() }
    }

    /// Every account that can follow from what a reconcile finds.
    pub fn seeing(self, round: &Round) -> Vec<Self> {
        if round.has_lost_ledger {
            return self.anew(round).into_iter().flat_map(|it| it.passing(round)).collect();
        }
        let all = self.dropping(round).into_iter().flat_map(|it| it.retargeting(round));
        all.flat_map(|it| it.passing(round)).collect()
    }

    /// With what the reconcile has started and printed.
    pub fn after(mut self, round: &Round) -> Self {
        let staged = self.staged(round);
        for at in round.started.difference(&staged) {
            self.base.entry(*at).or_insert(round.asked.wanted[*at]);
        }
        self.moved.extend(round.started.iter().filter(|_| self.is_open));
        self.gates.note(round, &staged);
        self
    }

    /// Without a ledger, live versions are the base. Those that are wanted have passed no gate, so
    /// going back from one may still be a rollback.
    fn anew(&self, round: &Round) -> [Self; 2] {
        let live = round.members.iter().filter_map(|(at, it)| Some((*at, it.live?.version)));
        let mut anew = Self { base: live.collect(), ..Self::default() };
        anew.restart(round);
        anew.note_targets(round);
        let mut mindful = anew.clone();
        if anew.is_open {
            let current = round.wanted().filter(|(_, it)| !it.is_outdated()).map(|(at, _)| at);
            let current: BTreeSet<Index> = current.collect();
            mindful.base.extend(self.base.iter().filter(|(at, _)| current.contains(at)));
            for account in [&mut anew, &mut mindful] {
                account.moved.clone_from(&current);
                account.gates.put_first(current.clone());
            }
        }
        [anew, mindful]
    }

    /// At rest, a dropped member's base is forgotten by the time that its object has gone.
    fn dropping(mut self, round: &Round) -> Vec<Self> {
        let size = round.asked.wanted.len();
        if self.is_open || self.base.range(size.min(self.size)..).next().is_none() {
            return vec![self];
        }
        let mut early = self.clone();
        early.base.retain(|at, _| *at < size.min(self.size));
        self.base.retain(|at, _| {
            *at < size || round.members.get(at).is_some_and(|it| it.live.is_some())
        });
        vec![early, self]
    }

    /// A new target starts the stages again. It may do so if the member is also new, or comes back.
    fn retargeting(mut self, round: &Round) -> Vec<Self> {
        let wanted = &round.asked.wanted;
        let mut moved = self.targets.range(..wanted.len()).filter(|(at, it)| wanted[**at] != **it);
        let may_restart = moved.clone().next().is_some();
        let must_restart = moved.any(|(at, _)| *at < self.size && self.base.contains_key(at))
            || !self.is_open && !self.staged(round).is_empty();
        let mut all = Vec::from_iter((!must_restart).then(|| self.clone()));
        if may_restart || must_restart {
            self.restart(round);
            all.push(self);
        }
        for account in &mut all {
            account.note_targets(round);
        }
        all
    }

    fn restart(&mut self, round: &Round) {
        let staged = self.staged(round);
        let away =
            round.wanted().filter(|(at, _)| staged.contains(at) || self.has_touched(round, *at));
        self.gates = self.gates.restarted(round, &staged, away.count());
        self.is_open |= !staged.is_empty();
        self.failed.clear();
    }

    fn note_targets(&mut self, round: &Round) {
        self.targets.extend(round.asked.wanted.iter().copied().enumerate());
        self.size = round.asked.wanted.len();
    }

    fn passing(mut self, round: &Round) -> Vec<Self> {
        let staged = self.staged(round);
        let has_failed = |at: &&Index| {
            let member = &round.members[*at];
            !member.is_outdated() && member.has_surely_failed(round.now)
        };
        self.failed.extend(staged.iter().filter(has_failed));
        self.failed.retain(|at| {
            !round.accepted.contains(at) && round.members.get(at).is_none_or(|it| !it.is_well())
        });
        let gates = std::mem::take(&mut self.gates).passing(round, &staged);
        let all = gates.into_iter().map(|gates| Self { gates, ..self.clone() });
        all.flat_map(|it| [it.finished(round, &staged), Some(it)]).flatten().collect()
    }

    fn finished(&self, round: &Round, staged: &BTreeSet<Index>) -> Option<Self> {
        let is_through = |at: &Index| {
            let member = &round.members[at];
            !member.is_outdated() && (member.has_settled || round.may_be_tolerated(*at))
        };
        let has_finished = self.is_open
            && !round.asked.wanted.is_empty()
            && staged.iter().all(is_through)
            && round.wanted().all(|(_, it)| it.live.is_none() || !it.is_outdated())
            && self.gates.are_behind(round, staged);
        let base = round.wanted().filter_map(|(at, it)| Some((at, it.given?)));
        has_finished.then(|| Self {
            base: base.collect(),
            targets: self.targets.clone(),
            size: self.size,
            ..Self::default()
        })
    }
}
