//! The members' controllers: the simulator's provider, or Crossplane for a nested XR.

use rollout_core::kube::names;
use rollout_simulate::{Act, Cluster};
use rollout_wire::Value;
use serde_json::{Value as Json, json};

use super::{
    setup::{FIRST_BAD, Index, Kind, SUBTLY_BAD, Setup, key},
    sight::{Health, Sight, checks},
};

/// The controller finishes its work, or fails at it.
pub fn work(setup: &Setup, cluster: &mut Cluster, at: Index) {
    let Some(sight) = cluster.get(&key(at)).map(Sight::of) else { return };
    if sight.version >= FIRST_BAD || setup.broken == Some(at) {
        act(setup, cluster, at, Act::Fail);
    } else if sight.health != Health::Well || !has_seen_spec(cluster, &key(at)) {
        act(setup, cluster, at, Act::Finish);
    }
}

pub fn run_checks(cluster: &mut Cluster) {
    for key in checks(cluster) {
        let versions = cluster.get(&key).unwrap().to_json().unwrap()["spec"]["versions"].take();
        let is_bad = versions.as_array().unwrap().contains(&json!(format!("v{SUBTLY_BAD}")));
        if is_bad { cluster.fail(&key) } else { cluster.settle(&key) }.unwrap();
    }
}

pub fn act(setup: &Setup, cluster: &mut Cluster, at: Index, act: Act) {
    let key = &key(at);
    let Some(sight) = cluster.get(key).map(Sight::of) else { return };
    match (sight.health, setup.kind) {
        (Health::Paused, _) => {}
        (_, Kind::Bucket) => _ = cluster.act(key, act),
        (_, Kind::Nested) => act_as_crossplane(cluster, key, sight, act),
    }
}

fn act_as_crossplane(cluster: &mut Cluster, key: &str, sight: Sight, act: Act) {
    report(cluster, key, "Synced", true, "ReconcileSuccess");
    match act {
        Act::Start if sight.health == Health::Well => {}
        Act::Start => report(cluster, key, "Sequenced", false, "Soaking"),
        Act::Fail => report(cluster, key, "Sequenced", false, "Paused"),
        Act::Degrade | Act::LoseStamp => report(cluster, key, "Ready", false, "Creating"),
        Act::Finish => {
            report(cluster, key, "Ready", true, "Available");
            report(cluster, key, "Sequenced", true, "Released");
            // Only the oracle reads this: an XR has no `forProvider` for it to mirror.
            let running = json!({"version": format!("v{}", sight.version)});
            set_status(cluster, key, "atProvider", (&running).into());
        }
    }
}

pub fn pause(cluster: &mut Cluster, at: Index, is_paused: bool) {
    let key = &key(at);
    let was_paused = cluster.get(key).map(|live| Sight::of(live).health == Health::Paused);
    if was_paused.is_none_or(|it| it == is_paused) {
        return;
    }
    let value = if is_paused { json!("true") } else { Json::Null };
    cluster.update_as("kubectl", key, &["metadata", "annotations", names::PAUSED], &value);
    let reason = if is_paused { "ReconcilePaused" } else { "ReconcileSuccess" };
    report(cluster, key, "Synced", !is_paused, reason);
}

fn has_seen_spec(cluster: &Cluster, key: &str) -> bool {
    cluster.get(key).is_some_and(|live| {
        let stamp = live.condition("Synced").and_then(|it| it.0.number(&["observedGeneration"]));
        stamp == live.number(&["metadata", "generation"])
    })
}

fn report(cluster: &mut Cluster, key: &str, kind: &str, is_true: bool, reason: &str) {
    let live = cluster.get(key).unwrap();
    let condition = json!({
        "type": kind, "status": if is_true { "True" } else { "False" }, "reason": reason,
        "observedGeneration": live.number(&["metadata", "generation"]),
    });
    let others = live.conditions().filter(|it| it.field("type") != kind);
    let all: Vec<Value> = others.map(|it| it.0.into()).chain([(&condition).into()]).collect();
    set_status(cluster, key, "conditions", all.into());
}

fn set_status(cluster: &mut Cluster, key: &str, field: &str, value: Value) {
    let mut live = cluster.get(key).unwrap().clone();
    live.set(&["status", field], value).unwrap();
    cluster.put(key.into(), live);
}
