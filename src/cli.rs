//! The command line. With no subcommand it serves.

mod manifests;
mod plan;
mod serve;
mod steps;
mod validate;
mod yaml;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand, ValueEnum};

use crate::{
    input::{Dialect, schema},
    limits,
};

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
    /// Show a Composition's whole rollout, without a cluster.
    Plan(plan::Args),
    /// Check Compositions, or bare inputs, for mistakes.
    Validate(validate::Args),
    /// Print the schema of the input.
    Schema {
        /// The form to print.
        #[arg(long, value_enum, default_value = "crd")]
        format: SchemaFormat,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum SchemaFormat {
    /// A CustomResourceDefinition, in YAML.
    #[allow(clippy::doc_markdown, reason = "it is help text")]
    Crd,
    /// JSON Schema, for editors.
    JsonSchema,
}

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
enum Failure {
    /// The arguments are wrong.
    #[error("{0}")]
    Usage(String),
    /// What they name is.
    #[error("{0}")]
    Failed(String),
}

impl Failure {
    fn failed(error: impl std::fmt::Display) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Runs the command that the process's arguments name.
#[must_use]
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(args),
        Command::Plan(args) => limits::with_stack(|| plan::run(&args)),
        Command::Validate(args) => limits::with_stack(|| validate::run(&args)),
        Command::Schema { format } => print_schema(format),
    };
    outcome.unwrap_or_else(|failure| {
        let _ = writeln!(io::stderr(), "error: {failure}");
        ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
    })
}

fn print_schema(format: SchemaFormat) -> Result<ExitCode, Failure> {
    print(&match format {
        SchemaFormat::Crd => yaml::to_text(&schema::crd())?,
        SchemaFormat::JsonSchema => format!("{:#}\n", schema::of(Dialect::Native)),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes to standard output, with colour only on a terminal. A reader that left is no error.
fn print(text: &str) -> Result<(), Failure> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Failed(format!("cannot write: {error}")))
        }
        _ => Ok(()),
    }
}
