//! Judges each reconcile by the promises.
//!
//! An onlooker can't always tell what the function knows: whether it has noted that a change has
//! finished, say, or what it saw in a reconcile whose ledger never landed. So the oracle keeps every
//! [`Progress`] that fits what has happened, and a promise is broken only if it is broken in all.

mod checks;
mod gates;
mod member;
mod progress;

use std::collections::{BTreeMap, BTreeSet};

use rollout_simulate::{Cluster, LEDGER_KEY, Reconciled};
use rollout_wire::Text;

use self::{member::Member, progress::Progress};
use super::{
    setup::{Index, Setup, Version, index, key},
    sight::{Grant, Sight, Token, checks as live_checks, message, printed_tokens, reason, version},
};

/// In the order of the list in the parent module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    Gates,
    FixFirst,
    Cap,
    Failure,
    Rollback,
    Released,
    Standstill,
    Kept,
    Writes,
    End,
}

#[derive(Debug)]
pub struct Broken {
    pub promise: Promise,
    pub detail: String,
}

pub type Verdict = Result<(), Broken>;

impl Promise {
    pub fn broken(self, detail: String) -> Broken {
        Broken { promise: self, detail }
    }
}

/// What people have asked for.
#[derive(Clone, Hash)]
pub struct Asked {
    pub setup: Setup,
    /// By member.
    pub wanted: Vec<Version>,
    /// In the XR's annotation.
    pub token: Option<Token>,
    pub is_suspended: bool,
}

#[derive(Clone, Hash)]
pub struct Oracle {
    /// Those that are wanted or live, or that failed before they were dropped.
    members: BTreeMap<Index, Member>,
    possible: BTreeSet<Progress>,
    /// For each token that accepts members, those that were unwell when it was printed.
    offers: BTreeMap<Token, BTreeSet<Index>>,
    accepted: BTreeSet<Index>,
    /// The checks that have been complete before some reconcile.
    complete_checks: BTreeSet<Text>,
    has_had_ledger: bool,
    has_lost_ledger: bool,
}

/// One reconcile, and what it found.
struct Round<'a> {
    asked: &'a Asked,
    members: &'a BTreeMap<Index, Member>,
    accepted: &'a BTreeSet<Index>,
    now: i64,
    has_lost_ledger: bool,
    /// The function saw the present ledger, and what it sent in its place has landed.
    is_recorded: bool,
    /// The members that it gave their wanted version for the first time.
    started: BTreeSet<Index>,
    /// Of `Sequenced`, unless the reconcile was aborted.
    reason: Option<String>,
    /// The tokens that it printed, but for the one that the XR already has.
    printed: Vec<Token>,
    /// The checks that it created.
    new_checks: Vec<Text>,
    complete_checks: &'a BTreeSet<Text>,
    /// It says that a check has failed.
    is_stopped_by_check: bool,
}

impl Default for Oracle {
    fn default() -> Self {
        Self {
            members: BTreeMap::new(),
            possible: [Progress::default()].into(),
            offers: BTreeMap::new(),
            accepted: BTreeSet::new(),
            complete_checks: BTreeSet::new(),
            has_had_ledger: false,
            has_lost_ledger: false,
        }
    }
}

impl Oracle {
    pub fn before_time_passes(&mut self, cluster: &Cluster) {
        for (at, member) in &mut self.members {
            member.note_health(cluster.get(&key(*at)).map(Sight::of), cluster.now);
        }
    }

    pub fn before_reconcile(&mut self, asked: &Asked, cluster: &Cluster) {
        self.has_lost_ledger = self.has_had_ledger && cluster.get(LEDGER_KEY).is_none();
        let is_complete =
            |key: &Text| cluster.get(key).is_some_and(|it| it.condition_is_true("Complete"));
        self.complete_checks.extend(live_checks(cluster).into_iter().filter(is_complete));
        for at in 0..asked.wanted.len() {
            self.members.entry(at).or_default();
        }
        self.members.retain(|at, member| {
            let (live, wanted) = (cluster.get(&key(*at)), asked.wanted.get(*at).copied());
            member.look(live.map(Sight::of), wanted, cluster.now, self.has_lost_ledger);
            live.is_some() || wanted.is_some() || member.has_failed
        });
        if self.possible.iter().all(|it| !it.is_open) {
            self.accepted.retain(|at| self.members.get(at).is_some_and(|it| !it.is_well()));
        }
        let offered = asked.token.as_ref().and_then(|token| self.offers.get(token));
        self.accepted.extend(offered.into_iter().flatten());
    }

