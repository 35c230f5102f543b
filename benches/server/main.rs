//! Server CPU, latency and memory for each request, beside an echo server that decodes nothing.
//!
//! `cargo bench --bench server -- --help`

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark stops at its first surprise"
)]

mod chart;
mod echo;
mod measure;
#[path = "../../tests/support/mod.rs"]
mod support;
mod workload;

use std::{net::TcpListener, path::PathBuf, time::Duration};

use clap::Parser;

use self::{
    measure::{Figures, Target},
    workload::Scenario,
};

#[derive(Parser)]
struct Args {
    /// Another function's binary to measure on the scenarios that function-sequencer can run.
    #[arg(long, value_name = "BINARY")]
    peer: Vec<PathBuf>,
    /// The same for a function that is running already, without TLS. With =PID, its CPU and memory too.
    #[arg(long, value_name = "HOST:PORT[=PID]")]
    address: Vec<String>,
    /// Another build of function-rollout, to measure on every scenario.
    #[arg(long, value_name = "BINARY")]
    baseline: Option<PathBuf>,
    /// Default: all.
    #[arg(long, value_enum, value_delimiter = ',')]
    scenario: Vec<Scenario>,
    /// Resources in a request. Default: each scenario's own.
    #[arg(long, value_delimiter = ',')]
    resources: Vec<usize>,
    /// How long to call each server for each row.
    #[arg(long, default_value = "3")]
    seconds: f64,
    /// Also draw the CPU figures as SVG.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[arg(long, hide = true)]
    echo: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Row {
    case: String,
    server: String,
    figures: Figures,
}

fn main() {
    let args = Args::parse();
    if let Some(address) = &args.echo {
        return echo::serve(address);
    }
    // The Go SDK serves metrics on every interface unless this port is taken.
    let _metrics_port = TcpListener::bind("127.0.0.1:8080");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let all = <Scenario as clap::ValueEnum>::value_variants();

    println!(
        "| Scenario | Resources | Request | Server | CPU per call | × echo | p50 | p99 | Idle | Peak |"
    );
    println!("|---|--:|--:|---|--:|--:|--:|--:|--:|--:|");
    let mut rows = Vec::new();
    for scenario in if args.scenario.is_empty() { all } else { &args.scenario } {
        for &size in if args.resources.is_empty() { scenario.sizes() } else { &args.resources } {
            let mut targets = vec![Target::echo(), Target::binary(support::BINARY.as_ref())];
            targets.extend(args.baseline.as_deref().map(Target::binary));
            if scenario.suits_peers(size) {
                targets.extend(args.peer.iter().map(|binary| Target::binary(binary)));
                targets.extend(args.address.iter().map(|address| Target::running(address)));
            }
            let requests = scenario.requests(size);
            let measured = runtime.block_on(measure::compare(
                &targets,
                &requests,
                Duration::from_secs_f64(args.seconds),
            ));
            let floor = measured[0].cpu;
            for (target, figures) in targets.iter().zip(measured) {
                let kilobytes = requests[0].len() / 1000;
                println!(
                    "| {scenario} | {size} | {kilobytes} kB | {} | {} |",
                    target.name,
                    figures.cells(floor)
                );
                rows.push(Row {
                    case: format!("{scenario}, {size}"),
                    server: target.name.clone(),
                    figures,
                });
            }
        }
    }
    if let Some(path) = args.chart {
        std::fs::write(path, chart::svg(&rows)).unwrap();
    }
}
