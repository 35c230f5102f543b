//! What a later step of ours makes of an earlier one's decisions.

use rollout_core::kube::names;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::json;

use super::{paced::group, removals::three_levels};
use crate::harness::{Case, World, join};

const WEB: &str = "{name: web, replicas: 2, pacing: {maxConcurrent: 1},
    template: {apiVersion: x/v1, kind: Vm, spec: {image: '${xr.spec.image}', args: [own]}}}";
const LB: &str = "resources: [{name: lb, resource: {apiVersion: x/v1, kind: Lb}}]";

fn creations(world: &mut World) -> Vec<String> {
    let rounds = world.converge();
    rounds.iter().map(|round| join(&round.created)).filter(|keys| !keys.is_empty()).collect()
}

#[test]
fn a_held_body_is_not_merged_into_again() {
    let mut world = World::new(&format!("groups: [{WEB}]"), "image: v1").then(
        "templates: {inline: {t: {spec: {args: [extra]}}}, apply: [{match: [web-.*], names: [t]}],
                     lists: [{path: spec.args, strategy: append}]}",
    );
    world.converge();
    let before = world.get("web-2")["spec"].take();
    world.set_spec("image", "v2");
    for _ in 0..3 {
        world.reconcile();
        assert_eq!(world.get("web-2")["spec"], before);
    }
}

#[test]
fn a_withheld_group_is_not_taken_for_an_empty_one() {
    let mut world = World::new(&format!("{{groups: [{WEB}], rules: [{{sequence: [db, web-.*]}}]}}"), "image: v1")
        .then(&format!(
            "{{conditionPrefix: Lb, {LB}, groups: [{{name: all, members: [web-.*]}}], rules: [{{sequence: [group/all, lb]}}]}}"
        ));
    world.earlier.insert("db".into(), thing("db"));
    world.reconcile();
    assert_eq!(
        world.condition("LbSequenced"),
        "Waiting: lb waits for web-1, which an earlier step withholds"
    );
    assert_eq!(creations(&mut world), ["web-1", "web-2", "lb"]);
}

#[test]
fn a_withheld_resource_keeps_its_wave() {
    let mut world = World::new("rules: [{sequence: [db, app]}]", "{}")
        .then(&format!("{{conditionPrefix: Lb, {LB}}}"));
    world.earlier.extend(["db", "app"].map(|key| (key.to_owned(), thing(key))));
    world.earlier.get_mut("app").unwrap()["metadata"]["annotations"] = json!({names::WAVE: "1"});
    world.later_inputs[0]["resources"][0]["resource"]["metadata"] =
        json!({"annotations": {names::WAVE: "2"}});
    assert_eq!(creations(&mut world), ["db", "app", "lb"]);
}

#[test]
fn a_step_that_is_called_twice_reads_what_it_was_given_both_times() {
    let mut world = World::new("rules: [{sequence: [db, app]}]", "{}").then(&format!(
        "{{conditionPrefix: Lb, {LB}, rules: [{{sequence: [{{match: [app], optional: true}}, lb]}}],
           templates: {{apply: [{{match: [db], names: [t], applyStrategy: optional}}]}}}}"
    ));
    world.earlier.extend(["db", "app"].map(|key| (key.to_owned(), thing(key))));
    assert_eq!(creations(&mut world), ["db", "app", "lb"]);
}

#[test]
fn a_later_prevent_removal_stops_a_replacement() {
    for target in ["", "target: {apiVersion: saas.gcp.m.upbound.io/v1beta1, kind: RolloutKind}"] {
        let input = format!(
            "rolloutKinds: [{{name: wave, project: acme-prod, unitKind: '${{xr.spec.kind}}', {target}}}]"
        );
        let mut world = World::new(&input, "kind: shop")
            .then("{conditionPrefix: Guard, preventRemoval: [wave]}");
        world.converge();
        world.set_spec("kind", "kiosk");
        assert_has(&world.try_reconcile().err().unwrap(), &["preventRemoval", "wave"]);
    }
}

