//! Prometheus metrics under the Go SDK's names, and a health check for the kubelet, whose gRPC
//! probe can't speak TLS.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use http::{StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};
use rollout_core::kube::ledger::RolloutState;
use rollout_wire::{Request, Response, SERVICES};
use tonic::Code;

use super::listen::{self, Network};

/// Prometheus's default buckets, and three below them, where most of our calls are.
const BUCKETS: [f64; 14] =
    [0.000_25, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
/// Ten minutes, an hour, four hours and a day.
const WAIT_BUCKETS: [f64; 4] = [600.0, 3_600.0, 14_400.0, 86_400.0];

type Labels = Vec<(&'static str, String)>;

/// The series of one version of the service.
struct Series {
    started: Counter,
    received: Counter,
    sent: Counter,
    succeeded: Counter,
    seconds: Histogram,
}

pub struct Metrics {
    registry: Registry,
    series: [Series; 2],
    handled: Family<Labels, Counter>,
    fatal_results: Counter,
    waits: Family<[(&'static str, &'static str); 1], Histogram>,
    in_progress: Gauge,
    is_draining: AtomicBool,
}

fn labels(version: usize, code: Option<Code>) -> Labels {
    // As grpc-go spells them.
    let code = code.map(|code| match code {
        Code::Ok => "OK".to_owned(),
        Code::Cancelled => "Canceled".to_owned(),
        other => format!("{other:?}"),
    });
    let fixed = [
        ("grpc_method", "RunFunction"),
        ("grpc_service", SERVICES[version]),
        ("grpc_type", "unary"),
    ];
    code.map(|code| ("grpc_code", code))
        .into_iter()
        .chain(fixed.map(|(name, value)| (name, value.to_owned())))
        .collect()
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::default();
        let [started, handled, received, sent] = [
            ("grpc_server_started", "Calls begun"),
            ("grpc_server_handled", "Calls ended, by status"),
            ("grpc_server_msg_received", "Requests received"),
            ("grpc_server_msg_sent", "Responses sent"),
        ]
        .map(|(name, help)| {
            let family = Family::<Labels, Counter>::default();
            registry.register(name, help, family.clone());
            family
        });
        let seconds = Family::<Labels, Histogram>::new_with_constructor(|| Histogram::new(BUCKETS));
        registry.register(
            "grpc_server_handling_seconds",
            "Time from a call's start to its response",
            seconds.clone(),
        );
        let (fatal_results, in_progress) = (Counter::default(), Gauge::default());
        registry.register(
            "function_rollout_fatal_results",
            "Responses with a Fatal result",
            fatal_results.clone(),
        );
        registry.register(
            "function_rollout_calls_in_progress",
            "Calls begun and not yet answered",
            in_progress.clone(),
        );
        let waits = Family::<_, Histogram>::new_with_constructor(|| Histogram::new(WAIT_BUCKETS));
        registry.register(
            "function_rollout_wait_seconds",
            "Calls for a rollout that is not released, by how long its report has read the same",
            waits.clone(),
        );
        let series = [0, 1].map(|version| Series {
            started: started.get_or_create_owned(&labels(version, None)),
            received: received.get_or_create_owned(&labels(version, None)),
            sent: sent.get_or_create_owned(&labels(version, None)),
            succeeded: handled.get_or_create_owned(&labels(version, Some(Code::Ok))),
            seconds: seconds.get_or_create_owned(&labels(version, None)),
        });
        Self {
            registry,
            series,
            handled,
            fatal_results,
            waits,
            in_progress,
            is_draining: AtomicBool::new(false),
        }
    }
}

impl Metrics {
    pub fn start(self: &Arc<Self>, version: usize) -> CallRecord {
        self.series[version].started.inc();
        self.series[version].received.inc();
        self.in_progress.inc();
        CallRecord { metrics: Arc::clone(self), version, start: Some(Instant::now()) }
    }

    pub fn count_response(&self, request: &Request, response: &Response, now: i64) {
        self.fatal_results.inc_by(u64::from(response.fatal().is_some()));
        let of_fleet = || Some((response.output.as_ref()?.str(&["state"]).parse().ok()?, None));
        let reported = RolloutState::of_xr(&request.observed.xr()).or_else(of_fleet);
        if let Some((state, since)) = reported.filter(|it| it.0 != RolloutState::Released) {
            let seconds = since.and_then(|since| u32::try_from(now.saturating_sub(since)).ok());
            self.waits
                .get_or_create(&[("state", state.into())])
                .observe(seconds.unwrap_or(0).into());
        }
    }

    /// Resolves once no call has been in progress for long enough to flush the last response. A
    /// connection that never spoke would otherwise hold up a drain.
    pub async fn stays_idle(&self) {
        const CHECKS: usize = 20;
        let mut idle_checks = 0;
        while idle_checks < CHECKS {
            tokio::time::sleep(Duration::from_millis(100)).await;
            idle_checks = if self.in_progress.get() == 0 { idle_checks + 1 } else { 0 };
        }
    }

    pub fn mark_draining(&self) {
        self.is_draining.store(true, Ordering::Relaxed);
    }

    fn page(&self, path: &str) -> http::Response<String> {
        let mut content_type = "text/plain";
        let (status, body) = match path {
            "/healthz" if self.is_draining.load(Ordering::Relaxed) => {
                (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into())
            }
            "/healthz" => (StatusCode::OK, "ok\n".into()),
            "/metrics" => {
                let mut text = String::new();
                let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
                content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
                (StatusCode::OK, text)
            }
            _ => (StatusCode::NOT_FOUND, "try /metrics or /healthz\n".into()),
        };
        http::Response::builder()
            .status(status)
            .header(CONTENT_TYPE, content_type)
            .body(body)
            .unwrap_or_default()
    }
}

/// One call in progress. If it is dropped unfinished, the caller has given up.
pub struct CallRecord {
    metrics: Arc<Metrics>,
    version: usize,
    start: Option<Instant>,
}

impl CallRecord {
    pub fn finish(&mut self, code: Code) {
        let Some(start) = self.start.take() else { return };
        let series = &self.metrics.series[self.version];
        series.seconds.observe(start.elapsed().as_secs_f64());
        if code == Code::Ok {
            series.sent.inc();
            series.succeeded.inc();
        } else {
            self.metrics.handled.get_or_create(&labels(self.version, Some(code))).inc();
        }
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        self.finish(Code::Cancelled);
        self.metrics.in_progress.dec();
    }
}

/// The function works without metrics, so a port that is taken is only a warning.
pub fn spawn_server(address: &str, metrics: Arc<Metrics>) {
    let listener = match listen::tcp(Network::Tcp, address) {
        Ok(listener) => listener,
        Err(error) => return tracing::warn!(address, %error, "cannot serve metrics"),
    };
    tracing::info!(
        address = listener.local_addr().ok().map(|address| address.to_string()),
        "serving metrics"
    );
    tokio::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of file descriptors, most likely. Trying at once would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let metrics = Arc::clone(&metrics);
            let service = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(metrics.page(request.uri().path())))
            });
            tokio::spawn(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .serve_connection(TokioIo::new(stream), service),
            );
        }
    });
}
