//! The promises that hold for each reconcile.

use std::collections::BTreeSet;

use rollout_simulate::Reconciled;

use super::{Member, Progress, Promise, Round, Verdict};
use crate::promises::{
    setup::{Index, key},
    sight::{Health, version},
};

/// What is wrong, if anything.
type Finding = Option<String>;

fn verdict(promise: Promise, finding: Finding) -> Verdict {
    finding.map_or(Ok(()), |detail| Err(promise.broken(detail)))
}

pub fn of_members(round: &Round, done: &Reconciled) -> Verdict {
    verdict(Promise::Kept, kept(round, done))?;
    verdict(Promise::Standstill, standstill(round, done))
}

pub fn of_progress(round: &Round, progress: &Progress) -> Verdict {
    let staged = progress.staged(round);
    let started = &round.started & &staged;
    verdict(Promise::Gates, gates(round, progress, &started))?;
    verdict(Promise::FixFirst, fix_first(round, progress, &staged))?;
    verdict(Promise::Cap, cap(round, progress))?;
    verdict(Promise::Failure, failure(round, progress, &started))?;
    verdict(Promise::Rollback, rollback(round, progress, &staged))?;
    verdict(Promise::Released, released(round, progress))
}

pub fn writes(at: Index, member: &Member) -> Verdict {
    let finding = (member.writes > 2).then(|| format!("{} was written a third time", key(at)));
    verdict(Promise::Writes, finding)
}

fn gates(round: &Round, progress: &Progress, started: &BTreeSet<Index>) -> Finding {
    let room = progress.gates.room(round)?;
    let earlier: Vec<Index> =
        progress.gates.occupants(round).filter(|at| !started.contains(at)).collect();
    let new = started.difference(round.accepted).count();
    (new > 0 && earlier.len() + new > room)
        .then(|| format!("{started:?} followed {earlier:?}, but the passed gates allow {room}"))
}

/// A member that is down goes before one that was touched and is not.
fn fix_first(round: &Round, progress: &Progress, staged: &BTreeSet<Index>) -> Finding {
    let mut skipped = staged.difference(&round.started).copied().filter(|at| {
        let member = &round.members[at];
        progress.has_touched(round, *at) && member.is_waiting() && !round.accepted.contains(at)
    });
    skipped.find_map(|skipped| {
        let mut started = round.started.intersection(staged);
        let other = started.find(|at| {
            !progress.may_have_touched(round, **at)
                && (round.members[at].is_well() || round.members[&skipped].is_down())
        })?;
        Some(format!("{} went before {}", key(*other), key(skipped)))
    })
}

fn cap(round: &Round, progress: &Progress) -> Finding {
    let (started, cap) = (&round.started, round.asked.setup.cap);
    let others = |is_picked: &dyn Fn(Index, &Member) -> bool| -> Vec<Index> {
        let picked = round.wanted().filter(|(at, it)| {
            it.health().is_some_and(|it| it != Health::Paused)
                && !started.contains(at)
                && !round.may_be_tolerated(*at)
                && is_picked(*at, it)
        });
        picked.map(|(at, _)| at).collect()
    };
    // Only the ledger knows of a write that has not landed.
    let counts_refused =
        round.is_recorded && started.iter().all(|at| round.members[at].live.is_some());
    let flying = others(&|_, it| {
        !it.is_outdated() && !it.has_settled && (it.has_landed() || counts_refused)
    });
    // A member that the change has touched may have a slot already.
    let is_untouched = |at| !progress.may_have_touched(round, at);
    let down = others(&|at, it| it.is_down() && it.has_settled && is_untouched(at));
    let healthy = started.iter().filter(|at| round.members[at].is_well() && is_untouched(**at));
    let exceeds = |new: usize, busy: usize| new > 0 && new + busy > cap;
    (exceeds(started.len(), flying.len()) || exceeds(healthy.count(), flying.len() + down.len()))
        .then(|| format!("{started:?} started beside {flying:?} and {down:?}, with a cap of {cap}"))
}

fn failure(round: &Round, progress: &Progress, started: &BTreeSet<Index>) -> Finding {
    let (failed, budget) = (&progress.failed, round.asked.setup.budget.unwrap_or(0));
    (!started.is_empty() && failed.len() > budget)
        .then(|| format!("{started:?} started after {failed:?} failed, with a budget of {budget}"))
}

/// Beside a change that is at a gate, a rollback starts as soon as all members are well.
fn rollback(round: &Round, progress: &Progress, staged: &BTreeSet<Index>) -> Finding {
    let is_at_gate = round.says("Soaking") || round.says("AwaitingApproval");
    let is_idle = round.started.is_empty() && round.wanted().all(|(_, it)| it.is_well());
    let (at, _) = round.wanted().find(|(at, it)| {
        it.live.is_some()
            && it.is_waiting()
            && !round.started.contains(at)
            && progress.is_bound_for_base(round, *at)
    })?;
    (is_at_gate && round.is_recorded && !round.asked.is_suspended && (staged.is_empty() || is_idle))
        .then(|| format!("{} waits at a gate to return to its base", key(at)))
}

fn released(round: &Round, progress: &Progress) -> Finding {
    let is_early = round.says("Released") && progress.is_open && !round.asked.wanted.is_empty();
    is_early.then(|| "the change can't have finished".to_owned())
}

fn standstill(round: &Round, done: &Reconciled) -> Finding {
    let mut live = round.members.iter().filter(|(_, it)| it.live.is_some()).map(|(at, _)| at);
    let is_moved =
        |at: &&Index| round.started.contains(at) || done.desired.get(&key(**at)).is_none();
    let must_stand = round.asked.is_suspended || round.has_lost_ledger;
    live.find(|at| must_stand && is_moved(at))
        .map(|at| format!("{} was updated or removed", key(*at)))
}

fn kept(round: &Round, done: &Reconciled) -> Finding {
    round.wanted().find_map(|(at, member)| {
        let live = member.live?.version;
        let sent = done.desired.get(&key(at)).map(|it| version(it.body()));
        (sent != Some(live) && sent != member.wanted)
            .then(|| format!("{} is at v{live}, and was sent as {sent:?}", key(at)))
    })
}
