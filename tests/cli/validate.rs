use crate::{ROOT, output, run_in};

#[test]
fn every_finding_has_its_place_line_and_mend() {
    let ran = run_in(format!("{ROOT}/tests/fixtures"), &["validate", "mistakes"], b"");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn the_examples_are_clean() {
    assert_eq!(output(&["validate", "--strict", "examples"]), "Checked 11 inputs: ok.\n");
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
        &[r#"step "later""#, "unpaced", ":8:"],
    );
    assert_eq!(check("function-auto-ready").code, 0);
    assert_eq!(check("function-rollout").code, 0);
}
