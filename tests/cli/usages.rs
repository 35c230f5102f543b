//! What a plan makes of the Usages that users write.

use crate::{
    assert_has,
    changes::{change, entry},
    plan::{ours, plan, scenario},
    unknowns::STRICT,
};

#[test]
fn a_removal_that_a_usage_refuses_is_called_out() {
    let usage = "{name: u, resource: {apiVersion: protection.crossplane.io/v1beta1, kind: Usage,
        spec: {reason: keep, of: {apiVersion: x/v1, kind: K, resourceRef: {name: db}}}}}";
    let old = format!("resources: [{usage}, {}]", entry("db", "1, metadata: {name: db}"));
    let ran = change(&old, &format!("resources: [{usage}]"), &[], &[]);
    assert_has(&ran.stdout, &["protects db. Crossplane fails to delete that"]);
}

fn usage(metadata: &str, spec: &str) -> String {
    format!(
        "{{name: u, resource: {{apiVersion: protection.crossplane.io/v1beta1, kind: Usage,
          metadata: {{{metadata}}}, spec: {{{spec}}}}}}}"
    )
}

#[test]
fn a_usage_protects_only_what_its_namespace_and_its_name_or_selector_reach() {
    let db = entry("db", "1, metadata: {name: db, namespace: a, labels: {role: db}}");
    for (namespace, of, code) in [
        ("a", "resourceRef: {name: db}", 3),
        ("b", "resourceRef: {name: db}", 0),
        ("b", "resourceRef: {name: db, namespace: a}", 3),
        ("a", "resourceSelector: {matchControllerRef: true}", 3),
        ("a", "resourceSelector: {matchLabels: {role: db}}", 3),
        ("a", "resourceSelector: {matchLabels: {role: web}}", 0),
        ("b", "resourceSelector: {matchLabels: {role: db}}", 0),
        ("a", "resourceRef: {name: other}, resourceSelector: {}", 0),
    ] {
        let spec = format!("reason: keep, of: {{apiVersion: x/v1, kind: K, {of}}}");
        let usage = usage(&format!("namespace: {namespace}"), &spec);
        let [old, new] = [format!("{usage}, {db}"), usage].map(|it| format!("resources: [{it}]"));
        assert_eq!(change(&old, &new, &[], &[STRICT]).code, code, "{namespace}, {of}");
    }
}

#[test]
fn a_usage_with_selectors_orders_the_teardown() {
    let end = |role| {
        format!(
            "{{apiVersion: x/v1, kind: K, resourceSelector: {{matchLabels: {{role: {role}}}}}}}"
        )
    };
    let [db, web] = ["db", "web"]
        .map(|role| entry(role, &format!("1, metadata: {{labels: {{role: {role}}}}}")));
    let usage = usage("", &format!("of: {}, by: {}", end("db"), end("web")));
    let ran = plan(&scenario(&ours(&format!("resources: [{db}, {web}, {usage}]")), &[]), &[]);
    assert_has(&ran.stdout, &["Teardown\n  1. web\n  2. db\n"]);
}

#[test]
fn a_usage_protects_what_it_did_before_the_change() {
    let db =
        |name| entry(name, &format!("1, metadata: {{name: {name}, labels: {{role: {name}}}}}"));
    for of in ["resourceRef: {name: NAME}", "resourceSelector: {matchLabels: {role: NAME}}"] {
        let [old, new] = ["old", "new"].map(|name| {
            let spec = format!("of: {{apiVersion: x/v1, kind: K, {}}}", of.replace("NAME", name));
            format!("resources: [{}, {}]", usage("", &spec), db(name))
        });
        assert_has(&change(&old, &new, &[], &[]).stdout, &[" old. Crossplane fails to delete"]);
        assert_eq!(change(&old, "", &[], &[STRICT]).code, 0, "{of}");
    }
}

#[test]
fn a_usage_of_an_object_by_itself_is_a_cycle() {
    let end = "{apiVersion: x/v1, kind: K, resourceRef: {name: db}}";
    let (db, usage) =
        (entry("db", "1, metadata: {name: db}"), usage("", &format!("of: {end}, by: {end}")));
    let ran = plan(&scenario(&ours(&format!("resources: [{db}, {usage}]")), &[]), &[]);
    assert_has(&ran.stdout, &["Usages join db in a cycle"]);
}
