//! Serves the function over gRPC, with health, reflection and metrics.

mod admission;
mod codec;
mod connection;
mod listen;
mod metrics;
mod runner;
mod service;
mod stall;
mod tls;
mod transfer;
#[cfg(unix)]
mod unix_socket;

use std::{error::Error, io, path::PathBuf, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
pub use listen::Network;
use rollout_base::{limits, limits::MIB};
use rollout_wire::{DESCRIPTORS, SERVICES};
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{ctrl_c, ctrl_close};
use tokio::sync::oneshot;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};
use tonic_health::{ServingStatus, server::HealthReporter};

use self::{
    admission::{FULL_TURNS, MEDIUM_TURNS, Pools},
    connection::Connection,
    listen::Listener,
    runner::Runner,
    service::Dispatch,
};

/// Crossplane makes up to 100 calls at once on one connection.
const MAX_STREAMS: u32 = 256;
const STREAM_WINDOW: u32 = 256 * 1024;
/// Calls that wait for admission leave their windows full, and must not starve those that run.
const CONNECTION_WINDOW: u32 = (MAX_STREAMS + 1) * STREAM_WINDOW;

/// A peer that has been silent for this long is pinged, and has as long again to answer.
const KEEPALIVE: Duration = Duration::from_secs(20);

/// Kubernetes kills a pod 30 seconds after SIGTERM.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);
const MAX_WORKERS: usize = 8;

pub struct Config {
    pub network: Network,
    pub address: String,
    /// `None` serves without TLS.
    pub certificates: Option<PathBuf>,
    pub max_request_bytes: usize,
    pub metrics_address: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {address}: {source}")]
    Listen { address: String, source: io::Error },
    #[error(
        "cannot use {path}: {why}; the certificate directory must hold tls.crt, tls.key and ca.crt in PEM form"
    )]
    Certificates { path: PathBuf, why: String },
    #[error("cannot serve: {0}")]
    Other(String),
}

/// The error with its causes, which tonic's own text leaves out.
fn explain(error: impl Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

fn other(error: impl Error) -> ServeError {
    ServeError::Other(explain(error))
}

/// Serves until SIGTERM or SIGINT, and then finishes the calls in flight.
pub fn serve(config: Config) -> Result<(), ServeError> {
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .max_blocking_threads(MEDIUM_TURNS + FULL_TURNS)
        .thread_stack_size(limits::STACK_BYTES + MIB)
        .enable_all()
        .build()
        .map_err(other)?;
    let outcome = runtime.block_on(run(config, Arc::default()));
    runtime.shutdown_background();
    outcome
}

async fn run(config: Config, runner: Arc<Runner>) -> Result<(), ServeError> {
    #[cfg(unix)]
    let (terminate, interrupt) = (signal(SignalKind::terminate()), signal(SignalKind::interrupt()));
    #[cfg(windows)]
    let (terminate, interrupt) = (ctrl_close(), ctrl_c());
    let (mut terminate, mut interrupt) = (terminate.map_err(other)?, interrupt.map_err(other)?);
    let mut server = Server::builder()
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE));
    if let Some(directory) = &config.certificates {
        server = tls::require_client_certificates(server, directory)?;
    }
    let (mut health, health_service) = tonic_health::server::health_reporter();
    set_health(&health, ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let others = Routes::new(health_service)
        .add_service(reflection().build_v1().map_err(other)?)
        .add_service(reflection().build_v1alpha().map_err(other)?)
        .prepare();
    let dispatch = Dispatch {
        runner: Arc::clone(&runner),
        max_request_bytes: config.max_request_bytes,
        others,
    };

    let listener = Listener::bind(config.network, &config.address)
        .map_err(|source| ServeError::Listen { address: config.address.clone(), source })?;
    if let Some(address) = &config.metrics_address {
        metrics::spawn_server(address, Arc::clone(&runner.metrics));
    }
    let tls = config.certificates.is_some();
    tracing::info!(
        address = listener.address(),
        tls,
        version = env!("CARGO_PKG_VERSION"),
        "serving"
    );

    let (stop, stopped) = oneshot::channel();
    let stopped = async { stopped.await.unwrap_or(()) };
    let pools = Arc::<Pools>::default();
    let mut serving = std::pin::pin!(async {
        match listener {
            Listener::Tcp(listener) => {
                // TCP's keepalive finds a peer that vanished before it spoke HTTP/2.
                let incoming = TcpIncoming::from(listener)
                    .with_nodelay(Some(true))
                    .with_keepalive(Some(KEEPALIVE))
                    .map_ok(|socket| Connection::new(socket, &pools));
                server.serve_with_incoming_shutdown(dispatch, incoming, stopped).await
            }
            #[cfg(unix)]
            Listener::Unix(socket) => {
                let incoming = socket.incoming().map_ok(|socket| Connection::new(socket, &pools));
                server.serve_with_incoming_shutdown(dispatch, incoming, stopped).await
            }
        }
    });
    tokio::select! {
        outcome = &mut serving => return outcome.map_err(other),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }

    tracing::info!("draining");
    runner.metrics.mark_draining();
    set_health(&health, ServingStatus::NotServing).await;
    for service in SERVICES.into_iter().chain([""]) {
        // This ends the streams of those who watch.
        health.clear_service_status(service).await;
    }
    let _ = stop.send(());
    tokio::select! {
        outcome = &mut serving => outcome.map_err(other)?,
        () = runner.metrics.stays_idle() => {}
        () = tokio::time::sleep(DRAIN_TIMEOUT) => tracing::warn!("some calls did not finish in time"),
    }
    Ok(())
}

async fn set_health(health: &HealthReporter, status: ServingStatus) {
    for service in SERVICES.into_iter().chain([""]) {
        health.set_service_status(service, status).await;
    }
}
