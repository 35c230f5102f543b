//! Members leave a paced group at its pace, with nothing set.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use crate::{
    harness::{World, join},
    paced::{VM, settled, web},
};

fn for_each(items: &str, more: &str) -> World {
    settled(&format!(
        "groups: [{{name: web, forEach: {items}, template: {VM}, pacing: {{maxConcurrent: 1}}}}], {more}"
    ))
}

#[test]
fn an_old_member_stays_for_a_new_one_whatever_it_looks_like() {
    let mut world = for_each("[a]", "");
    world.cluster.act("web-a", Act::Degrade);
    world.input["groups"][0]["forEach"] = json!(["b"]);
    assert_eq!((world.removed(), world.keys()), (String::new(), "web-a web-b".into()));
    world.cluster.act("web-b", Act::Finish);
    assert_eq!(world.removed(), "web-a");
}

#[test]
fn one_that_looks_unready_goes_before_one_that_serves() {
    let mut world = for_each("[a, b]", "");
    world.cluster.act("web-a", Act::Degrade);
    world.input["groups"][0]["forEach"] = json!([]);
    assert_eq!(world.removal_waves(), ["web-a", "web-b"]);
}

#[test]
fn renaming_the_group_meanwhile_releases_no_old_member() {
    let mut world = for_each("[a, b, c]", "");
    world.input["groups"][0]["forEach"] = json!(["x", "y", "z"]);
    world.input["groups"][0]["key"] = "web-${item}".into();
    assert_eq!(world.removed(), "");
    world.input["groups"][0]["name"] = "servers".into();
    assert_eq!((world.removed(), world.keys()), (String::new(), "web-a web-b web-c web-x".into()));
    world.cluster.act("web-x", Act::Finish);
    assert_eq!(world.removal_waves(), ["web-c"]);
    world.converge();
    assert_eq!(world.keys(), "web-x web-y web-z");
}

#[test]
fn a_new_name_pattern_replaces_members_one_by_one_even_without_order_removals() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    world.input["orderRemovals"] = false.into();
    world.input["groups"][0]["namePattern"] = "new-{0}".into();
    assert_eq!(world.removed(), "");
    let rounds = world.converge().into_iter().filter(|round| !round.deleted.is_empty());
    assert_eq!(
        rounds.map(|it| join(&it.deleted)).collect::<Vec<_>>(),
        ["web-4", "web-3", "web-2", "web-1"]
    );
}

#[test]
fn a_deleted_group_leaves_one_at_a_time_and_not_while_suspended() {
    let mut world = web("pacing: {maxConcurrent: 2}");
    world.annotate(names::SUSPEND, "true");
    world.input["groups"] = json!([]);
    assert_eq!((world.removed(), world.state()), (String::new(), "Suspended".into()));
    world.annotate(names::SUSPEND, "false");
    assert_eq!(world.removed(), "web-4");
    assert_has(
        &world.sequenced(),
        &["one at a time, since their paced group has gone: web-1, web-2, web-3"],
    );
    assert_eq!(world.removal_waves(), ["web-3", "web-2", "web-1"]);
}

#[test]
fn a_new_rule_or_pace_applies_to_what_leaves_in_the_same_change() {
    for (field, value) in [
        ("rules", "[{sequence: [vm-1, vm-2, vm-3]}]"),
        ("groups", "[{name: all, members: [vm-.*], pacing: {maxConcurrent: 1}}]"),
    ] {
        let mut world = World::new("{}", "{}");
        world.want("vm-1 vm-2 vm-3");
        world.roll();
        world.earlier.clear();
        world.input[field] = yaml(value);
        assert_eq!(world.removal_waves(), ["vm-3", "vm-2", "vm-1"], "{field}");
    }
}

#[test]
fn a_rule_that_also_matches_what_a_later_step_composes_comes_to_rest() {
    let mut world =
        World::new("{}", "{}").then(&format!("resources: [{{name: late, resource: {VM}}}]"));
    world.set_spec("image", "v1");
    world.want("first second");
    world.converge();
    world.input["rules"] = yaml("[{sequence: [first, .*]}]");
    world.converge();
    assert_eq!(
        (world.keys(), world.sequenced()),
        ("first late second".into(), "Released: nothing waits".into())
    );
}
