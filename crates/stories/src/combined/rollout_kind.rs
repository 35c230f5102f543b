//! A RolloutKind, as a Request of provider-http. Its key follows its unit kind, so it is no component.

use serde_json::{Value as Json, json};

use super::oracle::Oracle;

/// Another unit kind replaces it, and another team changes it in place.
pub fn entry() -> Json {
    json!({
        "name": "stores", "project": "acme", "location": "us-central1", "target": {"kind": "Request"},
        "unitKind": "${xr.spec.unitKind}", "unitFilter": "unit.labels.team == '${xr.spec.team}'",
    })
}

pub fn is_request(object: &Json) -> bool {
    object["kind"] == "Request"
}

pub fn has_wanted_identity(oracle: &Oracle, object: &Json) -> bool {
    let wanted = format!("projects/acme/locations/us-central1/unitKinds/store{}", oracle.unit_kind);
    payload(object)["unitKind"] == wanted
}

pub fn is_as_wanted(oracle: &Oracle, object: &Json) -> bool {
    has_wanted_identity(oracle, object)
        && payload(object)["unitFilter"] == format!("unit.labels.team == 'Team{}'", oracle.team)
}

/// Whether the provider has read from GCP what the Request asks for.
pub fn is_in_gcp(object: &Json) -> bool {
    parse(&object["status"]["response"]["body"]) == payload(object)
}

fn payload(object: &Json) -> Json {
    parse(&object["spec"]["forProvider"]["payload"]["body"])
}

fn parse(text: &Json) -> Json {
    text.as_str().map_or(Json::Null, |text| text.parse().unwrap())
}
