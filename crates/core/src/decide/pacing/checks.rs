//! The checks of a gate, which run between its soak and its approval.
//!
//! A result belongs to one object, and to the members that were on trial when that was composed.

use std::collections::BTreeSet;

use rollout_wire::{Text, short_hash};

use super::{Rollout, Seat, Terms};
use crate::{
    assess::{LiveCheck, PacedGroup},
    common::{id::ResourceId, natural::natural_order},
    decide::stops::token,
    kube::{
        check::{CheckResult, CheckRun},
        ledger::{Change, GroupLedger},
    },
    render::OpenCheck,
};

/// Seconds for which a run's object may be refused. One of an unknown kind, or with an unknown field,
/// fails every reconcile of the XR while it is sent.
const REFUSAL_TIME: i64 = 60;

impl Rollout {
    /// Judges the runs of the checks that the gate asks for, and forgets the others. Returns the
    /// token that accepts those that have failed.
    pub(super) fn follow_checks(
        &mut self,
        &Terms { group, allowance, controls, now }: &Terms,
        change: &mut Change,
        asked: &BTreeSet<Text>,
    ) -> Option<String> {
        change.checks.retain(|name, _| asked.contains(name));
        for (name, run) in change.checks.iter_mut().filter(|(_, run)| run.is_open()) {
            let live = controls.checks.get(&run.key(name));
            let is_refused = controls.has_refusals && live.is_none() && run.uid.is_none();
            let timeout = allowance.timeout(name);
            follow(run, live, if is_refused { timeout.min(REFUSAL_TIME) } else { timeout }, now);
        }
        if retry_token(&group.name, change).is_some_and(|token| controls.has(&token)) {
            change.checks.values_mut().filter(|run| run.never_started()).for_each(CheckRun::reset);
        }
        let failed = change.checks.values().filter(|run| run.has_failed());
        let ids: Vec<&str> = failed.map(|run| &*run.id).collect();
        let token = (!ids.is_empty()).then(|| token(&group.name, "accept", &ids))?;
        if !controls.has(&token) {
            return Some(token);
        }
        for run in change.checks.values_mut().filter(|run| run.has_failed()) {
            run.result = Some(CheckResult::Accepted);
        }
        self.accepts_check = true;
        None
    }

    /// Starts the checks that have yet to test the present members. Returns whether the ledger that
    /// was read shows that all have passed.
    pub(super) fn run_checks(
        &self,
        &Terms { group, now, .. }: &Terms,
        change: &mut Change,
        asked: &BTreeSet<Text>,
    ) -> bool {
        if asked.is_empty() {
            return true;
        }
        // Without a ledger, each call would take its runs for the first.
        if !self.has_permission {
            return false;
        }
        let members = fingerprint(&self.tested());
        for name in asked {
            let run = change.checks.entry(name.clone()).or_default();
            if run.members != members && !run.has_failed() {
                let attempt = run.attempt.wrapping_add(1);
                // It has no time in it, so a call with a stale ledger comes to the same key.
                let occasion = format!("{} {attempt}", change.passed.len());
                let id =
                    short_hash(&[&change.id, &group.ledger_name, &occasion, &members, name], 10);
                *run = CheckRun {
                    attempt,
                    id,
                    members: members.clone(),
                    since: now,
                    ..CheckRun::default()
                };
            }
        }
        change.checks.values().all(|run| run.has_passed() && !self.open_runs.contains(&run.id))
    }

    /// The runs whose objects are to be sent. One that has passed stays until the ledger shows that,
    /// or a reconcile that stops halfway would run it again.
    pub fn open_checks(&self) -> Vec<OpenCheck> {
        let runs = self.change.iter().flat_map(|change| &change.checks);
        let runs = runs.filter(|(_, run)| run.is_open() || self.open_runs.contains(&run.id));
        let open = |(name, run): (&Text, &CheckRun)| {
            let tested = self.tested();
            let is_current = run.is_open() && run.members == fingerprint(&tested);
            let members: Vec<ResourceId> = tested.iter().map(|seat| seat.member.id).collect();
            OpenCheck {
                name: name.clone(),
                key: run.key(name),
                members: is_current.then_some(members),
                // Its timeout must be on record before its object can fail a reconcile.
                may_create: run.result.is_none() && self.open_runs.contains(&run.id),
            }
        };
        runs.map(open).collect()
    }

    /// The token that starts the checks again which have no object to delete.
    pub fn retry_token(&self, group: &PacedGroup) -> Option<String> {
        retry_token(&group.name, self.change.as_ref()?)
    }

    /// The settled members on trial. If an earlier gate has taken them all, those that passed it.
    fn tested(&self) -> Vec<&Seat> {
        let settled = self.seats.iter().filter(|it| it.entry.is_watched() && it.has_settled());
        let (on_trial, passed): (Vec<_>, Vec<_>) =
            settled.partition(|seat| seat.entry.part.is_on_trial());
        let mut tested = if on_trial.is_empty() { passed } else { on_trial };
        tested.sort_by(|a, b| natural_order(&a.member.key, &b.member.key));
        tested
    }
}

/// The IDs of the runs that are running, or have failed.
pub fn open_runs(page: Option<&GroupLedger>) -> BTreeSet<String> {
    let runs = page.iter().flat_map(|page| &page.change).flat_map(|change| change.checks.values());
    runs.filter(|run| run.is_open()).map(|run| run.id.clone()).collect()
}

fn retry_token(group: &str, change: &Change) -> Option<String> {
    let runs = change.checks.values().filter(|run| run.never_started());
    let ids: Vec<&str> = runs.map(|run| &*run.id).collect();
    (!ids.is_empty()).then(|| token(group, "retry", &ids))
}

/// It goes by UIDs, so that a member may get another key meanwhile.
fn fingerprint(tested: &[&Seat]) -> String {
    let mut uids: Vec<&str> = tested.iter().map(|seat| &*seat.member.uid).collect();
    uids.sort_unstable();
    short_hash(&uids, 10)
}

fn follow(run: &mut CheckRun, live: Option<&LiveCheck>, timeout: i64, now: i64) {
    let is_deleted = live.is_some_and(|it| it.is_terminating)
        || run.uid.as_ref().is_some_and(|uid| live.is_none_or(|it| it.uid != *uid));
    if is_deleted {
        run.reset();
        return;
    }
    if let Some(live) = live {
        run.uid.get_or_insert_with(|| live.uid.clone());
    }
    run.result = run.result.or(match live {
        Some(LiveCheck { reports_failure: true, .. }) => Some(CheckResult::Failed),
        Some(LiveCheck { readiness: Ok(()), .. }) => Some(CheckResult::Passed),
        _ => (now >= run.since.saturating_add(timeout)).then_some(CheckResult::TimedOut),
    });
}
