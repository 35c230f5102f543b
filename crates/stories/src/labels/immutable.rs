//! Maps whose change would replace the resource.

use rollout_testkit::{assert_has, yaml};
use serde_json::json;

use super::{case, cases, managed};
use crate::harness::World;

const AWS: &str = "{clouds: [aws], defaults: {A: b},
    paths: [{match: [a], path: spec.forProvider.tags, immutable: true}]}";

fn the_aws_providers_tags_start_no_rollout(rules: &str) {
    let section = AWS.replace("immutable", &format!("rules: {rules}, immutable"));
    let input = format!("{{groups: [{{name: g, members: [a], pacing: {{}}}}], labels: {section}}}");
    let mut world = World::new(&input, "{}");
    world.earlier.insert("a".into(), managed("ec2.aws.m", "VPC", "{}"));
    world.converge();
    world.edit("a", &["spec", "forProvider", "tags", "crossplane-kind"], &json!("vpc"));
    assert_eq!(world.batches(), [""; 0]);
    assert_eq!(world.get("a")["spec"]["forProvider"], yaml("tags: {A: b, crossplane-kind: vpc}"));
}

cases! { the_aws_providers_tags_start_no_rollout:
    by_awss_rules("aws");
    by_no_rules("none");
}

#[test]
fn a_label_that_another_manager_adds_starts_no_rollout() {
    let input = "{labels: {defaults: {a: b}},
        groups: [{name: g, members: [a, b], pacing: {stages: [{count: 1, approval: true}]}}]}";
    let mut world = World::new(input, "{}");
    for key in ["a", "b"] {
        world.earlier.insert(key.into(), managed("compute.gcp.m", "InstanceTemplate", "{}"));
    }
    world.converge();
    for key in ["a", "b"] {
        world.edit(key, &["spec", "forProvider", "labels", "other"], &json!("x"));
    }
    world.converge();
    assert_has(&world.condition("Sequenced"), &["Released"]);
    assert_eq!(world.get("b")["spec"]["forProvider"], yaml("labels: {a: b, other: x}"));
}

#[test]
fn a_providers_tag_that_the_body_has_is_kept() {
    let vpc = |body| managed("ec2.aws.m", "VPC", body);
    let case = case(AWS, vpc("tags: {crossplane-name: a}"))
        .live("a", vpc("tags: {crossplane-name: b, crossplane-kind: c}"));
    assert_eq!(case.run().body("a")["spec"]["forProvider"], yaml("tags: {crossplane-name: b}"));
}

#[test]
fn a_resource_of_another_kind_hands_down_no_tags() {
    let case = case(AWS, managed("ec2.aws.m", "VPC", "{}"))
        .live("a", managed("ec2.aws.m", "Subnet", "tags: {Old: x}"));
    assert_eq!(case.run().body("a")["spec"]["forProvider"], yaml("tags: {A: b}"));
}

#[test]
fn a_path_replaces_no_gcp_resource_when_gcp_is_left_out() {
    let template = |body| managed("compute.gcp.m", "InstanceTemplate", body);
    let section =
        "{clouds: [aws], defaults: {a: new}, paths: [{match: [a], path: spec.forProvider.labels}]}";
    let case = case(section, template("{}")).live("a", template("labels: {a: old}"));
    assert_eq!(case.run().body("a")["spec"]["forProvider"], yaml("labels: {a: old}"));
}
