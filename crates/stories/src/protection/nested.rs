//! A parent protects a child XR as strongly as that protects its own resources.

use super::*;

/// With a child whose conditions are those of this XR.
fn parent_of(child: &World) -> World {
    let mut world = World::new("{}", "{}");
    world.earlier.insert("child".into(), thing("child"));
    world.converge();
    let conditions = child.cluster.xr.to_json().unwrap()["status"]["conditions"].take();
    world.edit("child", &["status", "conditions"], &conditions);
    world.reconcile();
    world.unwant("child");
    world
}

#[test]
fn no_token_lets_go_of_what_a_child_or_a_grandchild_prevents() {
    let child = shop("{preventRemoval: [app]}");
    assert_has(&child.condition(names::RESOURCES_PROTECTED), &["RemovalPrevented: "]);
    let mut parent = parent_of(&child);
    assert_eq!(parent.lost(), "");
    assert_has(&parent.sequenced(), &["preventRemoval has protected what would be lost: child"]);

    let mut grandparent = parent_of(&parent);
    assert_eq!(grandparent.lost(), "");
    grandparent.mark("child", names::ALLOW_DELETION);
    assert_eq!(grandparent.lost(), "child");
}

#[test]
fn a_childs_data_takes_a_token() {
    let mut parent = parent_of(&shop("{}"));
    assert_eq!(parent.lost(), "");
    parent.consent();
    assert_eq!(parent.lost(), "child");
}

#[test]
fn a_child_that_has_let_its_data_go_says_so() {
    let mut child = shop("{}");
    assert_has(&child.condition(names::RESOURCES_PROTECTED), &["HoldsData: "]);
    child.input["allowRemoval"] = json!(["database"]);
    child.converge();
    assert_has(&child.condition(names::RESOURCES_PROTECTED), &["NothingToLose: "]);
    assert_eq!(parent_of(&child).lost(), "child");
}