    pub fn after_reconcile(
        &mut self,
        asked: &Asked,
        cluster: &Cluster,
        done: &Reconciled,
    ) -> Verdict {
        let round = Round::new(
            (&self.members, &self.accepted, &self.complete_checks),
            asked,
            cluster,
            done,
            self.has_lost_ledger,
        );
        checks::of_members(&round, done)?;
        let possible = next_possible(&self.possible, &round)?;

        let unwell = self.members.iter().filter(|(_, it)| {
            it.given.is_some() && (!it.is_well() || it.may_have_failed(cluster.now))
        });
        let failed = possible.iter().flat_map(|it| &it.failed);
        let troubled: Vec<Index> = unwell.map(|(at, _)| at).chain(failed).copied().collect();
        for token in round.printed.iter().filter(|it| it.grant == Grant::Acceptance) {
            self.offers.entry(token.clone()).or_default().extend(&troubled);
        }
        let Round { started, is_recorded, .. } = round;
        for (at, member) in &mut self.members {
            if is_recorded {
                member.note_sent(done.desired.get(&key(*at)).map(|it| version(it.body())));
            }
            member.note_reconcile(
                started.contains(at),
                is_recorded,
                asked.is_suspended,
                cluster.now,
            );
        }
        for at in done.created.iter().chain(&done.updated).filter_map(|key| index(key)) {
            let member = self.members.get_mut(&at).unwrap();
            member.note_write(version(cluster.get(&key(at)).unwrap()));
            checks::writes(at, member)?;
        }
        self.possible = possible;
        // A group at zero may do without a ledger.
        self.has_had_ledger |= cluster.get(LEDGER_KEY).is_some();
        self.has_had_ledger &= done.desired.get(LEDGER_KEY).is_some();
        Ok(())
    }
}

fn next_possible(before: &BTreeSet<Progress>, round: &Round) -> Result<BTreeSet<Progress>, Broken> {
    let seen: Vec<Progress> = before.iter().flat_map(|it| it.clone().seeing(round)).collect();
    let verdicts: Vec<Verdict> = seen.iter().map(|it| checks::of_progress(round, it)).collect();
    if verdicts.iter().all(Result::is_err) {
        return Err(verdicts.into_iter().find_map(Result::err).unwrap());
    }
    let fitting = seen.into_iter().zip(verdicts).filter(|(_, it)| it.is_ok() || !round.is_recorded);
    let forgetful = before.iter().filter(|_| !round.is_recorded).cloned().map(|mut it| {
        it.gates.unnoted.extend(&round.started);
        it
    });
    Ok(fitting.map(|(it, _)| it).chain(forgetful).map(|it| it.after(round)).collect())
}

impl<'a> Round<'a> {
    fn new(
        (members, accepted, complete_checks): (
            &'a BTreeMap<Index, Member>,
            &'a BTreeSet<Index>,
            &'a BTreeSet<Text>,
        ),
        asked: &'a Asked,
        cluster: &Cluster,
        done: &Reconciled,
        has_lost_ledger: bool,
    ) -> Self {
        let has_ledger = |keys: &[Text]| keys.iter().any(|key| key == LEDGER_KEY);
        let has_landed = has_ledger(&done.created) || has_ledger(&done.updated);
        let is_recorded = has_landed || !done.is_aborted() && !has_ledger(&done.refused);
        let is_started = |at: &Index| {
            let (key, wanted) = (key(*at), Some(asked.wanted[*at]));
            let is_sent = || done.desired.get(&key).map(|it| version(it.body())) == wanted;
            members[at].given != wanted
                && (cluster.get(&key).map(version) == wanted || is_recorded && is_sent())
        };
        let mut printed = printed_tokens(&cluster.xr);
        printed.retain(|token| !done.is_aborted() && Some(token) != asked.token.as_ref());
        Self {
            asked,
            members,
            accepted,
            now: cluster.now,
            has_lost_ledger,
            // A cache that lags may go on to show the ledger as it was before this write.
            is_recorded: is_recorded && !cluster.is_lagging(),
            started: (0..asked.wanted.len()).filter(is_started).collect(),
            reason: (!done.is_aborted()).then(|| reason(&cluster.xr)),
            printed,
            new_checks: live_checks(cluster)
                .into_iter()
                .filter(|it| done.created.contains(it))
                .collect(),
            complete_checks,
            is_stopped_by_check: message(&cluster.xr).contains("is stopped by check"),
        }
    }

    fn wanted(&self) -> impl Iterator<Item = (Index, &'a Member)> {
        self.members.range(..self.asked.wanted.len()).map(|(at, member)| (*at, member))
    }

    /// Whether it is accepted, or may have failed within the budget.
    fn may_be_tolerated(&self, at: Index) -> bool {
        self.accepted.contains(&at)
            || self.asked.setup.budget > Some(0) && self.members[&at].may_have_failed(self.now)
    }

    fn says(&self, reason: &str) -> bool {
        self.reason.as_deref() == Some(reason)
    }
}
