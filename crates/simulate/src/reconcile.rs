//! One reconcile of the XR: observe, run the pipeline, collect, apply, report.

use rollout_wire::{Document, Request, Resource, State, Text, proto, short_hash};

use super::{
    Cluster, Step,
    apply::BEFORE_FIRST_APPLY,
    naming,
    object::{ApplyError, Identity, Object},
    versions::without_version,
};

pub const MANAGER_PREFIX: &str = "apiextensions.crossplane.io/composed/";
pub const COMPOSITE_LABEL: &str = "crossplane.io/composite";
/// The manager of Crossplane's writes that are no apply.
pub const CROSSPLANE: &str = "crossplane";

/// What one reconcile did.
#[derive(Default)]
pub struct Reconciled {
    pub desired: State,
    pub results: Vec<proto::Result>,
    pub created: Vec<Text>,
    pub updated: Vec<Text>,
    pub deleted: Vec<Text>,
    /// The objects that have got another key: the former one, and the new one.
    pub moved: Vec<(Text, Text)>,
    /// The keys that now stand for an object of another kind. The old one is left behind.
    pub abandoned: Vec<Text>,
    /// The keys whose apply was invalid. The others went on.
    pub refused: Vec<Text>,
    /// The key whose deletion a Usage refused. Nothing was applied.
    pub blocked_by: Option<Text>,
    /// A write from a stale cache met a conflict. If it was an apply, the others have landed.
    pub conflicted: bool,
    /// An [`Interruption`](crate::Interruption) let only some applies land.
    pub interrupted: bool,
    pub xr_changed: bool,
}

impl Reconciled {
    pub fn is_aborted(&self) -> bool {
        self.blocked_by.is_some() || self.conflicted || self.interrupted
    }

    pub fn changed_nothing(&self) -> bool {
        self.created.is_empty()
            && self.updated.is_empty()
            && self.deleted.is_empty()
            && !self.xr_changed
            && !self.is_aborted()
    }
}

impl Cluster {
    /// An error is the message of a Fatal result, or of something else that fails a reconcile.
    #[cfg(feature = "mishaps")]
    pub fn reconcile(&mut self, steps: &mut [Step]) -> Result<Reconciled, String> {
        self.reconcile_declaring(steps, &[])
    }

    /// The same, where the Composition declares requirements for each of its steps.
    pub fn reconcile_declaring(
        &mut self,
        steps: &mut [Step],
        declared: &[proto::Requirements],
    ) -> Result<Reconciled, String> {
        self.reconciles += 1;
        let mut conditions = Vec::new();
        let outcome = self.compose(steps, declared, &mut conditions);
        let written = match &outcome {
            Ok(reconciled) if reconciled.is_aborted() => Ok(false),
            Ok(reconciled) => self.write_status(reconciled, &conditions),
            Err(_) => self.write_failure(&conditions).map(|()| true),
        };
        let reconciled = outcome?;
        let xr_changed = written.map_err(|error| format!("cannot write the XR: {error}"))?;
        Ok(Reconciled { xr_changed, ..reconciled })
    }

    fn compose(
        &mut self,
        steps: &mut [Step],
        declared: &[proto::Requirements],
        conditions: &mut Vec<proto::Condition>,
    ) -> Result<Reconciled, String> {
        let mut request = Request {
            observed: self.observe(),
            context: self.context.clone(),
            ..Request::default()
        };
        request.meta.capabilities = self.release.capabilities();
        let mut outcome = Reconciled::default();
        for (position, step) in steps.iter_mut().enumerate() {
            let declared = declared.get(position).cloned().unwrap_or_default();
            let response = self.call_until_stable(step, &declared, &mut request)?;
            conditions.extend(response.conditions.iter().cloned());
            if let Some(fatal) = response.fatal() {
                return Err(fatal.to_owned());
            }
            (request.desired, request.context) = (response.desired, response.context);
            outcome.results.extend(response.results);
        }

        let desired = request.desired;
        self.collect(&desired, &mut outcome).map_err(|error| format!("cannot collect: {error}"))?;
        if !outcome.is_aborted() {
            self.upgrade(&mut outcome).map_err(|error| format!("cannot upgrade: {error}"))?;
        }
        if !outcome.is_aborted() {
            let manager = self.manager();
            let interruption = self.interruption.take();
            outcome.interrupted = interruption.is_some();
            let lands = |key: &Text| interruption.as_ref().is_none_or(|it| it.lets_land(key));
            let before: Vec<(Text, Text)> = self.uids().collect();
            for (key, resource) in
                self.in_some_order(&desired).into_iter().filter(|(key, _)| lands(key))
            {
                self.apply(&manager, key, resource.body(), &mut outcome)
                    .map_err(|error| format!("cannot apply {key}: {error}"))?;
            }
            self.note_moves(before, &mut outcome);
        }
        Ok(Reconciled { desired, ..outcome })
    }

    /// What the next reconcile will see.
    pub fn observe(&self) -> State {
        let live = self.objects.iter().map(|(key, object)| (key, &object.live));
        let vanished = self.stale.iter().filter(|(key, _)| !self.objects.contains_key(*key));
        let mut observed = State::default();
        observed.composite = Some(Resource::new(self.xr.clone()));
        observed.resources = live
            .chain(vanished)
            .map(|(key, live)| (key.clone(), self.stale.get(key).unwrap_or(live).clone()))
            .map(|(key, seen)| (key, Resource::new(seen)))
            .collect();
        if !self.stale.is_empty() {
            observed.resources.sort_by(|(a, _), (b, _)| a.cmp(b));
        }
        observed
    }

