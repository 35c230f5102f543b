//! JSON to protobuf and back through prost's own types, as a check on the lazy ones.

use proptest::prelude::*;
use prost_types::{ListValue, Struct, Value, value::Kind};
use serde_json::Value as Json;

/// A fixed seed, so that a failure repeats. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` win.
pub fn seeded(cases: u32) -> ProptestConfig {
    proptest::test_runner::contextualize_config(ProptestConfig {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })
}

/// Objects over few keys, so that two of them overlap.
pub fn json_objects() -> impl Strategy<Value = Json> {
    let object = |values| {
        prop::collection::btree_map("[abc]?", values, 0..4)
            .prop_map(|map| Json::Object(map.into_iter().collect()))
    };
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        (-3..300).prop_map(Json::from),
        Just(Json::from(0.1)),
        "[x-zé]{0,3}|x{130}".prop_map(Json::from),
    ];
    object(
        leaf.prop_recursive(3, 24, 4, move |inner| {
            prop_oneof![
                1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
                2 => object(inner),
            ]
        })
        .boxed(),
    )
}

pub fn to_struct(json: &Json) -> Struct {
    let fields = json.as_object().unwrap().iter().map(|(key, v)| (key.clone(), to_value(v)));
    Struct { fields: fields.collect() }
}

fn to_value(json: &Json) -> Value {
    let kind = match json {
        Json::Null => Kind::NullValue(0),
        Json::Bool(flag) => Kind::BoolValue(*flag),
        Json::Number(number) => Kind::NumberValue(number.as_f64().unwrap()),
        Json::String(text) => Kind::StringValue(text.clone()),
        Json::Array(items) => {
            Kind::ListValue(ListValue { values: items.iter().map(to_value).collect() })
        }
        Json::Object(_) => Kind::StructValue(to_struct(json)),
    };
    Value { kind: Some(kind) }
}

pub fn from_struct(message: &Struct) -> Json {
    Json::Object(message.fields.iter().map(|(key, v)| (key.clone(), from_value(v))).collect())
}

fn from_value(value: &Value) -> Json {
    match value.kind.as_ref().unwrap() {
        Kind::NullValue(_) => Json::Null,
        Kind::BoolValue(flag) => Json::from(*flag),
        Kind::NumberValue(number) => {
            let whole =
                number.to_string().parse::<i64>().ok().filter(|it| it.unsigned_abs() <= 1 << 53);
            whole.map_or_else(|| Json::from(*number), Json::from)
        }
        Kind::StringValue(text) => Json::from(text.as_str()),
        Kind::ListValue(list) => list.values.iter().map(from_value).collect(),
        Kind::StructValue(map) => from_struct(map),
    }
}
