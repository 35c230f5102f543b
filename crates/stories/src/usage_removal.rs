//! Usages, and what they protect, leave without a refusal or a replay.

use rollout_base::limits;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::json;

use crate::harness::{Case, World, join};

fn world(sequence: &str, keys: &[&str]) -> World {
    let input = format!(
        "{{enableDeletionSequencing: true, replayDeletion: true, rules: [{{sequence: {sequence}}}]}}"
    );
    let mut world = World::new(&input, "{}");
    world.marks_ready = true;
    world.earlier.extend(keys.iter().map(|key| ((*key).to_owned(), thing(key))));
    world.converge();
    world
}

/// Makes a change after a refused deletion of `db`, in both dialects, and checks that `db` stays.
fn assert_no_replay(change: fn(&mut World)) {
    for api_version in ["rollout.fn.crossplane.io/v1beta1", "sequencer.fn.crossplane.io/v1beta1"] {
        let mut world = world("[db, app]", &["db", "app"]);
        world.input["apiVersion"] = api_version.into();
        world.input.as_object_mut().unwrap().remove("settleTime");
        world.converge();
        let uid = world.get("db")["metadata"]["uid"].take();
        assert!(!world.cluster.delete("db").unwrap());
        change(&mut world);
        world.converge();
        world.converge();
        assert!(!world.keys().contains("usage"), "{api_version}");
        assert_eq!(world.get("db")["metadata"]["uid"], uid, "{api_version}");
    }
}

#[test]
fn an_old_refusal_is_not_replayed_when_the_user_goes() {
    assert_no_replay(|world| drop(world.earlier.remove("app")));
}

#[test]
fn an_old_refusal_is_not_replayed_when_usages_are_switched_off() {
    assert_no_replay(|world| world.input["enableDeletionSequencing"] = false.into());
}

#[test]
fn an_old_refusal_is_not_replayed_when_an_undo_lands_on_the_dying_usage() {
    assert_no_replay(|world| {
        for is_enabled in [false, false, true] {
            world.input["enableDeletionSequencing"] = is_enabled.into();
            world.reconcile();
        }
        world.settle_all();
        world.input["enableDeletionSequencing"] = false.into();
    });
}

#[test]
fn a_resource_is_held_until_its_usages_are_really_gone_and_updates_go_on() {
    let mut world = world("[db-.*, app-.*]", &["db-1", "db-2", "db-3", "app-1", "app-2"]);
    world.input["orderRemovals"] = false.into();
    world.earlier.retain(|key, _| !["db-2", "db-3"].contains(&&**key));
    assert_eq!(world.reconcile().deleted.len(), 4);

    world.earlier.get_mut("app-1").unwrap()["spec"] = json!({"size": 2});
    let round = world.reconcile();
    assert_eq!(
        (round.is_aborted(), round.deleted.len(), join(&round.updated)),
        (false, 0, "app-1".into())
    );
    assert_eq!(
        world.condition("Sequenced"),
        "Waiting: kept until their Usages are gone: db-2, db-3; in flight: app-1"
    );
    assert!(world.is_ready());

    world.settle_all();
    assert_eq!(join(&world.reconcile().deleted), "db-2 db-3");
}

#[test]
fn that_holds_when_the_xrs_conditions_lag_behind_its_references() {
    let (lagging, failed, crossplane_1) = (("True", Some(1)), ("False", Some(2)), ("True", None));
    for (synced, generation) in [lagging, failed, crossplane_1] {
        let mut world = world("[db, app]", &["db", "app"]);
        world.earlier.remove("db");
        assert_eq!(join(&world.reconcile().deleted), "app-db-usage");
        world.cluster.update_as("usages", "db", &["metadata", "labels"], &json!({}));
        let conditions = json!([
            {"type": "Sequenced", "status": "True"},
            {"type": "Synced", "status": synced, "observedGeneration": generation},
        ]);
        world.cluster.xr.set(&["status", "conditions"], &conditions).unwrap();
        world.cluster.xr.set(&["metadata", "generation"], &json!(2)).unwrap();
        assert_eq!(join(&world.reconcile().deleted), "", "Synced is {synced} at {generation:?}");
    }
}

#[test]
fn that_holds_when_the_rule_goes_in_the_same_change() {
    let mut world = world("[db, app]", &["db", "app"]);
    world.earlier.clear();
    world.input["rules"] = json!([]);
    world.input["orderRemovals"] = false.into();
    assert_eq!(join(&world.reconcile().deleted), "app app-db-usage");
    assert!(!world.reconcile().is_aborted());
    assert!(world.converge().iter().all(|round| !round.is_aborted()));
    assert_eq!(world.keys(), "");
}

#[test]
fn that_holds_when_usages_were_switched_off_just_before() {
    let mut world = world("[db, app]", &["db", "app"]);
    world.input["enableDeletionSequencing"] = false.into();
    world.reconcile();
    world.earlier.remove("db");
    assert!(world.converge().iter().all(|round| !round.is_aborted()));
    assert_eq!(world.keys(), "app");
}

#[test]
fn a_usage_bridges_a_step_that_is_switched_off() {
    let mut world = world("[network, db, app]", &["network", "db", "app"]);
    world.earlier.remove("db");
    assert!(world.converge().iter().all(|round| !round.is_aborted()));
    assert_eq!(world.keys(), "app app-network-usage network");
}

#[test]
fn a_scale_down_cures_too_many_usages() {
    let side = limits::USAGES.isqrt() + 1;
    let keys = |tier: &str, count: usize| {
        (0..count).map(|n| format!("{tier}-{n}")).collect::<Vec<_>>().join(" ")
    };
    let case = Case::native("enableDeletionSequencing: true")
        .set(&["input", "rules"], yaml("[{sequence: [a-.*, b-.*]}]"))
        .observed(&keys("a", side))
        .observed(&keys("b", side))
        .desired(&keys("a", side));
    assert_has(&case.clone().desired(&keys("b", side)).fatal(), &["limit"]);
    assert_eq!(case.desired(&keys("b", 2)).keys().matches("-usage").count(), 2 * side);
}

#[test]
fn a_usage_that_a_restore_has_left_without_an_owner_is_adopted_before_it_goes() {
    let mut world = world("[db, app]", &["db", "app"]);
    let keys = world.keys();
    let usage = keys.split(' ').find(|key| key.contains("usage")).unwrap();
    world.cluster.update_as("restore", usage, &["metadata", "ownerReferences"], &json!([]));
    world.earlier.clear();
    assert_eq!(join(&world.reconcile().deleted), "app");
    world.converge();
    assert_eq!(world.keys(), "");
}
