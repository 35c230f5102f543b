//! Strings events together, so that rollouts and removals get far enough to be disturbed.

mod data;

use fastrand::Rng;
use rollout_simulate::Act;

use super::{
    composition::{Component, Composition, Theme},
    events::{Event, Mishap},
    oracle::{BAD_VERSION, TEMPLATE_KEY},
};

const MISHAPS: [Mishap; 20] = [
    Mishap::Provider(Act::Start),
    Mishap::Provider(Act::Finish),
    Mishap::Provider(Act::Fail),
    Mishap::Provider(Act::LoseStamp),
    Mishap::Provider(Act::Degrade),
    Mishap::Delete,
    Mishap::Delete,
    Mishap::Delete,
    Mishap::Vanish,
    Mishap::DriftValue,
    Mishap::DriftRemovesField,
    Mishap::GainField,
    Mishap::GainField,
    Mishap::ResolveReferences,
    Mishap::ResolveReferences,
    Mishap::LoseManagedFields,
    Mishap::Restore,
    Mishap::RefuseUpdates,
    Mishap::AcceptUpdates,
    Mishap::CacheLags,
];

struct Plot<'a> {
    rng: &'a mut Rng,
    composition: &'a Composition,
    events: Vec<Event>,
}

pub fn generate(rng: &mut Rng, theme: Theme, composition: &Composition) -> Vec<Event> {
    let mut plot = Plot { rng, composition, events: vec![Event::BefallAll(Mishap::GainField)] };
    match theme {
        Theme::Mishaps => plot.mishaps(),
        Theme::Updates => plot.updates(),
        Theme::Removals => plot.removals(),
        Theme::Data => plot.data(),
    }
    plot.events
}

/// The object that look-ups read goes missing for a few events.
pub fn lose_looked_up_object(
    rng: &mut Rng,
    composition: &Composition,
    mut events: Vec<Event>,
) -> Vec<Event> {
    if composition.components.iter().any(|it| it.looks_up) {
        let from = rng.usize(..events.len());
        events.insert((from + 8).min(events.len()), Event::SetSite(Some(rng.u8(1..=2))));
        events.splice(from..from, [Event::SetSite(None), Event::Reconcile]);
    }
    events
}

/// One time in three, everything comes back from a backup just before or after an edit lands.
pub fn restore_near_an_edit(rng: &mut Rng, mut events: Vec<Event>) -> Vec<Event> {
    let edits = (0..events.len()).filter(|at| matches!(events[*at], Event::SetVersion(..)));
    if let Some(edit) = rng.choice(edits.collect::<Vec<_>>()).filter(|_| rng.u8(..3) == 0) {
        let mishap = if rng.bool() { Mishap::Restore } else { Mishap::LoseManagedFields };
        events.insert((edit + rng.usize(..6)).min(events.len()), Event::BefallAll(mishap));
    }
    events
}

/// Every other time, a component gets other keys at some point, and often its first ones again.
pub fn move_keys(rng: &mut Rng, composition: &Composition, mut events: Vec<Event>) -> Vec<Event> {
    let name = &rng.choice(&composition.components).unwrap().name;
    let (at, times) = (rng.usize(..events.len()), rng.choice([0, 0, 1, 2]).unwrap());
    if times == 2 {
        events.insert(rng.usize(at..=events.len()), Event::SetMoved(name.clone(), false));
    }
    if times > 0 {
        let reconciles = std::iter::repeat_n(Event::Reconcile, rng.usize(..4));
        events.splice(at..at, [Event::SetMoved(name.clone(), true)].into_iter().chain(reconciles));
    }
    events
}

impl<'a> Plot<'a> {
    /// Some mishaps do harm only in company, so a story has one that keeps coming back.
    fn mishaps(&mut self) {
        use Mishap::{Delete, LoseManagedFields, ResolveReferences, Restore};
        let habit = self.pick([Delete, LoseManagedFields, ResolveReferences, Restore]);
        for _ in 0..self.rng.usize(6..16) {
            if self.one_in(4) {
                self.befall_component(habit);
            }
            if self.composition.has_rollout_kind && self.one_in(3) {
                let edit = self.pick([Event::SetUnitKind, Event::SetTeam]);
                self.events.push(edit(self.rng.u8(1..=3)));
            }
            self.disturb();
            for _ in 0..self.pick([0, 0, 1, 1, 2]) {
                self.events.push(Event::Reconcile);
                self.events.extend(match self.rng.u8(..8) {
                    0..3 => Some(Event::BefallAll(Mishap::Provider(Act::Finish))),
                    3 => Some(Event::BefallAll(Mishap::Provider(Act::Start))),
                    4 => Some(Event::FinishDeletions),
                    _ => None,
                });
            }
        }
    }

    fn updates(&mut self) {
        for change in 0..self.rng.usize(1..=3) {
            let is_undone = change > 0 && self.one_in(3);
            let version = if is_undone { 1 } else { self.pick([2, 2, 3, BAD_VERSION]) };
            self.edit_most(|it| Event::SetVersion(it.name.clone(), version));
            match self.rng.u8(..3) {
                0 => self.pass_first_stage(),
                1 => self.stall(),
                _ => {}
            }
            for _ in 0..self.rng.usize(2..7) {
                self.go_on();
            }
        }
    }

    /// It leaves a token on the XR, which must approve nothing later.
    fn pass_first_stage(&mut self) {
        self.events.extend([
            Event::Reconcile,
            Event::BefallAll(Mishap::Provider(Act::Finish)),
            Event::Reconcile,
            Event::Wait(50),
            Event::Reconcile,
            Event::Approve,
        ]);
    }

