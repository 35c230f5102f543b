mod cluster;
mod edits;
mod endings;
mod enrolment;
mod fixes;
mod rollouts;
mod troubled;
mod unreliable;
