//! The labels of `orderRemovals` and the look-ups by them: their format, and what they cost.

use rollout_core::kube::names;
use rollout_testkit::{assert_has, yaml};
use rollout_wire::{Request, Resource, Response, State};
use serde_json::{Value as Json, json};

use super::removals::{managed, ordered, three_levels};
use crate::harness::{FUNCTION, World, join};

fn marks(world: &World, key: &str) -> Json {
    let mut labels = world.get(key)["metadata"]["labels"].take();
    labels.as_object_mut().unwrap().retain(|label, _| {
        label.strip_prefix(names::ORDER_PREFIX).is_some_and(|rest| !rest.starts_with("at."))
    });
    labels
}

/// The first call of a reconcile, before Crossplane has answered any look-up.
fn first_call(world: &World) -> Response {
    let desired =
        world.earlier.iter().map(|(key, body)| (key.as_str().into(), Resource::new(body.into())));
    let request = Request {
        observed: world.cluster.observe(),
        desired: State::default().with_resources(desired.collect()),
        input: Some((&world.input).into()),
        ..Request::default()
    };
    FUNCTION.respond(&request, world.cluster.now)
}

fn kinds_looked_up(world: &World) -> Vec<String> {
    let required = first_call(world).requirements.unwrap_or_default().resources;
    required.into_values().map(|selector| selector.kind).collect()
}

#[test]
fn the_format_is_frozen() {
    let frozen = yaml(include_str!("../../../tests/fixtures/order-marks-v1.yaml"));
    let mut world = World::new(&frozen["input"].to_string(), "{}");
    world.roll();
    world.reconcile();
    let written: Json =
        world.keys().split(' ').map(|key| (key.to_owned(), marks(&world, key))).collect();
    assert_eq!(written, frozen["labels"]);

    world.input = json!({"apiVersion": names::API_VERSION, "allowRemoval": [".*"]});
    let rounds = world.converge().into_iter().filter(|round| !round.deleted.is_empty());
    assert_eq!(rounds.map(|round| join(&round.deleted)).collect::<Json>(), frozen["removed"]);
}

#[test]
fn turning_it_on_and_off_changes_metadata_only() {
    let deployment =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 2}});
    let mut world = World::new("{orderRemovals: false, rules: [{sequence: [db, app]}]}", "{}");
    world.earlier.extend([("db".into(), managed("db")), ("app".into(), deployment)]);
    world.roll();
    let state = |world: &World| {
        ["db", "app"]
            .map(|key| world.get(key))
            .map(|it| (it["spec"].clone(), it["metadata"]["uid"].clone()))
    };
    let (before, labels) = (state(&world), world.get("db")["metadata"]["labels"].take());
    for is_on in [true, false] {
        world.input["orderRemovals"] = is_on.into();
        world.converge();
        assert_eq!(state(&world), before);
        assert_eq!(marks(&world, "db") != json!({}), is_on);
    }
    assert_eq!(world.get("db")["metadata"]["labels"], labels);
}

#[test]
fn an_xr_at_rest_looks_nothing_up_and_writes_nothing() {
    let mut world = three_levels();
    assert_eq!(first_call(&world).requirements, None);
    world.unwant("vm-1 vm-2");
    world.removal_waves();
    assert_eq!(first_call(&world).requirements, None);
    assert!(world.reconcile().changed_nothing());
}

#[test]
fn a_kind_is_forgotten_once_none_of_it_is_left() {
    let mut world = three_levels();
    world.unwant("vm-1 vm-2");
    world.removal_waves();
    world.unwant("subnet");
    assert_eq!(kinds_looked_up(&world), ["Network", "Subnet"]);
}

#[test]
fn a_kind_is_not_looked_up_before_what_may_define_it_is_ready() {
    let mut world = World::new("{orderRemovals: true, rules: [{sequence: [crd, widget]}]}", "{}");
    world.want("crd widget");
    world.reconcile();
    assert_eq!(kinds_looked_up(&world), ["Crd"]);
}

#[test]
fn look_ups_follow_the_kinds_and_not_the_count() {
    let mut world = ordered("rules: [{sequence: [network, subnet-.*, vm-.*]}]", "network");
    let live = world.get("network");
    let keys: Vec<String> =
        (0..1_000).map(|n| format!("{}-{n}", ["subnet", "vm"][n % 2])).collect();
    world.want(&keys.join(" "));
    world.input["rules"][0]["deleteOnly"] = true.into();
    for key in &keys {
        let mut object = managed(key);
        object["status"] = live["status"].clone();
        world.cluster.put(key.as_str().into(), (&object).into());
    }
    for (key, sent) in first_call(&world).desired.resources {
        world.cluster.put(key, sent.body().clone());
    }
    world.earlier.clear();
    assert_eq!(kinds_looked_up(&world), ["Network", "Subnet", "Vm"]);
}

#[test]
fn without_an_answer_nothing_is_deleted_or_created() {
    let mut world = three_levels();
    world.unwant("vm-2");
    world.want("vm-3");
    let response = first_call(&world);
    let sent: Vec<&str> = response.desired.resources.iter().map(|(key, _)| &**key).collect();
    assert_eq!(sent, ["network", "subnet", "vm-1", "vm-2"]);
}

#[test]
fn an_object_that_only_has_our_labels_is_ignored() {
    let mut world = three_levels();
    let mut copy = world.get("vm-1");
    copy["metadata"]["name"] = "copy".into();
    copy["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    copy["metadata"]["ownerReferences"][0]["uid"] = "another-xr".into();
    world.cluster.others.push((&copy).into());
    world.earlier.clear();
    assert_eq!(world.removal_waves(), ["vm-1 vm-2", "subnet", "network"]);
}

#[test]
fn a_corrupt_or_newer_mark_is_fatal_and_says_the_way_out() {
    let base = marks(&three_levels(), "subnet").as_object().unwrap().keys().next().unwrap().clone();
    for (suffix, value, why) in [
        ("", "v2", "newer release"),
        (".chain.first", "", "corrupt"),
        (".kind.00000000", "Missing.v1.example.org", "corrupt"),
    ] {
        let mut world = three_levels();
        let label = format!("{base}{suffix}");
        let path = ["metadata", "labels", &label];
        world.cluster.update_as("kubectl", "subnet", &path, &value.into());
        assert_has(&world.try_reconcile().err().unwrap(), &["subnet", &label, why, "remove it"]);
        world.cluster.update_as("kubectl", "subnet", &path, &Json::Null);
        assert_eq!(world.removed(), "");
    }
}
