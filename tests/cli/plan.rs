use std::fs;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::{ROOT, Ran, assert_has, output, run_in};

/// A folder with an XR, and a Composition of these steps.
pub fn scenario(steps: &str, files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let composition = format!(
        "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\n\
         spec: {{compositeTypeRef: {{apiVersion: x/v1, kind: XR}}, pipeline: [{steps}]}}"
    );
    let standard = [
        ("xr.yaml", "{apiVersion: x/v1, kind: XR, metadata: {name: shop}, spec: {}}"),
        ("composition.yaml", &composition),
    ];
    for (name, text) in standard.iter().chain(files) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

pub fn ours(input: &str) -> String {
    format!(
        "{{step: ours, functionRef: {{name: any}}, input: {{apiVersion: rollout.fn.crossplane.io/v1beta1, {input}}}}}"
    )
}

pub fn resources(keys: &str) -> String {
    let resource = |key| {
        format!(
            "---\n{{apiVersion: x/v1, kind: K, metadata: {{name: {key}, annotations: {{crossplane.io/composition-resource-name: {key}}}}}}}\n"
        )
    };
    keys.split(' ').map(resource).collect()
}

pub fn plan(folder: &TempDir, flags: &[&str]) -> Ran {
    run_in(folder, &[&["plan", "xr.yaml", "composition.yaml"], flags].concat(), b"")
}

pub fn plan_json(folder: &TempDir, flags: &[&str]) -> Json {
    let ran = plan(folder, &[flags, &["--output", "json"]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.parse().unwrap()
}

/// The keys of each wave that has this action.
pub fn waves(plan: &Json, action: &str) -> Json {
    let changes = plan["changes"].as_array().unwrap().iter().filter(|it| it["action"] == action);
    let changes: Vec<&Json> = changes.collect();
    let waves = changes.chunk_by(|a, b| a["order"] == b["order"]);
    waves.map(|wave| wave.iter().map(|it| it["key"].clone()).collect::<Json>()).collect()
}

#[test]
fn every_example_has_a_snapshot() {
    let examples: Vec<_> = fs::read_dir(format!("{ROOT}/examples"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!examples.is_empty());
    for example in examples.iter().filter(|path| path.is_dir()) {
        let (name, path) =
            (example.file_name().unwrap().to_str().unwrap(), example.to_str().unwrap());
        insta::assert_snapshot!(
            name,
            output(&["plan", path]) + "\n" + &output(&["plan", path, "--output", "yaml"])
        );
    }
}

#[test]
fn the_json_form_is_stable() {
    insta::assert_snapshot!(output(&["plan", "examples/platform", "--output", "json"]));
}

#[test]
fn it_tells_what_is_removed_and_what_is_never_created() {
    let steps = "{step: other, functionRef: {name: function-kcl}},
                 {step: order, functionRef: {name: my-sequencer}, input: {apiVersion: a/v1, rules: [{sequence: [a, b, typo, c]}]}}";
    let folder =
        scenario(steps, &[("d.yaml", &resources("a b c")), ("o.yaml", &resources("a old"))]);
    let flags = ["--desired", "d.yaml", "--observed-resources", "o.yaml"];
    let json = plan_json(&folder, &flags);
    assert_eq!(
        [waves(&json, "create"), waves(&json, "remove")],
        [json!([["b"]]), json!([["old"]])]
    );
    assert_eq!(json["skippedSteps"], json!([{"step": "other", "function": "function-kcl"}]));
    assert_has(json["neverCreated"]["c"].as_str().unwrap(), &[r#""typo", which matches nothing"#]);
    assert_has(
        &plan(&folder, &flags).stdout,
        &["  - old  K  old\n", "Never created\n  ! c", "Step other"],
    );
}

#[test]
fn it_shows_the_batches_of_an_update() {
    let folder = tempfile::tempdir().unwrap();
    let [xr, observed] =
        ["xr.yaml", "observed.yaml"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&observed, output(&["plan", "examples/pacing", "--output", "yaml"])).unwrap();
    let batches = |image: &str| {
        fs::write(&xr, crate::read("examples/pacing/xr.yaml").replace("1.4.0", image)).unwrap();
        let json: Json = output(&[
            "plan",
            &xr,
            "examples/pacing/composition.yaml",
            "-o",
            &observed,
            "--output",
            "json",
        ])
        .parse()
        .unwrap();
        waves(&json, "change")
    };
    assert_eq!(batches("1.4.0"), json!([]));
    assert_eq!(
        batches("1.5.0"),
        json!([["edge-1", "edge-2"], ["edge-3", "edge-4"], ["edge-5", "edge-6"]])
    );
}

/// Plans an edit to an example's XR, from that example at rest, in any form of output.
fn plan_change(example: &str, old: &str, new: &str) -> impl Fn(&str) -> String {
    let (folder, example) = (tempfile::tempdir().unwrap(), format!("examples/{example}"));
    let [xr, observed] =
        ["xr.yaml", "live.yaml"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&observed, output(&["plan", &example, "--output", "yaml"])).unwrap();
    fs::write(&xr, crate::read(&format!("{example}/xr.yaml")).replace(old, new)).unwrap();
    move |form| {
        let (_keep, composition) = (&folder, format!("{example}/composition.yaml"));
        output(&["plan", &xr, &composition, "-o", &observed, "--output", form])
    }
}

#[test]
fn it_shows_the_stages_with_their_soaks_and_approvals() {
    let plan = plan_change("canary", "1.4.0", "1.5.0");
    let text = plan("text");
    insta::assert_snapshot!(text);

    let json: Json = plan("json").parse().unwrap();
    let second = &json["changes"][1];
    assert_eq!(
        json!([second["key"], second["group"], second["stage"]]),
        json!(["prod-1", "prod", 1])
    );
    let pauses = json!([
        {"group": "canary", "stage": 1, "afterOrder": 1, "soakSeconds": 600, "approval": false},
        {"group": "prod", "stage": 1, "afterOrder": 3, "soakSeconds": null, "approval": true},
    ]);
    assert_eq!((&json["pauses"], &json["unfinished"]), (&pauses, &json!([])));
    assert!(!plan("yaml").contains("/approve"));
}

#[test]
fn it_shows_the_waves_of_removal() {
    let plan = plan_change("removals", "enabled: true", "enabled: false");
    let text = plan("text");
    insta::assert_snapshot!(text);
    let json: Json = plan("json").parse().unwrap();
    let order = json!([["worker-2", "worker-3"], ["worker-1"], ["subnet"], ["network"]]);
    assert_eq!((&waves(&json, "remove"), &json["unfinished"]), (&order, &json!([])));
}

#[test]
fn it_finishes_a_rollout_of_wrapped_objects() {
    let template = "{apiVersion: kubernetes.m.crossplane.io/v1alpha1, kind: Object,
        spec: {forProvider: {manifest: {apiVersion: apps/v1, kind: Deployment}}}}";
    let input = format!(
        "groups: [{{name: g, replicas: 2, pacing: {{maxConcurrent: 1}}, template: {template}}}]"
    );
    let json = plan_json(&scenario(&ours(&input), &[]), &[]);
    assert_eq!(
        (&waves(&json, "create"), &json["unfinished"]),
        (&json!([["g-1"], ["g-2"]]), &json!([]))
    );
}

#[test]
fn it_goes_on_without_what_only_a_provider_can_give() {
    let input = "resources: [{name: a, resource: {apiVersion: x/v1, kind: K}}], rules: [{sequence: [a, group/g]}],
        readiness: {checks: [{match: [a], expression: has(object.status.id)}]},
        groups: [{name: g, replicas: '${observed.resources.a.resource.status.count}', template: {apiVersion: x/v1, kind: K}}]";
    let json = plan_json(&scenario(&ours(input), &[]), &[]);
    assert_eq!(waves(&json, "create"), json!([["a"], ["g-1"]]));
    assert_eq!(json["assumptions"].as_array().unwrap().len(), 2);
}

#[test]
fn context_values_and_the_xrds_defaults_reach_expressions() {
    let input = "groups: [{name: g, replicas: '${context.env.size + xr.spec.extra}', template: {apiVersion: x/v1, kind: K}}]";
    let xrd = "spec: {names: {kind: XR}, versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {extra: {default: 1}}}}}}}]}";
    let folder = scenario(&ours(input), &[("xrd.yaml", xrd)]);
    assert_eq!(
        waves(
            &plan_json(&folder, &["--context-values", "env={size: 1}", "--xrd", "xrd.yaml"]),
            "create"
        ),
        json!([["g-1", "g-2"]])
    );

    let fatal = plan(&folder, &[]);
    assert_eq!(fatal.code, 1);
    assert_has(&fatal.stderr, &["groups[0].replicas", r#"no such field "env""#]);
}

#[test]
fn it_supplies_what_the_cluster_would_and_fails_on_what_nothing_can() {
    let reading = |source: &str, rules: &str| {
        let a = "{name: a, resource: {apiVersion: x/v1, kind: K}}";
        let b = format!(
            "{{name: b, resource: {{apiVersion: x/v1, kind: K, spec: \"${{{source}}}\"}}}}"
        );
        plan(&scenario(&ours(&format!("resources: [{a}, {b}], rules: [{rules}]")), &[]), &[])
    };
    let external_name =
        "observed.resources.a.resource.metadata.annotations['crossplane.io/external-name']";
    assert_eq!(reading(external_name, "{sequence: [a, b]}").code, 0);
    assert_eq!(
        reading("xr.metadata.uid + xr.metadata.labels['crossplane.io/composite']", "").code,
        0
    );
    assert_eq!(reading("xr.status.id", "").code, 0);
    let typo = reading("observed.resources.aa.resource.status.id", "");
    assert_eq!(typo.code, 1);
    assert_has(&typo.stdout, &["Never created", r#"no such field "aa""#]);
}

#[test]
fn what_a_later_step_composes_is_not_ordered() {
    let steps =
        ours("rules: [{sequence: [a, b]}]") + ", {step: late, functionRef: {name: function-kcl}}";
    let json =
        plan_json(&scenario(&steps, &[("d.yaml", &resources("a b"))]), &["--desired", "d.yaml"]);
    assert_eq!(waves(&json, "create"), json!([["a", "b"]]));
    assert_has(json["warnings"][0].as_str().unwrap(), &["after step late"]);
}

#[test]
fn a_pipeline_that_never_settles_ends() {
    let input = "resources: [{name: a, condition: size(observed.resources) == 0, resource: {apiVersion: x/v1, kind: K}}]";
    assert_has(&plan(&scenario(&ours(input), &[]), &[]).stderr, &["never settles"]);
}

#[test]
fn a_wrong_file_is_named() {
    let folder = scenario(&ours("rulez: []"), &[("keyless.yaml", "\n{apiVersion: x/v1, kind: K}")]);
    for (arguments, code, parts) in [
        (&["."][..], 1, &["composition.yaml:3:", r#"did you mean "rules"?"#][..]),
        (&["composition.yaml", "xr.yaml"], 1, &["xr.yaml holds no Composition"]),
        (&["keyless.yaml", "composition.yaml"], 1, &["keyless.yaml holds no XR"]),
        (&["xr.yaml"], 2, &["not a folder"]),
        (&["xr.yaml", "absent.yaml"], 2, &["cannot read absent.yaml"]),
    ] {
        let ran = run_in(&folder, &[&["plan"], arguments].concat(), b"");
        assert_eq!(ran.code, code, "{ran:?}");
        assert_has(&ran.stderr, parts);
    }
    let folder = scenario(&ours(""), &[("keyless.yaml", "\n{apiVersion: x/v1, kind: K}")]);
    assert_has(
        &plan(&folder, &["-o", "keyless.yaml"]).stderr,
        &["keyless.yaml:2:1", "composition-resource-name"],
    );
}
