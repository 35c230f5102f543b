//! `status`, `approve`, `suspend` and `resume`, and the cluster that `plan` reads. It prints nothing.

mod connection;
mod describe;
mod find;
mod rollout;
mod steer;
mod wait;

pub use self::{
    connection::{Access, Connection},
    describe::{details, json, prospect, table},
    find::{Found, Scope, Target, list, one},
    rollout::Rollout,
    steer::{Choice, approve, choose, set_suspended},
    wait::{Verdict, verdict},
};

#[cfg(test)]
mod tests;
