//! One case: how it is played, shrunk and told.

use super::{
    events::Event,
    oracle::{Promise, Verdict},
    run::{Log, Run},
    setup::{Kind, Setup},
};

/// Shrinking a larger group's story takes minutes.
const MOST_MEMBERS_TO_SHRINK: usize = 20;

/// Each takes one thing away.
const SIMPLER: [fn(&mut Setup); 6] = [
    |it| it.has_checks = false,
    |it| it.broken = None,
    |it| it.budget = None,
    |it| it.kind = Kind::Bucket,
    |it| _ = it.stages.pop(),
    |it| it.size = it.size.max(2) - 1,
];

#[derive(Clone)]
pub struct Story {
    pub setup: Setup,
    pub events: Vec<Event>,
}

impl Story {
    pub fn play(&self) -> Verdict {
        self.play_into(None)
    }

    fn play_into(&self, log: Option<Log>) -> Verdict {
        let mut run = Run { log, ..Run::at_rest(&self.setup)? };
        self.events.iter().try_for_each(|event| run.play(event))?;
        run.end()
    }

    /// Drops events and settings for as long as the same promise breaks.
    pub fn shrink(mut self, promise: Promise) -> Self {
        let breaks = |story: &Self| story.play().is_err_and(|it| it.promise == promise);
        let mut has_shrunk = self.setup.size <= MOST_MEMBERS_TO_SHRINK;
        while std::mem::take(&mut has_shrunk) {
            for length in [8, 3, 1] {
                for start in (0..self.events.len()).step_by(length).rev() {
                    let mut shorter = self.clone();
                    shorter.events.drain(start..(start + length).min(self.events.len()));
                    if breaks(&shorter) {
                        (self, has_shrunk) = (shorter, true);
                    }
                }
            }
            for simplify in SIMPLER {
                let mut simpler = self.clone();
                simplify(&mut simpler.setup);
                if simpler.setup != self.setup && breaks(&simpler) {
                    (self, has_shrunk) = (simpler, true);
                }
            }
        }
        self
    }

    pub fn tell(&self) -> String {
        let log = Log::default();
        let verdict = self.play_into(Some(log.clone()));
        let mut lines = vec![format!("{:?}, at rest at v1", self.setup)];
        lines.extend(log.take());
        lines.extend(verdict.err().map(|it| format!("BROKEN, {:?}: {}", it.promise, it.detail)));
        lines.join("\n") + "\n"
    }
}
