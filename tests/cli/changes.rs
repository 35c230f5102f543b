//! What `plan` shows of a change.

use serde_json::{Value as Json, json};

use crate::{
    Ran, assert_has,
    plan::{ours, plan, plan_json, scenario},
};

pub fn entry(key: &str, spec: &str) -> String {
    format!("{{name: {key}, resource: {{apiVersion: x/v1, kind: K, spec: {spec}}}}}")
}

fn listing(entries: &[(&str, &str)]) -> String {
    let entries: Vec<String> = entries.iter().map(|(key, spec)| entry(key, spec)).collect();
    format!("resources: [{}]", entries.join(", "))
}

/// Plans the change from one input to another.
pub fn change(old: &str, new: &str, files: &[(&str, &str)], flags: &[&str]) -> Ran {
    let old = scenario(&ours(old), &[]);
    plan(&scenario(&ours(new), files), &[&["--from", old.path().to_str().unwrap()], flags].concat())
}

fn resize(flags: &[&str]) -> Ran {
    change(&listing(&[("db", "{size: 1}")]), &listing(&[("db", "{size: 2}")]), &[], flags)
}

fn live(key: &str, rest: &str) -> String {
    format!(
        "---\n{{apiVersion: x/v1, kind: K, {rest},
          metadata: {{name: {key}, annotations: {{crossplane.io/composition-resource-name: {key}, crossplane.io/external-name: it}}}}}}\n"
    )
}

#[test]
fn a_change_has_a_diff_of_its_fields() {
    assert_eq!(
        resize(&[]).stdout,
        "XR shop: 0 to create, 1 to change, 0 to remove, in 1 wave\n\nWave 1\n  ~ db  K\n      ~ spec.size: 1 -> 2\n"
    );
}

#[test]
fn the_json_form_of_a_change_is_stable() {
    insta::assert_snapshot!(resize(&["--output=json"]).stdout);
}

#[test]
fn no_change_says_so() {
    let input = listing(&[("db", "{size: 1}")]);
    let ran = change(&input, &input, &[], &["--fail-on=remove,change,incomplete"]);
    assert_eq!((ran.code, &*ran.stdout), (0, "XR shop: no changes\n"));
}

#[test]
fn turning_order_on_changes_no_field() {
    let input = listing(&[("a", "1"), ("b", "2")]) + ", rules: [{sequence: [a, b]}]";
    let ran =
        change(&format!("{input}, orderUpdates: false, orderRemovals: false"), &input, &[], &[]);
    let note = "function-rollout adds its own labels and annotations to a, b.";
    assert_eq!(ran.stdout, format!("XR shop: no changes\n\nNotes\n  {note}\n"));
}

#[test]
fn an_observed_resource_is_compared_without_what_its_provider_wrote() {
    let folder = scenario(
        &ours(&listing(&[("db", "{size: 2}")])),
        &[("o.yaml", &live("db", "spec: {size: 1}"))],
    );
    let fields =
        json!([{"path": "spec.size", "old": 1, "new": 2, "sensitive": false, "immutable": null}]);
    assert_eq!(plan_json(&folder, &["-o", "o.yaml"])["changes"][0]["fields"], fields);
}

#[test]
fn removals_are_counted_and_have_their_kinds_and_names() {
    let group = |count| {
        format!(
            "groups: [{{name: g, replicas: {count}, template: {{apiVersion: x/v1, kind: K, metadata: {{name: 'vm-${{index}}'}}}}}}]"
        )
    };
    let ran = change(&group(6), &group(1), &[], &[]);
    assert_has(&ran.stdout, &["0 to create, 0 to change, 5 to remove", "  - g-6  K  vm-6\n"]);
}

#[test]
fn a_replacement_shows_its_creation_change_and_removal_in_their_order() {
    let input = |config: &str| {
        listing(&[(config, &format!("{{of: {config}}}")), ("app", config)])
            + ", rules: [{sequence: [v., app]}], orderUpdates: true, orderRemovals: true"
    };
    let json: Json =
        change(&input("v1"), &input("v2"), &[], &["--output=json"]).stdout.parse().unwrap();
    let changes = json["changes"].as_array().unwrap().iter();
    let told: Json = changes.map(|it| json!([it["order"], it["action"], it["key"]])).collect();
    assert_eq!(told, json!([[1, "create", "v2"], [2, "change", "app"], [3, "remove", "v1"]]));
}

