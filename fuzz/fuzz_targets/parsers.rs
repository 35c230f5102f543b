//! Fuzzes every parser of ours through a whole call. The first byte picks the parser, and the rest
//! is put where that parser reads it. `FUZZ_PARSER=NAME` keeps to one.

#![no_main]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../src/testing/encode.rs"]
mod encode;

use std::sync::LazyLock;

use bytes::Bytes;
use function_rollout::Function;
use serde_json::{Value as Json, json};

use self::encode::encode_request;

type Build = fn(&[u8]) -> Bytes;

const PARSERS: [(&str, Build); 9] = [
    ("wire", |bytes| [&*WHOLE_INPUT, bytes].concat().into()),
    ("document", document),
    ("path", |bytes| {
        let labels =
            json!({"defaults": {"k": "v"}, "paths": [{"match": ["a"], "path": text(bytes)}]});
        request(json!({"labels": labels, "statusField": "s"}), &json!({}))
    }),
    ("expression", |bytes| {
        let body =
            json!({"apiVersion": "v1", "kind": "K", "spec": format!("${{{}}}", text(bytes))});
        request(json!({"resources": [{"name": "b", "resource": body}]}), &json!({}))
    }),
    ("name-pattern", |bytes| {
        let template = json!({"apiVersion": "v1", "kind": "K"});
        let group =
            json!({"name": "g", "replicas": 11, "namePattern": text(bytes), "template": template});
        request(json!({"groups": [group]}), &json!({}))
    }),
    ("duration", |bytes| request(json!({"cacheTTL": text(bytes)}), &json!({}))),
    ("regex", |bytes| request(json!({"rules": [{"sequence": [text(bytes), "a"]}]}), &json!({}))),
    ("pins", |bytes| {
        let annotations = json!({"rollout.fn.crossplane.io/template.pins": text(bytes)});
        request(
            json!({"templates": {"apply": [{"match": ["a"], "names": ["t"]}]}}),
            &json!({"annotations": annotations}),
        )
    }),
    ("managed-fields", |bytes| {
        let fields = serde_json::from_slice::<Json>(bytes).unwrap_or_default();
        let manager = "apiextensions.crossplane.io/composed/x";
        let entry = json!({"manager": manager, "operation": "Apply", "apiVersion": "v1", "fieldsV1": fields});
        request(
            json!({"groups": [{"name": "g", "members": [".*"], "pacing": {"maxConcurrent": 1}}]}),
            &json!({"managedFields": [entry]}),
        )
    }),
];

static FUNCTION: LazyLock<Function> = LazyLock::new(Function::default);
static ONLY: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("FUZZ_PARSER").ok());

/// A request with nothing but an input that makes every phase read every resource.
static WHOLE_INPUT: LazyLock<Bytes> = LazyLock::new(|| {
    let input = json!({
        "apiVersion": "rollout.fn.crossplane.io/v1beta1",
        "enableDeletionSequencing": true,
        "rules": [{"sequence": ["a", ".*"], "condition": "observed != desired || true"}],
        "groups": [{"name": "g", "members": [".*"], "pacing": {"maxConcurrent": 1}}],
        "templates": {"inline": {"t": {"spec": {"a": [1]}}}, "apply": [{"match": [".*"], "names": ["t"]}]},
        "labels": {"defaults": {"k": "v"}, "paths": [{"match": [".*"], "path": "spec.*.labels"}]},
    });
    encode_request(&json!({"input": input}), 0)
});

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The bytes as the body of a resource that is desired and observed.
fn document(bytes: &[u8]) -> Bytes {
    let field = |number: u32, payload: Vec<u8>| {
        let mut out = Vec::new();
        prost::encoding::bytes::encode(number, &payload, &mut out);
        out
    };
    let state = field(2, [field(1, b"a".into()), field(2, field(1, bytes.into()))].concat());
    [WHOLE_INPUT.to_vec(), field(2, state.clone()), field(3, state)].concat().into()
}

/// `a` is live with this metadata. `0` is live too, and down, so it takes a paced group's slot.
fn request(mut input: Json, live_metadata: &Json) -> Bytes {
    input["apiVersion"] = "rollout.fn.crossplane.io/v1beta1".into();
    let spec = json!({"a": [{"k": 1, "b": {}}, "s", [null]], "b": {"c": 0.5}});
    let body = json!({"apiVersion": "v1", "kind": "Secret", "spec": spec, "data": {"k": "aGk="}});
    let mut live = body.clone();
    live["metadata"] = live_metadata.clone();
    let request = json!({
        "input": input,
        "observed": {"composite": {"resource": body}, "resources": {"0": {"resource": {}}, "a": {"resource": live}}},
        "desired": {"resources": {"0": {"resource": body}, "a": {"resource": body}}},
    });
    encode_request(&request, 0)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((choice, rest)) = data.split_first() else { return };
    let (name, build) = PARSERS[usize::from(*choice) % PARSERS.len()];
    if ONLY.as_ref().is_some_and(|only| only != name) {
        return;
    }
    let request = build(rest);
    let response = FUNCTION.run(&request);
    assert!(response.is_some() || name == "wire", "a well-formed request got no response");
    assert_eq!(response, FUNCTION.run(&request), "the same request got two responses");
});
