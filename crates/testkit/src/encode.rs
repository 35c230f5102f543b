//! Encodes requests as Go does, with every map in a random order.

use bytes::Bytes;
use fastrand::Rng;
use prost::encoding;
use serde_json::Value as Json;

/// An encoded Struct.
pub fn shuffled_wire(json: &Json, seed: u64) -> Bytes {
    object(json, &mut Rng::with_seed(seed)).into()
}

/// A `RunFunctionRequest` from its JSON form. `ready` is a boolean, bytes are plain text, and
/// `requiredResources`, like `extraResources`, maps each name to a list of objects.
pub fn encode_request(request: &Json, seed: u64) -> Bytes {
    let rng = &mut Rng::with_seed(seed);
    let capabilities = request["capabilities"].as_array().into_iter().flatten();
    let capabilities = capabilities.flat_map(|number| varint(2, number.as_u64().unwrap()));
    let meta: Vec<u8> =
        delimited(1, &text(&request["tag"])).into_iter().chain(capabilities).collect();
    let items = |items: &Json, rng: &mut Rng| {
        items
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|item| delimited(1, &delimited(1, &object(item, rng))))
            .collect()
    };
    let credentials =
        |data: &Json, rng: &mut Rng| delimited(1, &map(1, data, rng, |value, _| text(value)));
    [
        delimited(1, &meta),
        optional(2, &request["observed"], rng, state),
        optional(3, &request["desired"], rng, state),
        optional(4, &request["input"], rng, object),
        optional(5, &request["context"], rng, object),
        map(7, &request["credentials"], rng, credentials),
        map(6, &request["extraResources"], rng, items),
        map(8, &request["requiredResources"], rng, items),
        map(9, &request["requiredSchemas"], rng, |schema, rng| optional(1, schema, rng, object)),
    ]
    .concat()
    .into()
}

type Encoder = fn(&Json, &mut Rng) -> Vec<u8>;

fn state(state: &Json, rng: &mut Rng) -> Vec<u8> {
    [optional(1, &state["composite"], rng, resource), map(2, &state["resources"], rng, resource)]
        .concat()
}

fn resource(resource: &Json, rng: &mut Rng) -> Vec<u8> {
    [
        optional(1, &resource["resource"], rng, object),
        map(2, &resource["connectionDetails"], rng, |value, _| text(value)),
        resource["ready"]
            .as_bool()
            .map(|ready| varint(3, if ready { 1 } else { 2 }))
            .unwrap_or_default(),
    ]
    .concat()
}

fn object(json: &Json, rng: &mut Rng) -> Vec<u8> {
    map(1, json, rng, value)
}

fn value(json: &Json, rng: &mut Rng) -> Vec<u8> {
    match json {
        Json::Null => varint(1, 0),
        Json::Number(number) => [&[0x11][..], &number.as_f64().unwrap().to_le_bytes()].concat(),
        Json::String(_) => delimited(3, &text(json)),
        Json::Bool(flag) => varint(4, u64::from(*flag)),
        Json::Object(_) => delimited(5, &object(json, rng)),
        Json::Array(items) => {
            let items: Vec<Vec<u8>> =
                items.iter().map(|item| delimited(1, &value(item, rng))).collect();
            delimited(6, &items.concat())
        }
    }
}

fn map(number: u32, json: &Json, rng: &mut Rng, encode: Encoder) -> Vec<u8> {
    let mut entries = Vec::new();
    for (key, value) in json.as_object().into_iter().flatten() {
        let entry = [delimited(1, key.as_bytes()), delimited(2, &encode(value, rng))].concat();
        entries.push(delimited(number, &entry));
    }
    rng.shuffle(&mut entries);
    entries.concat()
}

fn optional(number: u32, json: &Json, rng: &mut Rng, encode: Encoder) -> Vec<u8> {
    if json.is_null() { Vec::new() } else { delimited(number, &encode(json, rng)) }
}

fn text(json: &Json) -> Vec<u8> {
    json.as_str().unwrap_or_default().into()
}

fn varint(number: u32, value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    encoding::uint64::encode(number, &value, &mut out);
    out
}

fn delimited(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(payload.len() + 6);
    encoding::encode_key(number, encoding::WireType::LengthDelimited, &mut out);
    encoding::encode_varint(payload.len() as u64, &mut out);
    out.extend_from_slice(payload);
    out
}
