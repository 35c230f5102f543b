//! A rollout starts no more members than its cap, and no sound one while others fill the cap.

use serde_json::Value as Json;

use super::{Finding, Round};
use crate::{
    kube::names,
    tests::combined::oracle::{Objects, is_ready},
};

pub fn check(round: &Round) -> Finding {
    let groups = round.oracle.composition.components.iter().enumerate();
    groups.filter_map(|(at, group)| Some((at, group.pacing?.cap))).find_map(|(at, cap)| {
        let keys = round.oracle.keys_of(at);
        // A lagging cache may let a rollout pass its cap for a moment.
        if keys.iter().any(|key| round.is_stale(key)) {
            return None;
        }
        let (started, mut busy): (Vec<_>, Vec<_>) =
            keys.iter().partition(|key| revision(round.before, key) != revision(round.after, key));
        let disturbs = started.iter().any(|key| round.before.get(*key).is_none_or(is_ready));
        busy.retain(|key| disturbs && round.before.get(*key).is_some_and(is_in_flight));
        (started.len() + busy.len() > cap)
            .then(|| format!("{started:?} started beside {busy:?}, with a cap of {cap}"))
    })
}

fn revision<'a>(objects: &'a Objects, key: &str) -> Option<&'a Json> {
    objects.get(key).map(|object| &object["metadata"]["annotations"][names::REVISION])
}

/// A member that has failed may have given up its place.
fn is_in_flight(member: &Json) -> bool {
    let mut conditions = member["status"]["conditions"].as_array().into_iter().flatten();
    !is_ready(member) && !conditions.any(|it| it["type"] == "Synced" && it["status"] == "False")
}
