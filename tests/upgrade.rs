//! XRs as the first release left them under a real Crossplane get the response that it gave.
//!
//! `tests/e2e/test_upgrade.py` captured the fixtures.

#![cfg(test)]

mod support;

use prost_types::{Struct, Value, value::Kind};
use rollout_core::Function;
use rollout_testkit::encode_request;
use serde_json::{Map, Value as Json, json};
use support::grpc::{decode, fatal};

/// 2027-01-01T00:00:00Z.
const NOW: i64 = 1_798_761_600;

#[test]
fn a_settled_xr_carries_on() {
    check(include_str!("fixtures/upgrade-settled-v1.json"));
}

#[test]
fn an_xr_in_mid_rollout_carries_on() {
    check(include_str!("fixtures/upgrade-mid-rollout-v1.json"));
}

#[test]
fn a_paused_rollout_stays_paused() {
    check(include_str!("fixtures/upgrade-paused-v1.json"));
}

fn check(fixture: &str) {
    let fixture: Json = serde_json::from_str(fixture).unwrap();
    let response =
        decode(Function::default().run(&encode_request(&request(&fixture), 0), NOW).unwrap());
    assert_eq!(fatal(&response), None);

    let sequenced = response.conditions.iter().find(|each| each.r#type == "Sequenced").unwrap();
    assert_eq!(sequenced.reason, fixture["sequenced"]);

    let desired = response.desired.unwrap().resources;
    let responded = fixture["responded"].as_object().unwrap();
    assert_eq!(sorted(desired.keys()), sorted(responded.keys()));
    for (key, expected) in responded {
        let body = from_struct(desired[key].resource.as_ref().unwrap());
        assert_eq!(&essentials(&body, &fixture["observed"][key]), expected, "{key}");
    }
}

fn request(fixture: &Json) -> Json {
    let observed = fixture["observed"].as_object().unwrap();
    let resources: Map<_, _> =
        observed.iter().map(|(key, live)| (key.clone(), json!({"resource": live}))).collect();
    json!({
        "input": fixture["input"],
        "observed": {"composite": {"resource": fixture["xr"]}, "resources": resources},
    })
}

/// What an upgrade may not change. Crossplane gives a body without a name the live object's.
fn essentials(body: &Json, live: &Json) -> Json {
    let metadata = &body["metadata"];
    json!({
        "apiVersion": body["apiVersion"],
        "kind": body["kind"],
        "name": metadata.get("name").unwrap_or(&live["metadata"]["name"]),
        "revision": metadata["annotations"]["rollout.fn.crossplane.io/revision"],
        "pins": metadata["annotations"]["rollout.fn.crossplane.io/template.pins"],
        "spec": body["spec"],
    })
}

fn sorted<'a>(keys: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut keys: Vec<_> = keys.collect();
    keys.sort();
    keys
}

fn from_struct(message: &Struct) -> Json {
    message.fields.iter().map(|(key, value)| (key.clone(), from_value(value))).collect()
}

fn from_value(value: &Value) -> Json {
    match value.kind.as_ref().unwrap() {
        Kind::NullValue(_) => Json::Null,
        Kind::BoolValue(flag) => Json::from(*flag),
        // Through text, so that a whole number equals the fixture's integer.
        Kind::NumberValue(number) => number.to_string().parse().unwrap(),
        Kind::StringValue(text) => Json::from(text.as_str()),
        Kind::ListValue(list) => list.values.iter().map(from_value).collect(),
        Kind::StructValue(map) => from_struct(map),
    }
}
