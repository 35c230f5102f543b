//! Tests of what takes more than one stage, by feature.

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
mod composite;
mod for_each;
mod gates;
mod holding;
mod live_state;
mod lookups;
mod ordered_updates;
mod ordering;
mod paced;
mod pacing;
mod random_rules;
mod readiness;
mod records;
mod removal_marks;
mod removals;
mod repairs;
mod replacements;
mod reporting;
mod sequencer_dialect;
mod settling;
mod stages;
mod two_steps;
mod usage_removal;
mod usages;
mod variables;
