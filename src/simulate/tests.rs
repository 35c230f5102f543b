//! The simulator's own tests.

mod recorded;
