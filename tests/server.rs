//! The real binary, over real sockets on loopback.

#![cfg(test)]

mod support;

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use bytes::Bytes;
use futures_util::{StreamExt, future::join_all, stream};
use http_body_util::BodyExt;
use rollout_testkit::encode_request;
use serde_json::{Value as Json, json};
use support::{
    API_VERSION, TLS_DIR,
    grpc::{HEALTH, V1, V1BETA1, call, connect, connect_tls, decode, fatal},
    process::{Process, command, eventually},
    stalls::{never_read, stall_upload, start_call},
};
use tonic::{Code, Status, transport::Channel};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

const MIB: usize = 1024 * 1024;

/// `b` waits for `a`, which carries this much padding.
fn request(padding: usize) -> Bytes {
    let resources =
        json!({"a": {"resource": {"padding": "x".repeat(padding)}}, "b": {"resource": {}}});
    encode_request(
        &json!({"input": {"rules": [{"sequence": ["a", "b"]}]}, "desired": {"resources": resources}}),
        0,
    )
}

async fn keys(
    channel: &Channel,
    method: &'static str,
    request: Bytes,
) -> Result<Vec<String>, Code> {
    let response = call(channel, method, request).await.map_err(|status| status.code())?;
    Ok(decode(response).desired.unwrap().resources.into_keys().collect())
}

async fn assert_serves(channel: &Channel) {
    assert_eq!(keys(channel, V1, request(0)).await.unwrap(), ["a"]);
}

fn http_get(address: &str, path: &str) -> String {
    let (mut stream, mut page) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    page
}

#[tokio::test]
async fn both_versions_and_health_are_served() {
    let (_server, address) = Process::serve(command().arg("--insecure"));
    let channel = connect(&address);
    assert_serves(&channel).await;
    assert_eq!(keys(&channel, V1BETA1, request(0)).await.unwrap(), ["a"]);
    let serving = [0x08, 0x01];
    assert_eq!(call(&channel, HEALTH, Bytes::new()).await.unwrap(), serving[..]);
    assert_eq!(keys(&channel, V1, Bytes::from_static(&[0xff])).await, Err(Code::InvalidArgument));
    assert_serves(&channel).await;
}

#[tokio::test]
async fn reflection_describes_the_real_types() {
    let (_server, address) = Process::serve(command().arg("--insecure"));
    let symbol = "apiextensions.fn.proto.v1beta1.FunctionRunnerService".to_owned();
    let question = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::FileContainingSymbol(symbol)),
    };
    let answers = ServerReflectionClient::new(connect(&address))
        .server_reflection_info(stream::iter([question]))
        .await;
    let answer = answers.unwrap().into_inner().next().await.unwrap().unwrap();
    let Some(MessageResponse::FileDescriptorResponse(files)) = answer.message_response else {
        panic!("{answer:?}")
    };
    assert!(
        String::from_utf8_lossy(&files.file_descriptor_proto[0])
            .contains(".google.protobuf.Struct")
    );
}

#[tokio::test]
async fn tls_requires_a_client_certificate_from_the_ca() {
    let (_server, address) = Process::serve(command().env("TLS_SERVER_CERTS_DIR", TLS_DIR));
    for refused in [
        connect(&address),
        connect_tls(&address, None),
        connect_tls(&address, Some("stranger.crt")),
    ] {
        assert!(call(&refused, V1, request(0)).await.is_err());
    }
    assert_serves(&connect_tls(&address, Some("client.crt"))).await;
}

#[tokio::test]
async fn insecure_wins_over_certificates() {
    let (_server, address) =
        Process::serve(command().args(["--insecure=true", "--tls-certs-dir", "/nowhere"]));
    assert_serves(&connect(&address)).await;
}

#[test]
fn a_server_that_cannot_start_says_what_to_do() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (arguments, advice) in [
        (&["--address", "127.0.0.1:0"][..], "--insecure"),
        (&["--address", "127.0.0.1:0", "--tls-certs-dir", "/nowhere"], "/nowhere/tls.crt"),
        (&["--insecure", "--address", "9443"], "write it like :9443"),
        (&["--insecure", "--address", &taken], "in use"),
    ] {
        let mut server = Process::start(command().args(arguments));
        assert_eq!(server.wait().code(), Some(1));
        assert!(server.log().contains(advice), "{}", server.log());
    }
}

