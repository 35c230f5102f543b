//! Edits that would lose data, and what a person does about them.

use rollout_simulate::Act;

use super::Plot;
use crate::combined::{
    composition::Component,
    events::{Event, Mishap},
    oracle::MOVED_VERSION,
};

impl Plot<'_> {
    pub(super) fn data(&mut self) {
        for _ in 0..self.rng.usize(1..=2) {
            let components = self.composition.components.iter();
            let guarded = components.filter(|it| it.kind.holds_data() || it.is_protected);
            let component = self.rng.choice(guarded.collect::<Vec<_>>()).unwrap();
            self.change_guards(component);
            let loss = self.loss(component);
            self.events.push(loss.clone());
            if self.rng.bool() {
                let other = self.component();
                let count = self.pick([0, other.max_count()]);
                self.events.push(Event::SetCount(other.name.clone(), count));
            }
            self.stumble_on();
            self.events.push(Event::CopyTokens);
            self.answer(component, loss);
            for _ in 0..self.rng.usize(2..=3) {
                self.stumble_on();
            }
        }
    }

    /// A selector comes for one reconcile, or goes in the same edit as what it matches.
    fn change_guards(&mut self, component: &Component) {
        let name = || component.name.clone();
        let step = self.rng.usize(1..=2);
        match self.rng.u8(..8) {
            0 | 1 => {
                self.events.push(Event::SetAllowed(name(), Some(step)));
                self.stumble_on();
                self.events.push(Event::SetAllowed(name(), None));
            }
            2 | 3 => {
                self.events.push(Event::SetProtected(name(), true));
                self.stumble_on();
                self.events.push(Event::SetProtected(name(), false));
            }
            4 => self.events.push(Event::SetProtected(name(), false)),
            _ => return,
        }
        if !self.one_in(3) {
            self.stumble_on();
        }
    }

    fn loss(&mut self, component: &Component) -> Event {
        let name = component.name.clone();
        match self.rng.u8(..if component.is_imported { 4 } else { 2 }) {
            0 => Event::SetReplaced(name, true),
            1 => Event::SetCount(name, self.rng.usize(..component.count)),
            _ => Event::SetVersion(name, MOVED_VERSION),
        }
    }

    fn answer(&mut self, component: &Component, loss: Event) {
        let name = component.name.clone();
        match self.rng.u8(..11) {
            0 | 1 => self.events.extend([Event::Approve, Event::AllowDeletions]),
            // The token is for an earlier time, whether or not it was given then.
            2..5 => {
                if self.rng.bool() {
                    self.events.extend([Event::Approve, Event::Reconcile]);
                }
                self.events.push(Event::Revert);
                self.stumble_on();
                self.events.extend([loss, Event::GiveCopiedTokens]);
            }
            // More is at stake by the time that the token comes.
            5..8 => {
                let is_spared = self.rng.bool();
                let components = self.composition.components.iter();
                let dropped = components.filter(|it| !(is_spared && it.name == name));
                self.events.extend(dropped.map(|it| Event::SetCount(it.name.clone(), 0)));
                if self.rng.bool() {
                    self.stumble_on();
                }
                self.events.push(Event::GiveCopiedTokens);
            }
            8 => {
                self.stumble_on();
                self.events.push(Event::GiveCopiedTokens);
            }
            9 => self.events.push(Event::SetAllowed(name, Some(self.rng.usize(1..=2)))),
            _ => self.befall_component(Mishap::Orphan),
        }
    }

    /// A reconcile, often after a mishap that could cost an object its marks.
    fn stumble_on(&mut self) {
        match self.rng.u8(..16) {
            0 => self.events.push(Event::BefallAll(Mishap::Restore)),
            1 => self.befall_component(Mishap::CacheLags),
            2 | 3 => self.events.push(Event::CacheCatchesUp),
            4 | 5 => self.events.push(Event::Interrupt(self.rng.u64(..100))),
            6 => {
                let event = self.new_prefix();
                self.events.push(event);
            }
            7 => self.disturb(),
            8 => self.events.push(Event::FinishDeletions),
            _ => {}
        }
        self.events.extend([Event::Reconcile, Event::BefallAll(Mishap::Provider(Act::Finish))]);
    }
}
