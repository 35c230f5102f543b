//! What `validate` says of fields that can't exist, and of files that are not its business.

use std::fs;

use crate::{
    Ran, assert_has,
    plan::{ours, scenario},
    run_in,
};

const XRD: &str = "
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
spec:
  group: x
  names: {kind: XR}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              image: {type: string}
              tags: {type: object, additionalProperties: {type: string}}
              subnets: {type: array, items: {type: object, properties: {zone: {type: string}}}}
          status:
            x-kubernetes-preserve-unknown-fields: true
            properties:
              url: {type: string}
              closed: {type: object}
              open: {type: object, x-kubernetes-preserve-unknown-fields: true}
";

fn validate(input: &str) -> Ran {
    let folder = scenario(&ours(input), &[("xrd.yaml", XRD)]);
    run_in(&folder, &["validate", "--strict", "."], b"")
}

fn reading(source: &str) -> String {
    format!(
        r#"variables: {{spec: "${{xr.spec}}", nets: "${{vars.spec.?subnets.orValue([])}}"}},
           resources: [{{name: vpc, resource: {{apiVersion: x/v1, kind: K}}}}],
           groups: [{{name: g, forEach: "${{vars.nets}}", key: "g-${{item.zone}}",
                     template: {{apiVersion: x/v1, kind: K, spec: "${{{source}}}"}}}}]"#
    )
}

fn composing(body: &str) -> String {
    format!("resources: [{{name: a, resource: {body}}}]")
}

fn with_cache(sequence: &str) -> String {
    let entry = |rest| format!("{{name: {rest}, resource: {{apiVersion: x/v1, kind: K}}}}");
    let entries = ["vpc", "cache, condition: has(xr.spec.image)", "app"].map(entry).join(", ");
    format!("resources: [{entries}], rules: [{{sequence: {sequence}}}]")
}

macro_rules! findings {
    ($($name:ident: $input:expr => $message:expr;)*) => {$(
        #[test]
        fn $name() {
            let ran = validate(&$input);
            assert_has(&ran.stdout, &[$message, "0 errors, 1 warning"]);
            assert_eq!(ran.code, 1);
        }
    )*};
}

macro_rules! no_findings {
    ($($name:ident: $input:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(validate(&$input).stdout, "Checked 1 input: ok.\n");
        }
    )*};
}

findings! {
    a_misspelt_optional_field: reading("xr.spec.?imagee") => r#"no field "imagee" in spec; did you mean "image"?"#;
    a_misspelt_field_in_has: reading("has(xr.spec.imagee)") => r#"no field "imagee""#;
    a_misspelt_field_in_brackets: reading("observed.composite.resource.spec['imagee']") => r#"no field "imagee""#;
    a_misspelt_field_through_a_variable: reading("vars.spec.imagee") => r#"no field "imagee""#;
    a_misspelt_field_of_an_item: reading("item.zoen") => r#"no field "zoen" in spec.subnets[*]"#;
    a_misspelt_field_in_a_macro: reading("xr.spec.subnets.map(s, s.zoen)") => r#"no field "zoen""#;
    a_misspelt_field_in_a_condition: "resources: [{name: a, condition: has(xr.spec.imagee), resource: {apiVersion: x/v1, kind: K}}]" => "resources[0].condition";
    a_status_field_that_is_read: reading("xr.status.uri") => r#"no field "uri" in status"#;
    a_status_without_resource: reading("observed.resources.vpc.status") => "write observed.resources.vpc.resource.status";
    a_key_that_nothing_composes: "resources: [{name: vpc, resource: {apiVersion: x/v1, kind: K, spec: \"${observed.resources['vpx']}\"}}]" => r#"no step composes "vpx""#;
    a_status_field_that_is_written: "composite: {status: {urll: a}}" => r#"the XRD lacks status.urll, so Crossplane could not write the XR's status; did you mean "url"?"#;
    an_undeclared_status_field_setting: "statusField: rollout" => "the XRD lacks status.rollout";
    a_status_field_setting_that_takes_no_fields: "statusField: closed" => "x-kubernetes-preserve-unknown-fields";
    an_expression_in_a_key: composing("{apiVersion: x/v1, kind: K, spec: {'${xr.spec.image}': a}}") => "a key is not evaluated";
    an_expression_in_an_inline_template: "templates: {inline: {base: {spec: {a: '${xr.spec.image}'}}}}" => "a template is data";
    composing_the_xrs_own_kind: composing("{apiVersion: x/v1, kind: XR}") => "use composite.status";
    composing_connection_details: composing("{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: CompositeConnectionDetails}") => "use composite.connectionDetails";
    a_conditional_step_that_is_not_optional: with_cache("[vpc, cache, app]") => r#""app" waits for ever; write {match: [cache], optional: true}"#;
}

no_findings! {
    a_key_of_an_open_map: reading("xr.spec.tags.team");
    a_field_that_crossplane_adds: reading("xr.spec.crossplane.compositionRef.name + string(size(xr.status.conditions))");
    a_field_in_a_string: reading("'xr.spec.imagee, observed.resources.vpc.status'");
    a_field_that_a_default_may_have: reading("xr.spec.subnets[?0].orValue({'other': 1}).other");
    declared_status_fields: "statusField: open, composite: {status: {url: a}}";
    a_conditional_step_that_is_optional: with_cache("[vpc, {match: [cache], optional: true}, app]");
    a_conditional_step_that_is_last: with_cache("[vpc, app, cache]");
    a_wrapper_around_another_composition: composing("{apiVersion: x/v1, kind: XR, spec: {compositionRef: {name: inner}}}");
}

#[test]
fn the_xrd_may_come_from_a_flag() {
    let folder = scenario(&ours(&reading("xr.spec.imagee")), &[("xrd.yaml", XRD)]);
    let code = |flags: &[&str]| {
        run_in(&folder, &[&["validate", "--strict", "composition.yaml"], flags].concat(), b"").code
    };
    assert_eq!([code(&[]), code(&["--xrd=xrd.yaml"])], [0, 1]);
}

#[test]
fn xrds_that_cannot_be_used_are_a_finding() {
    let (other_version, other_schema) = (XRD.replace("v1", "v3"), XRD.replace("image", "picture"));
    for (files, why) in [
        (&[("a.yaml", &*other_version)][..], "no XRD that was given defines"),
        (&[("a.yaml", XRD), ("b.yaml", &other_schema)], "several XRDs define"),
    ] {
        let folder = scenario(&ours(""), files);
        assert_has(&run_in(&folder, &["validate", "."], b"").stdout, &[why]);
    }
}

#[test]
fn in_a_folder_what_holds_no_composition_is_passed_over() {
    let files = [("Chart.yaml", "name: chart"), ("broken.yaml", "a: ["), ("empty.yaml", "")];
    let folder = scenario(&ours(""), &files);
    fs::create_dir(folder.path().join("templates")).unwrap();
    fs::write(folder.path().join("templates/pod.yaml"), "name: {{ .Values.name }}").unwrap();
    fs::write(folder.path().join("templates/ours.yaml"), format!("{{{{ if .a }}}}\n{}", ours("")))
        .unwrap();
    let ran = run_in(&folder, &["validate", "--strict", "."], b"");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&ran.stdout, &["templates/ours.yaml: passed over", "Checked 1 input: ok."]);
}

#[test]
fn an_empty_file_that_is_named_is_an_error() {
    let ran = run_in(crate::ROOT, &["validate", "-"], b"# nothing\n");
    assert_eq!(ran.code, 1);
    assert_has(&ran.stdout, &["there is no object here"]);
}
