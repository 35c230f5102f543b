//! The commands that the image leaves out.

mod plan;
mod schema;
mod validate;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use rollout_base::limits;
use rollout_plan::{Failure, printable};

use super::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a Composition, or a change to it, will do and in what order, without a cluster.
    Plan(Box<plan::Args>),
    /// Check Compositions, or bare inputs, for mistakes.
    Validate(validate::Args),
    /// Print the schema of the input.
    Schema(schema::Args),
}

impl Command {
    pub(super) fn run(self) -> Result<ExitCode, Exit> {
        limits::with_stack(|| match self {
            Self::Plan(args) => plan::run(*args),
            Self::Validate(args) => validate::run(&args),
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
