//! Server CPU, latency and memory for each request, beside an echo server that decodes nothing.
//!
//! `cargo bench --bench server -- --help`

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a benchmark stops at its first surprise"
)]

mod changes;
mod chart;
mod composing;
mod echo;
mod measure;
mod objects;
#[path = "../../tests/support/mod.rs"]
mod support;
mod workload;

use std::{net::TcpListener, path::PathBuf, time::Duration};

use bytes::Bytes;
use clap::Parser;

use self::{
    measure::{Figures, Target},
    workload::{Program, Scenario},
};

/// The echo server runs in this program, and must have what ours has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Args {
    /// A binary named function-go-templating or function-kro, or one that takes function-sequencer's input.
    #[arg(long, value_name = "BINARY")]
    peer: Vec<PathBuf>,
    /// A function with function-sequencer's input that is running already, without TLS. With =PID, its CPU and memory too.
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
            let targets = targets(&args, *scenario, size);
            let measured =
                runtime.block_on(measure::compare(&targets, Duration::from_secs_f64(args.seconds)));
            let floor = measured[0].cpu;
            for ((target, requests), figures) in targets.iter().zip(measured) {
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

/// The servers that can run the scenario, each with its requests. The echo server is the first.
fn targets(args: &Args, scenario: Scenario, size: usize) -> Vec<(Target, Vec<Bytes>)> {
    let own = scenario.requests(Program::Rollout, size).unwrap();
    let builds = [support::BINARY.as_ref()].into_iter().chain(args.baseline.as_deref());
    let builds = [Target::echo()].into_iter().chain(builds.map(Target::binary));
    let mut targets: Vec<_> = builds.map(|target| (target, own.clone())).collect();
    for binary in &args.peer {
        let program = Program::by_name(&binary.file_name().unwrap().to_string_lossy());
        targets.extend(scenario.requests(program, size).map(|it| (Target::binary(binary), it)));
    }
    for address in &args.address {
        let requests = scenario.requests(Program::Sequencer, size);
        targets.extend(requests.map(|it| (Target::running(address), it)));
    }
    targets
}
