//! Whatever live state causes holds one resource, and is never Fatal.

use rollout_core::kube::names;
use rollout_testkit::{assert_has, thing, yaml};
use serde_json::{Value as Json, json};

use crate::harness::{Case, SECRET, World, join};

const HOST: &str = "${observed.resources.db.resource.status.host}";

/// `db`, and an `app` with this spec. `more` is the rest of the input.
fn stack(app: &str, more: &str) -> World {
    let input = format!(
        "{{resources: [{{name: db, resource: {{apiVersion: x/v1, kind: Db, spec: {{tier: '${{xr.spec.tier}}'}}}}}},
                       {{name: app, resource: {{apiVersion: x/v1, kind: App, spec: {app}}}}}], {more}}}"
    );
    World::new(&input, "tier: 1")
}

fn report_host(world: &mut World, host: impl Into<Json>) {
    world.edit("db", &["status", "host"], &host.into());
    world.converge();
}

#[test]
fn one_edit_may_add_a_setting_and_read_its_result() {
    for rules in ["", "rules: [{sequence: [db, app]}]"] {
        let mut world = stack("{size: 1}", rules);
        world.converge();
        world.set_spec("tier", 2);
        world.input["resources"][1]["resource"]["spec"]["host"] = HOST.into();
        assert_eq!(world.started(), "db");
        assert_has(
            &world.condition("Sequenced"),
            &["app can't be computed yet", r#"no such field "host""#],
        );
        report_host(&mut world, "h");
        assert_eq!(world.get("app")["spec"], yaml("{size: 1, host: h}"));
    }
}

#[test]
fn a_reader_needs_no_rule_and_keeps_the_xr_unready() {
    let mut world = stack(&format!("{{host: '{HOST}'}}"), "");
    world.converge();
    assert_eq!((world.keys(), world.is_ready()), ("db".into(), false));
    report_host(&mut world, "h");
    assert_eq!((world.keys(), world.is_ready()), ("app db".into(), true));
}

#[test]
fn a_removed_key_holds_its_reader_while_the_source_is_repaired() {
    let mut world = stack("{tier: '${observed.resources.db.resource.spec.tier}'}", "");
    world.converge();
    world.cluster.update_as("kubectl", "db", &["spec", "tier"], &Json::Null);
    assert_eq!(join(&world.reconcile().updated), "db");
    assert_eq!(world.get("app")["spec"]["tier"], 1);
}

#[test]
fn any_error_over_live_state_waits() {
    for expression in [
        "int(observed.resources.db.resource.kind)",
        "[1].filter(n, 'cache' in observed.resources)[0]",
        "xr.status.address",
        "observed.composite.resource.status.address",
        "context.environment.size",
        "desired.resources.other.resource",
    ] {
        let mut world = stack(&format!("{{a: \"${{{expression}}}\"}}"), "");
        world.converge();
        assert_eq!(world.keys(), "db", "{expression}");
    }
}

#[test]
fn an_error_over_the_xrs_own_spec_stays_fatal() {
    for path in ["xr.spec", "xr.metadata.labels", "observed.composite.resource.spec"] {
        let mut world = stack(&format!("{{a: '{HOST}', b: '${{{path}.typo}}'}}"), "");
        assert_has(&world.try_reconcile().err().unwrap(), &["resources[1].resource.spec.b"]);
    }
}

#[test]
fn a_body_that_live_state_spoils_is_held() {
    let labels =
        "labels: {onInvalid: reject, paths: [{match: [app], path: spec.labels, rules: gcp}]}";
    for (path, good, bad) in [
        (&["spec", "labels", "a"][..], json!("fine"), json!("Not Fine")),
        (&["metadata", "annotations", names::WAVE], json!("1"), json!("soon")),
        (&["kind"], json!("App"), json!("")),
    ] {
        let mut world = stack("{size: 1}", labels);
        *path
            .iter()
            .fold(&mut world.input["resources"][1]["resource"], |json, key| &mut json[key]) =
            HOST.into();
        world.converge();
        report_host(&mut world, good);
        let before = world.get("app")["spec"].take();
        report_host(&mut world, bad);
        assert_eq!(world.get("app")["spec"], before, "{path:?}");
        assert_has(&world.condition("Sequenced"), &["app can't be computed yet"]);
    }
}

#[test]
fn every_expression_of_the_labels_waits_alike() {
    let flag = "'${observed.resources.db.resource.status.host == 1}'";
    for labels in [
        format!("{{paths: [{{match: [app], path: spec.labels, ensure: {flag}}}]}}"),
        format!("{{paths: [{{match: [app], path: spec.labels, immutable: {flag}}}]}}"),
        format!("{{paths: [{{match: [app], path: spec.labels}}], defaults: {{a: {flag}}}}}"),
        format!("{{discover: {flag}}}"),
    ] {
        let mut world = stack("{}", &format!("labels: {labels}"));
        world.input["resources"][1]["resource"]["apiVersion"] = "new.gcp.m.upbound.io/v1".into();
        world.converge();
        assert_eq!(world.keys(), "db", "{labels}");
        report_host(&mut world, 1);
        assert_eq!(world.keys(), "app db", "{labels}");
    }
}

#[test]
fn a_name_pattern_that_waits_keeps_the_members_and_what_follows_them() {
    let group = format!(
        "groups: [{{name: web, replicas: 2, namePattern: '{HOST}-{{0}}', template: {{apiVersion: x/v1, kind: Vm}}}}],
         rules: [{{sequence: [group/web, app]}}]"
    );
    let mut world = stack("{}", &group);
    world.converge();
    assert_eq!(world.keys(), "db");
    report_host(&mut world, "eu");
    world.cluster.remove("db");
    world.converge();
    assert_eq!(world.keys(), "app db eu-1 eu-2");
}

#[test]
fn a_name_pattern_that_waits_keeps_members_that_have_no_label_yet() {
    let case = Case::native(
        "groups: [{name: web, namePattern: '${context.env}-{0}', template: {apiVersion: x/v1, kind: Vm}}]",
    );
    assert_eq!(case.observed("eu-1").keys(), "eu-1");
}

#[test]
fn a_rules_condition_that_cannot_be_computed_counts_as_true() {
    let mut world = stack(
        "{}",
        "rules: [{sequence: [db, app], condition: observed.resources.db.resource.status.strict}]",
    );
    assert_eq!(join(&world.reconcile().created), "db");
    assert_has(&world.condition("Configured"), &["rules[0].condition", "counts as true"]);
}

#[test]
fn a_cycle_that_live_state_closes_holds_only_its_own_resources() {
    let flag = "observed.resources.c.resource.status.forward";
    let input = format!(
        "rules: [{{sequence: [a, b], condition: '{flag}'}}, {{sequence: [b, a], condition: '!{flag}'}}]"
    );
    let outcome = Case::native(&input).desired("a b c").run();
    assert_eq!(outcome.keys(), "c");
    assert_has(&outcome.condition("Configured"), &["a -> b -> a"]);
}

#[test]
fn a_test_of_a_member_that_errors_on_its_live_spec_is_a_warning() {
    let test = "object.spec.tier > 0";
    for more in [
        format!("readiness: {{checks: [{{match: [db], expression: {test}}}]}}"),
        format!("groups: [{{name: g, members: [db], pacing: {{updatedWhen: {test}}}}}]"),
        format!("groups: [{{name: g, members: [db], pacing: {{}}, failedWhen: '!({test})'}}]"),
    ] {
        let mut world = stack("{}", &more);
        world.set_spec("tier", "high");
        world.converge();
        assert_has(&world.condition("Configured"), &["(string, int)"]);
        world.set_spec("tier", 2);
        world.converge();
        assert_eq!(world.condition("Configured"), "Valid: there are no warnings", "{more}");
    }
}

fn config(name: &str) -> Json {
    json!({"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig",
           "metadata": {"name": name}, "data": {"spec": {"size": 7}}})
}

#[test]
fn a_resource_may_use_a_template_that_the_pipeline_composes() {
    for rules in ["", "rules: [{sequence: [config, app]}]"] {
        let mut world = stack(
            "{}",
            &format!("templates: {{apply: [{{match: [app], names: [base]}}]}}, {rules}"),
        );
        world.earlier.insert("config".into(), config("base"));
        world.converge();
        assert_eq!(world.get("app")["spec"]["size"], 7, "{rules}");
    }
}

#[test]
fn a_missing_template_is_fatal_only_once_its_resource_is_released() {
    let mut world = stack(
        "{}",
        "templates: {apply: [{match: [app], names: [base]}]}, rules: [{sequence: [db, app]}]",
    );
    assert_eq!(join(&world.reconcile().created), "db");
    world.settle_all();
    assert_has(&world.try_reconcile().err().unwrap(), &[r#"template "base""#]);
}

#[test]
fn a_blocker_whose_template_is_not_fetched_says_so() {
    let case = Case::native(
        "{templates: {apply: [{match: [a], names: [t]}]}, rules: [{sequence: [a, b]}]}",
    );
    assert_has(
        &case.desired("a b").run().condition("Sequenced"),
        &["b waits for a, which waits for Crossplane to fetch a template"],
    );
}

#[test]
fn a_computed_wave_is_never_shown() {
    let mut body = thing("a");
    body["metadata"]["annotations"][names::WAVE] = SECRET.into();
    let fatal = Case::native("{}").wants("a", body).fatal();
    assert!(fatal.contains(names::WAVE) && !fatal.contains(SECRET), "{fatal}");
}

#[test]
fn a_computed_template_name_is_never_shown() {
    for (name, source) in
        [(SECRET, "{}"), (SECRET, "{matchLabels: {}}"), ("s3cr3t/", "{matchLabels: {}}")]
    {
        let input = format!(
            "templates: {{source: {source}, apply: [{{match: [a], names: ['${{xr.spec.name}}']}}]}}"
        );
        let mut world = World::new(&input, &format!("name: {name}"));
        world.earlier.insert("a".into(), thing("a"));
        let fatal = world.try_reconcile().err().unwrap();
        assert!(
            fatal.contains("templates.apply[0].names[0]") && !fatal.contains(SECRET),
            "{fatal}"
        );
    }
}

#[test]
fn a_new_kind_under_one_key_is_a_warning_or_with_prevent_removal_fatal() {
    let mut world = stack("{}", "preventRemoval: [db]");
    world.converge();
    world.input["resources"][0]["resource"]["apiVersion"] = "x/v2".into();
    world.converge();
    world.input["resources"][0]["resource"]["kind"] = "Cluster".into();
    assert_has(&world.try_reconcile().err().unwrap(), &[r#"preventRemoval: "db""#]);
    world.input["preventRemoval"] = Json::Null;
    assert_eq!(join(&world.reconcile().abandoned), "");
    world.mark("db", rollout_core::kube::names::ALLOW_DELETION);
    assert_eq!(join(&world.reconcile().abandoned), "db");
    assert_has(&world.condition("Configured"), &[r#""db""#, "abandon"]);
}
