//! `--fail-on` and `--assert`.

use crate::{
    Ran, assert_has,
    changes::{change, entry},
    functions::OTHER,
    plan::{plan, scenario},
};

fn dropping_two(flags: &[&str]) -> Ran {
    let [db, first, second] = ["db", "old-1", "old-2"].map(|key| entry(key, key));
    change(
        &format!("resources: [{db}, {first}, {second}]"),
        &format!("resources: [{db}]"),
        &[],
        flags,
    )
}

#[test]
fn an_incomplete_plan_passes_no_gate_unless_that_is_allowed() {
    let code = |flags: &[&str]| plan(&scenario(OTHER, &[]), flags).code;
    assert_eq!([code(&["--fail-on=remove"]), code(&["--fail-on=change"])], [3, 3]);
    assert_eq!([code(&["--fail-on=remove", "--allow-incomplete"]), code(&[])], [0, 0]);
    assert_eq!(code(&["--fail-on=incomplete", "--allow-incomplete"]), 3);
}

#[test]
fn only_the_removals_that_a_pattern_matches_whole_are_allowed() {
    let ran = |pattern| dropping_two(&["--fail-on=remove", "--allow-remove", pattern]);
    assert_eq!(["old-.*", "old-1", "old", "("].map(|it| ran(it).code), [0, 3, 3, 2]);
    assert_has(&ran("old-1").stderr, &["the plan removes 1 resource"]);
}

#[test]
fn every_assertion_must_hold() {
    let holds = "plan.changes.all(c, c.action == 'remove') && plan.summary.remove == 2";
    assert_eq!(dropping_two(&["--assert", holds]).code, 0);

    let ran = dropping_two(&["--assert", holds, "--assert", "size(plan.changes) == 0"]);
    assert_eq!(
        (ran.code, &*ran.stderr),
        (3, "error: --assert: this is false: size(plan.changes) == 0\n")
    );
    assert_has(&ran.stdout, &["2 to remove"]);
}

#[test]
fn an_assertion_that_cannot_be_computed_does_not_hold() {
    for (source, code, said) in [
        ("plan.chnages == []", 3, "no such field \"chnages\""),
        ("plan.xr", 3, "cannot evaluate"),
        ("xr.spec.size == 1", 2, "--assert: cannot compile"),
    ] {
        let ran = dropping_two(&["--assert", source]);
        assert_eq!(ran.code, code, "{ran:?}");
        assert_has(&ran.stderr, &[said]);
    }
}

#[test]
fn an_assertion_cannot_test_a_guess_at_a_secret() {
    let secret =
        "resources: [{name: s, resource: {apiVersion: v1, kind: Secret, data: {a: c2VjcmV0}}}]";
    let guess = ["--assert", "plan.changes[0].fields[0].new == 'c2VjcmV0'"];
    let code = |more: &[&str]| change("", secret, &[], &[&guess, more].concat()).code;
    assert_eq!([code(&[]), code(&["--show-secrets"])], [3, 0]);
}
