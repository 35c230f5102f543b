//! `metadata.labels` of a group's members, which hold labels of ours.

use rollout_testkit::assert_has;
use serde_json::json;

use super::cases;
use crate::harness::World;

const GROUP: &str = "groups: [{name: web, forEach: '${xr.spec.zones}', pacing: {},
    template: {apiVersion: example.org/v1, kind: Thing}}]";

fn labels(settings: &str, rules: &str) -> String {
    format!(
        "labels: {{paths: [{{match: ['.*'], path: metadata.labels, rules: {rules}}}], {settings}}}"
    )
}

fn converged(settings: &str, rules: &str) -> World {
    let input = format!("{{{GROUP}, preventRemoval: [group/web], {}}}", labels(settings, rules));
    let mut world = World::new(&input, "zones: [a, b]");
    world.converge();
    world
}

fn stays_protected(settings: &str, rules: &str) {
    let mut world = converged(settings, rules);
    assert_has(&world.condition("Configured"), &["no warnings"]);
    world.set_spec("zones", json!(["a"]));
    assert_has(&world.try_reconcile().err().unwrap_or_default(), &["preventRemoval", "web-b"]);
}

cases! { stays_protected:
    despite_remove("remove: ['.*/.*']", "kubernetes");
    despite_rename("rename: {rollout.fn.crossplane.io/group: tier}", "none");
    despite_an_override("overrides: {rollout.fn.crossplane.io/group: other}", "kubernetes");
    despite_azures_rules("", "azure");
    despite_gcps_rules("", "gcp");
    without_rules("remove: ['rollout.*']", "null");
}

#[test]
fn a_later_step_removes_no_mark() {
    let later = labels("remove: ['.*/progress']", "gcp");
    let first = "groups: [{name: web, members: [a], pacing: {}}]";
    let mut world = World::new(first, "{}").then(&format!("{{conditionPrefix: Later, {later}}}"));
    world.earlier.insert("a".into(), json!({"apiVersion": "example.org/v1", "kind": "Thing"}));
    world.converge();
    assert!(world.get("a")["metadata"]["labels"]["rollout.fn.crossplane.io/progress"].is_string());
}
