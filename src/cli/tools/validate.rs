//! The arguments of `validate`.

use std::{path::PathBuf, process::ExitCode};

use super::{Exit, print};

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if there are no errors, 1 if there are, and 2 on wrong use.")]
pub struct Args {
    /// Files, folders to search, or - for standard input.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// XRDs to check fields against, besides those in the paths: a file or a folder. May be repeated.
    #[arg(long, value_name = "PATH")]
    xrd: Vec<PathBuf>,
    /// CRDs to check bodies and reads against: a file or a folder. May be repeated.
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Fail on warnings too.
    #[arg(long)]
    strict: bool,
}

pub fn run(args: &Args) -> Result<ExitCode, Exit> {
    let findings = rollout_plan::validate::run(&args.paths, &args.xrd, &args.crds)?;
    print(&findings.report)?;
    let has_failed = findings.errors > 0 || args.strict && findings.warnings > 0;
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
