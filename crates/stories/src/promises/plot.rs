//! Strings events together, so that rollouts get far enough to be disturbed at every gate.

use std::ops::Range;

use fastrand::Rng;
use rollout_simulate::{Act, Interruption, LEDGER_KEY};

use super::{
    events::{ALL, Event},
    setup::{DEADLINE, FIRST_BAD, Index, Kind, SOAK, Setup, Size, Stage},
    story::Story,
};

struct Plot {
    rng: Rng,
    size: usize,
    /// The first member of the latest edit, which is likely to be its canary.
    canary: Index,
    events: Vec<Event>,
    /// What ends each mishap that lasts.
    cures: Vec<Event>,
}

impl Story {
    pub fn of_a_few(seed: u64) -> Self {
        let mut plot = Plot::new(seed, 3..8);
        let cap = plot.rng.usize(1..=3);
        let setup = Setup { has_checks: seed.is_multiple_of(3), ..plot.setup(cap) };
        for _ in 0..plot.rng.usize(1..=3) {
            plot.edit();
            for _ in 0..plot.rng.usize(1..7) {
                plot.go_on();
            }
        }
        for _ in (0..2).filter(|_| setup.has_checks) {
            plot.events.insert(plot.rng.usize(..plot.events.len()), Event::DeleteChecks);
        }
        Self { setup, events: plot.events }
    }

    /// It finishes a change to nearly all members, drops a few, and then disturbs a change to the others.
    pub fn of_hundreds(seed: u64) -> Self {
        let mut plot = Plot::new(seed, 200..260);
        let setup = Setup { broken: None, ..plot.setup(plot.size) };
        plot.events.extend([Event::Edit(5..plot.size, 2), Event::Reconcile]);
        for _ in &setup.stages {
            plot.events.extend([Event::Work(ALL), Event::Reconcile, Event::Wait(SOAK)]);
            plot.events.extend([Event::Reconcile, Event::Wait(SOAK), Event::Reconcile]);
            plot.events.extend([Event::GiveToken, Event::ReconcileFully]);
        }
        plot.events.extend([Event::Work(ALL), Event::Reconcile, Event::Wait(SOAK)]);
        plot.events.extend([Event::Reconcile, Event::Scale(plot.size - 4)]);
        plot.events.push(Event::Edit(0..5, 3));
        (0..4).for_each(|_| plot.go_on());
        Self { setup, events: plot.events }
    }
}

impl Plot {
    fn new(seed: u64, sizes: Range<usize>) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { size: rng.usize(sizes), rng, canary: 0, events: Vec::new(), cures: Vec::new() }
    }

    fn setup(&mut self, cap: usize) -> Setup {
        Setup {
            kind: self.pick([Kind::Bucket, Kind::Bucket, Kind::Bucket, Kind::Nested]),
            size: self.size,
            cap,
            budget: self.pick([None, None, Some(0), Some(1)]),
            stages: self.stages(),
            has_checks: false,
            broken: self.one_in(6).then(|| self.rng.usize(..self.size)),
        }
    }

    fn stages(&mut self) -> Vec<Stage> {
        use Size::{Count, Percent};
        let mut stages = Vec::new();
        for sizes in [
            [Count(1), Count(1), Count(2), Percent(20)],
            [Count(3), Count(4), Percent(60), Percent(100)],
        ] {
            let (has_soak, has_approval) = self.pick([
                (true, false),
                (false, true),
                (false, true),
                (true, true),
                (false, false),
            ]);
            let stage = Stage { size: self.pick(sizes), has_soak, has_approval };
            stages.extend((!self.one_in(6)).then_some(stage));
        }
        stages
    }

    fn edit(&mut self) {
        let first = self.rng.usize(..self.size);
        let some = first..self.rng.usize(first..self.size) + 1;
        let members = if self.one_in(3) { some } else { ALL };
        self.canary = members.start;
        let version = self.pick([1, 2, 2, 3, 3, 4, FIRST_BAD, FIRST_BAD + 1]);
        let is_revert = !self.events.is_empty() && self.one_in(4);
        let edit = if is_revert { Event::Revert(members) } else { Event::Edit(members, version) };
        self.events.push(edit);
    }

    /// Reconciles, and then some of what a rollout waits for. Mishaps come in between.
    fn go_on(&mut self) {
        self.reconcile();
        let next = match self.rng.u8(..8) {
            0 => Event::Controller(ALL, Act::Start),
            1 => Event::Work(self.members()),
            _ => Event::Work(ALL),
        };
        self.events.push(next);
        self.reconcile();
        let next = match self.rng.u8(..16) {
            0..6 => Event::GiveToken,
            6..12 => Event::Wait(SOAK),
            12 | 13 => Event::Wait(SOAK / 2),
            14 => Event::Wait(DEADLINE + 1),
            _ => Event::GiveEmergencyToken,
        };
        self.events.push(next);
    }

    fn reconcile(&mut self) {
        if self.one_in(3) {
            self.events.extend(self.cures.pop());
        }
        if self.one_in(3) {
            self.disturb();
        }
        let event = self.pick([Event::Reconcile, Event::ReconcileFully]);
        self.events.push(event);
    }

    fn disturb(&mut self) {
        let (members, seed) = (self.members(), self.rng.u64(..));
        let at = members.start;
        let event = match self.rng.u8(..24) {
            0..3 => Event::Controller(members, Act::Fail),
            3 | 4 => Event::Controller(members, Act::Degrade),
            5 | 6 => self.lasting(|is_on| Event::Pause(at, is_on)),
            7 | 8 => self.lasting(|is_on| Event::Refuse(at, is_on)),
            9 => self.lasting(Event::RefuseLedger),
            10 => self.lasting(Event::LagLedger),
            11 => self.lasting(Event::Suspend),
            12 => Event::DeleteLedger,
            13 => Event::Delete(at),
            14 => Event::Restore(members),
            15 => {
                self.events.push(Event::RestoreLedger);
                Event::Restore(ALL)
            }
            16 => Event::Interrupt(Interruption::AtRandom(seed)),
            17 => {
                let interruption = self.pick([Interruption::Before, Interruption::After]);
                Event::Interrupt(interruption(LEDGER_KEY.into()))
            }
            18 | 19 => Event::SetStages(self.stages()),
            20 => Event::Scale(self.size + self.rng.usize(1..4)),
            21 | 22 => {
                self.cures.push(Event::Scale(self.size));
                Event::Scale(self.pick([0, at, self.size - 1]))
            }
            _ => return self.edit(),
        };
        self.events.push(event);
    }

    fn lasting(&mut self, mishap: impl Fn(bool) -> Event) -> Event {
        self.cures.push(mishap(false));
        mishap(true)
    }

    /// One member, and most often the canary.
    fn members(&mut self) -> Range<Index> {
        let at = if self.rng.bool() { self.canary } else { self.rng.usize(..self.size) };
        at..at + 1
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.rng.choice(choices).unwrap()
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}
