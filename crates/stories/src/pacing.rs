use std::collections::BTreeSet;

use proptest::prelude::*;
use rollout_core::{kube::names, render::revision};
use rollout_testkit::{assert_has, seeded, shuffled_wire, thing, yaml};
use rollout_wire::Document;
use serde_json::json;

use crate::harness::{World, join};

const FAILED: &str =
    "[{type: Ready, status: 'False'}, {type: Synced, status: 'False', reason: ReconcileError}]";

/// A settled group, all at image `v1`.
fn fleet(replicas: usize, settings: &str) -> World {
    let input = format!(
        "{{statusField: rollout, groups: [{{name: web, replicas: '${{xr.spec.replicas}}', {settings},
           template: {{apiVersion: x/v1, kind: Vm, spec: {{image: '${{xr.spec.image}}'}}}}}}]}}"
    );
    let mut world = World::new(&input, &format!("{{replicas: {replicas}, image: v1}}"));
    world.converge();
    world
}

#[test]
fn creations_and_updates_go_in_natural_order_within_the_smaller_cap() {
    let mut world = fleet(0, "pacing: {maxConcurrent: 5, maxConcurrentPercent: 39}");
    world.set_spec("replicas", 11);
    let expected = ["web-1 web-2 web-3 web-4", "web-5 web-6 web-7 web-8", "web-10 web-11 web-9"];
    assert_eq!(world.batches(), expected);
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), expected);
    assert_eq!(
        world.status()["groups"]["web"],
        yaml("{replicas: 11, allocated: 11, ready: 11, updated: 11, failed: 0}")
    );

    let mut small = fleet(2, "pacing: {maxConcurrentPercent: 1}");
    small.set_spec("image", "v2");
    assert_eq!(small.batches(), ["web-1", "web-2"]);
}

