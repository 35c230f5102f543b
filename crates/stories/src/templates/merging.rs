use proptest::prelude::*;
use rollout_core::kube::names;
use rollout_testkit::{assert_has, json_objects, seeded, thing, yaml};
use serde_json::{Value as Json, json};

use crate::harness::Case;

/// `a` with this `spec`, over inline templates with these.
fn layered(templates: &[Json], spec: &Json, lists: &str) -> Case {
    let names: Vec<String> = (0..templates.len()).map(|at| format!("t{at}")).collect();
    let inline: Json =
        names.iter().cloned().zip(templates.iter().map(|spec| json!({"spec": spec}))).collect();
    let section = json!({"inline": inline, "apply": [{"match": ["a"], "names": names}], "lists": yaml(lists)});
    Case::native("{}").set(&["input", "templates"], section).wants("a", json!({"spec": spec}))
}

fn merged(templates: &[Json], spec: &Json) -> Json {
    layered(templates, spec, "[]").run().body("a")["spec"].take()
}

/// RFC 7386's merge, but a null that has no value under it stays.
fn reference(base: &Json, over: &Json) -> Json {
    let (Json::Object(base), Json::Object(over)) = (base, over) else { return over.clone() };
    let mut merged = base.clone();
    for (key, value) in over {
        let under = merged.remove(key).unwrap_or_default();
        let stays = !value.is_null() || under.is_null();
        merged.extend(stays.then(|| (key.clone(), reference(&under, value))));
    }
    merged.into()
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn layers_merge_left_to_right_with_the_resource_last(a in json_objects(), b in json_objects(), own in json_objects()) {
        let expected = [&a, &b, &own].into_iter().fold(json!({}), |base, over| reference(&base, over));
        prop_assert_eq!(merged(&[a, b], &own), expected);
    }

    #[test]
    fn the_resource_wins(template in json_objects(), own in json_objects()) {
        let result = merged(&[template], &own);
        for (key, value) in own.as_object().unwrap().iter().filter(|(_, it)| !it.is_object()) {
            prop_assert_eq!(&result[key], value);
        }
    }

    #[test]
    fn an_empty_template_changes_nothing(template in json_objects(), own in json_objects()) {
        prop_assert_eq!(&merged(&[json!({})], &own), &own);
        prop_assert_eq!(merged(&[json!({}), template.clone(), json!({})], &own), merged(&[template], &own));
    }
}

#[test]
fn a_null_that_unsets_a_charts_value_stays() {
    let template = yaml("{values: {replicas: 2, probe: {path: /}, sidecar: null}}");
    let own = yaml("{values: {x: null, probe: null, ports: [{host: null}]}}");
    let expected = "{values: {replicas: 2, x: null, sidecar: null, ports: [{host: null}]}}";
    assert_eq!(merged(&[template], &own), yaml(expected));
}

#[test]
fn lists_replace_append_or_merge_by_key() {
    let template = yaml(
        "{args: [a], zones: [a], pods: [{name: app, image: old, env: [{name: A, value: '1'}, {name: B}]}, {name: log}]}",
    );
    let own = yaml(
        "{args: [b], zones: [b], pods: [{name: new}, {name: app, image: null, env: [{name: A, value: '2'}, {name: C}]}]}",
    );
    let lists =
        "[{path: spec.args, strategy: append}, {path: spec.pods, strategy: merge, key: name},
                  {path: 'spec.pods[*].env', strategy: merge, key: name}]";
    let expected = "{args: [a, b], zones: [b],
                     pods: [{name: app, env: [{name: A, value: '2'}, {name: B}, {name: C}]}, {name: log}, {name: new}]}";
    let templates = [template];
    assert_eq!(layered(&templates, &own, lists).run().body("a")["spec"], yaml(expected));
    assert_has(
        &layered(&templates, &yaml("pods: [{image: x}]"), lists).fatal(),
        &[r#"resource "a""#, "spec.pods", r#""name""#],
    );
}

#[test]
fn a_template_cannot_change_a_resources_identity() {
    let case = Case::native(
        "templates:
  apply: [{match: [a], names: [t]}]
  inline:
    t:
      {apiVersion: evil/v1, kind: Evil, status: {x: 1}, data: '${kept}',
       metadata: {name: evil, namespace: evil, ownerReferences: [{}], labels: {team: a, crossplane.io/composite: evil},
                  annotations: {note: b, crossplane.io/external-name: evil, rollout.fn.crossplane.io/wave: '1'}}}",
    );
    let mut expected = thing("a");
    expected["metadata"] = yaml("{name: a, labels: {team: a}, annotations: {note: b}}");
    expected["data"] = "${kept}".into();
    assert_eq!(case.desired("a").run().body("a"), expected);
}

fn annotations(pairs: &[(&str, &str)]) -> Json {
    pairs
        .iter()
        .map(|(key, value)| (format!("{}{key}", names::TEMPLATE_PREFIX), json!(value)))
        .collect()
}

fn choosing(apply: &str, own: &[(&str, &str)], of_xr: &[(&str, &str)]) -> Case {
    let section = format!(
        "templates: {{inline: {{one: {{l: [1]}}, two: {{l: [2]}}, ten: {{l: [10]}}}}, lists: [{{path: l, strategy: append}}], apply: {apply}}}"
    );
    Case::native(&section)
        .wants("a", json!({"metadata": {"annotations": annotations(own)}}))
        .set(&["observed", "composite", "resource", "metadata", "annotations"], annotations(of_xr))
}

#[test]
fn annotations_choose_templates_by_number_after_the_entries() {
    let chosen = [("merge", "true"), ("10.name", "ten"), ("2.name", "two")];
    let list = |case: Case| case.run().body("a")["l"].take();
    assert_eq!(list(choosing("[{match: [a], names: [one]}]", &chosen, &[])), json!([1, 2, 10]));
    assert_eq!(list(choosing("[]", &chosen[1..], &[])), Json::Null);
    assert_eq!(
        list(choosing("[{match: [a], names: [one], fromComposite: true}]", &[], &chosen)),
        json!([1, 2, 10])
    );
    assert_eq!(list(choosing("[{match: [a], names: [one]}]", &[], &chosen)), json!([1]));
}

#[test]
fn an_annotation_that_does_not_parse_is_fatal() {
    for (key, value) in [
        ("merge", "yes"),
        ("x.name", "one"),
        ("-1.name", "one"),
        ("1.name", ""),
        ("updateStrategy", "never"),
        ("applyStrategy", ""),
    ] {
        assert_has(
            &choosing("[]", &[("merge", "true"), (key, value)], &[]).fatal(),
            &[r#"resource "a""#, key],
        );
    }
    assert_has(
        &choosing("[]", &[("merge", "true"), ("1.name", "one"), ("01.name", "two")], &[]).fatal(),
        &["number"],
    );
}