#[test]
fn reading_another_value_that_only_a_provider_can_give_is_a_change() {
    let input = |of: &str| {
        listing(&[
            ("a", "1"),
            ("b", "2"),
            ("c", &format!("'${{observed.resources.{of}.resource.status.id}}'")),
        ])
    };
    assert_has(&change(&input("a"), &input("b"), &[], &[]).stdout, &["1 to change"]);
}

#[test]
fn a_renamed_key_is_called_out() {
    let input = |key: &str| listing(&[(key, "{size: 1, zone: a}")]);
    let ran = change(&input("db"), &input("database"), &[], &[]);
    assert_has(&ran.stdout, &["db to database looks like a rename: this deletes the live object"]);
}

#[test]
fn an_unlike_resource_of_the_same_kind_is_no_rename() {
    let ran = change(&listing(&[("a", "{size: 1}")]), &listing(&[("b", "{zone: x}")]), &[], &[]);
    assert!(ran.stdout.contains("1 to remove") && !ran.stdout.contains("rename"), "{ran:?}");
}

#[test]
fn another_kind_under_a_key_leaves_the_old_object_behind() {
    let old = listing(&[("db", "1")]);
    let ran = change(&old, &old.replace("kind: K", "kind: L"), &[], &["--fail-on=remove"]);
    assert_eq!(ran.code, 3);
    assert_has(&ran.stdout, &["1 left behind", "db changes its kind"]);
}

#[test]
fn an_immutable_field_is_called_out() {
    let crd = "{kind: CustomResourceDefinition, spec: {group: x, names: {kind: K}, versions: [{name: v1, schema:
        {openAPIV3Schema: {properties: {spec: {properties: {size: {}, zone: {x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}}}]}}";
    let [old, new] =
        ["{zone: a, size: 1}", "{zone: b, size: 2}"].map(|spec| listing(&[("db", spec)]));
    let ran = change(&old, &new, &[("crd.yaml", crd)], &["--crds=crd.yaml"]);
    assert_has(
        &ran.stdout,
        &["Take care\n  ! db: spec.zone is immutable, so the update is refused; see replace\n\n"],
    );
}

#[test]
fn a_text_of_several_lines_shows_the_lines_that_differ() {
    let [old, new] = [r#""a\nb\nc""#, r#""a\nB\nc""#].map(|text| listing(&[("file", text)]));
    assert_has(
        &change(&old, &new, &[], &[]).stdout,
        &["~ spec: |\n            a\n          - b\n          + B\n"],
    );
}

#[test]
fn fail_on_exits_with_3_for_what_it_names() {
    let code = |what: &str| resize(&["--fail-on", what]).code;
    assert_eq!(["change", "remove,incomplete", "remove,change"].map(code), [3, 0, 3]);
}

#[test]
fn a_skipped_step_or_a_resource_that_is_never_created_is_incomplete() {
    let stuck = ours(&(listing(&[("a", "1")]) + ", rules: [{sequence: [typo, a]}]"));
    for steps in [crate::functions::OTHER, &stuck] {
        assert_eq!(plan(&scenario(steps, &[]), &["--fail-on=incomplete"]).code, 3, "{steps}");
    }
}

fn fleet(image: &str, count: usize) -> String {
    format!(
        "orderRemovals: true, groups: [{{name: web, replicas: {count}, pacing: {{maxConcurrent: 1}},
         template: {{apiVersion: x/v1, kind: K, spec: {image}}}}}]"
    )
}

#[test]
fn a_member_that_is_assumed_to_fail_stops_the_rollout() {
    let ran =
        change(&fleet("v1", 4), &fleet("v2", 4), &[], &["--assume-failed=web-2", "--output=json"]);
    let json: Json = ran.stdout.parse().unwrap();
    assert_eq!(
        (&json["assumedFailed"], &json["neverChanged"]),
        (&json!(["web-2"]), &json!(["web-3", "web-4"]))
    );
}

