//! Fuzzes every parser of ours through a whole call. The first byte picks the parser, and the rest
//! is put where that parser reads it. `FUZZ_PARSER=NAME` keeps to one.

#![no_main]

use std::sync::LazyLock;

use bytes::Bytes;
use rollout_core::Function;
use serde_json::{Value as Json, json};

use rollout_testkit::encode_request;

const API_VERSION: &str = "rollout.fn.crossplane.io/v1beta1";
/// 2027-01-01T00:00:00Z.
const NOW: i64 = 1_798_761_600;

type Build = fn(&[u8]) -> Bytes;

const PARSERS: [(&str, Build); 25] = [
    ("wire", |bytes| [&*WHOLE_INPUT, bytes].concat().into()),
    ("document", document),
    ("path", |bytes| {
        let labels =
            json!({"defaults": {"k": "v"}, "paths": [{"match": ["a"], "path": text(bytes)}]});
        request(json!({"labels": labels, "statusField": "s"}), &json!({}))
    }),
    ("expression", |bytes| request(composing(&format!("${{{}}}", text(bytes)).into()), &json!({}))),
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
    ("cel-json", |bytes| {
        let calls = [
            "json.unmarshal(a)",
            "json.marshal(json.unmarshal(a))",
            "yaml.marshal(json.unmarshal(a))",
            "base64.decode(a)",
        ];
        calling(&calls, bytes)
    }),
    ("cel-quantity", |bytes| {
        let calls = [
            "isQuantity(a)",
            "string(quantity(a))",
            "quantity(a).asInteger()",
            "quantity(a).asApproximateFloat()",
            "string(quantity(a).add(quantity(b)))",
            "string(quantity(a).sub(int(b)))",
            "quantity(a).compareTo(quantity(b))",
        ];
        calling(&calls, bytes)
    }),
    ("cel-version", |bytes| {
        let calls = [
            "isSemver(a)",
            "string(semver(a, true))",
            "semver(a, true).major()",
            "semver(a).compareTo(semver(b, true))",
        ];
        calling(&calls, bytes)
    }),
    ("cel-address", |bytes| {
        let calls = [
            "[string(ip(a)), ip.isCanonical(a), ip(a).isGlobalUnicast()]",
            "string(cidr(a).masked())",
            "cidr(a).containsIP(b)",
            "cidr(a).containsCIDR(b)",
            "cidrHost(a, int(b))",
            "cidrSubnet(a, int(b), int(c))",
        ];
        calling(&calls, bytes)
    }),
    ("cel-time", |bytes| {
        let calls = [
            "[string(duration(a)), duration(a).getMilliseconds()]",
            "string(duration(a) - duration(b))",
            "string(timestamp(a) + duration(b))",
            "timestamp(a).getDayOfYear(b)",
            "timestamp(0).getHours(a)",
        ];
        calling(&calls, bytes)
    }),
    ("cel-format", |bytes| {
        let calls = [
            "a.format([b, c])",
            "a.format([double(b), int(c)])",
            "a.format([-1, 2u, 0.5, b'x', [null], {'k': true}])",
            "a.format(json.unmarshal(b))",
        ];
        calling(&calls, bytes)
    }),
    ("cel-regex", |bytes| {
        let calls = [
            "b.matches(a)",
            "b.findAll(a)",
            "regex.extract(b, a).orValue('')",
            "regex.extractAll(b, a)",
            "regex.replace(b, a, c)",
        ];
        calling(&calls, bytes)
    }),
    ("variables", |bytes| {
        let [a, b, name] = parts(bytes);
        let mut input = composing(&json!(["${vars.a}", "${vars.b}"]));
        input["variables"] = json!({"a": value(&a), "b": value(&b), or(&name, "c"): "${vars.a}"});
        request(input, &json!({}))
    }),
    ("lookups", |bytes| {
        let [name, labels, namespace] = parts(bytes);
        let mut input = composing(&json!(["${lookups.one}", "${lookups.many}"]));
        input["lookups"] = json!([
            {"name": "one", "apiVersion": "v1", "kind": "K", "matchName": or(&name, "n")},
            {"name": "many", "apiVersion": "v1", "kind": "K", "namespace": or(&namespace, "n"),
             "matchLabels": value(or(&labels, "{}"))},
        ]);
        request(input, &json!({}))
    }),
    ("for-each", |bytes| {
        let [items, key, spec] = parts(bytes);
        let template = json!({"apiVersion": "v1", "kind": "K", "spec": or(&spec, "${item}")});
        let mut group = json!({"name": "g", "forEach": value(&items), "template": template});
        if !key.is_empty() {
            group["key"] = key.into();
        }
        request(json!({"groups": [group]}), &json!({}))
    }),
    ("composite", |bytes| {
        let [status, when, detail] = parts(bytes);
        let condition =
            json!({"type": "T", "when": or(&when, "true"), "reason": "R", "message": detail});
        let composite = json!({
            "status": {"s": value(&status)}, "conditions": [condition], "connectionDetails": {"k": detail},
        });
        request(json!({"composite": composite, "statusField": "s.rollout"}), &json!({}))
    }),
    ("ledger", ledger),
    ("marks", |bytes| {
        let [label, annotation, value] = parts(bytes);
        let pick = |names: &[&str], choice: &str| {
            format!("rollout.fn.crossplane.io/{}", names[choice.len() % names.len()])
        };
        let labels = json!({pick(&["guard", "progress"], &label): label});
        let annotations = json!({
            "rollout.fn.crossplane.io/revision": "0123456789abcdef",
            pick(&["moved", "replace", "fields", "record"], &annotation): value,
        });
        request(lifecycle(), &json!({"labels": labels, "annotations": annotations}))
    }),
    ("moved", |bytes| {
        let [moved, orphan, when] = parts(bytes);
        let replace = json!([{"match": [".*"], "when": [or(&when, "spec")]}]);
        let input =
            json!({"moved": value(&moved), "orphan": [or(&orphan, "a")], "replace": replace});
        request(input, &json!({}))
    }),
    ("windows", |bytes| {
        let [days, from, zone] = parts(bytes);
        let window = json!({
            "days": [or(&days, "Sat")], "from": or(&from, "02:00"), "to": "06:00", "timeZone": or(&zone, "UTC"),
        });
        request(json!({"windows": [window]}), &json!({}))
    }),
    ("input", |bytes| {
        let input = serde_json::from_slice::<Json>(bytes).ok().filter(Json::is_object);
        request(input.unwrap_or(json!({})), &json!({}))
    }),
];

