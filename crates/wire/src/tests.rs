use std::collections::BTreeMap;

use bytes::Bytes;
use proptest::prelude::*;
use prost::Message;
use rollout_testkit::{from_struct, json_objects, seeded, shuffled_wire, to_struct};
use serde_json::{Value as Json, json};

use super::*;

fn lazy(json: &Json) -> Document {
    Document::from_wire(to_struct(json).encode_to_vec().into())
}

fn through_prost(document: &Document) -> Json {
    from_struct(&prost_types::Struct::decode(document.to_wire()).unwrap())
}

fn paths() -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(prop::sample::select(vec!["a", "b", "c", ""]), 1..4)
}

fn json_at<'a>(json: &'a Json, path: &[&str]) -> Option<&'a Json> {
    path.iter().try_fold(json, |json, key| json.get(key))
}

fn write(at: At, json: &Json, out: &mut Writer) {
    let start = out.position();
    match json {
        Json::Object(map) => {
            for (key, value) in map {
                write(At::Key(key), value, out);
            }
            out.close_map(at, start);
        }
        Json::Array(items) => {
            for item in items {
                write(At::End, item, out);
            }
            out.close_list(at, start);
        }
        Json::String(text) => out.text(at, text),
        scalar => out.value(at, &scalar.into()),
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn reads_agree_with_prost(json in json_objects(), path in paths(), seed: u64) {
        let document = Document::from_wire(shuffled_wire(&json, seed));
        let found = document.at(&path).map(|value| value.to_json().unwrap());
        prop_assert_eq!(found.as_ref(), json_at(&json, &path));
        prop_assert_eq!(document.to_json().unwrap(), through_prost(&document));
    }

    #[test]
    fn a_borrowed_string_is_the_shared_one(json in json_objects(), path in paths(), seed: u64) {
        for document in [Document::from_wire(shuffled_wire(&json, seed)), (&json).into()] {
            let text = |path: &[&str]| document.text(path).unwrap_or_default();
            prop_assert_eq!(text(&path), document.str(&path));
            prop_assert_eq!([text(&["a"]), text(&[""])], document.strs(["a", ""]));
        }
    }

    #[test]
    fn writes_agree_with_prost(
        mut json in json_objects(),
        writes in prop::collection::vec((paths(), prop::option::of(json_objects())), 1..5),
    ) {
        let mut document = lazy(&json);
        for (path, value) in writes {
            let (key, parents) = path.split_last().unwrap();
            if let Some(value) = value {
                let blocked = (1..path.len())
                    .filter_map(|end| json_at(&json, &path[..end]))
                    .any(|found| !found.is_object() && !found.is_null());
                prop_assert_eq!(document.set(&path, &value).is_err(), blocked);
                if !blocked {
                    *path.iter().fold(&mut json, |json, key| &mut json[key]) = value;
                }
            } else {
                document.remove(&path).unwrap();
                let parent = parents.iter().try_fold(&mut json, |json, key| json.get_mut(key));
                parent.and_then(Json::as_object_mut).map(|map| map.remove(*key));
            }
            prop_assert_eq!(&through_prost(&document), &json);
            prop_assert_eq!(document.wire_len(), document.to_wire().len());
        }
    }

    #[test]
    fn the_writer_agrees_with_prost(json in json_objects(), padding in 0..20_000_usize) {
        // The padding takes the lengths of the outer maps to two and three bytes.
        let json = json!({"outer": [{"inner": json, "padding": "x".repeat(padding)}]});
        let mut out = Writer::default();
        write(At::Key("outer"), &json["outer"], &mut out);
        out.value(At::Key("open"), &Value::from(&json));
        out.value(At::Key("encoded"), &lazy(&json).into());
        let wanted = json!({"outer": json["outer"], "open": json, "encoded": json});
        prop_assert_eq!(through_prost(&out.into_map()), wanted);
    }

    #[test]
    fn entries_are_in_byte_order_and_the_last_of_a_key_wins(
        keys in prop::collection::vec("(prefix-)?[\\x00ab]{0,3}", 0..40),
    ) {
        let entry = |(at, key): (usize, &String)| lazy(&json!({key: at})).to_wire();
        let wire: Vec<Bytes> = keys.iter().enumerate().map(entry).collect();
        let entries = Document::from_wire(wire.concat().into()).entries().unwrap();
        let found = entries.iter().map(|(key, value)| (key.to_string(), value.to_json().unwrap()));
        let wanted: BTreeMap<_, _> = keys.into_iter().zip((0..).map(Json::from)).collect();
        prop_assert_eq!(found.collect::<Vec<_>>(), Vec::from_iter(wanted));
    }

    #[test]
    fn digests_follow_content_and_not_order(a in json_objects(), b in json_objects(), seed: u64) {
        let shuffled = Document::from_wire(shuffled_wire(&a, seed));
        prop_assert_eq!(digest(&shuffled), digest(&Document::from(&a)));
        prop_assert_eq!(digest(&shuffled) == digest(&lazy(&b)), a == b);
    }
}

#[test]
fn a_write_leaves_its_siblings_as_the_same_bytes() {
    let sibling = shuffled_wire(&json!({"z": 1, "y": 2, "x": 3, "w": 4}), 7);
    let outer = Document::of([("spec", Document::from_wire(sibling.clone()).into())]);
    let mut document = Document::from_wire(outer.to_wire());
    document.set(&["metadata", "name"], "a").unwrap();
    document.seal();
    assert_eq!(document.map(&["spec"]).unwrap().to_wire(), sibling);
}

#[test]
fn the_last_of_a_repeated_key_wins() {
    let twice = [lazy(&json!({"a": 1})).to_wire(), lazy(&json!({"a": 2})).to_wire()].concat();
    let document = Document::from_wire(twice.into());
    assert_eq!(document.number(&["a"]), Some(2.0));
    assert_eq!(document.to_json().unwrap(), json!({"a": 2}));
}

#[test]
fn broken_bytes_are_never_taken_for_absence() {
    let whole = lazy(&json!({"a": {"b": "text"}})).to_wire();
    let mut broken = Document::from_wire(whole.slice(..whole.len() - 1));
    assert!(matches!(broken.at(&["a", "b"]), Some(Value::Opaque(_))));
    assert_eq!(broken.set(&["c"], true), Err(WriteError::Malformed(Malformed)));
    assert_eq!(broken.to_wire(), whole.slice(..whole.len() - 1));
}

#[test]
fn unknown_fields_of_states_and_resources_pass_through() {
    let unknown = [0x78, 0x2a];
    let resource = [&[0x0a, 0x00][..], &unknown, &[0x18, 0x09]].concat();
    let entry = [&[0x0a, 0x01, b'a', 0x12, 6][..], &resource].concat();
    let state = [&[0x12, 11][..], &entry, &unknown].concat();
    let request = Request::decode(&[&[0x1a, 15][..], &state].concat().into()).unwrap();
    let mut out = Vec::new();
    request.desired.put(3, &mut out);
    assert_eq!(out[2..], state);
}

#[test]
fn a_truncated_request_is_refused() {
    assert!(Request::decode(&Bytes::from_static(&[0x1a, 5, 0x12])).is_err());
}

#[test]
fn paths_parse_and_print() {
    for (text, printed) in [
        ("a.b", "a.b"),
        ("a.*.b", "a[*].b"),
        ("a[*][0].b", "a[*][0].b"),
        ("a[x.y/z]", "a[\"x.y/z\"]"),
        ("a['x.y'].b", "a[\"x.y\"].b"),
    ] {
        assert_eq!(text.parse::<FieldPath>().unwrap().to_string(), printed);
    }
    for bad in ["", "a.", ".a", "a..b", "a[", "a[]", "a]", "a[0]b", "a[\"x]"] {
        assert!(bad.parse::<FieldPath>().is_err(), "{bad}");
    }
}

#[test]
fn a_field_name_reaches_through_a_list() {
    let names = |path: &str, place: &str| {
        path.parse::<FieldPath>().unwrap().names(place.parse::<FieldPath>().unwrap().segments())
    };
    assert!(names("a[*].b", "a[1].b"));
    assert!(names("a.*.b", "a.x.b"));
    assert!(names("a.b", "a[1].b"));
    assert!(!names("a[0].b", "a[1].b"));
    assert!(!names("a.b", "a.b[0].c"));
    assert!(!names("a", "a[0]"));
    assert!(!names("a.b", "a"));
}