#[test]
fn a_later_steps_resources_and_usages_are_not_taken_for_leaving() {
    let mut world = World::new("{enableDeletionSequencing: true, replayDeletion: true}", "{}").then(&format!(
        "{{conditionPrefix: Lb, {LB}, enableDeletionSequencing: true, replayDeletion: true, rules: [{{sequence: [lb, app]}}]}}"
    ));
    world.earlier.insert("app".into(), thing("app"));
    world.converge();
    assert!(!world.cluster.delete("lb").unwrap());
    world.converge();
    assert_eq!(world.keys(), "app app-lb-usage lb");
    assert_eq!(world.condition("Sequenced"), "Released: nothing waits");
    assert_eq!(world.get("app-lb-usage")["spec"]["replayDeletion"], true);
}

#[test]
fn a_leaving_key_that_another_function_has_composed_is_wanted() {
    let told = |fingerprint: &str| json!({names::HANDOVER: {"leaving": {"db": fingerprint}}});
    let case = Case::native("preventRemoval: [db]").desired("db").observed("db");
    let own = rollout_core::kube::handover::fingerprint(&(&thing("db")).into());
    assert_has(&case.clone().set(&["context"], told(&own)).fatal(), &["preventRemoval"]);
    assert_eq!(case.set(&["context"], told("another")).keys(), "db");
}

const PACED: &str = "groups: [{name: all, members: [web-.*], pacing: {maxConcurrent: 1,
    updatedWhen: 'object.status.serving == object.spec.image'}}]";

/// The first step orders the removal of what `later` may pace.
fn tracked_twice(metadata: &str, later: &str) -> World {
    let web = format!(
        "{{name: web, replicas: 2, template: {{apiVersion: x/v1, kind: Vm, metadata: {metadata},
          spec: {{image: '${{xr.spec.image}}'}}}}}}"
    );
    let first =
        format!("{{orderRemovals: true, groups: [{web}], rules: [{{sequence: [web-.*]}}]}}");
    World::new(&first, "image: v1").then(&format!("{{conditionPrefix: Later, {later}}}"))
}

#[test]
fn a_member_settles_only_once_both_steps_agree() {
    for metadata in ["{}", "{labels: {}}", "{labels: null}"] {
        let mut world = tracked_twice(metadata, PACED);
        assert_eq!(world.roll(), ["web-1"], "{metadata}");
        assert!(world.roll().is_empty());
        world.edit("web-1", &["status", "serving"], &json!("v1"));
        assert_eq!(world.roll(), ["web-2"]);
    }
}

#[test]
fn an_earlier_steps_soak_holds_what_a_later_step_puts_after_it() {
    let canary = group("canary", 1, "pacing: {stages: [{count: 1, soak: 10m}]}");
    let later = format!(
        "{{conditionPrefix: Later, groups: [{}], orderUpdates: true, rules: [{{sequence: [canary-1, prod-1]}}]}}",
        group("prod", 1, "")
    );
    let mut world = World::new(&format!("groups: [{canary}]"), "image: v1").then(&later);
    world.roll();
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["canary-1"]);
    assert_has(
        &world.condition("LaterSequenced"),
        &["prod-1 waits for canary-1, which has yet to pass a gate of an earlier step"],
    );
    assert_eq!(world.wait(601), "prod-1");
}

#[test]
fn a_value_that_a_later_step_puts_back_is_not_waited_for() {
    let mut world = World::new(&format!("groups: [{}]", group("web", 2, "pacing: {maxConcurrent: 1}")), "image: v1")
        .then("{conditionPrefix: Later, templates: {inline: {t: {spec: {forProvider: {args: [extra]}}}},
                apply: [{match: [web-.*], names: [t]}], lists: [{path: spec.forProvider.args, strategy: append}]}}");
    world.input["groups"][0]["template"]["spec"]["forProvider"]["args"] = json!(["own"]);
    world.roll();
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["web-1", "web-2"]);
}

