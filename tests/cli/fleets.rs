//! What `validate` says of a Fleet.

use crate::{ROOT, Ran, assert_has, read, run_in};

fn validate(text: &str) -> Ran {
    run_in(ROOT, &["validate", "--strict", "-"], text.as_bytes())
}

fn example_with(old: &str, new: &str) -> Ran {
    let example = read("examples/network/fleet.yaml");
    assert!(example.contains(old));
    validate(&example.replace(old, new))
}

#[test]
fn a_mistake_in_a_cron_operation_has_its_line() {
    let ran = example_with("soak: 1h", "soak: an hour");
    assert_has(&ran.stdout, &[":28:", "pacing.stages[0].soak: got \"an hour\""]);
    assert_eq!(ran.code, 1);
}

#[test]
fn runs_that_may_overlap_are_warned_of() {
    assert_has(
        &example_with("Forbid", "Allow").stdout,
        &["warning", "set spec.concurrencyPolicy: Forbid"],
    );
}

#[test]
fn a_bare_fleet_is_checked() {
    let ran =
        validate("{apiVersion: rollout.fn.crossplane.io/v1beta1, kind: Fleet, compositon: a}");
    assert_has(&ran.stdout, &["did you mean \"composition\"?"]);
}

#[test]
fn a_fleet_in_a_composition_is_an_error() {
    let input = "{apiVersion: rollout.fn.crossplane.io/v1beta1, kind: Fleet, composition: a}";
    let ran = validate(&format!(
        "{{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, spec: {{pipeline: [{{step: a, input: {input}}}]}}}}"
    ));
    assert_has(&ran.stdout, &["error", "put it in the pipeline of a CronOperation"]);
}
