//! Rules order updates.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::{Value as Json, json};

use super::paced::{VM, group, settled};
use crate::harness::World;

fn canary_and_prod(rule: &str) -> World {
    let (canary, prod) =
        (group("canary", 1, "pacing: {}, errorBudget: {}"), group("prod", 2, "pacing: {}"));
    settled(&format!(
        "groups: [{canary}, {prod}], rules: [{{sequence: [group/canary, group/prod], {rule}}}]"
    ))
}

fn db_and_app(more: &str) -> World {
    settled(&format!(
        "resources: [{{name: db, resource: {VM}}}, {{name: app, resource: {VM}}}], {more}"
    ))
}

const ONE_GROUP: &str = "groups: [{name: all, members: [db, app], pacing: {maxConcurrent: 1}}]";
const RULE: &str = "rules: [{sequence: [db, app]}]";

#[test]
fn a_failed_canary_protects_the_next_group_and_a_rollback_touches_only_the_canary() {
    let mut world = canary_and_prod("");
    assert_eq!(world.release("bad"), "canary-1");
    assert_eq!(world.after(Act::Fail, "canary-1"), "");
    assert_has(
        &world.sequenced(),
        &["Paused", "prod-1, prod-2 wait for canary-1, which has failed"],
    );
    assert_eq!(world.release("v1"), "canary-1");
    assert_eq!(world.roll(), [""; 0]);
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_good_canary_releases_the_next_group() {
    let mut world = canary_and_prod("");
    assert_eq!(world.release("v2"), "canary-1");
    assert_eq!(world.after(Act::Start, "canary-1"), "");
    assert_eq!(world.roll(), ["prod-1 prod-2"]);
}

#[test]
fn a_rule_that_orders_no_creation_orders_no_update() {
    for rule in ["deleteOnly: true", "condition: 'false'"] {
        assert_eq!(canary_and_prod(rule).release("v2"), "canary-1 prod-1 prod-2", "{rule}");
    }
}

#[test]
fn the_order_holds_within_a_group() {
    let mut world = db_and_app(&format!("{ONE_GROUP}, {RULE}"));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["db", "app"]);
}

#[test]
fn a_down_member_that_cannot_be_sent_fills_the_cap_until_a_token() {
    let mut world = db_and_app(&format!("orderUpdates: false, {ONE_GROUP}"));
    world.cluster.act("app", Act::Degrade);
    world.input["resources"][1]["resource"]["spec"]["port"] =
        "${observed.resources.db.resource.status.port}".into();
    assert_eq!((world.release("v2"), world.approve()), (String::new(), "db".into()));
}

#[test]
fn unpaced_resources_are_ordered_unless_that_is_turned_off() {
    let mut world = db_and_app(&format!("orderUpdates: false, {RULE}"));
    world.set_spec("image", "v2");
    assert_eq!(world.reconcile().updated.len(), 2);

    let mut world = db_and_app(RULE);
    assert_eq!(world.release("v2"), "db");
    assert_has(&world.sequenced(), &["app waits for db", "in flight: db"]);
    assert_eq!(world.roll(), ["app"]);
}

#[test]
fn turning_order_updates_on_and_off_changes_metadata_only() {
    let mut world = db_and_app(&format!("orderUpdates: false, orderRemovals: false, {RULE}"));
    let state = |world: &World| {
        ["db", "app"].map(|key| {
            (world.get(key)["spec"].take(), world.get(key)["metadata"]["generation"].take())
        })
    };
    let before = state(&world);
    for is_on in [true, false] {
        world.input["orderUpdates"] = is_on.into();
        world.roll();
        assert_eq!(
            (state(&world), world.sequenced()),
            (before.clone(), "Released: nothing waits".into())
        );
        assert_eq!(world.get("app")["metadata"]["annotations"][names::REVISION].is_string(), is_on);
    }
}

#[test]
fn waves_order_updates_and_so_does_a_step_in_between() {
    let mut world = db_and_app("orderUpdates: true");
    for (at, wave) in ["1", "3"].into_iter().enumerate() {
        world.input["resources"][at]["resource"]["metadata"] =
            json!({"annotations": {names::WAVE: wave}});
    }
    let mut between = thing("between");
    between["metadata"]["annotations"] = json!({names::WAVE: "2"});
    world.earlier.insert("between".into(), between);
    world.roll();
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["db", "app"]);
}