static FUNCTION: LazyLock<Function> = LazyLock::new(Function::default);
static ONLY: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("FUZZ_PARSER").ok());

/// A request with nothing but an input that makes every phase read every resource.
static WHOLE_INPUT: LazyLock<Bytes> = LazyLock::new(|| {
    let input = json!({
        "apiVersion": API_VERSION,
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

/// The first two lines, and the rest.
fn parts(bytes: &[u8]) -> [String; 3] {
    let mut lines = bytes.splitn(3, |byte| *byte == b'\n');
    [(); 3].map(|()| text(lines.next().unwrap_or_default()))
}

fn or<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}

/// JSON if it is that, or else text.
fn value(text: &str) -> Json {
    text.parse().unwrap_or_else(|_| text.into())
}

/// An input that composes one resource with this spec.
fn composing(spec: &Json) -> Json {
    let body = json!({"apiVersion": "v1", "kind": "K", "spec": spec});
    json!({"resources": [{"name": "b", "resource": body}]})
}

/// The first byte picks an expression, and the parts of the rest are its `a`, `b` and `c`. They
/// come from the XR, so they need not be valid CEL, and the input stays compiled.
fn calling(expressions: &[&str], bytes: &[u8]) -> Bytes {
    let (choice, rest) = bytes.split_first().unwrap_or((&0, bytes));
    let expression = expressions[usize::from(*choice) % expressions.len()];
    let bound = ["a", "b", "c"].iter().fold(expression.to_owned(), |inner, name| {
        format!("cel.bind({name}, xr.spec.{name}, {inner})")
    });
    let mut input = composing(&format!("${{{bound}}}").into());
    input["apiVersion"] = API_VERSION.into();
    let [a, b, c] = parts(rest);
    let xr = json!({"resource": {"spec": {"a": a, "b": b, "c": c}}});
    encode_request(&json!({"input": input, "observed": {"composite": xr}}), 0)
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

/// A paced group with a check, whose members may be replaced.
fn lifecycle() -> Json {
    let stages = json!([{"count": 1, "soak": "1m", "checks": ["c"], "approval": true}]);
    json!({
        "apiVersion": API_VERSION,
        "groups": [{"name": "web", "members": [".*"], "pacing": {"stages": stages}}],
        "checks": [{"name": "c", "resource": {"apiVersion": "batch/v1", "kind": "Job"}}],
        "replace": [{"match": [".*"], "when": ["spec.b"]}],
    })
}

/// The bytes as the ledger of a group whose members have the keys that the fixtures use.
fn ledger(bytes: &[u8]) -> Bytes {
    let body = json!({"resource": {"apiVersion": "v1", "kind": "K", "spec": {"b": 1}}});
    let ledger = json!({"resource": {"data": {"ledger": text(bytes)}}});
    let request = json!({
        "input": lifecycle(),
        "observed": {"resources": {"rollout.fn.crossplane.io/ledger": ledger, "web-1": body, "web-2": body}},
        "desired": {"resources": {"web-1": body, "web-2": body, "web-3": body}},
    });
    encode_request(&request, 0)
}

/// `a` is live with this metadata. `0` is live too, and down, so it takes a paced group's slot.
fn request(mut input: Json, live_metadata: &Json) -> Bytes {
    input["apiVersion"] = API_VERSION.into();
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
    let response = FUNCTION.run(&request, NOW);
    assert!(response.is_some() || name == "wire", "a well-formed request got no response");
    assert_eq!(response, FUNCTION.run(&request, NOW), "the same request got two responses");
});