    fn is_stale(&self, key: &str) -> bool {
        let views = self.stale.get(key).zip(self.get(key));
        views.is_some_and(|(seen, live)| seen.to_wire() != live.to_wire())
    }

    /// Deletes what is no longer desired, and then forgets it without waiting for it to go.
    fn collect(&mut self, desired: &State, outcome: &mut Reconciled) -> Result<(), ApplyError> {
        let mut unwanted: Vec<Text> =
            self.keys().filter(|key| desired.get(key).is_none()).cloned().collect();
        // Crossplane's order is random, so a retry may get further.
        let first = self.reconciles % unwanted.len().max(1);
        unwanted.rotate_left(first);
        for key in &unwanted {
            if self.is_stale(key) {
                outcome.conflicted = true;
                break;
            }
            if let Some(object) = self.objects.get_mut(key) {
                object.update(CROSSPLANE, |live| {
                    Ok(live.remove(&["metadata", "labels", COMPOSITE_LABEL])?)
                })?;
            }
            if !self.delete(key)? {
                outcome.blocked_by = Some(key.clone());
                break;
            }
            outcome.deleted.push(key.clone());
        }
        outcome.deleted.sort();
        if !outcome.is_aborted() {
            self.unreferenced.extend(unwanted.iter().filter_map(|key| self.objects.remove(key)));
            self.stale.retain(|key, _| desired.get(key).is_some());
        }
        Ok(())
    }

    /// An object that Crossplane has not applied loses all of its entries. The next apply gives
    /// every field to `before-first-apply`, and the reconcile after that removes that entry.
    fn upgrade(&mut self, outcome: &mut Reconciled) -> Result<(), ApplyError> {
        let is_applied = |object: &Object| object.managers().any(|m| m.starts_with(MANAGER_PREFIX));
        let is_due = |object: &Object| {
            !is_applied(object) || object.managers().any(|manager| manager == BEFORE_FIRST_APPLY)
        };
        let mut seen = self.stale.iter();
        if seen.any(|(key, seen)| is_due(&Object::new(seen.clone())) && self.is_stale(key)) {
            outcome.conflicted = true;
            return Ok(());
        }
        for (key, object) in self.objects.iter_mut().filter(|(_, object)| !object.is_upgraded) {
            let seen = Object::new(self.stale.get(key).unwrap_or(&object.live).clone());
            if is_due(&seen) {
                let is_applied = is_applied(&seen);
                object.forget_managers(|manager| !is_applied || manager == BEFORE_FIRST_APPLY)?;
            }
            object.is_upgraded = !self.stale.contains_key(key);
        }
        Ok(())
    }

    fn apply(
        &mut self,
        manager: &str,
        key: &Text,
        wanted: &Document,
        outcome: &mut Reconciled,
    ) -> Result<(), ApplyError> {
        // Crossplane stops at a conflict, but its order is random: at worst this apply is the last.
        if self.has_admission && self.objects.get(key).is_some_and(|old| old.is_newer_than(wanted))
        {
            outcome.conflicted = true;
            return Ok(());
        }
        let wanted = &without_version(wanted)?;
        let applied = wanted.to_wire();
        if self.objects.get(key).is_some_and(|old| old.has_applied(&applied)) {
            return Ok(());
        }
        let body = self.with_owner(self.with_identity(key, wanted)?)?;
        let identity = Identity::of(&body);
        if self.objects.get(key).is_some_and(|old| old.identity.kind != identity.kind) {
            self.unreferenced.extend(self.objects.remove(key));
            self.stale.remove(key);
            outcome.abandoned.push(key.clone());
        }
        self.take_namesake(key, &identity);
        // The same name again reaches the old object, even if it is terminating.
        if !self.objects.contains_key(key)
            && let Some(at) = self.unreferenced.iter().position(|old| old.identity == identity)
        {
            self.objects.insert(key.clone(), self.unreferenced.remove(at));
        }
        let old = self.objects.get(key);
        let (mut object, changes) = if let Some(old) = old {
            let mut object = old.clone();
            let changed = object.apply_composed(manager, wanted, &body)?;
            (object, changed.then_some(&mut outcome.updated))
        } else {
            self.creations += 1;
            let uid = naming::uid(&format!("{key} {}", self.creations));
            let mut created = Object::create(manager, &body.to_json()?, &uid, self.now)?;
            created.fill_in(&self.defaults)?;
            if self.has_admission {
                created.start_versions(self.creations)?;
            }
            (Object { is_upgraded: true, ..created }, Some(&mut outcome.created))
        };
        let has_new_spec = old.is_none_or(|old| old.generation() < object.generation());
        if has_new_spec
            && (self.refusing.contains(key)
                || self.has_admission && old.is_some_and(|old| object.changes_immutable(old))
                || self.has_admission && object.is_invalid(&body.to_json()?)?)
        {
            outcome.refused.push(key.clone());
            return Ok(());
        }
        if let Some(changes) = changes {
            changes.push(key.clone());
        }
        object.applied = Some(applied);
        self.objects.insert(key.clone(), object);
        Ok(())
    }

    pub(super) fn manager(&self) -> String {
        let xr = format!("{}{}", self.xr.meta("name"), self.xr.group_kind());
        format!("{MANAGER_PREFIX}{}", short_hash(&[&xr], 64))
    }
}
