//! The server's flags, which are those of a function built on the Go SDK.

use std::process::ExitCode;

use clap::ArgAction;
use rollout_base::limits::MIB;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::Exit;
use crate::{
    server,
    server::{Config, Network},
};

#[derive(clap::Args)]
#[allow(clippy::doc_markdown, reason = "it is help text")]
pub struct Args {
    /// Log every call.
    #[arg(short, long, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(
        default_value = "false",
        default_missing_value = "true",
        hide_possible_values = true,
        hide_default_value = true
    )]
    debug: bool,
    /// Serve without TLS, even if there are certificates.
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(
        default_value = "false",
        default_missing_value = "true",
        hide_possible_values = true,
        hide_default_value = true
    )]
    insecure: bool,
    /// The directory with tls.crt and tls.key, and the ca.crt that clients are verified by.
    #[arg(long, env = "TLS_SERVER_CERTS_DIR", value_name = "DIR", alias = "tls-server-certs-dir")]
    tls_certs_dir: Option<String>,
    /// Where to listen: [HOST]:PORT, or a socket's path.
    #[arg(long, default_value = ":9443")]
    address: String,
    /// The kind of address.
    #[arg(long, value_enum, default_value = "tcp")]
    network: Network,
    /// The largest request, in MiB.
    #[arg(long, env = "MAX_RECV_MESSAGE_SIZE", value_name = "MIB", default_value = "64")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..4096))]
    max_recv_message_size: u16,
    /// Where to serve /metrics and /healthz over HTTP. Empty turns them off.
    #[arg(long, env = "METRICS_ADDRESS", value_name = "ADDRESS", default_value = ":8080")]
    metrics_address: String,
}

pub fn run(args: Args) -> Result<ExitCode, Exit> {
    let certificates = match args.tls_certs_dir.filter(|directory| !directory.is_empty()) {
        _ if args.insecure => None,
        Some(directory) => Some(directory.into()),
        None => {
            return Err(Exit::failed(
                "there are no TLS certificates: pass --tls-certs-dir or set TLS_SERVER_CERTS_DIR, as \
                 Crossplane does, or pass --insecure to serve without TLS. For the other commands, see --help",
            ));
        }
    };
    start_logging(args.debug);
    server::serve(Config {
        network: args.network,
        address: args.address,
        certificates,
        max_request_bytes: usize::from(args.max_recv_message_size) * MIB,
        metrics_address: Some(args.metrics_address).filter(|address| !address.is_empty()),
    })
    .map_err(Exit::failed)?;
    Ok(ExitCode::SUCCESS)
}

fn start_logging(debug: bool) {
    let level = if debug { Level::DEBUG } else { Level::INFO };
    // tonic's debug lines tell why a handshake failed. Those of the layers below it hold frames.
    let targets = Targets::new()
        .with_default(Level::WARN)
        .with_target(env!("CARGO_CRATE_NAME"), level)
        .with_target("tonic::transport", level);
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    tracing_subscriber::registry()
        .with(json.with_writer(std::io::stderr).log_internal_errors(false))
        .with(targets)
        .init();
    // A panic's own message could quote a request.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "panicked");
    }));
}
