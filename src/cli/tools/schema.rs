//! The arguments of `schema`.

use std::process::ExitCode;

use clap::ValueEnum;
use rollout_core::input::{Dialect, schema};

use super::{Exit, print};

#[derive(clap::Args)]
pub struct Args {
    /// The form to print.
    #[arg(long, value_enum, default_value = "crd")]
    format: SchemaFormat,
    /// The kind of input.
    #[arg(long, value_enum, default_value = "input", ignore_case = true)]
    kind: SchemaKind,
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

pub fn run(args: &Args) -> Result<ExitCode, Exit> {
    let dialect = match args.kind {
        SchemaKind::Input => Dialect::Native,
        SchemaKind::Fleet => Dialect::Fleet,
    };
    print(&match args.format {
        SchemaFormat::Crd => rollout_plan::to_yaml(&schema::crd(dialect))?,
        SchemaFormat::JsonSchema => format!("{:#}\n", schema::of(dialect)),
    })?;
    Ok(ExitCode::SUCCESS)
}
