mod cluster;
mod enrolment;
mod rollouts;
mod unreliable;
