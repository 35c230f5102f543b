//! What leaves a living XR goes in order, and at a pace.

use rollout_core::kube::names;
use rollout_simulate::{Act, Release};
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::paced::{group, settled};
use crate::harness::World;

/// Its kind is the key's first word.
pub fn managed(key: &str) -> Json {
    let kind = key.split('-').next().unwrap();
    let kind = kind[..1].to_uppercase() + &kind[1..];
    json!({"apiVersion": "cloud.example.org/v1", "kind": kind, "metadata": {"name": key}, "spec": {"size": 1}})
}

/// At rest, with resources that another function composes.
pub fn ordered(input: &str, keys: &str) -> World {
    let mut world =
        World::new(&format!("{{orderRemovals: true, statusField: rollout, {input}}}"), "{}");
    world.want(keys);
    world.roll();
    world.reconcile();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    world
}

pub fn three_levels() -> World {
    ordered("rules: [{sequence: [network, subnet, vm-.*]}]", "network subnet vm-1 vm-2")
}

impl World {
    pub fn want(&mut self, keys: &str) {
        self.earlier.extend(keys.split(' ').map(|key| (key.to_owned(), managed(key))));
    }

    pub fn unwant(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| drop(self.earlier.remove(key).unwrap()));
    }

    pub fn mark(&mut self, key: &str, annotation: &str) {
        self.cluster.update_as(
            "kubectl",
            key,
            &["metadata", "annotations", annotation],
            &"true".into(),
        );
    }
}

#[test]
fn each_level_waits_until_the_next_is_really_gone() {
    for release in [Release::Latest, Release::EarlySecond, Release::First] {
        let mut world = three_levels();
        world.cluster.release = release;
        world.earlier.clear();
        assert_eq!(world.removal_waves(), ["vm-1 vm-2", "subnet", "network"], "{release:?}");
    }
}

#[test]
fn the_condition_names_the_terminating_object_and_its_finalizers() {
    let mut world = three_levels();
    world.earlier.clear();
    world.removed();
    assert_eq!(
        world.sequenced(),
        "Waiting: keeping network, subnet for vm-1 (Vm.cloud.example.org vm-1), which is terminating \
         with the finalizers [finalizer.managedresource.crossplane.io]"
    );
    assert_eq!(world.status()["removing"], json!(["network", "subnet", "vm-1", "vm-2"]));
    assert!(world.is_ready());
}

#[test]
fn the_order_outlives_its_rule() {
    let mut world = three_levels();
    world.earlier.clear();
    world.input["rules"] = json!([]);
    assert_eq!(world.removal_waves(), ["vm-1 vm-2", "subnet", "network"]);
}

#[test]
fn the_order_holds_across_separate_changes() {
    for rules in [None, Some(json!([]))] {
        let mut world = three_levels();
        world.unwant("vm-1 vm-2");
        if let Some(rules) = rules {
            world.input["rules"] = rules;
        }
        assert_eq!(world.removed(), "vm-1 vm-2");
        world.unwant("subnet");
        assert_eq!(world.removed(), "");
        assert_eq!(world.removal_waves(), ["subnet"]);
    }
}

#[test]
fn a_gap_in_the_middle_keeps_the_ends_in_order() {
    let mut world = three_levels();
    world.unwant("subnet");
    assert_eq!(world.removal_waves(), ["subnet"]);
    world.earlier.clear();
    assert_eq!(world.removal_waves(), ["vm-1 vm-2", "network"]);
}

#[test]
fn a_chain_of_rules_orders_its_ends() {
    let mut world = ordered("rules: [{sequence: [a, b]}, {sequence: [b, c]}]", "a b c");
    world.unwant("a c");
    assert_eq!(world.removal_waves(), ["c", "a"]);
}

#[test]
fn each_value_of_per_leaves_by_itself() {
    let rule = "rules: [{per: env, sequence: [cluster, 'ns-(?P<env>.*)', 'app-(?P<env>.*)']}]";
    let mut world = ordered(rule, "cluster ns-dev ns-prod app-dev app-prod");
    world.unwant("app-dev");
    world.removed();
    world.unwant("cluster ns-dev ns-prod");
    assert_eq!(world.removed(), "ns-prod");
    assert_eq!(world.removal_waves(), ["ns-dev", "cluster"]);
}

#[test]
fn waves_order_removals() {
    let mut world = ordered("", "a b c");
    for (key, wave) in [("a", "-1"), ("b", "10"), ("c", "2")] {
        world.earlier.get_mut(key).unwrap()["metadata"]["annotations"] = json!({names::WAVE: wave});
    }
    world.roll();
    world.earlier.clear();
    assert_eq!(world.removal_waves(), ["b", "c", "a"]);
}

