//! What `plan` and `validate` say of checks and windows.

use serde_json::{Value as Json, json};

use crate::{ROOT, Ran, assert_has, changes::change, read, run_in};

/// Plans a new image for the example.
fn release(flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let xr = folder.path().join("xr.yaml");
    std::fs::write(&xr, read("examples/checks/xr.yaml").replace("1.4.0", "1.5.0")).unwrap();
    let files = [xr.to_str().unwrap(), "examples/checks/composition.yaml"];
    run_in(ROOT, &[&["plan"], &files[..], &["--from", "examples/checks"], flags].concat(), b"")
}

#[test]
fn the_waves_have_the_window_and_each_check() {
    insta::assert_snapshot!(release(&[]).stdout);
    let plan: Json = release(&["--output=json"]).stdout.parse().unwrap();
    assert_eq!(
        (&plan["pauses"][0]["windows"], &plan["pauses"][2]["check"], &plan["summary"]["create"]),
        (&json!("Mon, Tue, Wed, Thu 09:00-16:00 Europe/Berlin"), &json!("errors"), &json!(0))
    );
}

#[test]
fn a_check_of_each_kind_can_be_assumed_to_fail() {
    for (check, left) in [
        ("smoke", json!(["web-2", "web-3", "web-4"])),
        ("errors", json!(["web-2", "web-3", "web-4"])),
        ("latency", json!(["web-3", "web-4"])),
    ] {
        let assumed = format!("--assume-failed=check/{check}");
        let plan: Json = release(&[&assumed, "--output=json"]).stdout.parse().unwrap();
        assert_eq!(plan["neverChanged"], left, "{check}");
        let stopped = format!("is stopped by check {check}, which has failed");
        assert_has(plan["unfinished"][0].as_str().unwrap(), &[&stopped]);
    }
    let text = release(&["--assume-failed=check/smoke"]).stdout;
    assert_has(&text, &["then run check smoke, which FAILS, as assumed (group web, stage 1)"]);
}

#[test]
fn a_check_without_its_prefix_is_wrong_use() {
    let ran = release(&["--assume-failed=smoke"]);
    assert_eq!(ran.code, 2);
    assert_has(&ran.stderr, &["did you mean \"check/smoke\""]);
}

#[test]
fn a_suspension_shows_with_its_cause() {
    for (schedule, shown) in [
        ("suspendWhen: 'true'", "wait while suspended (suspendWhen is true)"),
        ("suspendWhen: xr.spec.frozen", "wait while suspended (suspendWhen: cannot evaluate"),
        ("windows: [{days: []}]", "wait while suspended (no window ever opens)"),
    ] {
        let [old, new] = [1, 2].map(|size| {
            format!("{schedule}, resources: [{{name: db, resource: {{apiVersion: x/v1, kind: K, spec: {{size: {size}}}}}}}]")
        });
        assert_has(&change(&old, &new, &[], &[]).stdout, &[shown, "~ spec.size: 1 -> 2"]);
    }
}

#[test]
fn validate_finds_a_check_that_never_runs_and_a_window_that_never_opens() {
    for (fields, warning) in [
        (
            "checks: [{name: smoke, resource: {apiVersion: batch/v1, kind: Job}}]",
            "checks[0].name: no stage names \"smoke\", so it never runs",
        ),
        ("windows: [{}, {days: []}]", "windows[1]: it never opens, since it has no days"),
        (
            "kind: Fleet, composition: c, windows: [{from: '02:00', to: '02:00'}]",
            "windows[0]: it never opens, since from and to are the same",
        ),
    ] {
        let input = format!("{{apiVersion: rollout.fn.crossplane.io/v1beta1, {fields}}}");
        let ran = run_in(ROOT, &["validate", "-"], input.as_bytes());
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_has(&ran.stdout, &[&format!("warning: {warning}")]);
    }
}
