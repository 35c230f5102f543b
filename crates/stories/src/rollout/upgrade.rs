//! The rollout records from before the ledger seed it.

use rollout_core::kube::names;
use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use crate::{harness::World, paced::web};

/// Three members as the frozen record has them, with the canary at the end of its soak.
fn before_the_ledger() -> World {
    let frozen = yaml(include_str!("../../../../tests/fixtures/records-v1.yaml"));
    let mut world = web(&format!("pacing: {}", frozen["pacing"]));
    world.set_spec("replicas", 3);
    world.converge();
    world.set_spec("image", "v2");
    world.roll();
    for (map, name, field) in
        [("annotations", names::RECORD, "record"), ("labels", names::PROGRESS, "progress")]
    {
        world.edit("web-1", &["metadata", map, name], &frozen[field]);
        for key in ["web-2", "web-3"] {
            world.cluster.update_as("older-release", key, &["metadata", map, name], &Json::Null);
        }
    }
    world.cluster.remove(names::LEDGER);
    world
}

#[test]
fn the_canary_stays_the_canary_and_passes_its_gate_again() {
    let mut world = before_the_ledger();
    assert_eq!((world.roll(), world.state()), (vec![], "Soaking".into()));
    world.wait(601);
    assert_eq!(world.approve(), "web-2 web-3");
}

#[test]
fn a_canary_that_had_passed_every_gate_is_not_asked_again() {
    let mut world = before_the_ledger();
    world.edit(
        "web-1",
        &["metadata", "labels", names::PROGRESS],
        &json!("v1.eefdd8f8.2.1767225600.1767225605.1"),
    );
    assert_eq!(world.roll(), ["web-2 web-3"]);
}

#[test]
fn an_edit_during_the_upgrade_takes_the_stages_even_then() {
    let mut world = before_the_ledger();
    world.edit(
        "web-1",
        &["metadata", "labels", names::PROGRESS],
        &json!("v1.eefdd8f8.2.1767225600.1767225605.1"),
    );
    world.set_images("index == 1 ? 'v2' : 'v3'");
    assert_eq!((world.roll(), world.state()), (vec![], "Soaking".into()));
}

#[test]
fn a_revert_is_still_a_rollback() {
    let mut world = before_the_ledger();
    world.roll();
    world.set_spec("image", "v1");
    assert_eq!((world.roll(), world.state()), (vec!["web-1".into()], "Released".into()));
}
