//! How long the server takes to refuse a costly request, and in how much memory, with its data
//! capped at 1 GiB. It fails if a request gets any other answer.
//!
//! `cargo bench --bench refusals`

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark stops at its first surprise"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::{process::Command, time::Instant};

use rollout_testkit::encode_request;
use serde_json::{Value as Json, json};
use support::{
    API_VERSION, BINARY,
    grpc::{V1, call, connect},
    process::{Process, memory_mib},
};

const MIB: usize = 1024 * 1024;

/// The title, the request, and what the refusal must name.
type Case = (&'static str, Json, &'static str);

fn request(mut input: Json, context: &Json, keys: impl Iterator<Item = String>) -> Json {
    input["apiVersion"] = API_VERSION.into();
    let resource = |key: String| {
        (
            key.clone(),
            json!({"resource": {"apiVersion": "x/v1", "kind": "K", "metadata": {"name": key}, "spec": {}}}),
        )
    };
    let state = json!({"resources": keys.map(resource).collect::<Json>()});
    json!({"input": input, "context": context, "desired": state, "observed": state})
}

fn alone(input: Json, context: &Json) -> Json {
    request(input, context, std::iter::empty())
}

fn over(count: usize, input: Json) -> Json {
    request(input, &json!({}), (0..count).map(|n| format!("{}-{n}", ["a", "b"][n % 2])))
}

fn group(replicas: usize, pattern: &str, spec: &Json) -> Json {
    json!({"groups": [{"name": "g", "replicas": replicas, "namePattern": pattern, "template": {"apiVersion": "v1", "kind": "K", "spec": spec}}]})
}

fn wide(keys: usize, value: &Json) -> Json {
    (0..keys).map(|n| (format!("k{n}"), value.clone())).collect()
}

fn expression_cases() -> Vec<Case> {
    let context = json!({"l": (0..1_000).collect::<Json>(), "s": "a".repeat(MIB)});
    let cel = |source: &str| alone(group(1, "{}", &json!(format!("${{{source}}}"))), &context);
    let cubed =
        |body: &str| cel(&format!("context.l.map(a, context.l.map(b, context.l.map(c, {body})))"));
    vec![
        ("Three nested loops", cubed("c"), "work limit"),
        ("The same, building maps", cubed("{'k': [c]}"), "work limit"),
        ("The same, converting", cubed("string(c)"), "work limit"),
        ("The same, absorbing errors", cubed("c.x || c + 'a' || true"), "work limit"),
        (
            "The same, compiling patterns",
            cubed("'a'.matches('[a-z]+\\\\pL' + string(c))"),
            "work limit",
        ),
        (
            "A string that doubles",
            cel(&format!("['ab']{}", ".map(x, x + x)".repeat(60))),
            "work limit",
        ),
        ("A list that doubles", cel(&format!("[1]{}", ".map(x, [x, x])".repeat(60))), "work limit"),
        (
            "A quadratic search",
            cel("context.s.indexOf(context.s.substring(500000) + 'b')"),
            "work limit",
        ),
        ("An 8,000-term sum", cel(&vec!["1"; 8_000].join("+")), "128 levels"),
    ]
}

