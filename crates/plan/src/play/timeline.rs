//! Writes down what each reconcile does.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::some_of;
use rollout_core::{
    common::natural::natural_order,
    kube::{
        data_kinds, job,
        names::{REVISION, is_own_key},
        recognize::is_generated_usage,
    },
    respond::Insight,
};
use rollout_simulate::{Cluster, Reconciled};
use rollout_wire::{Document, Resource, State, Text};
use serde_json::Value as Json;

use crate::{
    Failure,
    crds::Crds,
    diff,
    plan::{Action, Assumption, Plan, ResourceChange},
    play::pipeline::Told,
    secrets,
};

pub fn names<'k>(keys: impl IntoIterator<Item = &'k Text>) -> BTreeSet<String> {
    keys.into_iter().map(Text::to_string).collect()
}

/// One reconcile, and the cluster on each side of it.
pub struct Round<'a> {
    pub before: &'a State,
    pub after: &'a Cluster,
    pub reconciled: &'a Reconciled,
    pub told: &'a Told,
}

pub struct Timeline<'a> {
    crds: &'a Crds,
    /// Otherwise it only leads to the state before a change.
    is_shown: bool,
    /// By key, the creation of each object that the plan has made. What later reconciles fill in
    /// belongs to that, and is no change to anything that was live.
    creations: BTreeMap<Text, usize>,
    /// The same for each replacement, which has the old object's content.
    replacements: BTreeMap<Text, usize>,
}

impl<'a> Round<'a> {
    fn was(&self, key: &Text) -> Option<&'a Document> {
        self.before.get(key).map(Resource::body).filter(|it| !is_generated_usage(it))
    }

    fn is(&self, key: &Text) -> Option<&'a Document> {
        self.after.get(key).filter(|it| !is_generated_usage(it))
    }

    fn is_told(&self, key: &Text, keys: fn(&Insight) -> &Vec<Text>) -> bool {
        self.told.insights.values().any(|insight| keys(insight).binary_search(key).is_ok())
    }

    pub fn replaces(&self, key: &Text) -> bool {
        self.is_told(key, |insight| &insight.replaced)
    }
}

impl<'a> Timeline<'a> {
    pub fn new(crds: &'a Crds, is_shown: bool) -> Self {
        Self { crds, is_shown, creations: BTreeMap::new(), replacements: BTreeMap::new() }
    }

    /// Returns the keys whose objects were created, or got other values. If the round stands for several
    /// waves, `delays` says how many of those come before each key's.
    pub fn record(
        &mut self,
        plan: &mut Plan,
        round: &Round,
        delays: &BTreeMap<Text, usize>,
    ) -> Result<Vec<Text>, Failure> {
        let (order, reconciled) = (plan.last_order() + 1, round.reconciled);
        let order_of = |key: &str| order + delays.get(key).unwrap_or(&0);
        self.record_keys(plan, round, order_of);
        let (mut changes, mut touched) = (self.departures(order, round)?, Vec::new());
        for (from, to) in &reconciled.moved {
            let Some(object) = round.is(to) else { continue };
            let moved = change(order, Action::Move, to, object, Json::Null);
            changes.push(ResourceChange { moved_from: Some(from.to_string()), ..moved });
            let planned = plan.resources.remove(&**from).unwrap_or_default();
            plan.resources.insert(to.to_string(), planned);
        }
        let moved: BTreeSet<&Text> = reconciled.moved.iter().map(|(_, to)| to).collect();
        for key in reconciled.created.iter().chain(&reconciled.updated) {
            let Some(new) = round.is(key) else { continue };
            let old = round.was(key).filter(|_| !reconciled.abandoned.contains(key));
            if let Some(&at) = self.replacements.get(key) {
                let replaced = &mut plan.changes[at];
                let schema = self.crds.schema(&replaced.api_version, &replaced.kind)?;
                replaced.fields =
                    diff::between(replaced.content.clone(), content(key, new)?, &schema);
                replaced.fields.iter_mut().for_each(|field| field.immutable = None);
                touched.extend(old.is_none().then(|| key.clone()));
            } else if let Some(old) = old {
                changes.extend(self.update(plan, round, key, [old, new])?);
            } else if !moved.contains(key) {
                let mut created = change(order, Action::Create, key, new, Json::Null);
                self.describe_creation(&mut created, new)?;
                changes.push(created);
            }
        }

        let sent = round.told.insights.values().flat_map(|insight| &insight.updates);
        let batches: BTreeMap<&Text, _> =
            sent.flat_map(|update| update.keys.iter().map(move |key| (key, update))).collect();
        for change in &mut changes {
            change.order = order_of(&change.key);
        }
        changes.sort_by(|a, b| {
            (a.order, a.action)
                .cmp(&(b.order, b.action))
                .then_with(|| natural_order(&a.key, &b.key))
        });
        for mut change in changes {
            let key = Text::from(change.key.as_str());
            if let Some(batch) = batches
                .get(&key)
                .filter(|_| matches!(change.action, Action::Change | Action::Replace))
            {
                change.group = batch.group.as_ref().map(Text::to_string);
                (change.stage, change.is_after_stages) = (batch.stage, batch.is_after_stages);
            }
            match change.action {
                Action::Create => drop(self.creations.insert(key.clone(), plan.changes.len())),
                Action::Replace => drop(self.replacements.insert(key.clone(), plan.changes.len())),
                _ => {}
            }
            touched.extend(matches!(change.action, Action::Create | Action::Change).then_some(key));
            plan.changes.push(change);
        }
        Ok(touched)
    }

