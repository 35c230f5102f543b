//! What can befall an XR.

use rollout_simulate::{Act, Cluster};
use rollout_wire::Text;
use serde_json::{Value as Json, json};

use super::{
    composition::Kind,
    oracle::{BAD_VERSION, Oracle, settings_path},
    status::asked_tokens,
};

/// What a provider late-initializes.
pub const DISK_SIZE: [&str; 4] = ["spec", "forProvider", "disk", "size"];

#[derive(Clone, Debug)]
pub enum Event {
    Reconcile,
    /// Of a component. Going back to an earlier version is a rollback.
    SetVersion(String, u8),
    /// Zero switches a component off.
    SetCount(String, usize),
    /// Gives a group's members other keys, or their first ones again.
    SetReplaced(String, bool),
    SetTeam(u8),
    /// Replaces the RolloutKind.
    SetUnitKind(u8),
    /// Seconds pass.
    Wait(i64),
    Suspend(bool),
    /// Adds the approvals that the XR asks for to those that it has. It accepts no failure.
    Approve,
    /// Deletes the rule at this position from the Composition, or puts it back.
    SetRule(usize, bool),
    AnswerLookUps(bool),
    /// Edits the Composition.
    SetUsages(bool),
    UsageControllerIsDown(bool),
    /// `None` deletes the template.
    SetTemplate(Option<u8>),
    /// The same for the object that look-ups read.
    SetSite(Option<u8>),
    /// Collected objects finish terminating.
    FinishDeletions,
    /// The one that had this key does.
    FinishDeletion(String),
    CacheCatchesUp,
    /// To the object with this key.
    Befall(String, Mishap),
    BefallAll(Mishap),
}

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Provider(Act),
    /// A Usage may refuse it.
    Delete,
    /// Past its finalizers.
    Vanish,
    DriftValue,
    DriftRemovesField,
    /// Late initialization, or a sidecar.
    GainField,
    /// It will be slow to go, whatever its kind.
    GainFinalizer,
    ResolveReferences,
    LoseManagedFields,
    Restore,
    RefuseUpdates,
    AcceptUpdates,
    CacheLags,
}

impl Event {
    /// Everything but a reconcile, which the run does and checks itself.
    pub fn happen(&self, oracle: &mut Oracle, cluster: &mut Cluster) {
        let position = |name| oracle.composition.components.iter().position(|it| it.name == name);
        match self {
            Self::Reconcile => {}
            Self::SetVersion(name, version) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.versions[at] = *version;
                }
            }
            Self::SetCount(name, count) => {
                if let Some(at) = position(name.as_str()) {
                    oracle.counts[at] = *count;
                }
            }
            Self::SetReplaced(name, is_replaced) => {
                let may_go = |at: &usize| !oracle.composition.components[*at].is_protected;
                if let Some(at) = position(name.as_str()).filter(may_go) {
                    oracle.is_replaced[at] = *is_replaced;
                }
            }
            Self::Wait(seconds) => cluster.now += seconds,
            Self::Suspend(is_suspended) => oracle.is_suspended = *is_suspended,
            Self::Approve => {
                let asked = asked_tokens(&cluster.xr).into_iter();
                oracle.approvals.extend(asked.filter(|token| !token.contains("-accept-")));
            }
            Self::SetRule(at, true) => _ = oracle.deleted_rules.remove(at),
            Self::SetRule(at, false) => _ = oracle.deleted_rules.insert(*at),
            Self::AnswerLookUps(has_answers) => oracle.has_answers = *has_answers,
            Self::FinishDeletion(key) => cluster.finish_deletion(key),
            Self::SetUsages(has_usages) => oracle.has_usages = *has_usages,
            Self::UsageControllerIsDown(is_down) => oracle.is_usage_controller_down = *is_down,
            Self::SetUnitKind(unit_kind) => oracle.unit_kind = *unit_kind,
            Self::SetTeam(team) => oracle.team = *team,
            Self::SetTemplate(content) => oracle.fetched = *content,
            Self::SetSite(content) => oracle.site = *content,
            Self::FinishDeletions => _ = cluster.finish_deletions(),
            Self::BefallAll(mishap) => {
                for key in cluster.keys().cloned().collect::<Vec<Text>>() {
                    Self::Befall(key.to_string(), *mishap).happen(oracle, cluster);
                }
            }
            Self::CacheCatchesUp => cluster.catch_up(),
            // Whoever deletes a Usage with replay, or what a terminating one protects, asks for
            // what follows.
            Self::Befall(key, Mishap::Delete)
                if key.ends_with("-usage") || oracle.is_usage_controller_down => {}
            Self::Befall(
                key,
                Mishap::DriftValue | Mishap::DriftRemovesField | Mishap::GainFinalizer,
            ) if oracle.component(key).is_none() => {}
            Self::Befall(key, Mishap::Provider(Act::Finish)) => _ = work(oracle, cluster, key),
            Self::Befall(key, mishap) => {
                if matches!(mishap, Mishap::LoseManagedFields | Mishap::Restore) {
                    oracle.unowned.insert(key.clone());
                }
                let kind = oracle.component(key).map_or(Kind::ConfigMap, |(_, it)| it.kind);
                mishap.happen(key, kind, cluster);
            }
        }
    }
}

/// The object's controller finishes its work, or fails at a bad version. Returns whether it had any.
pub fn work(oracle: &Oracle, cluster: &mut Cluster, key: &str) -> bool {
    let live = cluster.get(key).filter(|live| !live.is_being_deleted());
    let version = oracle.component(key).zip(live).and_then(|((_, component), live)| {
        live.text(&[settings_path(component.kind), &["version"]].concat())
    });
    let is_bad = version.is_some_and(|it| it == format!("v{BAD_VERSION}"));
    cluster.act(key, if is_bad { Act::Fail } else { Act::Finish })
}

impl Mishap {
    fn happen(self, key: &str, kind: Kind, cluster: &mut Cluster) {
        let version = [settings_path(kind), &["version"]].concat();
        match self {
            Self::Provider(act) => _ = cluster.act(key, act),
            Self::Delete => _ = cluster.delete(key).unwrap(),
            Self::Vanish => cluster.remove(key),
            Self::DriftValue => cluster.update_as("kubectl", key, &version, &json!("drifted")),
            Self::DriftRemovesField => cluster.update_as("kubectl", key, &version, &Json::Null),
            Self::GainField if kind.is_managed() => {
                cluster.late_initialize(key, &DISK_SIZE, &json!(10));
            }
            Self::GainField if kind == Kind::Deployment => {
                let pod = json!({"spec": {"containers": [{"name": "sidecar", "image": "mesh"}]}});
                cluster.apply_as("mesh", key, json!({"spec": {"template": pod}}));
            }
            Self::GainField => {}
            Self::GainFinalizer => {
                cluster.apply_as("backup", key, json!({"metadata": {"finalizers": ["backup"]}}));
            }
            Self::ResolveReferences => cluster.resolve_references(key),
            Self::LoseManagedFields => cluster.lose_managed_fields(key),
            Self::Restore => cluster.restore(key),
            Self::RefuseUpdates => _ = cluster.refusing.insert(key.into()),
            Self::AcceptUpdates => _ = cluster.refusing.remove(key),
            Self::CacheLags => cluster.lag(key),
        }
    }
}
