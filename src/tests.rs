//! Tests of what takes more than one stage, by feature.

mod combined;
mod fleet;
mod gates;
mod holding;
mod live_state;
mod ordered_updates;
mod ordering;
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
