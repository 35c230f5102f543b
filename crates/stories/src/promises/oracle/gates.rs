//! How far a change may have got through its stages. A gate counts as passed as soon as it could be.

use std::collections::BTreeSet;

use rollout_wire::Text;

use super::Round;
use crate::promises::{
    setup::{Index, SOAK, Stage},
    sight::{Grant, Token},
};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gates {
    /// The members that have got their target since the stages last started.
    reached: BTreeSet<Index>,
    /// Those that have got a target, now or earlier, and passed no gate with it.
    on_trial: BTreeSet<Index>,
    /// Those that had their target before the stages started. They may get a gate of their own.
    inherited: BTreeSet<Index>,
    /// Nothing may start before that gate has passed.
    is_held_back: bool,
    /// Those that started in a reconcile which the ledger has missed. It learns of them afterwards.
    pub unnoted: BTreeSet<Index>,
    /// The stages that take no more members than this are over.
    cleared: usize,
    /// The fewest and the most members that a stage's percentage can be of.
    fewest: usize,
    most: usize,
    /// The tokens that have been printed for the next gate, or for all that remain.
    offered: BTreeSet<Token>,
    is_approved: bool,
    /// The checks that have been created for the next gate.
    runs: BTreeSet<Text>,
    is_checked: bool,
}

impl Gates {
    pub fn restarted(&self, round: &Round, staged: &BTreeSet<Index>, most: usize) -> Self {
        let (outdated, inherited): (BTreeSet<Index>, _) =
            staged.iter().partition(|at| round.members[*at].is_outdated());
        Self {
            reached: &self.unnoted & &inherited,
            on_trial: &self.on_trial & &inherited,
            inherited,
            fewest: outdated.iter().filter(|at| round.members[*at].live.is_some()).count(),
            most,
            ..Self::default()
        }
    }

    pub fn put_first(&mut self, members: BTreeSet<Index>) {
        (self.is_held_back, self.inherited) = (!members.is_empty(), members);
    }

    /// How many members the change may have reached, if there is a limit.
    pub fn room(&self, round: &Round) -> Option<usize> {
        let is_held_back =
            self.is_held_back && self.inherited.iter().all(|at| keeps_room(round, *at));
        self.next(round).map(|stage| if is_held_back { 0 } else { stage.takes(self.most) })
    }

    pub fn occupants(&self, round: &Round) -> impl Iterator<Item = Index> {
        self.reached.iter().copied().filter(|at| keeps_room(round, *at))
    }

    pub fn are_behind(&self, round: &Round, staged: &BTreeSet<Index>) -> bool {
        self.on_trial.intersection(staged).all(|at| round.accepted.contains(at))
    }

    /// Every way to pass the gates that can be passed now.
    pub fn passing(mut self, round: &Round, staged: &BTreeSet<Index>) -> Vec<Self> {
        match round.asked.token.as_ref().filter(|it| self.offered.contains(it)).map(|it| it.grant) {
            Some(Grant::Approval) => self.is_approved = true,
            Some(Grant::Emergency) => self.cleared = usize::MAX,
            Some(Grant::Acceptance) => self.is_checked = true,
            None => {}
        }
        self.is_checked |= !self.runs.is_disjoint(round.complete_checks);
        self.unnoted.clear();
        let mut all = Vec::from_iter(self.past_inherited(round));
        if let Some(stage) = self.next(round).filter(|it| self.may_pass(round, it, staged)) {
            self.cleared = self.reached.len().max(stage.takes(self.most));
            self.on_trial.clear();
            self.is_held_back = false;
            self.spend_approval();
        }
        all.push(self);
        for gates in all.iter_mut().filter(|it| it.next(round).is_none()) {
            gates.cleared = gates.cleared.max(gates.reached.len());
            gates.on_trial.clear();
        }
        all
    }

    /// Takes in what the reconcile has started and printed.
    pub fn note(&mut self, round: &Round, staged: &BTreeSet<Index>) {
        for at in round.started.intersection(staged) {
            self.on_trial.insert(*at);
            if self.reached.insert(*at) {
                self.spend_approval();
            }
        }
        let is_for_gate = |it: &&Token| it.grant != Grant::Acceptance || round.is_stopped_by_check;
        self.offered.extend(round.printed.iter().filter(is_for_gate).cloned());
        self.runs.extend(round.new_checks.iter().cloned());
    }

    fn next<'a>(&self, round: &Round<'a>) -> Option<&'a Stage> {
        round.asked.setup.stages.iter().find(|stage| stage.takes(self.fewest) > self.cleared)
    }

    fn may_pass(&self, round: &Round, stage: &Stage, staged: &BTreeSet<Index>) -> bool {
        // Inherited members are evidence for the others only if all have one target.
        let targets: BTreeSet<_> = staged.iter().map(|at| round.asked.wanted[*at]).collect();
        let alike = self.inherited.iter().copied().filter(|_| targets.len() == 1).collect();
        let is_full = self.reached.union(&alike).count() >= stage.takes(self.fewest)
            || !staged.iter().any(|at| round.members[at].is_waiting());
        let mut on_trial = &self.on_trial & staged;
        on_trial.retain(|at| round.members[at].is_admitted());
        let mut evidence = on_trial.intersection(&self.reached).chain(alike.intersection(staged));
        is_full
            && evidence.any(|at| round.members[at].has_settled)
            && self.is_satisfied(round, stage, &on_trial)
    }

    /// The stages start with a new canary once the inherited members have passed the first gate.
    fn past_inherited(&self, round: &Round) -> Option<Self> {
        let first = round
            .asked
            .setup
            .stages
            .first()
            .filter(|_| !self.inherited.is_empty() && self.cleared == 0)?;
        let wanted = self.inherited.range(..round.asked.wanted.len()).copied().collect();
        self.is_satisfied(round, first, &wanted).then(|| {
            let on_trial = &self.on_trial - &self.inherited;
            let (reached, inherited) = Default::default();
            let mut past =
                Self { reached, on_trial, inherited, is_held_back: false, ..self.clone() };
            past.spend_approval();
            past
        })
    }

    fn is_satisfied(&self, round: &Round, stage: &Stage, members: &BTreeSet<Index>) -> bool {
        let soak = if stage.has_soak { SOAK } else { 0 };
        let has_soaked = |at: &Index| {
            let since = round.members[at].well_since.filter(|_| round.members[at].is_well());
            since.is_some_and(|since| round.now >= since + soak) || round.may_be_tolerated(*at)
        };
        members.iter().all(has_soaked)
            && (self.is_approved || !stage.has_approval)
            && (self.is_checked || !round.asked.setup.has_checks)
    }

    /// An approval or a check is of one gate, and of the members that were before it.
    fn spend_approval(&mut self) {
        (self.is_approved, self.is_checked) = (false, false);
        self.runs.clear();
        self.offered.retain(|token| token.grant == Grant::Emergency);
    }
}

/// A member that was accepted or dropped, or whose write was withdrawn, has given its room back.
fn keeps_room(round: &Round, at: Index) -> bool {
    at < round.asked.wanted.len()
        && round.members[&at].is_admitted()
        && !round.accepted.contains(&at)
}
