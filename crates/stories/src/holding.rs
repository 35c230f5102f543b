//! A hold changes nothing, whoever owns the fields.

use rollout_core::kube::names;
use rollout_simulate::{Act, AdmissionDefault, RESOLVER};
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use crate::harness::{World, join};

/// Three members with these fields, of which `web-1` has failed on a new image.
fn paused(fields: &str, prepare: impl FnOnce(&mut World)) -> World {
    let input = format!(
        "groups: [{{name: web, replicas: 3, pacing: {{maxConcurrent: 1}}, errorBudget: {{}},
           template: {{apiVersion: x.upbound.io/v1, kind: Vm, spec: {{forProvider: {{image: '${{xr.spec.image}}', {fields}}}}}}}}}]"
    );
    let mut world = World::new(&input, "image: v1");
    world.converge();
    prepare(&mut world);
    world.set_spec("image", "bad");
    world.reconcile();
    world.reconcile();
    world.cluster.act("web-1", Act::Fail);
    world.reconcile();
    assert_has(&world.condition("Sequenced"), &["Paused"]);
    world
}

fn fields(world: &World, key: &str) -> Json {
    world.get(key)["spec"]["forProvider"].take()
}

#[test]
fn a_paused_rollout_stays_paused_without_managed_fields() {
    let mut world = paused("zone: a", |_| {});
    for key in ["web-2", "web-3"] {
        world.cluster.lose_managed_fields(key);
    }
    for _ in 0..3 {
        world.reconcile();
        assert_eq!(
            [fields(&world, "web-2"), fields(&world, "web-3")],
            [0; 2].map(|_| yaml("{image: v1, zone: a}"))
        );
    }
}

#[test]
fn a_restored_reader_is_held_while_its_predecessor_comes_back() {
    let mut world = World::new(
        "{resources: [{name: db, resource: {apiVersion: x/v1, kind: Db}},
                      {name: app, resource: {apiVersion: x/v1, kind: App, spec: {size: 1, db: '${observed.resources.db.resource.kind}'}}}],
          rules: [{sequence: [db, app]}]}",
        "{}",
    );
    world.converge();
    world.cluster.restore("app");
    world.cluster.remove("db");
    assert_eq!(join(&world.reconcile().created), "db");
    assert_eq!(world.get("app")["spec"], yaml("{size: 1, db: Db}"));
}

#[test]
fn a_list_that_the_resolver_takes_and_lets_go_of_stays() {
    let mut world = paused("backend: [{groupSelector: {matchControllerRef: true}}]", |_| {});
    world.cluster.resolve_references("web-3");
    let resolved = fields(&world, "web-3");
    world.reconcile();
    world.cluster.apply_as(RESOLVER, "web-3", json!({}));
    assert_eq!(fields(&world, "web-3"), resolved);
}

#[test]
fn a_late_initialized_field_outlasts_a_restore_and_a_hold() {
    let mut world = paused("disk: {}", |world| {
        world.cluster.late_initialize(
            "web-3",
            &["spec", "forProvider", "disk", "size"],
            &json!(10),
        );
        world.cluster.restore("web-3");
        world.converge();
    });
    world.set_spec("image", "v2");
    world.converge();
    assert_eq!(fields(&world, "web-3"), yaml("{image: v2, disk: {size: 10}}"));
}

#[test]
fn that_holds_too_while_the_groups_count_waits() {
    let mut world = paused("disk: {}", |world| {
        world.cluster.late_initialize(
            "web-3",
            &["spec", "forProvider", "disk", "size"],
            &json!(10),
        );
        world.cluster.restore("web-3");
        world.converge();
    });
    world.set_spec("image", "v2");
    for replicas in [json!("${context.count}"), json!(3)] {
        world.input["groups"][0]["replicas"] = replicas;
        world.converge();
    }
    assert_eq!(fields(&world, "web-3"), yaml("{image: v2, disk: {size: 10}}"));
}

#[test]
fn a_held_body_has_no_more_metadata_than_the_wanted_one_and_a_name() {
    let mut world = paused("zone: a", |_| {});
    let live = world.get("web-2");
    let desired = world.reconcile().desired;
    let metadata = |key: &str| {
        let (_, resource) = desired.resources.iter().find(|it| it.0 == key).unwrap();
        resource.body().to_json().unwrap()["metadata"].take()
    };
    let (wanted, held) = (metadata("web-1"), metadata("web-2"));
    for (field, value) in held.as_object().unwrap().iter().filter(|it| it.0 != "name") {
        for key in value.as_object().unwrap_or_else(|| panic!("{field} is held")).keys() {
            assert!(wanted[field].get(key).is_some(), "{field}.{key} is held");
        }
    }
    assert_eq!(world.get("web-2"), live);
}

