//! What a plan takes from the XR in the cluster.

use crate::{
    assert_has,
    changes::entry,
    plan::{ours, plan, scenario},
    unknowns::{beside_db, composed, from_live, live, when, xr, xrd},
};

#[test]
fn a_resource_that_the_live_xr_has_and_the_files_lack_is_unknown() {
    let references =
        "spec: {crossplane: {resourceRefs: [{apiVersion: v1, kind: Secret, name: keys},
        {apiVersion: x/v1, kind: K, name: db}]}}";
    let objects = [live("XR", "shop", "", references), composed("db", "", "spec: 1")];
    let ran = from_live(&beside_db(""), &objects);
    assert_eq!(ran.code, 3);
    assert_has(&ran.stdout, &["The live XR composes Secret keys, which"]);
}

#[test]
fn a_namesake_in_another_namespace_does_not_stand_for_a_lacking_resource() {
    let references = "spec: {resourceRefs: [{apiVersion: x/v1, kind: K, name: db, namespace: a},
        {apiVersion: x/v1, kind: K, name: db, namespace: b}]}";
    let (xr, db) = (live("XR", "shop", "", references), composed("db", "namespace: a", "spec: 1"));
    let as_argument = scenario(&ours(&beside_db("")), &[("xr.yaml", &xr), ("o.yaml", &db)]);
    for ran in [plan(&as_argument, &["-o=o.yaml"]), from_live(&beside_db(""), &[xr, db])] {
        assert_has(&ran.stdout, &["The live XR composes K b/db, which"]);
    }
}

#[test]
fn a_live_xr_that_is_not_as_its_file_says_is_called_out() {
    for (metadata, spec, said) in [
        ("deletionTimestamp: now", "{}", "The live XR is being deleted"),
        ("namespace: test", "{}", "is in the namespace test, and its file in prod"),
        ("", "{crossplane: {compositionRef: {name: small}}}", r#"runs the Composition "small""#),
        ("", "{compositionUpdatePolicy: Manual}", "compositionUpdatePolicy is Manual"),
        ("labels: {tier: dev}", "{}", "has metadata.labels.tier, and its file does not"),
    ] {
        let xr = "{apiVersion: x/v1, kind: XR, metadata: {name: shop, namespace: prod}}";
        let live = live("XR", "shop", metadata, &format!("spec: {spec}"));
        let folder = scenario(&ours(""), &[("xr.yaml", xr), ("o.yaml", &live)]);
        assert_has(&plan(&folder, &["-o=o.yaml"]).stdout, &[said]);
    }
    let other = from_live("", &[live("XR", "shpo", "", "spec: {}")]);
    assert_has(&other.stderr, &[r#"this is the XR "shpo", and the plan is for "shop""#]);
}

#[test]
fn what_another_manager_has_set_on_the_live_xr_stays() {
    let metadata = "labels: {tier: dev}, managedFields: [
        {manager: flux, fieldsV1: {'f:spec': {'f:kept': {}, 'f:dropped': {}}}},
        {manager: ops, fieldsV1: {'f:metadata': {'f:labels': {'f:tier': {}}}, 'f:spec': {'f:zones': {}}}}]";
    let live = live("XR", "shop", metadata, "spec: {kept: 1, dropped: 2, zones: [{name: a}]}");
    let reader = entry("a", "'${[xr.spec, xr.metadata.labels.tier]}'");
    let files = [("xr.yaml", &*xr("{kept: 3}")), ("o.yaml", &live)];
    let folder = scenario(&ours(&format!("resources: [{reader}]")), &files);
    let ran = plan(&folder, &["-o=o.yaml", "--output=yaml"]);
    assert_has(&ran.stdout, &["- kept: 3\n  zones:\n  - name: a\n- dev\n"]);
    assert_has(&ran.stderr, &["the live XR has spec.dropped, and its file"]);
}

#[test]
fn a_live_status_that_no_step_writes_any_more_goes() {
    let objects = [live("XR", "shop", "", "status: {net: a}"), composed("db", "", "a: 1")];
    let ran = from_live(&format!("resources: [{}]", when("db", "has(xr.status.net)")), &objects);
    assert_has(&ran.stdout, &["- db"]);
}

#[test]
fn what_only_the_live_xr_has_is_named() {
    let suspended = "annotations: {rollout.fn.crossplane.io/suspend: 'true'}";
    let ran = from_live("", &[live("XR", "shop", suspended, "spec: {replicas: 3}")]);
    assert_has(&ran.stdout, &[r#"suspend"], spec.replicas, and its file does not"#]);
}

#[test]
fn what_a_composed_xr_composes_is_passed_over() {
    let owner = "ownerReferences: [{apiVersion: x/v1, kind: K, name: db, controller: true}]";
    let objects = [composed("db", "", "spec: 1"), composed("disk", owner, "spec: 1")];
    assert_has(&from_live(&beside_db(""), &objects).stdout, &["no changes\n"]);
}

#[test]
fn a_claim_finds_its_live_xr_and_the_fields_that_this_has_applied() {
    let claim = "{apiVersion: x/v1, kind: Claim, metadata: {name: shop, namespace: team}}";
    let labels = "labels: {crossplane.io/claim-name: shop, crossplane.io/claim-namespace: team}";
    let applied =
        "managedFields: [{manager: apiextensions.crossplane.io/composed/abc, operation: Apply,
        apiVersion: x/v1, fieldsV1: {'f:spec': {'f:xr': {}, 'f:protected': {}}}}]";
    let objects = [
        format!("{claim}\n"),
        live("XR", "shop-x7k2p", labels, "spec: {}"),
        composed("db", applied, "spec: {xr: shop-x7k2p, protected: true}"),
    ];
    let input = format!("resources: [{}]", entry("db", "{xr: '${xr.metadata.name}'}"));
    let files = [("xr.yaml", claim), ("xrd.yaml", &xrd("{}")), ("o.yaml", &objects.concat())];
    let ran = plan(&scenario(&ours(&input), &files), &["--xrd=xrd.yaml", "-o=o.yaml"]);
    assert!(ran.stdout.ends_with("  ~ db  K\n      - spec.protected: true\n"), "{ran:?}");
}
