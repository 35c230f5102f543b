//! The annotation that keeps a resource's cluster templates. It is a stored format
//! (docs/formats.md).

use std::collections::BTreeMap;

use rollout_base::{limits, limits::Budget};
use rollout_wire::{Document, Text, parse_json};
use serde_json::Value as Json;

use crate::kube::names;

const VERSION: u64 = 1;
/// The levels around a body: the annotation, its list and an entry.
const WRAPPING: usize = 3;

pub struct Pin {
    pub uid: Text,
    /// `None` under `updateStrategy: always`.
    pub body: Option<Document>,
}

pub fn read(annotation: &str) -> Result<BTreeMap<Text, Pin>, String> {
    let refuse = |what: &str, or: &str| {
        format!(
            "the live annotation {} {what}; {or}remove it to take the templates as they are now",
            names::PINS
        )
    };
    let corrupt = || refuse("is corrupt", "restore it, or ");
    // Kubernetes allows 256 KiB of annotations on an object.
    let json = Some(annotation).filter(|text| text.len() <= 2 * limits::PIN_BYTES);
    let json =
        json.and_then(|text| parse_json(text, limits::NESTING + WRAPPING)).ok_or_else(corrupt)?;
    match json["v"].as_u64() {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            return Err(refuse(
                &format!("has version {newer}, from a newer release"),
                "upgrade the function, or ",
            ));
        }
        _ => return Err(corrupt()),
    }
    let entry = |entry: &Json| {
        let body = match entry.get("body") {
            None => None,
            Some(body) => Some(body.is_object().then(|| Document::from(body))?),
        };
        Some((entry["name"].as_str()?.into(), Pin { uid: entry["uid"].as_str()?.into(), body }))
    };
    json["templates"]
        .as_array()
        .and_then(|entries| entries.iter().map(entry).collect())
        .ok_or_else(corrupt)
}

pub fn write(pins: &[(&Text, Pin)], budget: &Budget) -> Result<Text, String> {
    let too_large = || {
        format!(
            "its pinned templates are over the limit of {} KiB; make them smaller, or use \
             updateStrategy: always",
            limits::PIN_BYTES / 1024
        )
    };
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for (name, Pin { uid, body }) in pins {
        let body = match body {
            // No value takes less than a tenth of its wire size in JSON.
            Some(body) if body.wire_len() > 10 * limits::PIN_BYTES => return Err(too_large()),
            Some(body) => {
                format!(r#","body":{}"#, body.to_json().map_err(|e| format!("a template is {e}"))?)
            }
            None => String::new(),
        };
        let entry =
            format!(r#"{{"name":{},"uid":{}{body}}}"#, Json::from(&***name), Json::from(&**uid));
        budget.spend(entry.len() / 2).map_err(|exhausted| exhausted.to_string())?;
        bytes += entry.len();
        if bytes > limits::PIN_BYTES {
            return Err(too_large());
        }
        entries.push(entry);
    }
    let annotation = format!(r#"{{"v":{VERSION},"templates":[{}]}}"#, entries.join(","));
    if annotation.len() > limits::PIN_BYTES { Err(too_large()) } else { Ok(annotation.into()) }
}