#[test]
fn the_last_step_that_changes_a_resource_owns_its_revision() {
    let web = group("web", 2, "");
    let later = "{groups: [{name: all, members: [web-.*], pacing: {maxConcurrent: 1}}],
        templates: {inline: {t: {spec: {size: 1}}}, apply: [{match: [web-.*], names: [t]}]}}";
    let first = format!(
        "{{groups: [{web}, {}], rules: [{{sequence: [web-.*, lb-1]}}]}}",
        group("lb", 1, "")
    );
    let mut world = World::new(&first, "image: v1").then(later);
    assert_eq!(world.batches(), ["web-1", "web-2", "lb-1"]);
    world.set_spec("image", "v2");
    assert_eq!(world.batches(), ["web-1", "web-2", "lb-1"]);
    world.later_inputs[0]["templates"]["inline"]["t"]["spec"]["size"] = 2.into();
    assert_eq!(world.batches(), ["web-1", "web-2"]);
    assert_eq!((world.sequenced(), world.converge().len()), ("Released: nothing waits".into(), 1));
}

#[test]
fn steps_without_a_prefix_report_the_worse_state_and_repeat_no_event() {
    let paced = |name: &str| {
        format!(
            "{{statusField: rollout, groups: [{}]}}",
            group(name, 2, "pacing: {maxConcurrent: 1}")
        )
    };
    let idle = "{statusField: rollout}";
    for (first, later) in [(&*paced("web"), idle), (idle, &*paced("web"))] {
        let mut world = World::new(first, "image: v1").then(later);
        world.roll();
        world.release("v2");
        world.after(rollout_simulate::Act::Fail, "web-1");
        assert_has(&world.sequenced(), &["Paused: ", "failed: web-1"]);
        assert_eq!(
            (&world.status()["state"], &world.status()["token"]),
            (&json!("Paused"), &json!(world.token()))
        );
        assert_eq!(world.reconcile().results.len(), 0);
    }
}

#[test]
fn groups_of_one_name_in_two_steps_keep_their_own_gates() {
    let gate = "pacing: {stages: [{count: 1, approval: true}]}";
    let input = |keys: &str| {
        format!("groups: [{}]", group("g", 2, &format!("namePattern: '{keys}-{{0}}', {gate}")))
    };
    let mut world = World::new(&input("a"), "image: v1").then(&input("b"));
    world.roll();
    world.set_spec("image", "v2");
    assert_eq!(world.roll(), ["a-1 b-1"]);
    assert_eq!(world.approve(), "a-2");
    assert!(world.roll().is_empty());
    assert_eq!(world.approve(), "b-2");
}

#[test]
fn two_steps_without_a_prefix_each_order_their_own_removals() {
    let mut world = three_levels().then("rules: [{sequence: [dns, network]}]");
    world.want("dns");
    world.converge();
    world.earlier.clear();
    assert_eq!(world.removal_waves(), ["vm-1 vm-2", "subnet", "network", "dns"]);
}

#[test]
fn a_new_prefix_releases_nothing_even_as_the_rule_goes() {
    let mut world = three_levels();
    world.earlier.clear();
    world.input = yaml(&format!("{{apiVersion: {}, conditionPrefix: First}}", names::API_VERSION));
    assert_eq!(world.removed(), "vm-1 vm-2");
    world.input["conditionPrefix"] = "Second".into();
    assert_eq!(world.removal_waves(), ["subnet", "network"]);
}

#[test]
fn first_ordering_what_a_later_step_adds_to_starts_no_update() {
    let later = "templates: {inline: {t: {spec: {extra: 1}}}, apply: [{match: [.*], names: [t]}]}";
    let mut world = World::new("{}", "{}").then(later);
    world.want("db app");
    world.converge();
    world.input["rules"] = yaml("[{sequence: [db, app]}]");
    world.reconcile();
    assert_eq!(world.sequenced(), "Released: nothing waits");
}

#[test]
fn a_step_that_holds_what_an_earlier_one_lets_go_keeps_that_steps_position() {
    let mut world = World::new("{groups: [{name: g, members: [a], pacing: {}}]}", "{}")
        .then("{rules: [{sequence: [a, b]}]}");
    world.earlier.extend(["a", "b"].map(|key| (key.to_owned(), thing(key))));
    world.converge();
    world.earlier.clear();
    assert_eq!(join(&world.reconcile().deleted), "b");
    assert!(
        world.get("a")["metadata"]["labels"]["rollout.fn.crossplane.io/order.at.0"].is_string()
    );
}
