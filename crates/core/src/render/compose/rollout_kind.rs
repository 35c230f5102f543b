//! Composes GCP RolloutKinds, as a Workspace, a Request or a provider's own kind.

mod identity;
mod request;
mod target;

pub use request::encode_payloads;
use rollout_base::fault::{Fault, quote};
use rollout_wire::{Document, Text, Value};

use self::{
    identity::{Identity, Live},
    target::Fields,
};
use super::Composer;
use crate::{
    input::{DeletionPolicy, RolloutKind, Setting, Target},
    kube::request::{CLUSTER_SCOPED, NAMESPACED, owns_nothing, reported},
    render::{Body, Origin, resource::RolloutKindOrigin},
};

const STRATEGY: &str = "rolloutOrchestrationStrategy";
const DEFAULT_STRATEGY: &str = "Google.Cloud.Simple.OneLocationAtATime";
const KNOWN_STRATEGIES: [&str; 4] = [
    DEFAULT_STRATEGY,
    "Google.Cloud.Simple.AllAtOnce",
    "Google.Cloud.Progressive.Gradual.v1",
    "Google.Cloud.Progressive.SingleLocation.v1",
];

impl<'a> Composer<'_, 'a> {
    pub(super) fn rollout_kind(&mut self, entry: &'a RolloutKind) -> Result<(), Fault> {
        check_scope(entry, &self.call.xr)?;
        let live = Live::find(entry, self.call)?;
        let reads_live_state = entry.reads_live_state();
        let origin = || Origin {
            place: &entry.place,
            rollout_kind: Some(RolloutKindOrigin {
                name: &entry.name,
                labels_path: target::labels_path(&entry.target),
            }),
            reads_live_state,
            ..Origin::default()
        };
        let identity = Identity::resolve(entry, &live, self.call);
        let rivals = Live::find_rivals(entry, &live, identity.as_ref().ok(), self.call)?;
        let fail = |composer: &mut Self, fault: Fault| {
            for rival in &rivals {
                let failed = Body::Failed { fault: fault.clone().into(), undecided: true };
                composer.track(rival.key, origin(), Some((failed, Document::default())));
            }
            let keys = live.iter().map(|old| old.key).chain(live.is_empty().then_some(&entry.name));
            keys.cloned().try_for_each(|key| {
                composer.add(key, Document::default(), origin(), Some(fault.clone()), false)
            })
        };
        let fields = match identity.and_then(|identity| self.fields(entry, identity)) {
            Ok(fields) => fields,
            Err(fault) => return fail(self, fault),
        };
        let key = match entry.target {
            Target::Workspace { .. } => entry.name.clone(),
            Target::Request { .. } | Target::Native { .. } => fields.identity.key(&entry.name),
        };
        let current = live.iter().find(|old| *old.key == key);
        let body = target::body(entry, &fields, &self.call.xr, current.map(|current| current.body));
        // A Request with a mistaken unit kind must not stand in the way of its correction.
        let is_void = |old: &Live| *old.key != key && owns_nothing(old.body);
        let mut owners = live.iter().filter(|old| !is_void(old));
        let checked = owners.try_for_each(|old| check_change(entry, &fields, old, &key, &body));
        let checked = checked.and_then(|()| self.claim_rollout_kind(entry, &fields.identity));
        match checked.and(rivals.first().map_or(Ok(()), |rival| Err(rivalry(entry, rival)))) {
            Err(fault) if reads_live_state => return fail(self, fault.live_if(true)),
            checked => checked?,
        }
        for old in live.iter().filter(|old| *old.key != key) {
            let kept = (!is_void(old)).then(|| (Body::Retiring(key.clone()), body.clone()));
            self.track(old.key, origin(), kept);
        }
        let replaced = current.is_some_and(|current| current.differs_from(&fields.identity));
        self.warn(entry, &fields);
        let outputs = current.filter(|_| !replaced).map(|current| current.body);
        self.report.rollout_kinds.push((entry.name.clone(), status(&fields, outputs).into()));
        self.add(key, body, origin(), None, false)?;
        if let Some(added) = self.resources.last_mut() {
            added.destroys_live = replaced;
        }
        Ok(())
    }

    /// A Request adopts what has its ID, so it would fight another entry over that.
    fn claim_rollout_kind(
        &mut self,
        entry: &'a RolloutKind,
        identity: &Identity,
    ) -> Result<(), Fault> {
        let is_request = |entry: &RolloutKind| matches!(entry.target, Target::Request { .. });
        match self.rollout_kinds.insert(identity.name(), entry) {
            Some(other) if is_request(other) || is_request(entry) => {
                let message = format!(
                    "{} has the same project, location and ID; give one of them another",
                    other.place
                );
                Err(Fault::new(format!("{}.rolloutKindId", entry.place), message)
                    .live_if(other.reads_live_state()))
            }
            _ => Ok(()),
        }
    }

    fn fields(&self, entry: &RolloutKind, identity: Identity) -> Result<Fields, Fault> {
        let evaluator = &self.call.evaluator;
        Ok(Fields {
            identity,
            strategy: Setting::get_optional(entry.orchestration_strategy.as_ref(), evaluator)?,
            update_strategy: Setting::get_optional(
                entry.update_unit_kind_strategy.as_ref(),
                evaluator,
            )?
            .flatten(),
            error_budget: Setting::get_optional(entry.error_budget.as_ref(), evaluator)?,
            unit_filter: Setting::get_optional(entry.unit_filter.as_ref(), evaluator)?
                .map(Option::unwrap_or_default),
            pacing: Setting::get_optional(entry.unit_update_pacing.as_ref(), evaluator)?,
            labels: entry.labels.get(evaluator)?,
            annotations: Setting::get_optional(entry.annotations.as_ref(), evaluator)?,
            provider_config: Setting::get_optional(entry.provider_config.as_ref(), evaluator)?,
            deletion_policy: entry.deletion_policy.get(evaluator)?,
        })
    }

    fn warn(&mut self, entry: &RolloutKind, fields: &Fields) {
        let place = &entry.place;
        if !KNOWN_STRATEGIES.contains(&&*fields.strategy()) {
            self.call.warnings.insert(format!(
                "{place}.rolloutOrchestrationStrategy: GCP may refuse it; the known ones are {}",
                KNOWN_STRATEGIES.join(", ")
            ));
        }
        let allows_none = |budget: &Document| {
            ["allowedCount", "allowedPercentage"]
                .iter()
                .all(|key| budget.number(&[key]).unwrap_or(0.0) == 0.0)
        };
        if fields.error_budget.as_ref().is_some_and(allows_none) {
            self.call.warnings.insert(format!(
                "{place}.errorBudget: a budget of zero may reach GCP as unset, which never pauses a \
                 rollout; use allowedCount: 1"
            ));
        }
    }
}

