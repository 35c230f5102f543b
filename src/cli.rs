//! The command line. With no subcommand it serves.

mod serve;
#[cfg(feature = "tools")]
mod tools;

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};

/// A Crossplane composition function that orders resources, stamps out replica groups, merges
/// templates, normalizes labels and tags, and paces rollouts.
///
/// With no command, it serves the function over gRPC.
#[derive(Parser)]
#[command(name = "function-rollout", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the function over gRPC (the default).
    Serve(serve::Args),
    #[cfg(feature = "tools")]
    #[command(flatten)]
    Tool(tools::Command),
}

/// What ends the process with an error.
struct Exit {
    message: String,
    code: u8,
}

impl Exit {
    fn failed(error: impl Display) -> Self {
        Self { message: error.to_string(), code: 1 }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(args),
        #[cfg(feature = "tools")]
        Command::Tool(command) => command.run(),
    };
    outcome.unwrap_or_else(|exit| {
        let _ = writeln!(io::stderr(), "error: {}", exit.message);
        ExitCode::from(exit.code)
    })
}
