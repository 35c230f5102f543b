//! One case: how it is generated, shrunk and told.

use fastrand::Rng;

use super::{
    composition::{Composition, Theme},
    events::Event,
    inputs,
    oracle::Oracle,
    plot, run, schedule,
};

#[derive(Clone)]
pub struct Story {
    pub composition: Composition,
    /// The XR is at rest before the first event.
    pub starts_settled: bool,
    pub events: Vec<Event>,
}

impl Story {
    pub fn generate(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let themes = [Theme::Mishaps, Theme::Updates, Theme::Removals, Theme::Data];
        let theme = themes[usize::try_from(seed).unwrap() % themes.len()];
        let mut composition = Composition::generate(rng, theme);
        let events = plot::generate(rng, theme, &composition);
        let starts_settled = rng.u8(..if theme == Theme::Mishaps { 4 } else { 10 }) > 0;
        composition.vary_expressions(rng);
        let events = plot::lose_looked_up_object(rng, &composition, events);
        let events = plot::restore_near_an_edit(rng, events);
        composition.vary_lifecycles(rng);
        let mut events = plot::move_keys(rng, &composition, events);
        schedule::add(rng, &mut composition, &mut events);
        Self { composition, starts_settled, events }
    }

    /// Drops events and features for as long as the same check breaks.
    pub fn shrink(mut self, check: &str) -> Self {
        let breaks = |story: &Self| run::play(story).verdict.is_err_and(|it| it.check == check);
        loop {
            let mut has_shrunk = false;
            for length in [8, 3, 1] {
                for start in (0..self.events.len()).step_by(length).rev() {
                    let mut shorter = self.clone();
                    shorter.events.drain(start..(start + length).min(self.events.len()));
                    if breaks(&shorter) {
                        (self, has_shrunk) = (shorter, true);
                    }
                }
            }
            let mut at = 0;
            while let Some(composition) = self.composition.simpler().into_iter().nth(at) {
                let simpler = Self { composition, ..self.clone() };
                if breaks(&simpler) {
                    (self, has_shrunk) = (simpler, true);
                } else {
                    at += 1;
                }
            }
            if !has_shrunk {
                return self;
            }
        }
    }

    pub fn tell(&self) -> String {
        let mut lines = Vec::new();
        for component in &self.composition.components {
            lines.push(format!("{component:?}"));
        }
        for (step, input) in inputs::of(&Oracle::new(&self.composition)).iter().enumerate() {
            lines.push(format!("step {}: {input}", step + 1));
        }
        let played = run::play(self);
        lines.extend(played.log);
        lines.extend(played.verdict.err().map(|it| format!("BROKEN, {}: {}", it.check, it.detail)));
        lines.join("\n") + "\n"
    }
}