#[test]
fn only_a_read_that_cannot_be_done_without_counts_as_a_rule() {
    for (read, first) in [
        ("observed.resources.db.resource.kind", "db"),
        ("observed.resources['db'].resource.?kind.orValue('')", "db"),
        ("observed.resources.?db.resource.kind.orValue('')", "app db"),
        ("has(observed.resources.db) ? observed.resources.db.resource.kind : ''", "app db"),
    ] {
        let mut world =
            db_and_app("orderUpdates: true, rules: [{sequence: [db]}, {sequence: [app]}]");
        world.input["resources"][1]["resource"]["spec"]["peer"] = format!("${{{read}}}").into();
        assert_eq!(world.release("v2"), first, "{read}");
    }
}

#[test]
fn with_nothing_set_production_waits_for_the_approval_of_a_canary_that_reads_another_resource() {
    let canary = group("canary", 2, "pacing: {stages: [{count: 1, approval: true}]}");
    let mut world = settled(&format!(
        "resources: [{{name: db, resource: {VM}}}, {{name: prod, resource: {VM}}}],
         groups: [{canary}], rules: [{{sequence: [group/canary, prod]}}]"
    ));
    world.input["groups"][0]["template"]["spec"]["peer"] =
        "${observed.resources.db.resource.status.atProvider.image}".into();
    assert_eq!(world.release("v2"), "db");
    assert_eq!(world.roll(), ["canary-1"]);
    assert_eq!(world.state(), "AwaitingApproval");
    assert_eq!(world.approve(), "canary-2");
    assert_eq!(world.roll(), ["prod"]);
}

#[test]
fn a_read_against_a_rule_is_a_warning_and_wedges_nothing() {
    let mut world = db_and_app(&format!("orderUpdates: true, {RULE}"));
    world.input["resources"][0]["resource"]["spec"]["peer"] =
        "${observed.resources.app.resource.kind}".into();
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["db", "app"]);
    assert_has(&world.condition("Configured"), &["app -> db -> app"]);
}

#[test]
fn a_predecessor_that_is_merely_unhealthy_blocks_creations_but_no_update() {
    let mut world = db_and_app("orderUpdates: true, rules: [{sequence: [db, app|new]}]");
    world.cluster.act("db", Act::Degrade);
    world.earlier.insert("new".into(), thing("new"));
    world.input["resources"][1]["resource"]["spec"]["size"] = 2.into();
    assert_eq!(world.started(), "app");
}

#[test]
fn a_missing_predecessor_comes_back_before_an_update() {
    let mut world = db_and_app(&format!("orderUpdates: true, {RULE}"));
    world.cluster.remove("db");
    world.input["resources"][1]["resource"]["spec"]["size"] = 2.into();
    assert_eq!(world.roll(), ["db", "app"]);
}

#[test]
fn any_value_of_suspend_but_false_starts_no_update() {
    for value in ["true", "yes"] {
        let mut world = canary_and_prod("deleteOnly: true");
        world.annotate(names::SUSPEND, value);
        assert_eq!(world.release("v2"), "");
        assert_has(&world.sequenced(), &["Suspended: ", "canary-1, prod-1"]);
        assert_eq!(world.condition("Configured").contains(names::SUSPEND), value == "yes");
        world.annotate(names::SUSPEND, "false");
        assert_eq!(world.started(), "canary-1 prod-1 prod-2");
    }
}

#[test]
fn a_later_step_that_orders_updates_keeps_an_earlier_steps_stages() {
    let web = group("web", 3, "pacing: {stages: [{count: 1, approval: true}]}");
    let mut world = settled(&format!("groups: [{web}]"));
    world.later_inputs.push(yaml(&format!(
        "{{apiVersion: {}, conditionPrefix: Lb, orderUpdates: true, resources: [{{name: lb, resource: {VM}}}],
           rules: [{{sequence: [web-.*, lb]}}]}}",
        names::API_VERSION
    )));
    world.roll();
    world.set_spec("image", Json::from("v2"));
    assert_eq!(world.roll(), ["web-1"]);
    assert_eq!(world.approve(), "web-2 web-3");
    assert_eq!(world.roll(), ["lb"]);
}
