//! A difference from the live object is no edit, and replaces nothing.

use super::*;

fn composing(body: &str, rest: &str) -> World {
    let mut world =
        World::new(&format!("{{resources: [{{name: a, resource: {body}}}], {rest}}}"), "{v: a}");
    world.converge();
    world
}

const ALL: &str = "replace: [{match: [a]}]";
const JOB: &str = "{apiVersion: batch/v1, kind: Job, spec: {template: {image: '${xr.spec.v}'}}}";
const NOTHING: [&str; 2] = ["", ""];

#[test]
fn an_entry_alone_replaces_nothing_that_others_have_rewritten() {
    let mut world = world("");
    world.cluster.update_as("webhook", "vm", &["spec", "forProvider", "zone"], &"A".into());
    world.edit("vm", &["status", "atProvider", "zone"], &"A".into());
    world.input["replace"] = yaml(ENTRY);
    assert_eq!(world.turnover(), NOTHING);
}

#[test]
fn without_a_revision_it_is_replaced_once_its_update_is_refused() {
    for pacing in ["[]", "[{name: g, members: [a], pacing: {}}]"] {
        let mut world = composing(JOB, "");
        world.input["replace"] = yaml("[{match: [a]}]");
        world.input["groups"] = yaml(pacing);
        world.set_spec("v", "b");
        assert_eq!(world.reconcile().deleted.len(), 0);
        assert_eq!(
            (world.lost(), &world.get("a")["spec"]["template"]["image"]),
            ("a".into(), &json!("b"))
        );
    }
}

#[test]
fn a_secret_that_is_stored_in_another_form_stays() {
    let secret = "{apiVersion: v1, kind: Secret, immutable: true, data: {a: Yg==}}";
    let mut world =
        World::new(&format!("{{resources: [{{name: a, resource: {secret}}}], {ALL}}}"), "{}");
    while world.cluster.get("a").is_none() {
        world.reconcile();
    }
    world.edit("a", &["data", "a"], &"Yw==".into());
    assert_eq!(world.turnover(), NOTHING);
}

#[test]
fn string_data_counts_as_data() {
    for when in ["[]", "[stringData]"] {
        let secret =
            "{apiVersion: v1, kind: Secret, immutable: true, stringData: {a: '${xr.spec.v}'}}";
        let mut world = composing(secret, &format!("replace: [{{match: [a], when: {when}}}]"));
        world.set_spec("v", "b");
        assert_eq!(world.turnover()[0], "a", "{when}");
    }
}

#[test]
fn dropping_a_default_that_was_written_out_replaces_nothing() {
    let mut world = composing("{apiVersion: v1, kind: Secret, type: Opaque}", ALL);
    world.input["resources"][0]["resource"] = yaml("{apiVersion: v1, kind: Secret}");
    assert_eq!(world.turnover(), NOTHING);
}

#[test]
fn a_workload_is_not_deleted_for_a_selector_that_misses_its_pods() {
    for (label, deleted) in [("a", ""), ("'${xr.spec.v}'", "a")] {
        let spec = format!(
            "{{selector: {{matchLabels: {{app: '${{xr.spec.v}}'}}}}, template: {{metadata: {{labels: {{app: {label}}}}}}}}}"
        );
        let mut world =
            composing(&format!("{{apiVersion: apps/v1, kind: Deployment, spec: {spec}}}"), ALL);
        world.set_spec("v", "b");
        assert_eq!(world.turnover()[0], deleted);
    }
}

#[test]
fn a_stateful_set_that_takes_its_claims_along_holds_data() {
    for (policy, deleted) in [("Delete", ""), ("Retain", "a")] {
        let spec = format!(
            "{{serviceName: '${{xr.spec.v}}', persistentVolumeClaimRetentionPolicy: {{whenDeleted: {policy}}}}}"
        );
        let mut world =
            composing(&format!("{{apiVersion: apps/v1, kind: StatefulSet, spec: {spec}}}"), ALL);
        world.set_spec("v", "b");
        assert_eq!(world.turnover()[0], deleted);
    }
}
