//! Every order of a few steps, for a group of three with a soak after one member and an approval
//! after two.
//!
//! The search starts from each point of an undisturbed rollout, so a small depth reaches both gates.

use std::{
    collections::{BTreeMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use rollout_simulate::{Act, Interruption, LEDGER_KEY};
use rollout_wire::{Resource, digest};

use super::{
    events::{ALL, Event},
    oracle::Promise,
    run::Run,
    setup::{DEADLINE, FIRST_BAD, Kind, SOAK, Setup, Size, Stage},
    story::Story,
};

const SOAK_GATE: Stage = Stage { size: Size::Count(1), has_soak: true, has_approval: false };
const APPROVAL_GATE: Stage = Stage { size: Size::Count(2), has_soak: false, has_approval: true };

#[derive(Default)]
pub struct Explored {
    pub states: usize,
    /// For each promise that broke, the story with the fewest steps from its starting point.
    pub shortest: BTreeMap<Promise, Story>,
}

#[derive(Clone)]
struct State {
    run: Run,
    story: Story,
}

/// Each is followed by reconciles, until one writes nothing.
fn steps() -> Vec<Vec<Event>> {
    let lone = [
        Event::Work(ALL),
        Event::Wait(SOAK),
        Event::Wait(DEADLINE + 1),
        Event::GiveToken,
        Event::Edit(ALL, FIRST_BAD),
        Event::Edit(1..3, 3),
        Event::Revert(ALL),
        Event::Controller(0..1, Act::Fail),
        Event::Controller(2..3, Act::Degrade),
        Event::Pause(0, true),
        Event::Delete(0),
        Event::Restore(ALL),
        Event::Refuse(1, true),
        Event::Scale(0),
        Event::Scale(4),
        Event::SetStages(vec![APPROVAL_GATE]),
        Event::DeleteLedger,
        Event::RefuseLedger(true),
        Event::LagLedger(true),
    ];
    let halfway = [Event::Interrupt(Interruption::Before(LEDGER_KEY.into())), Event::Reconcile];
    let mut steps: Vec<_> = lone.into_iter().map(|it| vec![it, Event::ReconcileFully]).collect();
    // The next step finds members that have landed without the ledger.
    steps.push([&[Event::Edit(ALL, 4)], &halfway[..]].concat());
    steps
}

fn undisturbed() -> [Vec<Event>; 6] {
    let work = || Event::Work(ALL);
    [Event::Edit(ALL, 2), work(), Event::Wait(SOAK), work(), Event::GiveToken, work()]
        .map(|event| vec![event, Event::ReconcileFully])
}

/// The end is played from every state but the deepest, which are most of them.
pub fn every_order(depth: usize) -> Explored {
    let stages = vec![SOAK_GATE, APPROVAL_GATE];
    let setup = Setup {
        kind: Kind::Bucket,
        size: 3,
        cap: 2,
        budget: None,
        stages,
        has_checks: false,
        broken: None,
    };
    let (mut explored, mut seen) = (Explored::default(), HashSet::new());
    let run = Run::at_rest(&setup).unwrap();
    let mut level = vec![State { run, story: Story { setup, events: Vec::new() } }];
    for step in undisturbed() {
        level.extend(explored.take(&level[level.len() - 1], &step));
    }
    seen.extend(level.iter().map(|state| fingerprint(&state.run)));
    let steps = steps();
    for _ in 0..depth {
        for state in std::mem::take(&mut level) {
            if let Err(broken) = state.run.clone().end() {
                explored.shortest.entry(broken.promise).or_insert_with(|| state.story.clone());
            }
            let next = steps.iter().filter_map(|step| explored.take(&state, step));
            level.extend(next.filter(|next| seen.insert(fingerprint(&next.run))));
        }
    }
    Explored { states: seen.len(), ..explored }
}

impl Explored {
    /// `None` if the step breaks a promise.
    fn take(&mut self, from: &State, step: &[Event]) -> Option<State> {
        let mut next = from.clone();
        next.story.events.extend_from_slice(step);
        let Err(broken) = step.iter().try_for_each(|event| next.run.play(event)) else {
            return Some(next);
        };
        self.shortest.entry(broken.promise).or_insert(next.story);
        None
    }
}

/// Covers all that the function or the oracle could tell apart. The ledger counts as mere bytes.
fn fingerprint(run: &Run) -> u64 {
    let (cluster, mut hasher) = (&run.cluster, DefaultHasher::new());
    (&run.asked, &run.oracle, run.template, &run.released).hash(&mut hasher);
    (cluster.now, &cluster.refusing, cluster.is_lagging()).hash(&mut hasher);
    let observed = cluster.observe();
    let live = cluster.keys().filter_map(|key| cluster.get(key));
    for object in live.chain(observed.get(LEDGER_KEY).map(Resource::body)).chain([&cluster.xr]) {
        let mut object = object.clone();
        object.remove(&["metadata", "resourceVersion"]).unwrap();
        digest(&object).unwrap().hash(&mut hasher);
    }
    hasher.finish()
}
