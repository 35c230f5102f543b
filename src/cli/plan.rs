//! `plan`: plays the reconcile loop until nothing changes, and shows the rollout.

mod load;
mod mermaid;
mod pauses;
mod play;
mod rollout;
mod text;

use std::{io::Write, path::PathBuf, process::ExitCode};

use super::{Failure, yaml};

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if the plan is complete, 1 on a Fatal result or a bad file, and 2 on wrong use."
)]
pub struct Args {
    /// The XR's file. Or a folder with xr.yaml and composition.yaml, whose xrd.yaml, desired.yaml and
    /// required-resources.yaml are used too.
    #[arg(value_name = "XR|DIR")]
    xr: PathBuf,
    /// The Composition's file.
    composition: Option<PathBuf>,
    /// The composed resources that exist already: a file or a folder.
    #[arg(short, long, value_name = "PATH")]
    observed_resources: Option<PathBuf>,
    /// Objects that steps may require, such as templates: a file or a folder. May be repeated.
    #[arg(short = 'e', long, value_name = "PATH", alias = "extra-resources")]
    required_resources: Vec<PathBuf>,
    /// A value of the pipeline's context, in JSON or YAML. May be repeated.
    #[arg(long, value_name = "KEY=VALUE")]
    context_values: Vec<String>,
    /// What the steps of other functions compose. The output of `crossplane render` works.
    #[arg(long, value_name = "FILE")]
    desired: Option<PathBuf>,
    /// The XRD, whose defaults the XR gets.
    #[arg(long, value_name = "FILE")]
    xrd: Option<PathBuf>,
    /// The form of the plan.
    #[arg(long, value_enum, default_value = "text")]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    /// For people.
    Text,
    /// The XR and its resources at the end.
    Yaml,
    /// A Mermaid flowchart.
    Mermaid,
    /// For programs.
    Json,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let rollout = play::play(load::scenario(args)?)?;
    super::print(&match args.output {
        Output::Text => text::render(&rollout),
        Output::Mermaid => mermaid::render(&rollout),
        Output::Json => serde_json::to_string_pretty(&rollout).map_err(Failure::failed)? + "\n",
        Output::Yaml => {
            let documents = rollout
                .final_objects
                .iter()
                .map(|object| Ok(format!("---\n{}", yaml::to_text(object)?)));
            documents.collect::<Result<String, Failure>>()?
        }
    })?;
    if matches!(args.output, Output::Yaml | Output::Mermaid) {
        for note in text::notes(&rollout) {
            let _ = writeln!(std::io::stderr(), "note: {note}");
        }
    }
    rollout.fatal.map_or(Ok(ExitCode::SUCCESS), |fatal| Err(Failure::Failed(fatal)))
}
