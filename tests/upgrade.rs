//! XRs as older releases left them under a real Crossplane get the bodies that those gave.
//!
//! `tests/e2e/test_upgrade.py` captured the fixtures of version 1, and
//! `tests/e2e/test_upgrade_to_ledger.py` those of version 2.

#![cfg(test)]

mod support;

use prost_types::{Struct, Value, value::Kind};
use rollout_core::Function;
use rollout_testkit::encode_request;
use serde_json::{Map, Value as Json, json};
use support::grpc::{decode, fatal};

const LEDGER: &str = "rollout.fn.crossplane.io/ledger";
const RECORD: &str = "rollout.fn.crossplane.io/record";

/// 2027-01-01T00:00:00Z, for the fixtures that don't say when they were captured.
const NOW: i64 = 1_798_761_600;

#[test]
fn a_settled_xr_carries_on() {
    check(include_str!("fixtures/upgrade-settled-v1.json"), "Released");
    check(include_str!("fixtures/upgrade-at-rest-v2.json"), "Released");
}

#[test]
fn an_xr_in_mid_rollout_carries_on() {
    check(include_str!("fixtures/upgrade-mid-rollout-v1.json"), "Waiting");
}

#[test]
fn a_soak_goes_on() {
    check(include_str!("fixtures/upgrade-soaking-v2.json"), "Soaking");
}

#[test]
fn an_approval_is_still_awaited() {
    check(include_str!("fixtures/upgrade-awaiting-approval-v2.json"), "AwaitingApproval");
}

#[test]
fn a_paused_rollout_stays_paused() {
    check(include_str!("fixtures/upgrade-paused-v1.json"), "Paused");
    check(include_str!("fixtures/upgrade-paused-v2.json"), "Paused");
}

#[test]
fn a_removal_keeps_its_pace() {
    check(include_str!("fixtures/upgrade-mid-removal-v2.json"), "Waiting");
}

/// The first call has no ledger, and so holds every member. The second reads the ledger back, and
/// the third would act on a gate that the second had passed.
fn check(fixture: &str, reason: &str) {
    let fixture: Json = serde_json::from_str(fixture).unwrap();
    let mut request = request(&fixture);
    for call in 1..=3 {
        let (ledger, sequenced) = check_call(&fixture, &request);
        if call > 1 {
            assert_eq!(sequenced, reason, "call {call}");
        }
        request["observed"]["resources"][LEDGER] = json!({"resource": stored(ledger, call)});
    }
}

/// Returns the desired ledger, and the reason of `Sequenced`.
fn check_call(fixture: &Json, request: &Json) -> (Json, String) {
    let now = fixture["now"].as_i64().unwrap_or(NOW);
    let response = decode(Function::default().run(&encode_request(request, 0), now).unwrap());
    assert_eq!(fatal(&response), None);
    let sequenced = response.conditions.iter().find(|each| each.r#type == "Sequenced").unwrap();
    let reason = sequenced.reason.clone();

    let mut desired = response.desired.unwrap().resources;
    let ledger = desired.remove(LEDGER).unwrap();
    let responded = fixture["responded"].as_object().unwrap();
    assert_eq!(sorted(desired.keys()), sorted(responded.keys()));
    for (key, expected) in responded {
        let body = from_struct(desired[key].resource.as_ref().unwrap());
        let mut responded = essentials(&body, &fixture["observed"][key]);
        // A resource that a rule orders now gets its first revision. Without a record, that is no update.
        if expected["revision"].is_null() && body["metadata"]["annotations"][RECORD].is_null() {
            responded["revision"] = Json::Null;
        }
        assert_eq!(&responded, expected, "{key}");
    }
    (from_struct(ledger.resource.as_ref().unwrap()), reason)
}

fn request(fixture: &Json) -> Json {
    let observed = fixture["observed"].as_object().unwrap();
    let resources: Map<_, _> =
        observed.iter().map(|(key, live)| (key.clone(), json!({"resource": live}))).collect();
    let mut input = fixture["input"].clone();
    // The changelog's step for a path that is to keep GCP's rules.
    if let Some(path) = input.pointer_mut("/labels/paths/0") {
        path["rules"] = json!("gcp");
    }
    json!({
        "input": input,
        "observed": {"composite": {"resource": fixture["xr"]}, "resources": resources},
        "extraResources": fixture["required"],
    })
}

/// The ledger as the API server returns it after so many writes.
fn stored(mut ledger: Json, writes: u32) -> Json {
    let metadata = &mut ledger["metadata"];
    metadata["name"] = json!("ledger");
    metadata["resourceVersion"] = json!(writes.to_string());
    metadata["annotations"]["crossplane.io/composition-resource-name"] = json!(LEDGER);
    ledger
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
