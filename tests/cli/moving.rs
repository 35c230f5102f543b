//! What `plan` and `validate` show of moves, orphans and replacements.

use serde_json::{Value as Json, json};

use crate::{assert_has, changes::change, run_in};

const GATES: [&str; 2] = ["--fail-on", "remove,incomplete"];

fn bucket(key: &str, acl: &str) -> String {
    format!(
        "resources: [{{name: {key}, resource: {{apiVersion: s3.aws.m.upbound.io/v1beta1, kind: Bucket,
            spec: {{forProvider: {{acl: {acl}}}}}}}}}]"
    )
}

fn release(image: &str, more: &str) -> String {
    format!(
        "resources: [
            {{name: migrate, resource: {{apiVersion: batch/v1, kind: Job, spec: {{template: {{image: {image}}}}}}}}},
            {{name: app, resource: {{apiVersion: v1, kind: ConfigMap, data: {{image: {image}}}}}}}],
         rules: [{{sequence: [migrate, app]}}], {more}"
    )
}

/// The order, action and key of each change.
fn actions(old: &str, new: &str) -> Json {
    let json: Json =
        serde_json::from_str(&change(old, new, &[], &["--output", "json"]).stdout).unwrap();
    let changes = json["changes"].as_array().unwrap().iter();
    changes.map(|it| json!([it["order"], it["action"], it["key"]])).collect()
}

#[test]
fn a_rename_prints_the_entry_and_with_that_is_a_move() {
    let (old, new) = (bucket("old", "a"), bucket("new", "a"));
    assert_has(
        &change(&old, &new, &[], &[]).stdout,
        &["to keep it, add to moved: {from: old, to: new}"],
    );

    let new = format!("{new}, moved: [{{from: old, to: new}}]");
    let ran = change(&old, &new, &[], &["--fail-on", "remove,change,incomplete"]);
    assert_has(
        &ran.stdout,
        &["0 to remove, 1 to move, in 1 wave", "~ new  Bucket  moved from old"],
    );
    assert_eq!(ran.code, 0);
}

#[test]
fn an_update_comes_after_the_move() {
    let new = format!("{}, moved: [{{from: old, to: new}}]", bucket("new", "b"));
    assert_eq!(
        actions(&bucket("old", "a"), &new),
        json!([[1, "move", "new"], [2, "change", "new"]])
    );
}

#[test]
fn going_from_replicas_to_for_each_is_only_moves() {
    let group = |members| {
        format!(
            "groups: [{{name: web, {members}, pacing: {{}}, template: {{apiVersion: v1, kind: ConfigMap}}}}]"
        )
    };
    let new = format!("{}, moved: [{{from: web-1, to: web-a}}]", group("forEach: [a]"));
    assert_eq!(actions(&group("replicas: 1"), &new), json!([[1, "move", "web-a"]]));
}

#[test]
fn an_orphan_is_no_removal() {
    let ran = change(&bucket("old", "a"), "orphan: [old]", &[], &GATES);
    assert_has(
        &ran.stdout,
        &["0 to change, 0 to remove, 1 to orphan", "its external resource stays"],
    );
    assert_eq!(ran.code, 0);
}

#[test]
fn a_replacement_shows_its_fields_and_counts_as_a_removal() {
    let new = format!(
        "{}, replace: [{{match: [logs], when: [spec.forProvider.acl]}}]",
        bucket("logs", "b")
    );
    let ran = change(&bucket("logs", "a"), &new, &[], &GATES);
    let expected = [
        "1 to replace, in 1 wave",
        "! data is lost once someone approves that: logs",
        "! logs is replaced: this deletes the live object",
        r#"~ spec.forProvider.acl: "a" -> "b""#,
    ];
    assert_has(&ran.stdout, &expected);
    assert_eq!(ran.code, 3);
}

#[test]
fn a_paced_replacement_has_its_stages() {
    let group = |zone| {
        format!(
            "groups: [{{name: vm, replicas: 2, pacing: {{stages: [{{count: 1, approval: true}}]}},
                template: {{apiVersion: v1, kind: ConfigMap, data: {{zone: {zone}}}}}}}],
             replace: [{{match: [group/vm], when: [data.zone]}}]"
        )
    };
    let expected = [
        "group vm, stage 1; is replaced",
        "then wait for approval",
        "group vm, the rest; is replaced",
    ];
    assert_has(&change(&group("a"), &group("b"), &[], &[]).stdout, &expected);
}

#[test]
fn a_job_that_runs_again_is_no_removal_and_can_be_assumed_to_fail() {
    let [old, new] = ["v1", "v2"].map(|image| release(image, "replace: [{match: [migrate]}]"));
    assert_eq!(actions(&old, &new), json!([[1, "replace", "migrate"], [2, "change", "app"]]));
    assert_eq!(change(&old, &new, &[], &GATES).code, 0);
    let ran = change(&old, &new, &[], &["--assume-failed", "migrate"]);
    assert_has(
        &ran.stdout,
        &["runs again; FAILS, as assumed", "Never changed\n  ! app", "migrate, which has failed"],
    );
}

#[test]
fn without_replace_a_jobs_template_is_called_out() {
    let ran = change(&release("v1", ""), &release("v2", ""), &[], &[]);
    assert_has(&ran.stdout, &["! migrate: spec.template.image is immutable"]);
}

#[test]
fn validate_finds_a_move_to_a_key_that_nothing_composes() {
    let input = format!(
        "{{apiVersion: rollout.fn.crossplane.io/v1beta1, kind: Input, {}, moved: [{{from: old, to: lgos}}]}}",
        bucket("logs", "a")
    );
    let ran = run_in(".", &["validate", "-"], input.as_bytes());
    assert_has(
        &(ran.stdout + &ran.stderr),
        &["nothing up to this step composes \"lgos\"", "did you mean \"logs\""],
    );
}
