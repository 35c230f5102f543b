//! The ways to pace a group that are tried.

use fastrand::Rng;

use super::composition::{Kind, Theme};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pacing {
    pub cap: usize,
    pub allowed_failures: Option<usize>,
    pub has_updated_when: bool,
    pub stages: [Option<Stage>; 2],
    /// Members are in two locations, by their numbers.
    pub has_locations: bool,
    /// In seconds.
    pub deadline: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub size: Size,
    /// In seconds.
    pub soak: i64,
    pub needs_approval: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Count(usize),
    Percent(usize),
}

/// Each takes one thing away.
pub const SIMPLER: [fn(&mut Pacing); 8] = [
    |it| it.allowed_failures = None,
    |it| it.has_updated_when = false,
    |it| it.has_locations = false,
    |it| it.deadline = None,
    |it| it.stages[0] = None,
    |it| it.stages[1] = None,
    |it| it.stages.iter_mut().flatten().for_each(|stage| stage.soak = 0),
    |it| it.stages.iter_mut().flatten().for_each(|stage| stage.needs_approval = false),
];

impl Pacing {
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().flatten()
    }

    pub fn has_gates(&self) -> bool {
        self.stages().any(Stage::is_gated)
    }

    pub fn generate(rng: &mut Rng, kind: Kind, theme: Theme) -> Self {
        use Size::{Count, Percent};
        let stages_in_four = if theme == Theme::Updates { 3 } else { 1 };
        let stages = [[Count(1), Percent(30)], [Count(2), Percent(60)]].map(|sizes| {
            let stage = Stage {
                size: rng.choice(sizes).unwrap(),
                soak: rng.choice([0, 15, 45]).unwrap(),
                needs_approval: rng.bool(),
            };
            (rng.u8(..4) < stages_in_four).then_some(stage)
        });
        Self {
            cap: rng.usize(1..=2),
            allowed_failures: rng.choice([None, Some(0), Some(1)]).unwrap(),
            has_updated_when: kind.is_managed() && rng.bool(),
            stages,
            has_locations: rng.u8(..3) == 0,
            deadline: rng.bool().then_some(35),
        }
    }
}

impl Stage {
    pub fn is_gated(&self) -> bool {
        self.soak > 0 || self.needs_approval
    }
}

/// Where a member is, as [`LOCATION`] has it.
pub fn location(key: &str) -> &'static str {
    if key.ends_with(['1', '3']) { "west" } else { "east" }
}

pub const LOCATION: &str = "object.metadata.name.matches('[13]$') ? 'west' : 'east'";
