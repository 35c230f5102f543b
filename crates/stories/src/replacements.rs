//! `orderRemovals` keeps the old until the new serves, and keeps its order through edits.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::assert_has;
use serde_json::json;

use super::{
    paced::{group, settled},
    removals::{ordered, three_levels},
};
use crate::harness::World;

#[test]
fn a_dependency_stays_for_a_user_that_moves_only_once_the_new_one_is_ready() {
    let mut world = ordered("rules: [{sequence: [subnet-.*, vm]}]", "subnet-1 vm");
    world.unwant("subnet-1");
    world.want("subnet-2");
    assert_eq!(world.removed(), "");
    assert_has(&world.sequenced(), &["keeping subnet-1 for subnet-2, which"]);
    world.cluster.act("subnet-2", Act::Finish);
    // The ID goes through the XR's status, so it reaches the user one reconcile later.
    assert!(world.reconcile().deleted.is_empty());
    world.earlier.get_mut("vm").unwrap()["spec"]["subnet"] = "id-2".into();
    assert_eq!(world.removed(), "");
    world.cluster.act("vm", Act::Finish);
    assert_eq!(world.removed(), "subnet-1");
}

#[test]
fn a_group_with_new_keys_loses_one_old_member_for_each_new_one_that_serves() {
    let settings =
        "namePattern: 'web-${xr.spec.image}-{0}', pacing: {maxConcurrent: 1}, errorBudget: {}";
    let mut world =
        settled(&format!("orderRemovals: true, groups: [{}]", group("web", 3, settings)));
    world.set_spec("image", "v2");
    assert_eq!(world.removed(), "");
    world.cluster.act("web-v2-1", Act::Fail);
    assert_eq!(world.removed(), "");
    assert_has(&world.sequenced(), &["kept until a replacement is ready: web-v1-1"]);
    for _ in 0..8 {
        let keys = world.keys();
        world.after(Act::Finish, &keys);
        let serving =
            world.keys().split(' ').filter(|key| world.get(key)["status"].is_object()).count();
        assert!(serving >= 3, "{}", world.keys());
        world.removal_waves();
    }
    assert_eq!(world.keys(), "web-v2-1 web-v2-2 web-v2-3");
}

#[test]
fn a_resource_stays_while_another_must_read_it() {
    let subnet = "{name: subnet, condition: 'xr.spec.image == \"v1\"', resource: {apiVersion: x/v1, kind: Subnet}}";
    let vm = "{name: vm, resource: {apiVersion: x/v1, kind: Vm,
        spec: {subnet: '${observed.resources.subnet.resource.metadata.name}'}}}";
    let mut world = settled(&format!("orderRemovals: true, resources: [{subnet}, {vm}]"));
    world.set_spec("image", "v2");
    assert_eq!(world.removed(), "");
    assert_has(&world.sequenced(), &["keeping subnet for vm, which still reads"]);
    world.input["resources"][1]["resource"]["spec"]["subnet"] = "other".into();
    assert_eq!(world.removed(), "");
    world.cluster.act("vm", Act::Finish);
    assert_eq!(world.removed(), "subnet");
}

#[test]
fn moving_a_resource_to_another_wave_keeps_the_order_of_those_that_leave() {
    let mut world = World::new("orderRemovals: true", "{}");
    let put = |world: &mut World, key: &str, wave: usize| {
        world.want(key);
        world.earlier.get_mut(key).unwrap()["metadata"]["annotations"] =
            json!({names::WAVE: wave.to_string()});
    };
    for (wave, key) in ["network", "monitor", "subnet", "vm"].into_iter().enumerate() {
        put(&mut world, key, wave);
    }
    world.roll();
    world.reconcile();
    world.unwant("network subnet vm");
    put(&mut world, "monitor", 4);
    world.reconcile();
    world.cluster.act("monitor", Act::Finish);
    assert_eq!(world.removal_waves(), ["vm", "subnet", "network"]);
}

#[test]
fn what_a_restore_has_left_without_an_owner_is_adopted_before_it_goes() {
    let mut world = three_levels();
    world.cluster.update_as("restore", "vm-1", &["metadata", "ownerReferences"], &json!([]));
    world.earlier.clear();
    assert_eq!(world.reconcile().deleted, ["vm-2"]);
    assert_has(&world.sequenced(), &["kept until the XR owns them again: vm-1"]);
    assert_eq!(world.removal_waves(), ["vm-1", "subnet", "network"]);
}

#[test]
fn a_kind_is_forgotten_before_what_may_define_it_goes() {
    let mut world =
        ordered("rules: [{sequence: [network, operator, custom]}]", "network operator custom");
    world.unwant("operator custom");
    assert_eq!(world.removed(), "custom");
    world.cluster.finish_deletions();
    assert!(world.reconcile().deleted.is_empty());
    for key in ["network", "operator"] {
        assert!(!world.get(key)["metadata"]["labels"].to_string().contains("Custom"));
    }
    assert_eq!(world.removed(), "operator");
}

#[test]
fn a_crd_outlives_the_look_ups_of_its_kind_also_under_a_create_only_rule() {
    let rules = "[{sequence: [crd, custom], createOnly: true}, {sequence: [network, custom]}]";
    let mut world = World::new(&format!("{{allowRemoval: [crd], rules: {rules}}}"), "{}");
    world.want("network crd custom");
    let crd = world.earlier.get_mut("crd").unwrap();
    crd["apiVersion"] = "apiextensions.k8s.io/v1".into();
    crd["kind"] = "CustomResourceDefinition".into();
    world.converge();
    world.after(Act::Finish, "custom");
    world.unwant("crd custom");
    assert_eq!(world.removal_waves(), ["custom", "crd"]);
}
