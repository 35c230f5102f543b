//! Tests of what takes more than one stage, by feature.

mod combined;
mod holding;
mod live_state;
mod ordering;
mod pacing;
mod random_rules;
mod readiness;
mod reporting;
mod sequencer_dialect;
mod two_steps;
mod usage_removal;
mod usages;
