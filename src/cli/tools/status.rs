//! The arguments of `status`, and its loops.

use std::{
    process::ExitCode,
    thread::sleep,
    time::{Duration, Instant},
};

use rollout_cluster::{Connection, Rollout, Scope, Target, Verdict};
use rollout_plan::{Failure, printable};

use super::{Exit, access::Access, duration, print};

const POLL: Duration = Duration::from_secs(2);
/// How many looks in a row may fail after one has worked, as while an API server restarts.
const RETRIES: usize = 15;

#[derive(clap::Args)]
#[command(after_help = "With --wait, it exits with 0 once the XR is released and ready, 3 if it \
                        stops for a person or a window, and 1 at the timeout.")]
pub struct Args {
    /// One XR, or composition/NAME for a Fleet. With only a kind, every XR of that [default: every
    /// XR and Fleet that has a ledger].
    #[arg(value_name = "KIND[/NAME]")]
    target: Option<Target>,
    /// List every namespace.
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The form of the output.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    /// Print again whenever something changes.
    #[arg(short, long)]
    watch: bool,
    /// Wait until the XR's rollout has finished or stopped.
    #[arg(long, requires = "target", conflicts_with = "watch")]
    wait: bool,
    /// How long to wait.
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = duration, requires = "wait")]
    timeout: Duration,
    #[command(flatten)]
    access: Access,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
}

pub fn run(args: &Args) -> Result<ExitCode, Exit> {
    let named = args.target.as_ref().filter(|target| target.name.is_some());
    if args.all_namespaces && named.is_some() {
        return Err(
            Failure::Usage("-A lists, so leave out the name, or use --namespace".into()).into()
        );
    }
    if args.wait && named.is_none_or(Target::is_fleet) {
        return Err(Failure::Usage("--wait takes one XR, as KIND/NAME".into()).into());
    }
    let connection = args.access.open()?;
    let scope = if args.all_namespaces { Scope::All } else { args.access.scope() };
    if let Some(target) = named.filter(|_| args.wait) {
        return wait(args, &connection, target, &scope);
    }
    let mut last = String::new();
    loop {
        let shown = look(last.is_empty(), || match named {
            Some(target) => {
                args.show_one(&rollout_cluster::one(&connection, target, &scope)?.rollout)
            }
            None => {
                args.show_all(&rollout_cluster::list(&connection, args.target.as_ref(), &scope)?)
            }
        })?;
        if shown != last {
            print(&shown)?;
            last = shown;
        }
        if !args.watch {
            return Ok(ExitCode::SUCCESS);
        }
        sleep(POLL);
    }
}

fn look<T>(is_first: bool, read: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
    for _ in 0..if is_first { 0 } else { RETRIES } {
        if let Ok(seen) = read() {
            return Ok(seen);
        }
        sleep(POLL);
    }
    read()
}

/// The ledger is written before the XR's conditions, so a verdict counts only if the next look gives
/// it too.
fn wait(
    args: &Args,
    connection: &Connection,
    target: &Target,
    scope: &Scope,
) -> Result<ExitCode, Exit> {
    let (start, mut last) = (Instant::now(), None);
    loop {
        let found = look(last.is_none(), || rollout_cluster::one(connection, target, scope))?;
        let (verdict, title) =
            (rollout_cluster::verdict(&found), printable(&found.rollout.title()));
        let outcome = match verdict {
            Verdict::Released if last == Some(verdict) => Ok(ExitCode::SUCCESS),
            Verdict::Stopped(state) if last == Some(verdict) => {
                Err(Exit { message: format!("{title} is {}", <&str>::from(state)), code: 3 })
            }
            Verdict::Unknowable if last == Some(verdict) => Err(Exit::failed(format!(
                "--wait needs a step with this function's own input, and none has reported on {title}"
            ))),
            _ if start.elapsed() >= args.timeout => {
                Err(Exit::failed(format!("{title} has not finished within --timeout")))
            }
            _ => {
                last = Some(verdict);
                sleep(POLL);
                continue;
            }
        };
        print(&args.show_one(&found.rollout)?)?;
        return outcome;
    }
}

impl Args {
    fn show_one(&self, rollout: &Rollout) -> Result<String, Failure> {
        match self.output {
            Output::Text => Ok(rollout_cluster::details(rollout)),
            Output::Json => rollout_cluster::json(rollout),
        }
    }

    fn show_all(&self, rollouts: &[Rollout]) -> Result<String, Failure> {
        match self.output {
            Output::Text if rollouts.is_empty() && self.target.is_none() => {
                Ok("No XR or Fleet here has a ledger. Try -A, or name a kind.\n".to_owned())
            }
            Output::Text => Ok(rollout_cluster::table(rollouts)),
            Output::Json => rollout_cluster::json(&rollouts),
        }
    }
}
