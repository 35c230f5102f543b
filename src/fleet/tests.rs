mod cluster;
mod edits;
mod enrolment;
mod fixes;
mod rollouts;
mod troubled;
mod unreliable;
