//! What a change is, when its stages start again, and what is a rollback.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, thing, yaml};
use rollout_wire::Document;
use serde_json::json;

use super::{GATE, NONE, awaiting, last_gate, staged};
use crate::{
    harness::World,
    paced::{group, settled, web},
};

#[test]
fn stages_count_only_the_members_that_the_change_touches() {
    let mut world = staged("[{percent: 50}]");
    world.input["groups"][0]["template"]["spec"]["big"] =
        "${index > 2 ? optional.of(true) : optional.none()}".into();
    assert_eq!(world.roll(), ["web-3", "web-4"]);
}

#[test]
fn a_further_change_to_a_waiting_member_alone_starts_the_stages_again() {
    let mut world = awaiting();
    world.annotate(names::APPROVE, &world.token());
    world.input["groups"][0]["template"]["spec"]["big"] =
        "${index == 4 ? optional.of(true) : optional.none()}".into();
    assert_eq!(world.roll(), NONE, "web-1 has yet to pass its gate");
    assert_eq!(world.approve(), "web-2");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.approve(), "web-3 web-4");
}

#[test]
fn a_scale_down_neither_opens_a_gate_nor_closes_a_passed_one() {
    let mut world = awaiting();
    world.set_spec("replicas", 3);
    assert_eq!(world.roll(), NONE);
    world.approve();
    world.roll();
    world.set_spec("replicas", 1);
    world.converge();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn only_a_return_to_the_base_is_a_rollback() {
    let mut world = awaiting();
    for image in ["v3", "v2"] {
        world.set_spec("image", image);
        assert_eq!(world.roll(), ["web-1"]);
        assert_has(&world.sequenced(), &["AwaitingApproval"]);
    }
    world.approve();
    world.roll();
    // The group has finished at v2, so that is its base now.
    world.set_spec("image", "v1");
    assert_eq!(world.roll(), ["web-1"]);
    assert_has(&world.sequenced(), &["AwaitingApproval"]);
}

#[test]
fn undoing_one_member_leaves_another_on_trial() {
    let canary = group("canary", 2, "pacing: {stages: [{percent: 100, approval: true}]}");
    let mut world = settled(&format!(
        "groups: [{canary}, {}], rules: [{{sequence: [group/canary, group/prod]}}]",
        group("prod", 1, "pacing: {}")
    ));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["canary-1 canary-2"]);
    world.input["groups"][0]["template"]["spec"]["forProvider"]["image"] =
        "${index == 2 ? 'v1' : xr.spec.image}".into();
    assert_eq!(world.roll(), ["canary-2"]);
    assert_eq!(world.approve(), "prod-1");
}

#[test]
fn a_change_that_a_canary_causes_waits_for_that_canarys_gate() {
    let db = "{name: db, resource: {apiVersion: x/v1, kind: Db, spec: {forProvider: {image: '${xr.spec.image}'}}}}";
    let app = "{name: app, replicas: 2, template: {apiVersion: x/v1, kind: App,
        spec: {db: '${observed.resources.db.resource.status.atProvider.image}'}}}";
    let all = "{name: all, members: [db, app-.*], pacing: {stages: [{count: 1, soak: 10m}]}}";
    let mut world =
        settled(&format!("orderUpdates: true, resources: [{db}], groups: [{app}, {all}]"));
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["db"]);
    assert_eq!(world.wait(601), "app-1");
    assert_eq!(world.roll(), NONE);
    assert_eq!(world.wait(601), "app-2");
}

#[test]
fn a_rollback_of_a_later_group_waits_for_no_gate() {
    for act in [Act::Degrade, Act::Start] {
        let mut world = last_gate(GATE);
        world.wait(601);
        assert_eq!(world.approve(), "prod-1");
        world.after(act, "prod-1");
        assert_eq!(world.release("v1"), "canary-1");
        assert_eq!(world.after(Act::Finish, "canary-1"), "prod-1");
    }
}

#[test]
fn renaming_a_group_keeps_its_gate() {
    for (count, rest) in [(1, "canary-2"), (2, "prod-1")] {
        let paced = format!(
            "{{name: first, members: [canary-.*], pacing: {{stages: [{{count: {count}, approval: true}}]}}}}"
        );
        let (canary, prod) = (group("canary", 2, ""), group("prod", 1, "pacing: {}"));
        let mut world = settled(&format!(
            "groups: [{canary}, {prod}, {paced}], rules: [{{sequence: [canary-.*, prod-.*]}}]"
        ));
        world.set_spec("image", "v2");
        world.roll();
        world.input["groups"][2]["name"] = "renamed".into();
        assert_eq!(world.roll(), NONE);
        assert_eq!(world.approve(), rest);
        world.roll();
        assert_eq!(world.sequenced(), "Released: nothing waits");
    }
}

