//! The commands that the image leaves out.

mod access;
mod plan;
mod schema;
mod status;
mod steer;
mod validate;

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use rollout_base::limits;
use rollout_plan::{Failure, printable};

use super::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a Composition, or a change to it, will do and in what order.
    Plan(Box<plan::Args>),
    /// Check Compositions, or bare inputs, for mistakes.
    Validate(validate::Args),
    /// Show where rollouts stand in a cluster, or wait for one.
    Status(status::Args),
    /// Give an XR or a Fleet the token that it waits for.
    Approve(steer::Approval),
    /// Stop the updates and removals of an XR or a Fleet.
    Suspend(steer::Subject),
    /// End a suspension.
    Resume(steer::Subject),
    /// Print the schema of the input.
    Schema(schema::Args),
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode, Exit> {
        limits::with_stack(|| match self {
            Self::Plan(args) => plan::run(*args),
            Self::Validate(args) => validate::run(&args),
            Self::Status(args) => status::run(&args),
            Self::Approve(args) => steer::approve(args),
            Self::Suspend(args) => steer::set_suspended(&args, true),
            Self::Resume(args) => steer::set_suspended(&args, false),
            Self::Schema(args) => schema::run(&args),
        })
    }
}

impl From<Failure> for Exit {
    fn from(failure: Failure) -> Self {
        let code = match failure {
            Failure::Failed(_) => 1,
            Failure::Usage(_) => 2,
            // As a shell reports it.
            Failure::Interrupted(signal) => u8::try_from(128 + signal).unwrap_or(1),
        };
        Self { message: printable(&failure.to_string()), code }
    }
}

/// Writes to standard output, with colour only on a terminal. A reader that left is no error.
fn print(text: &str) -> Result<(), Exit> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Exit::failed(format!("cannot write: {error}")))
        }
        _ => Ok(()),
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = rollout_base::duration::parse(text).and_then(|it| Duration::try_from(it).ok());
    parsed.filter(|it| !it.is_zero()).ok_or("write a duration such as 30s or 2m")
}
