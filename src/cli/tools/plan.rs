//! The arguments of `plan`, and its exit code.

use std::{io::Write, path::PathBuf, process::ExitCode, time::Duration};

use rollout_plan::{Failure, Format, MaskedPlan, Options, counted};

use super::{Exit, print};

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if it made a plan, 1 on a Fatal result, a function that fails or a \
                  bad file, 2 on wrong use, and 3 if the plan has what --fail-on names."
)]
pub struct Args {
    /// The XR's file. Or a folder with xr.yaml and composition.yaml, whose xrd.yaml, desired.yaml and
    /// required-resources.yaml are used too.
    #[arg(value_name = "XR|DIR")]
    xr: PathBuf,
    /// The Composition's file.
    composition: Option<PathBuf>,
    /// Plan a change: a folder with the files as they were before it, under the same paths or as
    /// xr.yaml and composition.yaml.
    #[arg(long, value_name = "DIR", conflicts_with = "observed_resources")]
    from: Option<PathBuf>,
    /// The composed resources that exist already: a file or a folder.
    #[arg(short, long, value_name = "PATH")]
    observed_resources: Option<PathBuf>,
    /// Objects that steps may require, such as templates, and connection Secrets: a file or a
    /// folder. May be repeated.
    #[arg(short = 'e', long, value_name = "PATH", alias = "extra-resources")]
    required_resources: Vec<PathBuf>,
    /// A value of the pipeline's context, in JSON or YAML. May be repeated.
    #[arg(long, value_name = "KEY=VALUE")]
    context_values: Vec<String>,
    /// The XRD, whose defaults the XR gets.
    #[arg(long, value_name = "FILE")]
    xrd: Option<PathBuf>,
    /// CRDs of the composed kinds, for their immutable fields and defaults: a file or a folder. May
    /// be repeated.
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Schemas that steps may require, as `crossplane render` takes them: OpenAPI v3 documents.
    #[arg(short = 's', long, value_name = "DIR")]
    required_schemas: Option<PathBuf>,
    /// Take this resource to fail when it is created, changed or removed, or the check `check/NAME`. May be repeated.
    #[arg(long, value_name = "KEY")]
    assume_failed: Vec<String>,

    /// The Functions of the other steps, as `crossplane render` takes them.
    #[arg(long, value_name = "FILE", help_heading = "Other functions")]
    functions: Option<PathBuf>,
    /// A function that is running with --insecure. May be repeated.
    #[arg(long, value_name = "NAME=ADDRESS", value_parser = rollout_plan::parse_address)]
    #[arg(help_heading = "Other functions")]
    function: Vec<(String, String)>,
    /// The Secrets that steps name as credentials: a file or a folder.
    #[arg(long, value_name = "PATH", help_heading = "Other functions")]
    function_credentials: Option<PathBuf>,
    /// How long one call may take.
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration)]
    #[arg(help_heading = "Other functions")]
    function_timeout: Duration,
    /// The command that runs containers [default: docker, or else podman].
    #[arg(long, value_name = "PROGRAM", help_heading = "Other functions")]
    container_engine: Option<String>,
    /// What the steps that are not run compose.
    #[arg(long, value_name = "FILE", help_heading = "Other functions")]
    desired: Option<PathBuf>,

    /// The form of the plan.
    #[arg(long, value_enum, default_value = "text", help_heading = "Result")]
    output: Output,
    /// Exit with 3 if the plan has any of these.
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',', help_heading = "Result")]
    fail_on: Vec<Concern>,
    /// Don't mask the values of Secrets, credentials and connection details.
    #[arg(long, help_heading = "Result")]
    show_secrets: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    /// For people.
    Text,
    /// For a comment on a pull request.
    Markdown,
    /// The XR and its resources at the end.
    Yaml,
    /// A Mermaid flowchart.
    Mermaid,
    /// For programs.
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Concern {
    /// A resource is removed, replaced or left behind. A Job that runs again is not.
    Remove,
    /// A live resource changes, or is replaced.
    Change,
    /// A step was not run, something is unknown, or something is never created, changed or removed.
    Incomplete,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = rollout_base::duration::parse(text).and_then(|it| Duration::try_from(it).ok());
    parsed.filter(|it| !it.is_zero()).ok_or("write a duration such as 30s or 2m")
}

pub fn run(args: Args) -> Result<ExitCode, Exit> {
    let plan = rollout_plan::plan(&Options {
        xr: args.xr,
        composition: args.composition,
        from: args.from,
        observed_resources: args.observed_resources,
        required_resources: args.required_resources,
        context_values: args.context_values,
        xrd: args.xrd,
        crds: args.crds,
        required_schemas: args.required_schemas,
        assume_failed: args.assume_failed,
        functions: args.functions,
        function: args.function,
        function_credentials: args.function_credentials,
        function_timeout: args.function_timeout,
        container_engine: args.container_engine,
        desired: args.desired,
        show_secrets: args.show_secrets,
    })?;
    let format = match args.output {
        Output::Text => Format::Text,
        Output::Markdown => Format::Markdown,
        Output::Yaml => Format::Yaml,
        Output::Mermaid => Format::Mermaid,
        Output::Json => Format::Json,
    };
    print(&plan.render(format)?)?;
    for note in plan.asides(format) {
        let _ = writeln!(std::io::stderr(), "note: {note}");
    }
    if let Some(fatal) = plan.fatal() {
        return Err(Failure::Failed(fatal).into());
    }
    let found: Vec<String> = args.fail_on.iter().filter_map(|it| it.find(&plan)).collect();
    if found.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    Err(Exit { message: format!("--fail-on: the plan {}", found.join(", and ")), code: 3 })
}

impl Concern {
    /// Words that complete "the plan …", if it has this.
    fn find(self, plan: &MaskedPlan) -> Option<String> {
        let summary = plan.summary();
        let some =
            |verb, count| (count > 0).then(|| format!("{verb} {}", counted(count, "resource")));
        match self {
            Self::Remove => {
                some("removes", summary.remove + summary.abandon + summary.destructive_replace)
            }
            Self::Change => some("changes", summary.change + summary.replace),
            Self::Incomplete => plan.is_incomplete().then(|| "is incomplete".to_owned()),
        }
    }
}
