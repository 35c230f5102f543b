//! What a rollout promises, whatever befalls it.
//!
//! 1. No member gets a revision beyond the stage that the last passed gate allows. A gate passes
//!    only after an unbroken healthy soak, a check of its own that has passed or is accepted, and
//!    with a token that it printed.
//! 2. A fix goes to the members that the change has touched before it goes to any other.
//! 3. No more members than the cap are in flight, and those that are down count against a healthy one.
//! 4. Failures beyond the budget stop a change until they recover, or a new target or a token comes.
//! 5. A rollback waits for no gate.
//! 6. `Released` means that every member has its revision, and that no gate is left.
//! 7. No live member is updated or removed while the XR is suspended or its ledger is missing.
//! 8. No wanted live member is dropped.
//! 9. A member is written at most twice for a revision, and nothing is written at rest.
//! 10. Time, the printed tokens, or an edit that replaces a bad revision bring every rollout to its end.
//!
//! The oracle sees the cluster, the XR's conditions and the tokens given. It never reads the ledger.
//!
//! `STORIES=2000` plays more stories, and `STORIES=70..71` only one. `DEPTH=4` explores further.

mod controllers;
mod ending;
mod events;
mod explore;
mod oracle;
mod plot;
mod run;
mod setup;
mod sight;
mod story;

use std::{collections::BTreeMap, ops::Range};

use self::{oracle::Promise, story::Story};

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(chosen) = std::env::var("STORIES") else { return default };
    let (first, end) = chosen.split_once("..").unwrap_or(("0", &chosen));
    first.parse().unwrap()..end.parse().unwrap()
}

fn assert_kept(seeds: Range<u64>, generate: fn(u64) -> Story) {
    let mut failing: BTreeMap<Promise, Vec<u64>> = BTreeMap::new();
    for seed in seeds {
        if let Err(broken) = generate(seed).play() {
            failing.entry(broken.promise).or_default().push(seed);
        }
    }
    for (promise, seeds) in &failing {
        let story = generate(seeds[0]).shrink(*promise).tell();
        println!("=== {promise:?}: broken by the seeds {seeds:?}. The first, shrunk:\n{story}");
    }
    assert!(failing.is_empty(), "broken: {failing:?}");
}

#[test]
fn a_small_group_keeps_every_promise() {
    assert_kept(seeds(0..60), Story::of_a_few);
}

#[test]
fn a_group_of_hundreds_keeps_every_promise() {
    assert_kept(seeds(0..2), Story::of_hundreds);
}

#[test]
fn three_members_and_two_gates_keep_every_promise_in_every_order_of_events() {
    let depth = std::env::var("DEPTH").map_or(2, |depth| depth.parse().unwrap());
    let explored = explore::every_order(depth);
    println!("{} states to a depth of {depth}", explored.states);
    for (promise, story) in &explored.shortest {
        println!("=== {promise:?}:\n{}", story.tell());
    }
    assert!(explored.shortest.is_empty(), "broken: {:?}", explored.shortest.keys());
}
