//! Runs functions through the `docker` or `podman` command, and removes their containers again.

use std::{
    io::{self, ErrorKind, IsTerminal, Write},
    net::SocketAddr,
    process::{Output, Stdio},
    time::{Duration, SystemTime},
};

use rollout_base::fault::quote;
use rollout_wire::short_hash;
use tokio::{process::Command, sync::watch, time::timeout};

use super::declared::Image;

const ENGINES: [&str; 2] = ["docker", "podman"];
const PORT: &str = "9443";
/// Creating a container may pull its image.
const PULL_TIMEOUT: Duration = Duration::from_mins(10);
const COMMAND_TIMEOUT: Duration = Duration::from_mins(1);
const LOG_LINES: &str = "10";
#[cfg(windows)]
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub struct Container {
    name: String,
    pub address: String,
}

pub struct Containers {
    /// `None` until one is found.
    engine: Option<String>,
    /// Those that may exist. Each is listed before the engine hears of it.
    names: Vec<String>,
    /// The number of the signal that has asked the process to end. `None` while none is caught.
    signals: Option<watch::Receiver<Option<i32>>>,
}

impl Containers {
    pub fn new(engine: Option<String>) -> Self {
        Self { engine, names: Vec::new(), signals: None }
    }

    /// Ends at a signal. They are caught from the first container on, so that it can be removed.
    pub fn interrupted(
        &mut self,
        starts_container: bool,
    ) -> Result<impl Future<Output = ()> + use<>, String> {
        if starts_container && self.signals.is_none() {
            let caught = catch_signals().map_err(|error| format!("cannot be started: {error}"));
            self.signals = Some(caught?);
        }
        let signals = self.signals.clone();
        Ok(async move {
            match signals {
                Some(mut signals) => drop(signals.wait_for(Option::is_some).await),
                None => std::future::pending().await,
            }
        })
    }

    pub fn signal(&self) -> Option<i32> {
        *self.signals.as_ref()?.borrow()
    }

    /// An error completes "function NAME …".
    pub async fn start(&mut self, image: &Image) -> Result<Container, String> {
        let started = self.create_and_start(image).await;
        started.map_err(|why| format!("cannot be started from {}: {why}", quote(&image.reference)))
    }

    async fn create_and_start(&mut self, image: &Image) -> Result<Container, String> {
        if self.engine.is_none() {
            self.engine = Some(find_engine().await?.to_owned());
        }
        let unique = format!("{} {:?}", std::process::id(), SystemTime::now());
        let name = format!("function-rollout-plan-{}", short_hash(&[&unique], 12));
        self.names.push(name.clone());
        if io::stderr().is_terminal() {
            let _ = writeln!(io::stderr(), "Starting {}", quote(&image.reference));
        }

        // Apart from starting, so that a creation which is cut short leaves nothing running.
        let (publish, pull) = (format!("127.0.0.1::{PORT}"), format!("--pull={}", image.pull));
        let mut create = vec!["create", "--name", &name, "--publish", &publish, &pull];
        create.extend(image.environment.iter().flat_map(|pair| ["--env", pair]));
        create.extend([&image.reference, "--insecure"]);
        self.run(&create, PULL_TIMEOUT).await?;
        self.run(&["start", &name], COMMAND_TIMEOUT).await?;

        let ports = self.run(&["port", &name, &format!("{PORT}/tcp")], COMMAND_TIMEOUT).await;
        let published = ports.iter().flat_map(|ports| ports.stdout.split(|byte| *byte == b'\n'));
        let address = published
            .filter_map(|line| str::from_utf8(line).ok()?.trim().parse::<SocketAddr>().ok())
            .find(|address| address.ip().is_loopback());
        let container = Container { name, address: String::new() };
        match address {
            Some(address) => Ok(Container { address: address.to_string(), ..container }),
            None => Err(format!(
                "it has exited, or has no port on loopback{}",
                self.last_words(&container).await
            )),
        }
    }

    pub async fn is_running(&self, container: &Container) -> bool {
        let inspect = ["inspect", "--format", "{{.State.Running}}", &container.name];
        let state = self.run(&inspect, COMMAND_TIMEOUT).await;
        state.is_ok_and(|state| state.stdout.trim_ascii() == b"true")
    }

    /// The end of its log, to end a message with.
    pub async fn last_words(&self, container: &Container) -> String {
        let log = self.run(&["logs", "--tail", LOG_LINES, &container.name], COMMAND_TIMEOUT).await;
        let log = log.map(|log| [log.stdout, log.stderr].concat()).unwrap_or_default();
        match String::from_utf8_lossy(&log).trim() {
            "" => String::new(),
            log => format!(". Its log ends with:\n{log}"),
        }
    }

    pub async fn remove_all(&mut self) {
        for name in std::mem::take(&mut self.names) {
            // Podman would wait ten seconds before it kills.
            let _ = self.run(&["kill", &name], COMMAND_TIMEOUT).await;
            let removed = self.run(&["rm", "--force", &name], COMMAND_TIMEOUT).await;
            let exists = || async { self.run(&["inspect", &name], COMMAND_TIMEOUT).await.is_ok() };
            if let Err(why) = removed
                && exists().await
            {
                let why = crate::printable(&why);
                let _ = writeln!(io::stderr(), "warning: the container {name} is left: {why}");
            }
        }
    }

    async fn run(&self, arguments: &[&str], limit: Duration) -> Result<Output, String> {
        let engine = self.engine.as_deref().unwrap_or_default();
        let what = format!("{engine} {}", arguments.first().unwrap_or(&""));
        match timeout(limit, command(engine).args(arguments).output()).await {
            Ok(Ok(output)) if output.status.success() => Ok(output),
            Ok(Ok(output)) => {
                Err(format!("{what} failed: {}", String::from_utf8_lossy(&output.stderr).trim()))
            }
            Ok(Err(error)) => Err(format!("cannot run {engine}: {error}")),
            Err(_) => Err(format!("{what} did not end in {}s", limit.as_secs())),
        }
    }
}

/// It has a process group of its own, or a second Ctrl-C would stop the removal.
fn command(engine: &str) -> Command {
    let mut command = Command::new(engine);
    command.stdin(Stdio::null()).kill_on_drop(true);
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    command
}

async fn find_engine() -> Result<&'static str, String> {
    for engine in ENGINES {
        let version = timeout(COMMAND_TIMEOUT, command(engine).arg("--version").output()).await;
        if !matches!(version, Ok(Err(error)) if error.kind() == ErrorKind::NotFound) {
            return Ok(engine);
        }
    }
    Err("neither docker nor podman is on PATH; install one, or start the function yourself and \
         pass --function NAME=ADDRESS"
        .to_owned())
}

#[cfg(windows)]
fn catch_signals() -> io::Result<watch::Receiver<Option<i32>>> {
    const SIGINT: i32 = 2;
    let (sender, receiver) = watch::channel(None);
    let mut interrupts = tokio::signal::windows::ctrl_c()?;
    tokio::spawn(async move {
        interrupts.recv().await;
        sender.send_replace(Some(SIGINT));
    });
    Ok(receiver)
}

#[cfg(unix)]
fn catch_signals() -> io::Result<watch::Receiver<Option<i32>>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (sender, receiver) = watch::channel(None);
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ];
    for kind in kinds {
        let (mut signals, sender) = (signal(kind)?, sender.clone());
        tokio::spawn(async move {
            signals.recv().await;
            sender.send_replace(Some(kind.as_raw_value()));
        });
    }
    Ok(receiver)
}