#[test]
fn a_required_read_orders_removals() {
    let mut app = managed("app");
    app["spec"]["db"] = "${observed.resources.db.resource.status.atProvider.id}".into();
    let resources =
        json!([{"name": "db", "resource": managed("db")}, {"name": "app", "resource": app}]);
    let mut world = ordered(&format!("resources: {resources}"), "other");
    world.input["resources"] = json!([]);
    assert_eq!(world.removal_waves(), ["app", "db"]);
}

#[test]
fn only_a_rule_that_orders_deletion_orders_removals() {
    for (setting, waves) in [
        ("createOnly: true", &["a b"][..]),
        ("deleteOnly: true", &["b", "a"]),
        ("condition: 'false'", &["b", "a"]),
    ] {
        let mut world = ordered(&format!("rules: [{{sequence: [a, b], {setting}}}]"), "a b");
        world.earlier.clear();
        assert_eq!(world.removal_waves(), waves, "{setting}");
    }
}

#[test]
fn what_the_step_has_not_ordered_is_never_held() {
    let mut world = ordered("rules: [{sequence: [a, b]}]", "a b loose");
    world.earlier.clear();
    assert_eq!(world.removed(), "b loose");
}

#[test]
fn a_replaced_dependency_stays_until_its_users_have_moved() {
    for order_updates in [false, true] {
        let input =
            format!("orderUpdates: {order_updates}, rules: [{{sequence: [config-.*, app]}}]");
        let mut world = ordered(&input, "config-1 app");
        world.unwant("config-1");
        world.want("config-2");
        world.earlier.get_mut("app").unwrap()["spec"]["config"] = "config-2".into();
        assert_eq!(world.removed(), "");
        world.after(Act::Finish, "config-2");
        world.cluster.act("app", Act::Fail);
        assert_eq!(world.removed(), "");
        assert_has(&world.sequenced(), &["keeping config-1 for app, which has failed"]);
        world.cluster.act("app", Act::Finish);
        assert_eq!(world.removed(), "config-1");
    }
}

#[test]
fn that_holds_when_the_rule_is_rewritten_for_the_new_key() {
    let mut world = ordered("rules: [{sequence: [config-1, app]}]", "config-1 app");
    world.unwant("config-1");
    world.want("config-2");
    world.input["rules"] = yaml("[{sequence: [config-2, app]}]");
    world.earlier.get_mut("app").unwrap()["spec"]["config"] = "config-2".into();
    assert_eq!(world.removed(), "");
    world.after(Act::Finish, "config-2");
    assert_eq!(world.removed(), "");
    world.cluster.act("app", Act::Finish);
    assert_eq!(world.removed(), "config-1");
}

#[test]
fn an_undo_keeps_what_is_held_and_waits_for_what_terminates() {
    let mut world = three_levels();
    let uid = |world: &World, key| world.get(key)["metadata"]["uid"].take();
    let subnet = uid(&world, "subnet");
    world.earlier.clear();
    world.removed();
    world.want("network subnet vm-1 vm-2");
    assert_eq!((world.removed(), world.keys()), (String::new(), "network subnet".into()));
    assert_has(
        &world.sequenced(),
        &["not creating vm-1 yet, because of the old vm-1", "finalizers"],
    );
    assert!(!world.is_ready());
    world.cluster.finish_deletions();
    assert_eq!(world.roll(), ["vm-1 vm-2"]);
    assert_eq!(uid(&world, "subnet"), subnet);
}

#[test]
fn a_key_that_is_wanted_again_waits_though_nothing_has_noted_its_kind() {
    let mut world = ordered("rules: [{sequence: [a, b]}]", "a b");
    world.unwant("a");
    assert_eq!(world.removed(), "a");
    world.want("a");
    assert_eq!(world.started(), "");
    world.cluster.finish_deletions();
    assert_eq!(world.started(), "a");
}

