//! Values for what only a provider can give, in the shapes that templates expect of them.

use base64::{Engine, engine::general_purpose::STANDARD};
use rollout_expr::UNKNOWN;
use rollout_wire::{FieldPath, Segment, short_hash};
use serde_json::{Value as Json, json};

const HIGHEST_INDEX: usize = 16;
const PORT: u16 = 65_535;
/// It gets masked wherever it appears, so it is one that nobody writes.
const SECRET_PORT: u16 = 64_871;

/// Each field of each object has its own, so that reading another one shows as a change.
pub fn text(object: &str, field: &str) -> String {
    format!("{UNKNOWN}-{}", short_hash(&[object, field], 6))
}

pub fn connection_detail(object: &str, key: &str) -> Vec<u8> {
    let is_port = key.to_lowercase().ends_with("port");
    let value =
        if is_port { SECRET_PORT.to_string() } else { text(object, &format!("secret {key}")) };
    value.into_bytes()
}

/// For a field under `status`. Without a schema, which is then null, its name suggests its type.
pub fn value(object: &str, path: &[Segment], schema: &Json) -> Json {
    let field = |segment: &Segment| match segment {
        Segment::Field(name) => name.to_string(),
        _ => String::new(),
    };
    let names: Vec<String> = path.iter().map(field).collect();
    let is = |name: &str, words: &[&str]| {
        words.iter().any(|word| name.ends_with(word) || name == word.to_lowercase())
    };
    let (last, parent) = (names.last().map_or("", |it| it), names.iter().nth_back(1));
    let mut text = text(object, &FieldPath::from(path.to_vec()).to_string());
    if is(last, &["Arn", "Arns"]) {
        text = format!("arn:aws:{UNKNOWN}:{UNKNOWN}:000000000000:{UNKNOWN}/{text}");
    } else if parent.is_some_and(|parent| parent == "data") {
        text = STANDARD.encode(text);
    }
    match schema["type"].as_str() {
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(true),
        Some("object") => json!({}),
        Some("array") if schema["items"]["type"] == "object" => json!([{}]),
        Some("array") => json!([text]),
        None if is(last, &["Port"]) => json!(PORT),
        None if is(last, &["Count", "Replicas"]) => json!(1),
        None if is(last, &["Addresses", "Arns", "Ids", "Ips", "Names", "Servers", "Zones"]) => {
            json!([text])
        }
        _ => json!(text),
    }
}

/// Writes the value, unless something is there or in the way.
pub fn fill(mut slot: &mut Json, path: &[Segment], value: impl FnOnce() -> Json) {
    for segment in path {
        if slot.is_null() {
            *slot = if matches!(segment, Segment::Field(_)) { json!({}) } else { json!([]) };
        }
        slot = match (segment, slot) {
            (Segment::Field(name), Json::Object(map)) => map.entry(&**name).or_insert(Json::Null),
            (Segment::Index(_) | Segment::Wildcard, Json::Array(items)) => {
                let index = if let Segment::Index(index) = segment { *index } else { 0 };
                let index = index.min(HIGHEST_INDEX);
                items.resize(items.len().max(index + 1), Json::Null);
                &mut items[index]
            }
            _ => return,
        };
    }
    if slot.is_null() {
        *slot = value();
    }
}