#[test]
fn a_member_that_is_made_again_does_not_turn_a_finished_change_into_one_to_roll_back() {
    let mut world = awaiting();
    world.approve();
    world.roll();
    assert_eq!(world.sequenced(), "Released: nothing waits");
    world.set_spec("image", "v1");
    world.cluster.remove("web-1");
    assert_eq!(world.roll(), ["web-1"]);
    assert_has(&world.sequenced(), &["approv"]);
}

#[test]
fn a_finished_change_never_resumes_whatever_the_size_of_the_group() {
    let mut world = staged("[{count: 1, approval: true}]");
    world.set_spec("replicas", 163);
    world.roll();
    world.set_images("index > 3 ? 'v2' : 'v1'");
    world.roll();
    world.approve();
    world.roll();
    world.set_spec("replicas", 159);
    world.set_images("'v2'");
    assert_eq!((world.roll(), world.state()), (vec!["web-1".into()], "AwaitingApproval".into()));
}

#[test]
fn edits_to_one_member_take_no_other_past_an_approval() {
    let mut world = staged("[{count: 1}, {count: 2, approval: true}]");
    world.set_spec("image", "v2");
    world.roll();
    for edit in 0..3 {
        world.set_images(&format!("index == 4 ? 'edit-{edit}' : 'v2'"));
        assert_eq!((world.roll(), world.on("v2")), (vec![], "web-1 web-2".into()));
    }
}

#[test]
fn scaling_to_zero_finishes_nothing_and_holds_nothing() {
    let mut world = awaiting();
    world.input["rules"] = yaml("[{sequence: [group/web, after]}]");
    world.earlier.insert("after".into(), thing("after"));
    assert_eq!(world.roll(), NONE);
    world.set_spec("replicas", 0);
    assert_eq!((world.batches(), world.state()), (vec!["after".into()], "Released".into()));
    world.set_spec("replicas", 4);
    world.roll();
    assert_eq!((world.keys(), world.state()), ("after web-1".into(), "AwaitingApproval".into()));
}

#[test]
fn a_revert_is_a_rollback_while_the_api_server_refuses_the_last_member() {
    let mut world = awaiting();
    world.cluster.refusing.insert("web-4".into());
    world.approve();
    world.roll();
    assert_eq!(world.release("v1"), "web-1 web-2 web-3");
    world.roll();
    assert_eq!(world.state(), "Released");
}

#[test]
fn pacing_that_is_turned_on_marks_live_resources_at_once() {
    let mut world = web("");
    world.input["groups"][0]["pacing"] = yaml(&format!("{{maxConcurrent: 1, stages: [{GATE}]}}"));
    assert_eq!(
        (world.started(), world.state()),
        ("web-1 web-2 web-3 web-4".into(), "Released".into())
    );
    assert_eq!(world.release("v2"), "web-1");
}

#[test]
fn pacing_that_comes_with_a_change_paces_it_even_if_that_only_removes_a_field() {
    for fields in ["{image: v2, zone: a}", "{image: v1}"] {
        let mut world = web("");
        world.input["groups"][0]["template"]["spec"]["forProvider"]["zone"] = json!("a");
        world.converge();
        world.input["groups"][0]["pacing"] = yaml("{stages: [{count: 1, approval: true}]}");
        world.input["groups"][0]["template"]["spec"]["forProvider"] = yaml(fields);
        assert_eq!(
            (world.roll(), world.state()),
            (vec!["web-1".into()], "AwaitingApproval".into())
        );
    }
}

#[test]
fn a_revert_returns_to_the_template_that_was_pinned_at_the_base() {
    let templates = |small: u32| {
        let config = |(name, size): (&str, u32)| {
            let metadata = json!({"name": name, "uid": name});
            Document::from(
                &json!({"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig", "metadata": metadata, "data": {"spec": {"size": size}}}),
            )
        };
        [("small", small), ("large", 100)].map(config).to_vec()
    };
    let web = group("web", 2, "pacing: {stages: [{count: 1, approval: true}]}");
    let mut world = World::new(
        &format!(
            "{{statusField: rollout, groups: [{web}], templates: {{apply: [{{match: [.*], names: [small]}}]}}}}"
        ),
        "image: v1",
    );
    let switch = |world: &mut World, name: &str| {
        world.input["templates"]["apply"][0]["names"] = json!([name]);
        world.roll();
        (world.get("web-1")["spec"]["size"].take(), world.state())
    };
    world.cluster.others = templates(1);
    world.roll();
    world.cluster.others = templates(2);
    assert_eq!(switch(&mut world, "large"), (json!(100), "AwaitingApproval".into()));
    let note = world.cluster.get("web-1").unwrap().annotation(names::FORMER_PINS).unwrap();
    assert_eq!(
        &*note,
        yaml(include_str!("../../../../tests/fixtures/ledger-v1.yaml"))["formerPins"]
    );
    assert_eq!(switch(&mut world, "small"), (json!(1), "Released".into()));

    switch(&mut world, "large");
    world.approve();
    world.roll();
    assert_eq!(switch(&mut world, "small"), (json!(2), "AwaitingApproval".into()));
}
