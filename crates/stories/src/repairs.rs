//! Repairs and rollbacks always get through.

use rollout_simulate::Act;
use rollout_testkit::assert_has;

use super::paced::{VM, group, settled, web};

const STRICT: &str = "pacing: {maxConcurrent: 1}, errorBudget: {}";

#[test]
fn a_rollback_reaches_a_failed_member_although_another_is_unready() {
    for settings in ["pacing: {maxConcurrent: 1}", STRICT] {
        let mut world = web(settings);
        world.release("bad");
        world.after(Act::Fail, "web-1");
        world.after(Act::Degrade, "web-4");
        assert_eq!(world.release("v1"), "web-1", "{settings}");
    }
}

#[test]
fn a_rollback_reaches_healthy_members_too_within_the_cap() {
    let mut world = web(STRICT);
    world.release("v2");
    world.after(Act::Finish, "web-1");
    world.after(Act::Finish, "web-2");
    world.after(Act::Finish, "web-3");
    world.cluster.act("web-4", Act::Fail);
    assert_eq!(world.release("v1"), "web-4");
    world.after(Act::Finish, "web-4");
    world.cluster.act("web-4", Act::Degrade);
    assert_eq!(world.after(Act::Finish, "web-1"), "web-2");
}

#[test]
fn a_deleted_member_returns_although_another_is_unsynced_at_rest() {
    let mut world = web(STRICT);
    world.after(Act::Fail, "web-1");
    world.cluster.remove("web-3");
    assert_eq!(world.started(), "web-3");
}

#[test]
fn a_deleted_member_returns_although_the_api_server_refuses_an_update() {
    let mut world = web(STRICT);
    world.cluster.refusing.insert("web-1".into());
    assert_eq!(world.release("v2"), "");
    world.cluster.remove("web-3");
    assert_eq!(world.started(), "web-3");
}

#[test]
fn a_bad_revision_blocks_repairs_too() {
    let mut world = web(STRICT);
    world.release("bad");
    world.after(Act::Fail, "web-1");
    world.cluster.remove("web-3");
    assert_eq!(world.after(Act::Degrade, "web-4"), "");
}

const DB_AND_APP: &str =
    "groups: [{name: all, members: [db, app, other], pacing: {maxConcurrent: 1}, errorBudget: {}}]";

fn db_and_app(rules: &str) -> crate::harness::World {
    let resources = ["db", "app", "other"].map(|name| format!("{{name: {name}, resource: {VM}}}"));
    settled(&format!("resources: [{}], {DB_AND_APP}, rules: {rules}", resources.join(", ")))
}

#[test]
fn an_unhealthy_member_stops_changes_to_healthy_ones() {
    let mut world = db_and_app("[]");
    world.cluster.act("other", Act::Degrade);
    world.input["resources"][0]["resource"]["spec"]["size"] = 2.into();
    assert_eq!(world.started(), "");
    assert_has(&world.sequenced(), &["Paused", "other (Ready=False: Unavailable)"]);
    assert_eq!(world.after(Act::Finish, "other"), "db");
}

#[test]
fn an_update_that_a_down_member_waits_for_is_a_repair() {
    let mut world = db_and_app("[{sequence: [db, app]}]");
    world.cluster.act("app", Act::Degrade);
    world.cluster.act("other", Act::Degrade);
    for at in [0, 1] {
        world.input["resources"][at]["resource"]["spec"]["size"] = 2.into();
    }
    assert_eq!(world.started(), "db");
    assert_eq!(world.after(Act::Finish, "db"), "app");
}

#[test]
fn a_fix_to_a_predecessor_gets_past_the_member_that_failed_for_want_of_it() {
    let mut world = db_and_app("[{sequence: [db, app]}]");
    world.input["resources"][1]["resource"]["spec"]["size"] = 2.into();
    world.started();
    world.after(Act::Fail, "app");
    world.input["resources"][0]["resource"]["spec"]["size"] = 2.into();
    assert_eq!(world.started(), "db");
}

#[test]
fn two_groups_whose_down_members_wait_for_each_other_both_go_on() {
    let (a, b) = (group("a", 2, STRICT), group("b", 2, STRICT));
    let mut world = settled(&format!(
        "groups: [{a}, {b}], rules: [{{sequence: [a-1, b-2]}}, {{sequence: [b-1, a-2]}}]"
    ));
    world.cluster.act("a-2", Act::Degrade);
    world.cluster.act("b-2", Act::Degrade);
    assert_eq!(world.release("v2"), "a-1 b-1");
}
