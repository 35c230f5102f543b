use std::sync::Arc;

use rollout_base::{fault::Fault, limits::Exhausted};
use rollout_wire::{Malformed, Text, Unreadable};

/// Why an expression has no value. None of these holds an operand, which could be a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum EvalError {
    #[error("{}", missing(field.as_deref()))]
    Missing {
        /// Known only if the expression spells it out.
        field: Option<Text>,
        /// It belongs in a status, so a controller may yet write it.
        in_status: bool,
        /// It belongs in `object`.
        in_object: bool,
    },
    #[error("the result is absent or null; give a default with orValue, as in x.?y.orValue(1)")]
    Absent,
    #[error("the result has type {0}, but must be true or false")]
    NotBool(&'static str),
    #[error("the result must be a string, a number or a boolean")]
    NotScalar,
    #[error("{function} does not take ({types}); use {usage}")]
    Types { function: &'static str, types: String, usage: &'static str },
    #[error("{function} failed: {what} is over the limit of {limit} {unit}")]
    OverLimit { function: &'static str, what: &'static str, limit: usize, unit: &'static str },
    #[error("{function} failed: {why}")]
    Failed { function: &'static str, why: &'static str },
    #[error("a value of type {0} has no JSON form")]
    NotJson(&'static str),
    /// Why a variable, a group or a look-up has no value. It is shared by all that read it.
    #[error("{0}")]
    Named(Arc<Fault>),
    #[error("a value is {0}")]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
}

impl From<Malformed> for EvalError {
    fn from(malformed: Malformed) -> Self {
        Self::Unreadable(malformed.into())
    }
}

fn missing(field: Option<&str>) -> String {
    match field {
        Some(field) => format!(
            "no such field {}; if it is optional, give a default with .?field.orValue(…)",
            rollout_base::fault::quote(field)
        ),
        None => "no such key or index; if it is optional, use [?key].orValue(…)".to_owned(),
    }
}
