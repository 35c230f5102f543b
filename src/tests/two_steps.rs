//! What a later step of ours makes of an earlier one's decisions.

use serde_json::json;

use crate::{
    kube::names,
    testing::{Case, World, assert_has, from_struct, join, thing, yaml},
};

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
    let own = crate::kube::handover::fingerprint(&(&thing("db")).into());
    assert_has(&case.clone().set(&["context"], told(&own)).fatal(), &["preventRemoval"]);
    assert_eq!(case.set(&["context"], told("another")).keys(), "db");
}

#[test]
fn with_nothing_to_tell_the_context_is_as_it_came() {
    let outcome = Case::native("{}").desired("a").set(&["context"], yaml("k: 1")).run();
    assert_eq!(from_struct(&outcome.0.context.unwrap()), yaml("k: 1"));
}