#[test]
fn a_removal_that_is_assumed_to_fail_keeps_the_rest() {
    let ran = change(&fleet("v1", 3), &fleet("v1", 0), &[], &["--assume-failed=web-3"]);
    assert_has(&ran.stdout, &["Never removed\n  ! web-1, web-2\n"]);
}

#[test]
fn assuming_an_unknown_key_to_fail_is_wrong_use() {
    let ran = resize(&["--assume-failed=dbb"]);
    assert_eq!(ran.code, 2);
    assert_has(&ran.stderr, &[r#"did you mean "db"?"#]);
}

#[test]
fn an_observed_failure_is_said_to_be_assumed_to_recover() {
    let failed = live("db", "spec: 1, status: {conditions: [{type: Synced, status: 'False'}]}");
    let ran =
        plan(&scenario(&ours(&listing(&[("db", "1")])), &[("o.yaml", &failed)]), &["-o", "o.yaml"]);
    assert_has(&ran.stdout, &["db has failed now. The plan assumes that it recovers."]);
}

#[test]
fn the_xrs_uid_has_the_shape_of_one() {
    let input = listing(&[("a", r#""${xr.metadata.uid.replace('-', '').substring(0, 24)}""#)]);
    let json = plan_json(&scenario(&ours(&input), &[]), &[]);
    assert_eq!(json["changes"][0]["fields"][0]["new"].as_str().unwrap().len(), 24);
}

#[test]
fn an_xr_without_a_name_is_refused() {
    let ran = plan(&scenario(&ours(""), &[("xr.yaml", "{apiVersion: x/v1, kind: XR}")]), &[]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, &["xr.yaml:1:1", "no metadata.name"]);
}

#[test]
fn a_name_that_crossplane_refuses_fails_the_plan() {
    let ran = plan(&scenario(&ours(&listing(&[("a", "1, metadata: {name: My_DB}")])), &[]), &[]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stderr, &[r#"is named "My_DB""#]);
}

#[test]
fn a_claim_stands_for_its_xr() {
    let xrd =
        "spec: {group: x, names: {kind: XR}, claimNames: {kind: Claim}, versions: [{name: v1}]}";
    let claim = "{apiVersion: x/v1, kind: Claim, metadata: {name: shop, namespace: team}}";
    let input = listing(&[("a", "'${xr.spec.claimRef.namespace}'")]);
    let folder = scenario(&ours(&input), &[("xr.yaml", claim), ("xrd.yaml", xrd)]);
    assert_eq!(plan_json(&folder, &["--xrd=xrd.yaml"])["changes"][0]["fields"][0]["new"], "team");
}

#[test]
fn the_page_on_reviewing_shows_a_real_plan() {
    let input = |bucket: &str, tier: &str| {
        format!(
            "resources: [
              {{name: {bucket}, resource: {{apiVersion: x/v1, kind: Bucket, spec: {{forProvider: {{location: EU}}}}}}}},
              {{name: server, resource: {{apiVersion: x/v1, kind: DatabaseInstance, spec: {{forProvider: {{tier: {tier}}}}}}}}}]"
        )
    };
    let ran = change(&input("backups", "db-f1-micro"), &input("archive", "db-g1-small"), &[], &[]);
    assert_has(&crate::read("docs/reviewing.md"), &[&ran.stdout]);
}

#[test]
fn a_new_item_of_a_loop_over_a_look_up_is_the_only_change() {
    let input = "lookups: [{name: env, apiVersion: x/v1, kind: Env, matchName: env}],
        groups: [{name: g, forEach: '${lookups.env.zones}', template: {apiVersion: x/v1, kind: K, spec: '${item}'}}]";
    let env =
        |zones| format!("{{apiVersion: x/v1, kind: Env, metadata: {{name: env}}, zones: {zones}}}");
    let old = scenario(&ours(input), &[("required-resources.yaml", &env("[a, c]"))]);
    let new = scenario(&ours(input), &[("e.yaml", &env("[a, b, c]"))]);
    let ran = plan(&new, &["-e", "e.yaml", "--from", old.path().to_str().unwrap()]);
    assert_has(&ran.stdout, &["1 to create, 0 to change, 0 to remove", "+ g-b"]);
}

#[test]
fn a_change_to_the_xrs_status_is_noted() {
    let ran = change("composite: {status: {url: a}}", "composite: {status: {url: b}}", &[], &[]);
    assert_has(&ran.stdout, &["The XR's status changes in url."]);
}

#[test]
fn from_finds_the_files_under_the_same_paths() {
    let [old, new] = ["1", "2"].map(|spec| scenario(&ours(&listing(&[("db", spec)])), &[]));
    for folder in [&old, &new] {
        std::fs::rename(folder.path().join("composition.yaml"), folder.path().join("db.yaml"))
            .unwrap();
    }
    let arguments = ["plan", "xr.yaml", "db.yaml", "--from", old.path().to_str().unwrap()];
    assert_has(&crate::run_in(&new, &arguments, b"").stdout, &["~ spec: 1 -> 2"]);
}

#[test]
fn from_does_not_take_the_new_files_inside_it_for_the_old() {
    let old = scenario(&ours(&listing(&[("db", "1")])), &[]);
    let new = scenario(&ours(&listing(&[("db", "2")])), &[]);
    std::fs::rename(new.path(), old.path().join("new")).unwrap();
    assert_has(&crate::run_in(&old, &["plan", "new", "--from=."], b"").stdout, &["~ spec: 1 -> 2"]);
}

#[test]
fn a_key_that_leaves_a_secrets_string_data_stays_in_its_data() {
    let secret = |data| {
        format!("resources: [{{name: s, resource: {{apiVersion: v1, kind: Secret, {data}}}}}]")
    };
    let ran = change(&secret("stringData: {a: b, c: d}"), &secret("stringData: {a: b}"), &[], &[]);
    assert_has(&ran.stdout, &["no changes", "s keeps c in its data"]);
    let ran = change(&secret("data: {a: Yg==, c: ZA==}"), &secret("data: {a: Yg==}"), &[], &[]);
    assert_has(&ran.stdout, &["- data.c"]);
    for (old, new) in [
        ("data: {a: Yg==}, stringData: {c: d}", "stringData: {a: b}"),
        ("data: {a: Yg==, c: ZA==}, stringData: {c: e}", "data: {a: Yg==}"),
    ] {
        assert_has(&change(&secret(old), &secret(new), &[], &[]).stdout, &["- data.c"]);
    }
}

#[test]
fn a_held_port_without_a_protocol_does_not_change() {
    let input = |image| {
        format!(
            "groups: [{{name: w, replicas: 2, pacing: {{maxConcurrent: 1}}, template: {{apiVersion: apps/v1, kind: Deployment,
             spec: {{template: {{spec: {{containers: [{{name: a, image: {image}, ports: [{{containerPort: 80}}]}}]}}}}}}}}}}]"
        )
    };
    let shown = change(&input("v1"), &input("v2"), &[], &[]).stdout;
    assert_has(&shown, &["2 to change, 0 to remove, in 2 waves"]);
    assert!(!shown.contains("containerPort"), "{shown}");
}

#[test]
fn a_name_that_becomes_an_external_name_is_a_rename() {
    let body = |key, metadata, spec| {
        format!(
            "resources: [{{name: {key}, resource: {{apiVersion: x/v1, kind: K, metadata: {metadata}, spec: {spec}}}}}]"
        )
    };
    let old = body("a", "{name: db}", "{x: 1}");
    let new = body("b", "{annotations: {crossplane.io/external-name: db}}", "{y: 2}");
    assert_has(&change(&old, &new, &[], &[]).stdout, &["a to b looks like a rename"]);
}

#[test]
fn another_object_of_its_kind_says_nothing_of_one_that_is_looked_up_by_name() {
    let input = "lookups: [{name: env, apiVersion: v1, kind: ConfigMap, matchName: prod}]";
    let other = "{apiVersion: v1, kind: ConfigMap, metadata: {name: dev}}";
    let files = [("other.yaml", other), ("none.yaml", "")];
    let code = |more: &[&str]| {
        change(input, input, &files, &[&["--fail-on=change", "-e", "other.yaml"], more].concat())
            .code
    };
    assert_eq!([code(&[]), code(&["-e", "none.yaml"])], [3, 0]);
}
