//! What can befall a rollout.

use std::ops::Range;

use rollout_simulate::{Act, Interruption, LEDGER_KEY};

use super::{
    controllers,
    oracle::Verdict,
    run::Run,
    setup::{Index, Stage, Version, key},
    sight::{Grant, checks, printed_tokens},
};

pub const ALL: Range<Index> = 0..usize::MAX;

#[derive(Clone, Debug)]
pub enum Event {
    Reconcile,
    /// Reconciles until one writes nothing, as Crossplane's watches make it.
    ReconcileFully,
    /// Gives these members a version. An edit of all is also what a scale-up gets.
    Edit(Range<Index>, Version),
    /// Gives these members the versions that they had when the XR last said `Released`.
    Revert(Range<Index>),
    Scale(usize),
    SetStages(Vec<Stage>),
    Suspend(bool),
    /// Runs the first command that the XR prints, but for the emergency's.
    GiveToken,
    GiveEmergencyToken,
    Wait(i64),
    /// These members' controllers finish, or fail at a bad version. So do the checks.
    Work(Range<Index>),
    Controller(Range<Index>, Act),
    Pause(Index, bool),
    Delete(Index),
    DeleteChecks,
    Restore(Range<Index>),
    Refuse(Index, bool),
    RefuseLedger(bool),
    /// Crossplane's cache goes on showing the ledger as it is now.
    LagLedger(bool),
    DeleteLedger,
    RestoreLedger,
    Interrupt(Interruption),
}

impl Run {
    pub fn play(&mut self, event: &Event) -> Verdict {
        match event {
            Event::Reconcile => self.reconcile().map(drop),
            Event::ReconcileFully => self.reconcile_fully(),
            _ => {
                self.note(|_| format!("{event:?}").replace(&format!("{ALL:?}"), "ALL"));
                self.disturb(event);
                Ok(())
            }
        }
    }

    fn disturb(&mut self, event: &Event) {
        let size = self.asked.wanted.len();
        let among = |range: &Range<Index>| range.start..range.end.min(size);
        let (asked, cluster) = (&mut self.asked, &mut self.cluster);
        match event {
            Event::Reconcile | Event::ReconcileFully => {}
            Event::Edit(range, version) => {
                among(range).for_each(|at| asked.wanted[at] = *version);
                if *range == ALL {
                    self.template = *version;
                }
            }
            Event::Revert(range) => {
                let (versions, template) = &self.released;
                among(range)
                    .for_each(|at| asked.wanted[at] = *versions.get(at).unwrap_or(template));
                if *range == ALL {
                    self.template = *template;
                }
            }
            Event::Scale(size) => asked.wanted.resize(*size, self.template),
            Event::SetStages(stages) => asked.setup.stages.clone_from(stages),
            Event::Suspend(is_suspended) => asked.is_suspended = *is_suspended,
            Event::GiveToken => _ = self.give_token(|grant| grant != Grant::Emergency),
            Event::GiveEmergencyToken => _ = self.give_token(|grant| grant == Grant::Emergency),
            Event::Wait(seconds) => {
                self.oracle.before_time_passes(cluster);
                cluster.now += seconds;
            }
            Event::Work(range) => {
                among(range).for_each(|at| controllers::work(&asked.setup, cluster, at));
                controllers::run_checks(cluster);
            }
            Event::Controller(range, act) => {
                among(range).for_each(|at| controllers::act(&asked.setup, cluster, at, *act));
            }
            Event::Pause(at, is_paused) => controllers::pause(cluster, *at, *is_paused),
            Event::Delete(at) => cluster.remove(&key(*at)),
            Event::DeleteChecks => checks(cluster).iter().for_each(|key| cluster.remove(key)),
            Event::Restore(range) => among(range).for_each(|at| cluster.restore(&key(at))),
            Event::Refuse(at, true) => _ = cluster.refusing.insert(key(*at).into()),
            Event::Refuse(at, false) => _ = cluster.refusing.remove(key(*at).as_str()),
            Event::RefuseLedger(true) => _ = cluster.refusing.insert(LEDGER_KEY.into()),
            Event::RefuseLedger(false) => _ = cluster.refusing.remove(LEDGER_KEY),
            Event::LagLedger(true) => cluster.lag(LEDGER_KEY),
            Event::LagLedger(false) => cluster.catch_up(),
            Event::DeleteLedger => {
                cluster.catch_up();
                cluster.remove(LEDGER_KEY);
            }
            Event::RestoreLedger => cluster.restore(LEDGER_KEY),
            Event::Interrupt(interruption) => cluster.interruption = Some(interruption.clone()),
        }
    }

    /// Overwrites the XR's token with a printed one. Returns whether there was a new one.
    pub fn give_token(&mut self, is_picked: impl Fn(Grant) -> bool) -> bool {
        let mut printed = printed_tokens(&self.cluster.xr).into_iter();
        let new = printed.find(|it| is_picked(it.grant) && Some(it) != self.asked.token.as_ref());
        let is_new = new.is_some();
        self.asked.token = new.or(self.asked.token.take());
        is_new
    }
}