fn rivalry(entry: &RolloutKind, rival: &Live) -> Fault {
    let message = format!(
        "{} is live with the same ID, and removing that would delete the RolloutKind; apply \
         deletionPolicy: Orphan to it first, under its old name",
        quote(rival.key)
    );
    Fault::new(format!("{}.rolloutKindId", entry.place), message)
}

fn check_scope(entry: &RolloutKind, xr: &Document) -> Result<(), Fault> {
    match &entry.target {
        Target::Request { api_version: Some(api_version), .. }
            if *api_version == CLUSTER_SCOPED && !xr.meta("namespace").is_empty() =>
        {
            let message =
                format!("a namespaced XR can't compose a cluster-scoped Request; use {NAMESPACED}");
            Err(Fault::new(format!("{}.target.apiVersion", entry.place), message))
        }
        _ => Ok(()),
    }
}

/// Refuses the changes that would delete something that the user means to keep.
fn check_change(
    entry: &RolloutKind,
    fields: &Fields,
    old: &Live,
    key: &Text,
    body: &Document,
) -> Result<(), Fault> {
    let refuse =
        |field: &str, message: String| Err(Fault::new(format!("{}{field}", entry.place), message));
    let (old_kind, old_key) = (old.body.group_kind(), quote(old.key));
    if old_kind != body.group_kind() && (old.key == key || !old.is_orphaning()) {
        let then =
            if old.key == key { "rename the entry and set rolloutKindId" } else { "change it" };
        return refuse(
            ".target",
            format!(
                "{old_key} is live as a {old_kind}, and removing that would delete the RolloutKind; with \
             the old target set deletionPolicy: Orphan, then {then}"
            ),
        );
    }
    if old.identity.is_none() && old.body.at(&["spec", "forProvider", "module"]).is_some() {
        return refuse(
            ".name",
            format!(
                "{old_key} is live with another module, and a new module would destroy what that one \
             made; give the entry another name"
            ),
        );
    }
    let Some(identity) = old.identity.as_ref().filter(|old| **old != fields.identity) else {
        return Ok(());
    };
    match entry.target {
        Target::Workspace { .. }
            if old.key == key && fields.deletion_policy == DeletionPolicy::Orphan =>
        {
            refuse(
                "",
                format!(
                    "a new project, location, ID or unit kind makes the Workspace {old_key} delete its \
                 RolloutKind, despite deletionPolicy: Orphan; undo the change, or rename the entry"
                ),
            )
        }
        Target::Request { .. } | Target::Native { .. }
            if identity.name() == fields.identity.name() =>
        {
            refuse(
                ".unitKind",
                format!(
                    "it can't change while {old_key} has the same ID, since the two would fight over one \
                 GCP name; change rolloutKindId too, or leave that out"
                ),
            )
        }
        Target::Request { .. } | Target::Native { .. }
            if fields.deletion_policy == DeletionPolicy::Orphan && !old.is_orphaning() =>
        {
            refuse(
                ".deletionPolicy",
                format!(
                    "{old_key} is not set to Orphan yet, so replacing it would delete its RolloutKind; \
                 apply deletionPolicy first, and the other change after that"
                ),
            )
        }
        _ => Ok(()),
    }
}

fn status(fields: &Fields, live: Option<&Document>) -> Document {
    let Identity { project, location, id, unit_kind } = &fields.identity;
    let unit_kind_id = unit_kind.slice_ref(unit_kind.rsplit('/').next().unwrap_or(unit_kind));
    let read = live.and_then(reported);
    let of_request = |field| read.as_ref()?.get(field).filter(|it| it.is_string()).map(Value::from);
    let output = |native, terraform| {
        let Some(reported) = live?.map(&["status", "atProvider"]) else {
            return of_request(native);
        };
        reported.text(&[native]).or_else(|| reported.text(&["outputs", terraform])).map(Value::from)
    };
    // A Request adopts the strategy that it finds, unless the entry sets one.
    let adopted = of_request(STRATEGY).filter(|_| fields.strategy.is_none());
    let identity = [
        ("name", Some(fields.identity.name().into())),
        ("project", Some(project.into())),
        ("location", Some(location.into())),
        ("rolloutKindId", Some(id.into())),
        ("unitKind", Some(unit_kind.into())),
        ("unitKindId", Some(unit_kind_id.into())),
        ("uid", output("uid", "uid")),
        ("etag", output("etag", "etag")),
        ("createTime", output("createTime", "create_time")),
        ("updateTime", output("updateTime", "update_time")),
    ];
    Document::of_present(identity.into_iter().chain(fields.policy()).chain([(STRATEGY, adopted)]))
}
