//! Writes down what each reconcile does.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::some_of;
use rollout_core::{
    common::natural::natural_order,
    kube::{data_kinds, names::REVISION, recognize::is_generated_usage},
};
use rollout_simulate::{Cluster, Reconciled};
use rollout_wire::{Document, Resource, State, Text};
use serde_json::Value as Json;

use crate::{
    Failure,
    crds::Crds,
    diff,
    plan::{Action, Assumption, Batch, Plan, ResourceChange},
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
    pub crds: &'a Crds,
    /// By key, the creation of each object that the plan has made. What later reconciles fill in
    /// belongs to that, and is no change to anything that was live.
    pub creations: BTreeMap<Text, usize>,
}

impl Timeline<'_> {
    /// Returns the keys whose objects were created, or got other values.
    pub fn record(&mut self, plan: &mut Plan, round: &Round) -> Result<Vec<Text>, Failure> {
        record_keys(plan, round);
        let Round { before, after, reconciled, told } = round;
        let order = plan.last_order() + 1;
        let was =
            |key: &Text| before.get(key).map(Resource::body).filter(|it| !is_generated_usage(it));
        let is = |key: &Text| after.get(key).filter(|it| !is_generated_usage(it));
        let mut changes = Vec::new();
        for (action, keys) in
            [(Action::Remove, &reconciled.deleted), (Action::Abandon, &reconciled.abandoned)]
        {
            for (key, object) in keys.iter().filter_map(|key| Some((key, was(key)?))) {
                self.creations.remove(key);
                changes.push(change(order, action, key, object, content(key, object)?));
            }
        }
        for (key, object) in reconciled.created.iter().filter_map(|key| Some((key, is(key)?))) {
            let mut created = change(order, Action::Create, key, object, content(key, object)?);
            created.fields = diff::all_new(&created.content);
            changes.push(created);
        }
        let sent = told.insights.values().flat_map(|insight| &insight.updates);
        let batches: BTreeMap<&Text, _> =
            sent.flat_map(|update| update.keys.iter().map(move |key| (key, update))).collect();
        for key in &reconciled.updated {
            let Some((old, new)) = was(key).zip(is(key)) else { continue };
            if diff::has_only_new_marks(old, new) {
                let [was_tracked, is_tracked] =
                    [old, new].map(|object| object.annotation(REVISION).is_some());
                if is_tracked && !was_tracked && !self.creations.contains_key(key) {
                    plan.newly_tracked.insert(key.to_string());
                }
                continue;
            }
            if let Some(&at) = self.creations.get(key) {
                let created = &mut plan.changes[at];
                created.content = content(key, new)?;
                created.fields = diff::all_new(&created.content);
                continue;
            }
            let mut updated = change(order, Action::Change, key, new, Json::Null);
            let schema = self.crds.schema(&updated.api_version, &updated.kind)?;
            let (before, mut after) = (content(key, old)?, content(key, new)?);
            let lingering = some_of(secrets::keep_dropped_keys([old, new], &before, &mut after), 6);
            plan.warnings.extend((!lingering.is_empty()).then(|| {
                format!(
                    "{key} keeps {lingering} in its data, since leaving stringData removes nothing; \
                     remove that by hand"
                )
            }));
            updated.fields = diff::between(before, after, &schema);
            if let Some(batch) = batches.get(key) {
                updated.group = batch.group.as_ref().map(Text::to_string);
                (updated.stage, updated.is_after_stages) = (batch.stage, batch.is_after_stages);
            }
            changes.extend((!updated.fields.is_empty()).then_some(updated));
        }
        changes.sort_by(|a, b| a.action.cmp(&b.action).then_with(|| natural_order(&a.key, &b.key)));
        let mut touched = Vec::new();
        for change in changes {
            let key = Text::from(change.key.as_str());
            if change.action == Action::Create {
                self.creations.insert(key.clone(), plan.changes.len());
            }
            touched.extend(matches!(change.action, Action::Create | Action::Change).then_some(key));
            plan.changes.push(change);
        }
        Ok(touched)
    }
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
    let is_lost = matches!(action, Action::Remove | Action::Abandon) && !orphans;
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
        orphans: orphans && action == Action::Remove,
        loses_data: is_lost && data_kinds::holds_data(object),
        content,
    }
}

/// The waves and the batches, which hold keys alone.
fn record_keys(plan: &mut Plan, Round { after, reconciled, told, .. }: &Round) {
    let is_usage = |key: &&Text| after.get(key).is_some_and(is_generated_usage);
    let is_new = |key: &&Text| !is_usage(key) && !reconciled.abandoned.contains(key);
    let wave = names(reconciled.created.iter().filter(is_new));
    for key in &wave {
        plan.resources.entry(key.clone()).or_default().wave = Some(plan.waves.len() + 1);
    }
    plan.waves.extend((!wave.is_empty()).then_some(wave));
    let mut wave = names(&reconciled.deleted);
    wave.retain(|key| !plan.usages.contains(key));
    plan.removal_waves.extend((!wave.is_empty()).then_some(wave));
    plan.usages = names(after.keys().filter(is_usage));
    plan.removed.extend(names(&reconciled.deleted));

    let written = reconciled.created.iter().chain(&reconciled.updated);
    let sent = written.filter_map(|key| Some((key, after.get(key)?.type_meta())));
    let withheld = told.insights.values().flat_map(|insight| &insight.types);
    for (key, (api_version, kind)) in withheld.map(|(key, types)| (key, types.clone())).chain(sent)
    {
        let planned = plan.resources.entry(key.to_string()).or_default();
        (planned.api_version, planned.kind) = (api_version.into(), kind.into());
    }
    for insight in told.insights.values() {
        let batches = insight.updates.iter().map(|update| Batch {
            group: update.group.as_ref().map(Text::to_string),
            stage: update.stage,
            members: names(&update.keys),
        });
        plan.updates.extend(batches);
        let assumptions = insight.assumptions.iter().cloned();
        plan.assumptions
            .extend(assumptions.map(|(field, expression)| Assumption { field, expression }));
        plan.warnings.extend(insight.warnings.iter().cloned());
    }
}
