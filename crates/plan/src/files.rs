//! The files that a command reads, and what is in them.

pub mod expressions;
pub mod manifests;
pub mod schemas;
pub mod steps;
pub mod xr_fields;
pub mod yaml;
