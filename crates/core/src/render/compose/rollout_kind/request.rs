//! A RolloutKind as a `Request` of provider-http.
//!
//! The mappings and checks are jq programs, so they are constant, and all data goes in `payload`.
//! They copy nothing from a response into a request.

use std::sync::LazyLock;

use regex::Regex;
use rollout_base::fault::Fault;
use rollout_wire::{Document, Value};
use serde_json::{Value as Json, json};

use super::{DEFAULT_STRATEGY, target::Fields};
use crate::{
    call::Call,
    kube::{request, request::PAYLOAD},
    render::{Body, Composed, Roster},
};

pub const LABELS_PATH: &str = "spec.forProvider.payload.body.labels";

/// Any answer but 200 is an error, or the provider would write blindly and report Synced. With no
/// answer at all, it has a better error of its own.
const IS_UP_TO_DATE: &str = include_str!("request/is_up_to_date.jq");
/// A RolloutKind of another unit kind counts as absent, so that it is never patched or deleted.
const IS_REMOVED: &str = include_str!("request/is_removed.jq");

static CONSTANT: LazyLock<Document> = LazyLock::new(|| {
    let url = r#".payload.baseUrl + "/" + .payload.body.name"#;
    let mutable = ".payload.body | del(.name, .unitKind)";
    let check = |logic: &str| json!({"type": "CUSTOM", "logic": logic.split_whitespace().collect::<Vec<_>>().join(" ")});
    Document::from(&json!({
        "mappings": [
            {"action": "OBSERVE", "method": "GET", "url": url},
            {
                "action": "CREATE",
                "method": "POST",
                "url": r#".payload.baseUrl + "/" + (.payload.body.name | sub("/rolloutKinds/"; "/rolloutKinds?rolloutKindId="))"#,
                "body": format!(r#"{{rolloutOrchestrationStrategy: "{DEFAULT_STRATEGY}"}} + .payload.body"#),
            },
            {
                "action": "UPDATE",
                "method": "PATCH",
                "url": format!(r#"{url} + "?updateMask=" + ({mutable} | keys | join(","))"#),
                "body": mutable,
            },
            {"action": "REMOVE", "method": "DELETE", "url": url},
        ],
        "headers": {"Content-Type": ["application/json"]},
        // A conflict on create leads to adoption.
        "allowedStatusCodes": [409],
        "expectedResponseCheck": check(IS_UP_TO_DATE),
        "isRemovedCheck": check(IS_REMOVED),
    }))
});

/// The payload's body stays a map, for templates and labels, until [`encode_payloads`].
pub fn for_provider(fields: &Fields, endpoint: &str) -> Document {
    let identity = &fields.identity;
    let body = Document::of_present([
        ("name", Some(identity.name().into())),
        ("unitKind", Some((&identity.unit_kind).into())),
        ("labels", Some(fields.labels.clone().into())),
        // What the entry leaves out stays as it is in GCP, and what it sets to nothing is cleared.
        ("annotations", fields.annotations.clone().map(Value::from)),
        ("rolloutOrchestrationStrategy", fields.strategy.as_ref().map(Value::from)),
        ("updateUnitKindStrategy", fields.update_strategy.as_ref().map(Value::from)),
        ("errorBudget", fields.error_budget.clone().map(Value::from)),
        ("unitFilter", fields.unit_filter.as_ref().map(Value::from)),
        ("unitUpdatePacing", fields.pacing.clone().map(Value::from)),
    ]);
    let payload =
        Document::of([("baseUrl", format!("{endpoint}/v1").into()), ("body", body.into())]);
    let constant = CONSTANT.entries().unwrap_or_default();
    constant.iter().cloned().chain([("payload".into(), payload.into())]).collect()
}

/// Turns each Request's payload into the text that the provider takes.
pub fn encode_payloads(call: &Call, roster: &mut Roster) -> Result<(), Fault> {
    let is_request =
        |it: &&mut Composed| it.rollout_kind().is_some_and(|it| it.labels_path == LABELS_PATH);
    for resource in roster.resources.iter_mut().filter(is_request) {
        if let Err(message) = resource.whole_body().map_or(Ok(()), encode) {
            resource.refuse(resource.fault(message), call.budget)?;
        }
        // A hold takes the paths of this body from the live one.
        if let Some(wanted) =
            resource.wanted.as_mut().filter(|_| !matches!(resource.body, Body::Whole))
        {
            wanted
                .body_mut()
                .remove(&PAYLOAD)
                .map_err(|error| Fault::resource(&resource.key, error))?;
        }
    }
    Ok(())
}

fn encode(body: &mut Document) -> Result<(), String> {
    let payload = body.map(&PAYLOAD).unwrap_or_default().to_json();
    let payload = payload.map_err(|error| format!("its payload is {error}"))?;
    let mut fields = payload.as_object().into_iter().flatten();
    if let Some((field, _)) = fields.find(|(_, value)| may_spell_placeholder(value)) {
        return Err(format!(
            "its {field} has text that provider-http could take for {{{{ name:namespace:key }}}}, and \
             replace with a Secret's value; put a space between the two opening braces"
        ));
    }
    body.set(&PAYLOAD, payload.to_string()).map_err(|error| error.to_string())?;
    // Without its identity, a later call could not tell whose it is.
    request::payload(body).map(drop).ok_or_else(|| "a template has spoilt its payload".to_owned())
}

/// The provider fills placeholders in GCP's responses too, so escaping the request would not do.
/// A placeholder that is left open at the end of a string could be closed by the JSON that follows.
fn may_spell_placeholder(value: &Json) -> bool {
    static PLACEHOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"\{\{ *(?:[^:{} ]+:[^:{} ]+:[^:{} ]+ *\}\}|[^{} ]*"$)"#).ok()
    });
    let spells = |text: &str| {
        text.contains("{{")
            && PLACEHOLDER.as_ref().is_none_or(|it| it.is_match(&Json::from(text).to_string()))
    };
    match value {
        Json::String(text) => spells(text),
        Json::Array(items) => items.iter().any(may_spell_placeholder),
        Json::Object(map) => {
            map.iter().any(|(key, value)| spells(key) || may_spell_placeholder(value))
        }
        _ => false,
    }
}