/// Three members at rest, whose changes stop for an approval after the first.
fn gated(template: &str, xr_spec: &str, defaults: Vec<AdmissionDefault>) -> World {
    let input = format!(
        "groups: [{{name: web, replicas: 3, template: {template}, pacing: {{stages: [{{count: 1, approval: true}}]}}}}]"
    );
    let mut world = World::new(&input, xr_spec);
    world.cluster.defaults = defaults;
    world.converge();
    world
}

fn specs(world: &World) -> [Json; 3] {
    ["web-1", "web-2", "web-3"].map(|key| world.get(key)["spec"].take())
}

fn restore_all(world: &mut World) {
    for key in ["web-1", "web-2", "web-3"] {
        world.cluster.restore(key);
    }
}

fn remove_gate(world: &mut World) {
    world.input["groups"][0]["pacing"] = json!({});
    world.converge();
    let message = world.condition("Sequenced");
    assert!(message.starts_with("Released"), "{message}");
}

#[test]
fn members_that_were_only_held_keep_their_default_through_a_revert() {
    let ingress = "{apiVersion: x/v1, kind: Ingress, spec: '${xr.spec.ingress}'}";
    let default = AdmissionDefault {
        kind: "Ingress".into(),
        path: vec!["spec", "ingressClassName"],
        value: "public".into(),
    };
    let prepare: [fn(&mut World); 3] = [|_| {}, restore_all, forget_notes];
    for prepare in prepare {
        let mut world = gated(ingress, "ingress: {host: a}", vec![default.clone()]);
        prepare(&mut world);
        world.set_spec("ingress", yaml("{host: a, ingressClassName: internal}"));
        world.converge();
        assert_has(&world.condition("Sequenced"), &["AwaitingApproval"]);
        world.set_spec("ingress", yaml("host: a"));
        world.converge();
        let untouched = yaml("{host: a, ingressClassName: public}");
        assert_eq!(specs(&world), [yaml("host: a"), untouched.clone(), untouched]);
    }
}

/// As if a release without the note had written the members.
fn forget_notes(world: &mut World) {
    for key in ["web-1", "web-2", "web-3"] {
        let note = ["metadata", "annotations", names::FIELDS];
        world.cluster.update_as("kubectl", key, &note, &Json::Null);
    }
}

const OLD_VM: &str = "vm: {forProvider: {image: v1, debug: true, disk: {type: ssd, iops: 9}}}";
const VM: &str = "{apiVersion: x.upbound.io/v1, kind: Vm, spec: '${xr.spec.vm}'}";

#[test]
fn a_dropped_field_goes_after_a_restore_in_mid_rollout_and_a_filled_one_stays() {
    let mut world = gated(VM, OLD_VM, Vec::new());
    world.cluster.late_initialize("web-3", &["spec", "forProvider", "disk", "size"], &json!(10));
    let new = yaml("forProvider: {image: v1, disk: {type: ssd}}");
    world.set_spec("vm", new.clone());
    world.converge();
    let before = specs(&world);
    restore_all(&mut world);
    world.converge();
    assert_eq!(specs(&world), before);
    remove_gate(&mut world);
    let filled = yaml("forProvider: {image: v1, disk: {type: ssd, size: 10}}");
    assert_eq!(specs(&world), [new.clone(), new, filled]);
}

#[test]
fn an_update_right_after_a_restore_waits_until_it_can_drop_a_field() {
    let mut world = gated(VM, OLD_VM, Vec::new());
    let new = yaml("forProvider: {image: v2}");
    world.set_spec("vm", new.clone());
    restore_all(&mut world);
    world.reconcile();
    assert_has(&world.condition("Sequenced"), &["web-1", "managedFields"]);
    remove_gate(&mut world);
    assert_eq!(specs(&world), [0; 3].map(|_| new.clone()));
}

#[test]
fn a_dropped_item_goes_after_a_restore_and_a_sidecar_stays() {
    let pod = |env: &str| format!("{{containers: [{{name: app, env: {env}}}]}}");
    let template =
        "{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: '${xr.spec.pod}'}}}";
    let mut world = gated(template, &format!("pod: {}", pod("[{name: A}, {name: B}]")), Vec::new());
    let sidecar = yaml("spec: {template: {spec: {containers: [{name: mesh}]}}}");
    world.cluster.apply_as("mesh", "web-3", sidecar);
    world.set_spec("pod", yaml(&pod("[{name: A}]")));
    restore_all(&mut world);
    remove_gate(&mut world);
    assert_eq!(
        world.get("web-3")["spec"]["template"]["spec"]["containers"],
        yaml("[{name: app, env: [{name: A}]}, {name: mesh}]")
    );
}
