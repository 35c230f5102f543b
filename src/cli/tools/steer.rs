//! The arguments of `approve`, `suspend` and `resume`.

use std::{io::stdin, process::ExitCode};

use rollout_cluster::{Choice, Connection, Found, Target};
use rollout_plan::{Failure, printable};

use super::{Exit, access::Access, print};

#[derive(clap::Args)]
pub struct Subject {
    /// The XR, and not its claim. Or composition/NAME for a Fleet.
    #[arg(value_name = "KIND/NAME")]
    target: Target,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Args)]
pub struct Approval {
    #[command(flatten)]
    subject: Subject,
    /// Give this token, and fail if it is no longer wanted.
    #[arg(long, conflicts_with = "all")]
    token: Option<String>,
    /// In an emergency, let the present change past all its gates.
    #[arg(long)]
    all: bool,
    /// Don't ask. To lose data, name the token too.
    #[arg(short, long)]
    yes: bool,
}

impl Subject {
    fn find(&self) -> Result<(Connection, Found), Failure> {
        let connection = self.access.open()?;
        let found = rollout_cluster::one(&connection, &self.target, &self.access.scope())?;
        Ok((connection, found))
    }
}

pub fn approve(args: Approval) -> Result<ExitCode, Exit> {
    let (connection, found) = args.subject.find()?;
    let choice = match args.token {
        Some(token) => Choice::Named(token),
        None if args.all => Choice::Emergency,
        None => Choice::Awaited { is_confirmed: !args.yes },
    };
    let (chosen, title) =
        (rollout_cluster::choose(&found.rollout, &choice)?, found.rollout.title());
    print(&rollout_cluster::prospect(&found.rollout, &chosen))?;
    if !args.yes {
        print("Go on? [y/N] ")?;
        let answer = stdin().lines().next().transpose().map_err(Exit::failed)?.unwrap_or_default();
        if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            return Err(Exit::failed("nothing was approved"));
        }
    }
    // The rollout may have gone on while the question stood.
    let found =
        rollout_cluster::one(&connection, &args.subject.target, &args.subject.access.scope())?;
    for offer in &chosen {
        rollout_cluster::choose(&found.rollout, &Choice::Named(offer.token.clone()))?;
    }
    rollout_cluster::approve(&connection, &found, &chosen)?;
    print(&printable(&format!("{title} approved\n")))?;
    Ok(ExitCode::SUCCESS)
}

pub fn set_suspended(subject: &Subject, is_suspended: bool) -> Result<ExitCode, Exit> {
    let (connection, found) = subject.find()?;
    rollout_cluster::set_suspended(&connection, &found, is_suspended)?;
    let done = match (is_suspended, subject.target.is_fleet()) {
        (false, _) => "resumed",
        (true, true) => "suspended",
        (true, false) => "suspended; what is neither paced nor ordered still changes",
    };
    print(&printable(&format!("{} {done}\n", found.rollout.title())))?;
    Ok(ExitCode::SUCCESS)
}
