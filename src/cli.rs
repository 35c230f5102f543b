//! The command line. With no subcommand it serves.

mod manifests;
mod plan;
mod schemas;
mod serve;
mod steps;
mod validate;
mod xr_fields;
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
    /// Show what a Composition, or a change to it, will do and in what order, without a cluster.
    Plan(Box<plan::Args>),
    /// Check Compositions, or bare inputs, for mistakes.
    Validate(validate::Args),
    /// Print the schema of the input.
    Schema {
        /// The form to print.
        #[arg(long, value_enum, default_value = "crd")]
        format: SchemaFormat,
        /// The kind of input.
        #[arg(long, value_enum, default_value = "input", ignore_case = true)]
        kind: SchemaKind,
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

#[derive(Clone, Copy, ValueEnum)]
enum SchemaKind {
    /// That of a Composition's step.
    Input,
    /// That of an Operation's step.
    Fleet,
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
    /// This signal asked the process to end, and it has cleaned up.
    #[error("interrupted")]
    Interrupted(i32),
    /// The plan has what `--fail-on` names.
    #[error("{0}")]
    Refused(String),
}

impl Failure {
    fn failed(error: impl std::fmt::Display) -> Self {
        Self::Failed(error.to_string())
    }

    fn exit_code(&self) -> u8 {
        match self {
            Self::Failed(_) => 1,
            Self::Usage(_) => 2,
            Self::Refused(_) => 3,
            // As a shell reports it.
            Self::Interrupted(signal) => u8::try_from(128 + signal).unwrap_or(1),
        }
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
        Command::Schema { format, kind } => print_schema(format, kind),
    };
    outcome.unwrap_or_else(|failure| {
        let _ = writeln!(io::stderr(), "error: {}", printable(&failure.to_string()));
        ExitCode::from(failure.exit_code())
    })
}

fn print_schema(format: SchemaFormat, kind: SchemaKind) -> Result<ExitCode, Failure> {
    let dialect = match kind {
        SchemaKind::Input => Dialect::Native,
        SchemaKind::Fleet => Dialect::Fleet,
    };
    print(&match format {
        SchemaFormat::Crd => yaml::to_text(&schema::crd(dialect))?,
        SchemaFormat::JsonSchema => format!("{:#}\n", schema::of(dialect)),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The text with an escape for each character that could steer a terminal or reorder a line.
/// Line feeds stay.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push('\n'),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_unicode());
            }
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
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