#[test]
fn a_paced_group_shrinks_within_its_cap_from_the_end() {
    let web = group("web", "'${xr.spec.replicas}'", "pacing: {maxConcurrent: 2}");
    let mut world = settled(&format!("orderRemovals: true, groups: [{web}]"));
    world.set_spec("replicas", 11);
    world.roll();
    world.set_spec("replicas", 6);
    assert_eq!(world.removed(), "web-10 web-11");
    assert_has(
        &world.sequenced(),
        &["keeping web-7, web-8, web-9 until group web has a free slot", "web-10 ("],
    );
    assert_eq!(world.removal_waves(), ["web-8 web-9", "web-7"]);
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_terminating_member_takes_a_slot_from_removals_and_none_from_updates() {
    let web = group("web", "'${xr.spec.replicas}'", "pacing: {maxConcurrent: 1}");
    let mut world = settled(&format!("orderRemovals: true, groups: [{web}]"));
    world.set_spec("replicas", 2);
    assert_eq!((world.removed(), world.removed()), ("web-4".into(), String::new()));
    assert_eq!(world.release("v2"), "web-1");
}

#[test]
fn a_usage_stays_until_its_user_is_gone() {
    let mut world =
        ordered("enableDeletionSequencing: true, rules: [{sequence: [db, app]}]", "db app");
    world.converge();
    world.earlier.clear();
    assert_eq!(world.removal_waves(), ["app", "app-db-usage", "db"]);
}

#[test]
fn a_usage_stays_until_its_user_has_moved() {
    let mut world = ordered(
        "enableDeletionSequencing: true, rules: [{sequence: [db-.*, app]}]",
        "db-1 db-2 app",
    );
    world.converge();
    world.unwant("db-1");
    world.earlier.get_mut("app").unwrap()["spec"]["db"] = "db-2".into();
    assert_eq!(world.removed(), "");
    world.cluster.act("app", Act::Finish);
    assert_eq!(world.removal_waves(), ["app-db-1-usage", "db-1"]);
}

#[test]
fn remove_now_skips_the_order_and_the_cap() {
    let mut world = three_levels();
    world.earlier.clear();
    world.removed();
    world.mark("network", names::REMOVE_NOW);
    assert_eq!(world.removed(), "network");

    let web = group("web", "'${xr.spec.replicas}'", "pacing: {maxConcurrent: 1}");
    let mut world = settled(&format!("orderRemovals: true, groups: [{web}]"));
    world.set_spec("replicas", 0);
    assert_eq!(world.removed(), "web-4");
    world.mark("web-1", names::REMOVE_NOW);
    assert_eq!(world.removed(), "web-1");
}

#[test]
fn prevent_removal_comes_first_and_allow_deletion_lifts_only_that() {
    let mut world = ordered("preventRemoval: [db], rules: [{sequence: [db, app]}]", "db app");
    world.earlier.clear();
    world.mark("db", names::REMOVE_NOW);
    assert_has(&world.try_reconcile().err().unwrap(), &["preventRemoval"]);
    world.cluster.update_as(
        "kubectl",
        "db",
        &["metadata", "annotations"],
        &json!({names::ALLOW_DELETION: "true"}),
    );
    assert_eq!(world.removal_waves(), ["app", "db"]);
}

#[test]
fn turning_it_off_lets_what_is_leaving_go_at_once() {
    let mut world = three_levels();
    world.earlier.clear();
    world.removed();
    world.input["orderRemovals"] = false.into();
    assert_eq!(world.removed(), "network subnet");
}

#[test]
fn a_rule_that_is_turned_around_wedges_nothing() {
    let mut world = ordered("rules: [{sequence: [a, b]}]", "a b");
    world.input["rules"] = yaml("[{sequence: [b, a]}]");
    world.earlier.get_mut("a").unwrap()["spec"]["size"] = 2.into();
    world.reconcile();
    world.earlier.clear();
    world.removal_waves();
    assert_eq!(world.keys(), "");
}

#[test]
fn a_later_step_takes_a_leaving_key_as_absent_and_may_compose_it() {
    let mut world = three_levels();
    let subnet = world.get("subnet")["metadata"]["uid"].take();
    world.earlier.clear();
    world.removed();
    let later = json!({"conditionPrefix": "Later", "resources": [{"name": "subnet", "resource": managed("subnet")}]});
    let mut world = world.then(&later.to_string());
    world.removal_waves();
    world.roll();
    world.removal_waves();
    assert_eq!(
        (world.keys(), world.get("subnet")["metadata"]["uid"].take()),
        ("subnet".into(), subnet)
    );
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_resource_that_moves_to_a_later_function_is_let_go_of() {
    let mut world = three_levels();
    world.unwant("vm-1 vm-2");
    let resources: Vec<Json> =
        ["vm-1", "vm-2"].map(|key| json!({"name": key, "resource": managed(key)})).into();
    let mut world =
        world.then(&json!({"conditionPrefix": "Later", "resources": resources}).to_string());
    assert_eq!(world.removed(), "");
    assert_eq!(world.sequenced(), "Released: nothing waits");
}
