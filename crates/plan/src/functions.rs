//! Calls the functions of other steps, which run elsewhere.

mod client;
mod containers;
mod declared;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use rollout_base::fault::quote;
use tokio::time::{Instant, sleep, timeout_at};

pub use self::declared::{Declared, Runtime, parse_address};
use self::{
    client::{CallError, Client},
    containers::{Container, Containers},
};
use crate::Failure;

/// Between attempts to reach a container that is still starting.
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// Each function is started at its first call, and stopped when this is dropped.
pub struct Functions {
    /// Made at the first call, since most plans have none.
    session: Mutex<Option<Session>>,
    engine: Option<String>,
    timeout: Duration,
}

struct Session {
    clients: BTreeMap<Runtime, (Client, Option<Container>)>,
    containers: Containers,
    /// Once a function has given no answer, every call fails, so that nobody waits twice.
    failure: Option<String>,
    tokio: tokio::runtime::Runtime,
}

impl Functions {
    pub fn new(engine: Option<String>, timeout: Duration) -> Self {
        Self { session: Mutex::default(), engine, timeout }
    }

    /// Sends an encoded request. An error completes "function NAME …".
    pub fn call(&self, runtime: &Runtime, request: &Bytes) -> Result<Bytes, String> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let session = match &mut *session {
            Some(session) => session,
            none => none.insert(Session::new(self.engine.clone())?),
        };
        if let Some(failure) = &session.failure {
            return Err(failure.clone());
        }
        let Session { clients, containers, tokio, failure } = session;
        let starts_container = matches!(runtime, Runtime::Container(_));
        let answer = tokio.block_on(async {
            let interrupted = containers.interrupted(starts_container)?;
            tokio::select! {
                biased;
                () = interrupted => Err("was interrupted".to_owned()),
                answer = call(clients, containers, runtime, request, self.timeout) => answer,
            }
        });
        answer.inspect_err(|error| *failure = Some(error.clone()))?
    }

    /// Stops every container. It is an error if a signal has asked the process to end.
    pub fn stop(self) -> Result<(), Failure> {
        let session = self.session.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(mut session) = session else { return Ok(()) };
        session.tokio.block_on(session.containers.remove_all());
        if let Some(signal) = session.containers.signal() {
            return Err(Failure::Interrupted(signal));
        }
        // A signal that was once caught no longer ends the process by itself.
        std::thread::spawn(move || {
            if let Ok(interrupted) = session.containers.interrupted(false) {
                session.tokio.block_on(interrupted);
                std::process::exit(128 + session.containers.signal().unwrap_or_default());
            }
        });
        Ok(())
    }
}

impl Session {
    fn new(engine: Option<String>) -> Result<Self, String> {
        // A worker of its own answers pings, and notes signals, between calls.
        let tokio =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let tokio = tokio.map_err(|error| format!("cannot be called: {error}"))?;
        let containers = Containers::new(engine);
        Ok(Self { clients: BTreeMap::new(), containers, failure: None, tokio })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.tokio.block_on(self.containers.remove_all());
    }
}

/// The inner error is the function's answer to this one request.
async fn call(
    clients: &mut BTreeMap<Runtime, (Client, Option<Container>)>,
    containers: &mut Containers,
    runtime: &Runtime,
    request: &Bytes,
    timeout: Duration,
) -> Result<Result<Bytes, String>, String> {
    let (client, container) = match clients.entry(runtime.clone()) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(match runtime {
            Runtime::Address(address) => (Client::new(address)?, None),
            Runtime::Container(image) => {
                let container = containers.start(image).await?;
                (Client::new(&container.address)?, Some(container))
            }
        }),
    };
    let deadline = Instant::now() + timeout;
    let mut has_answered = false;
    let why = loop {
        let Ok(answer) = timeout_at(deadline, client.call(request.clone())).await else {
            let seconds = timeout.as_secs_f64();
            break format!("gave no answer in {seconds}s; --function-timeout allows more");
        };
        match (answer, &*container) {
            (Ok(response), _) => return Ok(Ok(response)),
            (Err(CallError::Refused(why)), _) => {
                has_answered = true;
                break why;
            }
            (Err(CallError::Unreachable(why)), None) => {
                break format!(
                    "cannot be reached at {}: {why}; start it there with --insecure",
                    quote(&client.address)
                );
            }
            (Err(CallError::Unreachable(_)), Some(container)) => {
                if !containers.is_running(container).await {
                    break "has exited".to_owned();
                }
                sleep(RETRY_AFTER).await;
            }
        }
    };
    let why = match container {
        Some(container) => why + &containers.last_words(container).await,
        None => why,
    };
    if has_answered { Ok(Err(why)) } else { Err(why) }
}
