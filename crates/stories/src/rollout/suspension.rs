//! What a suspension stops.

use rollout_core::kube::names;
use serde_json::json;

use crate::paced::web;

#[test]
fn it_stops_updates_rollbacks_removals_and_the_creations_of_a_change() {
    for (field, value) in [
        ("image", json!("v3")),
        ("image", json!("v1")),
        ("replicas", json!(2)),
        ("replicas", json!(5)),
    ] {
        let mut world = web("pacing: {maxConcurrent: 1}");
        world.release("v2");
        world.annotate(names::SUSPEND, "true");
        world.set_spec(field, value.clone());
        assert_eq!(
            (world.roll(), world.keys()),
            (vec![], "web-1 web-2 web-3 web-4".into()),
            "{value}"
        );
        assert_eq!(world.state(), "Suspended");
        world.annotate(names::SUSPEND, "false");
        world.converge();
        assert_eq!(world.state(), "Released");
    }
}

#[test]
fn creations_outside_a_change_go_on() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    world.annotate(names::SUSPEND, "true");
    world.cluster.remove("web-2");
    world.set_spec("replicas", 5);
    assert_eq!(world.roll(), ["web-2", "web-5"]);
}
