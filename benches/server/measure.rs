//! Calls servers one request at a time, in turns, so that a noisy moment hits them all.

use std::{
    net::{TcpListener, TcpStream},
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use bytes::Bytes;

use crate::support::{
    grpc::{V1, call, connect, decode, fatal},
    process::{Process, cpu_time, eventually, memory_mib},
};

const TURNS: u32 = 5;
const ECHO: &str = "echo";

pub struct Target {
    pub name: String,
    address: String,
    pid: Option<u32>,
    _process: Option<Process>,
}

impl Target {
    pub fn echo() -> Self {
        Self::start(ECHO, Command::new(std::env::current_exe().unwrap()).arg("--echo"))
    }

    pub fn binary(path: &Path) -> Self {
        let mut command = Command::new(path);
        command.env("METRICS_ADDRESS", "").args([
            "--insecure",
            "--max-recv-message-size",
            "128",
            "--address",
        ]);
        Self::start(&path.file_name().unwrap().to_string_lossy(), &mut command)
    }

    pub fn running(spec: &str) -> Self {
        let (address, pid) =
            spec.split_once('=').map_or((spec, None), |(address, pid)| (address, Some(pid)));
        let pid = pid.map(|pid| pid.parse().expect("the PID is not a number"));
        Self { name: address.to_owned(), address: address.to_owned(), pid, _process: None }
    }

    /// The command's last argument takes the address.
    fn start(name: &str, command: &mut Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let process = Process::start(command.arg(&address));
        eventually(|| TcpStream::connect(&address).ok());
        Self { name: name.to_owned(), address, pid: Some(process.id()), _process: Some(process) }
    }
}

pub struct Figures {
    /// For each call.
    pub cpu: Option<Duration>,
    /// Sorted.
    latencies: Vec<Duration>,
    idle_mib: Option<f64>,
    peak_mib: Option<f64>,
}

pub fn milliseconds(time: Duration) -> String {
    let time = time.as_secs_f64() * 1e3;
    let decimals = [100.0, 10.0, 1.0].iter().filter(|bound| time < **bound).count();
    format!("{time:.decimals$} ms")
}

impl Figures {
    pub fn cells(&self, floor: Option<Duration>) -> String {
        let percentile = |percent: usize| {
            Some(milliseconds(self.latencies[(self.latencies.len() - 1) * percent / 100]))
        };
        let ratio =
            self.cpu.zip(floor).map(|(cpu, floor)| format!("{:.2}", cpu.div_duration_f64(floor)));
        let [idle, peak] =
            [self.idle_mib, self.peak_mib].map(|mib| mib.map(|mib| format!("{mib:.1} MiB")));
        [self.cpu.map(milliseconds), ratio, percentile(50), percentile(99), idle, peak]
            .map(|cell| cell.unwrap_or("n/a".into()))
            .join(" | ")
    }
}

pub async fn compare(targets: &[(Target, Vec<Bytes>)], each_for: Duration) -> Vec<Figures> {
    let (mut runs, mut resources) = (Vec::new(), None);
    for (target, requests) in targets {
        let idle_mib = target.pid.and_then(|pid| memory_mib(pid, "VmRSS"));
        let channel = connect(&target.address);
        for request in requests.iter().take(2) {
            let response = call(&channel, V1, request.clone()).await.unwrap();
            // A Fatal result, or fewer resources than the others send, would be quick and unfair.
            if target.name != ECHO {
                let response = decode(response);
                assert_eq!(fatal(&response), None, "from {}", target.name);
                let sent = response.desired.unwrap().resources.len();
                assert_eq!(sent, *resources.get_or_insert(sent), "from {}", target.name);
            }
        }
        let figures = Figures {
            cpu: target.pid.and_then(cpu_time),
            latencies: Vec::new(),
            idle_mib,
            peak_mib: None,
        };
        runs.push((channel, requests.iter().cycle(), figures));
    }
    for _ in 0..TURNS {
        for (channel, requests, figures) in &mut runs {
            let turn = Instant::now();
            while turn.elapsed() < each_for / TURNS {
                let start = Instant::now();
                call(channel, V1, requests.next().unwrap().clone()).await.unwrap();
                figures.latencies.push(start.elapsed());
            }
        }
    }
    let finish = |(target, (_, _, mut figures)): (&Target, (_, _, Figures))| {
        let spent = target
            .pid
            .and_then(cpu_time)
            .zip(figures.cpu)
            .and_then(|(after, before)| after.checked_sub(before));
        figures.cpu = spent.map(|spent| spent / u32::try_from(figures.latencies.len()).unwrap());
        figures.latencies.sort();
        Figures { peak_mib: target.pid.and_then(|pid| memory_mib(pid, "VmHWM")), ..figures }
    };
    targets.iter().map(|it| &it.0).zip(runs).map(finish).collect()
}