    fn describe_creation(
        &self,
        created: &mut ResourceChange,
        new: &Document,
    ) -> Result<(), Failure> {
        if self.is_shown {
            created.content = content(&created.key, new)?;
            created.fields = diff::all_new(&created.content);
        }
        Ok(())
    }

    fn departures(&mut self, order: usize, round: &Round) -> Result<Vec<ResourceChange>, Failure> {
        let deleted = round.reconciled.deleted.iter().map(|key| match key {
            _ if round.replaces(key) => (Action::Replace, key),
            _ if round.is_told(key, |insight| &insight.orphaned) => (Action::Orphan, key),
            _ => (Action::Remove, key),
        });
        let abandoned = round.reconciled.abandoned.iter().map(|key| (Action::Abandon, key));
        let mut changes = Vec::new();
        for (action, key) in deleted.chain(abandoned) {
            let Some(object) = round.was(key) else { continue };
            self.creations.remove(key);
            self.replacements.remove(key);
            changes.push(change(order, action, key, object, content(key, object)?));
        }
        Ok(changes)
    }

    /// `None` unless it changes something that was live, in a way that a reader cares for.
    fn update(
        &self,
        plan: &mut Plan,
        round: &Round,
        key: &Text,
        [old, new]: [&Document; 2],
    ) -> Result<Option<ResourceChange>, Failure> {
        if diff::has_only_new_marks(old, new) {
            let [was_tracked, is_tracked] = [old, new].map(|it| it.annotation(REVISION).is_some());
            if is_tracked && !was_tracked && !self.creations.contains_key(key) {
                plan.newly_tracked.insert(key.to_string());
            }
            return Ok(None);
        }
        if let Some(&at) = self.creations.get(key) {
            self.describe_creation(&mut plan.changes[at], new)?;
            return Ok(None);
        }
        // Its new policy is part of letting it go.
        if round.is_told(key, |insight| &insight.orphaned) {
            return Ok(None);
        }
        let mut updated = change(plan.last_order() + 1, Action::Change, key, new, Json::Null);
        let schema = self.crds.schema(&updated.api_version, &updated.kind)?;
        let (before, mut after) = (content(key, old)?, content(key, new)?);
        let lingering = some_of(secrets::keep_dropped_keys([old, new], &before, &mut after), 6);
        plan.warnings.extend((!lingering.is_empty()).then(|| {
            format!(
                "{key} keeps {lingering} in its data, since leaving stringData removes nothing; remove \
                 that by hand"
            )
        }));
        updated.fields = diff::between(before, after, &schema);
        updated.fields.extend(diff::between(diff::ties(old), diff::ties(new), &Json::Null));
        diff::mark_built_in(old, &mut updated.fields);
        Ok((!updated.fields.is_empty()).then_some(updated))
    }

