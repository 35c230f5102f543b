//! What a change takes from the XR itself, and other changes that no spec shows.

use serde_json::{Value as Json, json};

use crate::{
    assert_has,
    changes::{change, entry},
    functions::OTHER,
    other_function::OtherFunction,
    plan::{ours, plan, scenario},
    support::grpc::V1,
    unknowns::{beside_db, composed, from_live, live, xr},
};

#[test]
fn a_lost_output_is_a_change() {
    let unready = beside_db("") + ", readiness: {checks: [{match: [db], expression: 'false'}]}";
    for (old, new, lost) in [
        (
            "composite: {status: {a: {b: 1, c: 2}}}",
            "composite: {status: {a: {b: 1}}}",
            "status.a.c",
        ),
        ("composite: {connectionDetails: {host: db}}", "", "connectionDetails.host"),
        (&beside_db(""), &unready, "Ready"),
    ] {
        let ran = change(old, new, &[], &["--fail-on=change"]);
        assert_eq!(ran.code, 3, "{ran:?}");
        assert_has(
            &ran.stdout,
            &["no resource changes, and 1 output lost", &format!("loses {lost}\n")],
        );
        let json: Json = change(old, new, &[], &["--output=json"]).stdout.parse().unwrap();
        assert_eq!(json["lostOutputs"], json!([lost]));
    }
}

#[test]
fn a_shorter_list_or_a_new_field_is_no_loss() {
    let [old, new] =
        ["{ids: [1, 2]}", "{ids: [1], url: a}"].map(|it| format!("composite: {{status: {it}}}"));
    assert_eq!(change(&old, &new, &[], &["--fail-on=change"]).code, 0);
}

#[test]
fn a_status_field_of_the_live_xr_can_be_lost() {
    let objects = [live("XR", "shop", "", "status: {net: a}"), composed("db", "", "spec: 1")];
    assert_has(&from_live(&beside_db(""), &objects).stdout, &["the XR loses status.net\n"]);
}

#[test]
fn other_finalizers_or_owners_are_a_change() {
    let with =
        |metadata| format!("resources: [{}]", entry("db", &format!("1, metadata: {{{metadata}}}")));
    let owner = "ownerReferences: [{apiVersion: v1, kind: Namespace, name: team, uid: '1'}]";
    for (metadata, path) in
        [("finalizers: [x/keep]", "metadata.finalizers"), (owner, "metadata.ownerReferences")]
    {
        assert_has(&change(&with(""), &with(metadata), &[], &[]).stdout, &[&format!("+ {path}")]);
        assert_has(&change(&with(metadata), &with(""), &[], &[]).stdout, &[&format!("- {path}")]);
        assert_has(&change(&with(metadata), &with(metadata), &[], &[]).stdout, &["no changes"]);
    }
}

#[test]
fn a_body_may_read_the_revision_of_the_live_xr() {
    let reference = "spec: {crossplane: {compositionRevisionRef: {name: shop-1}}}";
    let objects = [live("XR", "shop", "", reference), composed("db", "", "spec: shop-1")];
    let reader = entry("db", "'${xr.spec.?crossplane.?compositionRevisionRef.?name.orValue(1)}'");
    assert_has(&from_live(&format!("resources: [{reader}]"), &objects).stdout, &["no changes"]);
}

#[test]
fn a_revision_that_the_xr_does_not_select_is_a_warning() {
    let selecting = xr("{compositionRevisionSelector: {matchLabels: {channel: stable}}}");
    let folder = scenario(&ours(""), &[("xr.yaml", &selecting)]);
    assert_has(&plan(&folder, &[]).stdout, &["another value of the label \"channel\""]);

    let path = folder.path().join("composition.yaml");
    let labelled =
        std::fs::read_to_string(&path).unwrap() + "\nmetadata: {labels: {channel: stable}}";
    std::fs::write(path, labelled).unwrap();
    assert!(!plan(&folder, &[]).stdout.contains("Warning"));
}

#[test]
fn one_running_function_cannot_tell_two_versions_apart() {
    let function = OtherFunction::serve(V1, |_, _| {});
    let side = |version: &str| {
        let declared = format!(
            "{{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {{name: other}}, spec: {{package: 'f:{version}'}}}}"
        );
        scenario(OTHER, &[("functions.yaml", &declared)])
    };
    let old = side("v1");
    let flags = ["functions.yaml", &function.flag(), "--from", old.path().to_str().unwrap()];
    assert_has(&plan(&side("v2"), &flags).stdout, &["incomplete", "other goes from f:v1 to f:v2"]);
    assert_eq!(plan(&side("v1"), &flags).stdout, "XR shop: no changes\n");
}

#[test]
fn a_context_file_gives_a_value_unless_a_flag_does() {
    let input = ours(&format!("resources: [{}]", entry("db", "'${context.sizes[0]}'")));
    let folder = scenario(&input, &[("sizes.json", "[7]"), ("bad.json", "[7")]);
    let shown = |more: &[&str]| plan(&folder, &[&["--output=yaml"], more].concat());
    let from_file = "--context-files=sizes=sizes.json";
    assert_has(&shown(&[from_file]).stdout, &["spec: 7"]);
    assert_has(&shown(&[from_file, "--context-values=sizes=[8]"]).stdout, &["spec: 8"]);
    assert_has(&shown(&["--context-files=sizes=bad.json"]).stderr, &["bad.json:"]);
}

#[test]
fn a_tag_keeps_text_as_text_wherever_it_stands() {
    let input =
        format!("resources: [{}]", entry("db", "[!!str  0123, !!str &a 0123, &b !!str 0123]"));
    let json: Json = change("", &input, &[], &["--output=json"]).stdout.parse().unwrap();
    assert_eq!(json["changes"][0]["fields"][0]["new"], json!(["0123", "0123", "0123"]));
}