#[tokio::test]
async fn an_address_without_a_host_serves_both_families() {
    // Only a client with our certificate could use the port meanwhile.
    let server = Process::start(command().args(["--address", ":0", "--tls-certs-dir", TLS_DIR]));
    let address = server.address_of("serving");
    let port = address.rsplit(':').next().unwrap();
    assert_serves(&connect_tls(&format!("127.0.0.1:{port}"), Some("client.crt"))).await;
    if TcpListener::bind("[::1]:0").is_ok() {
        assert_serves(&connect_tls(&format!("[::1]:{port}"), Some("client.crt"))).await;
    } else {
        writeln!(std::io::stderr(), "skipped: IPv6, which this machine lacks").unwrap();
    }
}

#[tokio::test]
async fn a_unix_socket_replaces_a_stale_one_and_is_removed() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("function.sock");
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let mut server =
        Process::start(command().args(["--insecure", "--network", "unix", "--address"]).arg(&path));
    assert_serves(&connect(&server.address_of("serving"))).await;
    server.terminate();
    assert!(server.wait().success() && !path.exists());
}

#[tokio::test]
async fn the_size_of_a_request_is_limited() {
    let (_server, address) = Process::serve(command().arg("--insecure"));
    assert_eq!(keys(&connect(&address), V1, request(11 * MIB)).await.unwrap(), ["a"]);

    let (_server, address) =
        Process::serve(command().arg("--insecure").env("MAX_RECV_MESSAGE_SIZE", "1"));
    let (channel, overhead) = (connect(&address), request(MIB / 2).len() - MIB / 2);
    assert_eq!(keys(&channel, V1, request(MIB - overhead)).await.unwrap(), ["a"]);
    let refusal = call(&channel, V1, request(MIB - overhead + 1)).await.unwrap_err();
    assert_eq!(refusal.code(), Code::ResourceExhausted);
    assert!(refusal.message().contains("1 MiB; raise --max-recv-message-size"));
}

#[tokio::test]
async fn more_large_calls_than_fit_in_the_pool_all_finish() {
    let (_server, address) = Process::serve(command().arg("--insecure"));
    let (channel, large) = (connect(&address), request(2 * MIB));
    let outcomes = join_all((0..100).map(|_| keys(&channel, V1, large.clone()))).await;
    assert!(outcomes.into_iter().all(|keys| keys.unwrap() == ["a"]));
}

/// A server whose calls can be counted, and its address.
fn serve_with_metrics() -> (Process, String) {
    Process::serve(command().args(["--insecure", "--metrics-address", "127.0.0.1:0"]))
}

fn await_calls_in_progress(server: &Process, calls: usize) {
    let (metrics, line) = (server.address_of("serving metrics"), format!("in_progress {calls}\n"));
    eventually(|| http_get(&metrics, "/metrics").contains(&line).then_some(()));
}

