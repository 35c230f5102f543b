//! An apply gives an object the whole wanted body, or changes nothing but our marks.

use rollout_core::kube::names;
use rollout_simulate::RESOLVER;
use serde_json::{Value as Json, json};

use super::{Finding, Round, ends};
use crate::combined::{
    oracle::{DEFAULT_CLASS, covers, pointers, settings_path, without_our_marks},
    rollout_kind,
    run::values,
    spelling,
    status::is_ledger,
};

pub fn now(round: &Round) -> Finding {
    // From a lagging cache, a held object may go back a revision.
    let mut changed = round
        .survivors()
        .filter(|(key, old, new)| old != new && !round.is_stale(key) && !is_ledger(key));
    changed.find_map(|(key, old, new)| {
        let wanted = round.oracle.body(key, round.seen).filter(|_| round.oracle.wants(key));
        let is_released = wanted.is_some_and(|wanted| covers(new, &wanted))
            || rollout_kind::is_as_wanted(round.oracle, new);
        let (mut old, new) = (content(old), content(new));
        if round.oracle.orphans(key) && new["spec"]["managementPolicies"].is_array() {
            old["spec"]["managementPolicies"] = new["spec"]["managementPolicies"].clone();
        }
        (!is_released && old != new).then(|| format!("{key} went from\n  {old}\nto\n  {new}"))
    })
}

/// When the reference resolver next applies, it lets go of all that it took.
pub fn later(round: &Round) -> Finding {
    let mut applied =
        round.survivors().filter(|(key, ..)| round.is_applied(key) && !round.is_stale(key));
    applied.find_map(|(key, _, new)| {
        let live_key = &spelling::live(round.cluster, key);
        let mut entries = round.cluster.get(live_key)?.list(&["metadata", "managedFields"]).maps();
        entries.find(|entry| entry.text(&["manager"]).is_some_and(|it| it == RESOLVER))?;
        let mut cluster = round.cluster.clone();
        cluster.apply_as(RESOLVER, live_key, json!({}));
        let later = values(cluster.get(live_key)?);
        let fields = pointers(&round.oracle.body(key, round.seen)?);
        let lost =
            fields.iter().find(|it| new.pointer(it).is_some() && later.pointer(it).is_none());
        lost.map(|field| format!("{key} would lose {field}"))
    })
}

/// The settings before and after, of each object that had a revision and has one.
fn tracked_settings<'r>(round: &'r Round) -> impl Iterator<Item = (&'r str, [&'r Json; 2])> {
    round.survivors().filter_map(|(key, old, new)| {
        let path = settings_path(round.oracle.component(key)?.1.kind);
        let is_tracked = |it: &Json| it["metadata"]["annotations"][names::REVISION].is_string();
        let settings = [old, new].map(|it| path.iter().fold(it, |json, field| &json[field]));
        (is_tracked(old) && is_tracked(new)).then_some((key, settings))
    })
}

/// No body has the default, so it can go only if a hold has made it Crossplane's.
pub fn defaults(round: &Round) -> Finding {
    tracked_settings(round)
        .find(|(_, [old, new])| old["class"] == DEFAULT_CLASS && new["class"].is_null())
        .map(|(key, _)| format!("{key} lost its default class"))
}

pub fn dropped(round: &Round) -> Finding {
    let leaves_v2 = |[old, new]: &[&Json; 2]| old["version"] == "v2" && new["version"] != "v2";
    tracked_settings(round)
        .filter(|(key, settings)| leaves_v2(settings) && !round.is_stale(key))
        .find(|(_, [_, new])| !new["feature"].is_null())
        .map(|(key, _)| format!("{key} kept the feature of version 2"))
}

fn content(object: &Json) -> Json {
    let mut content = without_our_marks(object);
    // A mark moves a Deployment's generation, and a deletion sets the rest.
    content["metadata"]["generation"].take();
    content["metadata"]["deletionTimestamp"].take();
    content["metadata"]["labels"]["crossplane.io/composite"].take();
    // A Usage's replay is turned off before it goes.
    if ends(object).is_some() {
        content["spec"]["replayDeletion"].take();
    }
    content
}