    /// No provider does anything until the deadline is over, and a member goes missing or down meanwhile.
    fn stall(&mut self) {
        let first = &self.composition.components[0];
        let key = self.rng.choice(first.keys(first.count, false)).unwrap();
        let mishap = self.pick([Mishap::Vanish, Mishap::Provider(Act::Degrade)]);
        self.events.extend([
            Event::Reconcile,
            Event::Reconcile,
            Event::Befall(key, mishap),
            Event::Wait(40),
            Event::Reconcile,
        ]);
    }

    fn removals(&mut self) {
        if !self.one_in(4) {
            self.events.push(Event::BefallAll(Mishap::GainFinalizer));
        }
        for _ in 0..self.rng.usize(1..=3) {
            let (one, version) = (self.component(), self.rng.u8(1..=BAD_VERSION));
            match self.rng.u8(..8) {
                0..3 => self.edit_most(|it| Event::SetCount(it.name.clone(), 0)),
                3 | 4 => self.events.push(Event::SetCount(one.name.clone(), self.rng.usize(0..=1))),
                5 | 6 => {
                    self.events.push(Event::SetReplaced(one.name.clone(), self.rng.u8(..4) > 0));
                    self.edit_most(|it| Event::SetVersion(it.name.clone(), version));
                }
                _ => self.edit_most(|it| Event::SetVersion(it.name.clone(), version)),
            }
            if self.one_in(3) {
                self.events.extend([0, 1].map(|rule| Event::SetRule(rule, false)));
            }
            for _ in 0..self.rng.usize(1..5) {
                let is_late = self.one_in(5);
                self.events.extend(is_late.then_some(Event::AnswerLookUps(false)));
                self.go_on();
                self.events.extend(is_late.then_some(Event::AnswerLookUps(true)));
            }
            if self.one_in(3) {
                self.edit_most(|it| Event::SetCount(it.name.clone(), it.count));
                self.go_on();
            }
        }
    }

    /// A reconcile, and then some of the work that follows from it.
    fn go_on(&mut self) {
        self.events.push(Event::Reconcile);
        match self.rng.u8(..10) {
            0..5 => self.events.push(Event::BefallAll(Mishap::Provider(Act::Finish))),
            5 => self.events.push(Event::BefallAll(Mishap::Provider(Act::Start))),
            6 | 7 => {
                let key = self.key();
                self.events.push(Event::Befall(key, Mishap::Provider(Act::Finish)));
            }
            _ => {}
        }
        let event = match self.rng.u8(..24) {
            0..4 => Event::Approve,
            4..6 => Event::Wait(self.rng.i64(1..50)),
            6..9 => Event::FinishDeletions,
            9..12 => Event::FinishDeletion(self.key()),
            12 => Event::Suspend(true),
            13..15 => Event::Suspend(false),
            15..17 => {
                let act = self.pick([Act::Fail, Act::Degrade]);
                Event::Befall(self.key(), Mishap::Provider(act))
            }
            17..19 => return self.disturb(),
            _ => return,
        };
        self.events.push(event);
    }

    fn disturb(&mut self) {
        let (component, mishap) = (self.component(), self.pick(MISHAPS));
        let name = component.name.clone();
        let event = match self.rng.u8(..35) {
            0..5 => Event::SetVersion(name, self.rng.u8(1..=3)),
            5..9 => Event::SetCount(name, self.rng.usize(0..=component.max_count())),
            9 => Event::SetTeam(self.rng.u8(1..=2)),
            10 => Event::SetTemplate(self.pick([None, Some(1), Some(2), Some(2)])),
            11 => Event::BefallAll(mishap),
            12 => Event::CacheCatchesUp,
            13 => Event::Befall(TEMPLATE_KEY.to_owned(), Mishap::Delete),
            14..19 => return self.befall_component(mishap),
            19..24 => Event::Befall(self.key(), mishap),
            24 => Event::SetUsages(self.rng.bool()),
            25 | 26 => Event::UsageControllerIsDown(!self.one_in(3)),
            27 => Event::Approve,
            28 => Event::Suspend(self.rng.bool()),
            29 => Event::SetReplaced(name, self.rng.bool()),
            30 => Event::SetRule(self.rng.usize(..2), self.rng.bool()),
            31 => self.new_prefix(),
            32 | 33 => Event::Interrupt(self.rng.u64(..100)),
            _ => Event::AnswerLookUps(self.rng.bool()),
        };
        self.events.push(event);
    }

    fn new_prefix(&mut self) -> Event {
        Event::SetPrefix(self.rng.usize(1..=2), self.pick(["", "Later", "Other"]))
    }

    fn edit_most(&mut self, edit: impl Fn(&Component) -> Event) {
        let edited = self.composition.components.iter().filter(|_| self.rng.u8(..5) > 0);
        self.events.extend(edited.map(edit));
    }

    fn befall_component(&mut self, mishap: Mishap) {
        let keys = self.component().keys(usize::MAX, false);
        self.events.extend(keys.into_iter().map(|key| Event::Befall(key, mishap)));
    }

    fn component(&mut self) -> &'a Component {
        self.rng.choice(&self.composition.components).unwrap()
    }

    fn key(&mut self) -> String {
        let component = self.component();
        self.rng.choice(component.keys(component.count, false)).unwrap()
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.rng.choice(choices).unwrap()
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}
