mod aws_services;
mod clouds;
mod immutable;
mod members;
mod paths;
mod policies;
mod syntaxes;
mod tables;
mod tag_lists;
mod warnings;

use rollout_simulate::Release;
use rollout_testkit::{assert_has, yaml};
use serde_json::{Value as Json, json};

use crate::harness::{Case, World};

/// A test for each named case.
macro_rules! cases {
    ($check:ident: $($name:ident($($argument:expr),* $(,)?);)*) => {
        $(#[test] fn $name() { $check($($argument),*); })*
    };
}
use cases;

fn managed(group: &str, kind: &str, for_provider: &str) -> Json {
    json!({"apiVersion": format!("{group}.upbound.io/v1beta1"), "kind": kind, "spec": {"forProvider": yaml(for_provider)}})
}

fn case(section: &str, body: Json) -> Case {
    Case::native(&format!("labels: {section}")).wants("a", body)
}

fn labelled(section: &str, body: Json) -> Json {
    case(section, body).run().body("a")["spec"]["forProvider"].take()
}

fn bucket(labels: &str) -> Json {
    managed("storage.gcp.m", "Bucket", &format!("labels: {labels}"))
}

#[test]
fn normalizing_follows_the_documented_steps() {
    let own = json!({
        "Foo": "Bar", "9lives": 3, "on": true, "empty": "", "cafe\u{301}": "日本 語", "ratio": 1.5, "gone": null,
        "long": "x".repeat(70), "goog-Own": "As Is", "a.googleapis.com/B": "As Is",
    });
    let expected = json!({
        "foo": "bar", "x-9lives": "3", "on": "true", "empty": "", "café": "日本-語", "ratio": "1-5",
        "long": "x".repeat(54) + "-c71bd109", "goog-Own": "As Is", "a.googleapis.com/B": "As Is",
    });
    assert_eq!(labelled("{}", bucket(&own.to_string()))["labels"], expected);
}

#[test]
fn layers_stack_by_normalized_key() {
    let section = r"{defaults: {A: default, B: default, C: default, D: default, size: '${xr.spec.?size}', tmp-1: x},
        inherit: [b, c, d, 'app\..*'], overrides: {d: override, crossplane-resource: forged},
        rename: {owner: Team}, remove: [tmp-.*, crossplane-.*], ownership: true}";
    let case = case(section, bucket("{C: own, D: own, Owner: me, TMP-2: x}")).xr(
        "metadata",
        "{name: My.XR, namespace: ns, labels: {b: xr, c: xr, d: xr, app.io/name: shop, other: x}}",
    );
    let expected = "{a: default, b: xr, c: own, d: override, team: me, app-io-name: shop,
        crossplane-composite: my-xr, crossplane-namespace: ns, crossplane-resource: a}";
    assert_eq!(case.run().body("a")["spec"]["forProvider"]["labels"], yaml(expected));
}

#[test]
fn only_the_maps_that_may_be_created_are() {
    let defaults = "{defaults: {team: a}, children: true}";
    for (group, kind, before, after) in [
        ("sql.gcp.m", "DatabaseInstance", "{}", "settings: {userLabels: {team: a}}"),
        ("sql.gcp", "DatabaseInstance", "{}", "{}"),
        ("container.gcp", "Cluster", "{}", "resourceLabels: {team: a}"),
        ("compute.gcp.m", "Network", "{}", "{}"),
        ("storage.aws.m", "Bucket", "labels: {A: B}", "labels: {A: B}"),
        ("compute.gcp.m", "Instance", "bootDisk: {}", "{bootDisk: {}, labels: {team: a}}"),
        (
            "container.gcp.m",
            "NodePool",
            "nodeConfig: {labels: {A: B}}",
            "nodeConfig: {labels: {A: B}, resourceLabels: {team: a}}",
        ),
    ] {
        assert_eq!(labelled(defaults, managed(group, kind, before)), yaml(after), "{group} {kind}");
    }
    assert_eq!(labelled("{}", managed("sql.gcp.m", "DatabaseInstance", "{}")), json!({}));
    assert_eq!(labelled("{except: [a]}", bucket("{A: B}")), yaml("labels: {A: B}"));
    assert_eq!(labelled("null", bucket("{A: B}")), yaml("labels: {A: B}"));
}

#[test]
fn a_built_in_block_is_created_where_its_form_is_known() {
    let at = |version: &str, group, kind, before| {
        let mut body = managed(group, kind, before);
        body["apiVersion"] = format!("{group}.upbound.io/{version}").into();
        labelled("{defaults: {team: a}}", body)
    };
    assert_eq!(
        at("v1beta2", "cloudrun.gcp", "Service", "{}"),
        yaml("metadata: {labels: {team: a}}")
    );
    assert_eq!(at("v1beta1", "cloudrun.gcp", "Service", "{}"), json!({}));
    assert_eq!(at("v1beta1", "sql.gcp.m", "DatabaseInstance", "clone: {}"), yaml("clone: {}"));
}

