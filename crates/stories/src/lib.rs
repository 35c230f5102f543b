//! Tests that call the whole function, by feature. They are a crate of their own because most need
//! the simulator, which itself needs the core.

#![cfg(test)]

/// One test for each case, whose result must be Fatal and hold the message.
macro_rules! fatal {
    ($($name:ident: $case:expr => $message:expr,)*) => {$(
        #[test]
        fn $name() {
            let fatal = $case.fatal();
            assert!(fatal.contains($message), "{fatal}");
        }
    )*};
}

mod combined;
mod compose;
mod composite;
mod copied_marks;
mod departures;
mod failing;
mod fleet;
mod for_each;
mod harness;
mod holding;
mod labels;
mod limits;
mod live_state;
mod lookups;
mod moved;
mod ordered_updates;
mod ordering;
mod orphan;
mod paced;
mod promises;
mod protect_composite;
mod protection;
mod random_rules;
mod readiness;
mod removal_marks;
mod removals;
mod replace;
mod replacements;
mod reporting;
mod rollout;
mod secrets;
mod selectors;
mod sequencer_dialect;
mod simulator;
mod templates;
mod two_steps;
mod usage_removal;
mod usages;
mod variables;
