use serde_json::{Value as Json, json};

use super::{field_manager, last_applied};
use crate::{
    testing::{shuffled_wire, xr, yaml},
    wire::Document,
};

fn entry(fields: &str) -> Json {
    json!({"manager": field_manager(&(&xr("{}")).into()), "operation": "Apply", "apiVersion": "v1", "fieldsV1": yaml(fields)})
}

fn rebuild(live: &str, entries: &[Json]) -> Result<Option<Json>, String> {
    let mut live = yaml(live);
    live["apiVersion"] = "v1".into();
    live["metadata"]["managedFields"] = entries.into();
    let body = last_applied(&Document::from_wire(shuffled_wire(&live, 1)), &(&xr("{}")).into());
    Ok(body.map_err(|error| error.to_string())?.map(|body| body.to_json().unwrap()))
}

fn spec(live: &str, fields: &str) -> Json {
    rebuild(&format!("spec: {live}"), &[entry(&format!("'f:spec': {fields}"))]).unwrap().unwrap()["spec"].take()
}

#[test]
fn only_owned_fields_that_exist_are_sent() {
    let owned =
        "{'.': {}, 'f:mine': {}, 'f:absent': {}, 'f:atomic': {}, 'f:map': {'.': {}, 'f:a': {}}}";
    let rebuilt = spec("{mine: 1, theirs: 2, atomic: {a: [1]}, map: {a: 1, b: 2}}", owned);
    assert_eq!(rebuilt, yaml("{mine: 1, atomic: {a: [1]}, map: {a: 1}}"));
}

#[test]
fn keyed_lists_match_on_every_key_field_in_the_live_order() {
    let live = "[{port: 90, protocol: TCP}, {port: 53, protocol: TCP}, {port: 53, protocol: UDP, name: dns}]";
    let owned = r#"{'k:{"protocol":"UDP","port":53}': {'.': {}, 'f:port': {}, 'f:protocol': {}},
                    'k:{"port":90,"protocol":"TCP"}': {'.': {}, 'f:port': {}}}"#;
    assert_eq!(spec(live, owned), yaml("[{port: 90}, {port: 53, protocol: UDP}]"));
}

#[test]
fn sets_keep_their_owned_items() {
    assert_eq!(
        spec("[b, theirs, a<, 1]", r#"{'v:"a\u003c"': {}, 'v:"b"': {}, 'v:1': {}}"#),
        yaml("[b, a<, 1]")
    );
    assert_eq!(spec("[a, b]", "{'i:1': {}}"), yaml("[b]"));
}

#[test]
fn the_identity_is_sent_and_the_servers_fields_never_are() {
    let live = "{kind: Pod, metadata: {name: a, namespace: b, uid: u, resourceVersion: '7', labels: {c: d}}, status: {e: f}}";
    let rebuilt = rebuild(live, &[entry("{'f:metadata': {}, 'f:status': {}}")]);
    assert_eq!(
        rebuilt,
        Ok(Some(yaml(
            "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: b, labels: {c: d}}}"
        )))
    );
}

#[test]
fn a_secrets_string_data_is_rebuilt_from_its_data() {
    let live = "{kind: Secret, data: {a: aGk=, b: aGk=, binary: /w==, theirs: aGk=}}";
    let owned = entry("{'f:stringData': {'f:a': {}, 'f:binary': {}}, 'f:data': {'f:b': {}}}");
    let rebuilt = rebuild(live, &[owned]).unwrap().unwrap();
    assert_eq!(
        (&rebuilt["stringData"], &rebuilt["data"]),
        (&yaml("a: hi"), &yaml("{b: aGk=, binary: /w==}"))
    );
}

#[test]
fn only_crossplanes_apply_of_this_version_counts() {
    let altered = |field: &str, value: &str| {
        let mut entry = entry("'f:other': {}");
        entry[field] = value.into();
        entry
    };
    let others = [
        altered("operation", "Update"),
        altered("subresource", "status"),
        altered("manager", "kubectl"),
    ];
    assert_eq!(rebuild("{}", &others), Ok(None));
    assert_eq!(rebuild("{}", &[altered("apiVersion", "v2")]), Ok(None));
    let entries = [
        altered("manager", "apiextensions.crossplane.io/composed/another-xr"),
        entry("'f:mine': {}"),
    ];
    assert_eq!(
        rebuild("{mine: 1, other: 2}", &entries),
        Ok(Some(yaml("{apiVersion: v1, mine: 1}")))
    );
}

#[test]
fn a_form_that_is_not_understood_never_gives_a_partial_body() {
    for fields in ["'x:spec': {}", "'f:spec': 1", "'f:spec': {'k:{': {}}", "'f:spec': {'f:a': {}}"]
    {
        assert!(rebuild("spec: [{a: 1}]", &[entry(fields)]).is_err(), "{fields}");
    }
}
