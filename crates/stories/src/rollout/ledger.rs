//! The ledger: its format, and that no memory means no permission.

use rollout_core::kube::names;
use rollout_simulate::Act;
use rollout_testkit::{assert_has, thing, yaml};
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use super::{awaiting, last_gate};
use crate::{
    harness::{Case, World, join},
    paced::{VM, group, settled, web},
};

fn content(world: &World) -> String {
    world.get(names::LEDGER)["data"]["ledger"].as_str().unwrap().to_owned()
}

#[test]
fn the_format_is_frozen() {
    let frozen = yaml(include_str!("../../../../tests/fixtures/ledger-v1.yaml"));
    let mut world = web(&format!("pacing: {}", frozen["pacing"]));
    world.set_spec("image", "v2");
    world.roll();
    world.wait(601);
    world.roll();
    let member = world.get("web-1")["metadata"].take();
    let written = [
        json!(content(&world)),
        member["annotations"][names::RECORD].clone(),
        member["labels"][names::PROGRESS].clone(),
    ];
    assert_eq!(written, ["awaitingApproval", "record", "progress"].map(|it| frozen[it].clone()));

    let object = Document::from(&json!({"data": {"ledger": frozen["everyField"]}}));
    let rewritten = rollout_core::kube::ledger::Ledger::read(&object).unwrap().to_data().unwrap();
    assert_eq!(rewritten.to_json().unwrap()["ledger"], frozen["everyField"]);
}

#[test]
fn it_is_a_ready_config_map_or_environment_config_that_nothing_selects() {
    for (namespace, kind) in [("", "EnvironmentConfig"), ("team", "ConfigMap")] {
        let mut world = World::new(
            "{groups: [{name: all, members: [.*], pacing: {}}], rules: [{sequence: [a, .*]}], preventRemoval: [.*],
              templates: {inline: {t: {spec: {big: true}}}, apply: [{match: [.*], names: [t]}]},
              composite: {status: {count: '${size(observed.?resources.orValue({}))}'}}}",
            "{}",
        ).then("{conditionPrefix: Later, preventRemoval: [.*], rules: [{sequence: [.*]}], orderUpdates: true}");
        world.cluster.xr.set(&["metadata", "namespace"], namespace).unwrap();
        world.earlier.insert("a".into(), thing("a"));
        world.converge();
        let ledger = world.get(names::LEDGER);
        assert_eq!(
            (&ledger["kind"], &ledger["spec"], &ledger["metadata"]["labels"][names::STATE]),
            (&json!(kind), &Json::Null, &json!("Released"))
        );
        assert!(world.is_ready() && world.cluster.xr.number(&["status", "count"]) == Some(1.0));
        world.input["groups"] = json!([]);
        assert_eq!(world.reconcile().deleted, [names::LEDGER]);
    }
}

#[test]
fn five_thousand_members_fit_at_their_largest() {
    let key = "k".repeat(59);
    let group = format!(
        "{{name: g, replicas: 5000, namePattern: '{key}{{0}}', pacing: {{}}, template: {{apiVersion: v1, kind: ConfigMap}}}}"
    );
    let data = Case::native(&format!("groups: [{group}]"))
        .run_at(1_767_225_600, 0)
        .body(names::LEDGER)["data"]
        .take();
    let changing = r#","target":"0123456789abcdef","part":"carried","failure":"reported""#;
    assert!(
        data["ledger"].as_str().unwrap().len() + 5_000 * changing.len()
            < rollout_base::limits::LEDGER_BYTES
    );
}

#[test]
fn a_deleted_ledger_holds_every_member_and_then_asks_again() {
    let mut world = awaiting();
    world.annotate(names::APPROVE, &world.token());
    world.cluster.remove(names::LEDGER);
    world.set_spec("replicas", 3);
    let round = world.reconcile();
    assert_eq!((join(&round.updated), join(&round.deleted)), (String::new(), String::new()));
    assert_has(&world.sequenced(), &["until the ledger has been written"]);
    assert_eq!((world.roll(), world.state()), (vec![], "AwaitingApproval".into()));
    assert_eq!(world.release("v1"), "web-1");
    world.converge();
    assert_eq!(world.state(), "Released");
}

