//! A key that would stand for something else abandons what it stands for now.

use rollout_core::kube::names;
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use super::{DATABASE, shop};
use crate::harness::World;

#[test]
fn another_kind_or_external_name_is_held_like_a_removal() {
    let edits: [fn(&mut Json); 3] = [
        |body| body["kind"] = "Database".into(),
        |body| body["metadata"]["annotations"][names::EXTERNAL_NAME] = "other".into(),
        |body| body["metadata"] = json!({}),
    ];
    for (at, edit) in edits.into_iter().enumerate() {
        let mut world = shop("{}");
        world.wanted("database")["metadata"]["annotations"][names::EXTERNAL_NAME] =
            "imported".into();
        world.converge();
        let identity = |world: &World| {
            let live = world.get("database");
            (live["kind"].clone(), live["metadata"]["annotations"][names::EXTERNAL_NAME].clone())
        };
        let before = identity(&world);
        edit(world.wanted("database"));
        world.converge();
        assert_eq!(identity(&world), before, "{at}");
        assert_has(&world.sequenced(), &["AwaitingApproval", "database would be abandoned"]);

        world.consent();
        world.converge();
        assert_ne!(identity(&world), before, "{at}");
        world.unwant("database");
        assert_eq!(world.lost(), "", "{at}: the consent is used up");
    }
}

fn object(kind: &str, name: &str) -> Json {
    json!({"apiVersion": "kubernetes.crossplane.io/v1alpha2", "kind": "Object",
        "spec": {"forProvider": {"manifest": {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}}}})
}

#[test]
fn an_object_counts_as_the_kind_that_it_wraps() {
    let mut world = World::new("{}", "{}");
    world.earlier.insert("claim".into(), object("PersistentVolumeClaim", "a"));
    world.converge();
    world.earlier.insert("claim".into(), object("PersistentVolumeClaim", "b"));
    world.earlier.insert("twin".into(), object("PersistentVolumeClaim", "c"));
    world.earlier.insert("config".into(), object("ConfigMap", "d"));
    world.converge();
    assert_eq!(world.keys(), "claim config");
    assert_eq!(world.get("claim")["spec"]["forProvider"]["manifest"]["metadata"]["name"], "a");
}

#[test]
fn every_part_of_a_manifests_identity_counts() {
    let edits: [fn(&mut Json); 3] = [
        |metadata| metadata["name"] = Json::Null,
        |metadata| metadata["namespace"] = Json::Null,
        |metadata| metadata["annotations"][names::EXTERNAL_NAME] = "b".into(),
    ];
    for (at, edit) in edits.into_iter().enumerate() {
        let mut world = World::new("{}", "{}");
        let mut claim = object("PersistentVolumeClaim", "a");
        claim["spec"]["forProvider"]["manifest"]["metadata"] =
            json!({"name": "a", "namespace": "n", "annotations": {names::EXTERNAL_NAME: "a"}});
        world.earlier.insert("claim".into(), claim);
        world.converge();
        edit(&mut world.wanted("claim")["spec"]["forProvider"]["manifest"]["metadata"]);
        world.converge();
        assert!(world.sequenced().contains("claim would be abandoned"), "{at}");
    }
}

#[test]
fn a_name_that_the_provider_gives_or_respells_is_no_change_and_may_be_written_out() {
    for wanted in [Json::Null, json!("projects/p/instances/a")] {
        let mut world = World::new("preventRemoval: [database]", "{}");
        world.earlier.insert("database".into(), yaml(DATABASE));
        world.wanted("database")["metadata"]["annotations"][names::EXTERNAL_NAME] = wanted;
        world.converge();
        let name = |world: &mut World| {
            world.cluster.update_as(
                "provider",
                "database",
                &["metadata", "annotations", names::EXTERNAL_NAME],
                &json!("a"),
            );
            world.reconcile();
            assert_eq!(world.sequenced(), "Released: nothing waits");
        };
        name(&mut world);
        world.wanted("database")["metadata"]["annotations"][names::EXTERNAL_NAME] = "a".into();
        name(&mut world);
    }
}

#[test]
fn consent_to_a_new_name_is_none_to_a_deletion() {
    let template = DATABASE.replace("spec:", "metadata: {annotations: {crossplane.io/external-name: '${xr.spec.image}-${index}'}}, spec:");
    let input = format!(
        "groups: [{{name: db, replicas: 3, template: {template}, pacing: {{stages: [{{count: 1, soak: 1h}}]}}}}]"
    );
    let mut world = World::new(&input, "image: a");
    world.converge();
    world.set_spec("image", "b");
    world.converge();
    world.consent();
    assert_eq!(world.batches(), ["db-1"]);
    world.input["groups"][0]["replicas"] = 1.into();
    assert_eq!(world.lost(), "");
    assert_has(&world.sequenced(), &["db-2, db-3 would be deleted"]);
}

#[test]
fn no_other_key_becomes_the_empty_twin() {
    let mut world = shop("{}");
    world.rename("database", "app");
    world.converge();
    assert_eq!(world.get("app")["kind"], "Thing");
}

#[test]
fn another_region_or_provider_config_is_held_but_another_spelling_is_not() {
    for (path, value, is_held) in [
        (["forProvider", "region"], "us", true),
        (["providerConfigRef", "name"], "other", true),
        (["forProvider", "region"], "E U", false),
    ] {
        let mut world = shop("{}");
        let spec = "{forProvider: {region: eu}, providerConfigRef: {name: main}}";
        world.wanted("database")["spec"] = yaml(spec);
        world.converge();
        world.wanted("database")["spec"][path[0]][path[1]] = value.into();
        world.converge();
        assert_eq!(world.get("database")["spec"] == yaml(spec), is_held, "{value}");
        assert_eq!(world.sequenced().contains("database would be abandoned"), is_held);
    }
}
