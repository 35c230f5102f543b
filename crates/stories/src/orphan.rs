//! `orphan` lets a managed resource leave while its external resource stays.

use rollout_core::kube::names;
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use crate::{harness::World, protection::shop};

/// The spec that the resource has when it is dropped.
fn last_spec(world: &mut World, key: &str) -> Json {
    world.earlier.remove(key);
    for _ in 0..10 {
        let spec = world.get(key)["spec"].clone();
        if world.reconcile().deleted.iter().any(|deleted| deleted == key) {
            return spec;
        }
    }
    panic!("it stays: {}", world.sequenced());
}

#[test]
fn it_is_dropped_without_a_token_once_its_policy_keeps_the_external_resource() {
    let all = "[Observe, Create, Update, LateInitialize]";
    for (group, policy, kept) in [
        (
            "sql.gcp.upbound.io",
            "{deletionPolicy: Delete, managementPolicies: ['*']}",
            "{deletionPolicy: Orphan, managementPolicies: ['*']}",
        ),
        (
            "sql.gcp.upbound.io",
            "{deletionPolicy: Orphan, managementPolicies: [Observe, Delete]}",
            "{deletionPolicy: Orphan, managementPolicies: [Observe]}",
        ),
        (
            "sql.gcp.m.upbound.io",
            "{managementPolicies: ['*']}",
            &format!("{{managementPolicies: {all}}}"),
        ),
        ("sql.gcp.m.upbound.io", "{}", &format!("{{managementPolicies: {all}}}")),
    ] {
        let spec = |policy| {
            let mut spec = yaml(policy);
            spec["forProvider"] = json!({"tier": "s"});
            spec
        };
        let mut world = shop("{}");
        let body = json!({"apiVersion": format!("{group}/v1beta1"), "kind": "DatabaseInstance", "spec": spec(policy)});
        world.earlier.insert("legacy".into(), body);
        world.converge();
        world.input["orphan"] = yaml("[legacy]");
        assert_eq!(last_spec(&mut world, "legacy"), spec(kept), "{policy}");
    }
}

#[test]
fn a_wanted_resource_keeps_its_policy() {
    let mut world = shop("{orphan: [database]}");
    assert_eq!(world.get("database")["spec"], json!({"forProvider": {"tier": "s"}}));
    let body = world.earlier.remove("database").unwrap();
    world.reconcile();
    assert_has(&world.sequenced(), &["Waiting: letting go of database"]);
    world.earlier.insert("database".into(), body);
    assert_eq!(world.lost(), "");
    assert_eq!(world.get("database")["spec"], json!({"forProvider": {"tier": "s"}}));
}

#[test]
fn it_stays_while_its_policy_is_refused() {
    let mut world = shop("{orphan: [database]}");
    world.cluster.refusing.insert("database".into());
    world.earlier.remove("database");
    assert_eq!(world.removed(), "");
}

#[test]
fn it_lifts_no_prevent_removal() {
    let mut world = shop("{preventRemoval: [database]}");
    world.input["preventRemoval"] = Json::Null;
    world.input["orphan"] = yaml("[database]");
    world.earlier.remove("database");
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["preventRemoval has protected"]);
}

#[test]
fn another_kind_is_held_and_the_message_says_why() {
    let mut world = shop("{orphan: [config]}");
    world.earlier.insert("config".into(), yaml("{apiVersion: v1, kind: ConfigMap}"));
    world.converge();
    world.earlier.remove("config");
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["only a managed resource can be let go", "config"]);
    world.edit("config", &["metadata", "annotations", names::ALLOW_DELETION], &"true".into());
    assert_eq!(world.lost(), "config");
}

#[test]
fn it_leaves_in_its_order() {
    let mut world = shop("{orphan: [database], rules: [{sequence: [database, app]}]}");
    world.cluster.act("app", rollout_simulate::Act::Finish);
    world.earlier.retain(|key, _| key == "policy");
    assert_eq!(world.removal_waves(), ["app", "database"]);
}

#[test]
fn a_later_step_can_let_go_what_an_earlier_one_guards() {
    let mut world = shop("{}").then("{orphan: [database]}");
    world.converge();
    assert!(last_spec(&mut world, "database")["managementPolicies"].is_array());
}
