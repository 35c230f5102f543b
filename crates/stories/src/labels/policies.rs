//! A resource that its provider may neither create nor update gets no layers.

use rollout_testkit::{assert_has, yaml};
use serde_json::Value as Json;

use super::{bucket, case, cases, labelled, managed};

const SECTION: &str = "{defaults: {team: a}, overrides: {env: prod}, remove: [tmp]}";

fn with_policies(mut body: Json, policies: &str) -> Json {
    body["spec"]["managementPolicies"] = yaml(policies);
    body
}

fn gets_layers(policies: &str, expected: bool) {
    let labels = if expected { "{team: a, env: prod}" } else { "{tmp: '1'}" };
    let body = with_policies(bucket("{Tmp: 1}"), policies);
    assert_eq!(labelled(SECTION, body)["labels"], yaml(labels));
}

cases! { gets_layers:
    observed("[Observe]", false);
    imported("[Observe, LateInitialize]", false);
    only_deleted("[Observe, Delete]", false);
    created("[Observe, Create]", true);
    updated("[Observe, Update]", true);
    fully_managed("['*']", true);
    paused("[]", true);
}

#[test]
fn an_observed_resource_still_gets_its_kubernetes_labels() {
    let section = "{defaults: {team: a}, ownership: true,
        paths: [{match: [a], path: metadata.labels}, {match: [a], path: spec.forProvider.more}]}";
    let body = with_policies(managed("ec2.aws.m", "VPC", "{}"), "[Observe]");
    let result = case(section, body).run().body("a");
    assert_eq!(result["metadata"]["labels"]["team"], "a");
    assert_eq!(result["spec"]["forProvider"], yaml("{}"));
}

#[test]
fn an_observed_resource_of_an_unknown_kind_is_no_warning() {
    let body = with_policies(managed("new.gcp", "Pool", "{}"), "[Observe]");
    assert_has(&case(SECTION, body).run().condition("Configured"), &["no warnings"]);
}
