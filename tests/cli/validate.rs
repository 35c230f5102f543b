use crate::{ROOT, output, run_in};

#[test]
fn every_finding_has_its_place_line_and_mend() {
    let ran = run_in(format!("{ROOT}/tests/fixtures"), &["validate", "mistakes"], b"");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn the_examples_are_clean() {
    assert_eq!(output(&["validate", "--strict", "examples"]), "Checked 8 inputs: ok.\n");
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
