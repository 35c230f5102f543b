use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::{
    normalize::{Part, normalize},
    table,
};
use crate::{
    simulate::Release,
    testing::{Case, World, assert_has, seeded, yaml},
    wire::{FieldPath, Text},
};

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

/// GCP's rule, written out apart from the code that applies it.
fn is_valid(text: &str, part: Part) -> bool {
    static RULES: std::sync::LazyLock<[regex::Regex; 2]> = std::sync::LazyLock::new(|| {
        [r"^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$", r"^[\p{Ll}\p{Lo}\p{N}_-]*$"]
            .map(|rule| regex::Regex::new(rule).unwrap())
    });
    text.len() <= 128
        && text.chars().count() <= 63
        && RULES[usize::from(part == Part::Value)].is_match(text)
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn any_text_normalizes_to_a_valid_label_that_a_second_pass_keeps(
        text in "(?s).{0,80}|[a-zA-Z0-9İΣß𐐀日e\u{301} ._-]{0,140}|[a-z日é0-9_-]{0,63}",
        part in prop::sample::select(vec![true, false]),
    ) {
        let (text, part) = (Text::from(text), if part { Part::Key } else { Part::Value });
        let once = normalize(&text, part);
        prop_assert!(is_valid(&once, part), "{once:?}");
        prop_assert_eq!(&normalize(&once, part), &once);
        prop_assert_eq!(once == text, is_valid(&text, part));
    }
}

#[test]
fn every_character_normalizes_to_a_valid_one() {
    for c in ('\0'..='\u{1ffff}')
        .filter(|c| c.is_alphanumeric() && !('\u{3400}'..='\u{d7a3}').contains(c))
    {
        assert!(is_valid(&normalize(&c.to_string().into(), Part::Value), Part::Value), "{c:?}");
    }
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
fn every_row_of_the_table_works_in_both_scopes_and_in_list_blocks() {
    let rows: Vec<_> = table::rows().collect();
    let kinds: std::collections::BTreeSet<_> =
        rows.iter().filter(|row| row[3] == "own").map(|row| (row[0], row[1])).collect();
    assert_eq!(kinds.len(), 114);
    for [service, kind, path, role, _] in rows {
        assert!(path.parse::<FieldPath>().is_ok(), "{path}");
        for (scope, wraps) in [("gcp.m", false), ("gcp", false), ("gcp", true)] {
            let nest = |labels: Json| {
                let segments: Vec<&str> = path.split('.').skip(2).collect();
                segments.iter().rev().enumerate().fold(labels, |inner, (depth, segment)| {
                    let is_list = segment.ends_with("[*]") || wraps && depth > 0;
                    json!({segment.trim_end_matches("[*]"): if is_list { json!([inner]) } else { inner }})
                })
            };
            let body = managed(
                &format!("{service}.{scope}"),
                kind,
                &nest(json!({"Own": "X"})).to_string(),
            );
            let expected = nest(match role {
                "own" => json!({"own": "x", "team": "a"}),
                "child" => json!({"own": "x"}),
                _ => json!({"Own": "X"}),
            });
            let (top, wanted) = expected.as_object().unwrap().iter().next().unwrap();
            assert_eq!(
                &labelled("{defaults: {team: a}}", body)[top],
                wanted,
                "{service} {kind} {path}"
            );
        }
    }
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
