//! 100 callers on one mTLS connection, as Crossplane makes them, alone and beside callers that
//! misbehave. It fails on any error, and on a peak over the memory limit in `deploy/`.
//!
//! `cargo bench --bench load [-- small|slow|large|stalled|cancelled|costly|mixed]`
//!
//! `FUNCTION_ROLLOUT` names another build to measure.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark stops at its first surprise"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    env,
    process::Command,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::future::{Either, join_all, select};
use rollout_testkit::encode_request;
use serde_json::{Value as Json, json};
use support::{
    API_VERSION, BINARY, TLS_DIR,
    grpc::{HEALTH, V1, call, connect_tls, decode, fatal},
    process::{Process, memory_mib},
    stalls::{never_read, stall_upload},
};
use tokio::time::{sleep, timeout};
use tonic::transport::Channel;

const CALLERS: usize = 100;
const MIB: usize = 1024 * 1024;
const MEMORY_LIMIT_MIB: f64 = 512.0;

struct Server {
    process: Process,
    address: String,
    channel: Channel,
}

impl Server {
    fn start() -> Self {
        let mut command = Command::new(env::var("FUNCTION_ROLLOUT").unwrap_or(BINARY.into()));
        command.env_clear().args(["--metrics-address=", "--tls-certs-dir", TLS_DIR]);
        let (process, address) = Process::serve(&mut command);
        Self { process, channel: connect_tls(&address, Some("client.crt")), address }
    }

    fn another_connection(&self) -> Channel {
        connect_tls(&self.address, Some("client.crt"))
    }

    fn report(&self, title: &str, result: &str) {
        println!("{title}: {result}; peak {} MiB", self.memory("VmHWM"));
        let peak = memory_mib(self.process.id(), "VmHWM");
        assert!(peak.is_none_or(|mib| mib < MEMORY_LIMIT_MIB), "that is over the limit in deploy/");
    }

    /// How long a call takes beside whatever else goes on.
    async fn probe(&self, request: Bytes) -> String {
        let start = Instant::now();
        let answer = timeout(Duration::from_secs(30), call(&self.channel, V1, request)).await;
        assert_eq!(fatal(&decode(answer.expect("a call was held up").unwrap())), None);
        format!("{:.1?}", start.elapsed())
    }

    async fn run_to_the_limit(&self, request: Bytes) {
        let response = decode(call(&self.channel, V1, request).await.unwrap());
        assert!(fatal(&response).unwrap().contains("work limit"));
    }

    fn memory(&self, field: &str) -> String {
        memory_mib(self.process.id(), field).map_or("n/a".to_owned(), |mib| format!("{mib:.0}"))
    }

    /// The number of resources in the response.
    async fn run(&self, request: Bytes) -> usize {
        let response = decode(call(&self.channel, V1, request).await.unwrap());
        assert_eq!(fatal(&response), None);
        response.desired.unwrap().resources.len()
    }
}

/// `app` waits for `db`. Each `variant` is another input, with a regex and an expression of its own.
fn small(variant: usize) -> Bytes {
    let rule = json!({"sequence": [format!("db|other-{variant}"), "app"], "condition": format!("size(desired.resources) != -{variant}")});
    let resource = json!({"resource": {"apiVersion": "v1", "kind": "ConfigMap"}});
    let input = json!({"apiVersion": API_VERSION, "rules": [rule]});
    encode_request(
        &json!({"input": input, "desired": {"resources": {"db": resource, "app": resource}}}),
        variant as u64,
    )
}

/// A paced group with a gate, a window, a move and a replacement. It sends its canary and its ledger.
fn gated(variant: usize) -> Bytes {
    let template = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    let stages = json!([{"count": 1, "checks": ["smoke"], "approval": true}]);
    let pacing = json!({"maxConcurrent": 1, "stages": stages});
    let input = json!({
        "apiVersion": API_VERSION,
        "groups": [{"name": format!("g{variant}"), "replicas": 3, "template": template, "pacing": pacing}],
        "checks": [{"name": "smoke", "resource": template}],
        "windows": [{"from": "02:00", "to": "03:00", "timeZone": "Europe/Berlin"}],
        "moved": [{"from": "old", "to": "new"}],
        "replace": [{"match": [".*"], "when": ["data"]}],
    });
    encode_request(&json!({"input": input}), variant as u64)
}

fn with_context(mut input: Json, context: &Json) -> Bytes {
    input["apiVersion"] = API_VERSION.into();
    encode_request(&json!({"input": input, "context": context}), 0)
}

/// The response is as large as the request.
fn padded(bytes: usize) -> Bytes {
    with_context(json!({}), &json!({"padding": "x".repeat(bytes)}))
}

