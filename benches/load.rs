//! 100 callers on one mTLS connection, as Crossplane makes them. It fails on any error.
//!
//! `cargo bench --bench load`

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark stops at its first surprise"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::{Either, join_all, select};
use serde_json::{Value as Json, json};
use support::{
    API_VERSION, TLS_DIR,
    encode::encode_request,
    grpc::{HEALTH, V1, call, connect_tls, decode, fatal},
    process::{Process, command, memory_mib},
};
use tonic::transport::Channel;

const CALLERS: usize = 100;
const MIB: usize = 1024 * 1024;

struct Server {
    process: Process,
    channel: Channel,
}

impl Server {
    fn start() -> Self {
        let (process, address) = Process::serve(command().args(["--tls-certs-dir", TLS_DIR]));
        Self { process, channel: connect_tls(&address, Some("client.crt")) }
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

fn with_context(mut input: Json, context: &Json) -> Bytes {
    input["apiVersion"] = API_VERSION.into();
    encode_request(&json!({"input": input, "context": context}), 0)
}

async fn many_small_calls(title: &str, calls: usize, request: impl Fn(usize) -> Bytes) {
    const SAMPLES: usize = 10;
    let (server, start, mut samples) = (Server::start(), Instant::now(), Vec::new());
    let each = calls / SAMPLES / CALLERS;
    for sample in 0..SAMPLES {
        let caller = async |caller: usize| {
            for n in 0..each {
                assert_eq!(server.run(request((sample * CALLERS + caller) * each + n)).await, 1);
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
    let peak = memory_mib(server.process.id(), "VmHWM");
    assert!(
        peak.is_none_or(|mib| mib < 512.0),
        "{title}: {peak:?} MiB is over the limit in deploy/"
    );
    println!(
        "{title}: {CALLERS} at once in {:.0?}, no errors; peak {} MiB",
        start.elapsed(),
        server.memory("VmHWM")
    );
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let same = small(0);
    many_small_calls("One input", 1_000_000, |_| same.clone()).await;
    many_small_calls("A new input on every call", 1_000_000, small).await;
    beside_slow_calls().await;
    many_large_calls(
        "Requests of 32 MiB",
        with_context(json!({}), &json!({"padding": "x".repeat(32 * MIB)})),
    )
    .await;
    let group = json!({"name": "g", "replicas": 320, "template": {"apiVersion": "v1", "kind": "K", "spec": "${context.padding}"}});
    let amplified =
        with_context(json!({"groups": [group]}), &json!({"padding": "x".repeat(MIB / 10)}));
    many_large_calls("Small requests for responses of 32 MiB", amplified).await;
}
