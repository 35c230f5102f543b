//! What must hold. Each check has a file of its own.

mod aborts;
mod fatal;
mod fields;
mod hold;
mod kept;
mod order;
mod pace;
mod passthrough;
mod rest;

use serde_json::Value as Json;

use super::oracle::{Objects, Oracle};
use crate::simulate::{Cluster, Reconciled};

pub struct Violation {
    pub check: &'static str,
    pub detail: String,
}

/// What is wrong, if anything.
type Finding = Option<String>;

/// One reconcile.
pub struct Round<'a> {
    pub oracle: &'a Oracle<'a>,
    /// What Crossplane's cache showed of `before`.
    pub seen: &'a Objects,
    pub before: &'a Objects,
    pub after: &'a Objects,
    /// As it is afterwards.
    pub cluster: &'a Cluster,
    pub outcome: &'a Result<Reconciled, String>,
}

impl Round<'_> {
    fn is_stale(&self, key: &str) -> bool {
        self.seen.get(key) != self.before.get(key)
    }

    /// The objects that were there before and after, with their keys.
    fn survivors(&self) -> impl Iterator<Item = (&str, &Json, &Json)> {
        self.before.iter().filter_map(|(key, old)| Some((key.as_str(), old, self.after.get(key)?)))
    }
}

fn verdict(check: &'static str, finding: Finding) -> Result<(), Violation> {
    finding.map_or(Ok(()), |detail| Err(Violation { check, detail }))
}

pub fn each_round(round: &Round) -> Result<(), Violation> {
    let done = match round.outcome {
        Ok(done) => done,
        Err(message) => return verdict("live state is never Fatal", fatal::check(round, message)),
    };
    verdict("nothing wanted is deleted", kept::by_crossplane(round, done))?;
    verdict("no Usage of ours aborts a reconcile", aborts::check(done))?;
    verdict("nothing wanted loses a field", fields::check(round))?;
    verdict("a hold changes no value", hold::now(round))?;
    verdict("a hold survives another manager's apply", hold::later(round, done))?;
    verdict("creations follow the rules", order::check(round, done))?;
    verdict("a rollout keeps its cap", pace::check(round))?;
    verdict("what is not ours passes through", passthrough::check(done))
}

pub fn after_usage_controller(
    oracle: &Oracle,
    before: &Objects,
    cluster: &Cluster,
) -> Result<(), Violation> {
    verdict("no replay deletes what is wanted", kept::by_replay(oracle, before, cluster))
}

/// `last` is a reconcile that changed nothing, with nothing left for any controller to do.
pub fn at_rest(oracle: &Oracle, cluster: &Cluster, last: &Reconciled) -> Result<(), Violation> {
    let live = super::run::live(cluster);
    verdict("it reaches the wanted state", rest::resources(oracle, &live, last))?;
    verdict("it has the wanted Usages", rest::usages(oracle, &live))?;
    verdict("it rests", rest::quiet(cluster, last))
}

/// The keys of a Usage's `of` and `by`. Resources are named after their keys.
fn ends(object: &Json) -> Option<[&str; 2]> {
    let name = |end| object["spec"][end]["resourceRef"]["name"].as_str();
    Some([name("of")?, name("by")?])
}
