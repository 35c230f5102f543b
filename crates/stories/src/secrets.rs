//! Connection details and the data of Secrets stay out of status, conditions and keys.

mod revisions;

use rollout_testkit::{assert_has, thing, yaml};
use serde_json::{Value as Json, json};

use crate::harness::Case;

const DECLARED: &str = "
lookups:
- {name: one, apiVersion: v1, kind: Secret, matchName: a}
- {name: all, apiVersion: v1, kind: Secret, matchLabels: {}}
- {name: config, apiVersion: v1, kind: ConfigMap, matchName: a}
resources:
- {name: db, resource: {apiVersion: x/v1, kind: Database}}
- {name: own, resource: {apiVersion: v1, kind: Secret}}
- {name: wrap, resource: {apiVersion: x/v1, kind: Object, spec: {forProvider: {manifest: {apiVersion: v1, kind: Secret, data: '${lookups.one.data}'}}}}}
groups:
- {name: pin, replicas: 2, template: {apiVersion: v1, kind: Secret}}
- {name: vm, replicas: 2, template: {apiVersion: x/v1, kind: Instance}}
variables:
  db: '${observed.resources.db}'
  both: {host: '${vars.db.resource.status.host}', password: '${vars.db.connection_details.password}'}
  url: 'db://${vars.both.password}@host'
";

fn publishing(expression: &str) -> Case {
    Case::native(DECLARED)
        .set(&["input", "composite", "status", "a"], format!("${{{expression}}}").into())
}

#[test]
fn every_way_to_a_secret_is_fatal_before_anything_is_live() {
    for expression in [
        "observed",
        "desired.resources",
        "observed.composite.connection_details.a",
        "observed.resources.db.connection_details",
        "observed.resources[xr.spec.key]['connection' + '_details'].a",
        "observed.resources.db[xr.spec.field]",
        "observed.resources.?db.orValue({})",
        "observed.resources.transformList(k, v, v)",
        "observed.resources.map(k, observed.resources[k].resource.data)",
        "observed.resources.own.resource",
        "desired.resources.own.resource.stringData.a",
        "observed.resources['pin-' + string(1)].resource.data.a",
        "observed.resources.wrap.resource.spec",
        "vars.db",
        "vars.both",
        "vars.url",
        "size(vars.both.password)",
        "vars.both.password == b'guess' ? 1 : 2",
        "xr.spec.list[int(vars.url)]",
        "{vars.url: 1}.map(k, k)",
        "[vars.both][0].password",
        "{'a': 1}.merge(vars.both).password",
        "json.unmarshal(json.marshal(vars.both)).host",
        "cel.bind(x, vars.db, x.connection_details.a)",
        "vars.?db.optMap(x, x.connection_details)",
        "hash.sha256(lookups.one.data.a)",
        "lookups.one",
        "lookups.one.metadata.annotations",
        "lookups.one.data.transformMapEntry(k, v, {v: k})",
        "lookups.all.first().value().data",
        "lookups.all.filter(s, s.data.a == 'guess').map(s, s.metadata.name)",
        "lookups.all.sortBy(s, s.data.a)[0].metadata.name",
        "lookups.all.exists(s, s.data.a.matches('^a'))",
        "'guess' in lookups.all.map(s, s.data.a)",
        "[lookups.all].flatten()[0].data",
        "groups.pin.map(s, s.data)",
        "nonSensitive(lookups.one.data.a) + lookups.one.data.b",
    ] {
        let fatal = publishing(expression).run().fatal().unwrap_or_else(|| panic!("{expression}"));
        assert_has(&fatal, &["composite.status.a", "can publish", "nonSensitive"]);
    }
}

#[test]
fn what_lies_beside_a_secret_may_be_published() {
    for expression in [
        "observed.resources.db.resource.status.atProvider.address",
        "observed.resources.db.resource",
        "observed.resources.db.ready",
        "has(observed.resources.db.connection_details.password)",
        "observed.resources.?db.hasValue() && 'own' in observed.resources",
        "observed.resources.db != null",
        "size(observed.resources) + size(lookups.all) + size(lookups.one.data)",
        "observed.resources.map(k, k)",
        "observed.resources.transformMap(k, v, v.resource.status.conditions)",
        "observed.resources['vm-' + string(1)].resource.data",
        "observed.resources.own.resource.metadata.name",
        "observed.resources.wrap.resource.spec.forProvider.manifest.metadata.name",
        "vars.both.host",
        "vars.both.merge({'a': 1}).host",
        "cel.bind(x, vars.db, x.resource.status)",
        "lookups.config",
        "lookups.one.metadata.annotations.note",
        "lookups.one.data.map(k, k)",
        "lookups.all.filter(s, s.type == 'Opaque').map(s, s.metadata.name)",
        "(groups.pin + groups.vm).map(it, it.metadata.name)",
        "groups.vm",
        "nonSensitive(vars.db.connection_details.port)",
        "lookups.all.map(s, nonSensitive(s.data.user))",
    ] {
        assert_eq!(publishing(expression).run().fatal(), None, "{expression}");
    }
}

#[test]
fn a_whole_resource_in_status_is_fatal_and_a_declared_value_is_published() {
    let db = json!({"resource": thing("database"), "connectionDetails": {"port": "5432", "password": "hunter2"}});
    let case = |value: &str| {
        Case::native(&format!("composite: {{status: {{database: '${{{value}}}'}}}}"))
            .set(&["observed", "resources", "database"], db.clone())
    };
    let fatal = case("observed.resources.database").fatal();
    assert_has(&fatal, &["composite.status.database", "connection details"]);
    let port = case("nonSensitive(string(observed.resources.database.connection_details.port))");
    assert_eq!(port.run().status(), json!({"database": "5432"}));
}

