use rollout_testkit::{xr, yaml};
use serde_json::json;

const CROSSPLANE: &str = "apiextensions.crossplane.io/composed/0";
const RESOLVER: &str = "managed.crossplane.io/api-simple-reference-resolver";

/// Whether the wanted spec keeps the live one. Each owner is a manager and its fields of the spec.
fn keeps(api_version: &str, wanted: &str, live: &str, owners: &[(&str, &str)]) -> bool {
    let [wanted, mut live] = [wanted, live]
        .map(|spec| json!({"apiVersion": api_version, "kind": "Thing", "spec": yaml(spec)}));
    let entry = |(manager, fields): &(&str, &str)| json!({"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsV1": {"f:spec": yaml(fields)}});
    live["metadata"]["managedFields"] = owners.iter().map(entry).collect();
    super::alters_only_marks(&(&live).into(), &(&wanted).into(), &(&xr("{}")).into())
}

#[test]
fn a_built_in_kind_is_compared_as_the_api_server_stores_it() {
    let (atomic, limits) = ("'f:ports': {}", "'f:limits': {'f:cpu': {}}");
    for (wanted, live, owned, is_kept) in [
        ("limits: {cpu: 0.5}", "limits: {cpu: 500m}", limits, true),
        ("limits: {cpu: 1024Mi}", "limits: {cpu: 1Gi}", limits, true),
        ("limits: {cpu: 1025Mi}", "limits: {cpu: 1Gi}", limits, false),
        ("value: 1024Mi", "value: 1Gi", "'f:value': {}", false),
        ("{a: false, b: {}, c: []}", "{}", "{'f:a': {}, 'f:b': {}}", true),
        ("{a: false, b: 1}", "b: 1", "'f:b': {}", false),
        ("{emptyDir: {}, b: 1}", "b: 1", "'f:b': {}", false),
        ("b: 1", "{emptyDir: {}, b: 1}", "{'f:b': {}, 'f:emptyDir': {}}", false),
        ("ports: [{port: 1}]", "ports: [{port: 1, protocol: TCP}]", atomic, true),
        ("ports: [{port: 1}]", "ports: [{port: 1, protocol: UDP}]", atomic, false),
        ("ports: [{port: 1}]", "ports: [{port: 1}, {port: 2}]", atomic, false),
    ] {
        assert_eq!(keeps("v1", wanted, live, &[(CROSSPLANE, owned)]), is_kept, "{wanted}, {live}");
        assert!(!keeps("example.org/v1", wanted, live, &[(CROSSPLANE, owned)]), "{wanted}, {live}");
    }
}

#[test]
fn what_others_have_added_is_no_change_and_what_they_have_changed_is() {
    let ours = r#"{'f:size': {}, 'f:pods': {'k:{"name":"a"}': {'.': {}, 'f:name': {}}}}"#;
    let owners = [(CROSSPLANE, ours), (RESOLVER, "'f:network': {}")];
    let live = "{size: 1, network: n, pods: [{name: mesh}, {name: a, policy: default}]}";
    let keeps = |wanted| keeps("example.org/v1", wanted, live, &owners);
    assert!(keeps("{size: 1, pods: [{name: a}]}"));
    for wanted in [
        "{size: 1, pods: [{name: a}], network: m}",
        "{size: 1, pods: [{name: a}], network: null}",
        "{size: 1, pods: []}",
        "{pods: [{name: a}]}",
    ] {
        assert!(!keeps(wanted), "{wanted}");
    }
}
