//! The arguments of `plan`, and its exit code.

use std::{io::Write, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use rollout_plan::{Demands, Failure, Format, LiveXrs, Options, Planner, Progress, printable};

use super::{Exit, access::Access, duration, print};

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if it made a plan, 1 on a Fatal result, a function that fails or a \
                  bad file, 2 on wrong use, and 3 if a plan has what --fail-on names or fails an \
                  --assert."
)]
#[command(mut_group("Access", |group| group.requires("cluster")))]
pub struct Args {
    /// A file or a folder with one XR or many. Or, alone, a folder with xr.yaml and composition.yaml,
    /// whose xrd.yaml, desired.yaml and required-resources.yaml are used too. With --cluster, the
    /// Composition's file.
    #[arg(value_name = "XRS|DIR")]
    xr: PathBuf,
    /// The Composition's file.
    composition: Option<PathBuf>,
    /// The same as --functions, in the place where `crossplane render` takes it.
    #[arg(value_name = "FUNCTIONS", conflicts_with = "functions")]
    functions_file: Option<PathBuf>,
    /// Plan a change: a folder with the files as they were before it, under the same paths or as
    /// xr.yaml and composition.yaml.
    #[arg(long, value_name = "DIR", conflicts_with = "observed_resources")]
    from: Option<PathBuf>,
    /// The XRs as they were before the change, if their file or folder has moved.
    #[arg(long, value_name = "PATH", conflicts_with = "observed_resources")]
    from_xr: Option<PathBuf>,
    /// The Composition as it was before the change, if its file has moved.
    #[arg(long, value_name = "FILE", conflicts_with = "observed_resources")]
    from_composition: Option<PathBuf>,
    /// The XRD as it was before the change, if its file has moved.
    #[arg(long, value_name = "FILE", conflicts_with = "observed_resources")]
    from_xrd: Option<PathBuf>,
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
    /// The same, from a file. May be repeated.
    #[arg(long, value_name = "KEY=FILE")]
    context_files: Vec<String>,
    /// The XRD, whose defaults the XR gets.
    #[arg(long, value_name = "FILE")]
    xrd: Option<PathBuf>,
    /// CRDs of the composed kinds, for their fields, defaults and what can't change: a file or a
    /// folder. May be repeated.
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Schemas that steps may require, as `crossplane render` takes them: OpenAPI v3 documents.
    #[arg(short = 's', long, value_name = "DIR")]
    required_schemas: Option<PathBuf>,
    /// Take this resource to fail when it is created, changed or removed, or the check `check/NAME`. May be repeated.
    #[arg(long, value_name = "KEY")]
    assume_failed: Vec<String>,

    /// Plan every live XR of the Composition, with its resources, look-ups and schemas. It only reads.
    #[arg(long, help_heading = "Cluster")]
    #[arg(conflicts_with_all = ["composition", "from", "from_xr", "from_composition", "from_xrd", "observed_resources"])]
    cluster: bool,
    /// Only the XRs with these labels.
    #[arg(
        short = 'l',
        long,
        value_name = "LABELS",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    selector: Option<String>,
    #[command(flatten)]
    access: Access,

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
    /// Exit with 3 if a plan has any of these, or is incomplete.
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',', help_heading = "Result")]
    fail_on: Vec<Concern>,
    /// Let --fail-on pass a plan that is incomplete.
    #[arg(long, requires = "fail_on", help_heading = "Result")]
    allow_incomplete: bool,
    /// Keys that `--fail-on remove` lets pass, as a regular expression. May be repeated.
    #[arg(long, value_name = "PATTERN", requires = "fail_on", help_heading = "Result")]
    allow_remove: Vec<String>,
    /// Exit with 3 unless this holds for each XR's JSON, which it reads as `plan`. May be repeated.
    #[arg(long, value_name = "CEL", help_heading = "Result")]
    assert: Vec<String>,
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
    /// A live resource changes or is replaced, or the XR loses an output.
    Change,
    /// A step was not run, something is unknown, or something is never created, changed or removed.
    Incomplete,
}

pub fn run(args: Args) -> Result<ExitCode, Exit> {
    let concerns: Vec<_> = args.fail_on.iter().map(|it| (*it).into()).collect();
    let demands = Demands::new(&concerns, args.allow_incomplete, &args.allow_remove, &args.assert)?;
    let format = args.output.into();
    let former = [&args.from, &args.from_xr, &args.from_composition, &args.from_xrd];
    let has_former = former.into_iter().chain([&args.observed_resources]).any(Option::is_some);
    let is_idle_gate = !has_former
        && !args.cluster
        && args.fail_on.iter().any(|it| !matches!(it, Concern::Incomplete));
    let live = args.cluster.then(|| args.access.open()).transpose()?.map(|connection| LiveXrs {
        cluster: Arc::new(connection),
        namespace: args.access.namespace.clone().unwrap_or_default(),
        selector: args.selector.clone().unwrap_or_default(),
    });
    let options = Options { cluster: live, ..args.into() };
    // It draws only on a terminal.
    let style = ProgressStyle::with_template("{spinner} planning {pos}/{len} {bar:30} {msg}");
    let bar = ProgressBar::no_length().with_style(style.map_err(Exit::failed)?);
    let progress = &|progress| match progress {
        Progress::Found { xrs } => bar.set_length(xrs as u64),
        Progress::Reached { wave } => bar.set_message(format!("wave {wave}")),
        Progress::Planned => bar.inc(1),
    };
    let plans = Planner { options: &options, demands: &demands, format, progress }.plan();
    bar.finish_and_clear();

    let plans = plans?;
    print(&plans.render())?;
    let idle = "nothing exists before this plan, so it changes and removes nothing; see --from";
    for note in plans.asides().into_iter().chain(is_idle_gate.then(|| idle.to_owned())) {
        let _ = writeln!(std::io::stderr(), "note: {note}");
    }
    match (plans.failure(), plans.objection()) {
        (Some(failure), _) => Err(Failure::Failed(failure).into()),
        (None, Some(objection)) => Err(Exit { message: printable(&objection), code: 3 }),
        (None, None) => Ok(ExitCode::SUCCESS),
    }
}

impl From<Args> for Options {
    fn from(args: Args) -> Self {
        Self {
            xr: args.xr,
            cluster: None,
            composition: args.composition,
            from: args.from,
            from_xr: args.from_xr,
            from_composition: args.from_composition,
            from_xrd: args.from_xrd,
            observed_resources: args.observed_resources,
            required_resources: args.required_resources,
            context_values: args.context_values,
            context_files: args.context_files,
            xrd: args.xrd,
            crds: args.crds,
            required_schemas: args.required_schemas,
            assume_failed: args.assume_failed,
            functions: args.functions.or(args.functions_file),
            function: args.function,
            function_credentials: args.function_credentials,
            function_timeout: args.function_timeout,
            container_engine: args.container_engine,
            desired: args.desired,
            show_secrets: args.show_secrets,
        }
    }
}

impl From<Output> for Format {
    fn from(output: Output) -> Self {
        match output {
            Output::Text => Self::Text,
            Output::Markdown => Self::Markdown,
            Output::Yaml => Self::Yaml,
            Output::Mermaid => Self::Mermaid,
            Output::Json => Self::Json,
        }
    }
}

impl From<Concern> for rollout_plan::Concern {
    fn from(concern: Concern) -> Self {
        match concern {
            Concern::Remove => Self::Remove,
            Concern::Change => Self::Change,
            Concern::Incomplete => Self::Incomplete,
        }
    }
}
