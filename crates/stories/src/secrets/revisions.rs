//! Nobody can test a guess at a Secret's data against its revision.

use rollout_core::{kube::names, render::revision};
use rollout_simulate::Interruption;
use rollout_testkit::yaml;
use serde_json::Value as Json;

use crate::harness::{Case, World};

const SECRET: &str =
    "{apiVersion: v1, kind: Secret, data: {pin: '${base64.encode(bytes(xr.spec.pin))}'}}";
const REVISION: [&str; 3] = ["metadata", "annotations", names::REVISION];

fn gated() -> World {
    let pacing = "pacing: {stages: [{count: 1, approval: true}]}";
    let group =
        format!("{{name: pin, replicas: '${{xr.spec.count}}', template: {SECRET}, {pacing}}}");
    let mut world = World::new(
        &format!("{{statusField: rollout, groups: [{group}]}}"),
        "{pin: '11111', count: 3}",
    );
    world.converge();
    world
}

/// How many members have that PIN, and the reason of `Sequenced`, once nothing moves.
fn at(world: &mut World, encoded: &str) -> (usize, Json) {
    world.converge();
    let count =
        world.keys().split(' ').filter(|key| world.get(key)["data"]["pin"] == encoded).count();
    (count, world.status()["state"].take())
}

const OLD: &str = "MTExMTE=";
const NEW: &str = "NDgyMTM=";

#[test]
fn the_revision_of_an_ordered_pin_does_not_follow_from_it() {
    let input = format!(
        "{{orderUpdates: true, rules: [{{sequence: [pin, app]}}],
          resources: [{{name: pin, resource: {SECRET}}}, {{name: app, resource: {{apiVersion: v1, kind: ConfigMap}}}}]}}"
    );
    let [(created, at_rest), (other_created, other_at_rest)] = ["48213", "11111"].map(|pin| {
        let mut world = World::new(&input, &format!("{{pin: '{pin}'}}"));
        let revision = |world: &World| world.cluster.get("pin").unwrap().text(&REVISION).unwrap();
        world.reconcile();
        let created = revision(&world);
        world.converge();
        assert_eq!(world.sequenced(), "Released: nothing waits");
        (created, revision(&world))
    });
    assert_eq!(created, other_created);
    assert_ne!(at_rest, other_at_rest);
    let guess = yaml(&format!("{{apiVersion: v1, kind: Secret, data: {{pin: {NEW}}}}}"));
    assert_ne!(at_rest, revision::of(&(&guess).into()).unwrap());
}

#[test]
fn keyed_revisions_are_frozen() {
    let fixture = yaml(include_str!("../../../../tests/fixtures/secret-revisions-v1.yaml"));
    for frozen in fixture.as_array().unwrap() {
        let case = Case::native("groups: [{name: g, members: [a], pacing: {}}]")
            .wants("a", frozen["body"].clone());
        let mut live = frozen["body"].clone();
        live["metadata"]["uid"] = frozen["uid"].clone();
        for (case, field) in [(case.clone(), "created"), (case.live("a", live), "revision")] {
            assert_eq!(
                case.run().body("a")["metadata"]["annotations"][names::REVISION],
                frozen[field]
            );
        }
    }
}

#[test]
fn a_new_pin_takes_the_stages_and_a_revert_is_a_rollback() {
    let mut world = gated();
    world.set_spec("pin", "48213");
    assert_eq!(at(&mut world, NEW), (1, "AwaitingApproval".into()));
    world.set_spec("pin", "11111");
    assert_eq!(at(&mut world, OLD), (3, "Released".into()));
}

#[test]
fn a_secret_that_is_created_during_a_change_does_not_restart_it() {
    let mut world = gated();
    world.set_spec("pin", "48213");
    world.set_spec("count", 5);
    world.converge();
    world.approve();
    assert_eq!(at(&mut world, NEW), (5, "Released".into()));
}

#[test]
fn deleted_secrets_come_back_at_once() {
    let mut world = gated();
    world.cluster.remove("pin-1");
    world.cluster.remove("pin-2");
    assert_eq!(at(&mut world, OLD), (3, "Released".into()));
}

#[test]
fn a_restore_starts_no_rollout_even_if_the_new_marks_land_without_the_ledger() {
    let cuts = [Interruption::Before(names::LEDGER.into()), Interruption::After("pin-2".into())];
    for interruption in cuts.map(Some).into_iter().chain([None]) {
        let mut world = gated();
        for key in ["pin-1", "pin-2", "pin-3", names::LEDGER] {
            world.cluster.restore(key);
        }
        world.cluster.interruption = interruption;
        assert_eq!(at(&mut world, OLD), (3, "Released".into()));
        world.set_spec("pin", "48213");
        assert_eq!(at(&mut world, NEW), (1, "AwaitingApproval".into()));
    }
}

#[test]
fn a_restore_skips_no_gate_even_if_the_ledger_is_older_or_lost() {
    for is_lost in [false, true] {
        let mut world = gated();
        let older = world.get(names::LEDGER)["data"].take();
        world.set_spec("pin", "48213");
        world.converge();
        world.edit(names::LEDGER, &["data"], &older);
        for key in ["pin-1", "pin-2", "pin-3", names::LEDGER] {
            world.cluster.restore(key);
        }
        if is_lost {
            world.cluster.remove(names::LEDGER);
        }
        assert_eq!(at(&mut world, NEW), (1, "AwaitingApproval".into()), "lost: {is_lost}");
    }
}

#[test]
fn a_revision_that_is_not_keyed_is_replaced_and_starts_no_rollout() {
    let mut world = gated();
    let mut unkeyed = Vec::new();
    for index in 1..=3 {
        let labels = format!("{{{}: pin, {}: '{index}'}}", names::GROUP, names::INDEX);
        let body = format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{labels: {labels}}}, data: {{pin: {OLD}}}}}"
        );
        unkeyed.push(revision::of(&(&yaml(&body)).into()).unwrap().to_string());
        world.edit(&format!("pin-{index}"), &REVISION, &unkeyed[index - 1].clone().into());
    }
    world.cluster.remove(names::LEDGER);
    assert_eq!(at(&mut world, OLD), (3, "Released".into()));
    let stored =
        ["pin-1", "pin-2", "pin-3", names::LEDGER].map(|key| world.get(key).to_string()).concat();
    assert!(!unkeyed.iter().any(|revision| stored.contains(&revision[..8])), "{stored}");
}

#[test]
fn a_secret_that_is_missing_when_a_change_comes_takes_its_turn() {
    let mut world = gated();
    world.cluster.remove("pin-2");
    world.cluster.remove("pin-3");
    world.set_spec("pin", "48213");
    assert_eq!(at(&mut world, NEW), (1, "AwaitingApproval".into()));
    world.approve();
    assert_eq!(at(&mut world, NEW), (3, "Released".into()));
}
