//! What must hold. Each check has a file of its own.

mod aborts;
mod composite;
mod data;
mod fatal;
mod fields;
mod hold;
mod kept;
mod lifecycle;
mod order;
mod pace;
mod passthrough;
mod removals;
mod rest;
mod schedule;
mod writes;

use rollout_simulate::{Cluster, Reconciled};
use rollout_wire::{Document, Text};
use serde_json::Value as Json;

use super::{
    consent::Consents,
    history::{Group, History},
    oracle::{Objects, Oracle},
    status::is_terminating,
};

pub struct Violation {
    pub check: &'static str,
    pub detail: String,
}

/// What is wrong, if anything.
type Finding = Option<String>;

/// One reconcile.
pub struct Round<'a> {
    pub oracle: &'a Oracle<'a>,
    /// Up to what this reconcile saw.
    pub history: &'a History,
    /// Up to the reconcile before.
    pub consents: &'a Consents,
    /// What had left the XR before, but not the cluster.
    pub leftovers: &'a Objects,
    /// The live resources that it gave another edition.
    pub updated: &'a [String],
    /// As it was before.
    pub xr: &'a Document,
    /// What Crossplane's cache showed of `before`.
    pub seen: &'a Objects,
    pub before: &'a Objects,
    pub after: &'a Objects,
    /// The keys of `before`, as its objects spell them.
    pub live_keys: &'a [Text],
    /// As it is afterwards.
    pub cluster: &'a Cluster,
    pub outcome: &'a Result<Reconciled, String>,
    /// It sent some object under two keys.
    pub is_moving: bool,
}

impl Round<'_> {
    pub fn is_stale(&self, key: &str) -> bool {
        self.seen.get(key) != self.before.get(key)
    }

    /// Whether the reconcile ran to its end, and the API server took this key's body.
    pub fn is_applied(&self, key: &str) -> bool {
        let is_taken = |done: &Reconciled| !done.refused.iter().any(|it| it == key);
        !self.is_moving
            && self.outcome.as_ref().is_ok_and(|done| !done.is_aborted() && is_taken(done))
    }

    /// Whether a replacement is due for it, or for either end if it is a Usage.
    fn makes_way(&self, key: &str) -> bool {
        let is_due = |key: &str| self.seen.get(key).is_some_and(|it| self.oracle.replaces(key, it));
        is_due(key) || ends(&self.before[key]).is_some_and(|ends| ends.into_iter().any(is_due))
    }

    /// The live resources that it updated, or deleted for a replacement.
    fn changed(&self) -> impl Iterator<Item = &str> {
        let deleted = self.outcome.iter().flat_map(|done| &done.deleted).map(|key| &**key);
        let is_replaced =
            |key: &&str| self.oracle.wants(key) && !is_terminating(&self.before[*key]);
        self.updated.iter().map(String::as_str).chain(deleted.filter(is_replaced))
    }

    /// The paced groups, but for those that a lagging cache has shown wrongly. The docs allow those
    /// to pass their cap, and to undo an update.
    fn groups(&self) -> impl Iterator<Item = Group<'_>> {
        Group::all(self.oracle, self.history, self.before).filter(|group| !group.is_in_doubt)
    }

    /// The group's members that it updated.
    fn updated_in(&self, group: &Group) -> Vec<&str> {
        self.changed().filter(|key| group.component.owns(key)).collect()
    }

    /// Those, and the members that it created.
    fn started_in(&self, group: &Group) -> Vec<&str> {
        let created = self.after.keys().filter(|key| !self.before.contains_key(*key));
        let created = created.map(String::as_str).filter(|key| group.component.owns(key));
        created.chain(self.updated_in(group)).collect()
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
    verdict("no data is lost without consent", data::kept(round, done))?;
    verdict("only `allow-deletion` lifts `preventRemoval`", data::prevented(round, done))?;
    verdict("nothing leaves while data is held", data::bystanders(round, done))?;
    verdict("held data gets no empty copy", data::copies(round, done))?;
    verdict("nothing wanted is deleted", kept::by_crossplane(round, done))?;
    verdict("a RolloutKind outlasts its replacement's creation", kept::requests(round, done))?;
    verdict("no Usage of ours aborts a reconcile", aborts::check(done))?;
    verdict("nothing wanted loses a field", fields::check(round))?;
    verdict("a hold changes no value", hold::now(round))?;
    verdict("a hold survives another manager's apply", hold::later(round))?;
    verdict("a hold takes over no default", hold::defaults(round))?;
    verdict("an update drops its fields, also after a restore", hold::dropped(round))?;
    verdict("creations follow the rules", order::check(round, done))?;
    verdict("updates follow the order", order::updates(round))?;
    verdict("a soak or an approval holds what follows", order::gates(round, done))?;
    verdict("a rollout keeps its cap", pace::cap(round))?;
    verdict("a rollout keeps to one location", pace::location(round))?;
    verdict("a suspended XR starts no update", pace::suspension(round))?;
    verdict("nothing starts outside a window", schedule::windows(round, done))?;
    verdict("a failed check stops its group", schedule::failed_checks(round))?;
    verdict("a record costs one more write at most", writes::check(round))?;
    verdict("removals follow the order", removals::order(round, done))?;
    verdict("a Usage outlasts its user", removals::usages(round, done))?;
    verdict("a scale-down keeps its cap", removals::pace(round, done))?;
    verdict("an old member serves until a new one does", removals::replacements(round, done))?;
    verdict("a key waits for its old object", removals::reuse(round))?;
    verdict("nothing else happens during a move", lifecycle::moves(round, done))?;
    verdict("what `replace` names never changes in place", lifecycle::in_place(round))?;
    verdict("an orphan's external resource stays", lifecycle::orphans(round, done))?;
    if round.is_moving {
        return Ok(());
    }
    verdict("a status field has its value, or keeps its last", composite::check(round, done))?;
    let has_schedule = round.oracle.composition.schedule.is_some();
    verdict("what is not ours passes through", passthrough::check(done, has_schedule))
}

pub fn after_usage_controller(
    oracle: &Oracle,
    consents: &Consents,
    before: &Objects,
    cluster: &Cluster,
) -> Result<(), Violation> {
    verdict("no replay deletes what must stay", kept::by_replay(oracle, consents, before, cluster))
}

/// `last` is a reconcile that changed nothing, with nothing left for any controller to do.
pub fn at_rest(oracle: &Oracle, cluster: &Cluster, last: &Reconciled) -> Result<(), Violation> {
    let live = super::run::live(cluster);
    verdict("it reaches the wanted state", rest::resources(oracle, &live, last))?;
    verdict("it has the wanted RolloutKind", rest::requests(oracle, &live))?;
    verdict("it has the wanted Usages", rest::usages(oracle, &live))?;
    verdict("it rests", rest::quiet(oracle, cluster, last))
}

/// `done` is the next reconcile, long after any soak or deadline, unless it was Fatal.
pub fn much_later(done: Option<&Reconciled>) -> Result<(), Violation> {
    let is_quiet = done.is_some_and(Reconciled::changed_nothing);
    verdict("nothing is written at rest", (!is_quiet).then(|| "time alone woke it".to_owned()))
}

/// The keys of a Usage's `of` and `by`. Resources are named after their keys.
fn ends(object: &Json) -> Option<[&str; 2]> {
    let name = |end| object["spec"][end]["resourceRef"]["name"].as_str();
    Some([name("of")?, name("by")?])
}