fn function_cases() -> Vec<Case> {
    let spec = json!({
        "l": (0..1_000).map(|n| n * 7_919 % 1_000).collect::<Json>(),
        "m": wide(1_000, &json!({"a": 1})),
        "s": "a".repeat(MIB),
        "json": format!("[{}0]", r#"{"":0},"#.repeat(MIB / 8)),
    });
    // From the XR, since an expression that fails on live state makes its resource wait instead.
    let cel = |source: &str| {
        let mut request = alone(group(1, "{}", &json!(format!("${{{source}}}"))), &json!({}));
        request["observed"]["composite"] = json!({"resource": {"spec": spec}});
        request
    };
    let often = |body: &str| cel(&format!("xr.spec.l.map(a, xr.spec.l.map(b, {body}))"));
    let tree = format!("[1]{}", ".map(x, [x, x])".repeat(60));
    let costly = [
        ("A range of a billion", cel("lists.range(1000000000)")),
        ("A million sorts", often("xr.spec.l.sort()")),
        ("A million lists made distinct", often("xr.spec.l.distinct()")),
        ("A million deep merges", often("xr.spec.m.deepMerge(xr.spec.m)")),
        ("A million hashes of 1 MiB", often("hash.sha256(xr.spec.s)")),
        ("A million long numbers formatted", often("'%.100f'.format([1e308])")),
        ("A million JSON texts of 1 MiB", often("json.unmarshal(xr.spec.json)")),
        ("A list that doubles, flattened", cel(&format!("{tree}.flatten(99)"))),
        ("The same, as YAML", cel(&format!("yaml.marshal({tree})"))),
        ("A quadratic findAll", cel("xr.spec.s.findAll('a*b|a')")),
        ("A quadratic regex.replace", cel("regex.replace(xr.spec.s, 'a', xr.spec.s)")),
    ];
    let too_large = [
        ("JSON of 2 MiB", cel("json.unmarshal(xr.spec.s + xr.spec.s)"), "1048576 bytes"),
        (
            "JSON of a million levels",
            cel("json.unmarshal(xr.spec.s.replace('a', '['))"),
            "100 levels",
        ),
        ("A precision of a billion", cel("'%.1000000000f'.format([1.0])"), "100 digits"),
    ];
    let costly = costly.into_iter().map(|(title, request)| (title, request, "work limit"));
    costly.chain(too_large).collect()
}

fn size_cases() -> Vec<Case> {
    let (none, large) = (json!({}), json!({"s": "x".repeat(MIB)}));
    let rules = |patterns: Vec<String>| json!({"rules": [{"sequence": patterns}]});
    let template = |body: Json| json!({"templates": {"inline": {"t": body}, "apply": [{"match": [".*"], "names": ["t"]}]}});
    let labels = json!({"labels": {"defaults": wide(60, &json!("v".repeat(63))), "paths": [{"match": ["a"], "path": "spec.l[*].labels", "rules": "gcp"}]}});
    let mut many_maps = alone(labels, &none);
    many_maps["desired"]["resources"]["a"]["resource"]["spec"]["l"] =
        vec![json!({}); 500_000].into();
    vec![
        ("A request of 65 MiB", alone(none.clone(), &json!({"s": "x".repeat(65 * MIB)})), "64 MiB"),
        ("Two billion replicas", alone(group(2_000_000_000, "{}", &none), &none), "5000 resources"),
        (
            "1 MiB of XR in 5,000 replicas",
            alone(group(5_000, "{}", &json!("${context.s}")), &large),
            "64 MiB",
        ),
        (
            "The same inside text",
            alone(group(5_000, "{}", &json!("${index}${context.s}")), &large),
            "64 MiB",
        ),
        (
            "5,000 replicas of 20,000 expressions",
            alone(group(5_000, "{}", &wide(20_000, &json!("${index}"))), &none),
            "work limit",
        ),
        (
            "A padding of a billion digits",
            alone(group(1, "{0:01000000000d}", &none), &none),
            "20 digits",
        ),
        (
            "A template of 100,000 keys under 5,000 resources",
            over(5_000, template(json!({"spec": wide(100_000, &json!(1))}))),
            "limit",
        ),
        ("60 labels in 500,000 maps", many_maps, "limit"),
        (
            "Usages for 5,000 by 5,000",
            over(
                10_000,
                json!({"enableDeletionSequencing": true, "rules": [{"sequence": ["a.*", "b.*"]}]}),
            ),
            "10000 Usages",
        ),
        (
            "A pattern of a billion states",
            alone(rules(vec!["((a{1000}){1000}){1000}".into()]), &none),
            "compiled size",
        ),
        (
            "1,000 large patterns",
            alone(rules((0..1_000).map(|n| format!("\\pL{{100}}{n}")).collect()), &none),
            "work limit",
        ),
        (
            "Case folding of all Unicode",
            alone(rules(vec![format!("(?i){}", "[\\x00-\\x{10ffff}]".repeat(200))]), &none),
            "work limit",
        ),
        (
            "2,000 patterns over 20,000 keys",
            over(20_000, rules((0..2_000).map(|n| format!(".*-{n}x")).collect())),
            "work limit",
        ),
        (
            "A costly pattern on a long key",
            request(rules(vec!["(.{0,900}a){5}b".into()]), &none, ["a".repeat(MIB)].into_iter()),
            "work limit",
        ),
        ("100,000 unknown fields", alone(wide(100_000, &json!(1)), &none), "unknown field"),
    ]
}

fn lifecycle_cases() -> Vec<Case> {
    let none = json!({});
    let chain =
        "${lists.range(100000).map(n, {'from': 'k' + string(n), 'to': 'k' + string(n + 1)})}";
    let paths: Json = (0..20_000).map(|n| format!("spec.f{n}")).collect();
    let paced = |n| json!({"name": format!("g{n}"), "members": [".*"], "pacing": {}});
    let window = json!({"from": "02:00", "to": "03:00"});
    let check = |n| json!({"name": format!("c{n}"), "resource": {"apiVersion": "v1", "kind": "K"}});
    let mut large_ledger = over(1, json!({"groups": [paced(0)]}));
    large_ledger["observed"]["resources"]["rollout.fn.crossplane.io/ledger"] =
        json!({"resource": {"data": {"ledger": " ".repeat(50 * MIB)}}});
    vec![
        ("A chain of 100,000 moves", alone(json!({"moved": chain}), &none), "limit"),
        (
            "20,000 paths that replace 5,000 resources",
            over(5_000, json!({"replace": [{"match": [".*"], "when": paths}]})),
            "limit",
        ),
        (
            "A ledger of 20 groups of 5,000",
            over(5_000, json!({"groups": (0..20).map(paced).collect::<Json>()})),
            "limit",
        ),
        ("A live ledger of 50 MiB", large_ledger, "work limit"),
        ("10,000 windows", alone(json!({"windows": vec![window; 10_000]}), &none), "20"),
        (
            "10,000 checks",
            alone(json!({"checks": (0..10_000).map(check).collect::<Json>()}), &none),
            "20",
        ),
    ]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!("| Request | Refused in | Peak |\n|---|--:|--:|");
    for (title, request, named) in
        [expression_cases(), function_cases(), size_cases(), lifecycle_cases()]
            .into_iter()
            .flatten()
    {
        let mut capped = Command::new("sh");
        capped.args([
            "-c",
            r#"ulimit -d 1048576 && exec "$0" "$@""#,
            BINARY,
            "--insecure",
            "--metrics-address=",
        ]);
        let (server, address) = Process::serve(&mut capped);
        let request = encode_request(&request, 0);
        let start = Instant::now();
        let answer = call(&connect(&address), V1, request).await;
        let took = start.elapsed();
        let refusal = answer.map_or_else(
            |status| status.message().to_owned(),
            |response| {
                support::grpc::fatal(&support::grpc::decode(response))
                    .unwrap_or("no refusal")
                    .to_owned()
            },
        );
        assert!(refusal.contains(named), "{title}: {refusal}");
        let peak = memory_mib(server.id(), "VmHWM")
            .map_or("n/a".to_owned(), |mib| format!("{mib:.0} MiB"));
        println!("| {title} | {:.2} s | {peak} |", took.as_secs_f64());
    }
}
