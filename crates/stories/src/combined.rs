//! Every feature at once, under everything that can go wrong.
//!
//! Each seed gives a story: a Composition, and events that befall its XR. Every reconcile is checked
//! against an oracle of what is wanted. Then the disturbances stop, and the XR must get there and rest.
//!
//! `STORIES=2000` runs more of them, and `STORIES=70..71` only one.

mod checks;
mod commands;
mod composition;
mod consent;
mod events;
mod history;
mod inputs;
mod oracle;
mod order;
mod pacing;
mod plot;
mod rollout_kind;
mod run;
mod schedule;
mod spelling;
mod status;
mod story;

use std::{collections::BTreeMap, ops::Range};

pub use self::oracle::without_our_marks;
use self::story::Story;

fn seeds() -> Range<u64> {
    let Ok(chosen) = std::env::var("STORIES") else { return 0..64 };
    let (first, end) = chosen.split_once("..").unwrap_or(("0", &chosen));
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_invariants_hold_in_every_story_and_the_xr_comes_to_rest() {
    let mut failing: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    for seed in seeds() {
        if let Err(violation) = run::play(&Story::generate(seed)).verdict {
            failing.entry(violation.check).or_default().push(seed);
        }
    }
    for (check, seeds) in &failing {
        let story = Story::generate(seeds[0]).shrink(check);
        println!(
            "=== {check}: broken by the seeds {seeds:?}. The first, shrunk:\n{}",
            story.tell()
        );
    }
    assert!(failing.is_empty(), "broken: {:?}", failing.keys());
}