#[test]
fn it_paces_what_another_function_composes_and_the_step_waits_for_it() {
    let mut world = World::new(
        "{groups: [{name: g, members: [m-.*], pacing: {maxConcurrent: 1}}], rules: [{sequence: [group/g, after]}]}",
        "{}",
    );
    world.earlier.extend(["m-1", "m-2"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    world.earlier.values_mut().for_each(|body| body["spec"] = json!({"size": 2}));
    world.earlier.insert("after".into(), thing("after"));
    assert_eq!(world.batches(), ["m-1", "m-2", "after"]);
}

#[test]
fn waiting_updates_leave_the_xr_ready_and_the_condition_counts_them() {
    let mut world = fleet(4, "pacing: {maxConcurrent: 2}");
    world.set_spec("image", "v2");
    world.reconcile();
    assert!(world.is_ready());
    assert_eq!(
        world.condition("Sequenced"),
        "Waiting: web: 0 of 4 updated, 2 in flight, 0 failed [sent, but not landed yet: web-1, web-2]"
    );
}

#[test]
fn a_member_is_in_flight_until_everything_it_reports_has_caught_up() {
    let mut world = fleet(2, "pacing: {maxConcurrent: 1, updatedWhen: '!has(object.status.lag)'}");
    world.set_spec("image", "v2");
    world.reconcile();
    let ready = "{type: Ready, status: 'True'}";
    for status in [
        "conditions: [{type: Ready, status: 'False'}]".to_owned(),
        format!("{{observedGeneration: 1, conditions: [{ready}]}}"),
        format!("conditions: [{ready}, {{type: Synced, status: 'False', observedGeneration: 1}}]"),
        format!(
            "conditions: [{ready}, {{type: AsyncOperation, status: 'False', reason: Ongoing}}]"
        ),
        format!("{{lag: true, conditions: [{ready}]}}"),
    ] {
        world.edit("web-1", &["status"], &yaml(&status));
        assert_eq!(world.started(), "", "{status}");
        assert_has(&world.condition("Sequenced"), &["1 in flight, 0 failed"]);
    }
    world.edit("web-1", &["status"], &yaml(&format!("conditions: [{ready}]")));
    assert_eq!(world.started(), "web-2");
}

#[test]
fn without_a_budget_a_failed_member_keeps_its_slot() {
    let mut world = fleet(3, "pacing: {maxConcurrent: 1}");
    world.set_spec("image", "v2");
    world.reconcile();
    world.set_conditions("web-1", FAILED);
    assert_eq!(world.started(), "");
    assert_has(
        &world.condition("Sequenced"),
        &["Waiting: web: 0 of 3 updated, 0 in flight, 1 failed", "ReconcileError"],
    );
}

#[test]
fn a_rollout_pauses_over_its_budget_and_a_rollback_resumes_it() {
    let mut world = fleet(
        10,
        "pacing: {maxConcurrent: 1}, errorBudget: {allowedCount: 1, allowedPercentage: 25}",
    );
    world.set_spec("image", "bad");
    for key in ["web-1", "web-2", "web-3"] {
        assert_eq!(world.started(), key);
        world.set_conditions(key, FAILED);
    }
    assert_eq!(world.started(), "");
    assert_has(
        &world.condition("Sequenced"),
        &["Paused: web: 0 of 10 updated, 0 in flight, 3 failed"],
    );

    world.set_spec("image", "v1");
    let mut rolled_back = Vec::new();
    for _ in 0..4 {
        let key = world.started();
        world.cluster.settle(&key).unwrap();
        rolled_back.push(key);
    }
    assert_eq!(rolled_back, ["web-1", "web-2", "web-3", ""]);
    assert_eq!(world.condition("Sequenced"), "Released: nothing waits");
}

#[test]
fn failed_when_replaces_the_default() {
    let mut world = fleet(
        2,
        "pacing: {maxConcurrent: 1}, errorBudget: {}, failedWhen: object.status.crashes > 2",
    );
    world.set_conditions("web-1", FAILED);
    world.reconcile();
    assert_has(&world.condition("Sequenced"), &["Waiting", "0 failed"]);
    world.edit("web-1", &["status", "crashes"], &json!(3));
    world.reconcile();
    assert_has(&world.condition("Sequenced"), &["Paused", "1 failed"]);
}

#[test]
fn outdated_members_that_are_down_go_first() {
    let mut world = fleet(3, "pacing: {maxConcurrent: 1}");
    world.set_conditions("web-3", FAILED);
    world.set_spec("image", "v2");
    assert_eq!(world.started(), "web-3");
}

#[test]
fn a_member_of_two_paced_groups_needs_a_slot_in_both() {
    let mut world = fleet(3, "pacing: {maxConcurrent: 3}");
    world.input["groups"]
        .as_array_mut()
        .unwrap()
        .push(yaml("{name: all, members: [group/web], pacing: {maxConcurrent: 2}}"));
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), ["web-1 web-2", "web-3"]);
}

#[test]
fn a_deleted_member_comes_back_although_its_dependent_holds_the_slot() {
    for budget in ["null", "{allowedCount: 0}"] {
        let mut world = fleet(3, &format!("pacing: {{maxConcurrent: 1}}, errorBudget: {budget}"));
        world.input["rules"] = yaml("[{sequence: [web-1, web-2]}]");
        world.cluster.remove("web-1");
        world.cluster.remove("web-3");
        world.set_conditions("web-2", FAILED);
        assert_eq!(join(&world.reconcile().created), "web-1");
        assert_eq!(join(&world.reconcile().created), "");
    }
}

#[test]
fn failures_that_stay_ready_hold_up_the_next_step_only_over_the_budget() {
    for (allowed, created) in [(0, ""), (1, "after")] {
        let mut world =
            fleet(1, &format!("pacing: {{}}, errorBudget: {{allowedCount: {allowed}}}"));
        world.input["rules"] = yaml("[{sequence: [group/web, after]}]");
        world.earlier.insert("after".into(), thing("after"));
        world.set_conditions("web-1", &FAILED.replacen("False", "True", 1));
        assert_eq!(join(&world.reconcile().created), created);
    }
}

#[test]
fn a_cap_may_come_from_a_predecessor() {
    let case = crate::harness::Case::native(
        "{groups: [{name: g, members: [b], pacing: {maxConcurrent: '${observed.resources.a.resource.cap}'}}],
          rules: [{sequence: [a, group/g]}]}",
    );
    assert_eq!(case.clone().desired("a b").keys(), "a");
    assert_has(
        &case.desired("a b").observed("a+").run().condition("Sequenced"),
        &["groups[0].pacing.maxConcurrent"],
    );
}