/// It needs all of both pools. A stall that keeps nobody waiting is ended after two minutes, so
/// the test must give up before that to tell the two apart.
async fn assert_serves_a_huge_call(channel: &Channel) {
    let served = keys(channel, V1, request(63 * MIB));
    let served = tokio::time::timeout(std::time::Duration::from_secs(100), served).await;
    assert_eq!(served.expect("it was held up").unwrap(), ["a"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caller_that_never_reads_is_dropped_once_another_waits() {
    let (server, address) = serve_with_metrics();
    let (deaf, large) = (connect(&address), request(3 * MIB));
    let _unread = join_all((0..40).map(|_| never_read(&deaf, &large))).await;
    await_calls_in_progress(&server, 40);
    assert_serves_a_huge_call(&connect(&address)).await;
    assert_eq!(server.logged("closing a connection that has stalled")["level"], "WARN");
    await_calls_in_progress(&server, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn stalled_uploads_are_dropped_once_another_connection_waits() {
    let (server, address) = serve_with_metrics();
    let (stalled, large) = (connect(&address), request(3 * MIB));
    let _uploads = join_all((0..50).map(|_| stall_upload(&stalled, &large, MIB))).await;
    await_calls_in_progress(&server, 50);
    assert_serves_a_huge_call(&connect(&address)).await;
    await_calls_in_progress(&server, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upload_that_holds_up_its_own_connection_fails_alone() {
    let (server, address) = serve_with_metrics();
    let (channel, large) = (connect(&address), request(3 * MIB));
    // The whole message arrives, but not the end of its stream.
    let upload = stall_upload(&channel, &large, large.len()).await;
    await_calls_in_progress(&server, 1);
    assert_serves_a_huge_call(&channel).await;
    let status = Status::from_header_map(upload.await.unwrap().unwrap().headers()).unwrap();
    assert_eq!(status.code(), Code::DeadlineExceeded);
    assert!(!server.log().contains("closing"));
}

#[tokio::test(flavor = "multi_thread")]
async fn cancelled_calls_leave_nothing_behind() {
    let (server, address) = serve_with_metrics();
    let channel = connect(&address);
    let with_condition = |condition: &str| {
        let rules = json!([{"sequence": [], "condition": condition}]);
        let input = json!({"apiVersion": API_VERSION, "rules": rules});
        encode_request(&json!({"input": input}), 0)
    };
    let endless =
        with_condition("cel.bind(l, lists.range(999), l.all(a, l.all(b, l.all(c, true))))");
    let calls = join_all((0..20).map(|_| never_read(&channel, &endless))).await;
    let metrics = server.address_of("serving metrics");
    eventually(|| http_get(&metrics, "/metrics").contains("\"unary\"} 20\n").then_some(()));
    for call in calls {
        call.abort();
    }
    await_calls_in_progress(&server, 0);
    // Only a full effort reaches the limit, so this needs a turn of each kind.
    let response = call(&channel, V1, with_condition("lists.range(1000000000) == []")).await;
    assert!(fatal(&decode(response.unwrap())).unwrap().contains("work limit"));
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_lets_a_call_in_flight_finish() {
    let (mut server, address) = serve_with_metrics();
    let metrics = server.address_of("serving metrics");
    let message = request(0);
    let (release, released) = tokio::sync::oneshot::channel::<Bytes>();
    let rest = stream::once(async { released.await.unwrap() });
    let response = start_call(&connect(&address), message.len(), rest).await;
    let _silent = TcpStream::connect(&address).unwrap();
    await_calls_in_progress(&server, 1);

    server.terminate();
    eventually(|| http_get(&metrics, "/healthz").contains(" 503 ").then_some(()));
    release.send(message).unwrap();
    let answer = response.await.unwrap().unwrap().into_body().collect().await.unwrap().to_bytes();
    assert_eq!(decode(answer.slice(5..)).desired.unwrap().resources.len(), 1);
    assert!(server.wait().success());
}

#[tokio::test]
async fn metrics_have_the_go_sdks_names() {
    let (server, address) =
        Process::serve(command().arg("--insecure").env("METRICS_ADDRESS", "127.0.0.1:0"));
    let channel = connect(&address);
    assert_serves(&channel).await;
    call(&channel, V1, encode_request(&json!({"input": {"rulez": []}}), 0)).await.unwrap();
    call(&channel, V1, Bytes::from_static(&[0xff])).await.unwrap_err();

    let page = http_get(&server.address_of("serving metrics"), "/metrics");
    let labels = r#"grpc_method="RunFunction",grpc_service="apiextensions.fn.proto.v1.FunctionRunnerService",grpc_type="unary"}"#;
    for line in [
        format!("grpc_server_started_total{{{labels} 3"),
        format!("grpc_server_msg_received_total{{{labels} 3"),
        format!("grpc_server_msg_sent_total{{{labels} 2"),
        format!("grpc_server_handled_total{{grpc_code=\"OK\",{labels} 2"),
        format!("grpc_server_handled_total{{grpc_code=\"InvalidArgument\",{labels} 1"),
        format!("grpc_server_handling_seconds_count{{{labels} 3"),
        "function_rollout_fatal_results_total 1".to_owned(),
    ] {
        assert!(page.lines().any(|found| found == line), "{line} is not in {page}");
    }
}

#[tokio::test]
async fn a_metrics_port_that_is_taken_is_only_a_warning() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, address) = Process::serve(command().args([
        "--insecure",
        "--metrics-address",
        &taken.local_addr().unwrap().to_string(),
    ]));
    assert_eq!(server.logged("cannot serve metrics")["level"], "WARN");
    assert_serves(&connect(&address)).await;
}

#[tokio::test]
async fn no_planted_secret_reaches_logs_results_conditions_or_status() {
    const SECRET: &str = "Planted Secret";
    let (server, address) = Process::serve(command().args(["--insecure", "--debug"]));
    let bucket = json!({
        "apiVersion": "storage.gcp.upbound.io/v1beta2", "kind": "Bucket", "metadata": {"name": "n", "labels": {"k": SECRET}},
        "spec": {"secret": SECRET, "forProvider": {"labels": {"k": SECRET, "other": "x"}}},
        "status": {"conditions": [{"type": "Synced", "status": "False", "reason": "Failed", "message": SECRET}]},
    });
    let resource = json!({"resource": bucket, "connectionDetails": {"password": SECRET}});
    let pod = |value: &str| json!([{"name": "c", "resource": {"apiVersion": "v1", "kind": "Pod", "spec": value}}]);
    let entry = json!({"name": "r", "project": "p", "unitKind": "u", "labels": {"k": SECRET}, "annotations": {"k": "${context.k}"}});
    let cases: [(Json, bool); 11] = [
        (
            json!({"rules": [{"sequence": ["a", "b"]}], "labels": {"inherit": [".*"]}, "rolloutKinds": [entry]}),
            false,
        ),
        (
            json!({"groups": [{"name": "g", "members": [".*"], "pacing": {"maxConcurrent": 1}}]}),
            false,
        ),
        (
            json!({"templates": {"inline": {"t": {"k": SECRET}}, "apply": [{"match": ["a"], "names": ["t"]}]}}),
            false,
        ),
        (json!({"resources": pod("${observed.resources.a.connection_details.password}")}), false),
        (json!({"resources": pod("${int(xr.spec.secret)}")}), true),
        (json!({"resources": pod("${context[context.k]}")}), false),
        (json!({"labels": {"onInvalid": "reject"}}), true),
        (json!({"labels": {"rename": {"other": "k"}}}), true),
        (json!({"labels": {"defaults": {"k": [SECRET]}}}), true),
        (
            json!({"groups": [{"name": "g", "replicas": "${context.k}", "template": {"apiVersion": "v1", "kind": "Pod"}}]}),
            false,
        ),
        (
            json!({"rolloutKinds": [{"name": "r", "project": "${context.k}", "unitKind": "u"}]}),
            false,
        ),
    ];
    let mut reported = String::new();
    for (mut input, is_fatal) in cases {
        (input["apiVersion"], input["statusField"]) = (API_VERSION.into(), "rollout".into());
        let request = json!({
            "input": input, "context": {"k": SECRET}, "credentials": {"cloud": {"key": SECRET}},
            "observed": {"composite": resource, "resources": {"a": resource}},
            "desired": {"resources": {"a": resource, "b": resource}},
        });
        let response =
            decode(call(&connect(&address), V1, encode_request(&request, 0)).await.unwrap());
        assert_eq!(fatal(&response).is_some(), is_fatal, "{input}: {:?}", response.results);
        reported.extend([format!(
            "{:?}",
            (response.results, response.conditions, response.desired.unwrap().composite)
        )]);
    }
    let log = server.log();
    assert_eq!(log.matches(r#""message":"ran""#).count(), 11);
    assert!(!(reported + &log).to_lowercase().contains("planted"));
}
