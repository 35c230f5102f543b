//! No wanted object is deleted, nor a Usage between two that stay.

use rollout_simulate::{Cluster, Reconciled};

use super::{Finding, Round, ends};
use crate::combined::{
    consent::Consents,
    oracle::{Objects, Oracle},
    rollout_kind::{has_wanted_identity, is_in_gcp, is_request},
    spelling,
    status::is_terminating,
};

pub fn by_crossplane(round: &Round, done: &Reconciled) -> Finding {
    let oracle = round.oracle;
    let stays = |key: &str| oracle.wants(key) && round.seen.contains_key(key);
    let is_needed = |key: &str| {
        oracle.wants(key)
            || oracle.has_usages
                && oracle.deleted_rules.is_empty()
                && ends(&round.before[key]).is_some_and(|ends| ends.into_iter().all(stays))
    };
    let mut lost = done.deleted.iter().chain(&done.abandoned);
    lost.find(|key| is_needed(key) && !round.makes_way(key)).map(|key| format!("{key} was deleted"))
}

/// A replaced RolloutKind stays until the new one is in GCP.
pub fn requests(round: &Round, done: &Reconciled) -> Finding {
    let is_wanted = |object| has_wanted_identity(round.oracle, object);
    let is_replaced = round.seen.values().any(|it| is_wanted(it) && is_in_gcp(it));
    let mut deleted = done.deleted.iter().map(|key| (key, &round.before[&**key]));
    let (key, _) = deleted
        .find(|(_, it)| is_request(it) && (is_wanted(it) || !is_replaced && !is_terminating(it)))?;
    Some(format!("{key} was deleted"))
}

pub fn by_replay(
    oracle: &Oracle,
    consents: &Consents,
    before: &Objects,
    cluster: &Cluster,
) -> Finding {
    let mut intact = before.iter().filter(|(_, it)| it["metadata"]["deletionTimestamp"].is_null());
    let is_deleted = |key| {
        cluster
            .get(&spelling::live(cluster, key))
            .is_none_or(rollout_wire::Document::is_being_deleted)
    };
    let lost = intact.find(|(key, it)| {
        is_deleted(key) && (oracle.wants(key) || consents.must_stay(oracle, key, it))
    });
    lost.map(|(key, _)| format!("the Usage controller deleted {key}"))
}