#[test]
fn revisions_are_frozen() {
    for frozen in
        yaml(include_str!("../../../tests/fixtures/revisions-v1.yaml")).as_array().unwrap()
    {
        for seed in 0..4 {
            let body = Document::from_wire(shuffled_wire(&frozen["body"], seed));
            assert_eq!(*revision::of(&body).unwrap(), frozen["revision"]);
        }
        let case = crate::harness::Case::native("groups: [{name: g, members: [a], pacing: {}}]")
            .wants("a", frozen["body"].clone());
        assert_eq!(
            case.run().body("a")["metadata"]["annotations"][names::REVISION],
            frozen["revision"]
        );
    }
}

#[derive(Clone, Debug)]
enum Event {
    Reconcile,
    Succeed(usize),
    Fail(usize),
    Vanish(usize),
    Scale(usize),
    Release(u8),
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let member = || 1..9_usize;
    let event = prop_oneof![
        6 => Just(Event::Reconcile),
        8 => member().prop_map(Event::Succeed),
        2 => member().prop_map(Event::Fail),
        1 => member().prop_map(Event::Vanish),
        1 => (0..9_usize).prop_map(Event::Scale),
        2 => (1..4_u8).prop_map(Event::Release),
    ];
    prop::collection::vec(event, 0..60)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_rollout_keeps_its_cap_drops_no_member_and_ends(
        cap in 1..4_usize,
        budget in prop::option::of(0..3_usize),
        mut replicas in 1..9_usize,
        events in events(),
    ) {
        let budget = budget.map_or("null".to_owned(), |count| format!("{{allowedCount: {count}}}"));
        let mut world = fleet(replicas, &format!("pacing: {{maxConcurrent: {cap}}}, errorBudget: {budget}"));
        let mut image = "v1".to_owned();
        // The provider's own view: the operations that it was sent and has not ended, and those that failed.
        let (mut running, mut broken) = (BTreeSet::<String>::new(), BTreeSet::<String>::new());
        for event in events {
            match event {
                Event::Reconcile => {
                    let before: Vec<String> = world.cluster.keys().map(ToString::to_string).collect();
                    let started: Vec<String> = world.started().split_whitespace().map(str::to_owned).collect();
                    let is_surplus = |key: &str| key[4..].parse::<usize>().unwrap() > replicas;
                    prop_assert!(before.iter().all(|key| is_surplus(key) || world.cluster.get(key).is_some()));
                    let disturbs_another = started.iter().any(|key| before.contains(key) && !running.contains(key) && !broken.contains(key));
                    prop_assert!(started.len() <= cap && started.iter().all(|key| world.get(key)["spec"]["image"] == image));
                    running.extend(started);
                    running.retain(|key| !is_surplus(key));
                    broken.retain(|key| !is_surplus(key));
                    // Only members that were down already may be repaired beyond the cap.
                    prop_assert!(running.difference(&broken).count() <= cap, "{running:?}");
                    prop_assert!(!disturbs_another || running.len() <= cap, "{running:?}");
                }
                Event::Succeed(n) if running.remove(&format!("web-{n}")) => {
                    broken.remove(&format!("web-{n}"));
                    world.cluster.settle(&format!("web-{n}")).unwrap();
                }
                Event::Fail(n) if running.remove(&format!("web-{n}")) => {
                    broken.insert(format!("web-{n}"));
                    let generation = world.get(&format!("web-{n}"))["metadata"]["generation"].take();
                    world.set_conditions(&format!("web-{n}"), &FAILED.replace("reason", &format!("observedGeneration: {generation}, reason")));
                }
                Event::Vanish(n) => {
                    running.remove(&format!("web-{n}"));
                    broken.remove(&format!("web-{n}"));
                    world.cluster.remove(&format!("web-{n}"));
                }
                Event::Scale(count) => {
                    replicas = count;
                    world.set_spec("replicas", count);
                }
                Event::Release(version) => {
                    image = format!("v{version}");
                    world.set_spec("image", image.as_str());
                }
                _ => {}
            }
        }
        world.converge();
        prop_assert_eq!(world.cluster.keys().count(), replicas);
        prop_assert!(world.cluster.keys().all(|key| world.get(key)["spec"]["image"] == image));
        prop_assert_eq!(world.condition("Sequenced"), "Released: nothing waits");
    }
}