#[test]
fn a_ledger_that_is_unfit_holds_every_member_and_says_why() {
    for (path, value, why) in [
        (
            ["data", "ledger"],
            "{",
            "corrupt; restore it, or to start a new one, run: kubectl delete environmentconfig shop-",
        ),
        (["data", "ledger"], r#"{"v":2}"#, "of a newer release"),
        (["metadata", "deletionTimestamp"], "2026-01-01T00:00:00Z", "being deleted"),
    ] {
        let mut world = web("pacing: {}");
        world.edit(names::LEDGER, &path, &value.into());
        assert_eq!(
            (world.release("v2"), world.get(names::LEDGER)[path[0]][path[1]].take()),
            (String::new(), value.into())
        );
        assert_has(&world.sequenced(), &[why]);
        world.cluster.remove(names::LEDGER);
        assert_eq!(world.roll(), ["web-1 web-2 web-3 web-4"]);
    }
}

#[test]
fn a_refused_ledger_lets_only_the_first_batch_out() {
    let mut world = web("pacing: {maxConcurrent: 1}");
    world.cluster.refusing.insert(names::LEDGER.into());
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1"]);
    assert_has(&world.sequenced(), &["web-1 (not in the ledger yet"]);
    assert_eq!(world.ttl_after(0), 15);
    assert_eq!(world.release("v3"), "");
    world.cluster.refusing.clear();
    assert_eq!(world.roll(), ["web-1", "web-2", "web-3", "web-4"]);
}

#[test]
fn one_that_cannot_be_read_makes_no_hot_loop() {
    let mut world = web("pacing: {}");
    world.release("v2");
    world.edit(names::LEDGER, &["data", "ledger"], &r#"{"v":2}"#.into());
    assert_eq!(world.ttl_after(0), 15);
}

#[test]
fn a_member_that_a_later_step_holds_makes_no_hot_loop() {
    let gate = "{groups: [{name: later, members: [web-.*], pacing: {stages: [{count: 1, approval: true}]}}]}";
    let mut world = web("pacing: {}").then(gate);
    world.converge();
    world.set_spec("image", "v2");
    world.converge();
    assert_eq!(world.ttl_after(60), 15);
}

#[test]
fn new_marks_hide_no_update_that_it_has_missed() {
    for (is_deleted, name) in [(false, "paced"), (true, "paced"), (false, "renamed")] {
        let paced =
            "{name: paced, members: [web-1], pacing: {stages: [{count: 1, approval: true}]}}";
        let group = format!("{}, {paced}", group("web", 1, ""));
        let mut world = settled(&format!(
            "groups: [{group}], resources: [{{name: app, resource: {VM}}}], rules: [{{sequence: [group/web, app]}}]"
        ));
        world.cluster.late_initialize("web-1", &["spec", "forProvider", "disk"], &"ssd".into());
        world.roll();
        world.cluster.refusing.insert(names::LEDGER.into());
        world.set_spec("image", "v2");
        assert_eq!(world.roll(), ["web-1"]);

        world.input["groups"][0]["template"]["spec"]["forProvider"]["disk"] = "ssd".into();
        world.input["groups"][1]["name"] = name.into();
        world.cluster.refusing.clear();
        if is_deleted {
            world.cluster.remove(names::LEDGER);
        }
        world.converge();
        assert_eq!(world.state(), "AwaitingApproval", "{name}, deleted: {is_deleted}");
        assert_eq!(world.get("app")["spec"]["forProvider"]["image"], "v1");
    }
}

#[test]
fn it_tells_readers_of_a_dropped_member_until_that_comes_back() {
    let mut world = awaiting();
    for (replicas, is_noted) in [(3, true), (4, false)] {
        world.set_spec("replicas", replicas);
        world.converge();
        assert_eq!(content(&world).contains(r#""dropped":true"#), is_noted);
    }
}

#[test]
fn a_stale_ledger_overwrites_no_newer_one() {
    let mut world = last_gate("{count: 1, soak: 10m}");
    world.cluster.lag(names::LEDGER);
    world.cluster.act("canary-1", Act::Degrade);
    world.reconcile();
    let newer = content(&world);
    world.edit("canary-1", &["status", "conditions"], &yaml("[{type: Ready, status: 'True'}]"));
    world.cluster.now += 601;
    assert!(world.reconcile().conflicted);
    assert_eq!((content(&world), world.on("v2")), (newer, "canary-1".into()));
}

#[test]
fn two_steps_keep_their_own_groups_in_one_ledger() {
    let later = format!(
        "{{conditionPrefix: Later, groups: [{}]}}",
        group("db", 2, "pacing: {maxConcurrent: 1}")
    );
    let mut world = awaiting().then(&later);
    assert_eq!(world.roll(), ["db-1", "db-2"]);
    assert_eq!(world.get(names::LEDGER)["metadata"]["labels"][names::STATE], "AwaitingApproval");
    assert_eq!(world.approve(), "web-2 web-3 web-4");
}

#[test]
fn one_that_has_lost_its_content_is_started_anew() {
    let mut world = awaiting();
    world.edit(names::LEDGER, &["data"], &Json::Null);
    assert_eq!((world.roll(), world.state()), (vec![], "AwaitingApproval".into()));
    assert_has(&content(&world), &["web-1"]);
}

#[test]
fn it_is_sent_without_a_uid_which_crossplane_would_copy_to_the_resource_refs() {
    let desired = awaiting().reconcile().desired;
    assert_eq!(desired.get(names::LEDGER).unwrap().body().meta("uid"), "");
}
