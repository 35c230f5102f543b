//! `paths[].rules`, and its default.

use rollout_testkit::yaml;
use serde_json::{Value as Json, json};

use super::{case, cases, managed};

const OWN: &str = "{kubernetes.io/role/elb: '1', Name: Web}";
const TEAM: &str = "defaults: {app.io/Team: R&D Europe}";

fn subnet() -> Json {
    managed("ec2.aws.m", "Subnet", "{}")
}

fn thing() -> Json {
    json!({"apiVersion": "example.org/v1", "kind": "Thing"})
}

/// `entry` is a path, and then any other fields of its entry.
fn becomes(settings: &str, mut body: Json, entry: &str, own: &str, expected: &str) {
    let keys = || entry.split(',').next().unwrap().split('.');
    *keys().fold(&mut body, |json, key| &mut json[key]) = yaml(own);
    let section = format!("{{paths: [{{match: [a], path: {entry}}}], {settings}}}");
    let result = case(&section, body).run().body("a");
    let mut labels = keys().fold(&result, |json, key| &json[key]).clone();
    if let Some(map) = labels.as_object_mut() {
        map.remove(rollout_core::kube::names::GUARD);
    }
    assert_eq!(labels, yaml(expected));
}

cases! { becomes:
    rules_gcp(TEAM, subnet(), "spec.x, rules: gcp", OWN, "{kubernetes-io-role-elb: '1', name: web, app-io-team: r-d-europe}");
    rules_aws(TEAM, thing(), "spec.x, rules: aws", OWN, "{kubernetes.io/role/elb: '1', Name: Web, app.io/Team: R-D Europe}");
    rules_azure(TEAM, thing(), "spec.x, rules: azure", OWN, "{kubernetes.io-role-elb: '1', Name: Web, app.io-Team: R&D Europe}");
    rules_kubernetes(
        TEAM, thing(), "metadata.labels, rules: kubernetes", OWN, "{kubernetes.io/role-elb: '1', Name: Web, app.io/Team: R-D-Europe}");
    rules_none(TEAM, thing(), "spec.x, rules: none", OWN, "{kubernetes.io/role/elb: '1', Name: Web, app.io/Team: R&D Europe}");
    rules_replace_those_of_a_built_in_map(
        "clouds: [aws], defaults: {A: R&D}", subnet(), "spec.forProvider.tags, rules: none", "{}", "{A: R&D}");
    the_default_is_the_resources_cloud("defaults: {A: R&D}", subnet(), "spec.x", "{}", "{A: R-D}");
    the_default_is_its_cloud_even_if_left_out(
        "clouds: [gcp], defaults: {Team: R&D}", subnet(), "spec.forProvider.tags", OWN, "{kubernetes.io/role/elb: '1', Name: Web, Team: R-D}");
    the_default_is_the_cloud_of_a_beta_provider("defaults: {A: B}", managed("container.gcp-beta.m", "Cluster", "{}"), "spec.x", "{}", "{a: b}");
    the_default_is_the_cloud_of_a_provider_without_a_table(
        "defaults: {A: B}", json!({"apiVersion": "storage.gcp.crossplane.io/v1", "kind": "Bucket"}), "spec.labels", "{}", "{a: b}");
    the_default_is_else_none(TEAM, thing(), "spec.x", OWN, "{kubernetes.io/role/elb: '1', Name: Web, app.io/Team: R&D Europe}");
    the_default_for_an_objects_labels_is_kubernetes(TEAM, thing(), "metadata.labels", "{A: My Team}", "{A: My-Team, app.io/Team: R-D-Europe}");
    the_default_for_a_pod_templates_labels_is_too(TEAM, thing(), "spec.template.metadata.labels", "{}", "{app.io/Team: R-D-Europe}");
    kubernetes_labels_of_a_gcp_kind_keep_their_form(
        TEAM, managed("storage.gcp.m", "Bucket", "{}"), "metadata.labels", "{}", "{app.io/Team: R-D-Europe}");
    cloud_runs_metadata_follows_gcp(
        TEAM, managed("cloudrun.gcp.m", "Service", "{}"), "spec.forProvider.metadata.labels", "{}", "{app-io-team: r-d-europe}");
    kubernetes_labels_of_an_aws_kind_stay_valid(
        "clouds: [aws], defaults: {Team: R&D Europe}", subnet(), "metadata.labels", "{}", "{Team: R-D-Europe}");
    kubernetes_labels_of_an_azure_kind_stay_valid(
        "clouds: [azure], defaults: {app.io/Team: R&D}", managed("azure", "ResourceGroup", "{}"), "metadata.labels", "{}", "{app.io/Team: R-D}");
    rules_find_a_list_of_tags_on_a_cloud_that_is_not_enabled(
        "clouds: [], defaults: {A: b}", managed("autoscaling.aws.m", "AutoscalingGroup", "{}"), "spec.forProvider.tag, rules: aws", "null",
        "[{key: A, value: b, propagateAtLaunch: false}]");
}

#[test]
fn no_label_of_ours_is_inherited() {
    let section =
        "{inherit: ['.*'], paths: [{match: [a], path: metadata.labels, rules: kubernetes}]}";
    let labels = "{name: shop, labels: {rollout.fn.crossplane.io/group: web, rollout.fn.crossplane.io/ledger: x, app.io/name: shop}}";
    let result = case(section, thing()).xr("metadata", labels).run().body("a");
    assert_eq!(result["metadata"]["labels"], yaml("app.io/name: shop"));
}
