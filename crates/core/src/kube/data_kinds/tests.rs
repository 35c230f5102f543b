use rollout_testkit::{shuffled_wire, yaml};
use rollout_wire::Document;
use serde_json::{Value as Json, json};

use super::{CORE, TABLE, held_by, outlives_deletion};

fn document(json: &Json) -> Document {
    Document::from_wire(shuffled_wire(json, 1))
}

/// Takes the kind as `Kind.group`.
fn object(kind: &str, spec: &str) -> Json {
    let (kind, api_version) = match kind.split_once('.') {
        Some((kind, group)) => (kind, format!("{group}/v1")),
        None => (kind, "v1".into()),
    };
    json!({"apiVersion": api_version, "kind": kind, "spec": yaml(spec)})
}

fn wrapped(group: &str, manifest: &Json) -> Json {
    object(&format!("Object.{group}"), &format!("{{forProvider: {{manifest: {manifest}}}}}"))
}

fn holder(json: &Json) -> Option<String> {
    held_by(&document(json)).map(|kind| kind.to_string())
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = TABLE.lines().skip_while(|line| line.starts_with('#'));
    lines.map(|line| line.split_once('\t').unwrap())
}

#[test]
fn the_table_is_sorted_without_repeats() {
    assert!(rows().is_sorted_by(|a, b| a < b));
}

#[test]
fn every_row_is_found_in_both_scopes() {
    for (group, kind) in rows() {
        let name = if group == CORE { kind.to_owned() } else { format!("{kind}.{group}") };
        let namespaced =
            name.replace(".upbound.", ".m.upbound.").replace(".sql.cross", ".sql.m.cross");
        for spelling in [&name, &namespaced] {
            assert_eq!(holder(&object(spelling, "{}")).as_ref(), Some(&name));
        }
        assert_eq!(holder(&object(&name.replacen(kind, &format!("{kind}_"), 1), "{}")), None);
    }
}

#[test]
fn stores_hold_data() {
    for kind in [
        "DatabaseInstance.sql.gcp.upbound.io",
        "Project.cloudplatform.gcp.upbound.io",
        "Cluster.container.gcp-beta.upbound.io",
        "Bucket.s3.aws.upbound.io",
        "Instance.rds.aws.upbound.io",
        "Key.kms.aws.upbound.io",
        "ResourceGroup.azure.upbound.io",
        "Vault.keyvault.azure.upbound.io",
        "Database.postgresql.sql.crossplane.io",
        "Cluster.postgresql.cnpg.io",
        "Namespace",
        "PersistentVolumeClaim",
        "CustomResourceDefinition.apiextensions.k8s.io",
        "CompositeResourceDefinition.apiextensions.crossplane.io",
    ] {
        assert_eq!(holder(&object(kind, "{}")).as_deref(), Some(kind));
    }
}

#[test]
fn what_a_spec_brings_back_holds_none() {
    for kind in [
        "Instance.compute.gcp.m.upbound.io",
        "Network.compute.gcp.upbound.io",
        "BucketIAMMember.storage.gcp.upbound.io",
        "Instance.ec2.aws.upbound.io",
        "Role.iam.aws.upbound.io",
        "ClusterInstance.rds.aws.upbound.io",
        "LinuxVirtualMachine.compute.azure.upbound.io",
        "Secret",
        "ConfigMap",
        "Bucket.example.org",
        "Namespace.example.org",
        "",
        "~.~",
    ] {
        assert_eq!(holder(&object(kind, "{}")), None, "{kind}");
    }
}

#[test]
fn an_object_holds_what_its_manifest_does() {
    let claim = object("PersistentVolumeClaim", "{}");
    for group in ["kubernetes.crossplane.io", "kubernetes.m.crossplane.io"] {
        let once = wrapped(group, &claim);
        assert_eq!(holder(&once).as_deref(), Some("PersistentVolumeClaim"));
        assert_eq!(holder(&wrapped(group, &once)), holder(&once));
        assert_eq!(holder(&wrapped(group, &object("ConfigMap", "{}"))), None);
        assert_eq!(holder(&wrapped(group, &json!("text"))), None);
    }
    assert_eq!(holder(&wrapped("example.org", &claim)), None);
}

#[test]
fn the_two_policies_combine_as_in_a_provider() {
    // The policies, and whether a cluster-scoped and a namespaced resource outlive deletion.
    for (policies, expected) in [
        ("", [false, false]),
        ("deletionPolicy: Delete", [false, false]),
        ("deletionPolicy: Orphan", [true, false]),
        ("managementPolicies: ['*']", [false, false]),
        ("managementPolicies: []", [false, false]),
        ("managementPolicies: [Observe]", [true, true]),
        ("managementPolicies: [Observe, Delete]", [false, false]),
        ("deletionPolicy: Delete, managementPolicies: [Observe, Create, Update]", [true, true]),
        ("deletionPolicy: Orphan, managementPolicies: ['*']", [true, false]),
        ("deletionPolicy: Orphan, managementPolicies: []", [true, false]),
        ("deletionPolicy: Orphan, managementPolicies: [Observe, Create, Delete]", [false, false]),
    ] {
        let spec = format!("{{forProvider: {{}}, {policies}}}");
        let outlives = ["Bucket.s3.aws.upbound.io", "Bucket.s3.aws.m.upbound.io"]
            .map(|kind| outlives_deletion(&document(&object(kind, &spec))));
        assert_eq!(outlives, expected, "{policies}");
    }
}

#[test]
fn only_a_managed_resource_has_a_policy() {
    for (kind, fields, expected) in [
        ("Database.mssql.sql.crossplane.io", "providerConfigRef: {name: default}", true),
        ("PersistentVolumeClaim", "forProvider: {}", false),
        ("Cluster.postgresql.cnpg.io", "instances: 3", false),
        ("XBucket.example.org", "forProvider: {}, compositionRef: {name: a}", false),
    ] {
        let spec = format!("{{deletionPolicy: Orphan, managementPolicies: [Observe], {fields}}}");
        assert_eq!(outlives_deletion(&document(&object(kind, &spec))), expected, "{kind}");
    }
}

#[test]
fn either_an_object_or_its_manifest_can_keep_the_data() {
    let wrap =
        |spec| wrapped("kubernetes.crossplane.io", &object("Bucket.s3.aws.upbound.io", spec));
    assert!(outlives_deletion(&document(&wrap("{forProvider: {}, deletionPolicy: Orphan}"))));
    let mut outer = wrap("{forProvider: {}}");
    assert!(!outlives_deletion(&document(&outer)));
    outer["spec"]["deletionPolicy"] = "Orphan".into();
    assert!(outlives_deletion(&document(&outer)));
}
