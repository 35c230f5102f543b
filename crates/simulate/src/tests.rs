//! How a reconcile ends when a write is stale, refused or interrupted.

use rollout_core::input::DEFAULT_TTL;
use rollout_testkit::xr;
use rollout_wire::{Document, Resource, Response, State, Text};
use serde_json::json;

use crate::{Cluster, Interruption, LEDGER_KEY, Reconciled, Step};

const VERSION: [&str; 2] = ["metadata", "resourceVersion"];

fn cluster() -> Cluster {
    Cluster { has_admission: true, ..Cluster::new((&xr("{}")).into()) }
}

/// Sends `a` and the ledger with this value, and with the versions that were observed.
fn send(cluster: &mut Cluster, value: &str) -> Reconciled {
    let step: Step = Box::new(|request| {
        let resource = |key| {
            let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"value": value}});
            let mut body = Document::from(&body);
            if let Some(version) = request.observed.get(key).and_then(|it| it.body().at(&VERSION)) {
                body.set(&VERSION, version).unwrap();
            }
            (Text::from(key), Resource::new(body))
        };
        let desired = State::default().with_resources(["a", LEDGER_KEY].map(resource).into());
        Response::new(request, desired, DEFAULT_TTL)
    });
    cluster.reconcile_declaring(&mut [step], &[]).unwrap()
}

fn values(cluster: &Cluster) -> [&str; 2] {
    ["a", LEDGER_KEY].map(|key| cluster.get(key).unwrap().str(&["data", "value"]))
}

#[test]
fn a_ledger_made_from_a_stale_one_conflicts_after_the_others_have_landed() {
    let mut cluster = cluster();
    send(&mut cluster, "1");
    cluster.stale.insert(LEDGER_KEY.into(), cluster.get(LEDGER_KEY).unwrap().clone());
    assert!(!send(&mut cluster, "2").conflicted);
    assert!(send(&mut cluster, "3").conflicted);
    assert_eq!(values(&cluster), ["3", "2"]);
    cluster.stale.clear();
    assert!(!send(&mut cluster, "3").conflicted);
    assert!(send(&mut cluster, "3").changed_nothing());
}

#[test]
fn an_xr_is_unsynced_while_an_apply_is_refused() {
    let synced = |cluster: &Cluster| {
        cluster.xr.condition("Synced").map(|it| (it.is_true(), it.field("message").to_owned()))
    };
    let mut cluster = cluster();
    send(&mut cluster, "1");
    assert_eq!(synced(&cluster), None);
    cluster.refusing.insert("a".into());
    send(&mut cluster, "2");
    assert_eq!(synced(&cluster), Some((false, "Unsynced resources: a".to_owned())));
    cluster.refusing.clear();
    send(&mut cluster, "2");
    assert_eq!(synced(&cluster), Some((true, String::new())));
}

#[test]
fn an_interruption_aborts_one_reconcile_after_some_applies() {
    let mut cluster = cluster();
    send(&mut cluster, "1");
    cluster.interruption = Some(Interruption::Before(LEDGER_KEY.into()));
    assert!(send(&mut cluster, "2").is_aborted());
    assert_eq!(values(&cluster), ["2", "1"]);
    assert!(!send(&mut cluster, "2").is_aborted());
}
