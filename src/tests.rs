//! Tests of what takes more than one stage, by feature.

mod ordering;
mod pacing;
mod random_rules;
mod readiness;
mod reporting;
mod sequencer_dialect;
mod usages;
