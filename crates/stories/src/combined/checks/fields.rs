//! A wanted object keeps each field that is still wanted, and those that others gave it.

use serde_json::Value as Json;

use super::{Finding, Round};
use crate::combined::{
    events::DISK_SIZE,
    oracle::{DEFAULT_CLASS, pointers},
};

/// There is one only once a sidecar has been added.
const SECOND_CONTAINER: &str = "/spec/template/spec/containers/1";

pub fn check(round: &Round) -> Finding {
    let mut changed =
        round.survivors().filter(|(key, old, new)| old != new && round.oracle.wants(key));
    changed.find_map(|(key, old, new)| {
        let mut kept = pointers(&round.oracle.body(key, round.seen)?);
        // A hold from a lagging cache goes back to the body that this shows, which had no default.
        let was_sent = |value: &Json| value != DEFAULT_CLASS || !round.is_stale(key);
        kept.retain(|field| round.seen[key].pointer(field).is_some_and(was_sent));
        kept.extend([format!("/{}", DISK_SIZE.join("/")), SECOND_CONTAINER.to_owned()]);
        let lost = kept.iter().find(|it| old.pointer(it).is_some() && new.pointer(it).is_none());
        lost.map(|field| format!("{key} lost {field}"))
    })
}
