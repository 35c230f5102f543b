use rollout_core::kube::names;
use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use crate::harness::{Case, World, join};

fn web(fields: &str) -> String {
    format!(
        "statusField: rollout
groups:
- {{name: web, replicas: '${{xr.spec.replicas}}', {fields}
   template: {{apiVersion: x/v1, kind: Vm, spec: {{number: '${{index}}', host: '${{key}}.local'}}}}}}
"
    )
}

#[test]
fn a_group_goes_from_0_to_3_7_1_and_0() {
    let mut world = World::new(&web(""), "{}");
    for (replicas, keys, report) in [
        (0, "", None),
        (3, "web-1 web-2 web-3", Some("Creating 3 replicas for web")),
        (7, "web-1 web-2 web-3 web-4 web-5 web-6 web-7", Some("Creating 4 replicas for web")),
        (1, "web-1", Some("Removing 6 replicas from web")),
        (0, "", Some("Removing replica web-1 from web")),
        (1, "web-1", Some("Creating replica web-1 for web")),
    ] {
        world.set_spec("replicas", replicas);
        let rounds = world.converge();
        let reports: Vec<_> =
            rounds.iter().flat_map(|round| &round.results).map(|result| &*result.message).collect();
        assert_eq!((&*world.keys(), reports), (keys, Vec::from_iter(report)));
        assert!(rounds.iter().all(|round| round.updated.is_empty()));
        assert_eq!(
            world.status()["groups"]["web"],
            json!({"replicas": replicas, "allocated": replicas, "ready": replicas})
        );
    }
}

#[test]
fn a_member_has_its_number_and_key() {
    let body = Case::native(&web("namePattern: 'vm-{0:02d}',"))
        .xr("spec", "replicas: '2'")
        .run()
        .body("vm-02");
    assert_eq!(body["spec"], json!({"number": 2, "host": "vm-02.local"}));
    assert_eq!(body["metadata"]["labels"], json!({names::GROUP: "web", names::INDEX: "2"}));
}

#[test]
fn a_count_that_is_missing_or_wrong_is_fatal_and_deletes_nothing() {
    let mut world = World::new(&web(""), "replicas: 2");
    world.converge();
    for spec in [
        "{}",
        "replicas: null",
        "replicas: -1",
        "replicas: 1.5",
        "replicas: two",
        "replicas: ''",
        "replicas: true",
        "replicas: 1e12",
    ] {
        world.cluster.xr.set(&["spec"], &yaml(spec)).unwrap();
        assert_has(&world.try_reconcile().err().expect(spec), &["groups[0].replicas"]);
        assert_eq!(world.keys(), "web-1 web-2");
    }
    world.input["groups"][0]["replicas"] = "${xr.spec.?other}".into();
    assert_has(&world.try_reconcile().err().unwrap(), &["orValue"]);
}

#[test]
fn capacity_refuses_new_members_and_keeps_live_ones() {
    let mut world =
        World::new(&web("capacity: '${xr.spec.capacity}',"), "{replicas: 3, capacity: 3}");
    world.converge();
    world.set_spec("capacity", 1);
    world.set_spec("replicas", 2_000_000_000);
    world.converge();
    assert_eq!(world.keys(), "web-1 web-2 web-3");
    assert_has(&world.condition("Configured"), &["capacity of 1"]);
    world.set_spec("replicas", 2);
    world.converge();
    assert_eq!(world.keys(), "web-1 web-2");
}

#[test]
fn members_may_share_neither_a_key_nor_a_name() {
    let two = |case: Case| case.xr("spec", "replicas: 2").fatal();
    assert_has(&two(Case::native(&web("namePattern: same,"))), &["groups[0]", r#""same""#, "{0}"]);
    assert_has(
        &two(Case::native(&web("").replace("kind: Vm", "kind: Vm, metadata: {name: vm}"))),
        &["metadata.name"],
    );
}

#[test]
fn groups_nest_and_work_in_every_selector() {
    let mut input = web("");
    input += "- {name: all, members: [group/front, db]}\n- {name: front, members: [group/web]}\n";
    input += "rules: [{sequence: [group/all, done]}]\npreventRemoval: [group/front]\n";
    input += "readiness: {checks: [{match: [group/web], expression: 'true'}]}";
    let case = Case::native(&input).xr("spec", "replicas: 1").desired("db done");
    assert_eq!(case.clone().observed("db+").keys(), "db web-1");
    assert_eq!(
        case.clone().observed("db+").live("web-1", yaml("{apiVersion: x/v1, kind: Vm}")).keys(),
        "db done web-1"
    );
    assert_has(&case.observed("web-2").fatal(), &[r#"preventRemoval: "web-2""#]);
}

#[test]
fn a_count_from_a_predecessor_waits_for_it_and_keeps_live_members_meanwhile() {
    let mut input = web("").replace("xr.spec", "observed.resources.plan.resource.status");
    input += "resources: [{name: plan, resource: {apiVersion: x/v1, kind: Plan}}, {name: lb, resource: {apiVersion: x/v1, kind: Lb}}]\n";
    input += "rules: [{sequence: [plan, web-.*]}, {sequence: [group/web, lb]}]";
    let mut world = World::new(&input, "{}");
    assert_eq!(join(&world.reconcile().created), "plan");
    world.edit("plan", &["status", "replicas"], &json!(3));
    world.converge();

    world.cluster.remove("plan");
    world.cluster.remove("lb");
    let round = world.reconcile();
    assert_eq!((&*world.keys(), join(&round.deleted)), ("plan web-1 web-2 web-3", String::new()));
    assert_eq!(world.get("web-3")["metadata"]["generation"], 1);
}

#[test]
fn a_renamed_group_keeps_the_members_that_fit_its_pattern() {
    let mut world = World::new(&web("namePattern: 'vm-{0}',"), "replicas: 3");
    world.converge();
    world.input["groups"][0]["name"] = "renamed".into();
    world.input["groups"][0]["capacity"] = 1.into();
    world.converge();
    assert_eq!(world.keys(), "vm-1 vm-2 vm-3");
}

#[test]
fn a_name_pattern_that_fails_is_fatal_even_behind_a_rule() {
    let input =
        web("namePattern: '${xr.spec.pattern}',") + "rules: [{sequence: [first, group/web]}]";
    assert_has(
        &Case::native(&input).xr("spec", "replicas: 1").observed("vm1").fatal(),
        &["namePattern"],
    );
}

#[test]
fn members_that_are_handed_to_another_group_stay() {
    for size in ["replicas: 3, capacity: 1", "replicas: '${observed.resources.gone.resource.n}'"] {
        let mut world = World::new(&web(""), "replicas: 3");
        world.converge();
        world.input["groups"][0]["namePattern"] = "old-{0}".into();
        world.input["rules"] = yaml("[{sequence: [gone, group/heir]}]");
        let heir = format!(
            "{{name: heir, namePattern: 'web-{{0}}', {size}, template: {{apiVersion: x/v1, kind: Vm}}}}"
        );
        world.input["groups"].as_array_mut().unwrap().push(yaml(&heir));
        assert_eq!(join(&world.reconcile().deleted), "", "{size}");
    }
}
