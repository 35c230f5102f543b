//! Reads a provider-http `Request` that carries a RolloutKind.
//!
//! Its conditions can't be trusted: the provider reports Ready before the fields match, and Synced
//! after a write that GCP has refused. So this goes by the last response.

use rollout_wire::{Document, Value};
use serde_json::Value as Json;

use super::health::{Verdict, require};

pub const NAMESPACED: &str = "http.m.crossplane.io/v1alpha2";
pub const CLUSTER_SCOPED: &str = "http.crossplane.io/v1alpha2";
pub const API_VERSIONS: [&str; 2] = [NAMESPACED, CLUSTER_SCOPED];
/// JSON text of the RolloutKind, with the fields that the entry sets.
pub const PAYLOAD: [&str; 4] = ["spec", "forProvider", "payload", "body"];

fn parse(text: &str) -> Option<Json> {
    serde_json::from_str(text).ok().filter(Json::is_object)
}

/// `None` for any other object, and any other Request.
pub fn payload(object: &Document) -> Option<Json> {
    let [api_version, kind] = object.strs(["apiVersion", "kind"]);
    if kind != "Request" || !API_VERSIONS.contains(&api_version) {
        return None;
    }
    let is_ours = |payload: &Json| {
        payload["name"].as_str().is_some_and(|name| name.contains("/rolloutKinds/"))
            && payload["unitKind"].is_string()
    };
    parse(&object.text(&PAYLOAD)?).filter(is_ours)
}

/// The RolloutKind as GCP last returned it.
pub fn reported(live: &Document) -> Option<Json> {
    let status = live.map(&["status"])?;
    let responses = [status.map(&["response"]), status.map(&["cache", "response"])];
    let success = responses.into_iter().flatten().find(|it| status_code(it) == Some(200))?;
    parse(&success.text(&["body"])?)
}

/// Whether GCP has refused to create it, and it has never read a RolloutKind of its own.
pub fn owns_nothing(live: &Document) -> bool {
    let code = live.map(&["status", "response"]).as_ref().and_then(status_code);
    last_request_was(live, "POST") && matches!(code, Some(400..500)) && reported(live).is_none()
}

fn last_request_was(live: &Document, method: &str) -> bool {
    live.text(&["status", "requestDetails", "method"]).is_some_and(|it| it == method)
}

fn status_code(response: &Document) -> Option<i64> {
    rollout_wire::whole_number(response.number(&["statusCode"])?)
}

/// Whether the provider's last request has read the fields that are wanted. `None` if the object is
/// no Request of ours.
pub fn judge(live: &Document) -> Option<Verdict> {
    let wanted = payload(live)?;
    Some(match live.map(&["status", "response"]).as_ref().and_then(status_code) {
        Some(200) if last_request_was(live, "GET") => require(
            reported(live).is_some_and(|reported| matches(&wanted, &reported)),
            "has other fields in GCP than it should",
        ),
        Some(401) => Err("has a token that GCP refuses (HTTP 401)"),
        Some(403) => Err("lacks a permission in GCP (HTTP 403)"),
        Some(409) => {
            Err("finds its ID taken in GCP, and adopts that only if the unit kind is the same")
        }
        Some(400..) => Err("has got an error from GCP, which is in its status.response"),
        _ => Err("has not read its RolloutKind from GCP yet"),
    })
}

/// How many of its requests in a row have failed, if any.
pub fn failed_requests(live: &Document) -> Option<Value> {
    let count = live.number(&["status", "failed"]).filter(|count| *count > 0.0)?;
    payload(live).map(|_| Value::Number(count))
}

/// The twin of `request/is_up_to_date.jq` and `request/is_removed.jq` in the renderer.
fn matches(wanted: &Json, reported: &Json) -> bool {
    let mut fields = wanted.as_object().into_iter().flatten();
    fields.all(|(field, value)| comparable(field, value) == comparable(field, &reported[field]))
}

/// GCP leaves out zeros and empty values, may respell a decimal or a project, and may add labels.
fn comparable(field: &str, value: &Json) -> Json {
    let number = |value: &Json| {
        Json::from(value.as_f64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0.0))
    };
    let text = value.as_str().unwrap_or_default();
    let entries = value.as_object().cloned().unwrap_or_default().into_iter();
    match field {
        "name" | "unitKind" => text.split('/').skip(2).collect(),
        "errorBudget" => [&value["allowedCount"], &value["allowedPercentage"]].map(number).into(),
        "unitUpdatePacing" => [
            &value["maxConcurrentOperationsCount"],
            &value["maxConcurrentOperationsPercent"]["value"],
        ]
        .map(number)
        .into(),
        "labels" => entries.filter(|(key, _)| !key.starts_with("goog-")).collect(),
        "annotations" => entries.collect(),
        "rolloutOrchestrationStrategy" | "unitFilter" | "updateUnitKindStrategy" => text.into(),
        _ => Json::Null,
    }
}