#[test]
fn a_kind_that_only_the_request_has_is_judged_by_each_call() {
    let object = |kind: &str| json!({"apiVersion": "v1", "kind": kind, "data": {"a": "hunter2"}});
    for (expression, path, nest) in [
        (
            "observed.resources.x.resource.data.a",
            &["observed", "resources", "x", "resource"][..],
            "IT",
        ),
        ("desired.resources.x.resource.data.a", &["desired", "resources", "x", "resource"], "IT"),
        ("groups.all[0].data.a", &["observed", "resources", "x", "resource"], "IT"),
        (
            "observed.resources.x.resource.status",
            &["observed", "resources", "x", "resource"],
            "{status: {atProvider: {manifest: IT}}}",
        ),
        ("context.extra[0].data.a", &["context"], "{extra: [IT]}"),
    ] {
        let case = |kind| {
            let value: Json = yaml(&nest.replace("IT", &object(kind).to_string()));
            Case::native("groups: [{name: all, members: [x]}]")
                .set(&["input", "composite", "status", "a"], format!("${{{expression}}}").into())
                .desired("x")
                .set(path, value)
        };
        assert_has(&case("ConfigMap").run().status().to_string(), &["hunter2"]);
        let fatal = case("Secret").fatal();
        assert!(fatal.contains("a Secret's data") && !fatal.contains("hunter2"), "{fatal}");
    }
}

#[test]
fn variables_that_double_at_each_link_run_into_the_work_limit() {
    let link = |at: usize| {
        let before = format!("${{vars.v{}}}", at - 1);
        (format!("v{at}"), json!({"a": before, "b": before}))
    };
    let variables = (1..60).map(link).chain([("v0".to_owned(), json!("${context.a}"))]);
    let case = Case::native("composite: {status: {a: '${vars.v59.a}'}}")
        .set(&["input", "variables"], variables.collect());
    assert_has(&case.fatal(), &["limit"]);
}

fn with(section: &str) -> Case {
    let lookups = "lookups: [{name: all, apiVersion: v1, kind: Secret, matchLabels: {}}]";
    Case::native(&format!(
        "{{{lookups}, variables: {{pin: '${{lookups.all[0].data.pin}}'}}, {section}}}"
    ))
}

fn members(fields: &str) -> Case {
    with(&format!(
        "groups: [{{name: g, {fields}, template: {{apiVersion: v1, kind: Pod, spec: '${{vars.pin}}'}}}}]"
    ))
}

#[test]
fn members_may_come_from_secrets_if_their_keys_do_not() {
    for fields in [
        "forEach: '${lookups.all}', key: 'g-${item.metadata.name}'",
        "forEach: '${lookups.all[0].data}'",
        "forEach: '${lookups.all[0].data}', key: 'g-${item.key}'",
    ] {
        assert_eq!(members(fields).run().fatal(), None, "{fields}");
    }
}

const ROLLOUT_KIND: &str = "name: a, project: acme, unitKind: store";

fn identified(fields: &str) -> Case {
    let variables = "variables: {a: '${vars.b}', b: '${xr.spec.id}', fixed: store}";
    Case::native(&format!("{{{variables}, rolloutKinds: [{{{ROLLOUT_KIND}, {fields}}}]}}"))
        .xr("spec", "{id: store}")
}

#[test]
fn an_id_may_read_the_xr_with_adopt_and_anything_else_without() {
    for fields in ["rolloutKindId: '${vars.a}', adopt: true", "rolloutKindId: '${vars.fixed}'"] {
        assert_eq!(identified(fields).keys(), "a");
    }
}

fatal! {
    in_a_message: with("composite: {conditions: [{type: A, reason: A, message: 'is ${vars.pin}'}]}") => "conditions[0].message: \"vars.pin\" can publish",
    in_a_reason: with("composite: {conditions: [{type: A, reason: '${vars.pin}'}]}") => "conditions[0].reason: \"vars.pin\" can publish",
    in_a_test: with("composite: {conditions: [{type: A, reason: A, when: 'vars.pin == xr.spec.guess'}]}") => "conditions[0].when",
    in_a_key: members("forEach: '${lookups.all}', key: 'g-${item.data.pin}'") => "groups[0].key: \"item.data.pin\" can publish",
    in_a_key_of_a_map: members("forEach: '${lookups.all[0].data}', key: 'g-${item.value}'") => "groups[0].key",
    in_a_default_key: members("forEach: ['${vars.pin}']") => "groups[0].forEach",
    in_a_name_pattern: members("namePattern: '${vars.pin}-{0}'") => "groups[0].namePattern",
    in_a_reported_template: with("statusField: a, templates: {apply: [{match: [a], names: ['${vars.pin}']}]}") => "names[0]: \"vars.pin\" can publish",
    in_a_reported_rollout_kind: with(&format!("statusField: a, rolloutKinds: [{{{ROLLOUT_KIND}, location: '${{vars.pin}}'}}]")) => "location: \"vars.pin\" can publish",

    a_control_character_in_an_item: members("forEach: '${xr.spec.a}'").xr("spec", r#"{a: ["x\ny"]}"#) => "no control characters",
    a_control_character_in_a_pattern: members("namePattern: '${xr.spec.a}'").xr("spec", r#"{a: "x\e{0}"}"#) => "without control characters",
    a_control_character_in_a_name: with(r#"resources: [{name: "a\tb", resource: {apiVersion: v1, kind: Pod}}]"#) => "no control characters",

    an_id_from_the_xr: identified("rolloutKindId: 'id-${vars.a}'") => "rolloutKinds[0].rolloutKindId: it reads the XR",
    an_id_from_the_observed_xr: identified("rolloutKindId: '${observed.composite.resource.spec.id}'") => "set adopt: true",
}
