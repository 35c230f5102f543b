mod cluster;
mod enrolment;
mod fixes;
mod rollouts;
mod troubled;
mod unreliable;