/// A request of 100 KiB, for a response of this many times that.
fn amplified(times: usize) -> Bytes {
    let group = json!({"name": "g", "replicas": times, "template": {"apiVersion": "v1", "kind": "K", "spec": "${context.padding}"}});
    with_context(json!({"groups": [group]}), &json!({"padding": "x".repeat(MIB / 10)}))
}

/// It builds this item until it reaches the work limit.
fn costly(item: &str) -> Bytes {
    let list = format!("context.l.map(a, context.l.map(b, context.l.map(c, {item})))");
    let rule = json!({"sequence": [], "condition": format!("size({list}) > 0")});
    let text = format!("[{}0]", r#"{"":0},"#.repeat(1_000));
    let context = json!({"l": (0..1_000).collect::<Json>(), "json": text});
    with_context(json!({"rules": [rule]}), &context)
}

/// It opens empty maps of the request until it reaches the work limit.
fn opening() -> Bytes {
    let rule = json!({"sequence": [], "condition": "context.l.all(a, size(a) > 0)"});
    let lists = vec![Json::from(vec![json!({}); 1_000]); 4_000];
    with_context(json!({"rules": [rule]}), &json!({"l": lists}))
}

/// Paced groups with the same members, up to the work limit.
fn overlapping() -> Bytes {
    let paced = |n| json!({"name": format!("g{n}"), "members": [".*"], "pacing": {}});
    let input = json!({"apiVersion": API_VERSION, "groups": (0..200).map(paced).collect::<Json>()});
    let resource = |n| (format!("r{n}"), json!({"resource": {"apiVersion": "v1", "kind": "K"}}));
    let state = json!({"resources": (0..3_000).map(resource).collect::<Json>()});
    encode_request(&json!({"input": input, "desired": state, "observed": state}), 0)
}

/// They fill memory in different ways: with many small blocks, and with a few large ones.
const COSTLY_ITEMS: [&str; 7] = [
    "{'k': [c]}",
    "c",
    "[c].map(x, x)",
    "lists.range(50000)",
    "[[[[{}]]]]",
    "string(c)",
    "json.unmarshal(context.json)",
];

async fn many_small_calls(
    title: &str,
    calls: usize,
    sent: usize,
    request: impl Fn(usize) -> Bytes,
) {
    const SAMPLES: usize = 10;
    let (server, start, mut samples) = (Server::start(), Instant::now(), Vec::new());
    let each = calls / SAMPLES / CALLERS;
    for sample in 0..SAMPLES {
        let caller = async |caller: usize| {
            for n in 0..each {
                assert_eq!(server.run(request((sample * CALLERS + caller) * each + n)).await, sent);
            }
        };
        join_all((0..CALLERS).map(caller)).await;
        samples.push(server.memory("VmRSS"));
    }
    println!(
        "{title}: {calls} calls in {:.0?}, no errors; MiB after each tenth: {}",
        start.elapsed(),
        samples.join(" ")
    );
}

async fn beside_slow_calls() {
    let server = Server::start();
    let rule = json!({"sequence": [], "condition": "context.l.all(a, context.l.all(b, context.l.all(c, c >= 0)))"});
    let slow = with_context(json!({"rules": [rule]}), &json!({"l": (0..1_000).collect::<Json>()}));
    let quick = small(0);
    server.run(quick.clone()).await;

    let start = Instant::now();
    let mut slow_calls = join_all((0..4).map(|_| call(&server.channel, V1, slow.clone())));
    let (mut worst, mut probes) = (Duration::ZERO, 0);
    loop {
        let probe = Box::pin(async {
            let start = Instant::now();
            call(&server.channel, HEALTH, Bytes::new()).await.unwrap();
            server.run(quick.clone()).await;
            start.elapsed()
        });
        match select(&mut slow_calls, probe).await {
            Either::Left((responses, _)) => {
                assert!(responses.into_iter().all(|response| {
                    fatal(&decode(response.unwrap())).unwrap().contains("work limit")
                }));
                break;
            }
            Either::Right((took, _)) => (worst, probes) = (worst.max(took), probes + 1),
        }
    }
    println!(
        "Beside 4 calls that ran to the work limit ({:.1?}): {probes} pairs of a health check and a small call, the slowest {worst:.1?}",
        start.elapsed()
    );
}

async fn many_large_calls(title: &str, request: Bytes) {
    let server = Server::start();
    let start = Instant::now();
    // Each response is dropped undecoded, or the caller would be the one to run out of memory.
    let caller = async |_| {
        assert!(call(&server.channel, V1, request.clone()).await.unwrap().len() > 16 * MIB);
    };
    join_all((0..CALLERS).map(caller)).await;
    server.report(title, &format!("{CALLERS} at once in {:.0?}, no errors", start.elapsed()));
}

/// Long enough for misbehaving callers to take all that they can.
const HEAD_START: Duration = Duration::from_millis(500);

async fn beside_unread_responses() {
    let server = Server::start();
    let (deaf, request) = (server.another_connection(), amplified(25));
    let _unread = join_all((0..40).map(|_| never_read(&deaf, &request))).await;
    sleep(HEAD_START).await;
    let took = server.probe(padded(3 * MIB)).await;
    server.report("Beside 40 unread responses of 2.6 MB", &format!("a large call took {took}"));
}

async fn beside_stalled_uploads(connections: usize, uploads: usize) {
    let (server, request) = (Server::start(), padded(3 * MIB));
    let channels: Vec<_> = (0..connections).map(|_| server.another_connection()).collect();
    let stall = |channel| stall_upload(channel, &request, 2 * MIB);
    let _stalled = join_all(channels.iter().cycle().take(uploads).map(stall)).await;
    sleep(HEAD_START).await;
    let took = server.probe(request.clone()).await;
    let title = format!("Beside {uploads} stalled uploads of 3 MiB, on {connections} connections");
    server.report(&title, &format!("a large call took {took}"));
}

async fn beside_cancelled_calls() {
    let (server, request) = (Server::start(), costly(COSTLY_ITEMS[0]));
    let cancel = async |_| {
        let channel = server.another_connection();
        for _ in 0..120 {
            let _ = timeout(Duration::from_millis(100), call(&channel, V1, request.clone())).await;
        }
    };
    join_all((0..4).map(cancel)).await;
    let took = server.probe(small(0)).await;
    server.report("After 4 callers cancel for 12 s", &format!("a small call took {took}"));
}

async fn costly_calls(calls: usize, items: &[&str]) {
    let (server, start) = (Server::start(), Instant::now());
    let requests = items.iter().cycle().take(calls).map(|item| costly(item));
    join_all(requests.map(|request| server.run_to_the_limit(request))).await;
    let title = format!("{calls} calls that fill memory up to the work limit");
    server.report(&title, &format!("{:.1?}", start.elapsed()));
}

/// Each must find the memory of those before it returned.
async fn costly_calls_in_turn() {
    let server = Server::start();
    for request in COSTLY_ITEMS.map(costly).into_iter().chain([opening(), overlapping()]) {
        server.run_to_the_limit(request).await;
    }
    server.report("Different costly calls, one after another", "no errors");
}

/// Every pool is full at once.
async fn mixed_calls() {
    let server = Server::start();
    let repeat = async |request: Bytes, callers: usize, calls: usize| {
        let caller = async |_| {
            for _ in 0..calls {
                call(&server.channel, V1, request.clone()).await.unwrap();
            }
        };
        join_all((0..callers).map(caller)).await;
    };
    let costly = COSTLY_ITEMS.map(costly).into_iter().chain([opening()]).map(|it| repeat(it, 1, 2));
    let large = [(padded(3 * MIB), 80, 3), (amplified(300), 10, 1), (padded(60 * MIB), 2, 2)];
    let large = large.map(|(request, callers, calls)| repeat(request, callers, calls));
    let start = Instant::now();
    join_all(costly.chain(large)).await;
    let title = "100 callers with costly calls, and messages of 3, 30 and 60 MiB";
    server.report(title, &format!("{:.1?}, no errors", start.elapsed()));
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let only = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wants = |part: &str| only.as_ref().is_none_or(|only| only == part);
    if wants("small") {
        let same = small(0);
        many_small_calls("One input", 1_000_000, 1, |_| same.clone()).await;
        many_small_calls("A new input on every call", 1_000_000, 1, small).await;
        many_small_calls("The same, with gates and a ledger", 100_000, 2, gated).await;
    }
    if wants("slow") {
        beside_slow_calls().await;
    }
    if wants("large") {
        many_large_calls("Requests of 32 MiB", padded(32 * MIB)).await;
        many_large_calls("Small requests for responses of 32 MiB", amplified(320)).await;
    }
    if wants("stalled") {
        beside_unread_responses().await;
        for (connections, uploads) in [(1, 50), (50, 50)] {
            beside_stalled_uploads(connections, uploads).await;
        }
    }
    if wants("cancelled") {
        beside_cancelled_calls().await;
    }
    if wants("costly") {
        costly_calls(4, &COSTLY_ITEMS[..1]).await;
        costly_calls(12, &COSTLY_ITEMS).await;
        costly_calls_in_turn().await;
    }
    if wants("mixed") {
        mixed_calls().await;
    }
}
