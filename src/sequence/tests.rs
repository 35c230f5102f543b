mod invariants;
mod native;
mod sequencer_dialect;
mod usages;
