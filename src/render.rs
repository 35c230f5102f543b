//! Makes each wanted body.

pub mod compose;
pub mod labels;
pub mod revision;
pub mod roster;
pub mod templates;
