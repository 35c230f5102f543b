//! A server in a process of its own.

use std::{
    fs,
    process::{Child, Command, ExitStatus, Stdio},
    thread::sleep,
    time::Duration,
};

use serde_json::Value as Json;
use tempfile::NamedTempFile;

use super::BINARY;

/// Killed when it is dropped.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

/// Our binary, with nothing from the caller's environment, and metrics off.
pub fn command() -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().env("METRICS_ADDRESS", "");
    command
}

/// Polls for a minute at most, which only a failure takes.
#[track_caller]
pub fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let found = (0..6_000).find_map(|_| {
        let found = probe();
        if found.is_none() {
            sleep(Duration::from_millis(10));
        }
        found
    });
    found.expect("it never happened")
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stdout(Stdio::null()).stderr(log.reopen().unwrap()).spawn();
        Self {
            child: child.unwrap_or_else(|error| {
                panic!("cannot start {}: {error}", command.get_program().display())
            }),
            log,
        }
    }

    /// Starts our server on a free port, and returns its address too.
    pub fn serve(command: &mut Command) -> (Self, String) {
        let process = Self::start(command.args(["--address", "127.0.0.1:0"]));
        let address = process.address_of("serving");
        (process, address)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Waits for the log line with this message.
    #[track_caller]
    pub fn logged(&self, message: &str) -> Json {
        eventually(|| {
            self.log()
                .lines()
                .filter_map(|line| line.parse::<Json>().ok())
                .find(|line| line["message"] == message)
        })
    }

    #[track_caller]
    pub fn address_of(&self, message: &str) -> String {
        self.logged(message)["address"].as_str().unwrap().to_owned()
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -TERM {}", self.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// User and system time. `None` where there is no `/proc`.
pub fn cpu_time(pid: u32) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).map(str::parse::<u64>);
    // Linux reports hundredths of a second.
    Some(Duration::from_millis(10 * ticks.sum::<Result<u64, _>>().ok()?))
}

/// `VmRSS` is the resident memory now, and `VmHWM` its peak.
pub fn memory_mib(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find(|line| line.starts_with(field))?.split_whitespace().nth(1)?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}
