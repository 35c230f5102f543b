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
    assert_eq!(*keys().fold(&result, |json, key| &json[key]), yaml(expected));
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
    the_default_is_the_enabled_cloud("clouds: [aws], defaults: {A: B}", subnet(), "spec.x", "{}", "{A: B}");
    the_default_is_else_gcp("clouds: [aws], defaults: {A: B}", thing(), "spec.x", "{C: D}", "{a: b, c: d}");
    gcps_rules_spare_own_aws_tags(
        TEAM, subnet(), "spec.forProvider.tags", OWN, "{kubernetes.io/role/elb: '1', Name: Web, app-io-team: r-d-europe}");
    gcps_rules_spare_own_kubernetes_labels(
        TEAM, thing(), "metadata.labels", OWN, "{kubernetes.io/role/elb: '1', Name: Web, app-io-team: r-d-europe}");
    gcps_rules_spare_any_map_of_an_azure_kind(
        "onInvalid: reject", managed("containerservice.azure", "KubernetesClusterNodePool", "{}"), "spec.forProvider.nodeLabels", OWN, OWN);
    azures_rules_spare_own_kubernetes_labels(
        "clouds: [azure]", managed("azure", "ResourceGroup", "{}"), "metadata.labels", OWN, OWN);
    kubernetes_labels_of_an_aws_kind_stay_valid(
        "clouds: [aws], defaults: {Team: R&D Europe}", subnet(), "metadata.labels", "{}", "{Team: R-D-Europe}");
    kubernetes_labels_of_an_azure_kind_stay_valid(
        "clouds: [azure], defaults: {app.io/Team: R&D}", managed("azure", "ResourceGroup", "{}"), "metadata.labels", "{}", "{app.io/Team: R-D}");
    rules_find_a_list_of_tags_on_a_cloud_that_is_not_enabled(
        "defaults: {A: b}", managed("autoscaling.aws.m", "AutoscalingGroup", "{}"), "spec.forProvider.tag, rules: aws", "null",
        "[{key: A, value: b, propagateAtLaunch: false}]");
    a_spared_azure_tag_is_not_repeated_in_another_case(
        "", managed("azure", "ResourceGroup", "{}"), "spec.forProvider.tags", "{Team: a, team: a}", "{team: a}");
    a_spared_tag_that_azure_would_refuse_is_corrected(
        "", managed("azure", "ResourceGroup", "{}"), "spec.forProvider.tags", "{A/B: C}", "{A-B: C}");
    a_spared_value_that_kubernetes_would_refuse_is_corrected("", thing(), "metadata.labels", "{A: My Team}", "{A: My-Team}");
    a_spared_tag_still_beats_a_default("defaults: {name: a}", subnet(), "spec.forProvider.tags", "{Name: B}", "{Name: B}");
    a_spared_tag_still_loses_to_an_override("overrides: {name: A}", subnet(), "spec.forProvider.tags", "{Name: B}", "{Name: a}");
    a_spared_tag_is_still_renamed_and_removed(
        "rename: {owner: Team}, remove: [tmp]", subnet(), "spec.forProvider.tags", "{Owner: Me, TMP: x}", "{team: Me}");
}

#[test]
fn an_xrs_membership_of_a_group_is_not_inherited() {
    let section =
        "{inherit: ['.*'], paths: [{match: [a], path: metadata.labels, rules: kubernetes}]}";
    let labels = "{name: shop, labels: {rollout.fn.crossplane.io/group: web, app.io/name: shop}}";
    let result = case(section, thing()).xr("metadata", labels).run().body("a");
    assert_eq!(result["metadata"]["labels"], yaml("app.io/name: shop"));
}

#[test]
fn a_block_is_still_created_on_a_cloud_that_is_not_enabled() {
    let section = "{defaults: {a: b}, paths: [{match: [a], path: spec.forProvider.block.tags}]}";
    let result = case(section, managed("ec2.aws", "Subnet", "{}")).run().body("a");
    assert_eq!(result["spec"]["forProvider"], yaml("block: {tags: {a: b}}"));
}

#[test]
fn sparing_an_own_tag_replaces_no_immutable_azure_resource() {
    let search = |body| managed("operationalinsights.azure", "LogAnalyticsSavedSearch", body);
    let section = "{paths: [{match: [a], path: spec.forProvider.tags}]}";
    let case = case(section, search("tags: {Own: A}")).live("a", search("tags: {own: a}"));
    assert_eq!(case.run().body("a")["spec"]["forProvider"], yaml("tags: {own: a}"));
}
