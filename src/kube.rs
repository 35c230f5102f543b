//! What Kubernetes and Crossplane objects mean.

pub mod health;
pub mod managed_fields;
pub mod names;
pub mod recognize;
