//! What Kubernetes and Crossplane objects mean.

pub mod applied;
pub mod check;
pub mod cron;
pub mod data_kinds;
pub mod earlier_revisions;
pub mod effect;
pub mod fleet_mark;
pub mod guard;
pub mod handover;
pub mod health;
pub mod hold;
pub mod ledger;
pub mod managed_fields;
pub mod mirror;
pub mod names;
mod normal;
pub mod order_marks;
pub mod query;
pub mod recognize;
pub mod record;
pub mod reports;
pub mod request;
pub mod sight;
