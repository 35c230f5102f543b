//! A resource that should have got labels, and did not, is named.

use rollout_testkit::assert_has;
use serde_json::Value as Json;

use super::{case, cases, managed};

fn configured(settings: &str, body: Json) -> String {
    case(&format!("{{{settings}}}"), body).run().condition("Configured")
}

fn warns(settings: &str, body: Json, part: &str) {
    assert_has(&configured(settings, body), &[r#"Warnings: "a" is not labelled"#, part]);
}

fn is_quiet(settings: &str, body: Json) {
    assert_eq!(configured(settings, body), "Valid: there are no warnings");
}

const TEAM: &str = "defaults: {team: a}";

cases! { warns:
    an_unknown_gcp_kind(TEAM, managed("new.gcp.m", "Pool", "{}"), "lacks Pool of new.gcp.m.upbound.io");
    an_unknown_aws_kind(TEAM, managed("ec2.aws", "New", "{}"), "labels.discover");
    an_unknown_azure_kind(TEAM, managed("new.azure.m", "New", "{}"), "labels.except");
    an_unknown_kind_beside_azures_resource_group(TEAM, managed("azure.m", "New", "{}"), "lacks New");
    a_clone_without_settings(TEAM, managed("sql.gcp.m", "DatabaseInstance", "clone: {}"), "settings.userLabels");
    a_missing_block(TEAM, managed("cloudrun.gcp", "Service", "{}"), "spec.forProvider.metadata.labels");
    an_empty_list_of_blocks(TEAM, managed("sql.gcp", "DatabaseInstance", "settings: []"), "settings.userLabels");
    a_missing_block_of_a_path(
        "clouds: [aws], ownership: true, paths: [{match: [a], path: spec.forProvider.b.tags}]", managed("ec2.aws", "VPC", "{}"), "b.tags");
    an_unknown_kind_with_only_kubernetes_labels(
        "paths: [{match: [a], path: metadata.labels}]", managed("new.gcp", "Pool", "{}"), "lacks Pool");
}

cases! { is_quiet:
    a_gcp_kind_without_labels(TEAM, managed("compute.gcp.m", "Network", "{}"));
    an_aws_kind_without_tags(TEAM, managed("ec2.aws.m", "Route", "{}"));
    an_azure_kind_without_tags(TEAM, managed("network.azure", "Subnet", "{}"));
    a_provider_config(TEAM, managed("azure.m", "ProviderConfig", "{}"));
    a_cloud_that_is_not_enabled("clouds: [gcp]", managed("ec2.aws", "New", "{}"));
    an_excepted_resource("except: [a]", managed("new.gcp", "Pool", "{}"));
    an_unknown_kind_with_a_path("paths: [{match: [a], path: spec.forProvider.labels}]", managed("new.gcp", "Pool", "{}"));
    a_missing_block_with_nothing_to_write("", managed("cloudrun.gcp", "Service", "{}"));
    a_missing_child("defaults: {team: a}, children: true", managed("compute.gcp", "Instance", "{}"));
}

#[test]
fn resources_that_share_a_reason_share_a_warning() {
    let pool = || managed("new.gcp", "Pool", "{}");
    let warning = case("{}", pool()).wants("b", pool()).run().condition("Configured");
    assert_has(&warning, &[r#""a", "b" are not labelled"#]);
}
