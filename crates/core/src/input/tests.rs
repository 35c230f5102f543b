use rollout_testkit::{shuffled_wire, yaml};
use rollout_wire::Document;
use serde_json::json;

use super::*;

fn faults(api_version: &str, body: &str) -> Vec<String> {
    let mut input = yaml(body);
    input["apiVersion"] = json!(api_version);
    Input::compile(input).err().unwrap_or_default().iter().map(Fault::to_string).collect()
}

fn native(body: &str) -> Vec<String> {
    faults(names::API_VERSION, body)
}

fn sequencer(body: &str) -> Vec<String> {
    faults("sequencer.fn.crossplane.io/v1beta1", body)
}

#[test]
fn an_unknown_choice_in_a_list_is_one_mistake() {
    assert_eq!(
        native("labels: {clouds: [AWS, gcp]}"),
        [r#"labels.clouds[0]: unknown value "AWS"; did you mean "aws"?"#]
    );
}

#[test]
fn a_typo_is_one_mistake_with_its_fix() {
    assert_eq!(
        native("rules: [{sequense: [a, b]}]"),
        [r#"rules[0].sequense: unknown field; did you mean "sequence"?"#]
    );
}

#[test]
fn each_mistake_names_its_place_value_and_fix() {
    let cm = "{apiVersion: v1, kind: ConfigMap}";
    let wave = "name: w, project: p, unitKind: u";
    let inputs = [
        "kind: Sequence".to_owned(),
        "sequence: [a, b]".into(),
        "rules: {sequence: [a]}".into(),
        "rules: [{sequence: [a, 1, true, null, {match: a}, {match: []}]}]".into(),
        "rules: [{sequence: ['a(', '*-db', '${xr.a}']}]".into(),
        "rules: [{sequence: [a], createOnly: true, deleteOnly: true, per: env}]".into(),
        "rules: [{sequence: [a], condition: '${xr.spec.on}'}]".into(),
        "{cacheTTL: 5x, waitingTTL: 5, usageVersion: v3}".into(),
        "{statusField: conditions, conditionPrefix: 'a b'}".into(),
        "readiness: {auto: 'no', checks: [{match: [a]}]}".into(),
        format!("resources: [{{name: a, resource: {cm}}}, {{name: a, resource: {{kind: X}}}}, {{resource: {cm}}}]"),
        "resources: [{name: a, resource: {apiVersion: v1, kind: X, data: {a: ['${index}']}}}]".into(),
        "{groups: [{name: web, members: []}], preventRemoval: [group/wbe]}".into(),
        "groups: [{name: a, members: [group/b]}, {name: b, members: [group/a]}]".into(),
        "groups: [{name: a}, {name: b, members: [x], replicas: 2, errorBudget: {}}]".into(),
        format!("groups: [{{name: a_, template: {cm}, replicas: -1, capacity: 1.5, namePattern: '{{x}}'}}]"),
        "groups: [{name: a, members: [], pacing: {maxConcurrent: 0}, errorBudget: {allowedPercentage: 101}}]".into(),
        "templates: {source: {apiVersion: v1, kind: Secret}, apply: [{match: [a]}]}".into(),
        "templates: {lists: [{path: a., strategy: merge}, {path: a, strategy: apend}]}".into(),
        "labels: {defaults: {a: [secret]}, inherit: ['('], onInvalid: drop}".into(),
        "rolloutKinds: [{name: w, project: My Project, unitKind: a/b, location: us-central1-a, rolloutKindId: 1a}]".into(),
        format!("rolloutKinds: [{{{wave}, unitUpdatePacing: {{}}, unitFilter: 'unit.', errorBudget: {{allowedPercentage: 0}}}}]"),
        format!("rolloutKinds: [{{{wave}, target: {{kind: RolloutKind}}, updateUnitKindStrategy: NEVER}}]"),
    ];
    let report: Vec<String> =
        inputs.iter().map(|i| format!("{i}\n  {}\n", native(i).join("\n  "))).collect();
    insta::assert_snapshot!(report.join("\n"));
}

#[test]
fn null_means_unset_and_metadata_is_ignored() {
    let input = "{metadata: {any: thing}, rules: null, labels: null, groups: [{name: a, members: [], pacing: null}]}";
    assert_eq!(native(input), [""; 0]);
}

#[test]
fn the_sequencer_dialect_takes_what_function_sequencer_takes() {
    let lenient = "{kind: Sequence, usageVersion: v3, cacheTTL: '', rules: [null, {sequence: [group/a, null]}, {}]}";
    assert_eq!(sequencer(lenient), [""; 0]);
    assert_eq!(faults("template.fn.crossplane.io/v1beta1", "rules: []"), [""; 0]);
    assert_eq!(
        sequencer("groups: []"),
        ["groups: unknown field; it needs apiVersion: rollout.fn.crossplane.io/v1beta1"]
    );
    assert!(sequencer("rules: [{condition: xr.on}]")[0].contains(r#"no variable "xr""#));
}

#[test]
fn the_cache_ignores_map_order_but_not_content() {
    let cache = InputCache::default();
    let get =
        |json: &Json, seed| cache.get(&Document::from_wire(shuffled_wire(json, seed))).unwrap();
    let input =
        yaml("{kind: Input, cacheTTL: 1s, replayDeletion: true, rules: [{sequence: [a, b]}]}");
    let other =
        yaml("{kind: Input, cacheTTL: 1s, replayDeletion: true, rules: [{sequence: [b, a]}]}");
    assert!((1..8).all(|seed| std::sync::Arc::ptr_eq(&get(&input, 0), &get(&input, seed))));
    assert_eq!(get(&other, 0).rules[0].describe(), "[b a]");
}
