//! Moves, replacements and orphans. All the other checks hold for them too.

use rollout_simulate::Reconciled;

use super::{Finding, Round};
use crate::combined::{
    oracle::settings_path,
    status::{is_ledger, is_terminating},
};

pub fn moves(round: &Round, done: &Reconciled) -> Finding {
    let keys = done.created.iter().chain(&done.deleted).map(|key| &**key);
    let mut changed = keys.chain(round.updated.iter().map(String::as_str));
    let key = changed.find(|key| round.is_moving && !round.is_stale(key) && !is_ledger(key))?;
    Some(format!("{key} was created, updated or deleted"))
}

pub fn in_place(round: &Round) -> Finding {
    round.survivors().find_map(|(key, old, new)| {
        let (_, component) = round.oracle.component(key).filter(|(_, it)| it.is_replaceable)?;
        let path = [settings_path(component.kind), &["version"]].concat();
        let [old, new] = [old, new].map(|it| path.iter().fold(it, |json, field| &json[field]));
        let has_drifted = !old.as_str().is_some_and(|it| it.starts_with('v'));
        let is_known = round.history.members.get(key).is_some_and(|it| !it.is_in_doubt);
        (old != new && !has_drifted && is_known).then(|| format!("{key} went from {old} to {new}"))
    })
}

pub fn orphans(round: &Round, done: &Reconciled) -> Finding {
    let is_lost = |key: &str| {
        let live = &round.before[key];
        round.oracle.orphans(key)
            && !is_terminating(live)
            && live["spec"]["managementPolicies"].is_null()
    };
    done.deleted.iter().find(|key| is_lost(key)).map(|key| format!("{key} could still delete"))
}
