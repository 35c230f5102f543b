//! How far one member is with the last version that it was given.

use crate::promises::{
    setup::{DEADLINE, Version},
    sight::{Health, Sight},
};

/// The default, for a member that gives no sign of its update.
const SETTLE_TIME: i64 = 60;

#[derive(Clone, Default, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub struct Member {
    /// As the present reconcile finds it.
    pub live: Option<Sight>,
    pub wanted: Option<Version>,
    /// It stays when the write is refused, and when the object is deleted.
    pub given: Option<Version>,
    /// It has been well at the given version.
    pub has_settled: bool,
    /// Since the last time that the function must have noted it unwell.
    pub well_since: Option<i64>,
    /// How often it has been written at its live version.
    pub writes: usize,
    /// The earliest and the latest time from which its deadline can run.
    given_at: i64,
    unwell_since: Option<i64>,
    /// It has reported a failure since it was last well.
    pub has_failed: bool,
    /// It was dropped, and has not been created again.
    is_away: bool,
    /// The failure that it reports is older than the given version.
    has_old_failure: bool,
}

impl Member {
    pub fn health(&self) -> Option<Health> {
        self.live.map(|it| it.health)
    }

    pub fn has_landed(&self) -> bool {
        self.live.is_some_and(|it| Some(it.version) == self.given)
    }

    pub fn is_well(&self) -> bool {
        self.has_landed() && self.health() == Some(Health::Well)
    }

    pub fn is_down(&self) -> bool {
        matches!(self.health(), Some(Health::Down | Health::Failing))
    }

    pub fn is_outdated(&self) -> bool {
        self.given != self.wanted
    }

    /// Whether it has its wanted version, or is surely on its way there.
    pub fn is_admitted(&self) -> bool {
        !self.is_outdated() && !self.is_away
    }

    /// Whether it is outdated, and nobody has paused it.
    pub fn is_waiting(&self) -> bool {
        self.is_outdated() && self.health() != Some(Health::Paused)
    }

    pub fn may_have_failed(&self, now: i64) -> bool {
        let may_be_settling = self.well_since.is_none_or(|since| now < since + SETTLE_TIME);
        self.has_failed || now >= self.given_at + DEADLINE && (!self.is_well() || may_be_settling)
    }

    pub fn has_surely_failed(&self, now: i64) -> bool {
        self.has_landed() && self.health() == Some(Health::Failing) && !self.has_old_failure
            || self.unwell_since.is_some_and(|since| now > since + DEADLINE)
    }

    pub fn note_health(&mut self, live: Option<Sight>, now: i64) {
        self.live = live;
        if self.is_well() {
            self.well_since.get_or_insert(now);
            self.has_settled = true;
        }
    }

    pub fn look(
        &mut self,
        live: Option<Sight>,
        wanted: Option<Version>,
        now: i64,
        is_forgotten: bool,
    ) {
        // A failed member that is dropped may keep its room, since it must come back to recover.
        let may_come_back = wanted.is_none() && self.has_failed;
        let was_dropped = self.wanted.is_none() && !self.has_failed;
        if self.given != wanted && !may_come_back || was_dropped || is_forgotten {
            self.given = live.map(|it| it.version);
        }
        if self.given != wanted || self.wanted != wanted || is_forgotten {
            self.unwell_since = None;
        }
        self.is_away = wanted.is_none() || self.is_away && live.is_none();
        self.wanted = wanted;
        self.note_health(live, now);
        match self.health() {
            Some(Health::Failing) => self.has_failed = true,
            _ if self.is_well() => {
                (self.has_failed, self.has_old_failure, self.unwell_since) = (false, false, None);
            }
            None | Some(Health::Paused | Health::AtOwnGate) => self.unwell_since = None,
            Some(Health::Well | Health::Busy | Health::Down) => {}
        }
    }

    /// A write that has not landed is withdrawn when the member is held again.
    pub fn note_sent(&mut self, sent: Option<Version>) {
        if sent.is_some() && sent == self.live.map(|it| it.version) {
            self.given = sent;
        }
    }

    pub fn note_reconcile(
        &mut self,
        is_started: bool,
        is_recorded: bool,
        is_suspended: bool,
        now: i64,
    ) {
        if is_started {
            (self.given, self.given_at, self.has_settled) = (self.wanted, now, false);
            (self.well_since, self.unwell_since, self.is_away) = (None, None, false);
        }
        if !self.has_landed() {
            self.has_old_failure = matches!(self.health(), Some(Health::Failing | Health::Paused));
        }
        if is_recorded && !self.is_well() {
            self.well_since = None;
            self.unwell_since.get_or_insert(now);
        }
        if is_suspended || matches!(self.health(), Some(Health::Paused | Health::AtOwnGate)) {
            self.unwell_since = None;
        }
    }

    pub fn note_write(&mut self, version: Version) {
        let is_new = self.live.is_none_or(|it| it.version != version);
        self.writes = if is_new { 1 } else { self.writes + 1 };
    }
}