    fn record_keys(&self, plan: &mut Plan, round: &Round, order_of: impl Fn(&str) -> usize) {
        let Round { after, reconciled, .. } = round;
        let is_usage = |key: &&Text| after.get(key).is_some_and(is_generated_usage);
        let is_new = |key: &&Text| {
            !is_usage(key)
                && !reconciled.abandoned.contains(key)
                && !self.replacements.contains_key(*key)
        };
        for key in reconciled.created.iter().filter(is_new) {
            plan.resources.entry(key.to_string()).or_default().created = Some(order_of(key));
        }
        plan.usages = names(after.keys().filter(is_usage));
        record_insights(plan, round);
    }
}

/// The removals that follow from deleting an XR, given the order of its teardown.
pub fn deletions(teardown: &[BTreeSet<String>], cluster: &Cluster) -> Vec<ResourceChange> {
    let stages = teardown.iter().zip(1..);
    let orders: BTreeMap<&str, usize> =
        stages.flat_map(|(keys, order)| keys.iter().map(move |key| (&**key, order))).collect();
    let mut changes = Vec::new();
    for key in cluster.keys().filter(|key| !is_own_key(key)) {
        if let Some(object) = cluster.get(key).filter(|it| !is_generated_usage(it)) {
            let order = orders.get(&**key).copied().unwrap_or(1);
            changes.push(change(order, Action::Remove, key, object, Json::Null));
        }
    }
    changes.sort_by(|a, b| a.order.cmp(&b.order).then_with(|| natural_order(&a.key, &b.key)));
    changes
}

fn content(key: &str, object: &Document) -> Result<Json, Failure> {
    diff::content(object).map_err(|error| Failure::Failed(format!("{key} is {error}")))
}

fn change(
    order: usize,
    action: Action,
    key: &str,
    object: &Document,
    content: Json,
) -> ResourceChange {
    let (api_version, kind) = object.type_meta();
    let orphans = data_kinds::outlives_deletion(object);
    let is_lost = matches!(action, Action::Remove | Action::Replace | Action::Abandon) && !orphans;
    ResourceChange {
        order,
        action,
        key: key.to_owned(),
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: Some(object.meta("namespace").to_string()).filter(|it| !it.is_empty()),
        name: object.meta("name").into(),
        group: None,
        stage: None,
        is_after_stages: false,
        fields: Vec::new(),
        renamed_to: None,
        moved_from: None,
        is_job: job::is_one(object),
        orphans: orphans && matches!(action, Action::Remove | Action::Orphan),
        loses_data: is_lost && data_kinds::holds_data(object),
        content,
    }
}

fn record_insights(plan: &mut Plan, Round { after, reconciled, told, .. }: &Round) {
    let written = reconciled.created.iter().chain(&reconciled.updated);
    let sent = written.filter_map(|key| Some((key, after.get(key)?.type_meta())));
    let unsent = told.insights.values().flat_map(|insight| &insight.unsent);
    let withheld = unsent.filter(|(key, _)| after.get(key).is_none());
    for (key, (api_version, kind)) in withheld.map(|(key, it)| (key, it.type_meta())).chain(sent) {
        let planned = plan.resources.entry(key.to_string()).or_default();
        (planned.api_version, planned.kind) = (api_version.into(), kind.into());
    }
    for insight in told.insights.values() {
        let assumptions = insight.assumptions.iter().cloned();
        plan.assumptions
            .extend(assumptions.map(|(field, expression)| Assumption { field, expression }));
        plan.warnings.extend(insight.warnings.iter().cloned());
    }
}
