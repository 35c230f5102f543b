use crate::{ROOT, output, run_in};

#[test]
fn every_finding_has_its_place_line_and_fix() {
    let ran = run_in(format!("{ROOT}/tests/fixtures"), &["validate", "mistakes"], b"");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn the_examples_are_clean() {
    assert_eq!(output(&["validate", "--strict", "examples"]), "Checked 16 inputs: ok.\n");
}

#[test]
fn the_exit_code_tells_warnings_errors_and_wrong_use_apart() {
    let code = |arguments: &[&str], stdin: &str| {
        run_in(ROOT, &[&["validate"], arguments].concat(), stdin.as_bytes()).code
    };
    let glob = "rules: [{sequence: [db, web-*]}]";
    assert_eq!([code(&["-"], glob), code(&["--strict", "-"], glob)], [0, 1]);
    assert_eq!([code(&["-"], "rules: [{sequence: ['(']}]"), code(&["-"], "a: [")], [1, 1]);
    assert_eq!([code(&[], ""), code(&["absent.yaml"], "")], [2, 2]);
}

#[test]
fn a_wider_step_empties_a_later_one_only_in_the_sequencer_dialect() {
    let warns = |group: &str| {
        let input = format!(
            "{{apiVersion: {group}.fn.crossplane.io/v1beta1, kind: Input, rules: [{{sequence: [d.*, db-.*]}}]}}"
        );
        run_in(ROOT, &["validate", "-"], input.as_bytes()).stdout.contains("is passed over")
    };
    assert_eq!([warns("sequencer"), warns("rollout")], [true, false]);
}

#[test]
fn a_step_that_could_write_after_pacing_is_warned_of() {
    let check = |function: &str| {
        let composition = format!(
            "spec:
  pipeline:
  - step: pace
    functionRef: {{name: function-rollout}}
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      groups: [{{name: web, template: {{apiVersion: v1, kind: Pod}}, pacing: {{}}}}]
  - {{step: later, functionRef: {{name: {function}}}}}"
        );
        run_in(ROOT, &["validate", "--strict", "-"], composition.as_bytes())
    };
    crate::assert_has(
        &check("function-go-templating").stdout,
        &[r#"step "later""#, "goes out at once", ":8:"],
    );
    assert_eq!(check("function-auto-ready").code, 0);
    assert_eq!(check("function-rollout").code, 0);
}

/// What `validate` says of one entry of `labels.paths`, beside a Subnet and a group of Azure's.
fn label_path_findings(clouds: &str, entry: &str) -> String {
    let composition = format!(
        "spec:
  pipeline:
  - {{step: compose, functionRef: {{name: function-kcl}}}}
  - step: label
    functionRef: {{name: function-rollout}}
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      resources: [{{name: subnet, resource: {{apiVersion: ec2.aws.upbound.io/v1beta1, kind: Subnet}}}}]
      groups: [{{name: rg, template: {{apiVersion: azure.m.upbound.io/v1beta1, kind: ResourceGroup}}}}]
      labels: {{clouds: {clouds}, paths: [{entry}]}}"
    );
    run_in(ROOT, &["validate", "-"], composition.as_bytes()).stdout
}

macro_rules! label_paths {
    ($($name:ident: $clouds:literal, $entry:literal => $finding:literal;)*) => {$(
        #[test]
        fn $name() {
            crate::assert_has(&label_path_findings($clouds, $entry), &[$finding]);
        }
    )*};
}

label_paths! {
    a_path_needs_no_rules: "[gcp]", "{match: [subnet, group/rg], path: metadata.labels}" => ": ok.";
    an_unknown_cloud_is_an_error: "[asure]", "{match: [subnet], path: spec.x}" => "did you mean \"azure\"";
    unknown_rules_are_an_error: "[gcp]", "{match: [subnet], path: spec.x, rules: k8s}" => "unknown value \"k8s\"";
}