#[test]
fn wildcards_name_what_exists() {
    let run = |settings: &str, path: &str, body: &str| {
        case(
            &format!("{{{settings} paths: [{{match: [a], path: '{path}', ensure: true}}]}}"),
            yaml(body),
        )
        .run()
        .body("a")
    };
    assert_eq!(
        run("", "foo[*].bar", "foo: [{}, {v1: 0}, null]"),
        yaml("foo: [{bar: {}}, {v1: 0, bar: {}}, null]")
    );
    assert_eq!(run("", "foo[*].bar", "missing: true"), yaml("missing: true"));
    assert_eq!(
        run("defaults: {k: v},", "foo.*.a.b", "foo: {p: {}, q: 1}"),
        yaml("foo: {p: {a: {b: {k: v}}}, q: 1}")
    );
    assert_eq!(run("", "foo[1].bar", "foo: [{}, {}]"), yaml("foo: [{}, {bar: {}}]"));
}

#[test]
fn what_gcp_would_refuse_is_fatal_and_names_keys_but_no_value() {
    let many = |count: usize| {
        (0..count).map(|n| (format!("k{n}"), json!("hunter2"))).collect::<Json>().to_string()
    };
    let dataproc = |count| managed("dataproc.gcp", "Cluster", &format!("labels: {}", many(count)));
    for (section, body, parts) in [
        ("{}", bucket("{Team: hunter2, team: other}"), &[r#""Team""#, r#""team""#][..]),
        (
            "{defaults: {a.b: hunter2, a_b: x, a/b: other}}",
            bucket("{}"),
            &["labels.defaults", r#""a.b""#, r#""a/b""#],
        ),
        ("{onInvalid: reject}", bucket("{team: Hunter2}"), &[r#"the value of "team""#]),
        ("{onInvalid: reject}", bucket("{Team: hunter2}"), &[r#"the key "Team""#]),
        ("{}", bucket("{team: [hunter2]}"), &[r#""team""#, "a list"]),
        ("{}", bucket("hunter2"), &["spec.forProvider.labels", "a string"]),
        ("{}", bucket(&many(64)), &["limit of 63", r#""k0""#]),
        ("{}", dataproc(33), &["limit of 32"]),
    ] {
        let fatal = case(section, body).fatal();
        assert_has(&fatal, parts);
        assert!(
            fatal.starts_with(r#"resource "a""#) && !fatal.to_lowercase().contains("hunter2"),
            "{fatal}"
        );
    }
    for body in [bucket(&many(63)), dataproc(32), bucket("{Team: X, team: x}")] {
        assert_eq!(case("{}", body).keys(), "a");
    }
}

#[test]
fn a_live_resource_keeps_immutable_labels() {
    let template = |for_provider| managed("compute.gcp", "InstanceTemplate", for_provider);
    let new = case(
        "{defaults: {team: a}}",
        template("{labels: {own: new}, disk: [{labels: {A: B}}, {}]}"),
    );
    let result = |case: Case| case.run().body("a")["spec"]["forProvider"].take();
    assert_eq!(
        result(new.clone()),
        yaml("{labels: {own: new, team: a}, disk: [{labels: {a: b}}, {}]}")
    );
    for live in ["{labels: {own: old}, disk: [{}, {labels: {c: d}}]}", "{disk: [{}, {}]}"] {
        assert_eq!(result(new.clone().live("a", template(live))), yaml(live));
    }
}

#[test]
fn discover_reads_the_schema_or_warns() {
    let strings = "{type: object, additionalProperties: {type: string}}";
    let fields = |extra: &str| {
        format!(
            "{{properties: {{labels: {strings}, pools: {{items: {{properties: {{userLabels: {strings}, {extra}}}}}}}}}}}"
        )
    };
    let schema = yaml(&format!(
        "properties: {{spec: {{properties: {{forProvider: {}}}}}, status: {{properties: {{atProvider: {}}}}}}}",
        fields(""),
        fields("terraformLabels: {}")
    ));
    let mut world = World::new("labels: {discover: true, defaults: {team: a}}", "{}");
    world
        .cluster
        .schemas
        .insert(("new.gcp.upbound.io/v1beta1".into(), "Pool".into()), (&schema).into());
    world.earlier.insert("a".into(), managed("new.gcp", "Pool", "pools: [{}]"));
    world.earlier.insert("unknown".into(), managed("new.gcp", "Other", "{}"));
    world.converge();
    assert_eq!(world.get("a")["spec"]["forProvider"], yaml("pools: [{userLabels: {team: a}}]"));
    assert_eq!(world.get("unknown")["spec"]["forProvider"], json!({}));

    assert_has(&world.condition("Configured"), &["no schema for Other"]);

    world.cluster.schemas.clear();
    assert!(world.reconcile().updated.is_empty());

    world.cluster.release = Release::EarlySecond;
    world.converge();
    assert_has(&world.condition("Configured"), &["Crossplane 2.2", "Pool"]);
}
